"""The terms of long sums of products: integers, floats, or pairs of floats, which the driver is free to fuse."""

from typing import TypeAlias

from shaderray._graph.dtypes import DType
from shaderray._kernels.elements import Element, float_format, register_type, zero
from shaderray._shader.control import Variable
from shaderray._shader.ir import Like, Value, fma
from shaderray._shader.math.complexes import Complex
from shaderray._shader.memory import Shared

Term: TypeAlias = tuple[Value, ...]  # a number, or its real and imaginary parts


def as_term(element: Element, dtype: DType) -> Term:
    parts = tuple(element) if isinstance(element, Complex) else (element,)
    return tuple(part.bitcast(float_format(dtype).float) for part in parts) if dtype.kind in "fc" else parts


def as_element(term: Term, dtype: DType) -> Element:
    parts = [part.bitcast(register_type(dtype)) for part in term]
    return Complex(*parts) if dtype.kind == "c" else parts[0]


def plus_product(total: Term, x: Term, y: Term) -> Term:
    if len(total) == 2:
        (real, imag), (a, b), (c, d) = total, x, y
        return fma(-b, d, fma(a, c, real)), fma(b, c, fma(a, d, imag))
    return (fma(x[0], y[0], total[0]) if total[0].type.kind == "f" else x[0] * y[0] + total[0],)


class Total:
    """A mutable term, which starts as zero."""

    def __init__(self, dtype: DType) -> None:
        self._parts = [Variable(part) for part in as_term(zero(dtype), dtype)]

    def get(self) -> Term:
        return tuple(part.get() for part in self._parts)

    def set(self, term: Term) -> None:
        for part, value in zip(self._parts, term):
            part.set(value)


class SharedTerms:
    """An array in workgroup memory, with a plane for each part. Drivers join neighbouring reads of it into vectors."""

    def __init__(self, name: str, dtype: DType, length: int) -> None:
        model = as_term(zero(dtype), dtype)
        self._planes = range(0, length * len(model), length)
        self._parts = Shared(name, model[0].type, length * len(model))

    def __getitem__(self, index: Like) -> Term:
        return tuple(self._parts[index + plane] for plane in self._planes)

    def __setitem__(self, index: Like, term: Term) -> None:
        for plane, part in zip(self._planes, term):
            self._parts[index + plane] = part
