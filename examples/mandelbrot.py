"""The Mandelbrot set by escape time, iterating only the points that a mask still selects."""

import gpuarr as np

limit = 40
y, x = np.ogrid[-1.2:1.2:120j, -2:0.6:180j]
c = x + 1j * y
z = np.zeros_like(c)
escape_time = np.full(c.shape, limit, dtype=np.int32)
active = np.ones(c.shape, dtype=bool)

for step in range(limit):
    z[active] = z[active] ** 2 + c[active]
    escaped = active & (z.real**2 + z.imag**2 > 4)
    escape_time[escaped] = step
    active[escaped] = False
    if not active.any():
        break

padded = np.pad(active, 1)
interior = padded[:-2, 1:-1] & padded[2:, 1:-1] & padded[1:-1, :-2] & padded[1:-1, 2:]
coast = np.argwhere(active & ~interior)
area = np.count_nonzero(active) / active.size * np.ptp(x) * np.ptp(y)

shades = np.digitize(escape_time[::6, ::3], [3, 5, 8, 15, limit])
for line in shades:
    print("".join(" .:+*#"[shade] for shade in line.tolist()))
print(f"area {area:.3f}; {len(coast)} coast pixels, from {coast.min(0)} to {coast.max(0)}")
