"""Where NVIDIA's libraries and the kernel cache are. The extension asks at their first use."""

from __future__ import annotations

import os

from gpuarr import _core

TITLES = {
    "nvrtc": "NVRTC",
    "cublas": "cuBLAS",
    "cusolver": "cuSOLVER",
    "cufft": "cuFFT",
    "curand": "cuRAND",
}
_NEWEST_CUDA = 13


def find_path(name: str) -> str:
    """Return what to open for "cuda" (the driver) or one of TITLES, or the "cache" folder.

    The folder is "" if there is to be no cache. A missing library is a DeviceError.
    """
    if name == "cache":
        return _cache_folder()
    if name == "cuda":
        return "libcuda.so.1"
    return _find_library(name)


def _cache_folder() -> str:
    chosen = os.environ.get("GPUARR_CACHE_DIR")
    if chosen is not None:
        return os.path.expanduser(chosen)
    # The XDG specification says to ignore a relative path, and "~" stays if there is no home.
    for parent in os.environ.get("XDG_CACHE_HOME", ""), os.path.expanduser("~/.cache"):
        if os.path.isabs(parent):
            return os.path.join(parent, "gpuarr")
    return ""


def _find_library(name: str) -> str:
    try:
        # Imported here because it is slow, and a process that stays on the CPU never needs it.
        from cuda.pathfinder import load_nvidia_dynamic_lib

        path: str | None = load_nvidia_dynamic_lib(name).abs_path
    except (ImportError, OSError, RuntimeError) as error:
        raise _missing(name, str(error).partition("\n")[0]) from error
    if path is None:
        raise _missing(name, "cuda-pathfinder gave no path")
    return path


def _missing(name: str, cause: str) -> Exception:
    return _core.DeviceError(
        f"{TITLES[name]} could not be loaded ({cause}). In gpuarr's source folder, run:"
        f" pip install '.[cuda{_suitable_cuda()}]' (or set CUDA_HOME to an installed toolkit)"
    )


def _suitable_cuda() -> int:
    try:
        major, _ = _core.cuda_version("cuda")
    except _core.DeviceError:
        return _NEWEST_CUDA
    return min(major, _NEWEST_CUDA)
