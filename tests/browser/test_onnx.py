"""An ONNX model, exported from Python and by the command."""

import numpy as np
import onnxruntime
import pytest

import shaderray as sr
from shaderray._cli.main import main

from chromium import run_exported
from onnx_files import one_node, parsed, saved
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


@pytest.mark.parametrize("backend", ["webgpu", "webgl"])
def test_packed_weights_and_a_write_at_a_run_time_place(page, folder, tmp_path, backend):
    x, codes = moderate((2, 64), "f4"), np.random.default_rng(0).integers(0, 256, (40, 2, 16), "u1")
    options = {"K": 64, "N": 40, "block_size": 32, "domain": "com.microsoft"}
    path = saved(one_node("MatMulNBits", x, codes, moderate((40, 2), "f4"), codes[:, 0, :1], **options), tmp_path)
    model = sr.models.load(path, device="cpu")

    def placed(x, position):
        rows = sr.zeros((6, 40), sr.float32)
        rows[position : position + 2] = model(x)["y0"]
        return rows

    sr.export(placed, x, 1, path=folder, backend=backend)
    [[found]] = run_exported(page, f"/{folder.name}/index.js", backend, [x, np.int64(3)])
    (product,) = onnxruntime.InferenceSession(path).run(None, {"x": x})
    np.testing.assert_allclose(found, np.pad(product, [(3, 1), (0, 0)]), atol=1e-5 * abs(product).max())
