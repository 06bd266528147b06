import runpy
import sys
from pathlib import Path

from PIL import Image

from images import on_devices

EXAMPLE = Path(__file__).parents[3] / "examples" / "cells.py"


@on_devices("name", ["cells.png"])
def test_the_nuclei_are_scipys(name, device, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["cells.py", "-o", str(tmp_path / name)])
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    printed = capsys.readouterr().out
    assert "319 nuclei" in printed
    assert "equal to SciPy's: labels" in printed
    with Image.open(tmp_path / name) as picture:
        assert picture.size == (512, 512)
