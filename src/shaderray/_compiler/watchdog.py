"""Keeps launches short. A desktop driver resets a GPU that does not answer for 2 seconds.

Times are estimated for a small integrated GPU, whatever the device, so that a plan is the same everywhere.
"""

from collections.abc import Sequence
from itertools import pairwise

from shaderray._compiler.linear import Linear
from shaderray._compiler.parameters import Parameters
from shaderray._compiler.sizing import ceil_divide, power_below
from shaderray._compiler.symbolic import maximum
from shaderray._kernels.kernel import Kernel
from shaderray._shader.ir import HEADER_WORDS
from shaderray._shader.memory import WORKGROUP_SIZE
from shaderray._shader.work import ANY, LINE_BYTES, Totals

INSTRUCTIONS_A_SECOND, BYTES_A_SECOND, CORES = 200e9, 16e9, 8
LONGEST = 1.0  # seconds, of a launch and of a submission; the other half of the watchdog's time is the margin
TICKS = 10**15  # in a second; times are whole numbers, as symbols are

# A workgroup cannot be split, and has just one core. Schedules keep a thread below this, by more passes.
THREAD_INSTRUCTIONS = int(LONGEST * INSTRUCTIONS_A_SECOND / CORES / WORKGROUP_SIZE)

_LARGE_CORES = 132  # pieces are multiples of a large GPU's cores, and if they can be, of the workgroups that fill them


def thread_work(kernel: Kernel, words: Sequence[Linear]) -> Totals:
    """Return the most that a thread does, given the words after the launch's header."""
    known = [ANY if word.terms else (word.constant & 0xFFFFFFFF,) * 2 for word in words]
    return kernel.work.totals([ANY] * HEADER_WORDS + known)


def workgroup_ticks(kernel: Kernel, parameters: Parameters) -> int:
    """Return the time that each workgroup adds to a launch."""
    instructions, accesses, moved, _ = thread_work(kernel, parameters.words)
    if parameters.crosses_memory:
        moved = accesses * LINE_BYTES
    return kernel.threads * (
        instructions * round(TICKS / INSTRUCTIONS_A_SECOND) + moved * round(TICKS / BYTES_A_SECOND)
    )


def pieces(workgroups: int, ticks_each: int, draws: bool, threads: int) -> list[tuple[int, int]]:
    """Cut a launch's workgroups into ranges that are each short enough. Return the start and the stop of each."""
    longest = int(LONGEST * TICKS)
    if workgroups * ticks_each <= longest:
        return [(0, workgroups)]
    most = maximum(longest // ticks_each, 1)
    if draws:  # a draw is a rectangle, and a texture's rows hold a power of two of texels
        size = power_below(most)
    else:
        resident = 3 if 2 * threads <= WORKGROUP_SIZE else 2  # of a kernel with many registers, on one core
        unit = next((k * _LARGE_CORES for k in range(resident, 0, -1) if k * _LARGE_CORES <= most), 1)
        waves = ceil_divide(workgroups, unit)
        size = ceil_divide(waves, ceil_divide(waves, most // unit)) * unit
    return list(pairwise([*(number * size for number in range(ceil_divide(workgroups, size))), workgroups]))
