"""What the tests of the statistical chapters share."""

import numpy as np
import pytest

import shaderray as sr

from support import moderate

MILLION = 1_000_003
LONG_AXES = pytest.mark.parametrize(("shape", "axis"), [((MILLION,), 0), ((MILLION, 2), 0)], ids=["row", "columns"])

# For sweeps over arguments. Every device runs the same graph, and on this one nothing is compiled.
on_cpu = pytest.mark.parametrize("device", ["cpu"], indirect=True)


def with_nan(shape, dtype, seed=0):
    """Return everyday values, of which about a quarter are NaN."""
    x = moderate(shape, dtype, seed)
    x[np.random.default_rng(seed + 1).random(shape) < 0.25] = np.nan
    return x


def assert_both_raise(error, call):
    """Assert that `call(xp)` raises for NumPy and for us; at the latest, when the result is read."""
    for xp in (np, sr):
        with pytest.raises(error):
            result = call(xp)
            np.asarray(result[0] if isinstance(result, tuple) else result)
