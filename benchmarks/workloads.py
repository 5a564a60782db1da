"""The benchmark workloads: plain NumPy code, written once, run by every library."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

N = 100_000_000
SHORT_POOL = 300_000  # spares small inputs the 800 MB, whose first values are the same


@dataclass
class Workload:
    name: str
    group: str
    inputs: Callable[[], tuple]
    run: Callable
    compilable: bool = True  # false where a tracing compiler would unroll a long Python loop
    on_numpy: bool = True  # false where NumPy needs minutes
    # Takes (xp, some rows of the first input, *inputs) and gives those rows of the result. Needed
    # only where `run` on those rows, in place of the first input, would not.
    run_rows: Callable | None = None


WORKLOADS: list[Workload] = []

_scale = 1.0


def set_scale(scale):
    """Makes the large inputs about `scale` times as large. Call it before making any."""
    global _scale
    _scale = scale


def scaled(length):
    """An axis's length at the scale: a matrix shrinks along both axes, and a short axis stays."""
    if length <= 1000:
        return length
    return max(2, round(length * _scale ** (1 if length > 100_000 else 0.5)))


@cache
def _pool(size):
    return np.random.default_rng(0).random(size) + 0.5


def rand(*shape, dtype="f8", skip=0):
    """Uniform values in [0.5, 1.5)."""
    shape = [scaled(length) for length in shape]
    start, size = skip * 1000, int(np.prod(shape))
    pool = _pool(SHORT_POOL if start + size <= SHORT_POOL else scaled(N) + 4_000_000)
    return pool[start : start + size].reshape(shape).astype(dtype, copy=False)


def many(count, *shape, dtype="f8"):
    return lambda: tuple(rand(*shape, dtype=dtype, skip=i) for i in range(count))


def ints(n, high):
    def inputs():
        shape = (2, scaled(n), scaled(n))
        return tuple(np.random.default_rng(1).integers(-high, high, shape, dtype=np.int32))

    return inputs


def add(name, group, inputs, run, **flags):
    WORKLOADS.append(Workload(name, group, inputs, run, **flags))


def program(inputs, group="program", **flags):
    return lambda f: add(f.__name__, group, inputs, f, **flags)


for name, inputs, run in [
    ("add", many(2, N), lambda xp, a, b: a + b),
    ("divide", many(2, N), lambda xp, a, b: a / b),
    ("scale", many(1, N), lambda xp, a: a * 1.7),
    ("exp", many(1, N), lambda xp, a: xp.exp(a)),
    ("log", many(1, N), lambda xp, a: xp.log(a)),
    ("sqrt", many(1, N), lambda xp, a: xp.sqrt(a)),
    ("power", many(1, N), lambda xp, a: a**0.37),
    ("exp_f32", many(1, N, dtype="f4"), lambda xp, a: xp.exp(a)),
    ("sum", many(1, N), lambda xp, a: xp.sum(a)),
    ("sum_axis0", many(1, 10_000, 10_000), lambda xp, a: xp.sum(a, axis=0)),
    ("sum_axis1", many(1, 10_000, 10_000), lambda xp, a: xp.sum(a, axis=1)),
    ("sum_tall_axis0", many(1, 25_000_000, 4), lambda xp, a: xp.sum(a, axis=0)),
    ("sum_tall_axis1", many(1, 25_000_000, 4), lambda xp, a: xp.sum(a, axis=1)),
    ("argmax_abs", many(1, N), lambda xp, a: xp.argmax(xp.abs(a))),
    ("norm", many(1, N), lambda xp, a: xp.linalg.norm(a)),
    ("dot", many(2, N), lambda xp, a, b: a @ b),
    ("add_transposed", many(2, 7000, 7000), lambda xp, a, b: a + b.T),
    ("matvec", lambda: (rand(10_000, 10_000), rand(10_000)), lambda xp, a, b: a @ b),
    ("cumsum", many(1, N), lambda xp, a: xp.cumsum(a, axis=0)),
]:
    add(name, "single", inputs, run)

add("sort_1e7", "library", many(1, 10_000_000), lambda xp, a: xp.sort(a), compilable=False)
add("matmul_f64_4000", "library", many(2, 4000, 4000), lambda xp, a, b: a @ b)
add("matmul_f32_4000", "library", many(2, 4000, 4000, dtype="f4"), lambda xp, a, b: a @ b)
add("matmul_i32_4000", "library", ints(4000, 2**31), lambda xp, a, b: a @ b, on_numpy=False)
add("inv_4000", "library", many(1, 4000, 4000), lambda xp, a: xp.linalg.inv(a), compilable=False)


@program(many(3, 50_000_000, dtype="f4"))
def black_scholes(xp, s, k, t):
    def cdf(d):
        u = 1 / (1 + 0.2316419 * xp.abs(d))
        poly = u * (
            0.31938153
            + u * (-0.356563782 + u * (1.781477937 + u * (-1.821255978 + u * 1.330274429)))
        )
        tail = 0.3989422804 * xp.exp(-0.5 * d * d) * poly
        return xp.where(d > 0, 1 - tail, tail)

    vol = 0.3 * xp.sqrt(t)
    d1 = (xp.log(s / k) + 0.065 * t) / vol
    return s * cdf(d1) - k * xp.exp(-0.02 * t) * cdf(d1 - vol)


@program(many(4, 50_000_000))
def haversine(xp, lat1, lon1, lat2, lon2):
    h = (
        xp.sin((lat2 - lat1) / 2) ** 2
        + xp.cos(lat1) * xp.cos(lat2) * xp.sin((lon2 - lon1) / 2) ** 2
    )
    return 12742.0 * xp.arcsin(xp.sqrt(h))


