"""A stand-in CUDA driver, NVRTC and cuBLAS, and the controls that tests have over them.

Functions are named without their ABI suffixes ("cuMemAlloc", "cublasSgemv"), and a name may be a
shell pattern ("cuMem*", "nvrtc*"). See README.md for what the stand-in detects.
"""

import contextlib
import ctypes
import functools
import math
import os
from types import SimpleNamespace

from .build import LIBRARIES, build

OUT_OF_MEMORY = 2
ILLEGAL_ADDRESS = 700
MISALIGNED_ADDRESS = 716
LAUNCH_FAILED = 719

DEVICE_BYTES = 1 << 30
POISON = 0xFF


class _Settings(ctypes.Structure):
    _fields_ = [
        (name, ctypes.c_int64)
        for name in (
            "devices",
            "driver_version",
            "pools",
            "multiprocessors",
            "device_bytes",
            "architecture",
            "toolkit",
            "peers",
        )
    ]


class _Usage(ctypes.Structure):
    _fields_ = [
        (name, ctypes.c_int64)
        for name in (
            "allocations",
            "bytes",
            "pinned_allocations",
            "pinned_bytes",
            "streams",
            "events",
            "modules",
            "programs",
            "cublas_handles",
        )
    ]


@functools.cache
def install():
    """Build and load the libraries, so that gpuarr finds them in place of NVIDIA's.

    Call it before gpuarr first uses CUDA. Returns them as `cuda`, `nvrtc` and `cublas`.
    """
    for library in LIBRARIES.values():
        with contextlib.suppress(OSError):
            ctypes.CDLL(library.soname, mode=os.RTLD_NOLOAD)
            raise RuntimeError(f"too late for the stand-in: {library.soname} is already loaded")
    folder = build()
    os.environ.setdefault("GPUARR_CACHE_DIR", str(folder / "gpuarr-cache"))
    loaded = {name: ctypes.CDLL(str(folder / each.soname)) for name, each in LIBRARIES.items()}
    loaded["cuda"].standin_count_calls.restype = ctypes.c_int64
    loaded["cuda"].standin_count_queued.restype = ctypes.c_int64
    return SimpleNamespace(**loaded)


def configure(**settings):
    """Change what the driver reports, and return the previous values. Call it before first use.

    devices (0 to 2), driver_version (13000), pools (True), multiprocessors (4), architecture (90),
    toolkit (13 or 12: the version of NVRTC and cuBLAS), peers (True: the devices reach each other's
    memory), and device_bytes (1 GiB, at most 16 GiB), which may also change later.
    """
    current = _Settings.in_dll(install().cuda, "standin_settings")
    previous = {name: getattr(current, name) for name in settings}
    if not 0 <= settings.get("devices", 0) <= 2:
        raise ValueError(f"the stand-in has 0 to 2 devices, not {settings['devices']}")
    if not 0 <= settings.get("device_bytes", 0) <= 16 << 30:
        raise ValueError(f"a device has at most 16 GiB, not {settings['device_bytes']} bytes")
    for name, value in settings.items():
        setattr(current, name, value)
    return previous


def fail(name="*", *, nth=1, error=None, times=1):
    """Make the nth call from now of the named functions fail, and `times` in all (None: no end).

    `error` defaults to the library's out-of-memory code. A sticky driver error, such as
    ILLEGAL_ADDRESS, also ends the current context. This replaces any earlier request.
    """
    if nth < 1:
        raise ValueError(f"calls count from 1, not {nth}")
    install().cuda.standin_plan_failures(
        name.encode(),
        ctypes.c_int64(nth - 1),
        ctypes.c_int64(2**62 if times is None else times),
        error or 0,
    )


def stop_failing():
    """Cancel `fail`, and return how many calls it has failed."""
    return install().cuda.standin_stop_failing()


@contextlib.contextmanager
def failing(name="*", *, nth=1, error=None, times=1):
    """`fail` within a block. On exit the yielded object's `count` says how many calls failed."""
    outcome = SimpleNamespace(count=0)
    fail(name, nth=nth, error=error, times=times)
    try:
        yield outcome
    finally:
        outcome.count = stop_failing()


def calls(name="*"):
    """How often the named functions have been called in this process."""
    return install().cuda.standin_count_calls(name.encode())


def live():
    """What has been created and not yet freed, over both devices, as a dict."""
    usage = _Usage()
    install().cuda.standin_measure_usage(ctypes.byref(usage))
    return {name: getattr(usage, name) for name, _ in usage._fields_}


@contextlib.contextmanager
def eager():
    """Within a block, a query runs the queued work, and still answers that it is not done."""
    install().cuda.standin_set_eager(1)
    try:
        yield
    finally:
        install().cuda.standin_set_eager(0)


def hold(seconds=math.inf):
    """Keep the devices busy: until `release` or the time is up, no queued work finishes."""
    install().cuda.standin_hold(ctypes.c_double(seconds))


def release():
    """End a `hold`."""
    hold(0)


@contextlib.contextmanager
def held(seconds=math.inf):
    """`hold` within a block."""
    hold(seconds)
    try:
        yield
    finally:
        release()


def drain():
    """Run all queued work, so that its faults show. This does not count as a wait by the host."""
    install().cuda.standin_drain()


def advance(*, blocking):
    """`drain` only the blocking streams, or only the others, and whatever they wait for."""
    install().cuda.standin_advance(int(blocking))


def queued(name):
    """How many pieces of work have yet to run, of the functions whose names start with this."""
    return install().cuda.standin_count_queued(name.encode())


def violations():
    """The misuses seen so far, as messages. Failures that a test asked for are not among them."""
    text = ctypes.create_string_buffer(1 << 16)
    install().cuda.standin_read_violations(text, ctypes.c_size_t(len(text)))
    return text.value.decode(errors="replace").splitlines()


def take_violations():
    """Return the violations and forget them."""
    found = violations()
    install().cuda.standin_forget_violations()
    return found


def assert_clean():
    """Run all queued work, and fail if there has been a violation since the last check."""
    drain()
    found = take_violations()
    if found:
        raise AssertionError("\n".join(["the stand-in driver saw a misuse of CUDA:", *found]))


def reset():
    """Cancel `fail` and `hold`, forget violations, and revive contexts after a sticky error."""
    stop_failing()
    release()
    drain()
    install().cuda.standin_revive_contexts()
    take_violations()
