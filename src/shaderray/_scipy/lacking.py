"""The error for an argument that SciPy takes and we do not."""

from shaderray._errors import SCIPYS_ADVICE


def lacking(function: str, what: str) -> NotImplementedError:
    """Raise this before any write, so that the accelerator can hand the whole call to SciPy."""
    return NotImplementedError(f"{function}: shaderray lacks {what}; {SCIPYS_ADVICE}")
