"""What stands between a call of a Generator's method and its Python code."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from gpuarr import _core
from gpuarr.random._libraries import for_caller
from gpuarr.random._numpy_draws import draw_with_numpy
from gpuarr.random._philox import Philox
from gpuarr.random._rewinding import rewinds_on_error

_Method = TypeVar("_Method", bound=Callable[..., Any])


def draw_method(method: _Method) -> _Method:
    """Lets the extension make a method's small draws, if it knows the name, with the same values.

    A call that fails takes nothing from the stream.
    """
    wrapper = _core.DrawMethod(rewinds_on_error(method), method.__name__, Philox, for_caller)
    return cast(_Method, functools.update_wrapper(wrapper, method))


def distribution(method: _Method) -> _Method:
    """A `draw_method` that is left to NumPy's of the same name, if the bit generator is NumPy's."""

    @functools.wraps(method)
    def dispatch(generator: Any, /, *args: Any, **kwargs: Any) -> Any:
        if generator._numpy is None:
            return method(generator, *args, **kwargs)
        return draw_with_numpy(generator, method, args, kwargs)

    return draw_method(cast(_Method, dispatch))
