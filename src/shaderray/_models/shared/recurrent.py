"""Recurrent cells, and the loop over time. A cell's `inputs` have been multiplied by their weights, and biased."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import shaderray as sr
from shaderray import Array

Activation: TypeAlias = Callable[[Array], Array]
State: TypeAlias = tuple[Array, ...]  # the output first


def lstm_cell(
    inputs: Array,
    state: State,
    recurrent: Array,
    gate: Activation,
    candidate: Activation,
    output: Activation,
    order: str = "ifco",
    peepholes: Sequence[Array] = (),
) -> State:
    """`order` is that of the input, forget, candidate and output parts; `peepholes` are for input, output, forget."""
    hidden, cell = state
    parts = dict(zip(order, sr.split(inputs + hidden @ recurrent, 4, -1)))
    seen = dict(zip("iof", peepholes))

    def opening(name: str) -> Array:
        return gate(parts[name] + seen[name] * cell if seen else parts[name])

    cell = opening("f") * cell + opening("i") * candidate(parts["c"])
    return opening("o") * output(cell), cell


def gru_cell(
    inputs: Array,
    state: State,
    recurrent: Array,
    gate: Activation,
    candidate: Activation,
    reset_after: bool,
    recurrent_bias: Array | float = 0,
) -> State:
    """The parts are update, reset and candidate. The reset gate acts before the recurrent product, or after it."""
    (hidden,), size = state, len(recurrent)
    fed_back = hidden @ (recurrent if reset_after else recurrent[:, : 2 * size])
    bias = sr.broadcast_to(sr.asarray(recurrent_bias, inputs.dtype), 3 * size)
    update, reset = sr.split(gate(inputs[:, : 2 * size] + fed_back[:, : 2 * size] + bias[: 2 * size]), 2, -1)
    if reset_after:
        past = reset * (fed_back[:, 2 * size :] + bias[2 * size :])
    else:
        past = (reset * hidden) @ recurrent[:, 2 * size :] + bias[2 * size :]
    return ((1 - update) * candidate(inputs[:, 2 * size :] + past) + update * hidden,)


def scan_time(
    cell: Callable[[Array, State], State], inputs: Array, state: State, backwards: bool, mask: Array | None = None
) -> tuple[Array, State]:
    """Return the outputs for `inputs`, (time, batch, features), in that order of time, and the last state.

    Where `mask`, (time, batch), is false, the state stays as it was.
    """
    direction, outputs = -1 if backwards else 1, []
    for time in range(len(inputs))[::direction]:
        new = cell(inputs[time], state)
        state = new if mask is None else tuple(sr.where(mask[time, :, None], *pair) for pair in zip(new, state))
        outputs.append(state[0])
    return sr.stack(outputs[::direction]), state
