"""SciPy for device arrays. Each of its names is here; those with no device version are its own."""

from gpuarr._runtime._loading import load_namespace as _load_namespace

try:
    import scipy as _scipy
except ModuleNotFoundError as _error:
    if _error.name != "scipy":
        raise
    raise ModuleNotFoundError(
        "gpuarr.scipy needs SciPy: run `pip install scipy`, or install gpuarr[scipy]", name="scipy"
    ) from None

_load_namespace()  # these need its hooks even before an array exists

from gpuarr._exchange._mirrors import mirror as _mirror  # noqa: E402

__version__ = _scipy.__version__
_mirror(globals(), _scipy)
