"""Loops of many statements settle on a few kernels, however many steps they run."""

import numpy as np
import pytest
from costs import cost_of, whole_numbers
from support import ROOT, sample

import gpuarr as ga

pytestmark = pytest.mark.on_device

# Each benchmark's module, its own number of steps, and the shapes of small inputs.
PROGRAMS = {
    "wave_large": ("small_programs", 10, [(24, 26)]),
    "gray_scott": ("whole_programs", 10, [(24, 26)] * 2),
    "lattice_boltzmann": ("whole_programs", 3, [(18, 20, 9)]),
    "game_of_life": ("whole_programs", 10, [(24, 24)]),
    "lorenz_rk4": ("whole_programs", 3, [(3, 200)]),
    "adam_in_place": ("whole_programs", 3, [(200,)] * 3),
    "escape_time": ("whole_programs", 30, [(24, 26)] * 2),
    "conjugate_gradients": ("whole_programs", 20, [(24, 26)]),
    "euler_volumes": ("solvers", 10, 200),
    "maxwell_fdtd": ("solvers", 10, 20),
    "shallow_water": ("solvers", 10, 24),
    "wireworld": ("solvers", 10, 24),
    "denoising_descent": ("solvers", 10, 200),
}
ON_STANDIN = ["wave_large", "game_of_life", "lorenz_rk4"]

# Their kernels span several steps, so that ten do not reach all of them.
ELEMENTWISE = ["lorenz_rk4", "adam_in_place"]

# The last steps before a wait may be cut elsewhere than in a shorter run.
KERNELS_OF_AN_ENDING = 4


def assert_settles(short, long):
    """Only a GPU counts its kernels. On any device, different plans mostly differ in these."""
    assert len(long.kinds - short.kinds) <= KERNELS_OF_AN_ENDING
    assert long.kernels <= KERNELS_OF_AN_ENDING


def nearly_same(got, want):
    np.testing.assert_allclose(ga.asnumpy(got), want, rtol=1e-4, atol=1e-4, strict=True)


def small_inputs(row, shapes):
    if row.group == "solver":
        return row.inputs(shapes)
    hosts = [sample(shape, "f8", seed) / 8 + 1 for seed, shape in enumerate(shapes)]
    if row.name == "lattice_boltzmann":  # near its equilibrium, from which it would blow up
        return [(hosts[0] + 9) * ([16] + [4] * 4 + [1] * 4)]
    return [(hosts[0] > 1.2).astype("u1")] if row.name == "game_of_life" else hosts


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[pytest.mark.standin] * (name in ON_STANDIN)) for name in PROGRAMS],
)
def test_a_benchmark_s_steps_settle(name, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    from step_rows import row_named

    module, own_steps, shapes = PROGRAMS[name]
    row = row_named(name)

    def cost_after(steps):
        def longer_range(count):
            return range(steps if count == own_steps else count)

        monkeypatch.setattr(f"{module}.range", longer_range, raising=False)
        return cost_of(row.run, *small_inputs(row, shapes), compare=nearly_same)

    short, long = map(cost_after, (60, 180) if name in ELEMENTWISE else (10, 60))
    assert_settles(short, long)
    assert long.launches > short.launches
    assert long.peak_bytes <= short.peak_bytes


def diffuse_in_place(xp, u):
    u[:, 1:-1] += 0.2 * (u[:, 2:] - 2 * u[:, 1:-1] + u[:, :-2])
    u[:, 0] = u[:, 1]
    return u


def diffuse_by_rolls(xp, u):
    return u + 0.2 * (xp.roll(u, 1, 1) - 2 * u + xp.roll(u, -1, 1))


def turn_layers(xp, u):
    return u + 0.1 * xp.stack([u[1], u[2] - u[0], -u[1]])


def decay(xp, u):
    u *= 0.9
    u += 1
    return u


NOTES = {
    "nothing": lambda u: None,
    "element": lambda u: u[1, 20:21].copy(),
    "slice": lambda u: u[:, 10:30].copy(),
    "edge": lambda u: u[:, -1].copy(),
    "layer": lambda u: u[1].copy(),
    "sum": lambda u: u.sum(axis=1),
    "frame": lambda u: u.copy(),
}


@pytest.mark.parametrize("note", NOTES)
@pytest.mark.parametrize("step", [diffuse_in_place, diffuse_by_rolls, turn_layers, decay])
def test_a_loop_that_keeps_a_log_settles(step, note):
    def cost_after(steps):
        def body(xp, u):
            log = []
            for _ in range(steps):
                u = step(xp, u)
                log.append(NOTES[note](u))
            return [entry for entry in log if entry is not None] + [u]

        return cost_of(body, *whole_numbers(1, (3, 60)), compare=nearly_same)

    # A kernel takes in dozens of the cheapest steps.
    steps = 200 if step is decay else 60
    short, long = cost_after(steps), cost_after(3 * steps)
    assert_settles(short, long)
    assert long.bytes <= 4 * short.bytes


def add_rolls(xp, total, x, step):
    total += xp.roll(x, (step % 17 + 1, step * 7 % 19 + 1), (0, 1))
    return total


def add_taps(xp, total, x, step):
    delay = step % 50 + 1
    total[:, delay:] += 2 * x[:, :-delay]
    return total


def grow(xp, total, x, step):
    return xp.concatenate([total, x[:2] * step])


@pytest.mark.gpu
@pytest.mark.standin
@pytest.mark.parametrize("step", [add_rolls, add_taps, grow])
def test_a_loop_whose_windows_move_needs_few_kernels(step):
    def body(xp, total, x):
        for number in range(160):
            total = step(xp, total, x, number)
        return total

    assert cost_of(body, *whole_numbers(2, (60, 64))).kernels <= 12
