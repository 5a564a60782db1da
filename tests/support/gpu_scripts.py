"""Runs a script that may spoil the GPU's back end, in a process of its own."""

import textwrap

from support import ON_STANDIN, run_python

PRELUDE = """
import contextlib, ctypes, mmap, os, signal, sys, threading, time
import numpy as np
import gpuarr as ga
ga._core.set_budgets(product_terms=0)

host = np.arange(100)

@contextlib.contextmanager
def raises(kind, *phrases):
    try:
        yield
    except kind as error:
        assert all(phrase in str(error) for phrase in phrases), error
    else:
        raise AssertionError(f"no {kind.__name__}")
"""


# keep_busy() occupies the device for seconds at least, or on the stand-in until let_finish().
BUSY_STANDIN = "keep_busy, let_finish = standin.hold, standin.release"


BUSY_GPU = """
def keep_busy():
    a = ga.asarray(np.ones((6144, 6144)))
    ga.wait(a @ a)
    start = time.perf_counter()
    ga.wait(a @ a)
    for _ in range(1 + int(2 / (time.perf_counter() - start))):
        ga.evaluate(a @ a)

def let_finish():
    pass
"""


def check(code, **options):
    """The code must run to its end, and the process must exit quietly."""
    busy = BUSY_STANDIN if ON_STANDIN else BUSY_GPU
    process = run_python(
        "\n".join([PRELUDE, busy, textwrap.dedent(code), "print('end')"]), **options
    )
    assert (process.returncode, process.stderr, process.stdout) == (0, "", "end\n"), process.stderr
