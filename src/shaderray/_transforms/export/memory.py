"""The buffers of a module on one back end. Its functions share the weights, the state and their working memory."""

from dataclasses import dataclass

from shaderray._graph.node import Cell
from shaderray._shader.target import Target
from shaderray._transforms.export.weights import Weights


@dataclass(eq=False)
class Block:
    """The memory of one array. The runtime knows only its parts, which are buffers in a row."""

    size: int = 0  # bytes
    data: bytes = b""  # what it holds at first
    first: int = -1  # the number of its first part, once all the sizes are known


class Memory:
    def __init__(self, weights: Weights, target: Target) -> None:
        self._weights, self._target = weights, target
        self._lasting: dict[Cell | bytes, Block] = {}  # state by its array, and weights by their value
        self._spares: dict[Cell, Block] = {}
        self._scratch: list[Block] = []

    def holding(self, cell: Cell) -> Block:
        """Return the block of an array that a function closes over."""
        data = self._weights.value(cell)
        return self._lasting.setdefault(cell if cell in self._weights.state else data, Block(len(data), data))

    def pair(self, cell: Cell, size: int) -> tuple[Block, Block]:
        """Return the block of some state, and a spare one for its next value. They change places, to save a copy."""
        block, spare = self.holding(cell), self._spares.setdefault(cell, Block())
        block.size = spare.size = max(block.size, size)
        return block, spare

    def scratch(self, sizes: dict[int, int]) -> dict[int, Block]:
        """Return a block for each buffer that is needed only during a call. The largest of each function share one."""
        self._scratch += [Block() for _ in range(len(sizes) - len(self._scratch))]
        blocks = dict(zip(sorted(sizes, key=sizes.__getitem__, reverse=True), self._scratch))
        for buffer, block in blocks.items():
            block.size = max(block.size, sizes[buffer])
        return blocks

    def lay_out(self) -> list[int]:
        """Number the parts, and return the bytes of each."""
        sizes, most = list[int](), self._target.part_bytes
        for block in (*self._lasting.values(), *self._spares.values(), *self._scratch):
            block.first = len(sizes)
            sizes += [min(most, block.size - part * most) for part in range(self._target.parts(block.size))]
        return sizes

    def contents(self) -> list[tuple[int, int, int]]:
        """Return each part that is filled from the file, with the start and the length of its bytes there."""
        most = self._target.part_bytes
        return [
            (block.first + at // most, start + at, min(most, len(block.data) - at))
            for block in self._lasting.values()
            if (start := self._weights.start_of(block.data)) is not None
            for at in range(0, len(block.data), most)
        ]
