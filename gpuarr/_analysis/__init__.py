"""Order statistics, histograms, sets, polynomials and other numerical routines."""

from gpuarr._analysis._convolution import convolve, correlate
from gpuarr._analysis._counting import bincount
from gpuarr._analysis._differences import diff, ediff1d, gradient, trapezoid, unwrap
from gpuarr._analysis._histograms import histogram, histogram2d, histogram_bin_edges, histogramdd
from gpuarr._analysis._moments import average, corrcoef, cov, ptp
from gpuarr._analysis._nan import (
    nanargmax,
    nanargmin,
    nancumprod,
    nancumsum,
    nanmax,
    nanmean,
    nanmin,
    nanprod,
    nanstd,
    nansum,
    nanvar,
)
from gpuarr._analysis._pointwise import angle, nan_to_num, sinc
from gpuarr._analysis._polynomials import (
    poly,
    polyadd,
    polyder,
    polydiv,
    polyfit,
    polyint,
    polymul,
    polysub,
    polyval,
    roots,
    vander,
)
from gpuarr._analysis._quantiles import (
    median,
    nanmedian,
    nanpercentile,
    nanquantile,
    percentile,
    quantile,
)
from gpuarr._analysis._searching import digitize, interp, searchsorted
from gpuarr._analysis._sets import (
    intersect1d,
    isin,
    setdiff1d,
    setxor1d,
    union1d,
    unique,
    unique_all,
    unique_counts,
    unique_inverse,
    unique_values,
)
from gpuarr._analysis._windows import bartlett, blackman, hamming, hanning, i0, kaiser
from gpuarr._typing import Methods

METHODS: Methods = {"searchsorted": searchsorted}

__all__ = [
    "angle", "average", "bartlett", "bincount", "blackman", "convolve", "corrcoef", "correlate",
    "cov", "diff", "digitize", "ediff1d", "gradient", "hamming", "hanning", "histogram",
    "histogram2d", "histogram_bin_edges", "histogramdd", "i0", "interp", "intersect1d", "isin",
    "kaiser", "median", "nan_to_num", "nanargmax", "nanargmin", "nancumprod", "nancumsum", "nanmax",
    "nanmean", "nanmedian", "nanmin", "nanpercentile", "nanprod", "nanquantile", "nanstd", "nansum",
    "nanvar", "percentile", "poly", "polyadd", "polyder", "polydiv", "polyfit", "polyint",
    "polymul", "polysub", "polyval", "ptp", "quantile", "roots", "searchsorted", "setdiff1d",
    "setxor1d", "sinc", "trapezoid", "union1d", "unique", "unique_all", "unique_counts",
    "unique_inverse", "unique_values", "unwrap", "vander",
]  # fmt: skip
