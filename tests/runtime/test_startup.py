"""The import puts most of the package off, and no way of first using it can tell."""

import pickle
import site
from pathlib import Path

import pytest
from support import run_python

import gpuarr as ga
from gpuarr._runtime import _libraries

WHEEL_13, WHEEL_12 = "nvidia/cu13/lib/libnvrtc.so.13", "nvidia/cuda_nvrtc/lib/libnvrtc.so.12"


def output_of(code, **variables):
    done = run_python(code, env={"GPUARR_TEST_STANDIN": None, "GPUARR_DEVICE": "cpu", **variables})
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()


def test_the_import_loads_little_and_a_star_gives_every_name():
    code = """
        import sys, gpuarr
        print(sum(bool(sys.modules[name].__spec__) for name in sys.modules if name[:6] == "gpuarr"))
        names = {}
        exec("from gpuarr import *", names)
        print(*sorted(names.keys() - {"__builtins__"}))
    """
    modules, names = output_of(code).splitlines()
    assert int(modules) <= 13
    assert names.split() == ga.__all__
    assert {"asarray", "Device", "cumsum", "exp", "float32", "linalg"} <= set(ga.__all__)


def test_dir_is_complete_and_a_patched_name_stays():
    code = "import gpuarr as ga; ga.sort = 7; print('median' in dir(ga), ga.sort, ga.add.outer)"
    assert output_of(code).startswith("True 7 <bound method ufunc.outer")


def test_an_array_from_a_pickle_has_its_methods_and_hooks():
    data = pickle.dumps(ga.asarray([3, 1, 2]))
    code = f"import pickle; x = pickle.loads({data!r}); print(x.cumsum()[[2, 0]])"
    assert output_of(code) == "[6 3]"


def test_a_submodule_may_be_used_first_under_seterr():
    code = "import numpy; numpy.seterr('raise'); from gpuarr.linalg import norm; print(norm([3]))"
    assert output_of(code) == "3.0"


def test_threads_may_race_to_the_first_use():
    code = """
        import threading
        from concurrent.futures import ThreadPoolExecutor
        import gpuarr as ga
        uses = [
            lambda: ga.asarray([1, 2]).cumsum()[-1],
            lambda: ga.median([1, 3, 5]),
            lambda: ga.linalg.norm([3]),
            lambda: ga.add.reduce([1, 2]),
        ] * 2
        barrier = threading.Barrier(len(uses))
        def use(function):
            barrier.wait()
            return int(function())
        with ThreadPoolExecutor(len(uses)) as pool:
            print(set(pool.map(use, uses)))
    """
    assert output_of(code) == "{3}"


def test_the_first_use_may_be_at_exit_and_a_method_s_in_a_last_finalizer():
    code = """
        import atexit, os, sys
        import gpuarr as ga
        class Last:
            def __del__(self, write=os.write, is_finalizing=sys.is_finalizing):
                write(1, f"{is_finalizing()} {int(self.x.cumsum()[-1])}".encode())
        last = Last()
        def first_use():
            last.x = ga.asarray([1, 2])
        atexit.register(first_use)
    """
    assert output_of(code) == "True 3"


@pytest.mark.gpu
@pytest.mark.standin
def test_opening_a_gpu_loads_the_compiler_and_leaves_no_thread():
    done = run_python("""
        import threading
        import gpuarr as ga
        from gpuarr import _core
        from gpuarr._runtime import _libraries
        asked = {}
        def find_path(name):
            asked[name] = threading.current_thread() is threading.main_thread()
            return _libraries.find_path(name)
        _core.set_hook("find_path", find_path)
        x = ga.asarray([1, 2])
        print(asked["nvrtc"], threading.active_count(), hasattr(x, "cumsum"))
    """)
    assert (done.stdout, done.stderr) == ("False 1 True\n", "")


@pytest.mark.parametrize(
    ("files", "loaded", "found"),
    [
        ([WHEEL_13], "", WHEEL_13),
        ([WHEEL_12], "", WHEEL_12),
        ([WHEEL_13, WHEEL_12], "", None),
        ([], "", None),
        ([WHEEL_13], "/elsewhere/libnvrtc.so.12", None),
    ],
)
def test_pathfinder_is_skipped_only_where_it_has_no_choice(
    monkeypatch, tmp_path, files, loaded, found
):
    for file in files:
        (tmp_path / file).parent.mkdir(parents=True)
        (tmp_path / file).touch()
    maps = tmp_path / "maps"
    maps.write_text(f"/lib/libc.so.6\n{loaded}\n")
    monkeypatch.setattr(_libraries, "_MAPPED_FILES", maps)
    monkeypatch.setattr(_libraries, "_find_library", lambda name: "pathfinder's")
    monkeypatch.setattr(site, "getsitepackages", lambda: [str(tmp_path)])
    monkeypatch.setattr(site, "ENABLE_USER_SITE", False)
    want = str(Path(tmp_path, found).resolve()) if found else "pathfinder's"
    assert _libraries.find_path("nvrtc") == want
