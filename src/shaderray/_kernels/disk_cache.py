"""Keeps what the builders make, in memory and on disk, so that a second process need not build it again.

An entry is a file of JSON under a checksum. It is named by a hash of the builder, its arguments and the source that
generates shaders, so it can hold only what this process would build. Whatever goes wrong, the builder runs instead.
"""

import json
import os
import re
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields, is_dataclass
from functools import cache, lru_cache, wraps
from hashlib import sha256
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

import numpy as np

from shaderray._kernels.kernel import Kernel
from shaderray._shader import IMPORTED_AT
from shaderray._shader.control import Cost
from shaderray._shader.memory import Buffer
from shaderray._shader.work import Work

Arguments = ParamSpec("Arguments")
Built = TypeVar("Built")

_GENERATING_PACKAGES = "_graph", "_kernels", "_shader"
_RECORDS: dict[str, Any] = {kind.__name__: kind for kind in (Kernel, Buffer, Work, Cost)}  # all that an entry can hold

# Entries are spread over shelves by their hash. Each shelf is bounded alone, so a write lists only a few files.
_SHELVES, _SHELF_BYTES = 64, 1 << 21
_BLOCK_BYTES = 4096  # the least that a file takes
_OUR_FILE = re.compile(r"[0-9a-f]{64}(\.[0-9a-f]{16})?")


def kept(builder: Callable[Arguments, Built]) -> Callable[Arguments, Built]:
    """Cache a builder. It must depend only on its arguments, which are plain data and are passed by position."""

    @lru_cache(maxsize=2048)
    @wraps(builder)
    def load_or_build(*arguments: Any) -> Any:
        path, built = _entry_path(builder, arguments), None
        if path is not None:
            with suppress(OSError, ValueError):
                built = _read(path)
        if built is None:
            built = cast(Callable[..., Any], builder)(*arguments)
            if path is not None and _sources_are_as_imported():
                with suppress(OSError):
                    _write(path, built)
        return built

    return cast(Callable[Arguments, Built], load_or_build)


def _entry_path(builder: Callable[..., Any], arguments: tuple[Any, ...]) -> Path | None:
    folder = _private_folder(os.environ.get("SHADERRAY_CACHE", ""))
    if folder is None or _fingerprint() is None:
        return None
    key = json.dumps([_fingerprint(), builder.__module__, builder.__qualname__, arguments], default=_key_of)
    digest = sha256(key.encode())
    return folder / str(digest.digest()[0] % _SHELVES) / digest.hexdigest()


def _key_of(value: Any) -> Any:
    if isinstance(value, np.dtype):
        return value.str
    if isinstance(value, np.integer | np.bool_):
        return value.item()
    if isinstance(value, frozenset):
        return sorted(json.dumps(item, default=_key_of) for item in value)
    return _fields(value)


def _fields(record: Any) -> list[Any]:
    if not is_dataclass(record):
        raise TypeError(f"a cached builder takes and returns plain data, not {type(record).__name__}")
    return [getattr(record, field.name) for field in fields(record)]


def _platform_folder() -> Path:
    if sys.platform == "win32":
        return Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData/Local")
    if sys.platform == "darwin":
        return Path.home() / "Library/Caches"
    chosen = Path(os.environ.get("XDG_CACHE_HOME", ""))
    return chosen if chosen.is_absolute() else Path.home() / ".cache"


@cache
def _private_folder(setting: str) -> Path | None:
    """Return the folder of the shelves, unless another user could write there: a kernel may run with no checks."""
    if setting.lower() in ("off", "0") or sys.platform == "emscripten":  # whose files last no longer than the page
        return None
    try:
        folder = (Path(setting).expanduser().absolute() if setting else _platform_folder() / "shaderray") / "kernels"
        folder.mkdir(0o700, parents=True, exist_ok=True)
        status = folder.stat()
    except (OSError, RuntimeError):  # the second, for a user with no home
        return None
    is_shared = os.name == "posix" and (status.st_uid != os.geteuid() or status.st_mode & 0o022)
    return None if is_shared else folder


@cache
def _sources() -> list[str]:
    root = os.path.dirname(os.path.dirname(__file__))
    walks = (os.walk(os.path.join(root, package)) for package in _GENERATING_PACKAGES)
    found = (os.path.join(folder, name) for walk in walks for folder, _, names in walk for name in names)
    return sorted(path for path in found if path.endswith(".py"))


def _sources_are_as_imported() -> bool:
    """After an edit or an upgrade, the files no longer tell what this process runs."""
    try:
        changes = [when for status in map(os.stat, _sources()) for when in (status.st_mtime, status.st_ctime)]
    except OSError:
        return False
    now = time.time()
    return bool(changes) and not any(IMPORTED_AT <= when <= now for when in changes)


@cache
def _fingerprint() -> str | None:
    digest = sha256(f"{sys.version} {np.__version__}".encode())  # both work out constants
    try:
        for path in _sources():
            with open(path, "rb", buffering=0) as file:
                digest.update(file.read() + b"\0")
    except OSError:
        return None
    return digest.hexdigest() if _sources_are_as_imported() else None


def _encoded(value: Any) -> Any:
    if type(value) in _RECORDS.values():
        items = value if isinstance(value, tuple) else _fields(value)
        return {type(value).__name__: [_encoded(item) for item in items]}
    if type(value) is tuple:
        return [_encoded(item) for item in value]
    if value is None or type(value) in (str, int, bool, float):
        return value
    raise TypeError(f"a cached builder takes and returns plain data, not {type(value).__name__}")


def _decoded(value: Any) -> Any:
    if type(value) is dict:
        ((name, items),) = value.items()
        return _RECORDS[name](*map(_decoded, items))
    return tuple(map(_decoded, value)) if type(value) is list else value


def _checksum(path: Path, text: bytes) -> bytes:
    """It covers the name too, so that a sound entry in another's place does not pass."""
    return sha256(path.name.encode() + text).hexdigest().encode()


def _read(path: Path) -> Any:
    with path.open("rb") as file:
        checksum, _, text = file.read(_SHELF_BYTES).partition(b"\n")
    if checksum != _checksum(path, text):
        return None
    with suppress(OSError):
        os.utime(path)  # marks it as used
    return _decoded(json.loads(text))


def _write(path: Path, built: Any) -> None:
    text = json.dumps(_encoded(built)).encode()
    content = _checksum(path, text) + b"\n" + text
    if len(content) > _SHELF_BYTES:
        return
    path.parent.mkdir(0o700, exist_ok=True)
    _make_room(path.parent, _SHELF_BYTES - max(len(content), _BLOCK_BYTES))
    draft = path.with_suffix(f".{os.urandom(8).hex()}")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def _make_room(shelf: Path, room: int) -> None:
    """Keep the most recently used files that fit in `room` bytes. Another process may be doing the same."""
    files = []
    for entry in list(os.scandir(shelf)):
        with suppress(FileNotFoundError):
            if _OUR_FILE.fullmatch(entry.name):
                files.append((entry.stat().st_mtime_ns, entry.stat().st_size, entry.path))
    for _, size, path in sorted(files, reverse=True):
        room -= max(size, _BLOCK_BYTES)
        if room < 0:
            Path(path).unlink(missing_ok=True)
