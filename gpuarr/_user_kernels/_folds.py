"""Chooses the launches of a ReductionKernel's call, and writes their source."""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gpuarr._core import ndarray
from gpuarr._user_kernels import _loops
from gpuarr._user_kernels._parameters import C_TYPES, Parameter

# As in kernels/user_reduction.cuh.
THREADS = 256
_LARGEST_TOTAL = 128
_BATCH = 4

_WARP = 32
# These are the same for every GPU, so that the order of a sum is too.
_BUSY_THREADS = 2**18
_MOST_BLOCKS = 2048
_TERMS_WORTH_A_LAUNCH = 64  # of one thread
_LEAST_SHARE = 16


class Expressions(NamedTuple):
    map_expr: str
    reduce_expr: str
    post_map_expr: str
    identity: str
    reduce_type: str


class Variant(NamedTuple):
    """What a kernel's source depends on."""

    dtypes: tuple[np.dtype[Any], ...]
    roles: tuple[str, ...]  # as in _loops
    kept: int  # the first so many of the axes are the results'
    axes: int
    is_long: bool  # positions need 64 bits


class Launch(NamedTuple):
    grid: tuple[int, int]  # blocks of results, and the parts in which each result's terms come
    layout: bytes


class Fold(NamedTuple):
    variant: Variant
    launches: list[Launch]
    partial_bytes: int
    geometry: tuple[int | bytes, ...]  # the kernel's arguments that follow the operands


def _power_above(count: int) -> int:
    return 1 << max(count - 1, 0).bit_length()


