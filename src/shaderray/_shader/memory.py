"""Memory in the IR: buffers of words, workgroup arrays, constant tables, and the thread's place."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from shaderray._shader.ir import Like, Value, coerce, emit
from shaderray._shader.types import QUAD, U32, VECTORS, VOID, Type

WORKGROUP_SIZE = 256

Access = Literal["read", "write", "atomic"]
Atomic = Literal["And", "Or", "Xor", "Add", "Max", "Min"]


class Buffer(NamedTuple):
    """A binding. Indices count units of the access: words, pairs or quads."""

    name: str
    access: Access = "read"

    def load(self, index: Value, words: int = 1, guarded: bool = False) -> Value:
        """Read 1, 2 or 4 words. A `guarded` index may lie outside the buffer, and then reads any value."""
        op = "load" if self.access == "read" else "reload"
        return emit(op, VECTORS[words], (index,), (self, guarded))

    def store(self, index: Value, value: Value) -> None:
        """Write a word, a pair or a quad. A fragment shader can write only its own quad."""
        emit("store", VOID, (index, value), (self, False))

    def atomic(self, op: Atomic, index: Value, word: Value) -> Value:
        """Merge `word` into the buffer, and return what was there."""
        return emit("atomic", U32, (index, word), (self, op))


ACCESSES = frozenset({"load", "reload", "store", "atomic"})


def access_bytes(access: Value) -> int:
    return (access.args[1] if access.op == "store" else access).type.bits // 8


@dataclass(frozen=True)
class Shared:
    """An array in workgroup memory, which starts with any content."""

    name: str
    type: Type
    length: int
    is_atomic: bool = False

    def atomic(self, op: Atomic, index: Value, word: Like) -> Value:
        """Merge `word` into an element of an atomic array, and return what was there."""
        return emit("shared_atomic", U32, (index, coerce(word, U32)), (self, op))

    def __getitem__(self, index: Like) -> Value:
        return emit("shared_load", self.type, (coerce(index, U32),), self)

    def uniform(self, index: int) -> Value:
        """Wait as at a `barrier`, and read an element such that a branch on it may hold more barriers."""
        return emit("shared_uniform", self.type, (coerce(index, U32),), self)

    def __setitem__(self, index: Like, value: Value) -> None:
        emit("shared_store", VOID, (coerce(index, U32), coerce(value, self.type)), self)


class Local:
    """An array of one thread, which starts with any content. An index known only at run time makes it slow."""

    def __init__(self, type: Type, length: int) -> None:
        self._place = emit("local", type, (), length)

    def __getitem__(self, index: Like) -> Value:
        return emit("local_load", self._place.type, (self._place, coerce(index, U32)))

    def __setitem__(self, index: Like, value: Value) -> None:
        emit("local_store", VOID, (self._place, coerce(index, U32), coerce(value, self._place.type)))


@dataclass(frozen=True)
class Table:
    """Constant words. They travel after the parameters: a driver may copy a literal array for each lookup."""

    words: tuple[int, ...]

    def __getitem__(self, index: Value) -> Value:
        return emit("lookup", U32, (index,), self)

    def quad(self, index: Value) -> Value:
        """Read four words. Only a compute shader's first table is aligned for that."""
        return emit("lookup", QUAD, (index,), self)


def barrier() -> None:
    emit("barrier", VOID)


def storage_barrier() -> None:
    """As `barrier`, for what the workgroup has written to buffers."""
    emit("storage_barrier", VOID)


def workgroup() -> Value:
    """Return the number of this workgroup within the launch. A few past the last may run too."""
    return emit("workgroup", U32)


def thread() -> Value:
    """Return the number of this thread within its workgroup."""
    return emit("thread", U32)


def subgroup_size() -> Value:
    return emit("subgroup_size", U32)


def shuffle(words: Value, distance: Value) -> Value:
    """Return the `words` of thread `thread() ^ distance`, which must be in this subgroup."""
    return emit("shuffle", words.type, (words, distance))


def texel() -> Value:
    """Return the number of the texel that this fragment draws. It is always one of the launch's."""
    return emit("texel", U32)
