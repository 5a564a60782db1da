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
_OLDEST_GPU_OF_CUDA_13 = (7, 5)
_MAPPED_FILES = "/proc/self/maps"
_NVRTC_IN_WHEELS = {
    13: "nvidia/cu13/lib/libnvrtc.so.13",
    12: "nvidia/cuda_nvrtc/lib/libnvrtc.so.12",
}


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
    found = _nvrtc_in_wheels()
    return next(iter(found)) if len(found) == 1 else None


def _nvrtc_in_wheels() -> dict[str, int]:
    """The path of each NVRTC that a wheel has installed, and its version of CUDA."""
    folders = site.getsitepackages()
    if site.ENABLE_USER_SITE:
        folders.append(site.getusersitepackages())
    return {
        os.path.realpath(path): major
        for folder in folders
        for major, file in _NVRTC_IN_WHEELS.items()
        if os.path.isfile(path := os.path.join(folder, file))
    }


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
        f"{TITLES[name]} could not be loaded ({cause}). {install_advice()}"
        " A toolkit in CUDA_HOME also serves."
    )


def install_advice() -> str:
    """How to get libraries that suit this machine, without harm to other packages."""
    installed = set(_nvrtc_in_wheels().values())
    # Some libraries have one file name in both versions, so a process should keep to one.
    major = 12 if installed == {12} or not _can_run_cuda_13() else 13
    command = f"pip install '.[cuda{major}]' in gpuarr's source folder"
    if not installed:
        return f"Run {command}."
    if max(installed) > major:
        return (
            "NVIDIA's wheels for CUDA 13 are found first, and another package may need them:"
            f" make a new environment, and there run {command}."
        )
    return (
        f"Run {command}. That keeps the NVIDIA wheels that you have, which another package may"
        " need: if those are too old, run it in a new environment."
    )


def _can_run_cuda_13() -> bool:
    """Whether the driver and every GPU can. tools/cuda_extra.py has the rule too, for `make`."""
    try:
        return _core.cuda_version("cuda") >= (13, 0) and all(
            _core.cuda_properties(index)["capability"] >= _OLDEST_GPU_OF_CUDA_13
            for index in range(_core.cuda_count())
        )
    except _core.DeviceError:
        return True
