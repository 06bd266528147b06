"""Programs and pickles that were made for a release still work. released/record.py wrote what they are held to."""

import gzip
import inspect
import pickle
import pickletools
import runpy
import sys
from functools import reduce
from inspect import Parameter
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import shaderray as sr
from shaderray import _pickled

from children import python
from support import assert_close, assert_same

FOLDER = Path(__file__).with_name("released")
record = SimpleNamespace(**runpy.run_path(str(FOLDER / "record.py")))
RELEASES = sorted(path.stem for path in FOLDER.glob("*.txt"))
BY_PLACE, BY_EITHER, BY_NAME = Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY


def named(path):
    return reduce(getattr, path.split(".")[1:], sr)


def released_pickles(release):
    return pickle.loads(gzip.decompress((FOLDER / f"{release}.pickle.gz").read_bytes()))


@pytest.fixture(scope="module", params=[*RELEASES, "today"])
def pickles(request):
    return record.pickles() if request.param == "today" else released_pickles(request.param)


def test_arrays_keep_their_bits_and_order(pickles):
    for name, host in record.host_arrays().items():
        x = pickle.loads(pickles["arrays"][name])
        assert_same(x, host)
        assert (x.device.kind, x.flags.fnc) == ("cpu", host.flags.fnc)


def test_results_keep_their_class_and_fields(pickles):
    for name, data in pickles["results"].items():
        found = pickle.loads(data)
        with sr.default_device("cpu"):
            expected = record.result(sr, name)
        assert type(found) is type(expected)
        for one, other in zip(found, expected, strict=True):
            assert_close(one, np.asarray(other))


def test_functions_classes_and_methods_are_todays(pickles):
    assert [path for path, data in pickles["functions"].items() if pickle.loads(data) != named(path)] == []


def test_a_generator_goes_on_where_it_was(pickles):
    generator, following = pickle.loads(pickles["others"]["generator"])
    assert record.draws(generator) == following


def test_other_objects_work(pickles):
    opened = {name: pickle.loads(data) for name, data in pickles["others"].items()}
    explanation, text, sources = opened["explanation"]
    assert (repr(explanation), [kernel.source for kernel in explanation.kernels]) == (text, sources)
    stats, uploaded = opened["stats"]
    assert (type(stats), stats["bytes_uploaded"]) == (type(sr.stats()), uploaded)
    assert [row.launches for row in opened["kernel times"]] == [1]
    assert (opened["scalar"].item(), opened["method"]().item(), opened["device"].kind) == (9, 9, "cpu")
    assert opened["flags"].c_contiguous
    assert [x.item() for x in opened["flat"]] == [1, 1, 3]
    with sr.default_device("webgpu"):
        x = sr.asarray([[1, 2], [3, 4]], "f4")
        assert opened["reduce"](x).tolist() == opened["jit"](x, axis=0).tolist() == [4, 6]
        assert opened["kernel"](x[0], 3).tolist() == [3, 6]
        assert opened["mgrid"][:2].tolist() == opened["r_"][0, 1].tolist() == [0, 1]
    assert (type(opened["error"]), str(opened["error"])) == (sr.DeviceError, "lost")
    assert opened["info"].capabilities() == sr.__array_namespace_info__().capabilities()


@pytest.mark.parametrize(
    ("kind", "name", "shown"),
    [
        ("functions", "sr.nn.conv", "conv"),  # its package is gone
        ("functions", "sr.sum", "sum"),  # its module is now a package
        ("results", "linalg.qr", "QRResult"),
    ],
)
def test_a_pickle_opens_in_a_process_that_has_not_imported_us(kind, name, shown):
    code = f"import pickle; x = pickle.loads({released_pickles('0.1.0')[kind][name]!r})"
    assert python(f"{code}; print(getattr(x, '__name__', type(x).__name__))") == f"{shown}\n"


def test_a_new_pickle_names_no_module_that_may_move():
    texts = {
        text
        for group in record.pickles().values()
        for data in group.values()
        for _, text, _ in pickletools.genops(data)
        if isinstance(text, str)
    }
    assert {text for text in texts if text.startswith("shaderray._")} == {"shaderray._pickled"}


def test_no_stand_in_hides_a_module():
    for old in " ".join(_pickled._RELEASED.values()).split():
        path = Path(sr.__file__).parent / old.replace(".", "/")
        if path.with_suffix(".py").exists() or (path / "__init__.py").exists():
            assert sys.modules[f"shaderray.{old}"].__spec__ is not None, old


def signature(text):
    """Return the kind and the default of each parameter by its name, in order."""
    parameters = inspect.signature(eval(f"lambda {text[1:-1]}: None")).parameters
    return {name: (parameter.kind, parameter.default) for name, parameter in parameters.items()}


def broken_promises(old, new):
    """Yield each way in which a call that the `old` signature accepts fails by the `new`, or means something else."""
    kinds = {name: kind for name, (kind, _) in new.items()}
    places, matched = [name for name, kind in kinds.items() if kind in (BY_PLACE, BY_EITHER)], set()
    for place, (name, (kind, default)) in enumerate(old.items()):
        if kind in (BY_PLACE, BY_EITHER):
            now = places[place] if place < len(places) else None
        else:
            now = name if kind == BY_NAME else next((other for other in new if kinds[other] == kind), None)
        matched.add(now)
        # A parameter that was renamed keeps its old name as a keyword of its own.
        has_name = kinds.get(name) == BY_NAME or (now == name and kinds.get(name) == BY_EITHER)
        if now not in new or (kind in (BY_EITHER, BY_NAME) and name != "self" and not has_name):
            yield f"{name} is gone or has moved"
        elif default is not Parameter.empty and new[now][1] != default:
            yield f"{name} has another default"
    for name, (kind, default) in new.items():
        if name not in matched and default is Parameter.empty and kind in (BY_PLACE, BY_EITHER, BY_NAME):
            yield f"{name} is new and required"


@pytest.mark.parametrize(
    ("new", "is_broken"),
    [
        ("(y, /, a=1, b=2, c=3, **more)", False),
        ("(x, /, a=2, *, b=2)", True),
        ("(x, /, *, a=1, b=2)", True),
        ("(x, /, c=0, a=1, *, b=2)", True),
        ("(x, /, a=1)", True),
        ("(x, /, a=1, *, b=2, c)", True),
    ],
)
def test_a_change_that_breaks_a_call_is_told_from_one_that_does_not(new, is_broken):
    assert any(broken_promises(signature("(x, /, a=1, *, b=2)"), signature(new))) == is_broken


@pytest.mark.parametrize("release", RELEASES)
def test_every_released_name_is_there_and_takes_what_it_took(release):
    broken = []
    for line in (FOLDER / f"{release}.txt").read_text(encoding="utf-8").splitlines():
        path, bracket, rest = line.partition("(")
        value = named(path)
        if bracket:
            faults = broken_promises(signature(bracket + rest), signature(record.parameters(value)))
            broken += [f"{path}: {fault}" for fault in faults]
    assert broken == []
