"""Drawing with one of NumPy's bit generators and uploading, number for number."""

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from gpuarr import _core
from gpuarr._compose._operands import kept_order
from gpuarr._core import ndarray
from gpuarr._runtime._recording import refuse_in_capture
from gpuarr.random._arguments import Drawn
from gpuarr.random._draw import choose_device

follows_numpy = False


def follow_numpy() -> None:
    """From now on, seeds give NumPy's own numbers, and the module's functions share its stream."""
    global follows_numpy
    follows_numpy = True
    module = vars(sys.modules["gpuarr.random"])
    module["Philox"] = np.random.Philox
    module["_shared"]._numpy = np.random.mtrand._rand
    module["_shared"]._keeps_numpy = True


def refuse_capture() -> None:
    """A graph would keep the numbers that NumPy gave once, and repeat them in each replay."""
    refuse_in_capture("draw with one of NumPy's bit generators; use gpuarr.random.default_rng")


def on_host(value: Any) -> Any:
    """A device array as NumPy's; anything else as it is."""
    return _core.asnumpy(value) if isinstance(value, ndarray) else value


@functools.cache
def _place_of_out(method: Callable[..., Any]) -> int:
    names = list(inspect.signature(method).parameters)[1:]
    return names.index("out") if "out" in names else sys.maxsize


def draw_with_numpy(
    generator: Any, method: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Drawn:
    """Call NumPy's method of the same name."""
    refuse_capture()
    device = choose_device(method.__name__, generator._device, *args, *kwargs.values())
    draw = getattr(generator._numpy, method.__name__)
    if len(args) == _place_of_out(method) + 1:
        args, kwargs = args[:-1], dict(out=args[-1], **kwargs)
    out = kwargs.pop("out", None)
    options = {keyword: on_host(value) for keyword, value in kwargs.items()}
    if isinstance(out, ndarray):
        # NumPy fills it in the order of memory.
        mirror = np.empty(out.shape, out.dtype, order=kept_order(out))
        out[...] = draw(*map(on_host, args), **options, out=mirror)
        return out
    if out is not None:
        return draw(*map(on_host, args), **options, out=out)
    values = draw(*map(on_host, args), **options)
    return _core.asarray(values, device=device) if isinstance(values, np.ndarray) else values
