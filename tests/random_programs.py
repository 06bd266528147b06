"""Random whole programs, each made from a seed and compared with NumPy.

    python tests/random_programs.py 20000 --first 0 --devices cpu webgpu --processes 8

A program is Python text, so that one which fails can be cut down and printed. Its floats are whole numbers, small
enough for every order of summing to give the same bits.
"""

import argparse
import multiprocessing
import random
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from math import prod
from typing import NamedTuple

import numpy as np

import shaderray as sr

from program_steps import Steps, require, require_room
from support import DEVICES, DTYPES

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


class Program(NamedTuple):
    seed: int
    inputs: tuple  # (dtype, shape) of v0, v1 ...
    runs: tuple  # for each: the inputs' offsets, and the number s
    lines: tuple
    is_jitted: bool

    def __str__(self):
        return "\n".join([f"# {self._replace(lines=())!r}", *self.lines])


def _arguments(program, xp, run):
    """Return the inputs' memories, and the arguments that lie in them."""
    offsets, number = program.runs[run]
    rng, memories, views = np.random.default_rng([program.seed, run]), [], []
    for (dtype, shape), offset in zip(program.inputs, offsets):
        kind, size = np.dtype(dtype).kind, prod(shape)
        real, imaginary = rng.integers(0 if kind in "bu" else -3, 4, (2, size + (0 if offset is None else _SPARE)))
        memories.append(xp.asarray((real + 1j * imaginary if kind == "c" else real).astype(dtype)))
        views.append(memories[-1][offset:][:size].reshape(shape))
    return memories, [number, *views]


def _names(xp, seen, number, *arrays):
    """Return what a program's text may use. What it reads goes to `seen`, unless that is None."""
    names = {f"v{k}": x for k, x in enumerate(arrays)} | {"xp": xp, "s": number}
    names["read"] = lambda x: seen is None or seen.append(np.array(x))
    if xp is np:
        # NumPy itself can go wrong when the two sides of an assignment overlap with different steps.
        return names | {"compute": lambda *arrays: None, "apart": np.copy, "exact": require}
    return names | {"compute": sr.compute, "apart": lambda x: x, "exact": lambda x, *bounds: x}


def _arrays(names):
    return {name: x for name, x in names.items() if name.startswith("v")}


def _execute(line, names):
    exec(line, names)
    if names["xp"] is np:
        for x in _arrays(names).values():
            require(x)
            require_room(x.size)


def _body(program, xp, seen, *arguments):
    names = _names(xp, seen, *arguments)
    for line in program.lines:
        _execute(line, names)
    return list(_arrays(names).values())


def _shape(rng, is_large):
    while True:
        shape = tuple(rng.choices(_LARGE_SIDES if is_large else _SMALL_SIDES, k=rng.choice((1, 2, 2, 2, 3, 3, 4))))
        if is_large << 14 <= prod(shape) <= 1 << 16:
            return shape


def generate(seed):
    """Return the program of a seed. A line is kept if NumPy runs it, and exactly, on the arguments of every run."""
    rng = random.Random(seed)
    shape, dtypes = _shape(rng, rng.random() < 0.4), [*map(str, DTYPES), *["float32", "int32"] * 3]
    dtype, count = rng.choice(dtypes), rng.randint(1, 3)
    inputs = [
        (dtype if rng.random() < 0.7 else rng.choice(dtypes), shape[:: rng.choice((1, -1))]) for _ in range(count)
    ]
    starts = [rng.choice((None, 0, 0, 1, 2, 4, 7)) for _ in inputs]
    # A move by 16 elements keeps the alignment, so the second run may take the plans of the first.
    moves = [[0] * count, *([rng.randrange(0, 49, step) for _ in inputs] for step in (16, 1))][: rng.randint(1, 3)]
    runs = [([None if at is None else at + by for at, by in zip(starts, move)], rng.randint(0, 3)) for move in moves]
    program = Program(seed, tuple(inputs), tuple(runs), (), rng.random() < 0.25)

    def replay():
        states = [_names(np, None, *_arguments(program, np, run)[1]) for run in range(len(runs))]
        for names in states:
            for line in program.lines:
                exec(line, names)
        return states

    states, steps = replay(), Steps(rng)
    for _ in range(rng.randint(2, 16)):
        try:
            lines = steps.draw(_arrays(states[0]))
            for names in states:
                for line in lines:
                    _execute(line, names)
        except (ArithmeticError, IndexError, TypeError, ValueError):
            states = replay()
        else:
            program = program._replace(lines=(*program.lines, *lines))
    return program


def _observe(program, xp):
    """Return all that a user would see of the program's runs."""
    seen, rng = [], random.Random(program.seed)
    body = partial(_body, program, xp, None if program.is_jitted else seen)
    body = sr.jit(body) if program.is_jitted and xp is sr else body
    for run in range(len(program.runs)):
        memories, arguments = _arguments(program, xp, run)
        results = body(*arguments)
        results += memories if rng.random() < 0.5 else []
        del memories, arguments
        rng.shuffle(results)
        if rng.random() < 0.5 and xp is sr:
            sr.compute(*results)
        while results:
            seen.append(np.array(results.pop()))
    return seen


def _fault(program, device):
    """Return how a device departs from NumPy, or None."""
    expected = _observe(program, np)
    try:
        with sr.default_device(device):
            for found, wanted in zip(_observe(program, sr), expected, strict=True):
                np.testing.assert_array_equal(found, wanted, strict=True)
    except Exception as error:
        return error
    return None


def _shortened(program, device):
    for number in reversed(range(len(program.lines))):
        shorter = program._replace(lines=program.lines[:number] + program.lines[number + 1 :])
        try:
            program = shorter if _fault(shorter, device) else program
        except (ArithmeticError, IndexError, NameError, TypeError, ValueError):
            continue  # NumPy needs that line
    return program


def check(seed, devices):
    """Return a report for each device on which the program of `seed` goes wrong."""
    with warnings.catch_warnings(action="ignore"):
        program = generate(seed)
        failed = {device: _shortened(program, device) for device in devices if _fault(program, device)}
        return [f"seed {seed} on {device}: {_fault(short, device)!r}\n{short}" for device, short in failed.items()]


def main():
    parser = argparse.ArgumentParser(description="Compare random programs with NumPy.")
    parser.add_argument("count", type=int)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--devices", nargs="+", default=DEVICES)
    parser.add_argument("--processes", type=int, default=1)
    options, faults = parser.parse_args(), 0
    seeds = range(options.first, options.first + options.count)
    with ProcessPoolExecutor(options.processes, multiprocessing.get_context("spawn")) as pool:
        for done, reports in enumerate(pool.map(partial(check, devices=options.devices), seeds), 1):
            faults += len(reports)
            for report in reports:
                print(report, end="\n\n", flush=True)
            if done % 100 == 0 or done == options.count:
                print(f"{done} programs, {faults} faults", flush=True)
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
