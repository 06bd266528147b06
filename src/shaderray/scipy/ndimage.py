"""`scipy.ndimage` on the device: filters, morphology, labels, measurements and splines, in any rank."""

import typing as _typing

from shaderray._array.missing_names import missing_attribute as _missing_attribute
from shaderray._pickled import name_publicly as _name_publicly
from shaderray._scipy.ndimage.binary_morphology import (
    binary_closing,
    binary_dilation,
    binary_erosion,
    binary_fill_holes,
    binary_hit_or_miss,
    binary_opening,
    binary_propagation,
)
from shaderray._scipy.ndimage.components import label
from shaderray._scipy.ndimage.correlation import convolve, convolve1d, correlate, correlate1d
from shaderray._scipy.ndimage.derivatives import (
    gaussian_gradient_magnitude,
    gaussian_laplace,
    generic_gradient_magnitude,
    generic_laplace,
    laplace,
    prewitt,
    sobel,
)
from shaderray._scipy.ndimage.distances import distance_transform_cdt, distance_transform_edt
from shaderray._scipy.ndimage.extremes import maximum_filter, maximum_filter1d, minimum_filter, minimum_filter1d
from shaderray._scipy.ndimage.grey_morphology import (
    black_tophat,
    grey_closing,
    grey_dilation,
    grey_erosion,
    grey_opening,
    morphological_gradient,
    morphological_laplace,
    white_tophat,
)
from shaderray._scipy.ndimage.interpolation import affine_transform, map_coordinates, rotate, shift, zoom
from shaderray._scipy.ndimage.measurements import (
    center_of_mass,
    extrema,
    histogram,
    maximum,
    maximum_position,
    mean,
    median,
    minimum,
    minimum_position,
    standard_deviation,
    sum,
    sum_labels,
    variance,
)
from shaderray._scipy.ndimage.objects import find_objects, labeled_comprehension, value_indices
from shaderray._scipy.ndimage.ranks import median_filter, percentile_filter, rank_filter
from shaderray._scipy.ndimage.smoothing import gaussian_filter, gaussian_filter1d, uniform_filter, uniform_filter1d
from shaderray._scipy.ndimage.splines import spline_filter, spline_filter1d
from shaderray._scipy.ndimage.structures import generate_binary_structure, iterate_structure

__all__ = [
    "affine_transform", "binary_closing", "binary_dilation", "binary_erosion", "binary_fill_holes",
    "binary_hit_or_miss", "binary_opening", "binary_propagation", "black_tophat", "center_of_mass", "convolve",
    "convolve1d", "correlate", "correlate1d", "distance_transform_cdt",
    "distance_transform_edt", "extrema", "find_objects", "gaussian_filter", "gaussian_filter1d",
    "gaussian_gradient_magnitude", "gaussian_laplace", "generate_binary_structure", "generic_gradient_magnitude",
    "generic_laplace", "grey_closing", "grey_dilation", "grey_erosion", "grey_opening", "histogram",
    "iterate_structure", "label", "labeled_comprehension", "laplace", "map_coordinates", "maximum", "maximum_filter",
    "maximum_filter1d", "maximum_position", "mean", "median", "median_filter", "minimum", "minimum_filter",
    "minimum_filter1d", "minimum_position", "morphological_gradient", "morphological_laplace", "percentile_filter",
    "prewitt", "rank_filter", "rotate", "shift", "sobel", "spline_filter", "spline_filter1d", "standard_deviation",
    "sum", "sum_labels", "uniform_filter", "uniform_filter1d", "value_indices", "variance", "white_tophat", "zoom",
]  # fmt: skip

_name_publicly(globals(), __name__)

if not _typing.TYPE_CHECKING:
    __getattr__ = _missing_attribute(__name__)
