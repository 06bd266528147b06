"""An ONNX model, exported from Python and by the command."""

import numpy as np
import onnxruntime
import pytest

import shaderray as sr
from shaderray._cli.main import main

from chromium import run_exported
from onnx_files import parsed, saved
from support import moderate

TEXT = """g (float[N, 2, H, W] pixels) => (float[N, ?] shares) <float[4] scales = {1, 1, 2, 2}> {
    a = Conv<pads = [1, 1, 1, 1]>(pixels, kernel, bias)  b = Resize<mode = "linear">(a, "", scales)
    c = Flatten(b)  shares = Softmax(c)
}"""


@pytest.mark.parametrize(("backend", "by_command"), [("webgpu", True), ("webgl", False)])
def test_an_exported_model_gives_onnxruntimes_outputs(page, folder, tmp_path, capsys, backend, by_command):
    path = saved(parsed(TEXT, kernel=moderate((3, 2, 3, 3), "f4") / 30, bias=moderate(3, "f4") / 9), tmp_path)
    x = moderate((2, 2, 4, 5), "f4")
    if by_command:
        assert main(["export", str(path), str(folder)]) == 2
        assert "give a .npy file or --shape" in capsys.readouterr().err
        assert main(["export", str(path), str(folder), "--shape", "2,2,4,5"]) == 0
        assert all(name in (folder / "index.d.ts").read_text() for name in ("pixels", "shares"))
    else:
        sr.export(sr.models.load(path, device="webgpu"), x, path=folder)
    [[found]] = run_exported(page, f"/{folder.name}/index.js", backend, [x])
    np.testing.assert_allclose(found, onnxruntime.InferenceSession(path).run(None, {"pixels": x})[0], rtol=1e-4)
