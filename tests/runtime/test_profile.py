"""ga.profile(), and the warning for a loop that keeps compiling."""

import threading

import numpy as np
import pytest
from support import ON_STANDIN, budgets, counted, run_python

import gpuarr as ga
from gpuarr import _core


@pytest.fixture
def x():
    return ga.asarray(np.arange(100.0).reshape(10, 10))


def summary(profile):
    return [(launch.name, launch.bytes, launch.reason) for launch in profile.launches]


@pytest.mark.standin
def test_kernels_and_transfers_are_listed_in_order(x):
    ga.synchronize()  # whatever other tests have left pending
    earlier = x + 1
    with counted() as used, ga.profile() as p:
        y = ga.asarray(np.ones(10))
        ga.asnumpy(earlier * y)
        kept = x + 2
    assert summary(p) == [
        ("upload", 80, "a transfer"),
        ("multiply", 1680, "asked for"),
        ("download", 800, "a transfer"),
        ("add", 1600, "held at a synchronize"),
    ]
    assert used["launches"] == 3
    assert not kept._is_pending
    assert all(launch.device == x.device and 0 <= launch.seconds < 60 for launch in p.launches)


@pytest.mark.parametrize(
    ("compute", "elements"),
    [
        (lambda x: x.sum(axis=1), 100 + 10),
        (lambda x: x * x.T, 100 + 100),
        (lambda x: x[1:] - x[:-1], 100 + 90),
        (lambda x: x[:2] + x[-2:], 40 + 20),
        (lambda x: x[::-1, ::2] + 1, 50 + 50),
        (lambda x: x[0, :, None] + x[1], 20 + 100),
        (lambda x: ga.arange(7) * 2, 7),
    ],
    ids=["sum", "transpose", "stencil", "apart", "strided", "broadcast", "range"],
)
def test_each_element_counts_once(compute, elements, x):
    with ga.profile() as p:
        ga.evaluate(compute(x))
    assert [launch.bytes for launch in p.launches] == [8 * elements]


def test_a_gather_counts_what_it_picks(x):
    indices = ga.asarray([1, 5, 7])
    with ga.profile() as p:
        ga.evaluate(ga.take(x, indices, mode="wrap"))
    assert sum(launch.bytes for launch in p.launches) == 3 * 3 * 8


def write_under_a_reader(x):
    reader = x[0] * 2
    x[0, 0] = 0
    ga.wait(x)
    return reader


def lengthen(x):
    for _ in range(200):
        x = x + 1


def unfused(x):
    with budgets(fusion=False):
        return x + 1


CAUSES = {
    "a write": lambda x: ga.wait(x.fill(1)),
    "its input is about to change": write_under_a_reader,
    "overlaps its destination": lambda x: ga.add(x[:-1], 1, out=x[1:]),
    "about to be written to": lambda x: (x + 1)[::5].fill(0),
    "sliced or reshaped": lambda x: (x + 1).T.reshape(-1)[1:] * 2,
    "about to be broadcast": lambda x: (x[0] + 1)[:, None] * x[1],
    "expression too long": lengthen,
    "indexed by an array": lambda x: (x + 1)[[1, 2]],
    "needed by a later kernel": lambda x: float((x.sum(axis=1) ** 2).max()),
    "operand of a call": lambda x: ga.sort(x + 1),
    "fusion is off": unfused,
}


@pytest.mark.parametrize("reason", CAUSES)
def test_each_launch_says_why(reason, x):
    with ga.profile() as p:
        CAUSES[reason](x)
    assert reason in [launch.reason for launch in p.launches]


@pytest.mark.standin
def test_library_calls_and_replays(x, library_products):
    graph = ga.capture(lambda a: a * 2, x)
    with ga.profile() as p:
        x @ x
        ga.sort(x)
        graph(x)
    assert ("matmul", 2400, "a call that is not fused") in summary(p)
    assert [launch.reason for launch in p.launches].count("a call that is not fused") > 1
    assert ("captured graph", 0, "a replay") in summary(p)


@pytest.mark.standin
def test_the_table_groups_launches_and_escapes_html(x):
    with ga.profile() as p:
        for _ in range(3):
            ga.evaluate(x + 1)
    p._rows = [("f<T>", row[1], 1e-6, *row[3:5], False) for row in p._rows]
    heading, row, total, bandwidth = repr(p).splitlines()
    assert heading.split() == "kernel device calls time bytes rate share why".split()
    assert row.split()[:9] == f"f<T> {x.device} 3 3 us 4.8 kB 1.6 GB/s".split()
    assert total == "3 in all, taking 3 us."
    assert ("2.56 TB/s" if ON_STANDIN else "B/s") in bandwidth
    assert ">f&lt;T&gt;</td>" in p._repr_html_()
    assert "0 in all, taking 0 ns.\nLaunches appear when the block ends" in repr(ga.profile())


@pytest.mark.standin
def test_an_error_ends_the_profile_and_keeps_its_launches(x):
    with pytest.raises(RuntimeError, match="running already"), ga.profile() as p:
        ga.evaluate(x + 1)
        with ga.profile():
            pass
    assert summary(p) == [("add", 1600, "asked for")]
    with ga.profile() as again:
        thread = threading.Thread(target=lambda: ga.evaluate(x + 2))
        thread.start()
        thread.join()
    assert summary(again) == summary(p)


@pytest.mark.parametrize("skip", range(6))
def test_a_failed_allocation_neither_repeats_nor_hides_a_write(skip, x):
    with ga.profile() as p:
        _core.fail_allocations(skip, 1)
        x += 1
        ga.wait(None)
        _core.fail_allocations(0, 0)
    assert summary(p) == [("add", 1600, "a write")]
    assert float(x[0, 0]) == 1


@pytest.mark.standin_only
def test_two_gpus_and_no_event_left_behind(x):
    import standin

    y = ga.asarray(np.ones(3), device="cuda:1")
    with ga.profile() as p:
        ga.evaluate(x + 1, y + 1)
    assert [launch.device for launch in p.launches] == ["cuda:0", "cuda:1"]
    before = standin.live()["events"]
    with p:
        ga.evaluate(x + 1, y + 1)
    assert standin.live()["events"] == before


@pytest.mark.real_gpu
def test_a_large_map_takes_a_fair_share_of_the_bandwidth():
    x = ga.wait(ga.ones(1 << 26))
    with ga.profile() as p:
        for _ in range(5):
            ga.evaluate(x * 3)
    best = max(launch.bytes / launch.seconds for launch in p.launches)
    # Wide, for a busy GPU: this is to catch a wrong unit or a missing factor.
    assert 0.05 < best / _core.cuda_bandwidth(x.device.index) < 1.2


@pytest.mark.gpu
@pytest.mark.standin
def test_a_launch_that_compiled_is_marked(tmp_path):
    script = """
        import gpuarr as ga

        with ga.profile() as p:
            ga.wait(ga.arange(4.0) * 2)
        assert p.launches[0].compiled and "* Compiled" in repr(p)
    """
    result = run_python(script, {"GPUARR_CACHE_DIR": tmp_path, "GPUARR_SMALL": 0})
    assert result.returncode == 0, result.stderr
