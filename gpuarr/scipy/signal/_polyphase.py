"""Finite filters along rows, with changes of rate, by kernels/polyphase.cuh."""

from gpuarr import _core
from gpuarr._compose._templates import divided_up, launch
from gpuarr._core import ndarray
from gpuarr.scipy._serving import require_supported

_THREADS = 128
_RUN = 8  # of results, for a thread
_WIDTH = 128  # the least distance between those, where a row is long enough


def run_taps(
    rows: ndarray, taps: ndarray, count: int, up: int = 1, down: int = 1, origin: int = 0
) -> ndarray:
    """Every down-th sum from `origin` on, of the taps over rows that have up - 1 zeros after each
    sample. The arrays have one dtype, neither is empty, and `up` divides the number of taps."""
    width = up * divided_up(min(_WIDTH, divided_up(count, _RUN)), up)
    require_supported(origin + (count + 2 * _RUN * width) * down < 2**62)
    threads = min(width * divided_up(count, width * _RUN), count)
    length = rows.shape[-1]
    row_count = rows.size // length
    results = _core.empty((*rows.shape[:-1], count), rows.dtype, "C", rows.device)
    layout = (origin, width, width // up * down, threads)
    launch(
        "polyphase::resample",
        (divided_up(row_count * threads, _THREADS), _THREADS),
        [rows, taps],
        [results],
        (_RUN,),
        (row_count, length, count, up, down, taps.size // up, *layout),
    )
    return results
