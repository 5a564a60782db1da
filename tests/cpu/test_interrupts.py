"""Ctrl-C stops long work on the CPU device, and leaves arrays and `with` blocks in order."""

import pytest
from support import run_python

# The work would take hours, so a test that ends has been interrupted.
PREAMBLE = """
import os, signal, threading, gpuarr as ga
x = ga.wait(ga.linspace(0, 1, 2_000_000, device="cpu"))
total = ga.wait(ga.zeros(x.size, device="cpu"))
def press():
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
"""


def check(code):
    child = run_python(PREAMBLE + code, timeout=60)
    assert child.returncode == 0, child.stderr


@pytest.mark.parametrize(
    "work", ["float(ga.exp(x[:, None] - x).sum())", "total += ga.exp(x[:, None] - x).sum(1)"]
)
def test_a_long_reduction_stops_and_writes_nothing(work):
    check(f"""
press()
try:
    {work}
    ga.wait(total)
    exit("it was not interrupted")
except KeyboardInterrupt:
    assert not total._is_pending, "the next wait would start the work again"
    assert not total.any() and x[-1] == 1
""")


def test_a_handler_may_use_arrays_and_let_the_work_go_on():
    check("""
seen = []
def handler(*details):
    seen.append(float(x[-1]))
    press() if len(seen) == 1 else exit(seen != [1, 1])
signal.signal(signal.SIGINT, handler)
press()
ga.exp(x[:, None] - x).sum().item()
""")


def test_blocks_end_though_their_last_statement_is_interrupted():
    check("""
class Pressing:
    __getitem__ = staticmethod(__import__("_thread").interrupt_main)
for block in (ga.profile(), ga.Device("cpu")):
    try:
        with block:
            Pressing()[signal.SIGINT]
        threading.Event().wait(10)
    except KeyboardInterrupt:
        pass
assert ga._core.entered_device() is None
with ga.profile():
    pass
""")
