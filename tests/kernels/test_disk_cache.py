"""The cache on disk saves a second process from building, and nothing in it can change a result."""

import json
import os
import shutil
import sys
from dataclasses import astuple, replace
from pathlib import Path

import numpy as np
import pytest

import shaderray as sr
from shaderray._kernels import disk_cache
from shaderray._kernels.kernel import Kernel
from shaderray._shader.memory import Buffer
from shaderray._shader.target import Target
from shaderray._shader.work import Work

from children import finish, python, start
from systems import on_linux, on_posix

TARGET = Target("wgsl", 1 << 27, 7)
WORK = Work(3, 2, 1, ((("add", ("param", 2), ("known", (1, 1))), 9, Work(4)),))

PROGRAM = """
    import hashlib, numpy as np, shaderray as sr
    from shaderray._kernels import kernel, operations
    builds = []
    for module in (kernel, operations):
        module.recording = lambda start=module.recording: builds.append(1) or start()
    x = sr.asarray(np.linspace(0, 1, 64, dtype="f4").reshape(8, 8))
    results = sr.exp(x) / 3, x @ x, x.sum(0), x.cumsum(1), sr.sort(-x), sr.fft.fft(x)
    print(hashlib.sha256(b"".join(r.tobytes() for r in results)).hexdigest(), len(builds))
"""


class Builder:
    """Each call stands for a new process, with nothing in memory."""

    def __init__(self, folder):
        self.folder, self.builds = folder / "kernels", 0

    def build(self, spec, target):
        self.builds += 1
        return Kernel("name", f"// {spec} {target}\n", (Buffer("out", "write"),), True, 4, (1, 2**32 - 1), True, WORK)

    def __call__(self, spec=1, target=TARGET):
        """Check the kernel, and tell whether it had to be built."""
        before, found = self.builds, disk_cache.kept(self.build)(spec, target)
        was_built = self.builds > before
        assert repr(astuple(found)) == repr(astuple(self.build(spec, target)))
        return was_built

    def files(self):
        return sorted(path for path in self.folder.rglob("*") if path.is_file())


@pytest.fixture
def builds(tmp_path, monkeypatch):
    monkeypatch.setenv("SHADERRAY_CACHE", str(tmp_path))
    return Builder(tmp_path)


@pytest.mark.sampled
def test_a_second_process_builds_nothing_and_gives_the_same_bits(shader_device, tmp_path):
    def run(cache):
        return python(PROGRAM, SHADERRAY_DEVICE=str(shader_device), SHADERRAY_CACHE=str(cache)).split()

    (bits, count), second = run("off"), (run(tmp_path), run(tmp_path))
    assert int(count) > 6
    assert second == ([bits, count], [bits, "0"])


def test_processes_may_fill_one_folder_at_once(tmp_path):
    settings = {"SHADERRAY_DEVICE": "webgpu", "SHADERRAY_CACHE": str(tmp_path)}
    (bits, _), (other_bits, _) = (finish(child).split() for child in [start(PROGRAM, **settings) for _ in range(2)])
    assert python(PROGRAM, **settings).split() == [bits, "0"] == [other_bits, "0"]
    assert not list(tmp_path.rglob("*.*"))


def test_entries_are_told_apart_by_spec_and_target(builds):
    cases = [(1,), (2,), ("1",), ((np.dtype("f4"), None),), ((np.dtype("i4"), None),), (1, replace(TARGET, int64=True))]
    assert all(builds(*case) for case in cases)
    assert not any(builds(*case) for case in cases)
    with pytest.raises(TypeError, match="plain data"):
        builds(object())


def test_an_entry_is_text(builds):
    builds()
    (entry,) = builds.files()
    assert list(json.loads(entry.read_text("ascii").splitlines()[1])) == ["Kernel"]