def _plan_launch(results: int, terms: int, neighbours: int, gathers: bool) -> Launch:
    """A result has as many lanes as make a warp's loads contiguous, or else the GPU busy."""
    wanted = max(_WARP // neighbours, _power_above(-(-_BUSY_THREADS // results)))
    lanes = min(wanted, THREADS // neighbours, _power_above(terms // _BATCH))
    blocks = -(-results * lanes // THREADS)
    parts = 1
    if terms // lanes >= _TERMS_WORTH_A_LAUNCH and results * lanes < _BUSY_THREADS and not gathers:
        parts = min(_MOST_BLOCKS // blocks, terms // (lanes * _LEAST_SHARE))
    bits = neighbours.bit_length() - 1, lanes.bit_length() - 1
    return Launch((blocks, parts), struct.pack("qqiiq", results, terms, *bits, gathers))


def _plan_launches(results: int, terms: int, neighbours: int) -> list[Launch]:
    if results == 0:
        return []
    first = _plan_launch(results, terms, neighbours, gathers=False)
    parts = first.grid[1]
    return [first] if parts == 1 else [first, _plan_launch(results, parts, 1, gathers=True)]


def _output_steps(output: ndarray, ndim: int, reduced: Sequence[int]) -> list[int]:
    steps = _loops.broadcast_steps(output, output.ndim)
    if output.ndim < ndim:
        for axis in sorted(reduced):
            steps.insert(axis, 0)
    return steps


def plan_fold(
    parameters: Sequence[Parameter],
    dtypes: Sequence[np.dtype[Any]],
    values: Sequence[Any],
    shape: tuple[int, ...],
    reduced: Sequence[int],
    uses_index: bool,
) -> Fold:
    roles = tuple(map(_loops.role_of, parameters, values))
    walked = [(x, y.is_output) for x, y, role in zip(values, parameters, roles) if role == "walked"]
    inputs = [array for array, is_output in walked if not is_output]
    steps = [_loops.broadcast_steps(array, len(shape)) for array in inputs]
    steps += [_output_steps(array, len(shape), reduced) for array, is_output in walked if is_output]
    axes = list(zip(shape, *steps, strict=True))

    def distance(axis: tuple[int, ...]) -> int:
        return sum(abs(step) * array.itemsize for step, array in zip(axis[1:], inputs))

    def merged(are_reduced: bool) -> list[tuple[int, ...]]:
        chosen = [axis for place, axis in enumerate(axes) if (place in reduced) == are_reduced]
        chosen = chosen if uses_index else sorted(chosen, key=distance, reverse=True)
        return _loops.merge_axes(chosen, len(steps))

    outer, inner = merged(False), merged(True)
    results, terms = (math.prod(axis[0] for axis in group) for group in (outer, inner))
    has_columns = distance(outer[-1]) < distance(inner[-1])
    neighbours = min(_power_above(outer[-1][0]), _WARP) if has_columns else 1
    launches = _plan_launches(results, terms, neighbours)
    partials = results * launches[0].grid[1] if len(launches) > 1 else 0
    is_long = max(results, terms) >= 2**31
    return Fold(
        Variant(tuple(dtypes), roles, len(outer), len(outer + inner), is_long),
        launches,
        partials * _LARGEST_TOTAL,
        (results * terms, *_loops.raw_sizes(values, roles), *_loops.pack_axes(outer + inner)),
    )


def write_source(
    parameters: Sequence[Parameter], variant: Variant, preamble: str, texts: Expressions
) -> str:
    """The source of the kernel ga_reduction. The loops are in kernels/user_reduction.cuh.

    What is the same for all elements is a member of ga_operation, so every expression sees it.
    """
    operands = _loops.describe_operands(parameters, variant.dtypes, variant.roles, variant.axes)
    fixed = [x for x, role in zip(operands, variant.roles) if role != "walked"]
    walked = [(x, y.is_output) for x, y in zip(operands, parameters) if x not in fixed]
    inputs = [x for x, is_output in walked if not is_output]
    outputs = [x for x, is_output in walked if is_output]
    passed = [x.passed for x in operands] + _loops.geometry_parameters(variant.roles, variant.axes)
    index = "ga::uint64" if variant.is_long else "ga::uint32"
    texts = texts._replace(reduce_type=C_TYPES.get(texts.reduce_type, texts.reduce_type))

    def after(items: list[str]) -> str:
        return "".join(f", {item}" for item in items)

    def quoted(name: str) -> str:
        # The empty line takes up any backslash at the end of the user's text.
        return f'\n#line 1 "{name}"\n{getattr(texts, name)}\n\n'

    return f"""{_loops.define_placeholders(parameters, variant.dtypes)}
#line 1 "preamble"
{preamble}

using _type_reduce = {quoted("reduce_type")};
#line 1 "parameters"
struct ga_operation {{
const ga::user::indexer _in_ind, _out_ind; {" ".join(f"{x.seen.replace('&', '')};" for x in fixed)}
__device__ __forceinline__ _type_reduce ga_identity() const {{
return _type_reduce({quoted("identity")}); }}
#line 1 "parameters"
__device__ __forceinline__ _type_reduce ga_map(
long long _i, long long _j, long long _J{after([x.seen for x in inputs])}) const {{
return static_cast<_type_reduce>({quoted("map_expr")}); }}
__device__ __forceinline__ _type_reduce ga_reduce(_type_reduce a, _type_reduce b) const {{
a = ({quoted("reduce_expr")}); return a; }}
#line 1 "parameters"
__device__ __forceinline__ void ga_post_map(
long long _i, _type_reduce a{after([x.seen for x in outputs])}) const {{
{quoted("post_map_expr")}; }} }};
#line 1 "gpuarr"
__global__ void ga_reduction({", ".join(passed)},
                             ga::user::fold_layout ga_layout, unsigned char *ga_bytes) {{
    const ga_operation ga_user{{
        {{ga_size}}, {{ga_layout.results}}{after([f"{x.wrapped}.value" for x in fixed])}}};
    const ga::user::fold<ga_operation, _type_reduce, {index}, {variant.kept}, {variant.axes}>
        ga_fold{{ga_user, ga_layout, ga_extents}};
    _type_reduce *ga_partials = reinterpret_cast<_type_reduce *>(ga_bytes);
    ga_fold.finish(ga_fold.accumulate(ga_partials{after([x.wrapped for x in inputs])}),
                   ga_partials{after([x.wrapped for x in outputs])});
}}
"""
