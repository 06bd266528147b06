"""Test data, and comparisons with NumPy."""

from contextlib import contextmanager
from types import SimpleNamespace

import hypothesis.extra.numpy as hnp
import hypothesis.strategies as st
import numpy as np
import pytest

import shaderray as sr

SHADER_DEVICES = ("webgpu", "webgpu-baseline", "webgl")
DEVICES = (*SHADER_DEVICES, "cpu")
DTYPES = [np.dtype(code) for code in "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16".split()]

# For a test whose float64 work would take many seconds to compile where that type is emulated.
emulated_in_full_only = pytest.mark.parametrize(
    "device",
    ["webgpu", "cpu", *(pytest.param(name, marks=pytest.mark.full_only) for name in ("webgpu-baseline", "webgl"))],
    indirect=True,
)


def by_default_on(*names):
    """Run a test on every device with --full, and otherwise only on these."""
    cases = [pytest.param(name, marks=() if name in names else pytest.mark.full_only) for name in DEVICES]
    return pytest.mark.parametrize("device", cases, indirect=True)


def each(name, *values):
    return pytest.mark.parametrize(name, values, ids=str)


def each_dtype(kinds="biufc", name="dtype"):
    return pytest.mark.parametrize(name, [dtype for dtype in DTYPES if dtype.kind in kinds], ids=str)


def random_bits(shape, dtype, seed=0):
    """Return any bit patterns at all: NaN payloads and subnormals too."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    return np.frombuffer(rng.bytes(int(np.prod(shape)) * dtype.itemsize), dtype).reshape(shape).copy()


def moderate(shape, dtype, seed=0):
    """Return everyday values: floats of a few units, and integers below 100."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "b":
        return random_bits(shape, dtype, seed)
    if dtype.kind in "iu":
        return np.asarray(rng.integers(0 if dtype.kind == "u" else -99, 100, shape), dtype)
    real, imag = 3 * rng.standard_normal((2, *np.atleast_1d(shape).astype(int)))
    return np.asarray(real + 1j * imag if dtype.kind == "c" else real, dtype)


