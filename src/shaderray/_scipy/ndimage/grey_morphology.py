"""Grey morphology."""

from typing import Any, NamedTuple

from shaderray._array.ndarray import Array, ArrayLike
from shaderray._graph.dtypes import BOOL, UINT8, DType
from shaderray._scipy.ndimage.arguments import Output, output_for, real_image
from shaderray._scipy.ndimage.extremes import filtered


class _Element(NamedTuple):
    """A structuring element, and how it is laid on an image."""

    name: str
    shapes: tuple[Any, Any, Any]
    options: tuple[Any, Any, Any, Any]

    def _between(self, x: Array) -> DType:
        """SciPy adds a structure to the bytes of bools, and keeps those sums for the next step."""
        return UINT8 if x.dtype == BOOL and self.shapes[2] is not None else x.dtype

    def erode(self, x: Array, dtype: DType | None = None) -> Array:
        return filtered(self.name, "minimum", x, self.shapes, dtype or self._between(x), *self.options)

    def dilate(self, x: Array, dtype: DType | None = None) -> Array:
        return filtered(self.name, "maximum", x, self.shapes, dtype or self._between(x), *self.options, is_flipped=True)


def _operands(
    name: str, input: ArrayLike, size: Any, footprint: Any, structure: Any, output: Any, *options: Any
) -> tuple[Array, _Element, Output]:
    if size is None and footprint is None and structure is None:
        raise ValueError(f"{name}: size, footprint, or structure must be specified")
    x = real_image(name, input, structure, output)
    return x, _Element(name, (size, footprint, structure), options), output_for(name, output, x)


def _difference(a: Array, b: Array) -> Array:
    return a ^ b if a.dtype.kind == b.dtype.kind == "b" else a - b


def grey_erosion(
    input: ArrayLike,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """Return the least element under a footprint, each less its height in `structure`.

    >>> sr.scipy.ndimage.grey_erosion(sr.asarray([2, 2, 5, 2, 0, 2]), 3).tolist()
    [2, 2, 2, 0, 0, 0]
    """
    x, element, out = _operands("grey_erosion", input, size, footprint, structure, output, mode, cval, origin, axes)
    return out.of(element.erode(x, out.dtype))


def grey_dilation(
    input: ArrayLike,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """Return the largest element under the reversed footprint, each plus its height in `structure`.

    >>> sr.scipy.ndimage.grey_dilation(sr.asarray([2, 2, 5, 2, 0, 2]), 3).tolist()
    [2, 5, 5, 5, 2, 2]
    """
    x, element, out = _operands("grey_dilation", input, size, footprint, structure, output, mode, cval, origin, axes)
    return out.of(element.dilate(x, out.dtype))


def grey_opening(
    input: ArrayLike,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """Erode and then dilate, which removes narrow peaks.

    >>> sr.scipy.ndimage.grey_opening(sr.asarray([2, 2, 5, 2, 0, 2]), 3).tolist()
    [2, 2, 2, 2, 0, 0]
    """
    x, element, out = _operands("grey_opening", input, size, footprint, structure, output, mode, cval, origin, axes)
    return out.of(element.dilate(element.erode(x), out.dtype))


def grey_closing(
    input: ArrayLike,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """Dilate and then erode, which fills narrow pits.

    >>> sr.scipy.ndimage.grey_closing(sr.asarray([2, 2, 5, 2, 0, 2]), 3).tolist()
    [2, 2, 5, 2, 2, 2]
    """
    x, element, out = _operands("grey_closing", input, size, footprint, structure, output, mode, cval, origin, axes)
    return out.of(element.erode(element.dilate(x), out.dtype))


def morphological_gradient(
    input: ArrayLike,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """Return the dilation less the erosion.

    >>> sr.scipy.ndimage.morphological_gradient(sr.asarray([2, 2, 5, 2, 0, 2]), 3).tolist()
    [0, 3, 3, 5, 2, 2]
    """
    x, element, out = _operands(
        "morphological_gradient", input, size, footprint, structure, output, mode, cval, origin, axes
    )
    return out.of(_difference(element.dilate(x), element.erode(x, out.dtype)))


def morphological_laplace(
    input: ArrayLike,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """Return the dilation plus the erosion, less twice `input`.

    >>> sr.scipy.ndimage.morphological_laplace(sr.asarray([2, 2, 5, 2, 0, 2]), 3).tolist()
    [0, 3, -3, 1, 2, -2]
    """
    x, element, out = _operands(
        "morphological_laplace", input, size, footprint, structure, output, mode, cval, origin, axes
    )
    return out.of(element.dilate(x) + element.erode(x, out.dtype) - x - x)


def white_tophat(
    input: ArrayLike,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """Return `input` less its opening: the narrow peaks.

    >>> sr.scipy.ndimage.white_tophat(sr.asarray([2, 2, 5, 2, 0, 2]), 3).tolist()
    [0, 0, 3, 0, 0, 2]
    """
    x, element, out = _operands("white_tophat", input, size, footprint, structure, output, mode, cval, origin, axes)
    return out.of(_difference(x, element.dilate(element.erode(x), out.dtype)))


def black_tophat(
    input: ArrayLike,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """Return the closing less `input`: the narrow pits.

    >>> sr.scipy.ndimage.black_tophat(sr.asarray([2, 2, 5, 2, 0, 2]), 3).tolist()
    [0, 0, 0, 0, 2, 0]
    """
    x, element, out = _operands("black_tophat", input, size, footprint, structure, output, mode, cval, origin, axes)
    return out.of(_difference(element.erode(element.dilate(x), out.dtype), x))
