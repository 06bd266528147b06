"""The webgl device: fragment shaders that draw into RGBA32UI textures, through moderngl.

A GL context belongs to one thread, so each device has a thread of its own that makes all its calls.
"""

import sys
from array import array
from typing import Any, NamedTuple

import numpy as np

from shaderray._devices.batching import PARAMETER_BYTES, PARAMETER_WINDOW, BatchingBackend, Command
from shaderray._devices.device import Bytes, Device
from shaderray._devices.pool import Storage
from shaderray._devices.threads import ServingThread
from shaderray._errors import DeviceError
from shaderray._kernels.kernel import Kernel
from shaderray._shader.glsl import VERTEX_SHADER
from shaderray._shader.target import Target

_TEXEL = 16
_FEWEST_ROW_BITS = 8
_TEXTURE_UNITS = 16  # what WebGL2 guarantees
_SOFTWARE = ("llvmpipe", "softpipe", "swiftshader", "software", "basic render", "gdi generic")


class _Surface(NamedTuple):
    texture: Any
    framebuffer: Any
    row_bits: int

    def cover(self, first: int, stop: int) -> tuple[int, int, int, int]:
        """Return the smallest rectangle, as x, y, width and height, that holds a range of texels."""
        width = 1 << self.row_bits
        top, bottom = first // width, (stop - 1) // width
        return (first % width, top, stop - first, 1) if top == bottom else (0, top, width, bottom - top + 1)


def find_devices(kind: str) -> list[Device]:
    try:
        import moderngl
    except ImportError as error:
        raise DeviceError(
            "the webgl device needs moderngl: install shaderray's webgl extra, or run `pip install moderngl`"
        ) from error
    backends: list[WebGlBackend] = []
    # EGL lists its devices by number; elsewhere there is the platform's one context.
    for index in range(16 if sys.platform == "linux" else 1):
        on_thread = ServingThread("gl")
        settings = {"backend": "egl", "device_index": index} if sys.platform == "linux" else {}
        try:
            context = on_thread(moderngl.create_context, standalone=True, **settings)
        except Exception as error:  # glcontext raises nothing narrower
            on_thread.stop()
            if "device index" in str(error) or "not loaded" in str(error):
                break
            continue
        backends.append(on_thread(WebGlBackend, context, on_thread))
    backends.sort(key=lambda backend: not backend.is_hardware)
    return [Device(kind, index, backend.renderer, backend) for index, backend in enumerate(backends)]


