"""The two-stream instability of a plasma: particles deposited on a grid, pushed by its field."""

import gpuarr as np
from numpy.random import default_rng

count, cells, length, dt = 8000, 64, 30.0, 0.25
dx = length / cells
rng = default_rng(5)
position = np.asarray(rng.uniform(0, length, count))
velocity = np.asarray(rng.normal(2, 0.3, count))
velocity[count // 2 :] *= -1
velocity *= 1 + 0.05 * np.sin(2 * np.pi * position / length)
wavenumber = 2 * np.pi * np.fft.fftfreq(cells, dx)

field_energy = np.empty(40)
for step in range(len(field_energy)):
    left = np.floor(position / dx).astype(int)
    fraction = position / dx - left
    right = (left + 1) % cells

    density = np.zeros(cells)
    np.add.at(density, left, 1 - fraction)
    np.add.at(density, right, fraction)
    density *= cells / count

    modes = np.fft.fft(1 - density)
    modes[0] = 0
    modes[1:] /= wavenumber[1:] ** 2
    potential = np.fft.ifft(modes).real
    field = (np.roll(potential, 1) - np.roll(potential, -1)) / (2 * dx)
    field_energy[step] = 0.5 * dx * np.sum(field**2)

    velocity -= dt * ((1 - fraction) * field[left] + fraction * field.take(right))
    position = np.mod(position + dt * velocity, length)

fastest = np.zeros(cells)
np.maximum.at(fastest, left, np.abs(velocity))
distribution, edges = np.histogram(velocity, bins=12, range=(-6, 6))
phase_space, _, _ = np.histogram2d(position, velocity, bins=(16, 16))
share = phase_space[phase_space > 0] / count

print(f"the field's energy grew {field_energy.max() / field_energy[0]:.1f} times")
print(f"top speed {fastest.max():.3f}, entropy {-np.sum(share * np.log(share)):.4f}")
for low, number in zip(edges, distribution):
    print(f"{low:5.1f} {number:5d}", "#" * (number // 80))
