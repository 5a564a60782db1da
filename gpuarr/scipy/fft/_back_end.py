"""Answering the calls of SciPy's own functions, after `scipy.fft.set_backend`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gpuarr._compose._operands import on_host
from gpuarr._core import ndarray
from gpuarr._exchange._routing import fall_through
from gpuarr._runtime._devices import default_device
from gpuarr.scipy._serving import is_for_scipy
from gpuarr.scipy.fft import _fourier, _real
from gpuarr.scipy.fft._arguments import past_back_ends


def answer(method: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """The result is where the input was, since SciPy's other modules call these with NumPy's.

    No call is declined: a global back end replaces SciPy's, so nobody else might take it.
    """
    ours = getattr(_fourier, method.__name__, None) or getattr(_real, method.__name__, None)
    x = args[0] if args else kwargs.get("x", kwargs.get("a"))
    if isinstance(x, ndarray):
        if ours is None:
            return fall_through(None, past_back_ends(method), args, kwargs)
        return ours(*args, **kwargs)
    if ours is None or type(x) is not np.ndarray or is_for_scipy(default_device(), x.size):
        return past_back_ends(method)(*args, **kwargs)
    return on_host(ours(*args, **kwargs))