@program(many(1, 8000, 8000))
def stencil(xp, u):
    return 0.2 * (u[1:-1, 1:-1] + u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])


@program(many(2, N))
def rmse(xp, a, b):
    return xp.sqrt(xp.mean((a - b) ** 2))


def softmax(axis):
    def run(xp, x):
        e = xp.exp(x - xp.amax(x, axis=axis, keepdims=True))
        return e / xp.sum(e, axis=axis, keepdims=True)

    return run


add("softmax", "program", many(1, 50_000, 2000, dtype="f4"), softmax(1))
add("softmax_short_rows", "program", many(1, 10_000_000, 10, dtype="f4"), softmax(1))
add("softmax_long_rows", "program", many(1, 200, 500_000, dtype="f4"), softmax(1))
add("softmax_columns", "program", many(1, 50_000, 2000, dtype="f4"), softmax(0))


@program(many(1, 50_000, 2000, dtype="f4"))
def layer_norm(xp, x):
    d = x - xp.mean(x, axis=1, keepdims=True)
    return d / xp.sqrt(xp.mean(d * d, axis=1, keepdims=True) + 1e-5)


@program(
    lambda: (rand(1_000_000, 16, dtype="f4"), rand(64, 16, dtype="f4", skip=3)),
    "pairwise",
    on_numpy=False,
)
def kmeans_assign(xp, x, c):
    return xp.argmin(xp.sum((x[:, None, :] - c[None, :, :]) ** 2, axis=2), axis=1)


def forces(xp, targets, sources):
    d = sources[None, :, :] - targets[:, None, :]
    r2 = xp.sum(d * d, axis=2) + 0.01
    return xp.sum(d / (r2 * xp.sqrt(r2))[:, :, None], axis=1)


@program(many(1, 16_384, 3, dtype="f4"), "pairwise", on_numpy=False, run_rows=forces)
def nbody(xp, p):
    return forces(xp, p, p)


@program(many(2, 1024, 1024), "pairwise", on_numpy=False)
def gram_max_abs(xp, x, y):
    return xp.amax(xp.abs(x[:, None, :] - y[None, :, :]), axis=2)


@program(many(2, 2048, 512, dtype="f4"), "pairwise", on_numpy=False)
def gram_gaussian(xp, x, y):
    return xp.exp(-xp.sum((x[:, None, :] - y[None, :, :]) ** 2, axis=2) / 100.0)


def density(xp, x, y):
    return xp.sum(xp.exp(-xp.sum((x[:, None, :] - y[None, :, :]) ** 2, axis=2) / 0.02), axis=1)


add("density_2d", "pairwise", many(2, 30_000, 2, dtype="f4"), density, on_numpy=False)
add("density_3d", "pairwise", many(2, 30_000, 3, dtype="f4"), density, on_numpy=False)


@program(many(2, 1000), "small", compilable=False)
def loop_1000_steps(xp, x, v):
    for _ in range(1000):
        v = v - 0.01 * xp.sin(x)
        x = x + 0.01 * v
    return x


@program(
    lambda: (rand(2000, 50) - 1, (rand(2000) > 1) * 1.0, rand(50) - 1), "small", compilable=False
)
def logistic_200_steps(xp, x, y, w):
    for _ in range(200):
        p = 1 / (1 + xp.exp(-(x @ w)))
        w = w - 0.001 * (x.T @ (p - y))
    return w


@program(many(2, 1000), "small", compilable=False)
def readback_200_times(xp, a, b):
    return xp.sum(a) * sum(float(xp.sum(a * b)) for _ in range(200))


@program(lambda: (rand(100, 100), rand(100, 100, skip=1) / 100), "small", compilable=False)
def matmul_100_x200(xp, a, b):
    for _ in range(200):
        a = a @ b
    return a


@program(lambda: (rand(500, 500) / 500 + np.eye(500), rand(500)), "small", compilable=False)
def forward_substitution(xp, a, b):
    x = xp.zeros_like(b)
    for i in range(len(b)):
        x[i] = (b[i] - a[i, :i] @ x[:i]) / a[i, i]
    return x


@program(many(1, 100, 100), "small", compilable=False)
def jacobi_300_steps(xp, start):
    u = start * 1
    for _ in range(300):
        u[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
        u[0, :] = u[1, :]
        u[:, -1] = 0.0
    return u


@program(many(2, 1000), "small", compilable=False)
def element_recurrence(xp, a, b):
    y = a * 1
    for i in range(2, len(y)):
        y[i] = 0.3 * y[i - 1] * b[i] + 0.2 * y[i - 2] + a[i]
    return y


# A draw's `run` takes a random generator in place of the namespace.
for name, run in [
    ("uniform", lambda rng: rng.random(scaled(N))),
    ("normal", lambda rng: rng.standard_normal(scaled(N))),
    ("lognormal", lambda rng: rng.lognormal(0, 1, scaled(N))),
    ("poisson", lambda rng: rng.poisson(1.0, scaled(N))),
]:
    add(name, "draw", tuple, run, compilable=False)

# A transfer is the library's own call, from pageable memory or into a new NumPy array. Its `run`
# only says what must arrive.
add("upload_800MB", "upload", many(1, N), lambda xp, a: a, compilable=False)
add("download_800MB", "download", many(1, N), lambda xp, a: a, compilable=False)
