"""Checks that sources compile without a warning under each real NVRTC that can be found."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from support import SOURCE, run_python

HEADER_FOLDERS = [SOURCE / "cuda" / "kernels", SOURCE / "core"]

REAL_COMPILER_ON_STANDIN = """
import ctypes
from standin.build import build
from cuda import pathfinder
try:
    pathfinder.load_nvidia_dynamic_lib("nvrtc")
except pathfinder.DynamicLibNotFoundError:
    raise SystemExit(77)
ctypes.CDLL(build() / "libcuda.so.1", ctypes.RTLD_GLOBAL)
import gpuarr as ga
"""


def find_libraries():
    from cuda import pathfinder

    found = []
    for folder in filter(None, os.environ.get("GPUARR_TEST_NVRTC", "").split(os.pathsep)):
        inside = sorted(Path(folder).rglob("libnvrtc.so.*"))
        assert inside, f"GPUARR_TEST_NVRTC lists {folder}, which holds no NVRTC"
        found += inside
    try:
        found.append(Path(pathfinder.load_nvidia_dynamic_lib("nvrtc").abs_path))
    except pathfinder.DynamicLibNotFoundError:
        if not found:
            pytest.skip("needs NVRTC")
    return list(dict.fromkeys(path.resolve() for path in found))


def assert_compiles(sources, architecture):
    driver = Path(__file__).with_name("nvrtc_driver.py")
    reports = []
    for library in find_libraries():
        command = [sys.executable, driver, library, architecture, *HEADER_FOLDERS]
        done = subprocess.run(
            command, input=json.dumps(sources), capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, f"{library}: {done.stderr}"
        reports += [f"{library}, {name}:\n{log}" for name, log in json.loads(done.stdout).items()]
    assert not reports, "\n\n".join(reports)


def check_with_real_compiler(code, cache):
    """Runs code with NVIDIA's compiler and the stand-in driver, which refuses what that makes."""
    if shutil.which("g++") is None:
        pytest.skip("needs the stand-in driver's compilers")
    variables = {"GPUARR_TEST_STANDIN": None, "GPUARR_DEVICE": "cuda", "GPUARR_CACHE_DIR": cache}
    done = run_python(REAL_COMPILER_ON_STANDIN + textwrap.dedent(code), variables)
    if done.returncode == 77:
        pytest.skip("needs NVRTC")
    assert done.returncode == 0, done.stderr


def assert_templates_compile(instances, architecture):
    """Each is as in "windows::correlate<float32, 64, 9, 512>"."""
    source = """#include "{}.cuh"
        using namespace ga;
        __global__ void run(const ga_template_call call) {{ {}(call); }}"""
    sources = {name: source.format(name.partition(":")[0], name) for name in instances}
    assert_compiles(sources, architecture)
