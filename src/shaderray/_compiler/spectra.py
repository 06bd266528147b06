"""Schedules an FFT, a pass for each factor of its length."""

from math import prod

from shaderray._compiler.schedule import Schedule
from shaderray._kernels.fft import LARGEST_RADIX, Pass, fft_kernel


def radices(length: int) -> list[int] | None:
    """Return the factors of `length` for the passes, or None if one would be too large."""
    found = []
    for radix in (4, *range(2, LARGEST_RADIX + 1)):
        while length % radix == 0:
            found.append(radix)
            length //= radix
    return found if length == 1 else None


def schedule_fft(schedule: Schedule, position: int) -> int:
    record, target = schedule.graph[position], schedule.target
    size, length, dtype = prod(record.shape), record.shape[-1], record.dtype
    source, twiddles, done = schedule.rows_of(record.edges[0]), schedule.buffers[record.edges[1].source], 1
    # A butterfly has too many operations to inline when they are emulated.
    has_butterflies = not target.draws and (dtype.itemsize == 8 or target.float64)
    for radix in radices(length) or []:
        butterfly = radix if has_butterflies and radix in (2, 4) else 0
        program, inputs, parameters = source.program()
        sizes = {"size": size, "length": length, "done": done, "radix": radix}
        spec = Pass(
            program, dtype, butterfly, record.attr and butterfly == 4, *map(parameters.add, sizes, sizes.values())
        )
        threads = size // radix if butterfly else None
        out = schedule.fill(fft_kernel(spec, target), size, dtype, [*inputs, twiddles], parameters, threads)
        source, done = schedule.rows_in(out, dtype, size // length, length), done * radix
    return out
