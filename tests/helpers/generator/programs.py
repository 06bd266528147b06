"""Random whole programs, each made from a seed and compared with NumPy.

A program is Python text, so that one which fails can be cut down and printed. It does only what has one right answer,
so results must be equal, and a line that NumPy refuses must raise the same exception and change nothing. The
exception is what it hands to `estimate`, which may be off by `_TOLERANCE`.

A brief program has one or two dense lines and one run, so that it needs few shaders.
"""

import ast
import random
import warnings
from contextlib import ExitStack, suppress
from functools import lru_cache, partial
from math import prod
from typing import NamedTuple

import numpy as np
import pytest

import shaderray as sr
import shaderray.accel.numpy as accel
from shaderray.scipy import ndimage

from accelerating import accelerated
from generator import strangers
from generator.guards import GUARDS, MOST_ELEMENTS, Undefined, normal, require
from generator.references import LIBRARIES
from generator.steps import ResizableSteps, Steps
from paths import binding, taking
from support import DTYPES, edge_values, moderate, random_bits

_SPARE = 70  # elements around each input, within which it moves from run to run
_SMALL_SIDES = (1, 1, 2, 3, 4, 5, 7, 8, 12, 16, 17, 33)
_LARGE_SIDES = (
    1,
    2,
    3,
    4,
    12,
    13,
    16,
    31,
    32,
    48,
    64,
    65,
    100,
    128,
    130,
    257,
    512,
    1000,
    2049,
    2816,
    4096,
    9001,
    20000,
)
# Ranges of sizes, and their shares. Kernels change their form at 2**14 elements and at 2**22.
_SIZES = {(1, 1 << 14): 600, (1 << 14, 1 << 16): 390, (1 << 17, 1 << 19): 9, (1 << 22, 5 << 20): 1}
_BRIEF_SIZES = {(48, 1 << 10): 5, (1 << 14, 5 << 12): 1}
_TOLERANCE = 512  # in units of the precision of the largest value, or of 8, which bounds the operands
_INTERPRETED_BYTES = 1 << 16  # the interpreter's largest result, on a software driver
_REFUSALS = (TypeError, ValueError)
_MISFITS = (Undefined, ArithmeticError, IndexError, *_REFUSALS)


class Program(NamedTuple):
    seed: int
    inputs: tuple  # (dtype, shape) of v0, v1 ...
    runs: tuple  # for each: the inputs' offsets, the number s, and what some of the inputs' sides change to
    values: str  # "whole", "rough" or "special"
    is_signed: bool  # whether the signs of zeros count
    is_aliased: bool  # whether inputs of one dtype overlap
    mode: str  # "jit", or one of `paths.PATHS`
    lines: tuple = ()
    max_bytes: int = 0  # of a binding, if that is lowered
    large: int = 0  # under the accelerator, the fewest elements of an array that may go to the device

    def __str__(self):
        return "\n".join([f"# {self._replace(lines=())!r}", *self.lines])


class Estimate(NamedTuple):
    values: np.ndarray


