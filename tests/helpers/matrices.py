"""What the tests of the factorisations share."""

import numpy as np
import pytest

from support import moderate

each_float = pytest.mark.parametrize("dtype", [np.dtype(code) for code in ("f4", "f8", "c8", "c16")], ids=str)
on_compute_shaders = pytest.mark.parametrize("device", ["webgpu", "webgpu-baseline"], indirect=True)


def adjoint(a):
    return a.conj().swapaxes(-2, -1)


def tame(shape, dtype=np.float32, seed=0):
    """Return dense matrices with singular values from 1 down to a third."""
    u, s, vh = np.linalg.svd(moderate(shape, np.result_type(dtype, float), seed), full_matrices=False)
    return (u * np.linspace(1, 1 / 3, s.shape[-1]) @ vh).astype(dtype)


def positive(shape, dtype=np.float32):
    a = tame(shape, dtype)
    return a @ adjoint(a)
