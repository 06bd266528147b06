"""No modules import each other in a circle as they load."""

import ast
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

import shaderray as sr


def imports_at_load(node):
    """Yield the import statements that are outside functions, and not for type checkers alone."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        yield node
    elif isinstance(node, ast.If) and ast.unparse(node.test) in ("TYPE_CHECKING", "_typing.TYPE_CHECKING"):
        for child in node.orelse:
            yield from imports_at_load(child)
    elif not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        for child in ast.iter_child_nodes(node):
            yield from imports_at_load(child)


def packages_of(module):
    return {module.rsplit(".", count)[0] for count in range(1, module.count(".") + 1)}


def loaded_by(module, sources):
    """Return the modules that `module` imports, and their packages. Its own packages have begun to load already."""
    targets = set()
    for statement in imports_at_load(ast.parse(sources[module])):
        for alias in statement.names:
            if isinstance(statement, ast.Import):
                targets.add(alias.name)
            else:
                assert not statement.level, f"{module} has a relative import"
                inner = f"{statement.module}.{alias.name}"
                targets.add(inner if inner in sources else statement.module)
    packages = {package for target in targets for package in packages_of(target)} - packages_of(module)
    return ((targets | packages) - {module}) & set(sources)


def circle(sources):
    """Return modules of which each loads the next, and the last is the first; or None."""
    try:
        TopologicalSorter({module: loaded_by(module, sources) for module in sources}).prepare()
    except CycleError as error:
        return error.args[1][::-1]
    return None


def test_no_modules_import_each_other_in_a_circle():
    folder = Path(sr.__file__).parent
    sources = {
        ".".join(path.relative_to(folder.parent).with_suffix("").parts).removesuffix(".__init__"): path.read_bytes()
        for path in folder.rglob("*.py")
    }
    assert circle(sources) is None


@pytest.mark.parametrize(
    ("sources", "is_circle"),
    [
        ({"a": "import b", "b": "try:\n    from a import x\nfinally: pass"}, True),
        ({"a": "import p.b", "p": "import p.c", "p.b": "", "p.c": "import a"}, True),
        ({"p": "from p import b", "p.b": "from p import name"}, True),
        ({"p": "from p import b", "p.b": "from p import c", "p.c": ""}, False),
        ({"a": "import b", "b": "if TYPE_CHECKING:\n    import a\ndef f():\n    import a"}, False),
    ],
)
def test_a_circle_is_found(sources, is_circle):
    assert (circle(sources) is not None) == is_circle
