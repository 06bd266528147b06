"""Every call that NumPy's signatures allow is one that ours allow."""

from inspect import Parameter, signature

import numpy as np
import pytest

import shaderray as sr

from support import agree, moderate

SPACES = [
    (sr, np),
    (sr.fft, np.fft),
    (sr.linalg, np.linalg),
    (sr.random, np.random),
    (sr.lib.stride_tricks, np.lib.stride_tricks),
    (sr.emath, np.emath),
    *(
        (getattr(sr.polynomial, name), getattr(np.polynomial, name))
        for name in (*np.polynomial.__all__[1:], "polyutils")
    ),
    (sr.poly1d, np.poly1d),
    (sr.Array, np.ndarray),
    (sr.random.Generator, np.random.Generator),
    (sr.random.RandomState, np.random.RandomState),
    (sr.add, np.add),
]
NUMPYS_OWN = {
    ("einsum_path", "einsum_call"),  # by which its `einsum` calls it
    ("choose", "out"),  # the method takes any number of choices by position, whatever its signature says
    ("choose", "mode"),
}


def refused_parameters(ours, theirs):
    """Yield the parameters that can be given to `theirs` in a way that `ours` refuses, or takes for another."""
    own = signature(ours).parameters
    kinds = {one.kind for one in own.values()}
    by_position = [name for name, one in own.items() if one.kind <= Parameter.POSITIONAL_OR_KEYWORD]
    by_name = {name for name, one in own.items() if one.kind != Parameter.POSITIONAL_ONLY}
    for position, (name, one) in enumerate(signature(theirs).parameters.items()):
        has_name = one.kind in (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY) and name != "self"
        if has_name and name not in by_name and Parameter.VAR_KEYWORD not in kinds:
            yield name
        elif one.kind <= Parameter.POSITIONAL_OR_KEYWORD:
            if position >= len(by_position):
                yield from [name] * (Parameter.VAR_POSITIONAL not in kinds)
            elif has_name and by_position[position] != name:
                yield name


@pytest.mark.parametrize(("ours", "theirs"), SPACES, ids=[theirs.__name__ for _, theirs in SPACES])
def test_parameters_have_numpys_names_and_order(ours, theirs):
    refused = set()
    for name in set(dir(ours)) & set(dir(theirs)):
        one, other = getattr(ours, name, None), getattr(theirs, name)
        if name.startswith("_") or not callable(one) or isinstance(other, type | np.ufunc):
            continue
        try:
            signature(other)
        except ValueError:  # before NumPy 2.4, its functions in C have none
            continue
        refused |= {(name, parameter) for parameter in refused_parameters(one, other)}
    assert refused <= NUMPYS_OWN


def test_methods_take_what_numpys_signatures_leave_out(device, tmp_path):
    def calls(xp, x):
        x.tofile(file=tmp_path / "x")
        read = xp.asarray(np.fromfile(tmp_path / "x", x.dtype))
        return read, x.dot(b=x), x.conj(None), x.conj(xp.empty_like(x))

    agree(calls, moderate(5, "i4"))
    assert not sr.arange(2).all(dtype=bool) and sr.arange(2).any(dtype=bool)  # as before NumPy 2.6


@pytest.mark.parametrize("mode", [0, 1, np.int8(2)])
def test_convolve_and_correlate_take_numbered_modes(device, mode):
    agree(lambda xp, a, v: (xp.convolve(a, v, mode), xp.correlate(v, a, mode)), moderate(7, "i4"), moderate(3, "i4"))


@pytest.mark.parametrize(("mode", "index"), [(0, 4), (1, 4), (2, 1), (None, 1)])
def test_indexing_functions_take_numbered_modes(device, mode, index):
    def calls(xp, x, at):
        written = x.copy()
        xp.put(written, at, 99, mode=mode)
        flat = xp.ravel_multi_index((at, at), (3, 2), mode=mode), xp.ravel_multi_index((at, at), (3, 2), (mode, 0))
        return written, x.take(at, mode=mode), xp.choose(at, list(x), mode=mode), *flat

    agree(calls, np.array([5, 6, 7], "i4"), np.array([0, index], "i4"))


@pytest.mark.parametrize("mode", [3, -1, True, 1.0])
def test_other_numbers_are_no_modes(mode):
    x = sr.arange(3, device="cpu")
    for function in (sr.convolve, sr.take):
        with pytest.raises(ValueError, match="mode must be"):
            function(x, x, mode=mode)
