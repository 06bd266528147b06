import numpy as np
import pytest

import shaderray as sr

from chapters import assert_both_raise, on_cpu
from support import agree, assert_close, each, each_dtype, emulated_in_full_only, moderate

MODES = [
    ("linear_ramp", {"end_values": ((1, 2), (3, 4))}),
    ("maximum", {"stat_length": 2}),
    ("minimum", {}),
    ("mean", {"stat_length": ((1, 9), (3, 2))}),
    ("median", {}),
    ("reflect", {"reflect_type": "odd"}),
    ("symmetric", {"reflect_type": "odd"}),
]


@emulated_in_full_only
@pytest.mark.parametrize(("mode", "options"), MODES, ids=[mode for mode, _ in MODES])
def test_computed_borders(device, mode, options):
    agree(lambda xp, x: xp.pad(x, (2, 1), mode, **options), moderate((3, 4), "f4"), check=assert_close)


@on_cpu
@each_dtype("iufc")
def test_wide_borders_in_every_dtype(device, dtype):
    for x in (moderate((3, 4), dtype), moderate((1, 2), dtype)):
        agree(lambda xp, x: [xp.pad(x, ((7, 0), (1, 9)), m, **kw) for m, kw in MODES], x, check=assert_close)


@on_cpu
def test_a_function_fills_the_borders(device):
    def fill(row, widths, axis, options):
        row[: widths[0]], row[-widths[1] :] = options["first"] + axis, row.sum()

    agree(lambda xp, x: xp.pad(x, (1, 2), fill, first=7), moderate((2, 3), "i4"))


@on_cpu
def test_bad_lengths_of_a_statistic(device):
    assert_both_raise(ValueError, lambda xp: xp.pad([1, 2], 0, "maximum", stat_length=0))
    assert_both_raise(ValueError, lambda xp: xp.pad([1, 2], 1, "mean", stat_length=-1))


def test_trim_zeros_gives_a_view(device):
    x = sr.asarray([0, 0, 1, 0, np.nan, -0.0], "f4")
    assert sr.trim_zeros(x).base is x
    assert sr.trim_zeros(x).shape == (3,)


@on_cpu
@each("trim", "fb", "F", "b")
def test_trim_zeros(device, trim):
    for x in (np.pad(np.eye(2), (1, 2)), np.zeros((2, 3)), np.zeros((0, 2))):
        agree(lambda xp, x: [xp.trim_zeros(x, trim, axis) for axis in (None, 0, -1, ())], x)
    assert sr.trim_zeros([0, 1, 0], trim) == np.trim_zeros([0, 1, 0], trim)


@on_cpu
def test_real_if_close(device):
    agree(lambda xp, z: [xp.real_if_close(z, tol) for tol in (100, 1e4, 1e-3)], [1 + 1e-13j, 2])


@on_cpu
def test_rollaxis_and_apply_over_axes(device):
    x = moderate((2, 3, 4), "i4")
    agree(lambda xp, x: [xp.rollaxis(x, axis, start) for axis in range(-3, 3) for start in range(-3, 4)], x)
    agree(lambda xp, x: (xp.apply_over_axes(xp.sum, x, [0, -1]), xp.apply_over_axes(xp.cumsum, x, 1)), x)
    assert_both_raise(np.exceptions.AxisError, lambda xp: xp.rollaxis(xp.ones(2), 0, 2))
