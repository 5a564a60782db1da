"""The public `asarray`: the extension's, with care for host memory that NumPy would share."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gpuarr import _core
from gpuarr._host_views import HOST_MEMORY, tie_if_shared
from gpuarr._recording import state

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike

    from gpuarr._devices import DeviceLike
    from gpuarr._typing import Order


def asarray(
    x: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = None,
    *,
    device: DeviceLike | None = None,
    copy: bool | None = None,
    like: ArrayLike | None = None,
) -> _core.ndarray:
    # As with the NumPy array that it stands for, writes to the result must not reach the caller's.
    if copy is None and state.recorder is not None and state.recorder.stands_for_host(x):
        copy = True
    result = _core.asarray(x, dtype, order, device=device, copy=copy, like=like)
    if result is not x and copy is None and isinstance(x, HOST_MEMORY):
        tie_if_shared(result, x, dtype, order)
    return result


asarray.__doc__ = _core.asarray.__doc__
asarray.__module__ = "gpuarr"
