"""What the compiler needs to know about a device."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from shaderray._shader.tuning import TIGHT, Tuning


@dataclass(frozen=True)
class Target:
    language: Literal["wgsl", "glsl", "numpy"]
    max_bytes: int  # of one stored array
    max_inputs: int  # buffers or textures that one kernel may read
    int64: bool = False
    float64: bool = False  # only beside int64, through which its bits are read
    subgroups: bool = False
    shared_bytes: int = 16384  # of one workgroup's memory
    threads: int = 256  # of the interpreter's workgroup
    tuning: Tuning = TIGHT

    @property
    def draws(self) -> bool:
        """Tell whether kernels are fragment shaders, in which each thread yields one 16-byte texel."""
        return self.language == "glsl"

    def multiplies_in_tiles(self, dtype: np.dtype[Any]) -> bool:
        """Tell whether long sums of products have tuned forms: in compute shaders, where they need no emulation."""
        is_narrow = dtype.itemsize <= (8 if dtype.kind == "c" else 4)
        has_wide = self.float64 if dtype.kind in "fc" else self.int64
        return not self.draws and (is_narrow or has_wide)
