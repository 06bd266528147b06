"""Joins the JavaScript files of web/ into the text of one module, which needs no server."""

import re
from importlib.resources import files


def joined(names: list[str], client: str) -> str:
    """Return the engines in `names`, then `client`, whose exports alone remain. No two may define the same name."""
    engines = [(files(__package__) / "web" / f"{name}.js").read_text(encoding="utf-8") for name in ("shared", *names)]
    return re.sub(r"(?m)^import [^;]*;\n", "", re.sub(r"(?m)^export ", "", "".join(engines)) + client)
