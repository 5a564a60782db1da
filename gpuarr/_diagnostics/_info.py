"""python -m gpuarr info: what was found, what is missing and how to mend it."""

import functools
import os
import platform
import re
import textwrap
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np

import gpuarr as ga
from gpuarr import _core
from gpuarr._runtime import _hardware, _libraries

_LABEL_WIDTH = 16
_VARIABLES = (
    "GPUARR_DEVICE",
    "GPUARR_FUSION",
    "GPUARR_CACHE_DIR",
    "GPUARR_TRANSFERS",
    "CUDA_VISIBLE_DEVICES",
)


def _show(label: str, text: str) -> None:
    indent = " " * _LABEL_WIDTH
    lines = textwrap.wrap(text, 100 - _LABEL_WIDTH, break_long_words=False, break_on_hyphens=False)
    print(f"{label} ".ljust(_LABEL_WIDTH) + f"\n{indent}".join(lines), flush=True)


def _report(label: str, describe: Callable[[], str]) -> bool:
    """Show a finding, or else what prevented it. Says whether there was one."""
    try:
        text = describe()
    except Exception as error:  # a diagnosis has to go on, whatever is broken
        _show(label, f"unavailable: {error}")
        return False
    _show(label, text)
    return True


def _loaded_path(name: str) -> str:
    """The file of a loaded library. The driver is opened by name, so only the process knows."""
    path = _libraries.find_path(name)
    if os.path.isabs(path):
        return path
    mapped = re.search(rf"/.*/lib{name}\.so.*", Path("/proc/self/maps").read_text())
    return mapped[0] if mapped else path


def _library(name: str) -> str:
    major, minor = _core.cuda_version(name)
    return f"for CUDA {major}.{minor}, {_loaded_path(name)}"


def _gpu_count() -> str:
    if count := len(ga.devices()) - 1:
        return str(count)
    return "hidden by CUDA_VISIBLE_DEVICES" if _hardware.gpus_are_hidden() else "none in sight"


def _gpu(index: int) -> str:
    properties = _core.cuda_properties(index)
    major, minor = properties["capability"]
    return (
        f"{properties['name']}, {properties['total_bytes'] / 2**30:.1f} GiB, compute capability"
        f" {major}.{minor}, {properties['multiprocessors']} multiprocessors"
    )


def _cache() -> str:
    return _libraries.find_path("cache") or "none: kernels are compiled anew in each process"


def _default_device() -> str:
    with warnings.catch_warnings(record=True) as fallback:
        warnings.simplefilter("always")
        device = ga.default_device()
    return f"{device}, since no NVIDIA GPU is in sight" if fallback else str(device)


def _self_test() -> str:
    """Run a fused kernel and a library product, which need every part that is listed above."""
    host = np.arange(256.0 * 256).reshape(256, 256) % 7
    a = ga.asarray(host)
    if not np.array_equal(ga.asnumpy((a @ a + 1).sum(axis=0)), (host @ host + 1).sum(axis=0)):
        raise ga.DeviceError(f"{a.device} gave a wrong result")
    return "passed: a matrix product and a fused sum agree with NumPy"


def main() -> int:
    """Print the diagnosis. The status is 1 if the default device does not work."""
    _show("gpuarr", f"{ga.__version__}, {Path(ga.__file__).parent}")
    _show("Python", f"{platform.python_version()}, with NumPy {np.__version__}")
    if settings := [f"{name}={os.environ[name]}" for name in _VARIABLES if name in os.environ]:
        _show("environment", " ".join(settings))
    for name, label in {"cuda": "driver", **_libraries.TITLES}.items():
        _report(label, functools.partial(_library, name))
    _report("kernel cache", _cache)
    if _report("GPUs", _gpu_count):
        for index in range(len(ga.devices()) - 1):
            _report(f"cuda:{index}", functools.partial(_gpu, index))
    _show("cpu", ga.Device("cpu").name)
    works = _report("default device", _default_device) and _report("self-test", _self_test)
    return 0 if works else 1
