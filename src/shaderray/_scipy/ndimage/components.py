"""Connected components.

The mask gets an empty border and is taken as one line, on which a neighbour is a fixed step away. Runs of true elements
are the nodes of a graph, numbered from 1 in C order, and each first contact of two runs is an edge. In each round
every tree is hung below its lowest neighbour, and then flattened. Any two rounds at least halve the number of trees.
"""

from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shaderray._array import build
from shaderray._array.arguments import unless
from shaderray._array.conversion import from_host
from shaderray._array.macros import macro
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._compiler.limits import require_countable
from shaderray._graph.dtypes import BOOL, INT32, supported
from shaderray._graph.node import in_use
from shaderray._graph.tracing import hiding
from shaderray._graph.view import Shape, contiguous_strides
from shaderray._numpy.algorithms import scan
from shaderray._numpy.indexing.gather import pick
from shaderray._numpy.indexing.masks import true_places
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.manipulation.joining import concatenate, place
from shaderray._numpy.manipulation.padding import pad_to
from shaderray._numpy.math.arithmetic import bitwise_or, maximum, minimum
from shaderray._numpy.reductions.reduce import fold
from shaderray._scipy.ndimage.arguments import Output, host_mask, is_array, real_image
from shaderray._scipy.ndimage.groups import folded_at
from shaderray._scipy.ndimage.structures import neighbourhood
from shaderray._scipy.ndimage.windows import stored, tap

_DOUBLINGS = 3  # a launch that flattens trees follows 2**3 parents
_JUMPS, _ROUNDS = 2, 5  # such launches in a round; and rounds before a wait, where atomics make them cheap
_NO_NODE = np.iinfo(np.int32).max  # a minimum spends no atomic on this


class _Forest(NamedTuple):
    runs: Array  # for each element, or 0
    roots: Array  # for each run
    last: Array  # the number of the last run; `roots` may be longer


def is_hidden(x: Array) -> bool:
    return hiding(in_use(x._cell).node) is not None


