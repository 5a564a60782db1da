"""`vectorize`, which runs a Python function on the host."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from gpuarr._exchange._fallback import fall_back


class vectorize:
    """Wrap a Python function of numbers so that it takes arrays. The arguments are NumPy's.

    A Python function can only run on the host, so each call gives a HostFallbackWarning, fetches
    its arguments, and sends the result to the device. Without `pyfunc` this is a decorator.
    """

    def __init__(self, pyfunc: Callable[..., Any] | None = None, *args: Any, **kwargs: Any) -> None:
        self.pyfunc = pyfunc
        self._options = kwargs
        if pyfunc is not None:
            self._on_host = np.vectorize(pyfunc, *args, **kwargs)
            self.__doc__ = self._on_host.__doc__

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self.pyfunc is None:
            return vectorize(args[0], **self._options)
        return fall_back("a vectorized Python function", self._on_host, args, kwargs)
