"""`ndarray.flags` and `setflags`."""

from __future__ import annotations

from weakref import WeakValueDictionary

from gpuarr._compose._layout import may_overlap_itself
from gpuarr._core import ndarray

_SHOWN = ("C_CONTIGUOUS", "F_CONTIGUOUS", "OWNDATA", "WRITEABLE", "ALIGNED", "WRITEBACKIFCOPY")
_COMBINED = ("FNC", "FORC", "BEHAVED", "CARRAY", "FARRAY")
_KEYS = {
    **{key: key.lower() for key in (*_SHOWN, "CONTIGUOUS", "FORTRAN", *_COMBINED)},
    **{letter: key.lower() for letter, key in zip("CFOWAX", _SHOWN, strict=True)},
    "B": "behaved",
    "CA": "carray",
    "FA": "farray",
}

# The arrays that their user made read-only, by id. Any other that is no view was born so, like
# read-only memory from another library, and stays so.
_locked: WeakValueDictionary[int, ndarray] = WeakValueDictionary()


def _set_writeable(array: ndarray, writeable: bool) -> None:
    if array._is_scalar:
        raise ValueError("cannot set flags on a scalar")
    if writeable == array._writeable:
        return
    if not writeable:
        _locked[id(array)] = array
    elif may_overlap_itself(array):
        raise ValueError("cannot set WRITEABLE flag to True: the array's elements overlap")
    elif not (id(array) in _locked if array.base is None else array.base._writeable):
        raise ValueError("cannot set WRITEABLE flag to True: the array's memory is read-only")
    array._writeable = writeable


class Flags:
    """How an array lies in memory. Only `writeable` can be set."""

    __slots__ = ("_array",)

    aligned = True
    writebackifcopy = False

    def __init__(self, array: ndarray) -> None:
        self._array = array

    @property
    def c_contiguous(self) -> bool:
        return self._array._c_contiguous

    @property
    def f_contiguous(self) -> bool:
        return self._array._f_contiguous

    contiguous = c_contiguous
    fortran = f_contiguous

    @property
    def fnc(self) -> bool:
        return self.f_contiguous and not self.c_contiguous

    @property
    def forc(self) -> bool:
        return self.f_contiguous or self.c_contiguous

    @property
    def behaved(self) -> bool:
        return self.writeable

    @property
    def carray(self) -> bool:
        return self.behaved and self.c_contiguous

    @property
    def farray(self) -> bool:
        return self.behaved and self.fnc

    @property
    def num(self) -> int:
        """The flags as the bits of NumPy's C interface."""
        bits = (0x1, 0x2, 0x4, 0x400, 0x100, 0x2000)
        return sum(bit for key, bit in zip(_SHOWN, bits, strict=True) if self[key])

    @property
    def owndata(self) -> bool:
        return self._array.base is None

    @property
    def writeable(self) -> bool:
        return self._array._writeable

    @writeable.setter
    def writeable(self, value: bool) -> None:
        _set_writeable(self._array, bool(value))

    def __getitem__(self, key: str) -> bool:
        return bool(getattr(self, _KEYS[key]))

    def __setitem__(self, key: str, value: bool) -> None:
        if _KEYS[key] != "writeable":
            raise KeyError(f"only the WRITEABLE flag can be set, not {key}")
        self.writeable = value

    def __eq__(self, other: object) -> bool:
        return repr(self) == repr(other) if isinstance(other, Flags) else NotImplemented

    def __repr__(self) -> str:
        return "".join(f"  {key} : {self[key]}\n" for key in _SHOWN)


def setflags(
    self: ndarray, write: bool | None = None, align: bool | None = None, uic: bool | None = None
) -> None:
    """Make the array writeable or read-only. It is always aligned, and never a pending copy."""
    if uic or (align is not None and not align):
        raise ValueError(f"only the WRITEABLE flag can change, not align={align}, uic={uic}")
    if write is not None:
        _set_writeable(self, bool(write))
