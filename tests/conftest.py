"""Selects the device that the suite runs on, and applies the markers."""

import contextlib
import functools
import gc
import os
import signal
import warnings

import pytest
from old_numpy import lacks_an_oracle
from support import ON_STANDIN, budgets

import gpuarr as ga
from gpuarr import _core

if ON_STANDIN:
    import standin


def pytest_configure(config):
    # A background job ignores Ctrl-C, and so would the subprocesses of the tests that send it.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # Tests have small inputs, and would never reach a kernel. A pass of its own turns this on.
    if os.environ.setdefault("GPUARR_SMALL", "0") == "0":
        _core.set_budgets(small_size=0)
    # Likewise they would seldom reach their own kernels, and compile counts would vary.
    if os.environ.setdefault("GPUARR_KERNELS", "specialised") == "specialised":
        _core.set_budgets(general_launches=0)
    if ON_STANDIN:
        standin.install()
        ga.set_default_device("cuda:0")
    try:
        with warnings.catch_warnings():
            # The report's header names the device instead.
            warnings.filterwarnings("ignore", "gpuarr found no NVIDIA GPU")
            ga.default_device()
    except (ValueError, ga.DeviceError) as error:
        raise pytest.UsageError(str(error)) from error


def pytest_report_header():
    device = ga.default_device()
    return f"gpuarr: {device} ({'the stand-in driver' if ON_STANDIN else device.name})"


@functools.cache
def has_toolkit():
    from cuda import pathfinder

    if os.environ.get("GPUARR_TEST_NVRTC") or pathfinder.find_nvidia_header_directory("cudart"):
        return True
    try:
        pathfinder.load_nvidia_dynamic_lib("nvrtc")
    except pathfinder.DynamicLibNotFoundError:
        return False
    return True


def on_gpu():
    return ga.default_device().kind == "cuda"


REQUIREMENTS = {
    "gpu": (on_gpu, "needs a cuda device"),
    "real_gpu": (lambda: on_gpu() and not ON_STANDIN, "needs a real GPU"),
    "standin_only": (lambda: ON_STANDIN, "needs GPUARR_TEST_STANDIN=1"),
    "toolkit": (has_toolkit, "needs CUDA headers or NVRTC"),
}


@pytest.hookimpl(tryfirst=True)  # before `-m standin` selects
def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("standin_only"):
            item.add_marker(pytest.mark.standin)
        if lacks_an_oracle(item):
            item.add_marker(pytest.mark.skip(reason="NumPy has changed this since"))
        for marker, (is_met, reason) in REQUIREMENTS.items():
            if item.get_closest_marker(marker) and not is_met():
                item.add_marker(pytest.mark.skip(reason=reason))


@pytest.fixture(autouse=True)
def _standin_saw_no_misuse():
    yield
    if ON_STANDIN:
        standin.assert_clean()


@pytest.fixture(autouse=True)
def _no_writes_left_by_other_tests():
    """A wait computes all deferred writes, even those to arrays that only garbage holds."""
    ga.wait(None)


@pytest.fixture(autouse=True)
def _small_work_off_where_marked(request):
    is_marked = request.node.get_closest_marker("on_device")
    with budgets(small_size=0) if is_marked else contextlib.nullcontext():
        yield


def pytest_collection_finish():
    """Tests of running out of memory collect garbage often, and need not walk all the imports."""
    gc.collect()
    gc.freeze()


@pytest.fixture
def library_products():
    """Sends even small matrix products to the device's library."""
    with budgets(product_terms=0):
        yield