def _rounded_up(count: int) -> int:
    """Keep to a few sizes, so that other images find the same plans."""
    unit = 1 << max(count.bit_length() - 2, 6)
    return (count // unit + 1) * unit


def _shifted(line: Array, step: int) -> Array:
    """Return the element `step` further on, or False."""
    piece = line[step:] if step > 0 else line[: max(line.size + step, 0)]
    return place(piece, (max(-step, 0),), build.constant(False, BOOL, line.device), line.shape)


@macro
def _first_contacts(line: Array, steps: Shape, has_runs: bool) -> Array:
    """Tell which elements touch a run at one of `steps`, unless the element before them touches that run too."""
    contacts, at = [], {step + k: _shifted(line, step + k) for step in (0, *steps) for k in (-1, 0)}
    for step in steps:
        is_known = at[-1] if step + 1 in steps else at[-1] & at[step - 1]
        contacts.append(at[step] & ~is_known if has_runs else at[step])
    return line & reduce(bitwise_or, contacts)


@macro
def _merged(parents: Array, near: Array, far: Array, jumps: int) -> Array:
    ends = pick(parents, 0, near), pick(parents, 0, far)
    parents = folded_at(minimum, parents, maximum(*ends), where(ends[0] == ends[1], _NO_NODE, minimum(*ends)))
    for _ in range(jumps):
        ancestors = parents = stored(parents)
        for _ in range((1 << _DOUBLINGS) - 1):
            ancestors = pick(parents, 0, ancestors)
        parents = ancestors
    return stored(parents)


def _roots(count: int, near: Array, far: Array) -> Array:
    """Return the lowest node in the component of each. A trace cannot wait, so it plans for the worst case."""
    parents = build.iota(count, near.device)
    if is_hidden(far):
        for _ in range(2 * count.bit_length()):
            parents = _merged(parents, near, far, -(-count.bit_length() // _DOUBLINGS))
        return parents
    while True:
        for _ in range(_ROUNDS if near.device._backend.target.language == "wgsl" else 1):
            parents = _merged(parents, near, far, _JUMPS)
        if not fold("bitwise_or", pick(parents, 0, near) != pick(parents, 0, far), (0, 1)):
            return parents


def _forest(name: str, mask: Array, offsets: NDArray[Any], seeds: Array | None = None) -> _Forest:
    """`offsets` has a row for each neighbour, and so for its opposite. Runs that hold `seeds` are joined to node 0."""
    device, corner = mask.device, abs(offsets).max(axis=0, initial=1).tolist()
    shape = tuple(size + 2 * reach for size, reach in zip(mask.shape, corner))
    every = set((offsets @ contiguous_strides(shape)).tolist())
    has_runs = -1 in every
    steps = tuple(sorted(step for step in every if step < -has_runs))

    def lined(x: Array) -> Array:
        return stored(place(x, corner, build.constant(False, BOOL, device), shape)).ravel()

    line = lined(mask)
    require_countable(line.size, name)
    numbers = scan("add", build.cast(line & ~_shifted(line, -1) if has_runs else line, INT32))
    runs, contacts = where(line, numbers, 0), [_first_contacts(line, steps, has_runs)] if steps else []
    if seeds is not None:
        seeds = lined(seeds)
        contacts.append(seeds & ~_shifted(seeds, -1) if has_runs else seeds)
    places = build.iota(line.size if contacts else 0, device)
    if is_hidden(numbers) or (seeds is not None and is_hidden(seeds)):
        count = mask.size // mask.shape[-1] * -(-mask.shape[-1] // (1 + has_runs)) + 1
    else:
        places = true_places(reduce(bitwise_or, contacts)) if contacts else places
        places, count = pad_to(places, (_rounded_up(places.size),)), _rounded_up(int(numbers[-1]))
    near = stored(pick(runs, 0, places))
    far = [] if seeds is None else [where(pick(seeds, 0, places), 0, near)[None]]
    if steps:
        others = pick(runs, 0, places + from_host(np.array(steps, INT32)[:, None], device, name))
        far.append(where((others == 0) | (near == 0), near, others))
    roots = _roots(count, near, stored(concatenate(far))) if far else build.iota(count, device)
    return _Forest(tap(runs.reshape(shape), corner, mask.shape), roots, numbers[-1])


def reached(name: str, seeds: Array, mask: Array, offsets: NDArray[Any]) -> Array:
    """Tell which elements of `mask` are connected to one of the `seeds` among them."""
    forest = _forest(name, mask, offsets, seeds & mask)
    return mask & (pick(forest.roots, 0, forest.runs) == 0)


def _labelled(mask: Array, offsets: NDArray[Any]) -> tuple[Array, Array]:
    runs, roots, last = _forest("label", mask, offsets)
    nodes = build.iota(roots.size, mask.device)
    numbers = scan("add", build.cast((roots == nodes) & (nodes > 0) & (nodes <= last), INT32))
    return pick(stored(pick(numbers, 0, roots)), 0, runs), numbers[-1]


def label(input: ArrayLike, structure: ArrayLike = None, output: Any = None) -> Any:
    """Number the connected regions that are not zero. Return the labels, unless `output` is an array, and their count.

    Where a transform hides the values, the count is a 0-d array.

    >>> sr.scipy.ndimage.label(sr.asarray([1, 1, 0, 7]))
    (Array([1, 1, 0, 2], dtype=int32), 2)
    """
    x = real_image("label", input, output)
    structure = neighbourhood(x.ndim, 1) if structure is None else host_mask("label", structure)
    if structure.ndim != x.ndim:
        raise RuntimeError(f"label: structure and input must have equal rank, not shapes {structure.shape}, {x.shape}")
    if set(structure.shape) - {3}:
        raise ValueError(f"label: structure dimensions must be equal to 3, not {structure.shape}")
    if (structure != np.flip(structure)).any():
        raise ValueError("label: the structuring element must be symmetric about its centre")
    if not is_array("label", output):
        out = Output("label", INT32 if output is None else supported(output, "label"))
    elif output.shape != x.shape:
        raise ValueError(f"label: output shape not correct: it is {output.shape}, and the result's is {x.shape}")
    else:
        out = Output("label", output.dtype, output)
    labels = build.cast(build.cast(x, BOOL), INT32)
    count: Any = labels if x.size else 0
    if x.size and x.ndim:
        labels, count = _labelled(build.cast(x, BOOL), np.argwhere(structure) - 1)
    if not is_hidden(labels):
        count = int(count)
    most = (
        np.iinfo(out.dtype).max
        if out.dtype.kind in "iu"
        else 2 << np.finfo(out.dtype).nmant
        if out.dtype != BOOL
        else 1
    )
    if most < x.size:
        error = RuntimeError(f"label: insufficient bit-depth in requested output type {out.dtype}")
        labels = unless(np.greater(count, most), labels, error)
    labels = out.of(labels)
    return (labels, count) if out.array is None else count
