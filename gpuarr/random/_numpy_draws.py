"""Drawing with one of NumPy's bit generators and uploading, number for number."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from gpuarr import _core
from gpuarr._compose._operands import kept_order
from gpuarr._core import ndarray
from gpuarr._runtime._recording import refuse_in_capture
from gpuarr.random._arguments import Drawn
from gpuarr.random._draw import check_out, choose_device
from gpuarr.random._rewinding import rewinds_on_error

_Method = TypeVar("_Method", bound=Callable[..., ndarray])


def or_with_numpy(method: _Method) -> _Method:
    """Hands a Generator's method to NumPy's of the same name, if the bit generator is NumPy's.

    With either kind, a draw that fails takes nothing from the stream.
    """

    @functools.wraps(method)
    def dispatch(generator: Any, /, *args: Any, **kwargs: Any) -> Drawn:
        if generator._numpy is None:
            return method(generator, *args, **kwargs)
        arguments = inspect.signature(method).bind(generator, *args, **kwargs).arguments
        del arguments["self"]
        return _draw_on_host(generator, method.__name__, arguments)

    return cast(_Method, rewinds_on_error(dispatch))


def refuse_capture() -> None:
    """A graph would keep the numbers that NumPy gave once, and repeat them in each replay."""
    refuse_in_capture("draw with one of NumPy's bit generators; use gpuarr.random.default_rng")


def _draw_on_host(generator: Any, name: str, arguments: dict[str, Any]) -> Drawn:
    refuse_capture()
    device = choose_device(name, generator._device, *arguments.values())
    out: ndarray | None = arguments.pop("out", None)
    on_host = {
        keyword: _core.asnumpy(value) if isinstance(value, ndarray) else value
        for keyword, value in arguments.items()
    }
    draw = getattr(generator._numpy, name)
    if out is not None:
        check_out(name, out)
        # NumPy fills it in the order of memory.
        mirror = np.empty(out.shape, out.dtype, order=kept_order(out))
        out[...] = draw(**on_host, out=mirror)
        return out
    values = draw(**on_host)
    return _core.asarray(values, device=device) if isinstance(values, np.ndarray) else values
