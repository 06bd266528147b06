"""Bad input raises NumPy's exception, names the cause, and harms no array."""

import numpy as np
import pytest

import shaderray as sr

from support import assert_same, counting

# The message is NumPy's, which names the number only if it fits a C long.
_OVERFLOW = "1099511627776.*int32" if np.dtype("long").itemsize == 8 else "too large"
BAD = {
    "broadcast": (lambda xp, x: x + xp.ones(4), r"add.*\(2, 3\) \(4,\)"),
    "broadcast in place": (lambda xp, x: x[0].__iadd__(x), r"add.*\(2, 3\).*\(3,\)"),
    "broadcast in assignment": (lambda xp, x: x.__setitem__(0, [1, 2]), r"assignment.*\(2,\).*\(3,\)"),
    "broadcast_to": (lambda xp, x: xp.broadcast_to(x, (3,)), r"broadcast_to.*\(2, 3\).*\(3,\)"),
    "integer index": (lambda xp, x: x[0, -4], "index -4 .* axis 1 with size 3"),
    "index in assignment": (lambda xp, x: x.__setitem__(2, 0), "index 2 .* axis 0 with size 2"),
    "index list": (lambda xp, x: x[:, [0, 3]], "index 3 .* axis 1 with size 3"),
    "index arrays": (lambda xp, x: x[[0, 1], [0, 1, 2]], r"\(2,\) \(3,\)"),
    "float index": (lambda xp, x: x[1.0], "integers, not float64"),
    "string index": (lambda xp, x: x["a"], "integers"),
    "too many indices": (lambda xp, x: x[0, 0, 0], r"3.*\(2, 3\)"),
    "two ellipses": (lambda xp, x: x[..., ...], "ellipsis"),
    "mask": (lambda xp, x: x[[True]], r"\(1,\).*\(2, 3\)"),
    "zero step": (lambda xp, x: x[::0], "step cannot be zero"),
    "take": (lambda xp, x: xp.take(x, [6]), "take: index 6 .* size 6"),
    "take from nothing": (lambda xp, x: xp.take(x[:0], [0], mode="wrap"), "take: index 0 .* size 0"),
    "take mode": (lambda xp, x: xp.take(x, [0], mode="round"), "take.*'round'"),
    "take axis": (lambda xp, x: xp.take(x, [0], axis=2), "take: axis 2"),
    "take_along_axis": (lambda xp, x: xp.take_along_axis(x, np.array([0]), 0), r"\(1,\).*\(2, 3\)"),
    "negative pad": (lambda xp, x: xp.pad(x, (1, -1)), r"pad.*\[1, -1\]"),
    "float pad": (lambda xp, x: xp.pad(x, 1.5), r"pad.*1\.5"),
    "pad mode": (lambda xp, x: xp.pad(x, 1, "mirror"), "pad.*'mirror'"),
    "pad of nothing": (lambda xp, x: xp.pad(x[:0], 1, "edge"), r"pad.*\(0, 3\)"),
    "reshape": (lambda xp, x: x.reshape(4, -1), r"reshape.*\(2, 3\).*\(4, -1\)"),
    "transpose": (lambda xp, x: x.transpose(0, 0), "repeated axis"),
    "concatenate": (lambda xp, x: xp.concatenate([x, x.T]), r"concatenate.*\(2, 3\).*\(3, 2\)"),
    "negative shape": (lambda xp, x: xp.zeros((2, -1)), r"zeros.*\(2, -1\)"),
    "unsafe cast": (lambda xp, x: x.__iadd__(0.5), "add.*float64.*int32"),
    "overflow": (lambda xp, x: x + 2**40, _OVERFLOW),
    "overflow in assignment": (lambda xp, x: x.__setitem__(0, 2**40), _OVERFLOW),
    "negative power": (lambda xp, x: x**-1, "power.*negative"),
    "no such loop": (lambda xp, x: (x * 1.0) & 1, "bitwise_and"),
    "string operand": (lambda xp, x: xp.subtract(x, "1"), "subtract.*'1'"),
    "object operand": (lambda xp, x: x + None, "NoneType"),
    "truth": (lambda xp, x: bool(x), r"\(2, 3\).*ambiguous"),
}


