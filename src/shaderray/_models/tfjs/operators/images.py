"""Resizing and warping pictures, and choosing among boxes."""

from math import inf

import shaderray as sr
from shaderray._models.tfjs.signatures import Operator
from shaderray._models.values import Value, known_item, known_list

_FILL_MODES = {"CONSTANT": "constant", "NEAREST": "edge", "REFLECT": "symmetric", "WRAP": "wrap"}


def _resize(method: str) -> Operator:
    def resize(x: Value, size: Value, *, align_corners: bool = False, half_pixel_centers: bool = False) -> Value:
        align = "corners" if align_corners else "centers" if half_pixel_centers else "origin"
        pixels = x if method == "nearest" else sr.asarray(x, sr.float32)
        return sr.image.resize(pixels, known_list(size), method=method, align=align)

    return resize


def crop_and_resize(
    x: Value, boxes: Value, indices: Value, size: Value, *, method: str = "bilinear", extrapolation_value: float = 0
) -> Value:
    pixels = sr.asarray(x, sr.float32)
    return sr.image.crop_and_resize(
        pixels, boxes, indices, known_list(size), method=method, fill_value=extrapolation_value
    )


def transform(
    x: Value, transforms: Value, size: Value, fill: Value = 0, *, interpolation: str, fill_mode: str = "CONSTANT"
) -> Value:
    matrices = sr.pad(transforms, [(0, 0), (0, 1)], constant_values=1).reshape(-1, 3, 3)
    method, mode = interpolation.lower(), _FILL_MODES[fill_mode.upper()]
    return sr.image.transform(x, matrices, known_list(size), method=method, mode=mode, fill_value=fill).astype(x.dtype)


def suppress(
    boxes: Value,
    scores: Value,
    limit: Value,
    overlap: Value,
    least: Value = None,
    sigma: Value = None,
    *,
    pad_to_max_output_size: bool = False,
) -> tuple[Value, Value, Value]:
    """Return the indices and the scores of the boxes that are kept, and how many are."""
    indices, kept = sr.image.non_max_suppression(
        boxes,
        scores,
        known_item(limit),
        iou_threshold=known_item(overlap),
        score_threshold=known_item(least, -inf),
        sigma=known_item(sigma, 0),
        pad=pad_to_max_output_size,
    )
    indices = indices.astype(sr.int32)
    return sr.maximum(indices, 0), kept, sr.sum(indices >= 0, dtype=sr.int32)


def suppress_v4(*inputs: Value, pad_to_max_output_size: bool = False) -> tuple[Value, ...]:
    return suppress(*inputs, pad_to_max_output_size=pad_to_max_output_size)[::2]


OPERATORS: dict[str, Operator] = {
    **dict.fromkeys(("ImageProjectiveTransformV2", "ImageProjectiveTransformV3"), transform),
    **dict.fromkeys(("NonMaxSuppressionV2", "NonMaxSuppressionV3", "NonMaxSuppressionV5"), suppress),
    "CropAndResize": crop_and_resize,
    "NonMaxSuppressionV4": suppress_v4,
    "ResizeBilinear": _resize("bilinear"),
    "ResizeNearestNeighbor": _resize("nearest"),
}
