"""Every differentiable function, against finite differences and against a loop over examples."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import shaderray as sr

import differentiables as listed
from differences import check_gradient, inexact_results
from differentiables import CASES, inputs_of

pytestmark = pytest.mark.usefixtures("on_cpu")

reference = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "tools" / "reference.py")))
CALLS = [(name, call, kind) for name, calls in CASES.items() for call in calls for kind in call[2]]
TESTED_APART = "sr.nn.", "sr.image.", "sr.models.", "sr.scipy.", "sr.accel."
PUBLIC = {
    name.removeprefix("sr."): value
    for members in reference.sections().values()
    for name, value in members.items()
    if callable(value) and not reference.is_numpys(value) and not name.startswith(TESTED_APART)
}


def each_of(calls, is_every=False):
    """Without --full, each call runs on one of its kinds of dtype."""
    cases = []
    for name, call, kind in calls:
        is_usual = (is_every or kind == call[2][len(name) % len(call[2])]) and not listed.IN_FULL_ONLY.match(name)
        cases.append(pytest.param(call, kind, id=f"{name}-{kind}", marks=() if is_usual else pytest.mark.full_only))
    return pytest.mark.parametrize(("call", "kind"), cases)


def test_every_public_function_is_classified():
    others = listed.WITHOUT_FLOAT_RESULT, listed.WITHOUT_FLOAT_ARGUMENT, listed.READING, listed.NOT_OF_VALUES
    names = [*CASES, *listed.REFUSED, *listed.TRANSFORMS, *(name for group in others for name in group)]
    names += [*listed.PICKLING, *(f"random.{owner}{name}" for owner in ("", "Generator.") for name in listed.SHAPED)]
    names += filter(listed.MADE_OF_OTHERS.match, PUBLIC)
    known = {id(PUBLIC[name]) for name in names if name in PUBLIC}
    assert [name for name, value in PUBLIC.items() if id(value) not in known] == [], (
        "see tests/helpers/differentiables.py"
    )


@pytest.mark.parametrize("name", listed.REFUSED)
def test_a_function_without_a_gradient_is_named(name):
    with pytest.raises((TypeError, NotImplementedError), match=f"{name.rpartition('.')[2]} .*has no gradient"):
        sr.grad(lambda x: listed.REFUSED[name](x).sum())(sr.asarray(0.5, device="webgpu"))


@pytest.mark.parametrize("name", listed.SHAPED)
def test_the_shape_of_a_distribution_has_no_gradient(name):
    for owner in (sr.random, sr.random.default_rng(0)):
        with pytest.raises(NotImplementedError, match="has no gradient"):
            sr.grad(lambda x, owner=owner: getattr(owner, name)(*[x] * listed.SHAPED[name]).sum())(sr.ones(2))


@pytest.mark.parametrize("name", listed.PICKLING)
def test_pickling_has_no_gradient(name):
    with pytest.raises(TypeError, match=r"pickling .*has no gradient"):
        sr.grad(listed.PICKLING[name])(sr.ones(2))


@each_of(CALLS)
def test_the_first_and_second_derivatives_match_finite_differences(call, kind):
    function, shapes, _, within = call
    check_gradient(function, *inputs_of(shapes, kind, within), order=2, tolerance=3e-6)


@each_of((row for row in CALLS if row[2] == row[1][2][0] and not listed.UNBATCHED.search(row[0])), is_every=True)
def test_vmap_matches_a_loop(call, kind):
    function, shapes, _, within = call
    batches = [sr.asarray(x) for x in inputs_of([(2, *shape) for shape in shapes], kind, within)]

    def results_and_gradients(*arrays):
        results, pull = sr.vjp(lambda *given: inexact_results(function(*given)), *arrays)
        return *results, *pull([sr.cos(y) for y in results])

    expected = zip(*(results_and_gradients(*example) for example in zip(*batches)))
    for found, parts in zip(sr.vmap(results_and_gradients)(*batches), expected, strict=True):
        np.testing.assert_allclose(np.asarray(found), np.stack([np.asarray(part) for part in parts]), 1e-9, 1e-11)