@pytest.mark.parametrize("name", BAD)
def test_the_exception_is_numpys(device, name):
    action, message = BAD[name]
    host = np.arange(6, dtype="i4").reshape(2, 3)
    ours = sr.asarray(host)
    with pytest.raises((TypeError, ValueError, IndexError, OverflowError)) as expected:
        action(np, host)
    public = next(kind for kind in expected.type.__mro__ if kind.__module__ in ("builtins", "numpy.exceptions"))
    with pytest.raises(public, match=message):
        action(sr, ours)
    assert_same(ours, host)


@pytest.mark.parametrize("value", ["text", ["a"], [object], None, {1: 2}, np.zeros(2, "M8[s]"), [2**70]], ids=repr)
def test_strings_and_objects_are_refused(value):
    with pytest.raises(TypeError, match=r"asarray: .*(not supported|no strings or objects)"):
        sr.asarray(value, device="cpu")


def test_our_own_functions_name_both_shapes(device):
    with pytest.raises(ValueError, match=r"pad_to.*\(3,\).*\(2,\)"):
        sr.pad_to(sr.ones(3), (2,))
    with pytest.raises(ValueError, match=r"gather.*\(2, 3\).*\(4, 1\)"):
        sr.gather(sr.ones((2, 3)), sr.zeros((4, 1), int), axis=1, batch_dims=1)


@pytest.mark.parametrize("bad", [4, -5, 2**32, -(2**63)])
def test_a_bad_index_on_the_device_raises_when_read(device, bad):
    x = sr.arange(4)
    result = x[sr.asarray([0, bad, 1])] + 1
    for _ in range(2):
        with pytest.raises(IndexError, match=f"index {bad} is out of bounds for axis 0 with size 4"):
            result[:1].tolist()
    assert x.tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("place", [0, 123_456, -1])
def test_one_bad_index_among_many_is_found(device, place):
    indices = np.zeros(1_000_003, "i4")
    indices[place] = 9
    with pytest.raises(IndexError, match="index 9"):
        np.asarray(sr.ones(9, "f4")[sr.asarray(indices)])


@pytest.mark.sampled
@pytest.mark.parametrize("part", [np.s_[:2], np.s_[:]], ids=str)
def test_writing_what_a_bad_index_gave_changes_nothing_and_raises_once(device, part):
    x = sr.asarray([1, 2, 3])
    x[part] += x[sr.asarray([0, 7, 0])[part]]
    x += 1
    with pytest.raises(IndexError, match="index 7"):
        x.tolist()
    assert x.tolist() == [2, 3, 4]


@pytest.mark.sampled
def test_a_bad_index_is_remembered_through_a_long_loop(device):
    x = sr.arange(4, dtype="i4")
    for step in range(80):
        x = x[sr.asarray([1, 2, 3, 9 if step == 5 else 0], dtype="i4")]
    with pytest.raises(IndexError, match="index 9"):
        x.tolist()


def test_a_negative_exponent_on_the_device_raises_when_read(device):
    with pytest.raises(ValueError, match="negative"):
        (2 ** sr.asarray([1, -1])).tolist()


def test_an_array_past_the_limit_is_refused_before_any_work(shader_device):
    limit, message = 1 << 32, r"limit of 2\*\*32 in one stored array"
    x = sr.asarray([1, 2], dtype="u1")
    x[0] = 5
    large = sr.zeros((limit // 2 + 1, 1), "u1") + x
    with counting() as work:
        with pytest.raises(MemoryError, match=message):
            sr.compute(large)
        with pytest.raises(MemoryError, match=message):
            sr.asarray(np.broadcast_to(np.uint8(0), limit + 1))
    assert work.launches == 0
    assert x.tolist() == large[-1].tolist() == [5, 2]


@pytest.mark.parametrize("xp", [np, sr])
def test_an_in_place_operator_refuses_the_cast_before_the_shapes(xp):
    with sr.default_device("cpu"):
        x = xp.arange(3)
        with pytest.raises(TypeError):
            x -= xp.ones(2)
        with pytest.raises(ValueError, match="broadcast"):
            x -= xp.arange(2)
