"""Measures that the schedules share when they deal work to threads."""

from shaderray._compiler.limits import SMALL as SMALL
from shaderray._compiler.symbolic import maximum, minimum
from shaderray._kernels.team import MOST_LEVELS
from shaderray._shader.control import Cost

THREADS = 1 << 18  # enough to fill a large GPU
LARGE = 1 << 22  # elements; this much work is worth a shader for its own size of team
_THREAD_TURNS = 56_000  # of all loops together: software drivers end a thread at 65,535
_MOST_LOADS = 256  # in one thread of a kernel that rereads
_UNROLLED_SIZE = 1200  # instructions; past this, arithmetic and not memory sets the pace
_HELD_SIZE, _MOST_HELD = 7000, 36  # instructions and elements of a thread that holds its share of a row


def ceil_divide(a: int, b: int) -> int:
    return -(-a // b)


def power_below(number: int) -> int:
    """Return the largest power of two that does not pass `number`, or 1."""
    return 1 << maximum(number, 1).bit_length() - 1


def power_above(number: int) -> int:
    return 1 << maximum(number - 1, 0).bit_length()


def team_levels(members: int) -> int:
    """Return the levels of the smallest team that has as many members, or of the largest."""
    return minimum(maximum(members - 1, 0).bit_length(), MOST_LEVELS)


def copies(cost: Cost) -> int:
    """Return how many times a program's code may be repeated in a shader: a power of two."""
    return 1 if cost.loops else power_below(_UNROLLED_SIZE // max(cost.size, 1))


def most_turns(cost: Cost) -> int:
    """Return how many times one thread may run a program."""
    return _THREAD_TURNS // (cost.turns + 2)


def may_reread(cost: Cost) -> bool:
    """Tell whether a program's loops are short enough for a scan, a sort, a search or an FFT to load through it."""
    return most_turns(cost) >= _MOST_LOADS


def most_held(cost: Cost) -> int:
    """As `copies`, where more of them save whole passes through memory."""
    return 1 if cost.loops else max(1, min(_HELD_SIZE // max(cost.size, 1), _MOST_HELD))
