"""SciPy with array API dispatch gives NumPy's results, and leaves the data on the device."""

import numpy as np
import pytest
from dispatch import failures_of

scipy = pytest.importorskip("scipy", minversion="1.17")

SETUP = """
from scipy import fft, integrate, signal, special, stats
from scipy.cluster import vq
from scipy.spatial.transform import Rotation
"""

ON_DEVICE = [
    "stats.describe(X)[1:]",
    "stats.zscore(X)",
    "stats.rankdata(labels)",
    "stats.quantile(X, 0.3)",
    "special.logsumexp(X, axis=1, b=X, return_sign=True)",
    "special.ndtr(y), special.gammaln(p), special.xlogy(y, p)",
    "fft.irfft(fft.rfft(X, axis=0), axis=0)",
    "integrate.cumulative_trapezoid(y)",
    "signal.fftconvolve(y, z)",
    "vq.whiten(X)",
    "Rotation.from_quat(X).apply(X[:, :3])",
]
# SciPy computes the p-values on the host, and all of the last three.
THROUGH_HOST = [
    "stats.ttest_ind(y, z)",
    "stats.pearsonr(y, z)",
    "stats.f_oneway(y, z)",
    "stats.cramervonmises_2samp(y, z).pvalue",
    "special.i0(y)",
    "fft.dct(X)",
]
if np.lib.NumpyVersion(scipy.__version__) >= "1.18.0":  # earlier ones return a NumPy scalar
    ON_DEVICE.append("integrate.simpson(y)")


@pytest.fixture(scope="module")
def failures():
    return failures_of(SETUP, ON_DEVICE, THROUGH_HOST)


@pytest.mark.parametrize("call", ON_DEVICE + THROUGH_HOST)
def test_agrees_with_numpy(call, failures):
    assert failures[call] is None, failures[call]
