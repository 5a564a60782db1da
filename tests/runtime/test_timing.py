"""wait, evaluate, stats, timeit and %ga_timeit: timing must count the work."""

import gc
from types import SimpleNamespace

import numpy as np
import pytest
from support import counted, run_python

import gpuarr as ga
from gpuarr._diagnostics import _timing


@pytest.fixture
def x():
    return ga.asarray(np.arange(100.0))


@pytest.fixture
def shell(x, monkeypatch, tmp_path):
    pytest.importorskip("IPython")
    from IPython.core.interactiveshell import InteractiveShell
    from traitlets.config import Config

    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setattr(_timing, "_LEAST_SECONDS", 0)
    monkeypatch.setattr(InteractiveShell, "init_sys_modules", lambda self: None)  # keep __main__
    shell = InteractiveShell(config=Config(HistoryManager={"enabled": False}), user_ns={"x": x})
    shell.run_line_magic("load_ext", "gpuarr")
    return shell


def test_wait_computes_nested_arrays_and_returns_its_argument(x):
    inside, deeper, elsewhere = x + 1, x * 2, x - 3
    nest = [inside, "text", (None, [{"key": deeper}, np.ones(2)])]
    nest.append(nest)
    assert ga.wait(nest) is nest
    assert [array._is_pending for array in (inside, deeper, elsewhere)] == [False, False, True]
    assert ga.wait(5) == 5
    assert elsewhere._is_pending
    assert ga.evaluate(x, [elsewhere]) is None
    assert not elsewhere._is_pending


@pytest.mark.standin_only
def test_wait_with_no_array_blocks_on_writes(x):
    import standin

    x += 1
    waits = standin.calls("cu*Synchronize") + standin.calls("cu*Query")
    ga.wait(None)
    assert standin.calls("cu*Synchronize") + standin.calls("cu*Query") > waits


def test_stats_count_from_the_last_reset(x):
    gc.collect()
    ga.reset_stats()
    held = ga.stats()["bytes_in_use"]
    assert held >= x.nbytes
    assert ga.stats() == {
        "launches": 0,
        "host_ops": 0,
        "compiles": 0,
        "compile_waits": 0,
        "fallbacks": 0,
        "bytes_in_use": held,
        "peak_bytes": held,
        "bytes_uploaded": 0,
        "bytes_downloaded": 0,
    }
    (x + np.ones(100)).get()
    after = ga.stats()
    assert (after["launches"], after["bytes_uploaded"], after["bytes_downloaded"]) == (1, 800, 800)


@pytest.mark.parametrize(("setting", "launches"), [("0", 3), (None, 1)])
def test_the_environment_turns_fusion_off(setting, launches):
    done = run_python(
        """
        import gpuarr as ga
        x = ga.asarray([1.0, 2.0])
        print(((x + 1) * 2 - 3).tolist(), ga.stats()["launches"])
        """,
        env={"GPUARR_FUSION": setting},
    )
    assert done.stdout == f"[1.0, 3.0] {launches}\n", done.stderr


def test_an_unknown_setting_of_fusion_is_refused():
    done = run_python("import gpuarr", env={"GPUARR_FUSION": "off"})
    assert "GPUARR_FUSION must be '0', '1' or unset, not 'off'" in done.stderr


def test_timeit_computes_what_each_call_returns_or_stores(x):
    kept = {}
    ga.synchronize()
    for function in (
        lambda: [x + 1],
        lambda: {"result": x + 1},
        lambda: SimpleNamespace(result=x + 1),
        lambda: kept.update(result=x + 1),
    ):
        with counted() as counts:
            timing = ga.timeit(function, repeat=4)
        assert len(timing.times) == 4
        assert counts["launches"] == 1 + 4


def test_timeit_reports_seconds_without_the_warmup(monkeypatch):
    now = [0.0]
    durations = iter([2, 0.03, 0.01, 0.02, 0.04, 0.05, 0.06, 99])

    def function():
        now[0] += next(durations)

    monkeypatch.setattr(_timing, "perf_counter", lambda: now[0])
    timing = ga.timeit(function)
    assert timing.times == pytest.approx([0.03, 0.01, 0.02, 0.04, 0.05, 0.06])
    assert (timing.best, timing.median, timing.warmup) == pytest.approx((0.01, 0.035, 2))
    assert repr(timing) == "35 ms per call (median of 6; best 10 ms, first call 2 s)"


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(1234.5, "1230 s"), (0.99996, "1 s"), (1.234e-5, "12.3 us"), (5e-8, "50 ns"), (0, "0 ns")],
)
def test_units(seconds, text):
    assert _timing.format_seconds(seconds) == text


def test_timeit_refuses_a_result_in_place_of_a_function(x):
    with pytest.raises(TypeError, match="lambda"):
        ga.timeit(x + 1)
    with pytest.raises(ValueError, match="at least 1, not 0"):
        ga.timeit(lambda: x, repeat=0)


@pytest.mark.parametrize(
    ("line", "cell", "launches"),
    [
        ("x + 1", None, 1),
        ("y = x + 1", None, 1),
        ("x = x + 1", None, 1),
        ("x + 1; x * 2", None, 2),
        ("[x + n for n in {1, 2}]", None, 2),
        ("", "for n in range(3):\n    x + n", 3),
        ("n = 2", "def f():\n    'Not timed.'\n    return x + n\ny = f()\nx * 2", 2),
    ],
)
def test_the_magic_computes_expressions_and_assignments(shell, x, line, cell, launches):
    ga.synchronize()
    with counted() as counts:
        if cell is None:
            timing = shell.run_line_magic("ga_timeit", line)
        else:
            timing = shell.run_cell_magic("ga_timeit", line, cell)
    assert counts["launches"] == launches * (1 + len(timing.times))
    assert shell.user_ns["x"] is x
    assert "y" not in shell.user_ns


def test_the_magic_needs_a_statement(shell):
    from IPython.core.error import UsageError

    with pytest.raises(UsageError, match="needs a statement"):
        shell.run_line_magic("ga_timeit", "")


@pytest.mark.parametrize("line", ["-n 10 x + 1", "-r3 -n1 x + 1", "-o x + 1", "-n 10"])
def test_the_magic_names_the_options_that_it_lacks(shell, x, line):
    from IPython.core.error import UsageError

    with pytest.raises(UsageError, match="none of %timeit's options"):
        shell.run_line_magic("ga_timeit", line)
    shell.user_ns["r2"] = x
    assert shell.run_line_magic("ga_timeit", "-r2 - x").times


def test_a_plain_timer_gets_one_warning_that_names_the_cure():
    done = run_python(
        """
        import timeit, warnings
        import numpy as np
        import gpuarr as ga
        warnings.simplefilter("always")
        x = ga.asarray(np.ones(1 << 22))
        timeit.timeit(lambda: x + 1, number=1000)
        """
    )
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("RuntimeWarning") == 1
    assert "ga.timeit" in done.stderr


@pytest.mark.standin
def test_timeit_computes_what_a_function_drops():
    x = ga.wait(ga.arange(1000.0))

    def work():
        for _ in range(10):
            y = ga.exp(x) + 1
        del y
        x.copy()

    with counted() as count:
        ga.timeit(work, repeat=2)
    assert count["launches"] == 3 * 11
    assert count["peak_bytes"] <= 3 * x.nbytes
    with counted() as count:
        work()
    assert count["launches"] == 0
