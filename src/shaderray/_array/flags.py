"""How an array lies in memory, and whether it may be written: `x.flags`."""

from shaderray._array.ndarray import READ_ONLY, SCALAR, WRITEABLE, Array

_LISTED = ("C_CONTIGUOUS", "F_CONTIGUOUS", "OWNDATA", "WRITEABLE", "ALIGNED", "WRITEBACKIFCOPY")
_KEYS = {
    **{name: name.lower() for name in (*_LISTED, "CONTIGUOUS", "FORTRAN", "FORC", "FNC")},
    **{letter: name.lower() for letter, name in zip("CFOWAX", _LISTED)},
}


def overlaps_itself(x: Array) -> bool:
    """Tell whether two elements may have one place in memory, as in a broadcast or in sliding windows."""
    reach = 0
    for stride, size in sorted(zip(map(abs, x._view.strides), x.shape)):
        if size > 1 and stride <= reach:
            return x.size > 0
        reach += stride * (size - 1)
    return False


class Flags:
    """The flags of an array, as attributes and as keys. Only `writeable` can be set."""

    __slots__ = ("_array",)

    aligned, writebackifcopy = True, False

    def __init__(self, array: Array) -> None:
        self._array = array

    @property
    def c_contiguous(self) -> bool:
        return self._array._view.is_contiguous()

    @property
    def f_contiguous(self) -> bool:
        return self._array.T._view.is_contiguous()

    contiguous, fortran = c_contiguous, f_contiguous

    @property
    def forc(self) -> bool:
        return self.f_contiguous or self.c_contiguous

    @property
    def fnc(self) -> bool:
        return self.f_contiguous and not self.c_contiguous

    @property
    def owndata(self) -> bool:
        return self._array.base is None

    @property
    def writeable(self) -> bool:
        return self._array._mode == WRITEABLE

    @writeable.setter
    def writeable(self, allowed: bool) -> None:
        x = self._array
        if x._mode == SCALAR:
            raise ValueError("flags: cannot set the flags of a scalar")
        if allowed and x._mode != WRITEABLE:
            if x.base is not None and x.base._mode != WRITEABLE:
                raise ValueError("flags: a view of a read-only array cannot be made writeable")
            if overlaps_itself(x):
                raise ValueError(f"flags: elements overlap in shape {x.shape} with strides {x.strides}; write a copy")
        x._mode = WRITEABLE if allowed else READ_ONLY

    def __getitem__(self, key: str) -> bool:
        return bool(getattr(self, _KEYS[key]))

    def __setitem__(self, key: str, value: bool) -> None:
        if _KEYS[key] != "writeable":
            raise KeyError(f"flags: only WRITEABLE can be set, not {key}")
        self.writeable = value

    def __repr__(self) -> str:
        return "".join(f"  {name} : {self[name]}\n" for name in _LISTED)