class WebGlBackend(BatchingBackend):
    def __init__(self, context: Any, on_thread: ServingThread) -> None:
        self._gl, self._on_thread = context, on_thread
        self.renderer: str = context.info["GL_RENDERER"]
        self._side = 1 << context.info["GL_MAX_TEXTURE_SIZE"].bit_length() - 1
        target = Target(
            "glsl",
            max_bytes=min(self._side**2 * _TEXEL, 1 << 31),
            max_inputs=min(context.info["GL_MAX_TEXTURE_IMAGE_UNITS"], _TEXTURE_UNITS),
        )
        is_hardware = not any(name in self.renderer.lower() for name in _SOFTWARE)
        super().__init__(target, is_hardware, context.info["GL_VERSION"])
        self._parameters = context.buffer(reserve=PARAMETER_BYTES, dynamic=True)
        self._timer = context.query(time=True)
        self._canary, self._reads = context.simple_framebuffer((1, 1)), 0

    def _create(self, capacity: int) -> _Surface:
        def create() -> _Surface:
            # Caches hold squares of texels, so the narrower the rows, the closer those lie in the array.
            texels = capacity // _TEXEL
            bits = max(_FEWEST_ROW_BITS, ((texels - 1) // self._side).bit_length())
            texture = self._gl.texture((min(texels, 1 << bits), -(-texels >> bits)), 4, dtype="u4")
            if self._gl.error == "GL_OUT_OF_MEMORY":
                texture.release()
                raise MemoryError(f"the GPU has no room for {capacity:,} bytes; arrays hold {self.pool.bytes_in_use:,}")
            return _Surface(texture, self._gl.framebuffer([texture]), bits)

        return self._on_thread(create)

    def _discard(self, storages: list[Storage]) -> None:
        self.flush()
        for storage in storages:
            self._on_thread(storage.handle.framebuffer.release)
            self._on_thread(storage.handle.texture.release)

    def _compile(self, kernel: Kernel) -> Any:
        def link() -> Any:
            program = self._gl.program(vertex_shader=VERTEX_SHADER, fragment_shader=kernel.source)
            program["Params"].binding = 0
            for unit, buffer in enumerate(kernel.buffers[1:]):
                if program.get(buffer.name, None) is not None:  # the driver drops what is never read
                    program[buffer.name].value = unit
            return self._gl.vertex_array(program, [])

        return self._on_thread(link)

    def _release_program(self, program: Any) -> None:
        self.flush()
        self._on_thread(program.program.release)  # first, since releasing the vertex array forgets it
        self._on_thread(program.release)

    def _submit(self, commands: list[Command], offsets: list[int], parameters: bytearray) -> None:
        # Mesa allows this, and then gives results that WebGL would refuse.
        if any(storages[0] in storages[1:] for _, storages, _, _ in commands):
            raise DeviceError("a kernel cannot read the texture that it draws to")
        if commands:
            self._on_thread(self._draw, commands, offsets, parameters)

    def _submit_timed(self, commands: list[Command], offsets: list[int], parameters: bytearray) -> list[float]:
        def draw(command: Command, offset: int) -> float:
            with self._timer:
                self._draw([command], [offset], parameters)
            return float(self._timer.elapsed) / 1e9

        return [self._on_thread(draw, command, offset) for command, offset in zip(commands, offsets)]

    def _draw(self, commands: list[Command], offsets: list[int], parameters: bytearray) -> None:
        self._parameters.orphan()
        self._parameters.write(parameters)
        for (program, storages, words, _), offset in zip(commands, offsets):
            output, *inputs = surfaces = [storage.handle for storage in storages]
            output.framebuffer.viewport = output.cover(words[1], words[1] + words[2])
            output.framebuffer.use()
            for unit, surface in enumerate(inputs):
                surface.texture.use(unit)
            row_bits = program.program["row_bits"]  # the driver may have dropped unread ones from the end
            row_bits.write(array("I", [surface.row_bits for surface in surfaces[: row_bits.array_length]]))
            self._parameters.bind_to_uniform_block(0, offset=offset, size=PARAMETER_WINDOW)
            program.render(vertices=3)

    def _transfer(self, storage: Storage, data: Bytes) -> None:
        width = 1 << storage.handle.row_bits
        rows, rest = divmod(data.nbytes, width * _TEXEL)
        if rows:
            self._on_thread(storage.handle.texture.write, data[: data.nbytes - rest], viewport=(0, 0, width, rows))
        if rest:
            tail = data[-rest:].tobytes() + bytes(-rest % _TEXEL)
            self._on_thread(storage.handle.texture.write, tail, viewport=(0, rows, len(tail) // _TEXEL, 1))

    def _read(self, storage: Storage, start: int, stop: int) -> Bytes:
        viewport = x, y, width, height = storage.handle.cover(start // _TEXEL, -(-stop // _TEXEL))
        data = np.empty(width * height * _TEXEL, np.uint8)

        def read() -> None:
            storage.handle.framebuffer.read_into(data, viewport, components=4, dtype="u4")
            self._require_context()

        self._on_thread(read)
        origin = ((y << storage.handle.row_bits) + x) * _TEXEL
        return data[start - origin : stop - origin]

    def _require_context(self) -> None:
        """A lost context reports nothing: its draws and reads just do not happen. So see that a new one does."""
        self._reads += 1
        colour = (self._reads * 0x9E3779B1 & 0xFFFFFFFF).to_bytes(4, "little")
        self._canary.clear(*(byte / 255 for byte in colour))
        if self._canary.read(components=4) != colour:
            raise DeviceError("the GL context was lost, with the arrays on it; the driver may have reset the GPU")

    def _wait(self) -> None:
        self._on_thread(self._gl.finish)
