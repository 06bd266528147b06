"""One GL context, through moderngl. A context belongs to one thread, so each has its own that makes all its calls."""

import sys
from array import array
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from shaderray._compiler.watchdog import LONGEST
from shaderray._devices.webgl.renderers import TEXEL
from shaderray._errors import CompileError
from shaderray._kernels.kernel import Kernel
from shaderray._runtime.backend import Bytes
from shaderray._runtime.pool import Storage
from shaderray._runtime.queue import PARAMETER_BYTES, PARAMETER_WINDOW, Batch
from shaderray._runtime.threads import ServingThread
from shaderray._shader.glsl import VERTEX_SHADER

_FEWEST_ROW_BITS = 8


class Surface(NamedTuple):
    texture: Any
    framebuffer: Any
    row_bits: int

    def cover(self, first: int, stop: int) -> tuple[int, int, int, int]:
        """Return the smallest rectangle, as x, y, width and height, that holds a range of texels."""
        width = 1 << self.row_bits
        top, bottom = first // width, (stop - 1) // width
        return (first % width, top, stop - first, 1) if top == bottom else (0, top, width, bottom - top + 1)


def open_context(index: int) -> "Context":
    """EGL lists its devices by number; elsewhere there is the platform's one context."""
    on_thread = ServingThread("gl")
    try:
        return on_thread(
            Context, on_thread, {"backend": "egl", "device_index": index} if sys.platform == "linux" else {}
        )
    except BaseException:
        on_thread.stop()
        raise


class Context:
    """Call its methods through `on_thread`."""

    def __init__(self, on_thread: ServingThread, settings: dict[str, Any]) -> None:
        import moderngl

        self.on_thread, self._refusal = on_thread, moderngl.Error
        self._gl = gl = moderngl.create_context(standalone=True, **settings)
        gl.gc_mode = "context_gc"  # what is dropped, in any thread, is freed by the next `gl.gc()`
        self.info: dict[str, Any] = gl.info
        self._takes_es = gl.version_code >= 430 or "GL_ARB_ES3_compatibility" in gl.extensions
        self.side = 1 << self.info["GL_MAX_TEXTURE_SIZE"].bit_length() - 1
        self._parameters = gl.buffer(reserve=PARAMETER_BYTES, dynamic=True)
        self._timer = gl.query(time=True)
        self._canary, self._probes = gl.simple_framebuffer((1, 1)), 0
        self._has_failed = False
        self._unfinished_seconds = 0.0

    def create(self, capacity: int) -> Surface:
        # Caches hold squares of texels, so the narrower the rows, the closer those lie in the array.
        texels = capacity // TEXEL
        bits = max(_FEWEST_ROW_BITS, ((texels - 1) // self.side).bit_length())
        self._require_no_failure()
        texture = self._gl.texture((min(texels, 1 << bits), -(-texels >> bits)), 4, dtype="u4")
        try:
            if self._gl.error != "GL_OUT_OF_MEMORY":
                return Surface(texture, self._gl.framebuffer([texture]), bits)
        except self._refusal:  # some drivers find out only now, and call the framebuffer incomplete
            self._gl.clear_errors()
        del texture
        self._gl.gc()
        raise MemoryError

    def discard(self, storages: list[Storage]) -> None:
        for storage in storages:
            storage.handle = None
        self._canary.use()  # moderngl holds on to the framebuffer in use
        self._gl.gc()

    def _in_dialect(self, source: str) -> str:
        """A desktop GL need not take GLSL ES, and macOS's does not. GLSL 3.30 has no precision for samplers."""
        if self._takes_es:
            return source
        return source.replace("#version 300 es", "#version 330 core").replace("precision highp usampler2D;", "")

    def link(self, kernel: Kernel) -> Any:
        self._gl.gc()
        try:
            program = self._gl.program(*(self._in_dialect(source) for source in (VERTEX_SHADER, kernel.source)))
        except self._refusal as error:
            raise CompileError(str(error)) from None
        program["Params"].binding = 0
        for unit, buffer in enumerate(kernel.buffers[1:]):
            if program.get(buffer.name, None) is not None:  # the driver drops what is never read
                program[buffer.name].value = unit
        return self._gl.vertex_array(program, [])

    def draw(self, batch: Batch) -> None:
        # The batch has left the queue, and after a Ctrl-C nobody waits to hear how it went.
        had_failed, self._has_failed = self._has_failed, True
        self._parameters.orphan()
        self._parameters.write(batch.parameters)
        for (program, storages, words, launch), offset in zip(batch.commands, batch.offsets):
            self._unfinished_seconds += launch.seconds
            if self._unfinished_seconds > LONGEST:  # GL gathers draws into one submission, and moderngl has no flush
                self._gl.finish()
                self._unfinished_seconds = launch.seconds
            output, *inputs = surfaces = [storage.handle for storage in storages]
            output.framebuffer.viewport = output.cover(words[1], words[1] + words[2])
            output.framebuffer.use()
            for unit, surface in enumerate(inputs):
                surface.texture.use(unit)
            row_bits = program.program["row_bits"]  # the driver may have dropped unread ones from the end
            row_bits.write(array("I", [surface.row_bits for surface in surfaces[: row_bits.array_length]]))
            self._parameters.bind_to_uniform_block(0, offset=offset, size=PARAMETER_WINDOW)
            program.render(vertices=3)
        self._has_failed = had_failed

    def draw_timed(self, batch: Batch) -> float:
        with self._timer:
            self.draw(batch)
        return float(self._timer.elapsed) / 1e9

    def write(self, surface: Surface, data: Bytes) -> None:
        width = 1 << surface.row_bits
        rows, rest = divmod(data.nbytes, width * TEXEL)
        if rows:
            surface.texture.write(data[: data.nbytes - rest], viewport=(0, 0, width, rows))
        if rest:
            tail = data[-rest:].tobytes() + bytes(-rest % TEXEL)
            surface.texture.write(tail, viewport=(0, rows, len(tail) // TEXEL, 1))

    def read(self, surface: Surface, start: int, stop: int) -> Bytes:
        viewport = x, y, width, height = surface.cover(start // TEXEL, -(-stop // TEXEL))
        data = np.empty(width * height * TEXEL, np.uint8)
        surface.framebuffer.read_into(data, viewport, components=4, dtype="u4")
        self.probe()
        origin = ((y << surface.row_bits) + x) * TEXEL
        return data[start - origin : stop - origin]

    def finish(self) -> None:
        self._gl.finish()
        self.probe()

    def _require_no_failure(self) -> None:
        """Raise if the context is known to have left work undone. This does not wait for the GPU."""
        self._has_failed |= self._gl.error in ("GL_OUT_OF_MEMORY", "GL_UNKNOWN_ERROR")  # moderngl's name for a loss
        if self._has_failed:
            raise RuntimeError("it could not finish its work")

    def probe(self) -> None:
        """A lost context may report nothing: its draws and reads just do not happen. So see that a new one does."""
        self._require_no_failure()
        self._probes += 1
        colour = (self._probes * 0x9E3779B1 & 0xFFFFFFFF).to_bytes(4, "little")
        self._canary.clear(*(byte / 255 for byte in colour))
        if self._canary.read(components=4) != colour:
            self._has_failed = True
            raise RuntimeError("it has stopped drawing")

    def close(self) -> None:
        self.on_thread.stop()
        with suppress(Exception):  # it is broken, in whatever way
            self._gl.__exit__(None, None, None)  # a context is not freed while it is current
            self._gl.release()
