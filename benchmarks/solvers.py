"""Five solvers, each in another of the styles in which people write NumPy.

A floor is the least bytes with one kernel a step, which reads and writes each state array once and
reads each constant once. Copying the inputs costs nothing, since the first step can read them.
"""

import math

import numpy as np
from workloads import Workload, rand

STEPS = 10

SOLVERS: list[Workload] = []
FLOOR_BYTES: dict[str, int] = {}


def solver(inputs, floor_bytes):
    """`inputs` takes the grid's side, and has the benchmark's as its default."""

    def register(f):
        SOLVERS.append(Workload(f.__name__, "solver", inputs, f))
        FLOOR_BYTES[f.__name__] = floor_bytes

    return register


def gas(side=4_000_000):
    return (np.stack([rand(side), rand(side, skip=1) - 1, rand(side, skip=2) + 2]),)


# Each step reads and writes the state: 3 x 4,000,000 float64.
@solver(gas, STEPS * 2 * 3 * 4_000_000 * 8)
def euler_volumes(xp, q):
    """Euler's equations in a tube: finite volumes, Rusanov's flux, and ghost cells."""
    gamma, dt_over_dx = 1.4, 0.1

    def flux_and_speed(q):
        density, momentum, energy = q
        velocity = momentum / density
        pressure = (gamma - 1) * (energy - 0.5 * momentum * velocity)
        flux = xp.stack([momentum, momentum * velocity + pressure, (energy + pressure) * velocity])
        return flux, xp.abs(velocity) + xp.sqrt(gamma * pressure / density)

    for _ in range(STEPS):
        cells = xp.pad(q, ((0, 0), (1, 1)), mode="edge")
        flux, speed = flux_and_speed(cells)
        fastest = xp.maximum(speed[:-1], speed[1:])
        faces = 0.5 * (flux[:, :-1] + flux[:, 1:]) - 0.5 * fastest * (cells[:, 1:] - cells[:, :-1])
        q = q - dt_over_dx * (faces[:, 1:] - faces[:, :-1])
    return q


def cavity(side=220):
    """Electric fields on the cells' edges, magnetic ones on their faces, and the material."""
    n, m = side, side + 1
    shapes = (n, m, m), (m, n, m), (m, m, n), (m, n, n), (n, m, n), (n, n, m)
    fields = [rand(*shape, dtype="f4", skip=i) - 1 for i, shape in enumerate(shapes)]
    return *fields, 0.25 / rand(n, n, n, dtype="f4", skip=6)


# Each step reads and writes six fields, and reads the material: 13 times 220^3 float32, or a
# layer or two more.
@solver(cavity, STEPS * 13 * 220**3 * 4)
def maxwell_fdtd(xp, ex, ey, ez, hx, hy, hz, material):
    """Yee's scheme in a metal box with a point source: slices of staggered arrays, in place."""
    ex, ey, ez, hx, hy, hz = ex.copy(), ey.copy(), ez.copy(), hx.copy(), hy.copy(), hz.copy()
    middle = len(material) // 2
    for step in range(STEPS):
        hx -= 0.5 * ((ez[:, 1:, :] - ez[:, :-1, :]) - (ey[:, :, 1:] - ey[:, :, :-1]))
        hy -= 0.5 * ((ex[:, :, 1:] - ex[:, :, :-1]) - (ez[1:, :, :] - ez[:-1, :, :]))
        hz -= 0.5 * ((ey[1:, :, :] - ey[:-1, :, :]) - (ex[:, 1:, :] - ex[:, :-1, :]))
        ex[:, 1:-1, 1:-1] += material[:, 1:, 1:] * (
            (hz[:, 1:, 1:-1] - hz[:, :-1, 1:-1]) - (hy[:, 1:-1, 1:] - hy[:, 1:-1, :-1])
        )
        ey[1:-1, :, 1:-1] += material[1:, :, 1:] * (
            (hx[1:-1, :, 1:] - hx[1:-1, :, :-1]) - (hz[1:, :, 1:-1] - hz[:-1, :, 1:-1])
        )
        ez[1:-1, 1:-1, :] += material[1:, 1:, :] * (
            (hy[1:, 1:-1, :] - hy[:-1, 1:-1, :]) - (hx[1:-1, 1:, :] - hx[1:-1, :-1, :])
        )
        ez[middle, middle, middle] += math.sin(0.3 * step)
    return ex, ey, ez, hx, hy, hz


