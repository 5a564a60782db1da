"""python -m gpuarr demo: the same code on NumPy and on the device, checked and timed."""

import warnings
from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

import gpuarr as ga
from gpuarr._runtime._tables import format_seconds

_TOLERANCE = 1e-11  # relative to the largest element; all examples are float64
_ROW = "{:<24}{:<15}{:>10}{:>10}{:>10}  {}"


class Example(NamedTuple):
    name: str
    compute: Callable[[ModuleType, Any, Any], Any]
    gpu_shape: tuple[int, int]
    cpu_shape: tuple[int, int]


def _product(xp: ModuleType, a: Any, b: Any) -> Any:
    return a @ b


def _gaussian_sums(xp: ModuleType, a: Any, b: Any) -> Any:
    return xp.exp(-((a - b) ** 2)).sum(axis=1)


def _great_circle(xp: ModuleType, a: Any, b: Any) -> Any:
    return 2 * xp.arcsin(xp.sqrt(xp.sin(a / 2) ** 2 + xp.cos(a) * xp.sin(b / 2) ** 2))


def _stencil(xp: ModuleType, a: Any, b: Any) -> Any:
    return 0.25 * (a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:]) - b[1:-1, 1:-1]


def _pairwise_distances(xp: ModuleType, a: Any, b: Any) -> Any:
    return abs(a[:, None, :] - b[None, :, :]).max(axis=2)


EXAMPLES = [
    Example("a @ b", _product, (4000, 4000), (1000, 1000)),
    Example("sum of exp(-(a-b)**2)", _gaussian_sums, (4000, 4000), (1000, 1000)),
    Example("great-circle distance", _great_circle, (4000, 4000), (1000, 1000)),
    Example("five-point stencil", _stencil, (4000, 4000), (1000, 1000)),
    Example("pairwise max |a - b|", _pairwise_distances, (500, 200), (200, 100)),
]


def _run(example: Example, device: ga.Device) -> bool:
    """Print an example's row, and say whether its result agrees with NumPy's."""
    shape = example.gpu_shape if device.kind == "cuda" else example.cpu_shape
    host_a, host_b = np.random.default_rng(0).random((2, *shape))
    a, b = ga.asarray(host_a), ga.asarray(host_b)
    want = example.compute(np, host_a, host_b)
    got = ga.asnumpy(example.compute(ga, a, b))
    agrees = got.shape == want.shape and bool(
        np.abs(got - want).max() <= _TOLERANCE * np.abs(want).max()
    )
    theirs = ga.timeit(lambda: example.compute(np, host_a, host_b), repeat=3).median
    ours = ga.timeit(lambda: example.compute(ga, a, b)).median
    cells = (format_seconds(theirs), format_seconds(ours), f"{theirs / ours:.1f}x")
    verdict = "ok" if agrees else "WRONG"
    print(_ROW.format(example.name, f"{shape[0]} x {shape[1]}", *cells, verdict), flush=True)
    return agrees


def main() -> int:
    """Run the examples on the selected device. The status is 1 if a result is wrong."""
    with warnings.catch_warnings(record=True) as notes:
        warnings.simplefilter("always")
        device = ga.default_device()
    for note in notes:
        print(note.message)
    print(f"gpuarr {ga.__version__} on {device} ({device.name})\n")
    print(_ROW.format("float64", "inputs", "NumPy", "gpuarr", "speed-up", "check"), flush=True)
    wrong = [example.name for example in EXAMPLES if not _run(example, device)]
    print("\nMedian times until the result is computed, after a warm-up, without transfers.")
    if wrong:
        print(f"These differ from NumPy: {', '.join(wrong)}")
    return 1 if wrong else 0
