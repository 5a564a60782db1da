"""What other parts must know of `gpuarr run`."""

from __future__ import annotations

import weakref
from types import CodeType

# Whether the user's code takes our arrays for NumPy's.
is_on = False

# For each function that has been rewritten, its code as Python compiles it.
originals: weakref.WeakKeyDictionary[CodeType, CodeType] = weakref.WeakKeyDictionary()
