"""Chooses the cases that run of a test that is marked `sampled`.

The cases are a product of axes: one for each `parametrize`, one for each dtype and one for the device. At `--depth` 1,
2 or 3, the sample has every value, every pair or every triple of values from different axes on a shader device.

The library makes the same graph on every device, so at depth 1 the shader devices take its cases in turn, and a test of
one case runs on one of them. Of its dtypes, they take each kind and each width. The marker may name axes whose
combinations all run at any depth: `sampled("device")` reaches every device, and `sampled("name device", "source
result")` runs every name on each, and every pair of dtypes.

Emulated float64 takes seconds to compile, so at depth 1 such a case runs only where no other covers as much.

`cpu` compiles nothing, so it has a sample of its own, with every dtype, and each value with each kind of dtype.
"""

import random
from collections import defaultdict
from itertools import combinations

import numpy as np


def _axes(item):
    """Return the names of the parameters on each axis."""
    params, given = item.callspec.params, [mark.args[0] for mark in item.iter_markers("parametrize")]
    rows = [names.replace(",", " ").split() if isinstance(names, str) else names for names in given]
    axes = [axis for row in rows if (axis := tuple(name for name in row if not isinstance(params[name], np.dtype)))]
    return axes + [(name,) for name in params if not any(name in axis for axis in axes)]


def _device(item):
    return item.callspec.params.get("device", item.callspec.params.get("shader_device"))


def _label(value):
    return value.char if isinstance(value, np.dtype) else repr(value)  # a dtype's repr is slow


def _features(item, axes, depth, is_cpu):
    """Return what a case covers."""
    params, marker = item.callspec.params, item.get_closest_marker("sampled")
    values = {axis[0].removeprefix("shader_"): (axis, *(_label(params[name]) for name in axis)) for axis in axes}
    kinds = {name: (name, value.kind) for name, value in params.items() if isinstance(value, np.dtype)}
    found = {tuple(map(values.__getitem__, names.split())) for names in marker.args}
    if is_cpu:
        found |= set(combinations((values | kinds).values(), 2))
    if is_cpu or depth > 1:
        return found | set(combinations(values.values(), min(depth, len(values))))
    widths = {(name, params[name].itemsize) for name in kinds}
    return found | widths | {*(values | kinds | {"device": "any"}).values()}


def left_out(items, depth):
    """Return the cases that add nothing to the sample. The choice is the same in every process."""
    groups = defaultdict(list)
    for item in items:
        if item.get_closest_marker("sampled"):
            groups[item.nodeid.partition("[")[0], _device(item) == "cpu"].append(item)
    dropped = set()
    for (name, is_cpu), group in groups.items():
        random.Random(name).shuffle(group)
        axes = _axes(group[0])
        features = {item: _features(item, axes, depth, is_cpu) for item in group}
        covered, devices = set(), set(map(_device, group))
        slow = {item: features.pop(item) for item in group if depth == 1 and _is_emulated(item)}
        for left in filter(None, (features, slow)):
            _take_out_sample(left, covered, devices)
            dropped.update(left)
    return dropped


def _is_emulated(item):
    dtypes = [value for value in item.callspec.params.values() if isinstance(value, np.dtype)]
    return _device(item) in ("webgpu-baseline", "webgl") and any(dtype.char in "dD" for dtype in dtypes)


def _take_out_sample(left, covered, devices):
    """Remove from `left` the cases that add to `covered`, those that add most first."""
    reached = set()
    for least in range(max(map(len, left.values())), 0, -1):
        for needs_new_device in (True, False)[reached == devices :]:
            for item, features in list(left.items()):
                if len(features - covered) >= least and not (needs_new_device and _device(item) in reached):
                    covered |= left.pop(item)
                    reached.add(_device(item))
