"""All of NumPy, with large numeric work on the GPU: `import shaderray.accel.numpy as np`."""

import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from numpy import *  # noqa: F403
else:
    import numpy

    from shaderray._accel.mirrors import Mirror

    mirror = sys.modules[__name__] = Mirror(numpy)
    vars(mirror)["__path__"] = []  # or Python would load NumPy's own files a second time, under this name
    sys.modules.update({f"{__name__}.{name}": getattr(mirror, name) for name in ("fft", "linalg", "random")})
