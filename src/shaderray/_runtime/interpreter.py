"""Queues small operations as instructions for the interpreter kernel. They need no plan, and share a launch.

Their results lie in the arena, one buffer that is filled from its start: such a node's `buffer` is its first byte
there. A result moves to a buffer of its own when a fused kernel needs it, or when the arena is full.
"""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from math import prod
from operator import call, mul
from struct import Struct
from typing import TYPE_CHECKING, Any
from weakref import ref

from shaderray._compiler.plan import Launch, words_of_scalar
from shaderray._graph.dtypes import COMPLEX128, UINT32
from shaderray._graph.node import Input, Node, computed_node
from shaderray._graph.primitives import COPY, MACROS, MATMUL, PAD, SCALAR, SCATTER, STORED, UPDATE, WRITES
from shaderray._graph.recipe import Form, Recipe, indices_first, recipe_of, recipe_of_forms
from shaderray._graph.view import View, contiguous, contiguous_strides
from shaderray._kernels.fold import TINY
from shaderray._kernels.interpreter import BINDINGS, HEADER, IMMEDIATE, MOST_WORDS, TURNS
from shaderray._runtime.cache import Cache
from shaderray._runtime.instructions import Instruction, encode
from shaderray._runtime.opcodes import Opcodes
from shaderray._runtime.pool import GONE, Buffer, Storage
from shaderray._runtime.threads import together

if TYPE_CHECKING:
    from shaderray._runtime.queue import BatchingBackend

_ARENA_BYTES = 1 << 22
_LAUNCH_SECONDS = 0.1  # on a small GPU, of a full launch
_LEAST_SWEEP = 1 << 10

# By the number of words, which they pad to whole quads.
_PLACES = {count: Struct(f"{count}I{32 - 4 * count}x").pack for count in (2, 4, 6, 8)}
_SCALARS = {count: Struct(f"{count}I{16 - 4 * count}x").pack for count in (1, 2, 4)}


