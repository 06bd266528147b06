"""Runs the tests of Pyodide's `webgl` device in Firefox: `firefox_pyodide.py PROGRAM [PATTERN]`."""

import json
import re
import sys
import tempfile
from pathlib import Path

from firefox import PATIENCE, Handler, visiting

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests" / "helpers"))
from pyodide_sessions import CONNECT, call_of, lay_out_for_tests

_TRIALS = {
    "families in a page": ("page", "families", "webgl"),
    "families in a worker": ("worker", "families", "webgl"),
    "gradient": ("worker", "gradient", "webgl"),
    "check": ("worker", "check", "webgl"),
    "100 random programs": ("worker", "random_programs", "webgl", list(range(100))),
}
_PAGE = """<!doctype html><script type="module">
const connect = {{ page: {page}, worker: {worker} }};
let connected;
for (const [place, code] of await (await fetch("trials.json")).json()) {{
  try {{
    if (connected !== place) await connect[(connected = place)]("./pyodide/runner.js");
    await fetch("result", {{ method: "POST", body: await run([code, true]) }});
  }} catch (error) {{
    await fetch("result", {{ method: "POST", body: JSON.stringify([String(error)]) }});
  }}
}}
</script>"""


def main(program, pattern=""):
    trials = {name: trial for name, trial in _TRIALS.items() if re.search(pattern, name)}
    misses = 0
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        lay_out_for_tests(Path(folder, "pyodide"))
        calls = [(place, call_of("results", *call)) for place, *call in trials.values()]
        Path(folder, "trials.json").write_text(json.dumps(calls))
        Path(folder, "index.html").write_text(_PAGE.format(**CONNECT))
        with visiting(program, Path(folder)):
            for name in trials:
                print(f"{name:32}", end="", flush=True)
                faults = json.loads(Handler.posts.get(timeout=PATIENCE)[1])
                print("MISS" if faults else "ok", *faults, sep="\n", flush=True)
                misses += bool(faults)
    print(f"{len(trials) - misses} of {len(trials)} trials pass")
    return misses > 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
