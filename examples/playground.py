"""Serves a page with an editor, whose NumPy simulation runs under Pyodide on the browser's GPU.

The first run fetches Pyodide with npm, and its NumPy with pip. The page itself loads only local files.
"""

import argparse
import runpy
import shutil
import tempfile
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

HERE = Path(__file__).resolve().parent


class _Handler(SimpleHTTPRequestHandler):
    def guess_type(self, path):
        """Windows' registry may have other types for these, which a browser refuses."""
        types = {".js": "text/javascript", ".mjs": "text/javascript", ".wasm": "application/wasm"}
        return types.get(Path(path).suffix) or super().guess_type(path)

    def log_message(self, *args):
        """Requests are not worth a line each."""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8000, help="0 takes any that is free")
    port = parser.parse_args().port
    with tempfile.TemporaryDirectory() as folder, suppress(KeyboardInterrupt):
        try:
            server = ThreadingHTTPServer(("127.0.0.1", port), partial(_Handler, directory=folder))
        except (OSError, OverflowError) as error:
            parser.error(f"cannot serve on port {port}: {error}")
        with server:
            shutil.copytree(HERE / "playground", folder, dirs_exist_ok=True)
            runpy.run_path(str(HERE.parent / "tools" / "pyodide_site.py"))["lay_out"](Path(folder, "pyodide"))
            print(f"Open http://127.0.0.1:{server.server_port}/ and end this with Ctrl-C.", flush=True)
            server.serve_forever()


if __name__ == "__main__":
    main()
