"""Reading einsum's subscripts into one integer label for each axis."""

import operator
import string
from collections import Counter
from collections.abc import Sequence
from typing import Any, TypeAlias

# A letter's label is its place here. The axes under an ellipsis count back from -1.
_LETTERS = string.ascii_uppercase + string.ascii_lowercase

Labels: TypeAlias = tuple[int, ...]


def _spell(sublist: Any) -> str:
    text = ""
    for item in sublist:
        if item is Ellipsis:
            text += "..."
        elif 0 <= operator.index(item) < len(_LETTERS):
            text += _LETTERS[item]
        else:
            raise ValueError(f"subscript {item} is not within the valid range [0, {len(_LETTERS)})")
    return text


def split_arguments(arguments: Sequence[Any]) -> tuple[str, Sequence[Any]]:
    """The subscripts and the operands, from either form of the call."""
    if len(arguments) < 2:
        raise ValueError("einsum needs subscripts and at least one operand")
    if isinstance(arguments[0], bytes):
        return arguments[0].decode("ascii"), arguments[1:]
    if isinstance(arguments[0], str):
        return arguments[0], arguments[1:]
    subscripts = ",".join(map(_spell, arguments[1::2]))
    if len(arguments) % 2:
        subscripts += "->" + _spell(arguments[-1])
    return subscripts, arguments[:-1:2]


def _read_term(term: str) -> tuple[Labels, Labels, bool]:
    """The labels before the ellipsis, those after it, and whether there is one."""
    before, ellipsis, after = (part.replace(" ", "") for part in term.partition("..."))
    for character in before + after:
        if character not in _LETTERS:
            raise ValueError(
                f"invalid subscript {character!r} in {term!r}: subscripts must be letters,"
                " with at most one ellipsis ('...') for each operand"
            )
    return tuple(map(_LETTERS.index, before)), tuple(map(_LETTERS.index, after)), bool(ellipsis)


def _operand_labels(term: str, ndim: int, number: int) -> Labels:
    before, after, has_ellipsis = _read_term(term)
    unnamed = ndim - len(before) - len(after)
    if unnamed < 0 or (unnamed > 0 and not has_ellipsis):
        raise ValueError(
            f"subscripts {term!r} do not fit operand {number}, which has {ndim} dimensions"
        )
    return (*before, *range(-unnamed, 0), *after)


def _output_labels(term: str, counts: Counter[int], sums_ellipsis: bool) -> Labels:
    before, after, has_ellipsis = _read_term(term)
    named = before + after
    for label in named:
        if label not in counts:
            raise ValueError(f"output subscript {_LETTERS[label]!r} never appeared in an input")
        if named.count(label) > 1:
            raise ValueError(f"output subscript {_LETTERS[label]!r} appears multiple times")
    unnamed = sorted(label for label in counts if label < 0)
    if sums_ellipsis and not has_ellipsis:
        return named
    if unnamed and not has_ellipsis:
        raise ValueError(
            f"output subscripts {term!r} need an ellipsis ('...') for the operands'"
            f" {len(unnamed)} unnamed dimensions"
        )
    return (*before, *unnamed, *after)


def parse(
    subscripts: str, ndims: Sequence[int], sums_ellipsis: bool
) -> tuple[list[Labels], Labels]:
    """The labels of each operand's axes, and those of the result's.

    With `sums_ellipsis` the result may leave out the axes under an ellipsis.
    """
    sources, arrow, target = subscripts.partition("->")
    terms = sources.split(",")
    if len(terms) != len(ndims):
        raise ValueError(
            f"subscripts {subscripts!r} are for {len(terms)} operands, but {len(ndims)} were given"
        )
    inputs = [_operand_labels(term, ndims[number], number) for number, term in enumerate(terms)]
    counts = Counter(label for labels in inputs for label in labels)
    if arrow:
        return inputs, _output_labels(target, counts, sums_ellipsis)
    return inputs, tuple(sorted(label for label in counts if label < 0 or counts[label] == 1))


def describe(label: int) -> str:
    return f"subscript {_LETTERS[label]!r}" if label >= 0 else f"axis {label} of the ellipsis"
