"""Tells a cotangent that is zero because its element is unused from one that was computed to be zero.

At a pole the first gives 0, and the second NaN: `sqrt(x) ** 2` and `sqrt(x) ** 4` both meet infinity with a zero, and
their limits differ. So from a factor that may be zero back to a pole, a *use* travels beside the cotangent. It is an
array of the same dtype, and is not zero where the element is used.
"""

from shaderray._array import build
from shaderray._array.ndarray import Array
from shaderray._graph import primitives
from shaderray._graph.dtypes import BOOL
from shaderray._transforms.grad.adjoints import ADJOINTS
from shaderray._transforms.grad.derivatives import DERIVATIVES, has_pole
from shaderray._transforms.grad.tape import TIE, Tape, TapeEntry

# For each operation, the operand in which its derivative is infinite at some finite number.
_POLES = dict.fromkeys(("sqrt", "cbrt", "power", "log", "log2", "log10", "log1p", "logit", "erfinv", "gammaln"), 0)
_POLES |= dict.fromkeys(("erfcinv", "ndtri", "gamma", "loggamma", "psi", "y0", "y1", "k0", "k1", "k0e", "k1e"), 0)
_POLES |= dict.fromkeys(("arcsin", "arccos", "arccosh", "arctanh"), 0) | {"divide": 1, "xlogy": 1}
_POLES |= {"entr": 0, "rel_entr": 1, "kl_div": 1}
# These only hand each cotangent on, or drop it.
_ROUTING = frozenset(
    {primitives.COPY, primitives.CAST, primitives.WHERE, primitives.IF_USED, primitives.TIMES}
    | {"add", "subtract", "negative", "positive", "maximum", "minimum", "fmax", "fmin", "heaviside"}
    | {primitives.TALLY, primitives.TALLIED_MEAN}
)
# Through these, a use would cost as much as the cotangent does.
_ENDS = frozenset({primitives.MATMUL, primitives.FFT, TIE})


def is_pole(step: TapeEntry, number: int) -> bool:
    if _POLES.get(step.op) != number or not step.inputs[number].is_followed:
        return False
    return step.op != "power" or has_pole(step.inputs[1].value)


def after_poles(tape: Tape) -> set[int]:
    """Return the serials of the nodes whose use some pole needs."""
    found: set[int] = set()
    for serial, step in tape.steps.items():
        if step is None or step.op in _ENDS:
            continue
        if any(x.memory.serial in found or is_pole(step, number) for number, x in enumerate(step.inputs)):
            found.add(serial)
    return found


def as_use(x: Array) -> Array:
    """Return 1 where `x` is not zero, so that no sum of such terms cancels."""
    return build.cast(build.cast(x, BOOL), x.dtype)


def use_of_input(step: TapeEntry, number: int, cotangent: Array, use: Array | None) -> Array | None:
    """Return the use of an input, given that of the result. None says that the cotangent shows it."""
    if step.op in _ENDS:
        return None
    if step.op in ADJOINTS:
        return None if use is None else ADJOINTS[step.op](use, step, number)
    if (rule := DERIVATIVES[step.op][number]) is None:
        return None
    is_scaling = (step.op == "multiply" or (step.op, number) == ("divide", 0)) and not step.inputs[
        1 - number
    ].is_followed
    if step.op not in _ROUTING and not is_scaling:
        return as_use(cotangent) if use is None else use
    if use is None:
        return None
    if is_scaling:  # a constant zero is a mask
        return use * build.cast(step.inputs[1 - number].value, BOOL)
    return as_use(rule(use, *step.values))
