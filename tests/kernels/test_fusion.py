"""Every way of loading, fused into every family of kernel, between every two widths of element.

Seams and offsets take every remainder of 16 bytes, while rows hold whole runs, so that loads are vectorised wherever
they can be. Elements are small whole numbers, so every result is exact.

`--depth 3` runs every triple of load, family, device and widths, and `--full` the whole product.
"""

import numpy as np
import pytest
import scipy.ndimage

import shaderray as sr

from paths import taking
from support import agree, assert_same

COLUMNS, SPARE = 48, 16
WIDTHS = [np.dtype(code) for code in ("u1", "i2", "f4", "f8", "c16")]


def flat(m, start, size):
    return m.ravel()[start : start + size]


def rows_of(m):
    return len(m) - 1


# Each makes (rows, COLUMNS) of a matrix that has a row and SPARE columns more, with a seam or an offset at k.
LOADS = {
    "slice": lambda xp, m, k: m[1:, k : k + COLUMNS],
    "flat slice": lambda xp, m, k: flat(m, k, rows_of(m) * COLUMNS).reshape(-1, COLUMNS),
    "flip": lambda xp, m, k: m[1:, k : k + COLUMNS][:, ::-1],
    "transpose": lambda xp, m, k: flat(m, k, rows_of(m) * COLUMNS).reshape(COLUMNS, -1).T,
    "pad": lambda xp, m, k: xp.pad(m[2:, : COLUMNS - SPARE], ((1, 0), (k, SPARE - k)), constant_values=2),
    "flat pad": lambda xp, m, k: xp.pad(flat(m, 0, rows_of(m) * COLUMNS - k), (k, 0)).reshape(-1, COLUMNS),
    "join": lambda xp, m, k: xp.concatenate([m[1:, :k], m[:-1, : COLUMNS - k]], 1),
    "join in place": lambda xp, m, k: xp.concatenate([m[1:, :k], m[:-1, k:COLUMNS]], 1),
    "gather rows": lambda xp, m, k: m[xp.arange(rows_of(m)) * 5 % len(m), k : k + COLUMNS],
    "gather columns": lambda xp, m, k: xp.take(m[1:, k:], xp.arange(COLUMNS) * 7 % COLUMNS, 1),
    "broadcast": lambda xp, m, k: m[0, k : k + COLUMNS] + m[1:, k, None],
    "generated": lambda xp, m, k: xp.tri(rows_of(m), COLUMNS, k, m.dtype) * m[1:, :COLUMNS],
}


def as_type(x, dtype):
    """Complex operands are read whole, by way of their conjugates."""
    return (x.conj().real if dtype.kind != "c" else x).astype(dtype)


def weights(xp, rows, columns):
    return xp.asarray(np.random.default_rng(1).integers(0, 2, (rows, columns)).astype("f4"))


def updated(xp, x, dtype, k):
    out = xp.asarray(np.ones((len(x) + 2, COLUMNS + SPARE), dtype))
    out[1:-1, k : k + COLUMNS] = as_type(x, dtype)
    return out


def updated_range(xp, x, dtype, k):
    out = xp.asarray(np.ones(3 * x.size, dtype))
    flat(out, k, x.size).reshape(x.shape)[...] = as_type(x, dtype)
    return out


def scattered(xp, x, dtype, k):
    out = xp.asarray(np.ones((len(x) + 2, COLUMNS + SPARE), dtype))
    out[xp.arange(len(x))[::-1], k : k + COLUMNS] = as_type(x, dtype)
    return out


def summed_at(xp, x, dtype, k):
    out = xp.asarray(np.ones((5, COLUMNS + SPARE), dtype))
    xp.add.at(out[:, k : k + COLUMNS], xp.arange(len(x)) % 5, as_type(x, dtype))
    return out


def transformed(xp, x, dtype, k):
    z = x.astype("c16" if dtype.itemsize > 4 else "c8")
    return xp.rint(xp.fft.ifft(xp.fft.fft(z)).real + 1)


def ndimage(xp):
    return (sr.scipy if xp is sr else scipy).ndimage