class Interpreter:
    """Hold the device's lock. What cannot be queued, for its size or for an operand without values, is declined."""

    serves_software = False  # which takes seconds to compile this kernel, and runs fused ones faster

    def __init__(self, backend: BatchingBackend) -> None:
        self._backend, self._codes = backend, Opcodes(backend.target)
        self.largest = min(TINY, TURNS * backend.target.threads)  # elements, or terms of a fold
        self._storages: list[Storage] = []  # the arena, and one to fill each other binding
        self._top = _ARENA_BYTES
        self._residents: list[ref[Node]] = []
        self._sweep_at = _LEAST_SWEEP
        self._writes: Cache[tuple[Recipe, Form], Instruction] = Cache(4096)
        # The launch in the making.
        self._instructions: list[bytes] = []
        self.bindings: dict[Storage, int] = {}
        self._numbers: set[int] = set()
        self._load = 0.0

    def is_small(self, node: Node) -> bool:
        """Tell whether a pending node is of a size for the interpreter."""
        if node.op in MACROS or not (self._backend.is_hardware or self.serves_software):
            return False
        if node.op not in STORED or not node.inputs:
            return node.size <= self.largest
        if node.op == MATMUL:
            left = node.inputs[0][1].shape
            return node.size * prod(left[len(left) - node.attr.inner :]) <= self.largest
        return prod(node.inputs[node.op in WRITES][1].shape) <= self.largest

    def is_everyday(self, node: Node) -> bool:
        """Tell whether a pending node is small, and needs no shader of its own."""
        if node.op == SCATTER or not self.is_small(node):
            return False
        return node.op in (UPDATE, PAD) or self._encoded(_recipe(node)).is_everyday

    def _encoded(self, recipe: Recipe) -> Instruction:
        instruction: Instruction | None = recipe.instruction
        if instruction is None or instruction.owner is not self._codes:
            instruction = recipe.instruction = encode(recipe, self._codes, self.largest)
        return instruction

    def result(self, recipe: Recipe, inputs: Sequence[Input], device: Any) -> Node | None:
        """Queue an operation that is no write, and return its node."""
        instruction = recipe.instruction
        if instruction is None or instruction[0] is not self._codes:
            instruction = self._encoded(recipe)
        if not instruction[1]:
            return None
        start = self._top
        stop = start + (recipe.size * recipe.dtype.itemsize + 15 & -16)
        if stop > _ARENA_BYTES:
            self._empty_arena()
            start, stop = 0, stop - start
        self._top = stop
        if not self._queue(instruction, start, 0, inputs):
            return None
        node = computed_node(recipe.dtype, recipe.shape, recipe.size, device, start)
        self._residents.append(ref(node))
        return node

    def overwrite(self, old: Node, region: View, recipe: Recipe, inputs: Sequence[Input]) -> bool:
        """Queue a map, or a scatter, into `region` of the memory of `old`. Tell whether that was done.

        If the recipe broadcasts its operands, the region must be the first of them.
        """
        key = recipe, recipe.forms[0] if recipe.stretched else region[:3]
        instruction = self._writes.get(key) or self._writes.put(key, encode(recipe, self._codes, self.largest, key[1]))
        if not instruction[1]:
            return False
        if not self._storages:
            self._open()
        for source, view in inputs if recipe.size > 1 else ():
            if source is old and (view != region or recipe.op == SCATTER):
                return self._overwrite_by_way_of_copies(old, region, recipe, inputs)
        return self._queue(instruction, old.buffer, region[3] * region[0].itemsize, inputs)

    def _overwrite_by_way_of_copies(self, old: Node, region: View, recipe: Recipe, inputs: Sequence[Input]) -> bool:
        """One thread might read what another writes, so what is read of `old` is copied first."""
        staged, inputs = [], recipe.inputs(inputs)
        region = inputs[0][1] if recipe.stretched else region
        for source, view in inputs:
            if source is old and (view != region or recipe.op == SCATTER):
                if (copy := self._copy(source, view)) is None:
                    return False
                source, view = copy, contiguous(view.dtype, view.shape)
            staged.append((source, view))
        return self.overwrite(old, region, recipe_of(recipe.op, recipe.dtype, recipe.shape, None, staged), staged)

    def _copy(self, source: Node, view: View) -> Node | None:
        return self.result(recipe_of_forms(COPY, view[0], view[1], None, view[:3]), [(source, view)], source.device)

    def side_by_side(self, numbers: Sequence[Node]) -> Node | None:
        """Return a copy of some computed numbers, eight bytes apart."""
        if not all(map(self.is_small, numbers)):
            return None
        board = self._copy(numbers[0], View(UINT32, (2 * len(numbers),), (0,), 0))
        for place, node in enumerate(numbers):
            view = contiguous(node.dtype, ())
            recipe, region = (
                recipe_of_forms(COPY, node.dtype, (), None, view[:3]),
                view._replace(offset=8 * place // node.nbytes),
            )
            if board is None or not self.overwrite(board, region, recipe, [(node, view)]):
                return None
        return board

    def run(self, node: Node) -> bool:
        """Queue a pending node, and tell whether that was done."""
        for source, _ in node.inputs:
            if source.pending:
                return False
        if not self.is_small(node):
            return False
        if node.op in WRITES:
            (old, region), value, *indices = node.inputs
            memory, op, inputs = self._to_overwrite(old, node), SCATTER if indices else COPY, [*indices, value]
        elif node.op == PAD:
            memory, op, inputs = self._copy(*node.inputs[0]), COPY, [node.inputs[1]]
            strides = contiguous_strides(node.shape)
            region = View(node.dtype, inputs[0][1].shape, strides, sum(map(mul, node.attr, strides)))
        else:
            memory, inputs = self.result(_recipe(node), indices_first(node.op, node.inputs), node.device), []
        if memory is None:
            return False
        if inputs and not self.overwrite(memory, region, recipe_of(op, *inputs[-1][1][:2], None, inputs), inputs):
            return False
        self.hand_over(memory, node)
        memory.buffer = GONE
        return True

    def _to_overwrite(self, old: Node, write: Node) -> Node | None:
        """Return `old` if nothing else needs it; or else a copy, if that is small."""
        others = [reader for reader in old.live_readers() if reader is not write]
        if old.size > self.largest:
            others = [r for r in others if type(r) is not Node or r.op in WRITES or not self.run(r)]
        return self._copy(old, contiguous(old.dtype, (old.size,))) if others or old.op == SCALAR else old

    def hand_over(self, old: Node, new: Node) -> None:
        """Give `new` the memory of `old`, which has been overwritten."""
        old.host = None
        if type(old.buffer) is int:
            self._residents.append(ref(new))
        new.set_buffer(old.buffer)

    def _queue(self, instruction: Instruction, result: Any, at: int, inputs: Sequence[Input]) -> bool:
        """Queue one instruction, whose result starts `at` a byte of a node's buffer."""
        bindings = self.bindings
        known, scalars = len(bindings), b""
        if type(result) is int:
            places = [0, result + at]
        elif type(result) is Buffer:
            places = [bindings.setdefault(result.storage, known + 1), at]
        else:
            return False
        for source, view in inputs:
            buffer = source.buffer
            if type(buffer) is int:
                places += 0, buffer + view[3] * view[0].itemsize
            elif type(buffer) is Buffer:
                places += bindings.setdefault(buffer.storage, len(bindings) + 1), view[3] * view[0].itemsize
            elif source.op == SCALAR:
                buffer = buffer or words_of_scalar(source)
                places += IMMEDIATE, 32 + len(scalars) + view[3] * view[0].itemsize
                scalars += _SCALARS[len(buffer)](*buffer)
            else:
                self._unbind(known)
                return False
        _, words, number, load, _ = instruction
        load += self._load
        if load > 1 or len(bindings) >= BINDINGS or (number not in self._numbers and not self._has_room_for(number)):
            self._unbind(known)
            self.seal()
            self._backend.send_if_due()
            return self._queue(instruction, result, at, inputs)
        self._load = load
        self._instructions.append(words + _PLACES[len(places)](*places) + scalars)
        return True

    def _unbind(self, kept: int) -> None:
        while len(self.bindings) > kept:
            self.bindings.popitem()

    def _has_room_for(self, number: int) -> bool:
        wanted = self._numbers | {number}
        if has_room := not self._instructions or self._codes.fit(wanted):
            self._numbers = wanted
        return has_room

    def seal(self) -> None:
        """End the launch in the making, and put it in the device's queue."""
        if not self._numbers and not self.bindings:
            return
        if self._instructions:
            kernel, words = self._codes.kernel(self._numbers), array("I", [0, 0, len(self._instructions), 0])
            words.frombytes(b"".join(self._instructions))
            if kernel.constants:
                words.frombytes(bytes(4 * (HEADER + MOST_WORDS - len(words))))
                words.extend(kernel.constants)
            bound = (self.arena, *self.bindings, *self._storages[1 + len(self.bindings) :])[:BINDINGS]
            launch = Launch(kernel, (), words, (), 1, seconds=self._load * _LAUNCH_SECONDS)
            together(self._backend.enqueuing(launch, bound), self._instructions.clear)
        self.bindings.clear()
        self._numbers, self._load = set(), 0.0
        if len(self._residents) > self._sweep_at:
            self._residents = [*map(ref, self._living())]
            self._sweep_at = _LEAST_SWEEP + 2 * len(self._residents)

    def _open(self) -> None:
        """Take the memory before anything is queued, so that queued work never waits for any."""
        if not self._storages:
            self._storages = [self._backend.new_storage(size) for size in (_ARENA_BYTES, *[256] * (BINDINGS - 1))]

    @property
    def arena(self) -> Storage:
        return self._storages[0]

    def _living(self) -> list[Node]:
        return [node for node in filter(None, map(call, self._residents)) if type(node.buffer) is int]

    def bytes_in_use(self) -> int:
        return sum(node.nbytes for node in self._living())

    def move_out(self, node: Node) -> Buffer:
        """Give a result in the arena a buffer of its own."""
        buffer, view = self._backend.pool.take(node.nbytes), contiguous(COMPLEX128, (-(-node.nbytes // 16),))
        self._queue(self._encoded(recipe_of_forms(COPY, *view[:2], None, view[:3])), buffer, 0, [(node, view)])
        node.buffer = buffer
        return buffer

    def _empty_arena(self) -> None:
        self._open()
        for node in self._living():
            self.move_out(node)
        self._residents = []

    def release(self) -> None:
        """Give the arena back to the driver, if nothing lies in it. The queue has been sent."""
        if not self._living() and not self._instructions:
            self._storages, self._top = [], _ARENA_BYTES

    def abandon(self) -> None:
        """The device is lost."""
        for node in self._living():
            node.buffer = GONE
        self._instructions.clear()
        self.seal()
        self.release()


def _recipe(node: Node) -> Recipe:
    return recipe_of(node.op, node.dtype, node.shape, node.attr, indices_first(node.op, node.inputs))
