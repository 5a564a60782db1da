"""Threads and processes under `run`."""

import pytest
from running import run, write

import gpuarr as ga

POOL = """
    import concurrent.futures, multiprocessing, sys, numpy as np, gpuarr as ga

    table = np.arange(40_000.0).reshape(200, 200)
    table[0] = table.sum() * 0
    pending = table + 1

    def work(row):
        table[5] += row
        solved = np.linalg.solve(np.eye(2), np.sort(pending[1])[:2])
        made = (pending @ np.ones(200))[:2] + solved + row.sum() + table[0, 0]
        return made, isinstance(made, ga.ndarray) and isinstance(row, np.ndarray)

    if __name__ == "__main__":
        context = multiprocessing.get_context(sys.argv[1])
        with context.Pool(2) as pool:
            print(pool.map(work, [np.zeros(200), np.ones(200)]))
        if sys.argv[1] == "fork":
            table[0] = np.ones((200, 200)).mean(0)
            with concurrent.futures.ProcessPoolExecutor(1, context) as pool:
                print(pool.submit(work, np.zeros(200)).result())
            print(table[5].sum(), table.device)
"""


@pytest.mark.standin
@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_workers_get_gpuarr_and_the_programs_arrays(tmp_path, method):
    write(tmp_path, script=POOL)
    done = run(tmp_path, "script.py", method)
    lines = ["[(array([  401., 60302.]), True), (array([  601., 60502.]), True)]"]
    if method == "fork":
        lines += ["(array([  402., 60303.]), True)", f"219900.0 {ga.default_device()}"]
    assert (done.returncode, done.stdout.splitlines()) == (0, lines), done.stderr
    loses_gpu = method == "fork" and ga.default_device().kind == "cuda"
    assert done.stderr.count("script.py:15: HostFallbackWarning") == loses_gpu
    assert "Traceback" not in done.stderr


@pytest.mark.gpu
@pytest.mark.standin
def test_a_forked_child_is_refused_only_its_parents_graphs(tmp_path):
    code = """
        import os, sys, numpy as np, gpuarr as ga
        x = np.arange(50_000.0)
        graph = ga.capture(lambda scale: x * scale, 1.0)
        if os.fork() == 0:
            try:
                graph(2.0)
            except ga.DeviceError as error:
                print(error)
            del graph
            if os.fork() == 0:
                print(ga.capture(lambda scale: x * scale, 1.0)(3.0)[-1], x.device)
                sys.exit()
            sys.exit(os.wait()[1])
        print(os.wait()[1], graph(2.0)[-1])
        """
    write(tmp_path, script=code)
    done = run(tmp_path, "script.py", PYTHONUNBUFFERED="1")
    refusal, *rest = done.stdout.splitlines()
    assert "capture the function in this process" in refusal
    assert rest == ["149997.0 cpu", "0 99998.0"], done.stderr


def test_joblib_and_threads(tmp_path):
    pytest.importorskip("joblib")
    code = """
        from concurrent.futures import ThreadPoolExecutor
        import joblib, numpy as np
        from numpy import sqrt

        offsets = np.arange(3.0)

        def work(x):
            return sqrt(np.asarray(x) * x) + offsets, type(x) is np.ndarray

        inputs = [np.full(3, 1.0), np.full(3, 2.0)]
        for backend in "loky", "threading":
            print(joblib.Parallel(2, backend=backend)(joblib.delayed(work)(x) for x in inputs))
        print(list(ThreadPoolExecutor(2).map(work, inputs)))
        """
    write(tmp_path, script=code)
    done = run(tmp_path, "script.py")
    line = "[(array([1., 2., 3.]), True), (array([2., 3., 4.]), True)]\n"
    assert done.stdout == 3 * line, done.stderr
