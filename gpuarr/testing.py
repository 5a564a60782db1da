"""NumPy's test helpers. The two that know only its own array type download their operands here."""

from typing import Any

import numpy as np
from numpy.testing import *  # noqa: F403

from gpuarr._compose._nesting import map_leaves
from gpuarr._core import ndarray

__all__ = np.testing.__all__


def __dir__() -> list[str]:
    return list(__all__)


def _download(value: object) -> object:
    if not isinstance(value, ndarray):
        return value
    return value.get()[()] if value._is_scalar else value.get()


def assert_equal(  # type: ignore[no-redef]
    actual: Any, desired: Any, err_msg: str = "", verbose: bool = True, *, strict: bool = False
) -> None:
    """Raise AssertionError unless two values are equal. They may nest arrays in containers."""
    left, right = map_leaves(_download, (actual, desired))
    np.testing.assert_equal(left, right, err_msg, verbose, strict=strict)


def assert_almost_equal(  # type: ignore[no-redef]
    actual: Any, desired: Any, decimal: int = 7, err_msg: str = "", verbose: bool = True
) -> None:
    """Raise AssertionError unless two numbers or arrays agree to this many decimals."""
    left, right = map_leaves(_download, (actual, desired))
    np.testing.assert_almost_equal(left, right, decimal, err_msg, verbose)