FAMILIES = {
    "map": lambda xp, x, dtype, k: as_type(x, dtype),
    "comparison": lambda xp, x, dtype, k: as_type(x, dtype) != 1,
    "update": updated,
    "update of a range": updated_range,
    "scatter": scattered,
    "scatter-reduce": summed_at,
    "transpose": lambda xp, x, dtype, k: xp.ascontiguousarray(as_type(x, dtype).T),
    "reduce rows": lambda xp, x, dtype, k: as_type(x, dtype).sum(1, dtype),
    "reduce columns": lambda xp, x, dtype, k: as_type((x.real // 3).sum(0) % 100, dtype),
    "reduce all": lambda xp, x, dtype, k: as_type(x, dtype).sum(dtype=dtype),
    "reduce and spread": lambda xp, x, dtype, k: as_type(x.real.max(1, keepdims=True) - x, dtype),
    "scan rows": lambda xp, x, dtype, k: as_type(x, dtype).cumsum(1, dtype),
    "scan columns": lambda xp, x, dtype, k: as_type(x, dtype).cumsum(0, dtype),
    "sort": lambda xp, x, dtype, k: xp.sort(as_type(x, dtype).real),
    "search": lambda xp, x, dtype, k: xp.searchsorted(xp.arange(4).astype(dtype).real, as_type(x, dtype).real),
    "marks": lambda xp, x, dtype, k: xp.flatnonzero(as_type(x, dtype)),
    "left factor": lambda xp, x, dtype, k: as_type(x.real @ weights(xp, COLUMNS, 32) // 2, dtype),
    "right factor": lambda xp, x, dtype, k: as_type((weights(xp, 32, len(x)) @ x.real) > len(x) // 2, dtype),
    "epilogue": lambda xp, x, dtype, k: as_type(weights(xp, len(x), 16) @ weights(xp, 16, COLUMNS) + x.real, dtype),
    "fft": transformed,
    "real fft": lambda xp, x, dtype, k: as_type(xp.rint(xp.fft.irfft(xp.fft.rfft(x.real.astype("f4")))) + 1, dtype),
    "convolution": lambda xp, x, dtype, k: as_type(xp.convolve(x.real.ravel(), weights(xp, 1, 9)[0]), dtype),
    "median": lambda xp, x, dtype, k: as_type(ndimage(xp).median_filter(x.real, (1, 5)), dtype),
    "envelope": lambda xp, x, dtype, k: as_type(ndimage(xp).distance_transform_cdt(x.real > 0, "taxicab") % 99, dtype),
}


def assert_equal(ours, expected):
    """As `assert_same`, but for the signs of zeros."""
    np.testing.assert_array_equal(np.asarray(ours), expected, strict=True)


@pytest.mark.sampled("load device", "family device", "source result")
@pytest.mark.parametrize("result", WIDTHS, ids=str)
@pytest.mark.parametrize("source", WIDTHS, ids=str)
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("load", LOADS)
def test_a_load_fused_into_a_kernel(shader_device, load, family, source, result):
    rows = 352  # past 2**14 elements kernels take their tuned forms
    real, imaginary = np.random.default_rng(0).integers(0, 4, (2, rows + 1, COLUMNS + SPARE))
    matrix = (real + 1j * imaginary if source.kind == "c" else real).astype(source)
    for k in range(max(4, 16 // min(source.itemsize, result.itemsize)) + 1):

        def program(xp, m, k=k):
            return FAMILIES[family](xp, LOADS[load](xp, m, k), result, k)

        agree(program, matrix, check=assert_equal)


@pytest.mark.parametrize("dtype", ["f4", "f8", "c16"])
@pytest.mark.parametrize("path", ["fused", pytest.param("lazy", marks=pytest.mark.full_only)])
def test_a_seam_of_wide_elements_in_a_narrow_result(device, dtype, path):
    with taking(path):
        for seam in range(1, 17):
            ones = np.ones(seam, dtype), np.ones(32 - seam, dtype)
            agree(lambda xp, a, b: xp.concatenate([a, b]) != 0, *ones)
            agree(lambda xp, a, b: xp.pad(b, (len(a), 0)).real.astype("u1"), *ones)
        agree(lambda xp, a: [xp.concatenate([a, a]).real > 0, xp.pad(a, (2, 0)).real > 0], np.ones(6, dtype))


CHAINS = {
    "transposes": (52, lambda xp, x: x.reshape(2, 26).T.ravel()),
    "tiles": (16, lambda xp, x: xp.tile(x, 2)[3:19]),
    "many axes": (3 << 7, lambda xp, x: x.reshape(3, *[2] * 7).T.ravel()),
}


@pytest.mark.sampled("device")
@pytest.mark.parametrize("name", CHAINS)
def test_a_long_chain_of_views_is_cut_into_short_kernels(device, name):
    size, step = CHAINS[name]

    def chain(xp, x, steps):
        for _ in range(steps):
            x = step(xp, x)
        return x

    host = np.arange(size, dtype="f4")
    for steps in (100, 400):
        with taking("fused"):
            ours = chain(sr, sr.asarray(host), steps)
            assert max(len(kernel.source) for kernel in sr.explain(ours).kernels) < 100_000
            assert_same(ours, chain(np, host, steps))
    assert_same(chain(sr, sr.asarray(host), 400), chain(np, host, 400))
    assert_same(sr.jit(lambda x: chain(sr, x, 400))(sr.asarray(host)), chain(np, host, 400))
