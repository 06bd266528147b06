"""Runs the editor's text in the worker, and turns what its `frames()` yields into pixels."""

import linecache
import os
import traceback

import numpy as np

import shaderray as sr

_frames = iter(())


def _pixels(frame):
    xp = sr if isinstance(frame, sr.Array) else np
    frame = xp.asarray(frame)
    if frame.ndim < 2 or frame.shape[2:] not in ((), (3,)) or not frame.size:
        raise ValueError(f"a frame has the shape (height, width) or (height, width, 3), not {frame.shape}")
    colours = xp.broadcast_to(xp.atleast_3d(frame), (*frame.shape[:2], 3))
    levels = (xp.clip(colours.astype("float32"), 0, 1) * 255 + 0.5).astype("uint8")
    return np.asarray(xp.pad(levels, [(0, 0), (0, 0), (0, 1)], constant_values=255))


def _start(code, device):
    os.environ["SHADERRAY_DEVICE"] = device
    linecache.cache["editor"] = len(code), None, code.splitlines(keepends=True), "editor"
    exec(compile(code, "editor", "exec"), names := {"__name__": "editor"})
    if "frames" not in names:
        raise NameError("define frames(), a generator of pictures")
    return iter(names["frames"]())


def draw(code, device):
    """Return the next picture: the first of `code`, unless that is empty."""
    global _frames
    try:
        if code:
            _frames = _start(code, device)
        if (frame := next(_frames, None)) is None:
            return {"message": "Finished."}
        place = f"{frame.device.kind}, {frame.device.name}" if isinstance(frame, sr.Array) else "NumPy"
        return {"pixels": _pixels(frame).tobytes(), "width": np.shape(frame)[1], "place": place}
    except (Exception, SystemExit) as error:
        report = traceback.TracebackException.from_exception(error)
        report.stack[:] = [call for call in report.stack if call.filename == "editor"]
        return {"message": "".join(report.format())}
