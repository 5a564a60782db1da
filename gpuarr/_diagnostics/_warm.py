"""python -m gpuarr warm: fills the kernel cache with what programs are likely to need."""

import os
import time

from gpuarr import _core
from gpuarr._runtime._devices import default_device, resolve
from gpuarr._runtime._libraries import find_path


def main() -> int:
    device, folder = default_device(), find_path("cache")
    if device.index is None:
        raise ValueError("kernels are compiled for a GPU, and the device is the CPU")
    if not folder:
        raise ValueError("there is no kernel cache: set GPUARR_CACHE_DIR to a folder")
    start = time.perf_counter()
    resolve(device)
    _core.start_compiling(device.index, True)
    count = _core.counters()["compiles"]
    if failures := _core.finish_compiling():
        raise _core.DeviceError(f"{failures} kernels could not be compiled and written to {folder}")
    print(
        f"Compiled {count} kernels for the {device.name} in {time.perf_counter() - start:.1f} s."
        f" The cache is {os.path.abspath(folder)}."
    )
    return 0
