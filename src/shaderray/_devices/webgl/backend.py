"""The webgl device: fragment shaders that draw into RGBA32UI textures."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from shaderray._devices.webgl.context import Context, open_context
from shaderray._devices.webgl.renderers import TEXEL, TEXTURE_UNITS, is_software
from shaderray._errors import DeviceError
from shaderray._kernels.kernel import Kernel
from shaderray._runtime.backend import Bytes, Device
from shaderray._runtime.pool import Storage
from shaderray._runtime.queue import Batch, BatchingBackend
from shaderray._runtime.threads import Action, Call, together
from shaderray._shader.target import Target

Result = TypeVar("Result")


def find_devices(kind: str) -> list[Device]:
    try:
        import moderngl  # noqa: F401
    except ImportError as error:
        raise DeviceError(
            "the webgl device needs moderngl: install shaderray's webgl extra, or run `pip install moderngl`"
        ) from error
    backends: list[WebGlBackend] = []
    for index in range(16 if sys.platform == "linux" else 1):
        try:
            context = open_context(index)
        except Exception as error:  # glcontext raises nothing narrower
            if "device index" in str(error) or "not loaded" in str(error):
                break
            continue
        backends.append(WebGlBackend(context, index))
    backends.sort(key=lambda backend: not backend.is_hardware)
    return [Device(kind, index, backend.renderer, backend) for index, backend in enumerate(backends)]


class WebGlBackend(BatchingBackend):
    def __init__(self, context: Context, index: int) -> None:
        self._context: Context | None = context
        self._index = index
        self.renderer: str = context.info["GL_RENDERER"]
        most = 1 << 30 if "Mesa" in context.info["GL_VERSION"] else 1 << 31  # Mesa has a cap that no query tells
        target = Target(
            "glsl",
            max_bytes=min(context.side**2 * TEXEL, most),
            max_inputs=min(context.info["GL_MAX_TEXTURE_IMAGE_UNITS"], TEXTURE_UNITS),
        )
        super().__init__(target, not is_software(self.renderer), context.info["GL_VERSION"])

    def _call(self, method: Callable[..., Result], *args: Any, sent: Action = tuple) -> Result:
        """Run a method of the context on its thread, and take the step `sent` just as it is handed over."""
        if self._context is None:
            try:
                self._context = open_context(self._index)
            except Exception as error:
                raise DeviceError(f"the GL context was lost, and the driver gives no new one: {error}") from error
        context = self._context
        work = Call(method, context, *args)
        together(partial(context.on_thread.submit, work), sent)
        try:
            return work.result()
        except Exception:
            self._require_context(context)
            raise

    def _require_context(self, context: Context) -> None:
        try:
            context.on_thread(context.probe)
        except Exception as error:
            raise self._lose(f"the GL context was lost: {error}") from error

    def _forget_driver(self) -> None:
        context, self._context = self._context, None
        if context:
            context.on_thread(context.close)

    def _create(self, capacity: int) -> Any:
        return self._call(Context.create, capacity)

    def _discard(self, storages: list[Storage]) -> None:
        self.flush()
        self._call(Context.discard, storages)

    def _release_spares(self) -> None:
        if self._context:
            self._discard([])

    def _compile(self, kernel: Kernel) -> Any:
        return self._call(Context.link, kernel)

    def _submit(self, batch: Batch) -> None:
        # Mesa allows this, and then gives results that WebGL would refuse.
        if any(storages[0] in storages[1:] for _, storages, _, _ in batch.commands):
            raise self._lose("a kernel cannot read the texture that it draws to")
        if batch.commands:
            self._call(Context.draw, batch, sent=batch.sent)

    def _submit_timed(self, launches: int) -> list[float]:
        batches = (self._batch(1) for _ in range(launches))
        return [self._call(Context.draw_timed, batch, sent=batch.sent) for batch in batches]

    def _transfer(self, storage: Storage, data: Bytes) -> None:
        self._call(Context.write, storage.handle, data)

    def _read(self, storage: Storage, start: int, stop: int) -> Bytes:
        self.flush()
        return self._call(Context.read, storage.handle, start, stop)

    def _wait(self) -> None:
        if self._context:
            self._call(Context.finish)
