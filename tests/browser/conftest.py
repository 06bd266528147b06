"""One Chromium for the tests of this folder, and one more for those that draw."""

import sys
from dataclasses import replace
from itertools import count

import pytest

import shaderray as sr
from shaderray._transforms.export import targets

from chromium import BACKENDS, DRAWING_FLAGS, FLAGS, browser_on, find_browser

_folders = count()


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    return tmp_path_factory.mktemp("site")


@pytest.fixture(scope="session")
def browser(site):
    with browser_on(site) as context:
        yield context


@pytest.fixture(scope="session")
def blank(browser):
    page = browser.new_page()
    page.goto("/blank.html")
    return page


@pytest.fixture(scope="session")
def drawing_browser(browser, blank):
    """One in which WebGPU can draw to a canvas."""
    if sys.platform != "linux":
        yield browser
        return
    with browser.browser.browser_type.launch(executable_path=find_browser(), args=FLAGS + DRAWING_FLAGS) as other:
        yield other.new_context(base_url=blank.url)


@pytest.fixture
def page(blank):
    """A page that is shared, since a new one costs more than most tests. Nothing may go unhandled on it."""
    errors = []

    def note(error):
        errors.append(error)

    blank.on("pageerror", note)
    yield blank
    blank.remove_listener("pageerror", note)
    assert not errors


@pytest.fixture(params=BACKENDS)
def backend(request):
    return request.param


@pytest.fixture
def small_binding(monkeypatch):
    """Exports keep an array of over 16 KiB in parts."""
    for name, target in targets.TARGETS.items():
        monkeypatch.setattr(targets.browser(name)._backend, "target", replace(target, max_bytes=1 << 14))


@pytest.fixture
def folder(site):
    """A new folder of the site."""
    return site / f"export-{next(_folders)}"


@pytest.fixture
def exported(folder):
    """A function that exports to `folder`, with no GPU, and returns the address of the module."""

    def export(function, *examples, **options):
        with sr.default_device("cpu"):
            sr.export(function, *examples, path=folder, **options)
        return f"/{folder.name}/index.js"

    return export
