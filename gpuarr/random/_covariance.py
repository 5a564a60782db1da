"""Factoring a covariance matrix, for multivariate normal draws."""

from gpuarr._core import ndarray
from gpuarr._runtime._warnings import warn
from gpuarr._ufuncs import sqrt


def factor_covariance(cov: ndarray, method: str, check_valid: str, tol: float) -> ndarray:
    """A matrix F such that F.T @ F is the covariance.

    But for Cholesky's, it is the symmetric square root. Unlike the vectors that it is made from,
    whose signs each library chooses for itself, that is the same on every device.
    """
    from gpuarr import linalg

    if method == "cholesky":
        return linalg.cholesky(cov).T
    if method == "svd":
        _, values, rows = linalg.svd(cov)
        is_valid = (abs((rows.T * values) @ rows - cov) <= tol + tol * abs(cov)).all()
    else:
        values, columns = linalg.eigh(cov)
        rows = columns.T
        is_valid = (values >= -tol).all()
    if check_valid != "ignore" and not is_valid:
        message = "multivariate_normal: covariance is not symmetric positive-semidefinite"
        if check_valid == "raise":
            raise ValueError(message)
        warn(message)
    return (rows.T * sqrt(abs(values))) @ rows
