"""Count and measure the cells in a noisy, unevenly lit micrograph. The argument is its side."""

import sys
import time

import numpy as np
from scipy import ndimage

SIDE = int(sys.argv[1]) if len(sys.argv) > 1 else 4096


def micrograph(side):
    """Bright blobs where three waves meet, with a lamp in one corner and speckle."""
    y, x = np.arange(side)[:, None], np.arange(side)
    waves = np.sin(x / 7.1) + np.sin(y / 6.3) + np.sin((x + 2 * y) / 23.7)
    speckle = (x * 7919 + y * 104_729 + x * y * 31) % 101 / 100
    return (np.maximum(waves - 1, 0) + (x + y) / side + 0.3 * speckle).astype(np.float32)


def segment(image):
    clean = ndimage.gaussian_filter(ndimage.median_filter(image, 3), 1.5)
    flat = ndimage.white_tophat(clean, 41)
    return ndimage.binary_fill_holes(ndimage.binary_opening(flat > 0.35))


start = time.perf_counter()
image = ndimage.rotate(micrograph(SIDE), 3, reshape=False, mode="mirror")
cells = segment(image)
labels, count = ndimage.label(cells)
numbers = np.arange(1, count + 1)
brightness = ndimage.mean(image, labels, numbers)
depth = ndimage.distance_transform_edt(cells)
edges = np.hypot(ndimage.sobel(image, 0), ndimage.sobel(image, 1))

print(f"{count} cells cover {float(cells.mean()):.1%} of the image")
print(f"mean brightness {float(brightness.mean()):.3f}, largest radius {float(depth.max()):.2f}")
print(f"mean edge strength within them {float(edges[cells].mean()):.3f}")
print(f"took {time.perf_counter() - start:.3f} s")