def _data(rng, size, dtype, values):
    """Return small whole numbers, perhaps with some special ones among them; or else any fractions and integers."""
    if values == "rough":
        return (random_bits if dtype.kind in "iu" else moderate)(size, dtype, rng)
    real, imaginary = rng.integers(0 if dtype.kind in "bu" else -3, 4, (2, size))
    data = (real + 1j * imaginary if dtype.kind == "c" else real).astype(dtype)
    if values == "special":
        parts, count = data.view(data.real.dtype), rng.choice((2, 1 + size // 20, size))
        specials = [np.nan, np.inf, -np.inf, -0.0, -0.0] if dtype.kind in "fc" else edge_values(dtype)
        parts[rng.integers(0, parts.size, count)] = rng.choice(rng.choice(specials, 4), count)
    return data


def _arguments(program, xp, run):
    """Return the inputs' memories, and the arguments that lie in them."""
    offsets, number, changes = program.runs[run]
    rng, memories, views = np.random.default_rng([program.seed, run]), {}, []
    for (dtype, shape), offset in zip(program.inputs, offsets):
        shape = [changes.get(side, side) for side in shape]
        size = prod(shape) + (0 if offset is None else _SPARE)
        key = (dtype, size) if program.is_aliased else len(views)
        if key not in memories:
            memories[key] = xp.array(_data(rng, size, np.dtype(dtype), program.values))
        views.append(memories[key][offset:][: prod(shape)].reshape(shape))
    return list(memories.values()), [number, *views]


def _loose(program, xp, x):
    """Make all zeros alike, and all complex NaNs."""
    if x.dtype.kind == "c" and program.values != "whole":
        x = xp.where(xp.isnan(x), np.nan, x)
    return x + 0 if program.is_signed and x.dtype.kind in "fc" else x


def _names(program, xp, seen, number, *arrays):
    """Return what a program's text may use. What it reads goes to `seen`, unless that is None."""
    names = {f"v{k}": x for k, x in enumerate(arrays)} | {"xp": xp, "s": number, "raises": pytest.raises}
    names["read"] = lambda x: seen is None or seen.append(np.array(x))
    names["loose"] = partial(_loose, program, xp)
    names["estimates"] = []
    names["estimate"] = names["estimates"].append
    if xp is sr:
        names |= {name: ndimage if name == "ndimage" else getattr(sr, name) for name in LIBRARIES}
        return names | {"compute": sr.compute, "each": sr.vmap} | dict.fromkeys([*GUARDS, "apart"], lambda x, *_: x)
    names |= {name: x for name, x in strangers.NAMES.items() if not name.startswith("_")} | {"kept": []}
    names["held"] = lambda x: x[...] if isinstance(x, np.ndarray) else x
    names["each"] = lambda function: lambda x: np.stack([function(row) for row in x])
    # NumPy itself can go wrong when the two sides of an assignment overlap with different steps.
    guards = GUARDS if xp is np else dict.fromkeys(GUARDS, lambda x, *_: x)
    return names | guards | LIBRARIES | {"compute": lambda *_: None, "apart": np.copy}


@lru_cache(maxsize=256)
def _for_numpy(text):
    """Make each operand a view, or NumPy would put the result in a large temporary one, in the memory order of that."""
    tree = ast.parse(text)
    for node in [node for node in ast.walk(tree) if isinstance(node, ast.BinOp)]:
        node.left, node.right = (ast.Call(ast.Name("held", ast.Load()), [x], []) for x in (node.left, node.right))
    return compile(ast.fix_missing_locations(tree), "<program>", "exec")


def _execute(text, names):
    exec(_for_numpy(text) if names["xp"] is np else text, names)


def _arrays(names):
    return {name: x for name, x in names.items() if name.startswith("v")}


def _body(program, xp, seen, *arguments):
    names = _names(program, xp, seen, *arguments)
    for line in program.lines:
        _execute(line, names)
    return [names.pop(name) for name in _arrays(names)], names["estimates"]


def _shape(rng, sizes):
    ((least, most),) = rng.choices(list(sizes), list(sizes.values()))
    sides = _LARGE_SIDES if least >= 1 << 14 else _SMALL_SIDES
    while True:
        shape = tuple(rng.choices(sides, k=rng.choice((1, 2, 2, 2, 3, 3, 4, 5))))
        if least <= prod(shape) < most:
            return shape


def _changes(rng, shape):
    """Return other lengths for some of the sides, with the same remainders or not."""
    changes = {n: rng.choice((n, n + 1, n + 4, n + 16, 2 * n, n // 2 + 1, n // 2 + 1, 1)) for n in shape}
    return changes if prod(changes[n] for n in shape) <= 1 << 16 else {}


def _empty_program(seed, rng, is_brief):
    shape = _shape(rng, _BRIEF_SIZES if is_brief else _SIZES)
    dtypes = [*map(str, DTYPES), *["float32"] * 5, *["int32", "int64"] * 2, "float64"]
    dtype, count = rng.choice(dtypes), rng.randint(1, 3)
    inputs = [
        (dtype if rng.random() < 0.6 else rng.choice(dtypes), shape[:: rng.choice((1, -1))]) for _ in range(count)
    ]
    starts = [rng.choice((None, None, 0, 0, 0, 4, rng.randrange(16), rng.randrange(16))) for _ in inputs]
    # A move by 16 elements keeps the alignment, so the second run may take the plans of the first.
    moves = [[0] * count, *([rng.randrange(0, 49, step) for _ in inputs] for step in (16, 1))]
    is_resized = not is_brief and rng.random() < 0.15
    runs = [
        (
            [None if at is None else at + by for at, by in zip(starts, move)],
            rng.randint(0, 3),
            _changes(rng, shape) if is_resized and run else {},
        )
        for run, move in enumerate(moves[: 1 if is_brief else 3 if is_resized else rng.choice((1, 1, 2, 2, 3))])
    ]
    values = rng.choice(("whole", "whole", "rough", "special", "special"))
    mode = rng.choice(("lazy", "fused", "jit", "eager", *(["fused"] * 4 if is_brief else ["lazy", "hasty", "pieces"])))
    return Program(seed, tuple(inputs), tuple(runs), values, rng.random() < 0.5, rng.random() < 0.3, mode)


def is_fused(seed):
    """Tell whether the brief program of a seed keeps clear of the interpreter."""
    return _empty_program(seed, random.Random(seed), True).mode in ("fused", "jit")


def _attempt(line, made, names, room):
    """Run a line with NumPy. Return the class of its error, or None."""
    try:
        _execute(line, names)
        for x in [names[made]] if made else _arrays(names).values():
            require(x.size <= room)
            normal(x)
    except _MISFITS as error:
        return next(kind for kind in _MISFITS if isinstance(error, kind))
    return None


def generate(seed, is_brief=False):
    """Return the program of a seed. A line is kept if NumPy runs it on the arguments of every run, or refuses it."""
    rng = random.Random(seed)
    program = _empty_program(seed, rng, is_brief)
    room = max(MOST_ELEMENTS, 1.5 * prod(program.inputs[0][1]))

    def replayed(run):
        names = _names(program, np, None, *_arguments(program, np, run)[1])
        _execute("\n".join(program.lines), names)
        return names

    states = [replayed(run) for run in range(len(program.runs))]
    is_resized = any(changes for *_, changes in program.runs)
    steps = (ResizableSteps if is_resized else Steps)(rng, room, program.is_signed, program.mode == "jit", is_brief)
    wanted = 1 + (rng.random() < 0.1) if is_brief else rng.randint(2, 10)
    for _ in range(wanted + 20):
        if not wanted:
            break
        try:
            line, made, is_refusable = steps.draw(_arrays(states[0]))
        except _MISFITS:
            continue
        errors = {_attempt(line, made, names, room) for names in states}
        if errors == {None}:
            wanted -= 1
            # Later lines are written for one shape.
            is_varying = made and not is_resized and len({names[made].shape for names in states}) > 1
            lines = [f"read({made})", f"del {made}"] if is_varying else steps.aftermath(list(_arrays(states[0])))
            for names in states:
                _execute("\n".join(lines), names)
            program = program._replace(lines=(*program.lines, line, *lines))
            continue
        if len(errors) == 1 and errors <= set(_REFUSALS) and is_refusable:
            program = program._replace(lines=(*program.lines, f"with raises({errors.pop().__name__}): {line}"))
        for run, names in enumerate(states):
            names.pop(made, None)
            states[run] = names if made else replayed(run)
    return program


def _with_strangers(program):
    """Return the program for the accelerator, with those lines of `strangers` that leave it one right answer."""
    rng = random.Random(program.seed)
    program = program._replace(mode="lazy" if program.mode == "jit" else program.mode, large=rng.choice((2, 8, 40)))
    arrays = [f"v{number}" for number in range(len(program.inputs) + len(program.lines) // 2)]
    for _ in range(6):
        place = rng.randint(0, len(program.lines))
        longer = program._replace(lines=(*program.lines[:place], strangers.draw(rng, arrays), *program.lines[place:]))
        with suppress(*_MISFITS, NameError, AttributeError, pytest.fail.Exception):
            for x in _observe(longer, np):
                normal(x.values if isinstance(x, Estimate) else x)
            program = longer
    return program


def _observe(program, xp):
    """Return all that a user would see of the program's runs."""
    seen, rng = [], random.Random(program.seed)
    body = partial(_body, program, xp, None if program.mode == "jit" else seen)
    body = sr.jit(body) if program.mode == "jit" and xp is sr else body
    for run in range(len(program.runs)):
        memories, arguments = _arguments(program, xp, run)
        results, estimates = body(*arguments)
        results += memories if rng.random() < 0.5 else []
        del memories, arguments
        rng.shuffle(results)
        if rng.random() < 0.5 and xp is sr:
            sr.compute(*results)
        while results:
            seen.append(np.array(results.pop()))
        seen += [Estimate(np.array(x)) for x in estimates]
    return seen


def _fault(program, device, expected):
    """Return how a device departs from NumPy, or None."""
    try:
        with ExitStack() as stack:
            stack.enter_context(sr.default_device(device))
            stack.enter_context(taking(program.mode))
            if program.max_bytes:
                stack.enter_context(binding(program.max_bytes))
            if 0 < program.max_bytes < _INTERPRETED_BYTES:
                stack.enter_context(taking("fused"))
            if program.large:
                stack.enter_context(accelerated(device, program.large, program.seed))
            for found, wanted in zip(_observe(program, accel if program.large else sr), expected, strict=True):
                _compare(found, wanted, program.is_signed)
    except (Exception, pytest.fail.Exception) as error:
        return error
    return None


def _compare(found, wanted, is_signed):
    if is_estimate := isinstance(wanted, Estimate):
        found, wanted = found.values, wanted.values
    assert (found.dtype, found.shape) == (wanted.dtype, wanted.shape)
    if is_estimate:
        unit = np.finfo(wanted.dtype).eps * np.abs(wanted).max(initial=8)
        np.testing.assert_allclose(found, wanted, rtol=0, atol=_TOLERANCE * unit)
        return
    for part in (np.real, np.imag)[: 1 + (found.dtype.kind == "c")]:
        ours, theirs = part(found), part(wanted)
        np.testing.assert_array_equal(ours, theirs)
        if is_signed and ours.dtype.kind == "f":
            np.testing.assert_array_equal(np.signbit(ours[ours == 0]), np.signbit(theirs[ours == 0]), "signs of zeros")


def _report(program, device, fault):
    """Drop every line that the fault does not need, and describe what is left."""
    for number in reversed(range(len(program.lines))):
        shorter = program._replace(lines=program.lines[:number] + program.lines[number + 1 :])
        try:
            found = _fault(shorter, device, _observe(shorter, np))
        except (*_MISFITS, NameError, pytest.fail.Exception):
            continue  # NumPy needs that line
        if type(found) is type(fault):
            program, fault = shorter, found
    return f"seed {program.seed} on {device}: {fault!r}\n{program}"


def _fault_across_seams(program, device, expected):
    """Begin with a binding that cuts the first input into about 16 parts, and widen it while there are too many."""
    dtype, shape = program.inputs[0]
    part = max(256, 1 << (prod(shape) * np.dtype(dtype).itemsize // 16).bit_length())
    while True:
        # A real binding need not be a power of two.
        program = program._replace(max_bytes=part if program.seed % 4 else 2 * part - 256)
        fault = _fault(program, device, expected)
        if not (isinstance(fault, MemoryError) and "bindings" in str(fault)):
            return program, fault
        part *= 2


def check(seed, devices, is_brief=False, has_seams=False, is_accelerated=False):
    """Return a report for each device on which the program of `seed` goes wrong."""
    with warnings.catch_warnings(action="ignore"):
        program = generate(seed, is_brief)
        program = _with_strangers(program) if is_accelerated else program
        expected = _observe(program, np)
        runs = {
            device: _fault_across_seams(program, device, expected)
            if has_seams
            else (program, _fault(program, device, expected))
            for device in devices
        }
        return {device: _report(run, device, fault) for device, (run, fault) in runs.items() if fault}
