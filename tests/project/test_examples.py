import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

import shaderray as sr

from support import DEVICES, assert_same

ROOT = Path(__file__).parents[2]
hillshade = SimpleNamespace(**runpy.run_path(str(ROOT / "examples" / "hillshade.py")))


def test_the_hillshade_is_the_same_on_every_device_and_agrees_with_numpy():
    heights, pictures = hillshade.read_heights(None), []
    for name in DEVICES:
        with sr.default_device(name):
            pictures.append(hillshade.render(sr, heights))
    for picture, thumbnail in pictures:
        assert_same(picture, np.asarray(pictures[0][0]))
        assert_same(thumbnail, np.asarray(pictures[0][0])[::4, ::4])
    # NumPy may fuse the multiply-add in a complex product, which can tip a value over to the next level.
    gaps = np.abs(np.asarray(pictures[0][0]).astype(int) - hillshade.render(np, heights)[0])
    assert gaps.max() <= 1
    assert np.count_nonzero(gaps) <= 10


def run(monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", ["hillshade.py", *map(str, arguments)])
    with sr.default_device("cpu"):
        hillshade.main()


def test_arrays_and_images_give_the_same_picture(tmp_path, monkeypatch, capsys):
    heights = (hillshade.read_heights(None)[:40, :50] // 5).astype("u1")
    np.save(tmp_path / "a.npy", np.asfortranarray(heights.astype(">f8")))
    Image.fromarray(heights.astype("u2")).save(tmp_path / "b.png")
    Image.fromarray(heights).convert("RGBA").save(tmp_path / "c.png")
    for name in ("a.npy", "b.png", "c.png"):
        run(monkeypatch, tmp_path / name, "-o", tmp_path / f"{name}.out.png")
    assert len({path.read_bytes() for path in tmp_path.glob("*.out.png")}) == 1
    assert "kernels launched" in capsys.readouterr().out


def test_a_file_that_is_no_terrain_is_refused(tmp_path, monkeypatch, capsys):
    np.save(tmp_path / "line.npy", np.ones(5))
    (tmp_path / "text.png").write_text("not a picture")
    for name in ("line.npy", "text.png", "missing.npy"):
        with pytest.raises(SystemExit):
            run(monkeypatch, tmp_path / name)
        assert f"cannot read {tmp_path / name}" in capsys.readouterr().err
