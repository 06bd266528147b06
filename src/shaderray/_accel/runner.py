"""`python -m shaderray.accel`: runs a script or a module as Python would, under the accelerator."""

import argparse
import atexit
import builtins
import os
import pkgutil
import runpy
import sys
from importlib.machinery import SourceFileLoader
from types import ModuleType, TracebackType
from typing import Any

from shaderray._accel import imports, lines
from shaderray._accel.reporting import report
from shaderray._errors import DeviceError


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m shaderray.accel",
        usage="%(prog)s [--report] (script.py | -m module | -c code) [ARGS]",
        description="Run a NumPy program unchanged, with its large numeric work on the GPU.",
    )
    parser.add_argument("--report", action="store_true", help="print at the end what ran where, by line")
    parser.add_argument("-m", action="store_true", dest="is_module", help="run a module, as `python -m` does")
    parser.add_argument("-c", action="store_true", dest="is_code", help="run some code, as `python -c` does")
    parser.add_argument("program", metavar="script.py")
    return parser


def main() -> None:
    parser, given = _parser(), sys.argv[1:]
    first = given[:1] == ["--report"]
    if len(given) > first and given[first][:2] in ("-m", "-c") and given[first][2:]:
        given[first : first + 1] = given[first][:2], given[first][2:]
    end = next((place + 1 for place, word in enumerate(given) if not word.startswith("-")), len(given))
    options = parser.parse_args(given[:end])
    if not (options.is_module or options.is_code) and not os.path.exists(options.program):
        parser.error(f"there is no file {options.program!r}")
    try:
        imports.install()
    except DeviceError as error:
        parser.exit(1, f"shaderray.accel: {error}\n")
    if options.report:
        atexit.register(_print_report, os.getpid())
    sys.argv = given[end - 1 :]
    sys.excepthook = _print_without_us
    module = sys.modules["__main__"] = ModuleType("__main__")
    vars(module).update({"__annotations__": {}} if sys.version_info < (3, 14) else {}, __builtins__=builtins)
    if options.is_module:
        _run_module(options.program)
    elif options.is_code:
        sys.argv[0], sys.path[: not sys.flags.safe_path] = "-c", [""] * (not sys.flags.safe_path)
        exec(compile(options.program, "<string>", "exec", dont_inherit=True), vars(module))
    else:
        _run_path(options.program, module)


def _run_module(name: str, is_named: bool = True) -> None:
    runpy._run_module_as_main(name, is_named)  # type: ignore[attr-defined]


def _run_path(path: str, module: ModuleType) -> None:
    is_folder_or_archive = pkgutil.get_importer(path) is not None
    if is_folder_or_archive or not sys.flags.safe_path:
        first = os.path.abspath(path) if is_folder_or_archive else os.path.dirname(os.path.realpath(path))
        sys.path[: not sys.flags.safe_path] = [first]
    if is_folder_or_archive:
        _run_module("__main__", is_named=False)
        return
    file = os.path.join(os.getcwd(), path)
    loader = SourceFileLoader("__main__", file)
    vars(module).update({"__cached__": None} if sys.version_info < (3, 15) else {}, __file__=file, __loader__=loader)
    exec(compile(loader.get_data(file), file, "exec", dont_inherit=True), vars(module))


def _print_report(process: int) -> None:
    if os.getpid() == process:
        sys.stdout.flush()
        print(report(), file=sys.stderr)


def _print_without_us(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
    while traceback is not None and not _is_ours(traceback):  # those of `python -m`, which has started us
        traceback = traceback.tb_next
    error.__traceback__ = traceback
    errors: list[Any] = [error]
    for each in errors:
        each.__traceback__ = _without_us(each.__traceback__)
        related = (each.__cause__, each.__context__, *getattr(each, "exceptions", ()))
        errors += [x for x in related if isinstance(x, BaseException) and x not in errors]
    sys.__excepthook__(kind, error, error.__traceback__)


def _is_ours(entry: TracebackType) -> bool:
    code = entry.tb_frame.f_code
    return code.co_filename.startswith(lines.PACKAGE) or code.co_name == lines.STAND_IN


def _without_us(entry: TracebackType | None) -> TracebackType | None:
    kept = []
    while entry is not None:
        kept += [] if _is_ours(entry) else [entry]
        entry = entry.tb_next
    for outer in reversed(kept):
        outer.tb_next, entry = entry, outer
    return entry
