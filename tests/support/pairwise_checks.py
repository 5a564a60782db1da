"""What the tests of ga.pairwise share."""

import numpy as np
import pytest

import gpuarr as ga


def vectors(count, length, dtype="f8", seed=0):
    return (np.random.default_rng(seed).normal(size=(count, length)) * 3).astype(dtype)


def gaussian(x, y=None, gamma=None):
    x = np.asarray(x, np.float64)
    y = x if y is None else np.asarray(y, np.float64)
    return np.exp(-((x[:, None] - y) ** 2).sum(axis=2) * (gamma or 1 / x.shape[1]))


def assert_near(got, want, tolerance=None):
    """Entry by entry, relative to each, with the same NaNs and infinities."""
    __tracebackhide__ = True
    got = ga.asnumpy(got)
    assert got.shape == want.shape
    tolerance = tolerance or (2e-6 if got.dtype == np.float32 else 1e-11)
    np.testing.assert_allclose(got, want, rtol=tolerance, atol=1e-38)


def two_devices():
    """Two GPUs where there are two, else a GPU and the CPU."""
    if ga.default_device().kind != "cuda":
        pytest.skip("needs two devices")
    return list(ga.devices()[:2])


class Sliceable:
    """Like an HDF5 dataset or a Zarr array. It records how many elements each read takes."""

    def __init__(self, array):
        self._array = array
        self.shape = array.shape
        self.dtype = array.dtype
        self.reads = []

    def __getitem__(self, key):
        self.reads.append(self._array[key].size)
        return self._array[key].copy()

    def __setitem__(self, key, value):
        self._array[key] = value


def stop_after(share, error=KeyboardInterrupt):
    """A `progress` function that raises once this share of the blocks is done."""

    def progress(done, total):
        if done >= share * total:
            raise error

    return progress
