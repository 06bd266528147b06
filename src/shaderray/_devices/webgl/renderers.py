"""What holds for any GL, the system's or a browser's."""

TEXEL = 16
TEXTURE_UNITS = 16  # what WebGL2 guarantees

_SOFTWARE = ("llvmpipe", "softpipe", "swiftshader", "software", "basic render", "gdi generic")


def is_software(renderer: str) -> bool:
    return any(name in renderer.lower() for name in _SOFTWARE)
