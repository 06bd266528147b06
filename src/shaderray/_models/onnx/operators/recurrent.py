"""RNN, GRU and LSTM."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Literal

import shaderray as sr
from shaderray import Array
from shaderray._models.onnx.operators import elementwise
from shaderray._models.onnx.table import operator
from shaderray._models.shared.arithmetic import hard_sigmoid, softsign
from shaderray._models.shared.recurrent import Activation, State, gru_cell, lstm_cell, scan_time

Direction = Literal["forward", "reverse", "bidirectional"]

# Each with how many of an alpha and a beta it takes.
_ACTIVATIONS: dict[str, tuple[Callable[..., Array], int]] = {
    "affine": (lambda x, alpha=1, beta=0: alpha * x + beta, 2),
    "elu": (sr.nn.elu, 1),
    "hardsigmoid": (hard_sigmoid, 2),
    "leakyrelu": (elementwise.leaky_relu, 1),
    "relu": (sr.nn.relu, 0),
    "scaledtanh": (lambda x, alpha=1, beta=1: alpha * sr.tanh(beta * x), 2),
    "sigmoid": (sr.nn.sigmoid, 0),
    "softplus": (sr.nn.softplus, 0),
    "softsign": (softsign, 0),
    "tanh": (sr.tanh, 0),
    "thresholdedrelu": (elementwise.thresholded_relu, 1),
}


def _activations(names: list[str], alphas: list[float], betas: list[float]) -> Iterator[Activation]:
    supplies = {"alpha": list(alphas), "beta": list(betas)}
    for name in names:
        function, count = _ACTIVATIONS[name.lower()]
        yield partial(function, **{key: left.pop(0) for key, left in list(supplies.items())[:count] if left})


def _clipped(function: Activation, limit: float | None) -> Activation:
    return function if limit is None else lambda x: function(sr.clip(x, -limit, limit))


def _layer(
    cell: Callable[..., State],
    defaults: list[str],
    x: Array,
    weights: Array,
    recurrent: Array,
    bias: Array | None,
    lengths: Array | None,
    *initial: Array | None,
    direction: str,
    activations: list[str] | None = None,
    activation_alpha: list[float] | None = None,
    activation_beta: list[float] | None = None,
    clip: float | None = None,
    hidden_size: int | None = None,
    layout: int = 0,
) -> tuple[Array, ...]:
    """Run `cell(side, recurrent, recurrent_bias, activations, inputs, state)` in each direction."""
    sides, _, size = recurrent.shape
    if sides != 1 + (direction == "bidirectional") or hidden_size not in (None, size):
        raise ValueError(f"weights of shape {recurrent.shape} do not suit {direction}, hidden_size={hidden_size}")
    x = x.swapaxes(0, layout)
    zeros = sr.zeros((sides, x.shape[1], size), x.dtype)
    starts = [zeros if value is None else value.swapaxes(0, layout) for value in initial]
    biases = sr.zeros((sides, 2 * weights.shape[1]), x.dtype) if bias is None else bias
    functions = _activations(activations or defaults * sides, activation_alpha or [], activation_beta or [])
    mask = None if lengths is None else sr.arange(len(x), dtype=lengths.dtype)[:, None] < lengths
    results = []
    for side in range(sides):
        # The limit is on the gates and the candidate, not on the state of a cell.
        own = [_clipped(next(functions), clip if number < 2 else None) for number in range(len(defaults))]
        first, second = sr.split(biases[side], 2)
        step = partial(cell, side, recurrent[side].T, second, own)
        is_backwards = bool(side) or direction == "reverse"
        y, state = scan_time(step, x @ weights[side].T + first, tuple(s[side] for s in starts), is_backwards, mask)
        results.append((y if mask is None else sr.where(mask[..., None], y, 0), *state))
    y, *last = (sr.stack(both) for both in zip(*results))
    return y.transpose((2, 1, 0, 3) if layout else (1, 0, 2, 3)), *(state.swapaxes(0, layout) for state in last)


@operator("RNN")
def rnn(*inputs: Array, direction: Direction = "forward", **options: Any) -> tuple[Array, ...]:
    def cell(_: int, recurrent: Array, bias: Array, functions: Any, x: Array, state: State) -> State:
        return (functions[0](x + state[0] @ recurrent + bias),)

    return _layer(cell, ["Tanh"], *_filled(inputs, 6), direction=direction, **options)


@operator("GRU")
def gru(*inputs: Array, direction: Direction = "forward", linear_before_reset: int = 0, **options: Any) -> Any:
    def cell(_: int, recurrent: Array, bias: Array, functions: Any, x: Array, state: State) -> State:
        return gru_cell(x, state, recurrent, functions[0], functions[1], bool(linear_before_reset), bias)

    return _layer(cell, ["Sigmoid", "Tanh"], *_filled(inputs, 6), direction=direction, **options)


@operator("LSTM")
def lstm(*inputs: Array, direction: Direction = "forward", input_forget: Literal[0] = 0, **options: Any) -> Any:
    *given, peepholes = _filled(inputs, 8)

    def cell(side: int, recurrent: Array, bias: Array, functions: Any, x: Array, state: State) -> State:
        seen = () if peepholes is None else sr.split(peepholes[side], 3)
        return lstm_cell(x + bias, state, recurrent, functions[0], functions[1], functions[2], "iofc", seen)

    return _layer(cell, ["Sigmoid", "Tanh", "Tanh"], *given, direction=direction, **options)


def _filled(inputs: tuple[Array, ...], count: int) -> list[Any]:
    return [*inputs, *[None] * (count - len(inputs))]
