"""Our counterpart of one of SciPy's ufuncs: its calls, keywords and attributes, on a formula."""

from __future__ import annotations

import functools
import inspect
from typing import Any

import numpy as np
import scipy.special

from gpuarr import _core, _ufuncs
from gpuarr._compose._operands import as_result, device_of
from gpuarr._core import HostOnlyError, ndarray
from gpuarr._exchange._fallback import fall_back, fits_device
from gpuarr._subclassing._instances import is_instance
from gpuarr.scipy._serving import require_supported, serves
from gpuarr.special._formulas import Formula

_NUMBERS = frozenset([bool, int, float])
_SCALARS = (float, int, np.generic, complex)
_FEW = 128  # elements, which are still small work when two arrays of them broadcast
_KEYWORDS = frozenset("casting dtype order out subok where".split())
_BORROWED = """accumulate at identity nargs nin nout ntypes outer reduce reduceat resolve_dtypes
    signature types""".split()


def _kind(value: Any) -> Any:
    """What an operand adds to the choice of a loop: its dtype, or the type of a Python number."""
    if type(value) is ndarray:
        return float if value._is_weak else value.dtype
    return type(value) if type(value) in _NUMBERS else value.dtype


@functools.cache
def _result_dtype(ufunc: np.ufunc, kinds: tuple[Any, ...], **options: Any) -> Any:
    """By a trial, since the rules differ between functions and between SciPy's versions."""
    samples = [kind(1) if isinstance(kind, type) else np.empty(0, kind) for kind in kinds]
    dtype = ufunc(*samples, **options).dtype
    is_real = not any(np.dtype(kind).kind == "c" for kind in kinds)
    require_supported(is_real and dtype in (np.float32, np.float64))
    return dtype


def _typed(value: Any, dtype: np.dtype[Any]) -> Any:
    if type(value) is ndarray:
        return value if value.dtype == dtype else value._cast(dtype)
    return dtype.type(value)


def _is_scalar(value: object) -> bool:
    return type(value) in _NUMBERS or isinstance(value, np.generic)


def _require_errors_ignored() -> None:
    """Only SciPy's own code reports what `scipy.special.errstate` asks for."""
    actions = scipy.special.geterr()
    actions.pop("memory", None)  # which raises by default
    require_supported({*actions.values()} == {"ignore"})


def _compute(ufunc: np.ufunc, formula: Formula, /, *args: Any, **options: Any) -> Any:
    """Any call. Those that SciPy would refuse are left to it too."""
    _require_errors_ignored()
    values, outputs = args[: ufunc.nin], args[ufunc.nin :]
    require_supported(len(values) == ufunc.nin and options.keys() <= _KEYWORDS)
    require_supported(len(outputs) + ("out" in options) <= 1)
    out = options.get("out", outputs or None)
    options["out"] = out if isinstance(out, tuple) else (out,)
    device = device_of(*values, *options["out"], options.get("where"))
    operands = [x if _is_scalar(x) else _core.asarray(x, device=device) for x in values]
    typing = {name: options[name] for name in ("casting", "dtype") if name in options}
    dtype = _result_dtype(ufunc, tuple(map(_kind, operands)), **typing)
    operands = [_typed(x, dtype) for x in operands]
    if all(map(_is_scalar, operands)):
        operands[-1] = _core.asarray(operands[-1], device=device)
    options.pop("dtype", None)
    return _ufuncs.positive(formula(*operands), **options)


def _is_plain(value: Any) -> bool:
    if isinstance(value, tuple | list):
        return all(map(_is_plain, value))
    if fits_device(value):
        return bool(value.dtype.isnative)
    return type(value) in (ndarray, *_NUMBERS) or value is None


def _adopted(result: Any) -> Any:
    if type(result) is not np.ndarray:
        return _core.adopt_scalar(result, None)
    return _core.asarray(result) if fits_device(result) else result


def ufunc(name: str, formula: Formula) -> Any:
    """With a device array it records ops, on any device and at any size, as NumPy's ufuncs do."""
    theirs = inspect.unwrap(getattr(scipy.special, name))  # array API dispatch wraps some
    compute = functools.partial(_compute, theirs, formula)
    served = serves(theirs)(compute)
    count = theirs.nin

    def call_generally(args: tuple[Any, ...], options: dict[str, Any]) -> Any:
        given = (*args, options.get("out"), options.get("where"))
        arrays = _core.arrays_among(given)
        if any(map(is_instance, arrays)):  # NumPy's dispatch asks their hooks
            return theirs(*args, **options)
        is_ours = ndarray in map(type, arrays) and _is_plain(given)
        return (compute if is_ours else served)(*args, **options)

    def call(*args: Any, **options: Any) -> Any:
        for x in args:
            if not (isinstance(x, _SCALARS) or (type(x) is np.ndarray and x.size <= _FEW)):
                break
        else:  # as in a solver's callback, where every step counts
            if not options and len(args) == count:
                return _adopted(theirs(*args))
        try:
            if options or len(args) != count or set(map(type, args)) - _NUMBERS != {ndarray}:
                return call_generally(args, options)
            _require_errors_ignored()
            dtype = _result_dtype(theirs, tuple(map(_kind, args)))
            return as_result(formula(*[_typed(x, dtype) for x in args]), dtype)
        except HostOnlyError:
            pass
        return fall_back(f"scipy.special.{name}", theirs, args, options)

    call.__qualname__ = name  # for its repr
    function = functools.update_wrapper(_core.Function(call), theirs, updated=())
    vars(function).update({key: getattr(theirs, key) for key in _BORROWED})
    vars(function).update(on_device=compute, __qualname__=name)
    return function
