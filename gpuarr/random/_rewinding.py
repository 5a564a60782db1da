"""A draw that fails gives its numbers back, so that a retry draws what the seed promises."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

_Method = TypeVar("_Method", bound=Callable[..., Any])


def rewinds_on_error(method: _Method) -> _Method:
    """Makes a Generator's method leave the stream where it was, if it raises.

    Other threads wait meanwhile, or they would get the numbers that are given back twice.
    """

    @functools.wraps(method)
    def guarded(generator: Any, /, *args: Any, **kwargs: Any) -> Any:
        if generator._numpy is None:
            source = generator._source
            with source.lock:
                fields = source._get_state()
                try:
                    return method(generator, *args, **kwargs)
                except Exception:
                    source._set_state(fields)
                    raise
        # NumPy's own lock cannot be held around its methods in every release.
        with generator._numpy_lock:
            state = generator.bit_generator.state
            try:
                return method(generator, *args, **kwargs)
            except Exception:
                generator.bit_generator.state = state
                raise

    return cast(_Method, guarded)
