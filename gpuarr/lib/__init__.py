"""The counterpart of numpy.lib. All but `stride_tricks` is NumPy's."""

# mypy: implicit-reexport
# ruff: noqa: F401

from typing import TYPE_CHECKING as _TYPE_CHECKING

import numpy as _np

from gpuarr._exchange._mirrors import mirror as _mirror
from gpuarr._runtime._loading import load_namespace as _load_namespace
from gpuarr.lib import stride_tricks as stride_tricks

if _TYPE_CHECKING:
    from numpy.lib import (
        Arrayterator,
        NumpyVersion,
        add_docstring,
        add_newdoc,
        array_utils,
        format,
        introspect,
        mixins,
        npyio,
        scimath,
        tracemalloc_domain,
    )

_load_namespace()  # these need its hooks even before an array exists
_mirror(globals(), _np.lib)
