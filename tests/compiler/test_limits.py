"""Past a limit the answer is right, or there is an error before any work, which names the limit and the way out."""

import numpy as np
import pytest

import shaderray as sr

from planning import LARGE_TARGETS, planning, stored
from support import assert_same, counting, moderate

ROWS, COLUMNS = 90_001, 100_003  # their product passes 2**33

A, B = moderate(ROWS, "i4"), moderate(COLUMNS, "i4", seed=1)


@pytest.fixture
def huge(shader_device):
    return sr.asarray(A)[:, None] * sr.asarray(B)


def assigned(target, index, value):
    target[index] = value
    return target


PARTS = {
    "slice": (lambda h: h[-3:, :-5:-1], np.outer(A[-3:], B[:-5:-1])),
    "flat slice": (lambda h: h.ravel()[-9:], A[-1] * B[-9:]),
    "transpose": (lambda h: h.T[-2:, -3:], np.outer(B[-2:], A[-3:])),
    "diagonal": (lambda h: h.diagonal(), A * B[:ROWS]),
    "gather": (lambda h: h[[-1, 5], [-2, -1]], A[[-1, 5]] * B[[-2, -1]]),
    "gather from a long axis": (
        lambda h: sr.arange(1 << 32)[[(1 << 31) + 1, -1, -1 << 32]],
        np.array([(1 << 31) + 1, (1 << 32) - 1, 0]),
    ),
    "roll": (lambda h: sr.roll(sr.arange(1 << 32), 3)[:4], np.arange(-3, 1) % (1 << 32)),
    "pad": (lambda h: sr.pad(h, 1)[-3:, -3:], np.pad(np.outer(A[-2:], B[-2:]), (0, 1))),
    "reduce": (lambda h: h[-4:].sum(axis=1), np.outer(A[-4:], B).sum(axis=1)),
    "scan": (lambda h: h[:, -1].cumsum(), (A * B[-1]).cumsum()),
    "matmul": (lambda h: h[-2:] @ h[-1], np.outer(A[-2:], B) @ (A[-1] * B)),
}


@pytest.mark.parametrize("part", PARTS)
def test_the_far_end_of_a_huge_broadcast_is_right(huge, part):
    function, expected = PARTS[part]
    assert_same(function(huge).copy(), expected)


def test_a_huge_broadcast_is_reduced(shader_device, full, monkeypatch):
    """Without --full the limit is lowered, since this takes a software driver a minute."""
    a, b = (A[: 1 << 16], B[: (1 << 16) + 1]) if full else (A[:70], B[:90])
    if not full:
        monkeypatch.setattr("shaderray._array.build.MOST_ELEMENTS", 1000)
    product = sr.asarray(b)[:, None] * sr.asarray(a)
    assert int(product.sum()) == int(a.sum()) * int(b.sum())
    if full:
        assert_same(product.max(axis=1), np.maximum(b * a.max(), b * a.min()))


BYTES, POSITIONS = (
    r"past the limit of 2\*\*(32 in one stored|31 elements or 4 GiB)",
    r"past the limit of 2\*\*3[12] that",
)
REFUSED = {
    "map": (lambda h: h + 1, BYTES),
    "reshape": (lambda h: h.ravel()[-2 * COLUMNS :: 7].copy(), POSITIONS),
    "update": (lambda h: assigned(h, (0, 0), 1)[0, :2].copy(), BYTES),
    "scatter": (lambda h: assigned(sr.zeros(5, "i4"), h & 1, 1), f"{BYTES}|{POSITIONS}"),
    "gather": (lambda h: sr.broadcast_to(h[0], h.shape).ravel()[[1 << 32]], POSITIONS),
    "pad": (lambda h: sr.pad(h.ravel(), 1)[:3].copy(), POSITIONS),
    "transpose": (lambda h: sr.ascontiguousarray(h.T), BYTES),
    "reduce": (lambda h: sr.broadcast_to(h[0, 0], 1 << 33).sum(), POSITIONS),
    "argmax": (lambda h: h.argmax(), POSITIONS),
    "scan": (lambda h: h.cumsum(axis=1)[-1, -1], BYTES),
    "sort": (lambda h: sr.sort(h)[-1, -1], BYTES),
    "search": (lambda h: sr.searchsorted(h.ravel(), 1), POSITIONS),
    "search for": (lambda h: sr.searchsorted(h[0], h).max(), BYTES),
    "nonzero": (lambda h: sr.flatnonzero(h), POSITIONS),
    "matmul": (lambda h: (h @ h.T).max(), f"{BYTES}|{POSITIONS}"),
    "inner product": (lambda h: (ones := sr.broadcast_to(h[0, 0], (16, 1 << 33))) @ ones.T, f"{BYTES}|{POSITIONS}"),
    "fft": (lambda h: sr.fft.fft(h.ravel()), BYTES),
    "real fft": (lambda h: sr.fft.irfft(h[0], 1 << 33), BYTES),
    "random": (lambda h: sr.random.default_rng(0).random(h.shape, "f4").max(), POSITIONS),
    "download": (lambda h: np.asarray(h), BYTES),
}


@pytest.mark.parametrize("family", REFUSED)
def test_what_cannot_be_done_is_refused_before_any_work(huge, family):
    function, limit = REFUSED[family]
    with counting() as work, pytest.raises(MemoryError, match=f"({limit}).*slices.*Dask"):
        sr.compute(function(huge))
    assert (work.launches, work.compiles, work.bytes_downloaded) == (0, 0, 0)


def test_a_result_that_was_refused_does_not_spoil_other_work(shader_device):
    x = sr.asarray(B)
    refused = sr.broadcast_to(x[-1:], 1 << 33).sum(), (sr.asarray(A)[:, None] * x).cumsum()[-1]
    for result in refused:
        with pytest.raises(MemoryError):
            int(result)
    x[0] = 1
    assert x[:2].tolist() == [1, B[1]]
    excerpts = [x[k] for k in range(600)]  # so many that pending ones are computed unasked
    assert int(excerpts[-1]) == B[599]


EDGES = {
    "sum": lambda x: x.sum(),
    "argmax": lambda x: x.argmax(),
    "take": lambda x: sr.take(x, sr.zeros(3, "i1"), mode="wrap"),
    "scatter": lambda x: assigned(x[None], ([0, 0], [-1, 5]), sr.arange(2)),
    "pad": lambda x: sr.pad(x[3:], (3, 0), "symmetric"),
    "search": lambda x: sr.searchsorted(x, x[:3]),
    "digitize": lambda x: sr.digitize(x[:3], x),
    "sort": lambda x: sr.sort(x),
}


@pytest.mark.sampled
@pytest.mark.parametrize("kind", LARGE_TARGETS)
@pytest.mark.parametrize("family", EDGES)
def test_an_axis_of_two_to_the_31_is_within_the_limits(kind, family):
    """Its length is no int32. The tests of the largest arrays check the values, where a device has the room."""
    with planning(kind) as launches:
        x = stored(1 << 31, dtype="i1")
        launches.clear()
        sr.compute(EDGES[family](x))
    assert launches


def test_the_cpu_indexes_past_two_to_the_31(full, monkeypatch):
    """Without --full the limit is lowered, to spare the memory."""
    far = 1 << 31 if full else 1000
    monkeypatch.setattr("shaderray._compiler.limits.MOST_ELEMENTS", far)
    with sr.default_device("cpu"):
        x = sr.empty(far + 8, "u1")
        x[-8:] = sr.arange(8)
        x[[far + 2, 0]] = [9, 7]
        assert x[[far + 2, far + 5, 0]].tolist() == [9, 5, 7]