DAMAGE = {
    "empty": lambda own, other: b"",
    "cut short": lambda own, other: own[:-9],
    "one changed digit": lambda own, other: own.replace(b"4294967295", b"4294967294"),
    "noise": lambda own, other: bytes(range(256)),
    "another entry": lambda own, other: other,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_entry_is_built_again_and_mended(builds, damage):
    builds(1), builds(2)
    files = builds.files()
    contents = [path.read_bytes() for path in files]
    for path, own, other in zip(files, contents, contents[::-1]):
        path.write_bytes(DAMAGE[damage](own, other))
    assert [builds(1), builds(2), builds(1), builds(2)] == [True, True, False, False]


def test_a_read_only_folder_is_only_read(builds, monkeypatch):
    def refuse(*args, **keywords):
        raise OSError(30, "Read-only file system")

    builds(1)
    for owner, name in [(Path, "write_bytes"), (Path, "unlink"), (os, "utime")]:  # permissions do not bind root
        monkeypatch.setattr(owner, name, refuse)
    assert [builds(1), builds(2), builds(2)] == [False, True, True]


def test_a_write_that_fails_leaves_nothing(builds, monkeypatch):
    def fill_the_disk(path, content, write=Path.write_bytes):
        write(path, content[:9])
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    assert builds()
    assert builds.files() == []


def test_a_folder_that_cannot_be_made_or_has_gone_is_no_error(builds, tmp_path, monkeypatch):
    builds()
    shutil.rmtree(builds.folder)
    assert builds()
    (tmp_path / "file").touch()
    monkeypatch.setenv("SHADERRAY_CACHE", str(tmp_path / "file"))
    assert [builds(), builds()] == [True, True]


def test_it_is_bounded_and_keeps_what_is_used(builds, monkeypatch):
    monkeypatch.setattr(disk_cache, "_SHELVES", 1)
    monkeypatch.setattr(disk_cache, "_SHELF_BYTES", 4 * 4096)
    builds(0)
    (foreign := builds.folder / "0" / "notes.txt").touch()
    for spec in range(1, 12):
        for path in builds.files():  # the file system's clock may be too coarse
            os.utime(path, (0, path.stat().st_mtime - 10))
        assert [builds(0), builds(spec)] == [False, True]
    assert builds("long" * 5000)
    assert len(builds.files()) == 5
    assert foreign.exists()


@on_linux("XDG_CACHE_HOME")
def test_it_lives_in_the_platforms_folder_unless_it_is_off(tmp_path, monkeypatch):
    builds = Builder(tmp_path / "shaderray")
    monkeypatch.setattr(disk_cache, "_private_folder", disk_cache._private_folder.__wrapped__)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SHADERRAY_CACHE", "off")
    assert [builds(), builds(), list(tmp_path.iterdir())] == [True, True, []]
    monkeypatch.delenv("SHADERRAY_CACHE")
    assert [builds(), builds(), len(builds.files())] == [True, False, 1]


@on_posix("modes of files")
def test_the_folder_is_private_and_a_shared_one_is_ignored(builds, monkeypatch):
    monkeypatch.setattr(disk_cache, "_private_folder", disk_cache._private_folder.__wrapped__)
    builds()
    assert builds.folder.stat().st_mode & 0o777 == 0o700
    builds.folder.chmod(0o777)
    assert builds()
    builds.folder.chmod(0o700)
    assert not builds()
    monkeypatch.setattr(os, "geteuid", lambda: builds.folder.stat().st_uid + 1)
    assert builds()


def test_other_source_has_other_entries_and_a_stale_process_leaves_none(tmp_path):
    package = shutil.copytree(Path(sr.__file__).parent, tmp_path / "shaderray")
    edit = f"open({str(package / '_shader/math/exponential.py')!r}, 'a').write('# edited\\n')"

    def entries_after(before_import="", after_import=""):
        code = f"""
            import time
            {before_import}
            import shaderray as sr
            time.sleep(0.05)  # a tick of the file system's clock
            {after_import}
            print(len(sr.explain(sr.arange(3, device="webgpu") + 1).kernels))
        """
        assert (
            python(code, PYTHONPATH=os.pathsep.join([str(tmp_path), *sys.path]), SHADERRAY_CACHE=str(tmp_path)) == "1\n"
        )
        return len(Builder(tmp_path).files())

    first = entries_after()
    assert [entries_after(after_import=edit), entries_after(before_import=edit)] == [first, 2 * first] != [0, 0]
