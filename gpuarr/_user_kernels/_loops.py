"""Chooses the loop of an ElementwiseKernel's launch, and writes its source."""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gpuarr._core import ndarray
from gpuarr._user_kernels._parameters import C_TYPES, Parameter

THREADS = 256
_VECTOR_BYTES = 16


class Variant(NamedTuple):
    """What a kernel's source depends on."""

    dtypes: tuple[np.dtype[Any], ...]
    roles: tuple[str, ...]  # each "number", "raw", "single" (one element for all) or "walked"
    axes: int  # 0 if each walked array is contiguous
    width: int  # elements for each thread
    is_long: bool  # positions need 64 bits


class Loop(NamedTuple):
    variant: Variant
    blocks: int
    geometry: tuple[int | bytes, ...]  # the kernel's arguments that follow the operands


def broadcast_steps(array: ndarray, ndim: int) -> list[int]:
    """The strides, in elements, of the array broadcast to so many axes."""
    pairs = zip(array.shape, array.strides, strict=True)
    own = [0 if extent == 1 else stride // array.itemsize for extent, stride in pairs]
    return [0] * (ndim - array.ndim) + own


def merge_axes(axes: list[tuple[int, ...]], arrays: int) -> list[tuple[int, ...]]:
    """The fewest axes that make the same walk. Each is its extent, and then each array's step."""
    merged: list[tuple[int, ...]] = []
    for extent, *steps in (axis for axis in axes if axis[0] != 1):
        if merged and list(merged[-1][1:]) == [extent * step for step in steps]:
            merged[-1] = (merged[-1][0] * extent, *steps)
        else:
            merged.append((extent, *steps))
    return merged or [(1,) * (1 + arrays)]


def pack_axes(axes: list[tuple[int, ...]]) -> list[bytes]:
    return [struct.pack(f"{len(axes)}q", *column) for column in zip(*axes, strict=True)]


def raw_sizes(values: Sequence[Any], roles: Sequence[str]) -> list[int]:
    return [value.size for value, role in zip(values, roles, strict=True) if role == "raw"]


def role_of(parameter: Parameter, value: Any) -> str:
    if not isinstance(value, ndarray):
        return "number"
    if parameter.is_raw:
        return "raw"
    return "single" if value.size == 1 and not parameter.is_output else "walked"


def plan_loop(
    parameters: Sequence[Parameter],
    dtypes: Sequence[np.dtype[Any]],
    values: Sequence[Any],
    shape: tuple[int, ...],
    uses_index: bool,
) -> Loop:
    roles = tuple(map(role_of, parameters, values))
    walked = [value for value, role in zip(values, roles, strict=True) if role == "walked"]
    size = math.prod(shape)
    axes = list(zip(shape, *(broadcast_steps(array, len(shape)) for array in walked), strict=True))
    if not uses_index:
        axes.sort(key=lambda axis: -abs(axis[-1]))
    axes = merge_axes(axes, len(walked))
    geometry: list[int | bytes] = [size, *raw_sizes(values, roles)]
    if len(axes) == 1 and all(step == 1 for step in axes[0][1:]):
        # Raw arrays are mostly read at or near i, which is quickest with one element a thread.
        has_vectors = walked and "raw" not in roles
        width = _VECTOR_BYTES // max(array.itemsize for array in walked) if has_vectors else 1
        variant = Variant(tuple(dtypes), roles, 0, width, False)
    else:
        geometry += pack_axes(axes)
        variant = Variant(tuple(dtypes), roles, len(axes), 1, size >= 2**32)
    return Loop(variant, -(-size // (THREADS * variant.width)), tuple(geometry))


class Operand(NamedTuple):
    """How an operand appears in the operation's parameters, the kernel's, and the loop's call."""

    seen: str
    passed: str
    wrapped: str


def _operand(
    slot: int, parameter: Parameter, dtype: np.dtype[Any], role: str, axes: int
) -> Operand:
    element = C_TYPES[dtype.name]
    qualified = element if parameter.is_output else f"const {element}"
    given = f"ga_{slot}"
    seen = f"{qualified} &{parameter.name}"
    flag = str(parameter.is_output).lower()
    if role == "raw":
        raw = f"ga::user::raw<{qualified}>"
        seen = f"{raw} {parameter.name}"
        wrapped = f"fixed<{raw}>{{{{{given}, ga_count_{slot}}}}}"
    elif role != "walked":
        wrapped = f"fixed<{element}>{{{'*' if role == 'single' else ''}{given}}}"
    elif axes == 0:
        wrapped = f"dense<{element}, {flag}>{{{given}}}"
    else:
        wrapped = f"strided<{element}, {flag}, {axes}>{{{given}, ga_steps_{slot}}}"
    passed = f"{qualified} {'' if role == 'number' else '*'}{given}"
    return Operand(seen, passed, f"ga::user::{wrapped}")


def describe_operands(
    parameters: Sequence[Parameter],
    dtypes: Sequence[np.dtype[Any]],
    roles: Sequence[str],
    axes: int,
) -> list[Operand]:
    triples = zip(parameters, dtypes, roles, strict=True)
    return [_operand(slot, *triple, axes) for slot, triple in enumerate(triples)]


def define_placeholders(parameters: Sequence[Parameter], dtypes: Sequence[np.dtype[Any]]) -> str:
    definitions = (
        f"typedef {C_TYPES[dtype.name]} {parameter.type};"
        for parameter, dtype in zip(parameters, dtypes, strict=True)
        if parameter.type not in C_TYPES
    )
    return " ".join(dict.fromkeys(definitions))


def geometry_parameters(roles: Sequence[str], axes: int) -> list[str]:
    slots = list(enumerate(roles))
    names = ["ga_size", *(f"ga_count_{slot}" for slot, role in slots if role == "raw")]
    declared = [f"long long {name}" for name in names]
    if axes > 0:
        names = ["ga_extents", *(f"ga_steps_{slot}" for slot, role in slots if role == "walked")]
        declared += [f"ga::user::per_axis<{axes}> {name}" for name in names]
    return declared


def write_source(
    parameters: Sequence[Parameter], variant: Variant, preamble: str, operation: str
) -> str:
    """The source of the kernel ga_elementwise. The loops are in kernels/user_loops.cuh."""
    operands = describe_operands(parameters, variant.dtypes, variant.roles, variant.axes)
    seen = ["const long long i", "const ga::user::indexer _ind", *(x.seen for x in operands)]
    passed = [*(x.passed for x in operands), *geometry_parameters(variant.roles, variant.axes)]
    if variant.axes == 0:
        loop = f"run_dense<ga_operation, {variant.width}>(ga_size"
    else:
        index = "ga::uint64" if variant.is_long else "ga::uint32"
        loop = f"run_strided<ga_operation, {index}>(ga_size, ga_extents"
    # The empty lines take up any backslash at the end of the user's text.
    return f"""{define_placeholders(parameters, variant.dtypes)}
#line 1 "preamble"
{preamble}

#line 1 "parameters"
struct ga_operation {{
static __device__ __forceinline__ void ga_apply({", ".join(seen)}) {{
do {{
#line 1 "operation"
{operation}

; }} while (false); }} }};
#line 1 "gpuarr"
__global__ void ga_elementwise({", ".join(passed)}) {{
    ga::user::{", ".join([loop, *(x.wrapped for x in operands)])});
}}
"""
