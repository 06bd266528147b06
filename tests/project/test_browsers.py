"""The tests find a browser where each system keeps it."""

import pytest

from chromium import find_browser


@pytest.mark.parametrize(
    ("system", "program"),
    [
        ("win32", "Microsoft/Edge/Application/msedge.exe"),
        ("darwin", "Applications/Chromium.app/Contents/MacOS/Chromium"),
    ],
)
def test_a_browser_that_is_not_on_the_path_is_found(monkeypatch, tmp_path, system, program):
    (tmp_path / program).parent.mkdir(parents=True)
    (tmp_path / program).touch()
    for name in ("PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA", "HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.delenv("CHROMIUM", raising=False)
    monkeypatch.setattr("chromium.sys", type("sys", (), {"platform": system}))
    assert find_browser().replace("\\", "/").endswith(program)
