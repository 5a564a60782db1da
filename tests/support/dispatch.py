"""Checks calls of libraries that dispatch on the array API, in an interpreter set up for that.

SciPy reads SCIPY_ARRAY_API when it is imported, so one subprocess makes all of a file's calls.
A call is an expression over the arrays of `inputs`. It is made with NumPy's arrays, then with ours.
"""

import json
import traceback
import warnings
from unittest import mock

import numpy as np
from support import run_python

import gpuarr as ga


def inputs():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(90, 4))
    y = X @ rng.normal(size=4) + 0.5 * rng.normal(size=90)
    z = y + rng.normal(size=90)
    labels, guesses = (np.digitize(values, [-0.5, 0.5]) for values in (y, z))
    return {"X": X, "y": y, "z": z, "p": rng.random(90), "labels": labels, "guesses": guesses}


def assert_agrees(got, want):
    if isinstance(want, tuple | list):
        for got_item, want_item in zip(got, want, strict=True):
            assert_agrees(got_item, want_item)
    elif type(got) in (int, float):  # as scikit-learn returns its scores
        np.testing.assert_allclose(got, want, rtol=1e-6)
    else:
        assert isinstance(got, ga.ndarray), f"the result is a {type(got)}"
        np.testing.assert_allclose(got.get(), want, rtol=1e-6, atol=1e-9, strict=True)


def with_largest_export(call, names):
    """The call's value, and the size of the largest array that it handed over through DLPack."""
    sizes = [0]
    export = ga.ndarray.__dlpack__

    def recording(array, **options):
        sizes.append(array.nbytes)
        return export(array, **options)

    with mock.patch.object(ga.ndarray, "__dlpack__", recording):
        return eval(call, names), max(sizes)


def check(call, names, stays):
    host = inputs()
    on_device = {name: ga.asarray(array) for name, array in host.items()}
    want = eval(call, {**names, **host})
    with warnings.catch_warnings():
        warnings.simplefilter("error", ga.HostFallbackWarning)
        warnings.filterwarnings("error" if stays else "ignore", "implicit download")
        got, exported = with_largest_export(call, {**names, **on_device})
    assert_agrees(got, want)
    # Coefficients may visit the host, but nothing with an element for each sample.
    assert not stays or exported < host["y"].nbytes, f"{exported} bytes left through DLPack"


def print_failures(names, on_device, through_host):
    failures = {}
    for call in [*on_device, *through_host]:
        try:
            check(call, names, stays=call in on_device)
            failures[call] = None
        except Exception:
            failures[call] = traceback.format_exc()
    print(json.dumps(failures))


def failures_of(setup, on_device, through_host):
    """For each call, None or a traceback. Those in `on_device` must not download their data."""
    code = (
        f"{setup}\nimport dispatch\ndispatch.print_failures(globals(), {on_device}, {through_host})"
    )
    done = run_python(code, {"SCIPY_ARRAY_API": "1", "GPUARR_TRANSFERS": "warn"}, timeout=600)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)
