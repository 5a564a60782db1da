"""Declared parameters: reading their declarations, and giving them dtypes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gpuarr._core import ndarray
from gpuarr._user_kernels._compiling import check_text

C_TYPES = {
    "bool": "bool",
    "int8": "signed char",
    "int16": "short",
    "int32": "int",
    "int64": "long long",
    "uint8": "unsigned char",
    "uint16": "unsigned short",
    "uint32": "unsigned",
    "uint64": "unsigned long long",
    "float16": "float16",
    "float32": "float",
    "float64": "double",
    "complex64": "complex<float>",
    "complex128": "complex<double>",
}
IDENTIFIER = r"[A-Za-z_][A-Za-z0-9_]*"
# A number may become one of its own rank or a higher one.
_RANKS = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}


class Parameter(NamedTuple):
    name: str
    type: str  # a dtype's name, or a placeholder
    is_raw: bool
    is_output: bool


def read_parameters(
    in_params: str, out_params: str, reserved: Iterable[str]
) -> tuple[Parameter, ...]:
    parameters: list[Parameter] = []
    for what, text in ("in_params", in_params), ("out_params", out_params):
        check_text(what, text)
        if text.strip():
            parameters += [_read(part, what == "out_params") for part in text.split(",")]
    taken = {*reserved, *(parameter.type for parameter in parameters)}
    for parameter in parameters:
        if parameter.name in taken or parameter.name.startswith("ga_"):
            raise ValueError(f"the parameter name {parameter.name!r} is reserved or used twice")
        taken.add(parameter.name)
    return tuple(parameters)


def _read(declaration: str, is_output: bool) -> Parameter:
    parts = re.fullmatch(rf"\s*(raw\s+)?({IDENTIFIER})\s+({IDENTIFIER})\s*", declaration)
    if parts is None:
        raise ValueError(
            f"a parameter must be like 'float32 x', 'T x' or 'raw T x', not {declaration.strip()!r}"
        )
    raw, type_name, name = parts.groups()
    if type_name not in C_TYPES and (len(type_name) > 1 or type_name in "i_"):
        raise ValueError(
            f"the type of {name} must be a dtype's name, such as float32 or int64, or one letter"
            f" other than i, not {type_name!r}"
        )
    return Parameter(name, type_name, raw is not None, is_output)


def resolve_dtypes(parameters: Sequence[Parameter], values: Sequence[Any]) -> list[np.dtype[Any]]:
    """Each parameter's dtype. Arrays fix placeholders, and numbers those that no array fixes."""
    known = {name: np.dtype(name) for _, name, _, _ in parameters if name in C_TYPES}
    numbers: dict[str, list[Any]] = {}
    for parameter, value in zip(parameters, values, strict=False):
        if not isinstance(value, ndarray):
            numbers.setdefault(parameter.type, []).append(value)
        elif known.setdefault(parameter.type, value.dtype) != value.dtype:
            raise TypeError(
                f"{parameter.name} is declared {parameter.type}, so it must be"
                f" {known[parameter.type]}, not {value.dtype}"
            )
    for type_name, given in numbers.items():
        dtype = known.setdefault(type_name, np.result_type(*given))
        for number in given:
            _check_number(number, dtype)
    for parameter in parameters:
        if parameter.type not in known:
            raise TypeError(
                f"no argument has the type {parameter.type} of {parameter.name}: pass that output"
            )
    return [known[parameter.type] for parameter in parameters]


def _check_number(number: Any, dtype: np.dtype[Any]) -> None:
    rank = _RANKS.get(np.dtype(type(number)).kind)
    if rank is None or dtype.name not in C_TYPES or rank > _RANKS[dtype.kind]:
        raise TypeError(f"{number!r} cannot be passed for a parameter of type {dtype}")
