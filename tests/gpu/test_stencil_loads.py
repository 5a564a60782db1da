"""A stencil reads each neighbour as parts of two aligned groups, wherever its windows lie."""

import re

import numpy as np
import pytest
from support import ON_STANDIN, assert_same, counted, sample

import gpuarr as ga
from gpuarr import _core

pytestmark = [pytest.mark.standin, pytest.mark.on_device]

# Long enough for groups, whatever is left over at a row's end.
ROWS, COLUMNS = 36, 520


def shifts_in(array):
    """How far past an aligned group the loads of its kernels begin."""
    source = "\n".join(_core.kernel_sources(array))
    return {int(shift) for shift in re.findall(r", (\d+)> input", source)}


def all_shifts(dtype):
    return set(range(1, 16 // np.dtype(dtype).itemsize))


def along_rows(a):
    """Each neighbour counts in another way, so none can stand for another."""
    first, second, third, fourth, fifth = (a[..., i : a.shape[-1] - 4 + i] for i in range(5))
    return ((first - second) * third + fourth) * fifth


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_windows_reach_the_first_and_last_elements_of_a_buffer(dtype):
    for length in range(2**15, 2**15 + 4):
        host = sample(length, dtype)
        a = ga.array(host)
        for start in 0, 1:
            got = along_rows(a[start:])
            assert shifts_in(got) >= all_shifts(dtype)
            assert_same(got, along_rows(host[start:]))


@pytest.mark.parametrize(
    ("dtype", "pitch"), [("f4", COLUMNS + i) for i in range(4)] + [("f8", COLUMNS), ("f8", 521)]
)
def test_rows_of_any_pitch_are_written_at_any_alignment(dtype, pitch):
    host, want = sample((ROWS, pitch), dtype), sample((ROWS, pitch), dtype, 1)
    a, out = ga.array(host), ga.array(want)
    for start in 1, 4:
        for x, y in (a, out), (host, want):
            y[1:-1, start : start + pitch - 4] = along_rows(x[:-2]) - along_rows(x[2:])
        assert shifts_in(out) >= all_shifts(dtype)
        assert_same(out, want)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("is_before", [True, False], ids=["before", "after"])
def test_a_window_is_written_in_place_right_beside_what_is_read(dtype, is_before):
    for length in range(2**15, 2**15 + 4):
        written, read = np.s_[:length], np.s_[length:]
        if not is_before:
            written, read = np.s_[-length:], np.s_[:-length]
        host = sample(2 * length + 4, dtype)
        x = ga.array(host)
        with counted() as used:
            for array in x, host:
                array[written] = along_rows(array[read])
            ga.wait(x)
        assert (used["launches"], used["peak_bytes"]) == (1, 0)
        assert_same(x, host)
    if ON_STANDIN:
        import standin

        races = standin.take_violations()
        assert all("race: it reads" in race for race in races)
        if races:
            pytest.xfail("the unused lanes of an aligned load lie in the window that is written")
