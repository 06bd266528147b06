"""The pass for arrays past one binding, which lie in several buffers of one size: their parts.

A launch binds some of an array's parts, each to a slot. The low bits of an index are its place in a part. With one slot
that is all; with more, the high bits pick the slot, by a parameter that holds the number of each slot's part.
"""

from collections.abc import Sequence
from itertools import count

from shaderray._shader.control import Variable, when
from shaderray._shader.ir import Block, Value, const, emit, parameter, vector
from shaderray._shader.lower import Pass
from shaderray._shader.memory import ACCESSES, Buffer, access_bytes, texel
from shaderray._shader.printer import without_dead_code
from shaderray._shader.target import Target
from shaderray._shader.types import U32, VOID


class _Picking(Pass):
    def __init__(self, buffers: Sequence[Buffer], target: Target) -> None:
        super().__init__({}, self._picked)
        self._part_bytes, (counts, first_word) = target.part_bytes, target.slots
        words = count(first_word)
        self._origin = parameter(next(words), "origin") if target.draws and counts[0] else None
        self._slots: dict[Buffer, list[tuple[Buffer, Value]]] = {}
        self.buffers: list[Buffer] = []
        for buffer, slots in zip(buffers, counts, strict=True):
            names = [buffer._replace(name=f"{buffer.name}_{k}") for k in range(slots)] if slots > 1 else [buffer]
            self.buffers += names
            if slots > 1:
                self._slots[buffer] = [(each, parameter(next(words), f"part_{each.name}")) for each in names]
            elif slots:
                self._slots[buffer] = []

    def _touches(self, value: Value) -> bool:
        return value.op == "texel" or (value.op in ACCESSES and value.attr[0] in self._slots)

    def _picked(self, value: Value, args: tuple[Value, ...]) -> Value | None:
        if value.op == "texel":  # a draw's range counts from the start of its part
            return None if self._origin is None else texel() + self._origin
        (buffer, how), (index, *operands) = value.attr, args
        units = self._part_bytes // access_bytes(value)
        place, slots = index & units - 1, self._slots[buffer]
        if not slots:
            return emit(value.op, value.type, (place, *operands), value.attr)
        part = index >> units.bit_length() - 1
        found = None if value.type is VOID else Variable(vector([const(U32, 0)] * (value.type.bits // 32)))
        for slot, number in slots:
            with when(part.eq(number)):
                access = emit(value.op, value.type, (place, *operands), (slot, how))
                if found:
                    found.set(access)
        return found.get() if found else access


def in_parts(block: Block, buffers: Sequence[Buffer], target: Target) -> tuple[Block, list[Buffer]]:
    """Return a kernel's body and its bindings, for `target.slots`."""
    picking = _Picking(buffers, target)
    return picking(without_dead_code(block)), picking.buffers  # a load that sets a variable would count as used
