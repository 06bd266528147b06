"""Recursive filters as linear systems, in coordinates in which powers of the transition lose no accuracy.

SciPy's delays (transposed direct form II) are the coefficients of a polynomial, which each step multiplies by its
variable, modulo the denominator. In those coordinates the powers of a narrow filter's transition are huge, and cancel.
So the polynomial is expanded in those of the lattice filter (Szegő's), whose free responses are orthogonal.
"""

from typing import NamedTuple

import numpy as np

from shaderray._numpy.custom_gradients import detached
from shaderray._scipy.signal.coefficients import Numbers, joined

_ON_THE_CIRCLE = 1e-12


class System(NamedTuple):
    """A state is a row. Each sample `x` yields `state @ output + x * direct`, and leaves `state @ step + x * input`."""

    step: Numbers
    input: Numbers
    output: Numbers
    direct: Numbers
    from_delays: Numbers
    to_delays: Numbers


def _reflections(a: Numbers) -> list[Numbers]:
    """Return the lattice's coefficients, by Schur and Cohn's recursion. Any others would only be less accurate."""
    found = []
    for degree in range(a.shape[-1] - 1, 0, -1):
        k = a[..., -1:]
        found.append(k / np.maximum(abs(k), 1))
        rest = 1 - abs(k) ** 2
        is_stable = rest > _ON_THE_CIRCLE
        lowered = (a - k * a[..., ::-1].conj())[..., :-1] / np.where(is_stable, rest, 1)
        a = np.where(is_stable, lowered, a[..., :-1] * (np.arange(degree, 0, -1) / degree))  # or else the derivative
    return found[::-1]


def _times(rows: Numbers, matrices: Numbers) -> Numbers:
    return (rows[..., None] * matrices).sum(-2)


def sections(b: Numbers, a: Numbers) -> System:
    """Return a system for each row of `b` and `a`, which have one length. Each row of `a` starts with 1."""
    order = a.shape[-1] - 1
    unit, zero = np.eye(order + 1), np.zeros_like(a)
    mirror, powers, basis, shifts = zero + unit[0], [zero + unit[0]], [zero + unit[0]], []
    reflections = _reflections(detached(a))
    for degree, k in enumerate(reflections):
        shifts.append(unit[degree + 1] - k * mirror)  # the variable times that polynomial of the basis
        mirror = (1 - abs(k) ** 2) * mirror + k.conj() * unit[degree + 1]
    shift, reverse = np.stack(shifts, -2), basis[0]
    for k in reflections:
        powers.append(_times(powers[-1][..., :-1], shift))
        raised = joined([zero[..., :1], basis[-1][..., :-1]])
        basis.append(raised + k * reverse)
        reverse = reverse + k.conj() * raised
    expand = np.stack(powers[::-1], -2)[..., :-1]
    last = zero[..., 1:] + unit[-2, :-1]
    return System(
        shift[..., :-1] - last[..., None] * _times(a, expand)[..., None, :],
        _times(b - b[..., :1] * a, expand),
        last,
        b[..., 0],
        expand[..., 1:, :],
        np.stack(basis[:-1], -2)[..., -2::-1],
    )


def _corner(first: Numbers, between: Numbers, second: Numbers) -> Numbers:
    return joined([joined([first, between]), joined([np.zeros_like(between).T, second])], 0)


def cascade(systems: System) -> System:
    """Return the one system in which each of `systems` feeds the next."""
    whole = System(*(part[0] for part in systems))
    for number in range(1, len(systems.direct)):
        then = System(*(part[number] for part in systems))
        between = whole.output[:, None] * then.input
        whole = System(
            _corner(whole.step, between, then.step),
            joined([whole.input, whole.direct * then.input]),
            joined([whole.output * then.direct, then.output]),
            whole.direct * then.direct,
            _corner(whole.from_delays, np.zeros_like(between), then.from_delays),
            _corner(whole.to_delays, np.zeros_like(between), then.to_delays),
        )
    return whole