def whole(shape, dtype="f4", seed=0):
    """Return small whole numbers, whose sums and products are exact."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    real, imag = rng.integers(0 if dtype.kind in "bu" else -3, 4, (2, *np.atleast_1d(shape)))
    return (real + 1j * imag if dtype.kind == "c" else real).astype(dtype)


def edge_values(dtype, subnormals=True):
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        powers = [2**bits + step for bits in (3, 4, 5, 6, 24, 31, 32, 53) for step in (-1, 0, 1)]
        values = [0, 1, 2, 3, high, high - 1, high // 2 + 1, *powers]
        return np.array(sorted({v for v in [low, *values, *(-v for v in values)] if low <= v <= high}), dtype)
    info = np.finfo(dtype)
    sizes = [0, 0.5, 1, 1 + info.eps, 1 - info.epsneg, 1.5, 2, 2.5, 3, 7, info.tiny, info.max, np.inf, np.nan]
    sizes += [info.smallest_subnormal, info.tiny - info.smallest_subnormal, info.tiny / 8] if subnormals else []
    if dtype.kind == "f":
        return np.array([*sizes, *(-size for size in sizes)], dtype)
    parts = [0.0, -0.0, 1, -2.5, np.inf, -np.inf, np.nan]
    return np.array([complex(real, imag) for real in parts for imag in parts], dtype)


def every_pair(values):
    return np.repeat(values, len(values)), np.tile(values, len(values))


@st.composite
def index_expressions(draw, shape):
    """Draw integers, slices, new axes, an ellipsis and index arrays that broadcast together."""
    block = draw(hnp.array_shapes(min_dims=0, max_dims=2, min_side=0, max_side=3))
    items = []
    for size in shape:
        choices = [st.slices(size)]
        if size:
            positions = st.integers(-size, size - 1)
            narrowed = hnp.broadcastable_shapes(block, max_dims=len(block), min_side=1, max_side=1).map(
                lambda ones: tuple(np.broadcast_shapes(ones, block)[len(block) - len(ones) :])
            )
            dtypes = st.sampled_from(["i1", "i4", "i8"])
            choices += [positions, hnp.arrays(dtypes, narrowed | st.just(block), elements=positions)]
        items.append(draw(st.one_of(choices)))
    start = draw(st.integers(0, len(items)))
    if draw(st.booleans()):
        items[start : draw(st.integers(start, len(items)))] = [Ellipsis]
    for _ in range(draw(st.integers(0, 2))):
        items.insert(draw(st.integers(0, len(items))), None)
    return tuple(items)


def _parts(data):
    data = np.ascontiguousarray(data).reshape(-1)
    return data.view(data.real.dtype) if data.dtype.kind == "c" else data


def _fetch(ours, expected):
    assert isinstance(ours, sr.Array), type(ours)
    found, expected = np.asarray(ours), np.asarray(expected)
    assert (ours.dtype, ours.shape) == (found.dtype, found.shape) == (expected.dtype, expected.shape)
    return found, expected


def _report(wrong, found, expected):
    places = np.flatnonzero(wrong)[:5]
    return f"{wrong.sum()} of {wrong.size} differ; at {places}: {found[places]!r}, not {expected[places]!r}"


def assert_same(ours, expected, any_nan=False):
    """Assert the same dtype, shape and bits. With `any_nan`, one NaN is as good as another."""
    found, expected = map(_parts, _fetch(ours, expected))
    wrong = found.view(f"u{found.itemsize}") != expected.view(f"u{found.itemsize}")
    if any_nan and found.dtype.kind == "f":
        wrong &= ~(np.isnan(found) & np.isnan(expected))
    assert not wrong.any(), _report(wrong, found, expected)


def assert_equal(ours, expected):
    """As `assert_same`, but for the sign of a zero, which depends on the order of the terms."""
    assert ours.dtype == expected.dtype
    np.testing.assert_array_equal(np.asarray(ours), expected, strict=True)


def ulp_errors(found, exact):
    """Return the errors in ULP of the magnitude of `exact`, which may have a higher precision.

    Results that are not finite must match. float32 subnormals may be flushed.
    """
    found, exact = found.reshape(-1), exact.reshape(-1)
    info = np.finfo(found.dtype)
    with np.errstate(all="ignore"):
        rounded = exact.astype(found.dtype)
        size = np.clip(np.abs(exact).astype(np.longdouble), info.tiny, info.max)
        gaps = []
        for ours, theirs in ((found.real, exact.real), (found.imag, exact.imag)):
            is_flushed = (info.bits == 32) & (ours == 0) & (np.abs(theirs) <= info.tiny)
            gaps.append(np.where(is_flushed, 0, ours.astype(np.longdouble) - theirs))
        errors = (np.hypot(*gaps) / np.ldexp(np.longdouble(info.eps), np.frexp(size)[1] - 1)).astype(float)
    special = ~(np.isfinite(rounded) & np.isfinite(found))
    matches = np.ones(found.shape, bool)
    for a, b in ((found.real, rounded.real), (found.imag, rounded.imag)):
        matches &= (np.isnan(a) & np.isnan(b)) | (a == b) | (np.isfinite(a) & np.isfinite(b))
    return np.where(special, np.where(matches, 0, np.inf), errors)


def assert_within_ulp(ours, exact, ulp):
    found = np.asarray(ours)
    assert found.shape == np.shape(exact)
    errors = ulp_errors(found, np.asarray(exact))
    assert not (errors > ulp).any(), f"{errors.max()} ULP; " + _report(errors > ulp, found.ravel(), np.ravel(exact))


def assert_close(ours, expected, ulp=8):
    """As `assert_same`, but inexact values may be off by `ulp` units of the largest one's precision."""
    found, expected = _fetch(ours, expected)
    if expected.dtype.kind not in "fc":
        assert_same(ours, expected)
        return
    largest = float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
    np.testing.assert_allclose(found, expected, rtol=0, atol=ulp * float(np.finfo(expected.dtype).eps) * largest)


def agree(function, *inputs, check=assert_same, **options):
    """Run `function(xp, *inputs)` on NumPy and on us, and compare the results, or each of several."""
    expected = function(np, *(np.array(x) for x in inputs))
    ours = function(sr, *(sr.asarray(x) for x in inputs))
    if isinstance(expected, tuple | list):
        assert len(ours) == len(expected)
        for one, other in zip(ours, expected):
            check(one, other, **options)
    else:
        check(ours, expected, **options)


@contextmanager
def counting():
    """Yield an object that afterwards holds how the counters moved; `peak_bytes` is the rise above the start."""
    pool, moved = sr.zeros(0).device._backend.pool, SimpleNamespace()
    before = sr.stats()
    pool.peak_bytes = before.bytes_in_use
    yield moved
    after = sr.stats()
    for name in ("launches", "compiles", "plans", "bytes_in_use", "bytes_uploaded", "bytes_downloaded"):
        setattr(moved, name, after[name] - before[name])
    moved.peak_bytes = after.peak_bytes - before.bytes_in_use


def despite_deprecation(*messages):
    """Mark a test of calls that we keep, and that newer versions of NumPy warn of."""
    return pytest.mark.filterwarnings(*(f"ignore:{message}:DeprecationWarning" for message in messages))
