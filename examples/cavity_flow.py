"""Flow in a lid-driven cavity: the Navier-Stokes equations by finite differences, in place."""

import gpuarr as np

n, steps, pressure_sweeps = 41, 20, 15
viscosity, dt = 0.1, 0.001
x, h = np.linspace(0, 2, n, retstep=True)
u, v, p = np.zeros((3, n, n))


def ddx(f):
    return (f[1:-1, 2:] - f[1:-1, :-2]) / (2 * h)


def ddy(f):
    return (f[2:, 1:-1] - f[:-2, 1:-1]) / (2 * h)


def neighbours(f):
    return f[1:-1, 2:] + f[1:-1, :-2] + f[2:, 1:-1] + f[:-2, 1:-1]


def transport(f):
    diffusion = viscosity * (neighbours(f) - 4 * f[1:-1, 1:-1]) / h**2
    return diffusion - u[1:-1, 1:-1] * ddx(f) - v[1:-1, 1:-1] * ddy(f)


u[-1, :] = 1
for _ in range(steps):
    source = (ddx(u) + ddy(v)) / dt - ddx(u) ** 2 - 2 * ddy(u) * ddx(v) - ddy(v) ** 2
    for _ in range(pressure_sweeps):
        p[1:-1, 1:-1] = (neighbours(p) - h**2 * source) / 4
        p[:, [0, -1]] = p[:, [1, -2]]
        p[0] = p[1]
        p[-1] = 0
    du, dv = transport(u) - ddx(p), transport(v) - ddy(p)
    u[1:-1, 1:-1] += dt * du
    v[1:-1, 1:-1] += dt * dv

vorticity = np.gradient(v, h, axis=1) - np.gradient(u, h, axis=0)
stream = np.cumsum(u, axis=0) * h
row, column = np.unravel_index(stream.argmin(), stream.shape)
energy = np.trapezoid(np.trapezoid(0.5 * (u**2 + v**2), x), x)
print(f"kinetic energy {energy:.6f}, strongest vorticity {np.abs(vorticity).max():.4f}")
print(f"vortex at x = {x[column]:.2f}, y = {x[row]:.2f}")
