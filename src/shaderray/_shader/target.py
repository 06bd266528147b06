"""What the compiler needs to know about a device."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from shaderray._shader.tuning import TIGHT, Tuning


@dataclass(frozen=True)
class Target:
    language: Literal["wgsl", "glsl", "numpy"]
    max_bytes: int  # of one binding
    max_inputs: int  # buffers or textures that one kernel may read
    int64: bool = False
    float64: bool = False  # only beside int64, through which its bits are read
    subgroups: bool = False
    shared_bytes: int = 16384  # of one workgroup's memory
    threads: int = 256  # of the interpreter's workgroup
    tuning: Tuning = TIGHT
    # For a kernel on arrays in parts: the slots of each buffer, or 0 if it is whole; the first free word.
    slots: tuple[tuple[int, ...], int] = (), 0

    @property
    def draws(self) -> bool:
        """Tell whether kernels are fragment shaders, in which each thread yields one 16-byte texel."""
        return self.language == "glsl"

    @property
    def part_bytes(self) -> int:
        """The size of the buffers that an array past one binding lies in."""
        return 1 << self.max_bytes.bit_length() - 1

    def parts(self, nbytes: int) -> int:
        return 1 if nbytes <= self.max_bytes else int(-(-nbytes // self.part_bytes))  # never a symbol

    def multiplies_in_tiles(self, dtype: np.dtype[Any]) -> bool:
        """Tell whether long sums of products have tuned forms: in compute shaders, where they need no emulation."""
        is_narrow = dtype.itemsize <= (8 if dtype.kind == "c" else 4)
        has_wide = self.float64 if dtype.kind in "fc" else self.int64
        return not self.draws and (is_narrow or has_wide)
