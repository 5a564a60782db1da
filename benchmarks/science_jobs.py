"""SciPy's array jobs, written once for scipy, cupyx.scipy and gpuarr.scipy."""

from functools import cache
from importlib import import_module

import numpy as np
from workloads import Workload, many, rand, scaled

JOBS: list[Workload] = []
TARGETS = {}  # CuPy's time over gpuarr's
SCIPYS = {"numpy": "scipy", "cupy": "cupyx.scipy", "gpuarr": "gpuarr.scipy"}


@cache
def module_for(xp, name):
    return import_module(f"{SCIPYS[xp.__name__]}.{name}")


def add(name, target, module, inputs, run):
    def call(xp, *arrays):
        return run(xp, module_for(xp, module), *arrays)

    JOBS.append(Workload(name, module, inputs, call))
    TARGETS[name] = target


image = many(1, 4096, 4096, dtype="f4")
signals = many(1, 64, 500_000, dtype="f4")


def volume():
    side = round(scaled(256**3) ** (1 / 3))
    return (rand(side, side, side, dtype="f4"),)


def blobs():
    side = scaled(4096) // 8
    return (np.kron(rand(side, side) > 1.05, np.ones((8, 8), bool)),)


def image_and_weights(side):
    return lambda: (*image(), rand(side, side, dtype="f4"))


def edge_strength(xp, nd, a):
    return xp.hypot(nd.sobel(a, 0), nd.sobel(a, 1))


def local_variance(xp, nd, a):
    return nd.uniform_filter(a * a, 15) - nd.uniform_filter(a, 15) ** 2


for name, target, inputs, run in [
    ("gaussian_2d", 4, image, lambda xp, nd, a: nd.gaussian_filter(a, 3)),
    ("gaussian_3d", 4, volume, lambda xp, nd, a: nd.gaussian_filter(a, 2)),
    ("edge_strength", 4, image, edge_strength),
    ("local_variance", 4, image, local_variance),
    ("convolve_9x9", 4, image_and_weights(9), lambda xp, nd, a, w: nd.convolve(a, w)),
    ("median_3x3", 1, image, lambda xp, nd, a: nd.median_filter(a, 3)),
    ("median_9x9", 1, many(1, 2048, 2048, dtype="f4"), lambda xp, nd, a: nd.median_filter(a, 9)),
    ("maximum_31", 4, image, lambda xp, nd, a: nd.maximum_filter(a, 31)),
    ("opening", 1.5, blobs, lambda xp, nd, a: nd.binary_opening(a, iterations=1)),
    ("label", 1, blobs, lambda xp, nd, a: nd.label(a)[0]),
    ("distance_transform", 1, blobs, lambda xp, nd, a: nd.distance_transform_edt(a)),
    ("rotate_cubic", 1.5, image, lambda xp, nd, a: nd.rotate(a, 17, reshape=False)),
    ("zoom_linear_3d", 1, volume, lambda xp, nd, a: nd.zoom(a, 1.3, order=1)),
]:
    add(name, target, "ndimage", inputs, run)


def low_pass(xp, signal, a):
    return signal.sosfilt(signal.butter(8, 0.2, output="sos"), a)


for name, target, inputs, run in [
    ("fftconvolve_2d", 1, image_and_weights(65), lambda xp, s, a, w: s.fftconvolve(a, w, "same")),
    ("sosfilt", 4, many(1, 64, 500_000), low_pass),
    ("welch", 1, signals, lambda xp, s, a: s.welch(a, nperseg=1024)[1]),
    ("resample_poly", 4, signals, lambda xp, s, a: s.resample_poly(a, 3, 2, axis=1)),
]:
    add(name, target, "signal", inputs, run)

add("dct_2d", 1, "fft", image, lambda xp, fft, a: fft.dctn(a))


def beta_density(xp, special, a, b):
    return xp.exp(special.xlogy(a - 1, 0.3) + special.xlog1py(b - 1, -0.3) - special.betaln(a, b))


def bessel_pattern(xp, special, r):
    return (2 * special.j1(9 * r) / (9 * r)) ** 2


add("beta_density", 1.5, "special", many(2, 20_000_000), beta_density)
add("bessel_pattern", 1.5, "special", many(1, 20_000_000), bessel_pattern)


@cache
def host_matrix(kind, size):
    """A five-point Laplacian on a square grid, or web pages with skewed links."""
    from scipy import sparse

    if kind == "grid":
        side = round(size**0.5)
        line = sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (side, side))
        return sparse.kronsum(line, line).tocsr()
    rng = np.random.default_rng(3)
    rows = (size * rng.random(16 * size) ** 4).astype("i4")
    columns = rng.integers(0, size, 16 * size, dtype="i4")
    return sparse.coo_matrix((np.full(16 * size, 1 / 16), (rows, columns)), (size, size)).tocsr()


@cache
def matrix(xp, kind, size):
    """Built once, outside the timed calls."""
    return module_for(xp, "sparse").csr_matrix(host_matrix(kind, size))


def on_grid(side, *columns):
    def inputs():
        size = round(scaled(side**2) ** 0.5) ** 2
        return (np.resize(rand(side**2, *columns), (size, *columns)),)

    return inputs


def product(xp, _, x):
    return matrix(xp, "grid", len(x)) @ x


def pagerank(xp, _, rank):
    for _ in range(20):
        rank = 0.85 * (matrix(xp, "web", len(rank)) @ rank) + 0.15 / len(rank)
        rank /= rank.sum()
    return rank


def solving(iterations):
    return lambda xp, solvers, b: solvers.cg(matrix(xp, "grid", len(b)), b, maxiter=iterations)[0]


add("spmv_grid", 1, "sparse", on_grid(3000), product)
add("spmm_grid", 1, "sparse", on_grid(1000, 32), product)
add("pagerank", 1, "sparse", many(1, 1_000_000), pagerank)
add("cg_small", 6, "sparse.linalg", on_grid(200), solving(200))
add("cg_large", 1.5, "sparse.linalg", on_grid(2000), solving(50))
