"""The public functions, and the checks of their parameters."""

from __future__ import annotations

import math
import numbers
import os
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from typing import Any

from gpuarr._core import ndarray
from gpuarr._runtime._devices import DeviceLike
from gpuarr.pairwise._formulas import KERNELS, METRICS, Formula
from gpuarr.pairwise._job import compute
from gpuarr.pairwise._progress import Progress
from gpuarr.pairwise._sources import open_pair


def distances(
    x: Any,
    y: Any = None,
    metric: str = "euclidean",
    *,
    out: Any = None,
    devices: DeviceLike | Iterable[DeviceLike] | None = None,
    memory_limit: float | str | None = None,
    progress: Progress = None,
) -> Any:
    """Return the distance from each row of x to each row of y, which is x by default.

    `metric` is "euclidean", "sqeuclidean", "cityblock", "chebyshev" or "cosine", as in SciPy. With
    no y the matrix is exactly symmetric, and its diagonal is 0.

    x and y are device arrays, NumPy arrays, memmaps, paths of .npy or .csv files, Dask arrays, or
    anything that has a shape and a dtype and slices like an array. The result is a device array if
    either is one, and else a NumPy array. It is float32 if both are float32 or float16, and else
    float64.

    out: an array to fill, or the path of a .npy file, which is returned as a read-only memmap. With
        a path, calling again after an interruption resumes the job.
    devices: those that share the work, or "all" for every GPU. By default the inputs' device, or
        else the selected one.
    memory_limit: the bytes that the job may take on each device, such as 2e9 or "2GB".
    progress: True or False for a bar or none, or a function of (blocks done, blocks in all). By
        default a long job shows a bar in a terminal or a notebook.
    """
    _check_choice("metric", metric, METRICS)
    options = {"out": out, "devices": devices, "memory_limit": memory_limit, "progress": progress}
    if _is_dask(x) or _is_dask(y):
        from gpuarr.pairwise._dask import blockwise

        return blockwise(distances, x, y, metric=metric, **options)
    return _run(x, y, Formula(metric), options)


def gram(
    x: Any,
    y: Any = None,
    kernel: str | Callable[[ndarray, ndarray], Any] = "gaussian",
    gamma: float | None = None,
    *,
    metric: str = "euclidean",
    degree: float = 3,
    coef0: float = 1,
    out: Any = None,
    devices: DeviceLike | Iterable[DeviceLike] | None = None,
    memory_limit: float | str | None = None,
    progress: Progress = None,
) -> Any:
    """Return a kernel's value for each row of x with each row of y, which is x by default.

    The kernels are scikit-learn's, and gamma is by default 1 / the length of a row:

    "gaussian": exp(-gamma * distance**2), for any `metric` that `distances` takes
    "laplacian": exp(-gamma * cityblock distance)
    "linear": the dot product
    "polynomial": (gamma * dot product + coef0) ** degree

    `kernel` may also be a function of two device arrays of whole rows, (p, d) and (q, d), that
    returns their (p, q) values and leaves them unchanged. It need not be symmetric.

    The inputs, the result and the other options are as in `distances`.
    """
    if not callable(kernel):
        _check_choice("kernel", kernel, KERNELS)
    _check_choice("metric", metric, METRICS)
    if metric != "euclidean" and kernel != "gaussian":
        raise ValueError(f"metric={metric!r} goes with the gaussian kernel only, not {kernel!r}")
    gamma = None if gamma is None else _number("gamma", gamma, least=0)
    degree = _number("degree", degree, least=0)
    coef0 = _number("coef0", coef0)
    options = {"out": out, "devices": devices, "memory_limit": memory_limit, "progress": progress}
    if _is_dask(x) or _is_dask(y):
        from gpuarr.pairwise._dask import blockwise

        # Blocks hold whole rows, so each finds the same default gamma.
        parameters = {"gamma": gamma, "metric": metric, "degree": degree, "coef0": coef0}
        return blockwise(gram, x, y, kernel=kernel, **parameters, **options)
    return _run(x, y, Formula.of_kernel(kernel, metric, gamma, degree, coef0), options)


def _is_dask(value: object) -> bool:
    return type(value).__module__.startswith("dask.array")


def _check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"unknown {name} {value!r}; the known ones are: {', '.join(choices)}")


def _number(name: str, value: Any, least: float = -math.inf) -> float:
    if not isinstance(value, numbers.Real) and getattr(value, "shape", None) != ():
        raise TypeError(f"{name} must be a real number, not {value!r}")
    number = float(value)
    if not math.isfinite(number):
        raise ValueError(f"{name} must be finite, not {number}")
    if number < least:
        raise ValueError(f"{name} must be at least {least}, not {number}")
    return number


def _run(x: Any, y: Any, formula: Formula, options: dict[str, Any]) -> Any:
    if isinstance(y, str) and y in (*METRICS, *KERNELS) and not os.path.exists(y):
        keyword = "metric" if y in METRICS else "kernel"
        raise TypeError(f"the second argument is y, the other vectors: write {keyword}={y!r}")
    with ExitStack() as files:
        sources = open_pair(x, y, files)
        return compute(sources, formula.for_length(sources[0].shape[1]), **options)
