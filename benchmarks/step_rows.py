"""The rows of steps.py, with their floors and targets, and how one is timed."""

import statistics
import time

import numpy as np
import small_programs
import solvers
import whole_programs

BYTES_A_MILLISECOND = 3.0e9  # an H100's copy
MIN_ROUNDS = 5
SHORT_AXIS = 16  # components, not a grid
SAMPLED_ELEMENTS = 2000

# The floor in ms, with one kernel a step, and the target: CuPy's time over gpuarr's.
_PROGRAMS = {
    "wave_large": (1.5, 6),
    "gray_scott": (0.48, 15),
    "lattice_boltzmann": (0.3, 7),
    "game_of_life": (0.24, 25),
    "lorenz_rk4": (0.19, 12),
    "adam_in_place": (0.16, 20),  # all three steps in one kernel
    "escape_time": (1.3, 10),
    "conjugate_gradients": (2.4, 2.3),
    "wave_middling": (None, 12),
    "kmeans": (None, 6),
    "masked_mean": (0.16, 3),
    "cross_3": (0.24, 6),
    "gradient": (0.14, 5),
}
FLOORS = {name: floor for name, (floor, _) in _PROGRAMS.items()} | {
    name: size / BYTES_A_MILLISECOND for name, size in solvers.FLOOR_BYTES.items()
}
TARGETS = {name: target for name, (_, target) in _PROGRAMS.items()}
SOLVER_TARGET = 2.5  # gpuarr's time over the floor, at most


def row_named(name):
    rows = *small_programs.PROGRAMS, *whole_programs.PROGRAMS, *solvers.SOLVERS
    return next(row for row in rows if row.name == name)


def inputs_of(row, elements=None):
    """The row's inputs, or those of a grid of about so many elements."""
    if elements is None:
        return row.inputs()
    is_solver = row.group == "solver"
    full = row.inputs(SHORT_AXIS + 1) if is_solver else row.inputs()
    side = round(elements ** (1 / sum(length > SHORT_AXIS for length in full[0].shape)))
    if is_solver:
        return row.inputs(side)
    cut = tuple(slice(side if length > SHORT_AXIS else None) for length in full[0].shape)
    return tuple(x[cut].copy() for x in full)


def arrays_in(result):
    return result if isinstance(result, tuple) else (result,)


def sample(host):
    """Evenly spread elements of a result, by which another process's is checked."""
    flat = np.ravel(host)
    return flat[np.linspace(0, flat.size - 1, SAMPLED_ELEMENTS).astype(int)]


def milliseconds(call, budget, untimed=lambda result: None):
    """The median of rounds that fill `budget` seconds. A result outlives its round's timing."""
    times = []
    while len(times) < MIN_ROUNDS or sum(times) < budget:
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
        untimed(result)
        del result
    return 1000 * statistics.median(times)
