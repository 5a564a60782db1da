"""Where NVIDIA's libraries and the kernel cache are. The extension asks at their first use."""

from __future__ import annotations

import os
import site

from gpuarr import _core

TITLES = {
    "nvrtc": "NVRTC",
    "cublas": "cuBLAS",
    "cusolver": "cuSOLVER",
    "cufft": "cuFFT",
    "curand": "cuRAND",
}
_NEWEST_CUDA = 13
_MAPPED_FILES = "/proc/self/maps"
_NVRTC_IN_WHEELS = ("nvidia/cu13/lib/libnvrtc.so.13", "nvidia/cuda_nvrtc/lib/libnvrtc.so.12")


def find_path(name: str) -> str:
    """Return what to open for "cuda" (the driver) or one of TITLES, or the "cache" folder.

    The folder is "" if there is to be no cache. A missing library is a DeviceError.
    """
    if name == "cache":
        return _cache_folder()
    if name == "cuda":
        return "libcuda.so.1"
    if name == "nvrtc" and (path := _only_nvrtc()):  # every process needs it, so be quick
        return path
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


def _only_nvrtc() -> str | None:
    """NVRTC's path where cuda-pathfinder has no choice: none is loaded, and one wheel has it."""
    try:
        with open(_MAPPED_FILES, "rb") as maps:
            if b"libnvrtc" in maps.read():
                return None
    except OSError:
        return None
    folders = site.getsitepackages()
    if site.ENABLE_USER_SITE:
        folders.append(site.getusersitepackages())
    paths = (os.path.join(folder, file) for folder in folders for file in _NVRTC_IN_WHEELS)
    found = {os.path.realpath(path) for path in paths if os.path.isfile(path)}
    return found.pop() if len(found) == 1 else None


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
