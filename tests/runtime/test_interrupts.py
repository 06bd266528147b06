"""Ctrl-C leaves every array right, wherever it strikes."""

import dis
import signal
import sys
import time
from functools import cache
from itertools import count

import numpy as np
import pytest

import shaderray as sr
from shaderray._runtime.interpreter import _ARENA_BYTES

from children import finish, start
from paths import taking
from support import DEVICES, assert_same, moderate
from systems import on_posix

DATA = moderate(64, "i4")


@cache
def _unguarded(code):
    """Return the offsets at which a `with` block is being entered or left. Python takes no signal there."""
    steps, found = list(dis.get_instructions(code)), set()
    for number, step in enumerate(steps):
        if [("CONST" in each.opname, each.argrepr) for each in steps[number : number + 3]] == [(True, "None")] * 3:
            first = number - 1 - (steps[number - 2].opname == "SWAP")  # from 3.14, a returned value takes two
            found.update(each.offset for each in steps[first : number + 5])
        if step.opname == "NOP":  # what is left of `try:`, which belongs to no block
            found.add(step.offset)
    return found


class Interrupter:
    """Raises KeyboardInterrupt once in each run, at the first line, or bytecode, at which it has not yet done so."""

    def __init__(self, at_bytecodes):
        self._event, self.struck = "opcode" if at_bytecodes else "line", set()

    def _trace(self, frame, event, _):
        if "shaderray" not in frame.f_globals.get("__name__", ""):
            return None
        frame.f_trace_opcodes = self._event == "opcode"
        if event == self._event:
            place = frame.f_code, frame.f_lasti
            if event == "opcode":  # each caller counts apart, and so does a second turn of a loop
                place += frame.f_back.f_code, frame.f_back.f_lasti
                place, _ = (place, place in self._passed), self._passed.add(place)
            if place not in self.struck and frame.f_lasti not in _unguarded(frame.f_code):
                self.struck.add(place)
                raise KeyboardInterrupt
        return self._trace

    def run(self, action):
        self._passed, earlier = set(), sys.gettrace()
        sys.settrace(self._trace)
        try:
            action()
        except KeyboardInterrupt as interrupt:
            return interrupt
        finally:
            sys.settrace(earlier)


def _is_one_of(found, *choices):
    return any(all(map(np.array_equal, found, choice)) for choice in choices)


def plan_with_updates(turn):
    def program(x):
        head = x[:4] * 2 + 1
        x[1:9] += turn % 3 + 1
        x[5:30] *= 3
        return x, head, x[::-1] + 1

    ours, theirs = program(sr.asarray(DATA)), program(DATA.copy())
    yield lambda: (sr.compute(ours[0], ours[2]), np.asarray(ours[0]))
    for x in (ours[0], theirs[0]):
        x[1:9] += 5
    for x, expected in zip(ours, theirs):
        assert_same(x, expected)


def write(turn):
    x, y = sr.asarray(DATA), sr.asarray(DATA[::-1].copy())
    yield lambda: x.__setitem__(..., y)
    y[1:9] += 5
    sr.compute(y)
    assert _is_one_of([np.asarray(x)], [DATA], [DATA[::-1]])


def _step(x, y, by):
    x[1:9] += by
    y[5:30] += x[:25]


_jitted_step = sr.jit(_step)


def jitted_updates(turn):
    x, y, after = sr.asarray(DATA), sr.asarray(DATA), (DATA.copy(), DATA.copy())
    _step(*after, turn % 2 + 1)
    yield lambda: _jitted_step(x, y, turn % 2 + 1)
    found = np.asarray(x), np.asarray(y)
    assert _is_one_of(found, (DATA, DATA), after)
    _jitted_step(x, y, 2)
    _step(*found, 2)
    assert _is_one_of((np.asarray(x), np.asarray(y)), found)


def transfers_and_freeing(turn):
    x, large = sr.asarray(DATA), np.full(1 << 18, turn, "i4")
    sr.compute(y := x + 1)
    del x
    yield lambda: (sr.free_memory(), sr.asarray(large))
    assert_same(y, DATA + 1)
    assert_same(sr.asarray(large)[-9:], large[-9:])


def streak(turn):
    """Each step is queued as it is called, and the arena fills up on the way."""
    x, states = sr.asarray(DATA), [DATA.copy()]
    steps = [
        lambda x: x[1:9].__iadd__(x[:8]),
        lambda x: x.__setitem__(3, x[4] * x[5]),
        lambda x: x.__setitem__(7, int(x[2]) + int(x[7]) % 5),
        lambda x: x.__setitem__(2, x[2] + x[7]),
    ]
    for step in steps:
        step(state := states[-1].copy())
        states.append(state)
    with taking("eager"):
        kept = x + 1 + 1
        if interpreter := x.device._backend.interpreter:
            interpreter._top = max(interpreter._top, _ARENA_BYTES - 64)
        yield lambda: [step(x) for step in steps]
        elements, found = [int(x[k]) for k in (2, 3, 7)], np.asarray(x + 0)
        assert _is_one_of([found], *[[state] for state in states])
        assert elements == found[[2, 3, 7]].tolist()
        assert_same(kept, DATA + 2)


def profiled_update(turn):
    x, expected = sr.asarray(DATA), DATA.copy()
    x[1:9] += 5
    expected[1:9] += 5
    with sr.profile():
        yield lambda: sr.compute(x)
    assert_same(x, expected)


@pytest.mark.sampled("device")
@pytest.mark.parametrize(
    "case", [plan_with_updates, write, jitted_updates, transfers_and_freeing, streak, profiled_update]
)
def test_an_interrupt_at_any_place_leaves_arrays_right_and_leaks_nothing(device, case, full):
    """A case yields what to interrupt, and then checks its arrays while the traceback still holds every frame."""
    for turn in range(3):
        for action in case(turn):
            action()
    del action
    interrupter, in_use = Interrupter(at_bytecodes=full), sr.stats().bytes_in_use
    pool = device._backend.pool
    for turn in count():
        for action in case(turn):
            interrupt = interrupter.run(action)
        if interrupt is None:
            break
        del action, interrupt
        assert not device._backend.lock._is_owned()
        assert sr.stats().bytes_in_use <= in_use
        assert pool.bytes_in_use == sum(storage.nbytes for storage in pool._lent.values())
        assert pool._owned == {*pool._idle, *pool._lent.values()}
    assert len(interrupter.struck) > 20


@on_posix("a way to send SIGINT to one process")
def test_real_signals_stop_a_loop_and_leave_its_array_right():
    """Most of them come while the driver is waited for."""
    child = start(
        f"""
        import signal, numpy as np, shaderray as sr
        signal.signal(signal.SIGINT, signal.default_int_handler)

        def turn():
            x[1:] += 1
            return x[-1].item()

        for name in {DEVICES}:
            x = sr.asarray(np.zeros(1 << 18, "i4"), device=name)
            for _ in range(8):
                done = turn()
                try:
                    print(flush=True)
                    for _ in range(50_000):
                        done = turn()
                    raise SystemExit("the signal was swallowed")
                except KeyboardInterrupt:
                    found = np.asarray(x)
                assert found[0] == 0 and found[1:].min() == found.max() and found[1] - done in (0, 1)
        print("right")
        """
    )
    for number in range(8 * len(DEVICES)):
        assert child.stdout.readline() == "\n", finish(child)
        time.sleep(0.01 + 0.0003 * number)
        child.send_signal(signal.SIGINT)
    assert finish(child) == "right\n"
