"""Runs one body on NumPy and on gpuarr, compares all that it leaves, and says what it cost."""

from types import SimpleNamespace

import numpy as np
from support import assert_same, counted, sample

import gpuarr as ga


def whole_numbers(count, shape, dtype="f8"):
    """Host arrays whose sums and products are exact in any order."""
    return [sample(shape, "i8", seed).astype(dtype) for seed in range(count)]


def _listed(result):
    return [] if result is None else list(result) if isinstance(result, tuple | list) else [result]


def cost_of(body, *hosts, compare=assert_same):
    """The counters of `body(xp, *arrays)` up to a wait, with `names` and `bytes` of its kernels."""
    __tracebackhide__ = True
    arrays, copies = [ga.array(host) for host in hosts], [host.copy() for host in hosts]
    with ga.profile() as profile, counted() as used:
        got = ga.wait([*_listed(body(ga, *arrays)), *arrays])
    for array, want in zip(got, [*_listed(body(np, *copies)), *copies], strict=True):
        compare(array, want)
    kernels = [launch for launch in profile.launches if launch.reason != "a transfer"]
    return SimpleNamespace(
        **used,
        names=[launch.name for launch in kernels],
        kinds={(launch.name, launch.bytes) for launch in kernels},
        bytes=sum(launch.bytes for launch in kernels),
    )
