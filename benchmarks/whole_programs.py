"""Whole programs and everyday idioms on large arrays, as people write them in NumPy."""

import numpy as np
from small_programs import labels, wave
from workloads import Workload, many, rand

PROGRAMS: list[Workload] = []


def program(group, inputs):
    return lambda f: PROGRAMS.append(Workload(f.__name__, group, inputs, f, compilable=False))


def idiom(name, inputs, run):
    PROGRAMS.append(Workload(name, "idiom", inputs, run, compilable=False))


# Time steps on large grids: memory traffic decides.
@program("steps", many(1, 4000, 4000))
def wave_large(xp, start):
    return wave(xp, start, 10)


@program("steps", many(2, 3000, 3000, dtype="f4"))
def gray_scott(xp, u, v):
    def laplace(a):
        return xp.roll(a, 1, 0) + xp.roll(a, -1, 0) + xp.roll(a, 1, 1) + xp.roll(a, -1, 1) - 4 * a

    u, v = u * 0.6, v * 0.2
    for _ in range(10):
        reaction = u * v * v
        du, dv = (
            0.16 * laplace(u) - reaction + 0.035 * (1 - u),
            0.08 * laplace(v) + reaction - 0.1 * v,
        )
        u += du
        v += dv
    return u


@program("steps", lambda: (rand(1000, 1000, 9),))
def lattice_boltzmann(xp, start):
    cx, cy = [0, 1, 0, -1, 0, 1, -1, -1, 1], [0, 0, 1, 0, -1, 1, 1, -1, -1]
    weights = [4 / 9] + [1 / 9] * 4 + [1 / 36] * 4
    f, ex, ey = start * 1, xp.asarray(cx), xp.asarray(cy)
    for _ in range(3):
        for i in range(9):
            f[:, :, i] = xp.roll(xp.roll(f[:, :, i], cx[i], 1), cy[i], 0)
        rho = xp.sum(f, 2)
        ux, uy = xp.sum(f * ex, 2) / rho, xp.sum(f * ey, 2) / rho
        calm = xp.zeros_like(f)
        for i in range(9):
            along = cx[i] * ux + cy[i] * uy
            calm[:, :, i] = (
                rho * weights[i] * (1 + 3 * along + 4.5 * along**2 - 1.5 * (ux**2 + uy**2))
            )
        f += (calm - f) / 0.8
    return f


@program("steps", lambda: ((rand(6000, 6000) > 1.2).astype("u1"),))
def game_of_life(xp, cells):
    n = len(cells)
    for _ in range(10):
        padded = xp.pad(cells, 1, mode="wrap")
        near = sum(padded[i : i + n, j : j + n] for i in range(3) for j in range(3)) - cells
        cells = ((near == 3) | ((cells == 1) & (near == 2))).astype(xp.uint8)
    return cells


@program("steps", many(1, 3, 4_000_000))
def lorenz_rk4(xp, state):
    def slope(s):
        x, y, z = s
        return xp.stack([10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z])

    for _ in range(3):
        k1 = slope(state)
        k2 = slope(state + 0.005 * k1)
        k3 = slope(state + 0.005 * k2)
        k4 = slope(state + 0.01 * k3)
        state = state + 0.01 / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
    return state


@program("steps", many(3, 30_000_000, dtype="f4"))
def adam_in_place(xp, start, gradient, second):
    w, m, v = start * 1, xp.zeros_like(start), second * 1
    for _ in range(3):
        m *= 0.9
        m += 0.1 * gradient
        v *= 0.999
        v += 0.001 * gradient**2
        w -= 0.001 * m / (xp.sqrt(v) + 1e-8)
    return w


@program("steps", many(2, 1500, 1500))
def escape_time(xp, x, y):
    c = (x - 1.5) * 1.5 + 1j * (y - 1) * 2
    z, count = xp.zeros_like(c), xp.zeros(c.shape, xp.int32)
    for _ in range(30):
        alive = xp.abs(z) <= 2
        z[alive] = z[alive] * z[alive] + c[alive]
        count[alive] += 1
    return count


@program("steps", many(1, 2000, 2000))
def conjugate_gradients(xp, b):
    def apply(p):
        out = 4.5 * p
        out[1:] -= p[:-1]
        out[:-1] -= p[1:]
        out[:, 1:] -= p[:, :-1]
        out[:, :-1] -= p[:, 1:]
        return out

    x, r, p = xp.zeros_like(b), b * 1, b * 1
    old = xp.sum(r * r)
    for _ in range(20):
        ap = apply(p)
        step = old / xp.sum(p * ap)
        x += step * p
        r -= step * ap
        new = xp.sum(r * r)
        if new < 1e-30:
            break
        p = r + new / old * p
        old = new
    return x


# Products with work around them.
@program(
    "products",
    lambda: (
        rand(4096, 784, dtype="f4") - 1,
        labels(4096, 10),
        (rand(784, 1024, dtype="f4") - 1) / 9,
        (rand(1024, 10, dtype="f4") - 1) / 9,
    ),
)
def train_network(xp, x, y, first, second):
    w1, w2, rows = first * 1, second * 1, xp.arange(len(x))
    for _ in range(10):
        hidden = xp.maximum(x @ w1, 0)
        e = xp.exp((scores := hidden @ w2) - scores.max(axis=1, keepdims=True))
        error = e / e.sum(axis=1, keepdims=True)
        error[rows, y] -= 1
        back = error @ w2.T
        back[hidden <= 0] = 0
        w2 -= 1e-5 * (hidden.T @ error)
        w1 -= 1e-5 * (x.T @ back)
    return w1


