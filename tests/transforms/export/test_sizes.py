"""The whole folder of a quantised model, with both plans, is about as large as the model's own files."""

import json

import pytest

import shaderray as sr

from tensorflowjs import PUBLISHED, published_job


@pytest.mark.parametrize("name", ["antispoof", "selfie", pytest.param("blazepose-lite", marks=pytest.mark.full_only)])
def test_a_quantised_models_export_is_at_most_a_tenth_larger(tmp_path, name):
    path = PUBLISHED[name]
    shards = [
        path.parent / each for group in json.loads(path.read_bytes())["weightsManifest"] for each in group["paths"]
    ]
    sr.export(sr.models.load(path, device="cpu"), *published_job(name)["inputs"].values(), path=tmp_path)
    exported, original = (sum(file.stat().st_size for file in files) for files in (tmp_path.iterdir(), [path, *shards]))
    assert exported <= 1.1 * original
