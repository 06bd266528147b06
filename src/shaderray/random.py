"""Random numbers, as in `numpy.random`. They are made on the device, and a seed gives one stream on every device."""

import typing as _typing

from shaderray._array.missing_names import missing_attribute as _missing_attribute
from shaderray._numpy.random.generator import Generator, default_rng
from shaderray._numpy.random.legacy import (
    choice,
    exponential,
    normal,
    permutation,
    rand,
    randint,
    randn,
    random,
    random_sample,
    seed,
    shuffle,
    standard_normal,
    uniform,
)

__all__ = [
    "Generator", "choice", "default_rng", "exponential", "normal", "permutation", "rand", "randint", "randn", "random",
    "random_sample", "seed", "shuffle", "standard_normal", "uniform",
]  # fmt: skip

if not _typing.TYPE_CHECKING:
    __getattr__ = _missing_attribute(__name__)
