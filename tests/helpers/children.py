"""Runs code in an interpreter of its own."""

import os
import subprocess
import sys
from textwrap import dedent


def start(code, **environment):
    inherited = {name: value for name, value in os.environ.items() if name != "SHADERRAY_DEVICE"}
    return subprocess.Popen(
        [sys.executable, "-c", dedent(code)],
        env=inherited | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(child):
    """Return all that it printed, and the signal if one ended it."""
    with child:
        try:
            output = "".join(child.communicate(timeout=120))
        finally:
            child.kill()  # if it hangs
    return output + f"ended by signal {-child.returncode}" * (child.returncode < 0)


def python(code, **environment):
    return finish(start(code, **environment))
