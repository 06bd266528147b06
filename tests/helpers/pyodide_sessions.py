"""Starts Pyodide in a browser, in a page or in a worker, and runs Python there."""

import json
import runpy
from importlib.metadata import version

from pages import ROOT

site = runpy.run_path(str(ROOT / "tools" / "pyodide_site.py"))
PLACES = ("page", "worker")

_RUNNER = """import { start } from "./start.js";

const starting = start();
export const run = async ([code, canWait]) => (await starting)[canWait ? "runPythonAsync" : "runPython"](code);
if (!globalThis.document) {
  onmessage = ({ data }) => run(data).then((value) => postMessage({ value }), (e) => postMessage({ error: `${e}` }));
}
"""
CONNECT = {
    "page": "async (url) => { window.run = (await import(url)).run; }",
    "worker": """(url) => {
      const worker = new Worker(url, { type: "module" });
      window.run = (request) => new Promise((resolve, reject) => {
        worker.onmessage = ({ data }) => (data.error ? reject(new Error(data.error)) : resolve(data.value));
        worker.onerror = ({ message }) => reject(new Error(message));
        worker.postMessage(request);
      });
    }""",
}


def lay_out(folder, requirements=(), sources=()):
    site["lay_out"](folder, requirements, sources)
    (folder / "runner.js").write_text(_RUNNER)


def lay_out_for_tests(folder):
    """The modules of pyodide_side can then be imported."""
    helpers = ROOT / "tests" / "helpers"
    lay_out(folder, [f"pytest=={version('pytest')}"], [helpers, helpers / "pyodide_side"])


def call_of(module, function, *arguments):
    """Return the code that calls a function there, with arguments and a result that are JSON."""
    return f"import json, {module}; json.dumps({module}.{function}(*json.loads({json.dumps(arguments)!r})))"


class Session:
    """One interpreter, from the folder that `lay_out` filled, at the address `base`."""

    def __init__(self, browser, base, place, preamble=""):
        self.page = browser.new_page()
        self.page.goto("/blank.html")
        self.page.evaluate(f"() => {{ {preamble} }}")
        self.page.evaluate(CONNECT[place], f"{base}/runner.js")

    def run(self, code, can_wait=True):
        """Return the value of the last line, which is a number or a string."""
        return self.page.evaluate("(request) => run(request)", [code, can_wait])

    def call(self, module, function, *arguments, can_wait=True):
        return json.loads(self.run(call_of(module, function, *arguments), can_wait))
