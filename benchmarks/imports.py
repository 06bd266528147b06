"""Times `import numpy`, and then `import shaderray`, in new processes with their bytecode cached.

The times are the processor's, so that other work on the machine hardly counts.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from statistics import median

_CODE = """
import time
start = time.thread_time()
import numpy
middle = time.thread_time()
import shaderray
print(middle - start, time.thread_time() - middle)
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=21)
    runs = parser.parse_args().runs
    with tempfile.TemporaryDirectory() as cache:
        variables = os.environ | {"PYTHONPYCACHEPREFIX": cache, "PYTHONDONTWRITEBYTECODE": ""}
        _, *lines = (subprocess.check_output([sys.executable, "-c", _CODE], env=variables) for _ in range(1 + runs))
    numpy, ours = (1000 * median(map(float, column)) for column in zip(*map(bytes.split, lines)))
    print(f"NumPy takes {numpy:.0f} ms, and shaderray adds {ours:.0f} ms.")


if __name__ == "__main__":
    main()