def basin(side=2500):
    depth, u, v, bottom = (rand(side, side, skip=i) - 1 for i in range(4))
    return 1 + 0.1 * depth, 0.1 * u, 0.1 * v, 0.1 * bottom


# Each step reads and writes the depth and two velocities, and reads the bottom: 7 times 2500^2
# float64.
@solver(basin, STEPS * 7 * 2500**2 * 8)
def shallow_water(xp, h, u, v, bottom):
    """A periodic, rotating basin: centred differences by `roll`, and new arrays each step."""
    gravity, coriolis, dt, dx = 9.81, 0.1, 0.02, 1.0

    def ddx(a):
        return (xp.roll(a, -1, axis=1) - xp.roll(a, 1, axis=1)) / (2 * dx)

    def ddy(a):
        return (xp.roll(a, -1, axis=0) - xp.roll(a, 1, axis=0)) / (2 * dx)

    for _ in range(STEPS):
        surface = h + bottom
        du = -u * ddx(u) - v * ddy(u) - gravity * ddx(surface) + coriolis * v
        dv = -u * ddx(v) - v * ddy(v) - gravity * ddy(surface) - coriolis * u
        dh = -ddx(h * u) - ddy(h * v)
        h, u, v = h + dt * dh, u + dt * du, v + dt * dv
    return h, u, v


EMPTY, HEAD, TAIL, WIRE = range(4)


def circuit(side=7000):
    return (np.random.default_rng(3).integers(0, 4, (side, side), np.uint8),)


# Each step reads and writes the grid: 7000^2 bytes.
@solver(circuit, STEPS * 2 * 7000**2)
def wireworld(xp, start):
    """A cellular automaton of four states: a mask for each rule, and writes through the masks."""
    grid = start.copy()
    for _ in range(STEPS):
        heads, tails, wires = grid == HEAD, grid == TAIL, grid == WIRE
        h = heads.astype(xp.uint8)
        near = xp.zeros_like(grid)
        near[1:-1, 1:-1] = (
            (h[:-2, :-2] + h[:-2, 1:-1] + h[:-2, 2:])
            + (h[1:-1, :-2] + h[1:-1, 2:])
            + (h[2:, :-2] + h[2:, 1:-1] + h[2:, 2:])
        )
        grid[heads] = TAIL
        grid[tails] = WIRE
        grid[wires & ((near == 1) | (near == 2))] = HEAD
    return grid


def signal(side=16_000_000):
    return (rand(side, dtype="f4") - 0.5,)


# Each step reads and writes the estimate and its velocity, and reads the data: 5 times 16,000,000
# float32. The first reads only the data, and the last need not write the velocity.
@solver(signal, (STEPS * 5 - 3) * 16_000_000 * 4)
def denoising_descent(xp, noisy):
    """Smoothed total variation, minimised within bounds by descent with momentum, all in place."""
    x, velocity = noisy.copy(), xp.zeros_like(noisy)
    for _ in range(STEPS):
        jumps = xp.diff(x)
        pull = 0.2 * jumps / xp.sqrt(jumps**2 + 0.01)
        gradient = x - noisy
        gradient[:-1] -= pull
        gradient[1:] += pull
        velocity *= 0.8
        velocity -= 0.1 * gradient
        x += velocity
        xp.clip(x, 0.1, 0.9, out=x)
    return x
