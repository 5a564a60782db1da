"""Captured jobs as CUDA graphs: large copies, libraries, failing calls, forks and exits."""

import numpy as np
import pytest
from gpu_scripts import check

import gpuarr as ga

pytestmark = [pytest.mark.gpu, pytest.mark.standin, pytest.mark.usefixtures("library_products")]


@pytest.mark.parametrize("size", [1, 37, 32 * 1024, 32 * 1024 + 1])
def test_copies_on_either_side_of_the_kernels_limit(size):
    rng = np.random.default_rng(size)
    graph = ga.capture(ga.asnumpy, np.zeros(size, np.uint8))
    for _ in range(2):
        values = rng.integers(256, size=size, dtype=np.uint8)
        np.testing.assert_array_equal(graph(values), values)


def test_a_library_that_cannot_be_captured_is_named():
    matrix = np.diag(np.arange(1.0, 41.0))
    x = ga.asarray(matrix)
    with pytest.raises(ValueError, match="capture cannot hold a call of cuSOLVER"):
        ga.capture(ga.linalg.det, x)
    np.testing.assert_array_equal(x.get(), matrix)


def test_a_graph_may_die_while_it_runs_and_outlive_a_fork():
    check("""
        import warnings

        x = ga.asarray(np.arange(5000.0))
        graph = ga.capture(lambda scale: (x * scale).sum(keepdims=True), 1.0)
        kept = ga.capture(lambda scale: (x * scale).sum(keepdims=True), 1.0)
        warnings.simplefilter("ignore", DeprecationWarning)
        if (child := os.fork()) == 0:
            with raises(ga.DeviceError, "forked"):
                graph(2.0)
            del graph
            sys.exit()
        assert os.waitpid(child, 0)[1] == 0
        total = graph(2.0)
        del graph
        assert total.item() == 4999 * 5000
        kept(3.0)
    """)


@pytest.mark.standin_only
@pytest.mark.parametrize("error", [None, 6])
def test_each_call_of_a_capture_may_fail(error):
    check(f"""
        rows = np.arange(48.0 * 48).reshape(48, 48) % 7
        bulk = np.arange(5000.0)
        a, line = ga.asarray(rows), ga.asarray(bulk)

        def job(values):
            return a @ a, line.sum(), ga.cumsum(line), ga.sort(a[0]), ga.asnumpy(values)

        expected = rows @ rows, bulk.sum(), bulk.cumsum(), np.sort(rows[0]), bulk

        def is_right(graph):
            return all(map(np.array_equal, map(ga.asnumpy, graph(bulk)), expected))

        assert is_right(ga.capture(job, bulk))
        ga.free_memory()
        before = standin.live()
        refusals = set()
        for pattern in "cuGraph[!D]*", "cuStream*Capture", "cublas*", "cuMem*Alloc*", "cuMemset*":
            for nth in range(1, 100):
                with standin.failing(pattern, nth=nth, error={error}) as outcome:
                    try:
                        graph = ga.capture(job, bulk)
                    except (MemoryError, ga.DeviceError):
                        refusals.add(pattern)
                        graph = None
                if graph is not None:
                    assert is_right(graph)
                if outcome.count == 0:
                    break
            assert nth > 1, pattern
        assert {error is None} or len(refusals) == 5  # a lack of memory is retried
        del graph
        assert ((a @ a).get() == expected[0]).all()
        ga.free_memory()
        for name in "bytes", "pinned_bytes", "streams":
            assert standin.live()[name] == before[name], name
        standin.assert_clean()
    """)


@pytest.mark.standin_only
def test_graphs_give_back_their_scratch_memory():
    check("""
        line = ga.asarray(np.ones(1 << 16))
        ga.free_memory()
        in_use = []
        for _ in range(3):
            ga.capture(lambda: line.sum())
            standin.drain()
            in_use.append(standin.live()["bytes"])
        assert in_use[0] == in_use[2], in_use
    """)
