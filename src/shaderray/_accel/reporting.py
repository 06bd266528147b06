"""The report of what ran where, by line."""

import linecache
import os

from shaderray._accel import device, lines

_MOST_REASONS = 3


def _bytes(count: int) -> str:
    for unit, size in (("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if count >= size:
            return f"{count / size:.1f} {unit}"
    return f"{count} B" if count else "-"


def _row(*cells: object) -> str:
    return "{:>6} {:>8} {:>8} {:>10} {:>10}  {}".format(*cells).rstrip()


def report() -> str:
    """Return, for each line that has used a large array, what ran where, the bytes moved, and why work ran in NumPy."""
    target = device.chosen()
    if target is None:
        return "shaderray.accel: there is no device, so all work ran in NumPy"
    used = [line for _, line in sorted(lines.seen.items()) if line.on_device or line.downloaded or line.reasons]
    text, file = [f"shaderray.accel on {target!r}"], None
    for line in used:
        if line.file != file:
            file = line.file
            name = file.removeprefix(os.getcwd() + os.sep)
            text += ["", name, _row("line", "device", "NumPy", "uploaded", "downloaded", "")]
        source = linecache.getline(line.file, line.number).strip()
        counts = line.on_device or "-", line.on_host or "-", _bytes(line.uploaded), _bytes(line.downloaded)
        text.append(_row(line.number, *counts, source))
        text += [
            _row("", "", "", "", "", f"  {why} ({count})") for why, count in line.reasons.most_common(_MOST_REASONS)
        ]
    if not used:
        return f"{text[0]}: no large array was used, so all work ran in NumPy"
    on_device, on_host, up, down = (
        sum(getattr(line, name) for line in used) for name in ("on_device", "on_host", "uploaded", "downloaded")
    )
    return "\n".join([*text, "", _row("all", on_device, on_host, _bytes(up), _bytes(down), "")])
