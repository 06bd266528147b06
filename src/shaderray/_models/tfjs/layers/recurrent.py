"""Recurrent layers. A cell multiplies all steps by its input weights at once, and leaves the rest to the loop."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import shaderray as sr
from shaderray._models.shared.arithmetic import hard_sigmoid
from shaderray._models.shared.recurrent import State, gru_cell, lstm_cell, scan_time
from shaderray._models.tfjs.layers.core import biased, dense
from shaderray._models.tfjs.layers.options import Activation, Dialect, Inner, Weight, is_rehearsal, masked, unmasked
from shaderray._models.tfjs.layers.pictures import conv
from shaderray._models.tfjs.signatures import Operator
from shaderray._models.values import Value

_WITH_OWN_CELL = ("SimpleRNN", "GRU", "LSTM", "ConvLSTM1D", "ConvLSTM2D", "ConvLSTM3D")
_MERGES: dict[str, Operator] = {
    "ave": lambda a, b: (a + b) / 2,
    "concat": lambda a, b: sr.concatenate([a, b], -1),
    "mul": sr.multiply,
    "sum": sr.add,
}


class _Recurrence(NamedTuple):
    inputs: Value  # (time, batch, ..., parts * units)
    step: Callable[[Value, State], State]
    units: int
    states: int


def simple(x: Value, *, kernel: Weight, recurrent_kernel: Weight, bias: Weight = None, activation: Activation) -> Any:
    def step(inputs: Value, state: State) -> State:
        return (activation(inputs + state[0] @ recurrent_kernel),)

    return _Recurrence(dense(x, kernel=kernel, bias=bias), step, len(recurrent_kernel), 1)


def gru(
    x: Value,
    *,
    kernel: Weight,
    recurrent_kernel: Weight,
    bias: Weight = None,
    activation: Activation,
    recurrent_activation: Activation = hard_sigmoid,
    reset_after: bool = False,
) -> _Recurrence:
    bias, second = bias if reset_after and bias is not None else (bias, 0)
    options: dict[str, Any] = {"gate": recurrent_activation, "candidate": activation, "reset_after": reset_after}
    step = partial(gru_cell, recurrent=sr.asarray(recurrent_kernel), recurrent_bias=second, **options)
    return _Recurrence(dense(x, kernel=kernel, bias=bias), step, len(recurrent_kernel), 1)


def lstm(
    x: Value,
    *,
    kernel: Weight,
    recurrent_kernel: Weight,
    bias: Weight = None,
    activation: Activation,
    recurrent_activation: Activation = hard_sigmoid,
) -> _Recurrence:
    step = partial(
        lstm_cell, recurrent=recurrent_kernel, gate=recurrent_activation, candidate=activation, output=activation
    )
    return _Recurrence(dense(x, kernel=kernel, bias=bias), step, len(recurrent_kernel), 2)


def conv_lstm(
    x: Value,
    *,
    kernel: Weight,
    recurrent_kernel: Weight,
    bias: Weight = None,
    activation: Activation,
    recurrent_activation: Activation = hard_sigmoid,
    strides: Any = 1,
    padding: str = "valid",
    dilation_rate: Any = 1,
) -> _Recurrence:
    *window, units, _ = recurrent_kernel.shape
    margins = [(0, 0), *(((taps - 1) // 2, taps // 2) for taps in window), (0, 0)]
    matrix = sr.moveaxis(recurrent_kernel, -2, 0).reshape(-1, 4 * units)

    def step(inputs: Value, state: State) -> State:
        # With each place's neighbours as its features, the recurrent convolution is the plain cell's product.
        near = sr.lib.stride_tricks.sliding_window_view(sr.pad(state[0], margins), window, range(1, len(window) + 1))
        features = near.reshape(*state[0].shape[:-1], -1)
        return lstm_cell(inputs, (features, state[1]), matrix, recurrent_activation, activation, activation)

    y = conv(x.reshape(-1, *x.shape[2:]), kernel=kernel, strides=strides, padding=padding, dilation_rate=dilation_rate)
    return _Recurrence(biased(y, bias).reshape(*x.shape[:2], *y.shape[1:]), step, units, 2)


def rnn(
    x: Value,
    *initial: Value,
    cell: Inner,
    return_sequences: bool = False,
    return_state: bool = False,
    go_backwards: bool = False,
    zero_output_for_mask: bool = False,
    mask: Value = None,
) -> tuple[Value, ...]:
    """Run a cell, or each of a stack of them, over all steps. The outputs are in the order in which they were made."""
    cells = cell if isinstance(cell, list) else [cell]
    if len(cells) > 1 and (initial or return_state):
        raise NotImplementedError("stacked cells can neither take nor return their states")
    steps = sr.swapaxes(x, 0, 1)
    counted = None if mask is None else mask.T.reshape(*steps.shape[:2], *[1] * (x.ndim - 3))
    steps = steps[:1] if is_rehearsal() else steps  # one step shows the shapes
    for one in cells:
        inputs, step, units, count = one(steps)
        state = initial or (sr.zeros((*inputs.shape[1:-1], units), inputs.dtype),) * count
        steps, state = scan_time(step, inputs, state, go_backwards, counted)
    steps = sr.broadcast_to(steps, (x.shape[1], *steps.shape[1:]))
    if counted is not None and zero_output_for_mask:
        steps = sr.where(counted[..., None], steps, 0)
    elif not return_sequences:
        return state[0], *(state if return_state else ())
    outputs = sr.swapaxes(steps[:: -1 if go_backwards else 1], 0, 1)
    return masked(outputs, mask) if return_sequences else outputs[:, -1], *(state if return_state else ())


def bidirectional(
    x: Value,
    *initial: Value,
    forward_layer: Inner,
    backward_layer: Inner,
    merge_mode: str | None = None,
    return_sequences: bool = False,
    mask: Value = None,
) -> tuple[Value, ...]:
    half = len(initial) // 2
    ahead, *early = forward_layer(masked(x, mask), *initial[:half])
    back, *late = backward_layer(masked(x, mask), *initial[half:])
    pair = unmasked(ahead), unmasked(back)[:, ::-1] if return_sequences else back
    outputs = pair if merge_mode is None else [_MERGES[merge_mode](*pair)]
    return *(masked(y, mask if return_sequences else None) for y in outputs), *early, *late


def spelled_out(kind: str, config: Mapping[str, Any], dialect: Dialect) -> Mapping[str, Any]:
    """Return a layer's configuration with the layers in it that the file only implies."""
    if kind in _WITH_OWN_CELL:
        return {**config, "cell": {"class_name": f"{kind}Cell", "config": {**config, "stateful": False}}}
    if kind == "RNN" and config["cell"]["class_name"] == "StackedRNNCells":
        return {**config, "cell": config["cell"]["config"]["cells"]}
    if kind != "Bidirectional":
        return config
    forward, inner = config["layer"], config["layer"]["config"]
    opposite = {**forward, "config": {**inner, "go_backwards": not inner.get("go_backwards")}}
    returns_sequences = bool(inner.get("return_sequences"))
    forced = {"zero_output_for_mask": returns_sequences and dialect != "tfjs"}
    layers = {"forward_layer": forward, "backward_layer": config.get("backward_layer") or opposite}
    layers = {name: {**layer, "config": {**layer["config"], **forced}} for name, layer in layers.items()}
    return {"merge_mode": "concat", **config, **layers, "return_sequences": returns_sequences}


LAYERS: dict[str, Operator] = {
    **dict.fromkeys(("RNN", *_WITH_OWN_CELL), rnn),
    **{f"ConvLSTM{rank}DCell": conv_lstm for rank in (1, 2, 3)},
    "Bidirectional": bidirectional,
    "GRUCell": gru,
    "LSTMCell": lstm,
    "SimpleRNNCell": simple,
}
