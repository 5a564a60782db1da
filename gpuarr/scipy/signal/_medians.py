"""Median filters with zeros beyond the edges, by ndimage's."""

from typing import Any

import numpy as np
import scipy.signal

from gpuarr._compose._operands import on_device
from gpuarr._core import ndarray
from gpuarr._runtime._warnings import warn
from gpuarr.scipy._serving import require_valid, serves
from gpuarr.scipy.ndimage._ranks import median_filter
from gpuarr.scipy.signal._common import host_numbers


def _filtered(array: ndarray, kernel_size: Any, warns: bool) -> ndarray:
    sizes = host_numbers(3 if kernel_size is None else kernel_size)
    require_valid(array.ndim > 0 and (array.dtype.kind in "iu" or array.dtype.char in "fd"))
    require_valid(sizes.dtype.kind in "iu" and sizes.shape in ((), (array.ndim,)))
    require_valid(((sizes > 0) & (sizes % 2 == 1)).all())
    box = np.broadcast_to(sizes, array.ndim).tolist()
    result: ndarray = median_filter.on_device(array, box, mode="constant")
    if warns and (sizes > array.shape).any():
        warn(UserWarning("kernel_size exceeds volume extent, so zeros fill much of each window"))
    return result


@serves(scipy.signal.medfilt)
def medfilt(volume: Any, kernel_size: Any = None) -> ndarray:
    return _filtered(on_device(volume), kernel_size, warns=True)


@serves(scipy.signal.medfilt2d)
def medfilt2d(input: Any, kernel_size: Any = 3) -> ndarray:
    image = on_device(input)
    require_valid(image.ndim == 2)
    return _filtered(image, kernel_size, warns=image.dtype.char not in "Bfd")
