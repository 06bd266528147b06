"""Writes docs/reference.md from the code: `python tools/reference.py`."""

import inspect
import re
import sys
import textwrap
from collections import defaultdict
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

import numpy as np

import shaderray as sr
import shaderray.accel.numpy

TARGET = Path(__file__).parents[1] / "docs" / "reference.md"
ON_HOST = "Computes on the host."

# The modules and packages of `shaderray` that make up each chapter. The longest match counts.
CHAPTERS = {
    "Devices and work": "_numpy.execution _numpy.user_kernels",
    "Making arrays": "_array.ndarray _array.conversion _numpy.creation",
    "Shapes": "_numpy.manipulation",
    "Indexing and searching": "_array.assignment _numpy.indexing",
    "Elementwise functions": "_array.ufuncs _numpy.math",
    "Reductions": "_numpy.reductions",
    "Statistics": "_numpy.statistics",
    "Sorting and sets": "_numpy.sorting",
    "Products": "_numpy.linalg",
    "Signals and polynomials": "_numpy.math.interpolation_calculus _numpy.math.windows _numpy.polynomial",
    "Questions about arrays": "_numpy.inspection",
    "Files, text and other libraries": "_numpy.io _numpy.interop _numpy.errorstate",
    "Dtypes and constants": "_numpy.constants",
    "Function transforms": "_transforms",
}

INTRODUCTION = """\
# Reference

Every public name, as `import shaderray as sr` offers it. `help(sr.name)` shows an example, and
[differences.md](differences.md) lists where we depart from NumPy. `python tools/reference.py` writes this page.

A function marked **host** downloads its arguments and computes with NumPy. All others compute on the device, but for
[the SVD and `eigh` in some cases](differences.md).
A ufunc also takes `out`, `where`, `dtype`, `casting` and `order`.
"""


def public(owner):
    return {name: getattr(owner, name) for name in dir(owner) if not name.startswith("_") and hasattr(owner, name)}


def is_namespace(value):
    return isinstance(value, ModuleType) and value.__name__.startswith("shaderray.")


def namespaces(module=sr):
    """Return `shaderray` and all its public namespaces, by the prefix that their names take."""
    found = {f"sr{module.__name__.removeprefix('shaderray')}.": module}
    for value in filter(is_namespace, public(module).values()):
        found |= namespaces(value)
    return found


def is_numpys(value):
    home = getattr(value, "__module__", None) or type(value).__module__
    return not home.startswith("shaderray")


def is_scipys(value):
    return (value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")).startswith("scipy.")


def chapters():
    """Return the title of the chapter of each name that a private module lists in its `__all__`."""
    homes = sorted((f"shaderray.{home}.", title) for title, homes in CHAPTERS.items() for home in homes.split())
    return {
        name: title
        for home, title in homes
        for path, module in list(sys.modules.items())
        if f"{path}.".startswith(home)
        for name in getattr(module, "__all__", ())
    }


def sections():
    """Return `{title: {full name: object}}`, holding every public name once."""
    chapter_of = chapters()
    found = defaultdict(dict, {title: {} for title in ("The array", *CHAPTERS)})
    found["The array"] = {f"Array.{name}": value for name, value in public(sr.Array).items()}
    for prefix, module in namespaces().items():
        for name, value in public(module).items():
            if not is_namespace(value):
                is_error = inspect.isclass(value) and issubclass(value, Exception)
                chapter = chapter_of.get(name, "Exceptions" if is_error else "Other functions")
                members = found[chapter if module is sr else prefix[:-1]]
                members[prefix + name] = value
                if inspect.isclass(value) and not (is_error or is_numpys(value) or value is sr.Array):
                    members |= {f"{prefix}{name}.{inner}": item for inner, item in public(value).items()}
    return found


def signature(value):
    if isinstance(value, sr.ufunc):
        return "(x)" if value.nin == 1 else "(x1, x2)"
    if not inspect.isroutine(value) or is_numpys(value):
        return ""
    bare = [p.replace(annotation=p.empty) for p in inspect.signature(value).parameters.values() if p.name != "self"]
    text = re.sub(r"<object object at \w+>", "...", str(inspect.Signature(bare)))  # a default that means "not given"
    return re.sub(r"<class '(?:numpy\.)?(\w+)'>|dtype\('(\w+)'\)", r"\1\2", text)


def summary(value):
    if value is shaderray.accel.numpy:
        return "All of NumPy, under [the accelerator](accelerator.md)."
    if is_scipys(value):
        return "SciPy's own."
    if is_numpys(value) and not isinstance(value, property):
        return "NumPy's own."
    doc = " ".join((inspect.getdoc(value) or "").replace("\n\n", " ¶ ").split())
    first = doc.replace(ON_HOST, "").partition("¶")[0].strip()
    return f"{first} **host**" if ON_HOST in doc else first


def table(members):
    """Return a row for each object, with all its names. NumPy's or SciPy's own objects share the last."""
    names = defaultdict(list)
    for name, value in members.items():
        is_shared = summary(value) in ("NumPy's own.", "SciPy's own.")
        names[None if is_shared else id(value)].append(name)
    rows = ["| name | summary |", "|---|---|"]
    for key in sorted(names, key=lambda key: key is None):
        value = members[names[key][0]]
        listed = ", ".join(f"`{name}`" for name in names[key][:-1])
        last = f"`{names[key][-1]}{signature(value)}`"
        cells = f"{listed}, {last}" if listed else last, summary(value)
        rows.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    return "\n".join(rows)


def coverage():
    models = {"numpy.ndarray": (sr.Array, dir(np.ndarray))}
    for prefix, module in namespaces().items():
        name = "numpy" + prefix[2:-1].replace(".emath", ".lib.scimath")
        if not prefix.startswith("sr.scipy") and find_spec(name):
            theirs = import_module(name)
            models[name] = module, getattr(theirs, "__all__", dir(theirs))
    rows = ["| in | we have | we lack |", "|---|---|---|"]
    for name, (ours, theirs) in models.items():
        names = sorted({item for item in theirs if not item.startswith("_")})
        lacking = [item for item in names if not hasattr(ours, item)]
        rows.append(f"| `{name}` | {len(names) - len(lacking)} of {len(names)} | {', '.join(lacking) or 'none'} |")
    note = (
        f"Against NumPy {np.__version__}. Those that we have are listed above. Asking for one that we lack raises "
        "`AttributeError`, and calling NumPy's function of that name on our arrays raises `TypeError` where NumPy "
        "lets us know of the call."
    )
    return textwrap.fill(note, 120) + "\n\n" + "\n".join(rows)


def page():
    parts = {title: table(members) for title, members in sections().items() if members}
    parts["NumPy names that we have and lack"] = coverage()
    links = [f"- [{title}](#{re.sub(r'[.,]', '', title).lower().replace(' ', '-')})" for title in parts]
    return "\n".join([INTRODUCTION, *links, *(f"\n## {title}\n\n{body}" for title, body in parts.items()), ""])


if __name__ == "__main__":
    TARGET.write_text(page(), encoding="utf-8")
