"""Runs a long loop over changing shapes, and measures what its process then holds."""

import gc
from random import Random

import numpy as np
import psutil

import shaderray as sr
from shaderray._runtime import pool


def _mixed_operations(size, total, step):
    """Do twenty operations."""
    x = sr.asarray(np.arange(2 * size, dtype="f4")).reshape(2, size)
    y = sr.where(x > 3, x * 2, -x)
    y[1, 1:] += x[0, :-1]
    rows = y[sr.asarray(np.array([1, 0, 1], "i4"))]
    z = sr.concatenate([rows, y]).T.sum(axis=0)
    step(total, z.max())
    assert z[0].item() == z[2].item()


def memory_levels(name, full):
    """Return the bytes in use, idle bytes, objects and resident bytes, after each of two runs of the loop.

    With --full every size is new, in a shuffled order, so that the first run makes the templates for all ranges.
    Without it the sizes come round again: it takes thousands of new ones to fill every cache.
    """
    gc.disable()
    pool._IDLE_BYTES = (1 << 22, 1 << 22)
    sizes = iter(Random(0).sample(range(1000, 11000), 10000) if full else [*range(1000, 1030)] * 7)
    levels, process = [], psutil.Process()
    with sr.default_device(name) as device:
        total, step = sr.asarray(np.zeros((), "f4")), sr.jit(lambda total, x: total.__iadd__(x))
        for turns in (5000, 5000) if full else (90, 120):
            for _ in range(turns):
                _mixed_operations(next(sizes), total, step)
            sr.synchronize()
            idle = device._backend.pool.idle_bytes
            swept = len(device._backend.excerpts) + len(getattr(device._backend.interpreter, "_residents", []))
            assert swept < 2000  # these lists rise and fall
            levels.append((sr.stats().bytes_in_use, idle, len(gc.get_objects()) - swept, process.memory_info().rss))
    return levels
