"""Names, for a message, the function that the user called. No result and no choice to raise rests on this.

It looks at the call stack, for want of a plain equal: `zeros(n)` meets a traced `n` in Python's `operator.index`, which
passes no name along, and a wrapper that noted the name of each public function would slow every call of it.
"""

import os
import sys
from types import FrameType

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_TRANSFORMS = _PACKAGE + "_transforms"


def is_ours(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith(_PACKAGE)


def calling_operation() -> str:
    """Return the name of our function that the user's code called, and that is still running."""
    frame, name = sys._getframe(1), ""
    while frame.f_back is not None and is_ours(frame):
        if frame.f_code.co_filename.startswith(_TRANSFORMS):
            if name:  # before that, it is a trace's hook; after, the transform that runs the function
                break
        elif frame.f_code.co_qualname == "ufunc.__call__":
            name = frame.f_locals["self"].__name__
        elif frame.f_code.co_qualname.endswith("<locals>.method"):  # an operator
            name = frame.f_locals.get("name", name)
        elif frame.f_code.co_name not in _GO_BETWEENS:
            name = frame.f_code.co_name
        frame = frame.f_back
    return _SPOKEN.get(name, name)


_GO_BETWEENS = ("__array_function__", "__array_ufunc__", "call_ours", "dispatch", "<lambda>", "shared_draw")
_SPOKEN = {
    "__array__": "conversion to NumPy",
    "__bool__": "bool(), or a condition,",
    "__complex__": "complex()",
    "__float__": "float()",
    "__format__": "formatting",
    "__hash__": "hashing",
    "__index__": "use as an index or a size",
    "__int__": "int()",
    "__repr__": "printing",
    "__setitem__": "assignment through an index",
    "__str__": "printing",
    "getitem": "indexing",
}
