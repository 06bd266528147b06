"""Tallies the time that kernels take, while a profile is open."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from shaderray._compiler.plan import Plan
from shaderray._runtime.pool import Storage
from shaderray._runtime.process import fork_safe_lock


@dataclass(slots=True)
class KernelTime:
    """The launches of one kernel on arrays of one size. `seconds` and `bytes` are their totals."""

    name: str
    source: str
    launches: int = 0
    seconds: float = 0.0
    bytes: int = 0


class Profile:
    """Prints as a table. `kernels` has the `name`, `source`, `launches`, `seconds` and `bytes` of each row."""

    def __init__(self) -> None:
        self._rows: dict[tuple[object, str, int], KernelTime] = {}

    @property
    def kernels(self) -> list[KernelTime]:
        with _lock:
            return sorted(self._rows.values(), key=lambda row: -row.seconds)

    def __repr__(self) -> str:
        rows = self.kernels
        total = KernelTime("in all", "")
        for row in rows:
            _add(total, row.launches, row.seconds, row.bytes)
        lines = [f"{'ms':>10} {'share':>6} {'launches':>8} {'ms each':>9} {'bytes each':>14} {'GB/s':>7}  kernel"]
        lines += [_line(row, total.seconds) for row in rows]
        lines.append(_line(total, total.seconds) if rows else "no kernel ran; sr.compute starts pending work")
        return "\n".join(lines)


def _line(row: KernelTime, whole: float) -> str:
    share, rate = (row.seconds / whole, row.bytes / row.seconds) if row.seconds else (0.0, 0.0)
    return (
        f"{1e3 * row.seconds:10.3f} {share:6.0%} {row.launches:8} {1e3 * row.seconds / row.launches:9.4f} "
        f"{row.bytes // row.launches:14,} {rate / 1e9:7.1f}  {row.name}"
    )


def _add(row: KernelTime, launches: int, seconds: float, nbytes: int) -> None:
    row.launches += launches
    row.seconds += seconds
    row.bytes += nbytes


_lock = fork_safe_lock()
open_profiles: list[Profile] = []


@contextmanager
def recording() -> Iterator[Profile]:
    profile = Profile()
    with _lock:
        open_profiles.append(profile)
    try:
        yield profile
    finally:
        with _lock:
            open_profiles.remove(profile)


def record(backend: object, plan: Plan, storages: Sequence[Storage], times: Sequence[float]) -> None:
    """Add the time of each of a plan's launches to every open profile."""
    with _lock:
        for launch, seconds in zip(plan.launches, times, strict=True):
            nbytes = sum(storages[buffer].nbytes for buffer in set(launch.buffers))
            name = launch.kernel.name if launch.is_counted else f"range check: {launch.kernel.name}"
            key, moved = (backend, name + launch.kernel.source, nbytes), round(nbytes * launch.share)
            for profile in open_profiles:
                _add(profile._rows.setdefault(key, KernelTime(name, launch.kernel.source)), 1, seconds, moved)
