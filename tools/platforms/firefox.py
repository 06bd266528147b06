"""Exports the kernel families, and runs them in Firefox: `firefox.py PROGRAM BACKEND [PATTERN]`.

Nothing drives the browser. Its page takes each case from a server on this machine, and posts the result back.
"""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import warnings
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from queue import Queue

import numpy as np
from cases import EXPORTED

import shaderray as sr

PATIENCE = 600  # seconds for a case
_TYPED_ARRAYS = {"f4": "Float32", "c8": "Float32", "f8": "Float64", "c16": "Float64", "i4": "Int32", "i8": "BigInt64"}
_PREFERENCES = {
    "dom.webgpu.enabled": True,
    "gfx.webgpu.ignore-blocklist": True,
    "webgl.force-enabled": True,
    "network.dns.disabled": True,  # so that it calls no host by name
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}
_PAGE = """<!doctype html><script type="module">
const { backend, types } = await (await fetch("cases.json")).json();
for (const [number, type] of types.entries()) {
  try {
    const fn = await (await import(`./${number}/index.js`)).load({ backend });
    const [{ data }] = await fn(new window[type](await (await fetch(`${number}/operand`)).arrayBuffer()));
    fn.dispose();
    await fetch("result", { method: "POST", body: data });
  } catch (error) {
    await fetch("error", { method: "POST", body: String(error) });
  }
}
</script>"""


class Handler(SimpleHTTPRequestHandler):
    posts = Queue()

    def do_POST(self):
        self.posts.put((self.path, self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *args):
        """Requests are not worth a line each."""


def _write_site(folder, backend, cases):
    for number, case in enumerate(cases):
        sr.export(lambda x, case=case: case.function(sr, x), case.operand(), path=folder / str(number))
        case.operand().tofile(folder / str(number) / "operand")
    types = [f"{_TYPED_ARRAYS[case.dtype]}Array" for case in cases]
    (folder / "cases.json").write_text(json.dumps({"backend": backend, "types": types}))
    (folder / "index.html").write_text(_PAGE)


@contextmanager
def visiting(program, folder):
    (profile := folder / "profile").mkdir()
    (profile / "user.js").write_text("".join(f'user_pref("{k}", {json.dumps(x)});\n' for k, x in _PREFERENCES.items()))
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        command = program, "--no-remote", "--profile", profile, f"http://127.0.0.1:{server.server_port}/"
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, env=os.environ | {"HOME": str(folder)}, process_group=0, **quiet) as browser:
            try:
                yield
            finally:
                os.killpg(browser.pid, signal.SIGKILL)
                server.shutdown()


def _fault(case, path, body):
    like = case.expected()
    return body.decode() if path == "/error" else case.fault(np.frombuffer(body, like.dtype).reshape(like.shape))


def main(program, backend, pattern=""):
    warnings.simplefilter("ignore", sr.PerformanceWarning)
    cases = [case for case in EXPORTED if re.search(pattern, case.name)]
    misses = 0
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        _write_site(Path(name), backend, cases)
        with visiting(program, Path(name)):
            for case in cases:
                print(f"{case.name:32}", end="", flush=True)
                fault = _fault(case, *Handler.posts.get(timeout=PATIENCE))
                print(f"MISS {fault}" if fault else "ok", flush=True)
                misses += bool(fault)
    print(f"{len(cases) - misses} of {len(cases)} exports are right")
    return misses > 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
