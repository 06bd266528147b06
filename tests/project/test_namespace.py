"""The public names: which there are, and that each is documented and exercised."""

import ast
import doctest
import inspect
import re
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import shaderray as sr
from shaderray._array.missing_names import EXCLUDED

ROOT = Path(__file__).parents[2]
reference = SimpleNamespace(**runpy.run_path(str(ROOT / "tools" / "reference.py")))
PUBLIC = {name: value for members in reference.sections().values() for name, value in members.items()}
SWEPT = ("sr.polynomial.", "sr.testing.")  # their tests go through `__all__`
CALLED_BY_IPYTHON = {"load_ipython_extension", "unload_ipython_extension"}


def test_the_reference_lists_exactly_the_public_names():
    rows = re.findall(r"^\| (`(?:sr|Array)\..*?) \|", reference.TARGET.read_text(encoding="utf-8"), re.MULTILINE)
    listed = [name for row in rows for name in re.findall(r"`([\w.]+)[(`]", row)]
    assert sorted(listed) == sorted(PUBLIC), "run `python tools/reference.py`"


def test_the_reference_can_be_written_and_has_a_summary_for_every_name():
    assert "| `sr.zeros(shape, dtype=None, order='C', *, device=None, like=None)` | Return" in reference.page()
    assert [name for name, value in PUBLIC.items() if not reference.summary(value)] == []


def test_no_namespace_has_a_stray_name():
    declared = {"DeviceError", "PerformanceWarning"}
    for name, module in sys.modules.items():
        if name.startswith(("shaderray._array.", "shaderray._numpy.", "shaderray._transforms.")):
            declared.update(getattr(module, "__all__", ()))
    for module in reference.namespaces().values():
        names = {name for name, value in reference.public(module).items() if not reference.is_namespace(value)}
        assert names <= (declared if module is sr else set(module.__all__))


def used_names(source):
    """Yield the attributes that some code takes of anything but NumPy and SciPy, and the names in its name lists."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Attribute) and not ast.unparse(node).startswith(("np.", "scipy.", "math.", "mpmath.")):
            yield node.attr
        elif isinstance(node, ast.Constant) and re.fullmatch(r"[\w\s]+", str(node.value)):
            yield from str(node.value).split()


def test_every_public_function_is_called_by_a_test_or_an_example():
    functions = {name: value for name, value in PUBLIC.items() if callable(value) and not reference.is_numpys(value)}
    sources = [path.read_text(encoding="utf-8") for path in (ROOT / "tests").rglob("*.py")]
    for value in functions.values():
        sources += [example.source for example in doctest.DocTestParser().get_examples(inspect.getdoc(value) or "")]
    used = {name for source in sources for name in used_names(source)} | CALLED_BY_IPYTHON
    used |= {name.rpartition(".")[2] for name in functions if name.startswith(SWEPT)}
    called = {id(value) for name, value in functions.items() if name.rpartition(".")[2] in used}
    assert [name for name, value in functions.items() if id(value) not in called] == []


@pytest.mark.parametrize(
    ("owner", "name", "model"),
    [
        (sr, "datetime64", "numpy"),
        (sr.lib, "add_newdoc", "numpy.lib"),
        (sr.testing, "IS_WASM", "numpy.testing"),
        (sr.Array, "ctypes", "numpy.ndarray"),
    ],
)
def test_a_name_that_we_lack_says_so(owner, name, model):
    with pytest.raises(AttributeError, match=f"shaderray lacks {model}.{name};"):
        getattr(owner, name)


def test_the_names_of_an_excluded_kind_say_which_it_is():
    for kind, names in EXCLUDED.items():
        for name in set(names.split()) & set(dir(np)):
            with pytest.raises(AttributeError, match=rf"lacks numpy\.{name}; it has no {kind}; .*shaderray\.accel"):
                getattr(sr, name)
    with pytest.raises(TypeError, match=r"dtype <U1 is not supported.*numpy\.asarray"):
        sr.asarray(["a"])


@pytest.mark.full_only
def test_a_type_checker_knows_the_names_and_the_results(tmp_path):
    api = pytest.importorskip("mypy.api")
    (tmp_path / "use.py").write_text(
        "import shaderray as sr\n"
        "from shaderray.typing import NDArray\n"
        "def f(x: NDArray[sr.float32]) -> None: reveal_type(x)\n"
        "reveal_type(sr.linspace(0, 1))\n"
        "reveal_type(sr.polynomial.chebyshev.chebval(0, [1]))\n"
        "sr.zeroes(3)\n"
        "sr.linalg.zeroes(3)\n"
    )
    (tmp_path / "mypy.ini").write_text(f"[mypy]\nfollow_imports = silent\nmypy_path = {Path(sr.__file__).parents[1]}\n")
    report = api.run([f"--config-file={tmp_path / 'mypy.ini'}", f"--cache-dir={tmp_path}", str(tmp_path / "use.py")])[0]
    assert re.findall(r'Revealed type is ".*?(\w+)"', report) == ["Array"] * 3
    assert re.findall(r"error: (.*?\".*?\")", report) == ['Module has no attribute "zeroes"'] * 2


@pytest.mark.parametrize("prefix", reference.namespaces())
def test_a_misspelt_name_is_not_said_to_be_numpys(prefix):
    module = reference.namespaces()[prefix]
    with pytest.raises(AttributeError, match="has no attribute 'zeroes'"):
        _ = module.zeroes


def test_importing_opens_no_device_and_loads_no_compiler():
    code = (
        "import sys, numpy; before = set(sys.modules); import shaderray;"
        "assert not shaderray._devices.registry.opened_devices(); print(*set(sys.modules) - before)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {name.partition(".")[0] for name in loaded} - sys.stdlib_module_names <= {"numpy", "shaderray"}
    slow = r"(numpy\.(random|fft|testing|polynomial)|decimal|json|pathlib"
    slow += r"|shaderray\._(kernels|shader\.(ir|math)|models\.model))\b"
    assert [name for name in loaded if re.match(slow, name)] == []
