"""What is wrong with a model is a ValueError, and what we lack a NotImplementedError. Both say where."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from shaderray._graph.tracing import HiddenValueError

# A file decides every argument of an operator, so a malformed one can raise any of these.
_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)
_KEPT = (HiddenValueError, NotImplementedError, MemoryError, IndexError)


@contextmanager
def within(place: object) -> Iterator[None]:
    """Put `place`, a file or a node, before the message of an error."""
    try:
        yield
    except _KEPT as error:
        kind = next(kind for kind in _KEPT if isinstance(error, kind))
        raise kind(f"{place}: {error}") from error
    except _MALFORMED as error:
        raise ValueError(f"{place}: {f'{error} is missing' if type(error) is KeyError else error}") from error


def refuse_unsupported(names: Iterable[str]) -> None:
    """Raise the one error that lists the operators, or forms of them, that a model needs and we lack."""
    if listed := sorted({name if name.isprintable() else repr(name) for name in names}):
        raise NotImplementedError(f"unsupported operators: {', '.join(listed)}")
