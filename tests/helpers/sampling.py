"""Chooses the cases that run of a test that is marked `sampled`.

The cases are a product of axes: one for each `parametrize`, and one for the device. At `--depth` 1, 2 or 3, the sample
has every value, every pair or every triple of values from different axes on a shader device. The marker may name axes
whose combinations all run at any depth, as in `sampled("name device", "source result")`.

`cpu` compiles nothing, so it has a sample of its own, which also pairs each value with each kind of dtype.
"""

import random
from collections import defaultdict
from itertools import combinations

import numpy as np


def _axes(item):
    """Return the names of the parameters on each axis."""
    given = [mark.args[0] for mark in item.iter_markers("parametrize")]
    axes = [tuple(names.replace(",", " ").split() if isinstance(names, str) else names) for names in given]
    return axes + [(name,) for name in item.callspec.params if not any(name in axis for axis in axes)]


def _label(value):
    return value.char if isinstance(value, np.dtype) else repr(value)  # a dtype's repr is slow


def _features(item, axes, depth, is_cpu):
    """Return what a case covers."""
    params = item.callspec.params
    values = {axis[0].removeprefix("shader_"): (axis, *(_label(params[name]) for name in axis)) for axis in axes}
    found = set(combinations(values.values(), min(depth, len(values))))
    found |= {tuple(map(values.__getitem__, names.split())) for names in item.get_closest_marker("sampled").args}
    if is_cpu:
        kinds = {name: (name, value.kind) for name, value in params.items() if isinstance(value, np.dtype)}
        found |= set(combinations((values | kinds).values(), 2))
    return found


def left_out(items, depth):
    """Return the cases that add nothing to the sample. The choice is the same in every process."""
    groups = defaultdict(list)
    for item in items:
        if item.get_closest_marker("sampled"):
            groups[item.nodeid.partition("[")[0], item.callspec.params.get("device") == "cpu"].append(item)
    dropped = set()
    for (name, is_cpu), group in groups.items():
        random.Random(name).shuffle(group)
        axes = _axes(group[0])
        covered, left = set(), {item: _features(item, axes, depth, is_cpu) for item in group}
        for least in range(max(map(len, left.values())), 0, -1):  # those that add most go first
            for item, features in list(left.items()):
                if len(features - covered) >= least:
                    covered |= left.pop(item)
        dropped.update(left)
    return dropped