@program("products", many(3, 16, 2048, 64, dtype="f4"))
def attention(xp, q, k, v):
    scores = q @ k.transpose(0, 2, 1) / 8
    e = xp.exp(scores - scores.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True) @ v


@program("products", lambda: (rand(1_000_000, 8),))
def kmeans(xp, x):
    centres = x[:12] * 1
    for _ in range(2):
        nearest = xp.argmin(xp.linalg.norm(x[:, None] - centres, axis=2), axis=1)
        centres = xp.stack([x[nearest == j].mean(axis=0) for j in range(12)])
    return centres


@program("products", lambda: (rand(20_000, 32, dtype="f4"), rand(4000, 32, dtype="f4", skip=700)))
def nearest_ten(xp, x, q):
    distance = (q**2).sum(1)[:, None] - 2 * q @ x.T + (x**2).sum(1)
    return xp.sort(xp.partition(distance, 10, axis=1)[:, :10], axis=1)


@program("products", lambda: (rand(2**22) + 0j, rand(2, 2) / 2 + 0j))
def quantum_gates(xp, state, gate):
    state = state.reshape((2,) * 22)
    for bit in range(22):
        state = xp.moveaxis(xp.tensordot(gate, state, axes=(1, bit)), 0, bit)
    return state.reshape(-1).real


@program("products", many(1, 1024, 1024))
def split_step(xp, potential):
    k = xp.fft.fftfreq(1024)
    drift, psi = xp.exp(-1j * (k[:, None] ** 2 + k**2)), potential + 0j
    for _ in range(10):
        psi = xp.fft.ifft2(
            drift * xp.fft.fft2(xp.exp(-0.01j * (potential + xp.abs(psi) ** 2)) * psi)
        )
    return xp.abs(psi)


M = 30_000_000
idiom("masked_mean", many(2, M), lambda xp, a, b: a[b > 1].mean())
idiom("select", many(1, M), lambda xp, a: a[a > 1])
idiom("median", many(1, M), lambda xp, a: xp.median(a))
idiom("median_axis0", many(1, 31, 1000, 1000, dtype="f4"), lambda xp, a: xp.median(a, axis=0))
idiom(
    "percentiles_axis1", many(1, 10_000, 3000), lambda xp, a: xp.percentile(a, [5, 50, 95], axis=1)
)
idiom("argsort_rows", many(1, 100_000, 100, dtype="f8"), lambda xp, a: xp.argsort(a, axis=1))
idiom(
    "unique_counts", lambda: (labels(M, 1000),), lambda xp, a: xp.unique(a, return_counts=True)[1]
)
idiom("bincount_weights", lambda: (labels(M, 1000), rand(M)), lambda xp, a, w: xp.bincount(a, w))
idiom("histogram", many(1, M), lambda xp, a: xp.histogram(a, 256)[0])
idiom("histogram2d", many(2, M // 6), lambda xp, a, b: xp.histogram2d(a, b, 200)[0])
idiom(
    "add_at",
    lambda: (labels(M, 1_000_000), rand(M)),
    lambda xp, i, w: (xp.add.at(z := xp.zeros(1_000_000), i, w), z)[1],
)
idiom(
    "interp",
    lambda: (rand(M // 3), np.linspace(0, 2, 5000), rand(5000)),
    lambda xp, x, grid, y: xp.interp(x, grid, y),
)
idiom("convolve", lambda: (rand(2_000_000), rand(2001)), lambda xp, a, b: xp.convolve(a, b, "same"))
idiom("gradient", many(1, 300, 300, 300), lambda xp, a: sum(g * g for g in xp.gradient(a)))
idiom("nanstd_axis0", many(1, 3000, 10_000), lambda xp, a: xp.nanstd(a, axis=0))
idiom("cumprod_axis0", many(1, 250, 120_000), lambda xp, a: xp.cumprod(1 + (a - 1) / 50, axis=0))
idiom("cross_3", many(2, M // 3, 3), lambda xp, a, b: xp.cross(a, b))
idiom("matmul_3x3", many(2, 2_000_000, 3, 3), lambda xp, a, b: a @ b)
idiom(
    "solve_4x4",
    lambda: (rand(1_000_000, 4, 4) + 4 * np.eye(4), rand(1_000_000, 4, 1)),
    lambda xp, a, b: xp.linalg.solve(a, b),
)
idiom("eigh_3x3", many(1, 300_000, 3, 3), lambda xp, a: xp.linalg.eigvalsh(a))
idiom("svd_3x3", many(1, 100_000, 3, 3), lambda xp, a: xp.linalg.svd(a)[1])
idiom(
    "einsum_three",
    lambda: (rand(200_000, 24), rand(24, 24)),
    lambda xp, x, a: xp.einsum("ni,ij,nj->n", x, a, x),
)
idiom("covariance", many(1, 500, 60_000), lambda xp, a: xp.cov(a))
idiom("rfft_rows", many(1, 8000, 4096, dtype="f4"), lambda xp, a: xp.abs(xp.fft.rfft(a)))
