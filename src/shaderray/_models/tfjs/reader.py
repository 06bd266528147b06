"""Opens a `model.json`, and tells a graph model from a layers model."""

import json
from pathlib import Path

from shaderray._models.errors import within
from shaderray._models.model import Model
from shaderray._models.tfjs.graphs import graph_model
from shaderray._models.tfjs.layers.topology import layers_model
from shaderray._models.tfjs.weights import Weights


def read(path: Path) -> Model:
    try:
        saved = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"malformed JSON: {error}") from error
    topology = saved.get("modelTopology") if isinstance(saved, dict) else None
    if not isinstance(topology, dict):
        raise ValueError("this is not a TensorFlow.js model, as it has no modelTopology")
    with within("weightsManifest"):
        weights = Weights(path, saved.get("weightsManifest") or [])
    if "node" in topology:
        signature = saved.get("signature") or (saved.get("userDefinedMetadata") or {}).get("signature") or {}
        return Model(path, *graph_model(topology, signature, weights), weights.taken.values())
    if "class_name" not in topology and "model_config" not in topology:
        raise ValueError("its modelTopology holds neither the nodes of a graph nor a Keras model")
    return Model(path, *layers_model(topology, weights), weights.taken.values())
