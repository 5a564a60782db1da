"""Finding the first word in which two outputs differ. Spaces and line breaks do not count."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from gpuarr._run._check import _numbers

_WORD = re.compile(
    rb"(?P<varying>\b0x[0-9a-f]{9,16}\b|\b\d\d?:\d\d:\d\d(?:[.,]\d+)?)"
    rb"|(?P<number>[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)"
    rb"|\w+|[-=]+(?![\d.])|\S"
)


class _Word(NamedTuple):
    start: int
    kind: str | None
    text: bytes


class Difference(NamedTuple):
    """Where it starts in each output."""

    ours: int
    numpys: int


def _words(output: bytes) -> Iterator[_Word]:
    for found in _WORD.finditer(output):
        # A table's rules are as wide as its numbers.
        text = found[0][:1] if not found[0].strip(b"-=") else found[0]
        yield _Word(found.start(), found.lastgroup, b"" if found.lastgroup == "varying" else text)
    yield _Word(len(output), "end", b"")


def _count(output: bytes) -> int:
    return sum(1 for _ in _words(output))


class Comparison:
    """With `again`, NumPy's output from another run, whatever differs between those is left out."""

    def __init__(self, ours: bytes, numpys: bytes, again: bytes | None = None) -> None:
        self.difference: Difference | None = None
        self.rounded = self.residues = self.varying = 0
        self.ignores_order = False
        # The place in our output from which NumPy's own runs have nothing to line up.
        self.given_up: int | None = None
        if ours != numpys:
            self._compare(ours, numpys, again)

    def _compare(self, ours: bytes, numpys: bytes, again: bytes | None) -> None:
        repeats = itertools.repeat(None) if again is None else _words(again)
        lines_up = again is None or _count(again) == _count(numpys)
        for got, wanted, repeat in zip(_words(ours), _words(numpys), repeats):
            if repeat is not None and repeat[1:] != wanted[1:]:
                self.varying += 1
                if not lines_up and not repeat.kind == wanted.kind == "number":
                    self.given_up = got.start
                    return
                if "end" not in (got.kind, wanted.kind):
                    continue
            if got[1:] != wanted[1:] and not self._excuses(got, wanted):
                self.difference = Difference(got.start, wanted.start)
                return

    def _excuses(self, got: _Word, wanted: _Word) -> bool:
        if not got.kind == wanted.kind == "number":
            return False
        if _numbers.agree(got.text, wanted.text):
            self.rounded += 1
        elif _numbers.are_residues(got.text, wanted.text):
            self.residues += 1
        else:
            return False
        return True


def in_any_order(output: bytes) -> bytes:
    return b"\n".join(sorted(output.splitlines()))
