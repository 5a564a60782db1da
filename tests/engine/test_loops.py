"""Long regular loops need few kernels and steady memory, and give NumPy's answers."""

import numpy as np
import pytest
from support import assert_close, counted, sample

import gpuarr as ga

STEPS = 400


def coupled_updates(xp, x, v):
    while True:
        v = v - 0.01 * xp.sin(x)
        x = x + 0.01 * v
        yield x


def coupled_in_place(xp, x, v):
    x, v = x.copy(), v.copy()
    while True:
        v -= 0.01 * xp.sin(x)
        x += 0.01 * v
        yield x


def sum_read_every_seventh_step(xp, x, v):
    for step in range(1, STEPS + 1):
        v = v - 0.01 * xp.sin(x)
        x = x + 0.01 * v
        if step % 7 == 0:
            assert float((x * x + v * v).sum()) > 0
        yield x


def runge_kutta(xp, x, v):
    def slope(x, v):
        return v, -xp.sin(x) - 0.1 * v

    h = 0.01
    while True:
        x1, v1 = slope(x, v)
        x2, v2 = slope(x + h / 2 * x1, v + h / 2 * v1)
        x3, v3 = slope(x + h / 2 * x2, v + h / 2 * v2)
        x4, v4 = slope(x + h * x3, v + h * v3)
        x = x + h / 6 * (x1 + 2 * x2 + 2 * x3 + x4)
        v = v + h / 6 * (v1 + 2 * v2 + 2 * v3 + v4)
        yield x


def stencil(xp, u, _):
    u = u.reshape(10, -1) * 1
    while True:
        u[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
        u[0, :] = u[1, :]
        u[:, -1] = 0.0
        yield u


def wave_on_fresh_arrays(xp, old, u):
    while True:
        new = 2 * u - old
        new[1:-1] += 0.1 * (u[2:] - 2 * u[1:-1] + u[:-2])
        old, u = u, new
        yield u


def n_body(xp, x, v):
    x, v = x.reshape(-1, 3), v.reshape(-1, 3)
    while True:
        d = x[None, :, :] - x[:, None, :]
        r2 = (d * d).sum(axis=2) + 1.0
        v = v + 0.001 * (d / (r2 * xp.sqrt(r2))[:, :, None]).sum(axis=1)
        x = x + 0.001 * v
        yield x


def n_body_in_place(xp, x, v):
    x, v = x.reshape(-1, 3).copy(), v.reshape(-1, 3).copy()
    while True:
        d = x[None, :, :] - x[:, None, :]
        r2 = (d * d).sum(axis=2) + 1.0
        v += 0.001 * (d / (r2 * xp.sqrt(r2))[:, :, None]).sum(axis=1)
        x += 0.001 * v
        yield x


def clock_on_the_device(xp, x, v):
    time = v[0]
    while True:
        time = time + 0.01
        x = x * 0.99 + xp.sin(time) * v
        yield x


def normalised_each_step(xp, x, v):
    x = abs(x)
    while True:
        x = x + 0.01 * v * v
        x = x / x.sum()
        yield x


def gradient_descent(xp, x, v):
    data, w = x.reshape(-1, 6), v[:6]
    labels = (data[:, 0] > 0) * 1.0
    while True:
        p = 1 / (1 + xp.exp(-(data @ w)))
        w = w - 0.001 * (data.T @ (p - labels))
        yield w


def history_in_another_dtype(xp, x, v):
    history = xp.zeros((2, x.size), dtype="f4")
    for step in range(STEPS):
        x = x + 0.01 * v
        history[step % 2] = x
        yield history


def running_total(xp, x, _):
    total = 0
    while True:
        x = x * 0.99 + 1
        total = total + x.sum()
        yield total


def energy_logged_unread(xp, x, v):
    log = []
    while True:
        v = v - 0.1 * x
        x = x + 0.1 * v
        log.append(0.5 * (v * v).sum() + 0.5 * (x * x).sum())
        if len(log) == 50:
            assert all(float(energy) > 0 for energy in log)
            log.clear()
        yield x


LOOPS = [
    pytest.param(running_total, marks=pytest.mark.standin),
    pytest.param(energy_logged_unread, marks=pytest.mark.standin),
    pytest.param(coupled_updates, marks=pytest.mark.standin),
    pytest.param(sum_read_every_seventh_step, marks=pytest.mark.standin),
    pytest.param(runge_kutta, marks=pytest.mark.standin),
    pytest.param(stencil, marks=pytest.mark.standin),
    pytest.param(n_body, marks=pytest.mark.standin),
    coupled_in_place,
    wave_on_fresh_arrays,
    n_body_in_place,
    clock_on_the_device,
    normalised_each_step,
    gradient_descent,
    history_in_another_dtype,
]


def advance(loop, steps):
    for _ in range(steps - 1):
        next(loop)
    return next(loop)


@pytest.mark.parametrize("body", LOOPS)
def test_a_regular_loop_needs_few_kernels_and_steady_memory(body):
    X, V = sample(60, "f8"), sample(60, "f8", seed=1)
    loop = body(ga, ga.asarray(X), ga.asarray(V))
    with counted() as first_half:
        advance(loop, STEPS // 2)
    with counted() as second_half:
        result = ga.wait(advance(loop, STEPS // 2))
    assert first_half["kernels"] + second_half["kernels"] <= 8
    assert second_half["peak_bytes"] <= first_half["peak_bytes"] + X.nbytes
    assert_close(result, advance(body(np, X, V), STEPS), ulps=2000)
