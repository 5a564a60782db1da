"""Heat spreads through a plate of two metals, in implicit steps. The argument is its side."""

import sys
import time

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg

SIDE = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
STEPS = 3
STEP = 20.0


def stiffness(conductivity):
    """The five-point operator, as D' K D over the differences along each axis."""
    side = len(conductivity)
    difference = sparse.diags([-1.0, 1.0], [0, 1], shape=(side - 1, side))
    same = sparse.identity(side)
    down, across = sparse.kron(difference, same).tocsr(), sparse.kron(same, difference).tocsr()
    between_rows = sparse.diags((conductivity[1:] + conductivity[:-1]).ravel() / 2)
    between_columns = sparse.diags((conductivity[:, 1:] + conductivity[:, :-1]).ravel() / 2)
    return down.T @ between_rows @ down + across.T @ between_columns @ across


start = time.perf_counter()
x = np.linspace(-1, 1, SIDE)
conductivity = np.where(np.hypot(x[:, None], x) < 0.5, 4.0, 1.0)
system = (sparse.identity(SIDE**2) + STEP * stiffness(conductivity)).tocsr()
jacobi = sparse.diags(1 / system.diagonal()).tocsr()

heat = ((abs(x[:, None] - 0.5) < 0.02) & (abs(x) < 0.3)).astype(float).ravel()
for step in range(STEPS):
    heat, info = cg(system, heat, x0=heat, rtol=1e-9, M=jacobi)
    assert info == 0
    print(f"step {step}: peak {float(heat.max()):.4f}, total {float(heat.sum()):.1f}")
print(f"took {time.perf_counter() - start:.3f} s")
