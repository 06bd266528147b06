"""Calls of a user's own WGSL: their arguments, their grid and their node."""

from collections.abc import Sequence
from functools import lru_cache
from math import prod
from typing import Any

import numpy as np

from shaderray._array import build
from shaderray._array.arguments import as_shape, integers
from shaderray._array.conversion import WEAK, common_device, on_device
from shaderray._array.ndarray import Array, ArrayLike, view_of
from shaderray._array.traced_numbers import type_of
from shaderray._compiler.limits import require_one_binding
from shaderray._errors import CompileError, DeviceError
from shaderray._graph import primitives
from shaderray._graph.primitives import Custom
from shaderray._graph.view import Shape, collapse, contiguous
from shaderray._kernels.custom import custom_kernel
from shaderray._numpy.user_kernels.wgsl import kernel
from shaderray._runtime.backend import Device
from shaderray._runtime.queue import MOST_WORKGROUPS, BatchingBackend
from shaderray._shader.custom import Declaration, Source

_CODES = {"f32": "f4", "i32": "i4", "u32": "u4", "f64": "f8", "i64": "i8", "u64": "u8", "bool": "?"}
_DTYPES = {name: np.dtype(code) for name, code in _CODES.items()}
_KINDS_TAKEN = {"b": "b", "i": "biu", "u": "biu", "f": "biuf"}


class KernelFunction:
    """What `kernel` returns."""

    def __init__(self, source: Source) -> None:
        self._source = source
        listed = ", ".join(f"{name}: {type}" for name, type, _ in source.inputs)
        self._name = f"kernel ({listed}) -> {source.output.type}"

    def __repr__(self) -> str:
        return f"<shaderray {self._name}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return kernel, (self._name.removeprefix("kernel "), self._source.text)

    def __call__(
        self, *args: ArrayLike, shape: int | Sequence[int] | None = None, workgroups: int | Sequence[int] | None = None
    ) -> Array:
        source = self._source
        if len(args) != len(source.inputs):
            raise TypeError(f"{self._name}: takes {len(source.inputs)} arguments, not {len(args)}")
        if (shape is not None, workgroups is not None) != (source.is_whole,) * 2:
            wanted = "needs both shape= and workgroups=" if source.is_whole else "takes no shape= or workgroups="
            raise TypeError(f"{self._name}: {wanted}")
        device = common_device(args, "kernel")
        _require_support(source, device)
        arrays = [_argument(value, declared, device) for value, declared in zip(args, source.inputs)]
        if shape is None or workgroups is None:
            result = self._elementwise(arrays, device)
        else:
            result = self._whole(arrays, device, as_shape(shape, "kernel"), _grid(workgroups))
        return build.as_result(build.cast(result, _DTYPES[source.output.scalar]))

    def _elementwise(self, arrays: list[Array], device: Device) -> Array:
        shape = build.broadcast_shapes([x.shape for x in arrays], "kernel")
        arrays = [_unstretched(x) for x in arrays]
        whole = [contiguous(x.dtype, x.shape).broadcast_to(shape) for x in arrays]
        sides, strides = collapse(shape, [view.strides for view in whole])
        if not sides:
            sides, strides = (1,), [(0,)] * len(arrays)
        words = prod(shape), *sides, *(step for steps in strides for step in steps)
        return self._make(Custom(self._name, _module(self._source, len(sides)), None, words), arrays, device, shape)

    def _whole(self, arrays: list[Array], device: Device, shape: Shape, grid: tuple[int, int, int]) -> Array:
        zeros = build.stretch(build.constant(0, _DTYPES[self._source.output.scalar], device), shape)
        if not prod(grid):
            return zeros.copy()
        for x, declared in zip(arrays, self._source.inputs):
            if not declared.is_array and x.ndim:
                raise ValueError(f"kernel: {declared.name} is one {declared.type}, but has the shape {x.shape}")
            if zeros.size and not x.size:
                raise ValueError(f"kernel: {declared.name} has the shape {x.shape}, and WGSL has no empty arrays")
        module = _whole_module(self._source, device._backend.target.shared_bytes)
        call = Custom(self._name, module, grid, (0,), is_cleared=True)
        return self._make(call, [zeros, *arrays], device, shape)

    def _make(self, call: Custom, arrays: list[Array], device: Device, shape: Shape) -> Array:
        """Whatever can fail does so here, at the caller's line: a pending node must be able to run."""
        backend, dtype = device._backend, _DTYPES[self._source.output.stored]
        for size, each in [(prod(shape), dtype), *((x.size, x.dtype) for x in arrays)]:
            require_one_binding(size, each, backend.target, "kernel")
        if isinstance(backend, BatchingBackend):  # an export has no compiler; the browser's finds the faults
            try:
                with backend.lock:
                    backend.program(custom_kernel(call, (0,) * (1 + len(self._source.inputs))))
            except CompileError as error:
                raise self._source.error(str(error)) from None
        return build.make(primitives.CUSTOM, dtype, shape, device, map(build.operand, arrays), call)


_module = lru_cache(maxsize=256)(Source.module)
_whole_module = lru_cache(maxsize=256)(Source.with_limit)


def _require_support(source: Source, device: Device) -> None:
    target = device._backend.target
    if target.language != "wgsl":
        raise DeviceError(f"kernel: {device} cannot run WGSL; move the arrays to a webgpu device with to_device")
    for name, _, scalar in (*source.inputs, source.output):
        if scalar.endswith("64") and not (target.float64 if scalar == "f64" else target.int64):
            raise DeviceError(f"kernel: {name} is {scalar}, which {device} lacks; your own WGSL is not emulated")
    if len(source.inputs) > target.max_inputs:
        raise ValueError(f"kernel: {device} can bind {target.max_inputs} arguments, not {len(source.inputs)}")


def _argument(value: ArrayLike, declared: Declaration, device: Device) -> Array:
    dtype = _DTYPES[declared.scalar]
    given = value if type(value) in WEAK else on_device(value, device, "kernel")
    found = given.dtype if isinstance(given, Array) else np.dtype(type_of(given))
    if found.kind not in _KINDS_TAKEN[dtype.kind]:
        raise TypeError(f"kernel: {declared.name} is {declared.type}, which cannot hold {found}; convert it first")
    return build.cast(on_device(given, device, "kernel", dtype), _DTYPES[declared.stored])


def _unstretched(x: Array) -> Array:
    """Return `x` with a length of 1 in each axis along which it only repeats."""
    view = x._view
    return view_of(x, view._replace(shape=tuple(size if step else min(size, 1) for size, step in zip(*view[1:3]))))


def _grid(workgroups: int | Sequence[int]) -> tuple[int, int, int]:
    counts = integers(workgroups)
    if not 1 <= len(counts) <= 3 or not all(0 <= count <= MOST_WORKGROUPS for count in counts):
        raise ValueError(f"kernel: workgroups is up to three counts from 0 to {MOST_WORKGROUPS:,}, not {workgroups}")
    x, y, z = [*counts, 1, 1][:3]
    return x, y, z
