"""Every layer by its class name, and the settings of them that we lack."""

from collections.abc import Iterator, Mapping
from typing import Any

from shaderray._models.tfjs.layers import activations, core, norms, pictures, recurrent

LAYERS = {name: f for family in (activations, core, norms, pictures, recurrent) for name, f in family.LAYERS.items()}

MERGES = ("Add", "Average", "Maximum", "Minimum", "Multiply", "Subtract")
# The layers whose result has the steps of their input, and so its mask.
KEEP_MASKS = {
    *activations.LAYERS,
    *norms.LAYERS,
    *core.IDLE,
    *MERGES,
    *("Dense", "TimeDistributed", "UnitNormalization"),
}

_SWITCHES = """
    constants lora_rank pad_to_aspect_ratio return_attention_scores rms_scaling sparse stateful time_major training
""".split()


def unsupported(kind: str, config: Mapping[str, Any]) -> Iterator[str]:
    """Yield what we lack to run a layer with this configuration, which includes the options of its call."""
    if kind not in LAYERS:
        yield kind
        return
    if kind in MERGES and config.get("takes_a_list") is False:  # only that tells it from the layer in an HDF5 file
        yield f"keras.ops.{kind}"
    yield from (f"{kind} with {name}" for name in _SWITCHES if config.get(name))
    if config.get("interpolation") not in (None, "nearest", "bilinear") and kind not in core.IDLE:
        yield f"{kind} with {config['interpolation']} interpolation"
    if config.get("data_format") == "channels_first" and kind.startswith("ConvLSTM"):
        yield f"{kind} with channels first"
