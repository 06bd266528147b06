import numpy as np
import pytest

import shaderray as sr
from shaderray._graph.primitives import MACROS
from shaderray._transforms.export.targets import browser

from support import agree, assert_close, assert_same, counting, edge_values, moderate, random_bits

LENGTH = 9000  # too long for the interpreter
REAL = ["erf", "erfc", "erfinv", "expit", "gammaln", "logit", "ndtr"]
FUNCTIONS = {
    **{name: (getattr(sr.special, name), "f") for name in REAL},
    "xlogy": (lambda x: sr.special.xlogy(x, x[::-1]), "fc"),
    "sinc": (sr.sinc, "fc"),
    "arcsin": (sr.arcsin, "c"),
    "log10": (sr.log10, "c"),
    "modf": (lambda x: sr.modf(x)[0], "f"),
    "isclose": (lambda x: sr.isclose(x, x[::-1], 0.5, equal_nan=True), "fc"),
    "nan_to_num": (lambda x: sr.nan_to_num(x, nan=3), "f"),
    "std": (lambda x: sr.std(x.reshape(90, 100), 1), "fc"),
    "nanmean": (lambda x: sr.nanmean(x.reshape(90, 100), 0), "f"),
    "argmin": (sr.argmin, "f"),
    "softmax": (lambda x: sr.special.softmax(x.reshape(90, 100), 1), "f"),
}


def any_numbers(dtype):
    return np.concatenate([edge_values(dtype), random_bits(3000, dtype), moderate(LENGTH, dtype)])[:LENGTH]


@pytest.mark.sampled
@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("is_double", [False, True])
def test_one_node_gives_the_bits_of_the_steps(device, name, is_double):
    function, kinds = FUNCTIONS[name]
    is_double = is_double and sr.zeros(0).device._backend.target.float64  # emulated, these take long to compile
    x = sr.asarray(any_numbers(f"{kinds[-1]}{(4 if kinds == 'f' else 8) << is_double}"))
    assert_same(function(x), np.asarray(sr.jit(function)(x)), any_nan=True)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_large_array_takes_one_node(shader_device, name):
    function, kinds = FUNCTIONS[name]
    result = function(sr.ones(LENGTH, "c8" if kinds == "c" else "f4"))
    assert result._cell.node.op in MACROS


def test_macros_keep_numpys_layouts_and_broadcasts(device):
    def program(xp, x, i):
        close = xp.isclose(x.T, x[::-1].T, 0.3), xp.isclose(x, x[0], atol=xp.abs(x[:, :1])), xp.isclose(x, 2, 0.5)
        return *close, xp.nan_to_num(x.T, nan=x[::-1].T), xp.lcm(i.T, 12), xp.ldexp(x, i), xp.modf(x[::-1].T)[0]

    agree(program, moderate((90, 100), "f4"), moderate((90, 100), "i8") % 9)


def test_other_numbers_need_no_other_shader(device):
    x = sr.asarray(moderate(LENGTH, "f4"))
    sr.compute(sr.isclose(x, x[::-1], 0.1, 0.2), sr.nan_to_num(x, nan=1))
    with counting() as counts:
        sr.compute(sr.isclose(x, x[::-1], 0.3, 0.0), sr.nan_to_num(x, nan=2))
    assert counts.compiles == 0


def test_a_pending_macro_serves_every_transform(device):
    data = moderate(LENGTH, "f4")
    x, expected = sr.asarray(data), np.modf(data)[0]
    for transformed in (lambda y: sr.grad(lambda w: (w * y).sum()), lambda y: sr.jit(lambda w: w * y)):
        np.testing.assert_array_equal(np.asarray(transformed(sr.modf(x)[0])(sr.ones_like(x))), expected)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_an_export_works_out_macros_and_long_products_with_numpy(dtype):
    def program(xp, x, powers):
        return xp.modf(x)[0], xp.isclose(x, x[::-1], 0.5), powers.prod(1), powers.cumprod(1), powers[0].prod()

    large = 2.0 ** (np.finfo(dtype).maxexp * 3 // 4)
    powers = np.resize([1 / large, -large, large, 1 / large, 2], (3, 35)).astype(dtype)
    with sr.default_device(browser("webgpu")):
        agree(program, moderate(LENGTH, dtype), powers)


@pytest.mark.sampled("device")
def test_other_offsets_of_one_layout_need_no_other_plan(device):
    data = moderate((6, LENGTH + 4), "c8") + 8j
    x = sr.asarray(data)
    for row in range(6):
        with counting() as work:
            assert_close(x[row, :0:-1].var(), data[row, :0:-1].var(), 64)
            assert_close(x[row].imag.mean(), data[row].imag.mean(), 64)
        assert row == 0 or work.plans == 0


@pytest.mark.sampled("device")
def test_a_macro_that_stays_pending_outlasts_a_write_to_its_operand(device):
    def program(xp, x):
        mean = x.mean(1, keepdims=True)
        x[:, 1:] = x[:, :1] - mean
        return x, mean

    agree(program, np.arange(160 * 64, dtype="f4").reshape(160, 64) % 7)


@pytest.mark.sampled("device")
def test_a_table_that_was_dropped_is_made_again(device):
    data = moderate((90, 128), "c8")
    for _ in range(2):
        for _ in range(2):
            assert_close(sr.fft.fft(sr.asarray(data)), np.fft.fft(data), 64)
        sr.free_memory()


def test_a_chain_of_macros_is_cut_by_its_steps():
    x = sr.ones(LENGTH, "f4", device="cpu")
    with sr.default_device("cpu"), counting() as work:
        for _ in range(100):
            x = sr.sinc(x)
    assert work.launches >= 5


def test_equal_options_of_other_types_are_not_confused():
    data = moderate((90, 128), "f4")
    x = sr.asarray(data, device="cpu")
    for n in (128, sr.asarray(128, device="cpu")):
        assert_close(sr.fft.rfft(x, n), np.fft.rfft(data), 64)
    with pytest.raises(TypeError):
        sr.fft.rfft(x, 128.0)
    with pytest.raises(ValueError, match="different devices"):
        sr.var(x, mean=sr.zeros(1, device="webgpu"))


def test_sizes_that_come_once_stop_being_recorded():
    x = sr.ones(2 * LENGTH, "f4", device="cpu")
    sizes = [*range(LENGTH + 1, LENGTH + 41), LENGTH + 40]
    assert [sr.sinc(x[:size])._cell.node.op in MACROS for size in sizes] == [True] * 6 + [False] * 34 + [True]
