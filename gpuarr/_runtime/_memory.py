"""The devices' counters, and freeing and limiting their memory."""

import math
import numbers
import operator
import re
from typing import SupportsIndex

from gpuarr import _core
from gpuarr._runtime import _devices
from gpuarr._runtime._devices import DeviceLike

_PUBLIC_COUNTERS = (
    "launches",
    "host_ops",
    "compiles",
    "compile_waits",
    "bytes_in_use",
    "peak_bytes",
    "bytes_uploaded",
    "bytes_downloaded",
)

_fallbacks = 0


def count_fallback() -> None:
    global _fallbacks
    _fallbacks += 1


def stats() -> dict[str, int]:
    """Return counters, summed over all devices.

    The keys are ``launches`` (kernels and library calls run), ``host_ops`` (small ops run on the
    host), ``compiles`` (begun, in the background too), ``compile_waits`` (times that a call waited
    for one), ``bytes_in_use``, ``peak_bytes``, ``bytes_uploaded``, ``bytes_downloaded``
    and ``fallbacks`` (calls handed to NumPy or to an operand's library).
    """
    counters = _core.counters()
    return {name: counters[name] for name in _PUBLIC_COUNTERS} | {"fallbacks": _fallbacks}


def reset_stats() -> None:
    """Zero the counters of `stats`; ``peak_bytes`` starts again from ``bytes_in_use``."""
    global _fallbacks
    _fallbacks = 0
    _core.reset_counters()


def free_memory() -> None:
    """Return the memory that is pooled for reuse, on every device, to the driver."""
    for number in list(_devices.opened):
        _core.trim(number)


def parse_size(size: float | str) -> int:
    """Bytes, from a number or from text such as "2GB", "1.5 GiB" or "500M"."""
    if isinstance(size, str):
        match = re.fullmatch(r"(\d+\.?\d*(?:e\d+)?) *(?:([kmgt])(i?))?b?", size.strip().lower())
        if match is None:
            raise ValueError(f"{size!r} is not a size, such as 2000000, 500MB or 1.5GiB")
        power = " kmgt".index(match[2] or " ")
        size = float(match[1]) * (1024 if match[3] else 1000) ** power
    if isinstance(size, bool) or not isinstance(size, numbers.Real):
        raise TypeError(f"a memory limit is a number of bytes or text like '2GB', not {size!r}")
    if not 1 <= float(size) < math.inf:
        raise ValueError(f"a memory limit is a positive number of bytes, not {size}")
    return int(float(size))


def set_memory_limit(
    n: SupportsIndex | float | str | None, device: DeviceLike | None = None
) -> None:
    """Let the arrays on a device, by default the selected one, take at most n bytes.

    n may also be written as 2e9 or "2GB". Going beyond it raises MemoryError. None lifts the limit.
    """
    if isinstance(n, float | str):
        n = parse_size(n)
    limit = None if n is None else operator.index(n)
    if limit is not None and limit < 0:
        raise ValueError(f"a memory limit is a number of bytes or None, not {limit}")
    _core.set_memory_limit(_devices.resolve(device), limit)
