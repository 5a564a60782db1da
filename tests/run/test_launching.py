"""A program starts, fails and ends under `run` as it does under python."""

import signal
import zipfile

import pytest
from running import assert_as_under_python, assert_passes, outcome, python, run, write

SURROUNDINGS = """
    '''Its docstring.'''
    import atexit, inspect, sys, traceback, warnings
    import numpy as np

    def scaled(x: np.ndarray, by: "a word" = 2) -> np.ndarray | None:
        return x * by, sorted(locals())

    print(sys.argv, sys.path[0], __name__, __file__, __doc__, __package__, sorted(globals()))
    print(__spec__ and __spec__.name, type(__loader__), sys.modules["__main__"].scaled is scaled)
    print(inspect.getsource(scaled), inspect.signature(scaled), scaled(np.arange(3)))
    traceback.print_stack()
    warnings.warn("from above", stacklevel=2)
    atexit.register(print, "at exit")
    left_open = open("left open", "w")
    left_open.write("flushed")
    sys.exit(3)
"""


@pytest.mark.parametrize("words", [["tool/main.py"], ["-m", "tool.main"], ["tool"], ["tool.zip"]])
def test_a_program_sees_what_it_would_under_python(tmp_path, words):
    write(tmp_path, tool__main=SURROUNDINGS)
    write(tmp_path / "tool", __main__=SURROUNDINGS)
    with zipfile.ZipFile(tmp_path / "tool.zip", "w") as archive:
        archive.write(tmp_path / "tool/main.py", "__main__.py")
    done = run(tmp_path, *words, "--check", "-m", "a b")
    assert (done.returncode, (tmp_path / "left open").read_text()) == (3, "flushed")
    assert outcome(done) == outcome(python(tmp_path, *words, "--check", "-m", "a b"))


FAILURES = {
    "in_a_chain": """
        import json, helper
        table = {"a": [1]}
        def f(text):
            return (text
                .strip()
                .index("?") + table[text][0])
        try:
            helper.call(f, "a")
        except ValueError:
            table["a"][len(table)] += json.loads("1") @ table
        """,
    "in_an_import": "import broken",
    "in_its_syntax": "x = (1 +\n",
    "in_a_library": "import numpy as np, scipy.linalg as la\nla.inv(np.zeros((2, 3)))",
    "in_our_function": "import numpy as np\nnp.concatenate([])",
    "by_ctrl_c": "import os, signal, time\nos.kill(os.getpid(), signal.SIGINT); time.sleep(9)",
    "with_a_hook": "import sys, traceback\nsys.excepthook = traceback.print_exception\n1 / 0",
}


@pytest.mark.parametrize("name", FAILURES)
def test_a_failure_is_reported_as_python_reports_it(tmp_path, name):
    if name == "in_a_library":
        pytest.importorskip("scipy")
    write(tmp_path, script=FAILURES[name], helper="call = lambda f, x: f(x)", broken="def f(:")
    done = assert_as_under_python(tmp_path, "script.py")
    assert done.returncode == (-signal.SIGINT if name == "by_ctrl_c" else 1)


def test_every_spelling_of_the_import(tmp_path):
    write(tmp_path, beside="import numpy", by_path="import numpy")
    assert_passes(
        tmp_path,
        """
        import importlib, importlib.util, runpy, sys
        import numpy, numpy.linalg, numpy.fft as fft, numpy.lib.stride_tricks, beside
        from numpy import linalg, zeros as nothing
        from numpy.linalg import inv
        from numpy.lib.stride_tricks import sliding_window_view
        from numpy.random import default_rng
        from numpy.typing import NDArray
        from numpy import *
        exec("import numpy as executed")
        spec = importlib.util.spec_from_file_location("other", "by_path.py")
        spec.loader.exec_module(loaded := importlib.util.module_from_spec(spec))
        for module in (executed, beside.numpy, loaded.numpy, runpy.run_path("by_path.py")["numpy"],
                       __import__("numpy"), importlib.import_module("numpy")):
            assert module is numpy
        assert importlib.import_module("numpy.linalg") is linalg is numpy.linalg
        for made in (nothing(3), ones(3), inv([[2.0]]), fft.fftfreq(4), default_rng(1).random(2),
                     sliding_window_view([1, 2, 3], 2), numpy.random.rand(2)):
            assert is_ours(made)
        real = sys.modules["numpy"]
        assert not is_ours(real.zeros(3)) and not hasattr(numpy, "asnumpy")
        numpy.float = float
        assert real.float is numpy.float is float
        assert (numpy.__name__, numpy.__version__) == ("numpy", real.__version__)
        """,
    )


def test_pylab_passes_gpuarr_on(tmp_path):
    pytest.importorskip("matplotlib")
    code = (
        "from pylab import *\nassert is_ours(rand(2)) and np.ndarray is type(plot(ones(2))[0]._y)"
    )
    assert_passes(tmp_path, code)


def test_installed_packages_keep_numpy_unless_named(tmp_path):
    (installed := tmp_path / "site-packages").mkdir()
    code = """
        import numpy, gpuarr
        exec("from numpy import ones", made := {})
        print(numpy.ones is gpuarr.ones, made["ones"] is gpuarr.ones)
        """
    write(installed, library=code)
    write(tmp_path, script="import library")
    assert run(tmp_path, "script.py", installed=installed).stdout == "False False\n"
    assert run(tmp_path, "-m", "library", installed=installed).stdout == "True True\n"


def test_arrays_pass_for_numpys(tmp_path):
    write(
        tmp_path,
        script="""
        import abc, functools, numpy as np

        class Signal(np.ndarray, abc.ABC):
            def __new__(cls, values):
                return np.asarray(values).view(cls)

        @functools.singledispatch
        def kind(x): return "other"
        kind.register(np.ndarray, lambda x: "array")

        for x in np.arange(4), np.zeros((0, 2), "f4"), np.array(["a"]), Signal([1.0]), [1]:
            print(repr(x), type(x), type(x) is np.ndarray, isinstance(x, np.ndarray), kind(x))
            print(issubclass(type(x), np.ndarray), isinstance(x, Signal), x.__class__ == np.ndarray)
        x = np.arange(2000.0)
        print([x], type(x[0]), type(x.sum()) is np.float64, np.ndarray.max(x), np.ndarray[int])
        print(np.ndarray((2, 3), int).shape, np.ndarray(2, "u1", b"ab"), [x[:2].view(np.ndarray)])
        """,
    )
    assert assert_as_under_python(tmp_path, "script.py").returncode == 0


def test_stored_data_opens_either_way(tmp_path):
    write(
        tmp_path,
        script="""
        import pickle, sys, numpy as np

        class Model:
            def __init__(self):
                self.weights = np.arange(6.0).reshape(2, 3).T
                self.parts = self.weights.sum(), np.ndarray, np.asarray, np.sin, np.mean

        if sys.argv[1] == "save":
            open("model", "wb").write(pickle.dumps(Model()))
            np.save("array", np.array([{"x": np.ones(2)}]))
        else:
            print(pickle.load(open("model", "rb")).weights, np.load("array.npy", None, True))
        """,
    )
    for save, load in (run, python), (python, run):
        assert outcome(save(tmp_path, "script.py", "save")) == (0, "", "")
        assert (
            b"gpuarr"
            not in (tmp_path / "model").read_bytes() + (tmp_path / "array.npy").read_bytes()
        )
        shown = "[[0. 3.]\n [1. 4.]\n [2. 5.]] [{'x': array([1., 1.])}]\n"
        assert outcome(load(tmp_path, "script.py", "load")) == (0, shown, "")


def test_cached_bytecode_is_pythons_own(tmp_path):
    write(tmp_path, script="import helper", helper="import json\nprint(json.dumps(1))")
    assert run(tmp_path, "script.py", PYTHONDONTWRITEBYTECODE="").stdout == "1\n"
    (cached,) = (tmp_path / "__pycache__").iterdir()
    assert b"gpuarr" not in cached.read_bytes().replace(bytes(tmp_path), b"")


@pytest.mark.parametrize(
    ("first_line", "encoding", "newline"),
    [("", "utf-8-sig", "\r\n"), ("# coding: cp1252", "cp1252", "\r")],
)
def test_files_as_people_save_them(tmp_path, first_line, encoding, newline):
    text = f"{first_line}\nimport helper, math\nprint('é€', helper.__name__)\nmath.sqrt(-len('é'))"
    for name in "script.py", "helper.py":
        (tmp_path / name).write_text(text, encoding, newline=newline)
    assert "é€" in assert_as_under_python(tmp_path, "script.py").stdout


def test_a_formula_too_long_to_rewrite_still_runs(tmp_path):
    assert_passes(tmp_path, f"import numpy as np\nx = np.ones(1)\nassert {'x + ' * 900}x == 901")


@pytest.mark.parametrize(
    ("words", "phrase"),
    [([], "name a script"), (["-m"], "name a script"), (["-u", "x"], "-u"), (["no.py"], "no.py")],
)
def test_a_bad_command_line(tmp_path, words, phrase):
    done = run(tmp_path, *words)
    assert done.returncode == 2 and phrase in done.stderr and "Traceback" not in done.stderr


def test_it_starts_without_the_namespace(tmp_path):
    write(tmp_path, script="import sys, numpy\nprint(*sys.modules)")
    loaded = run(tmp_path, "script.py").stdout.split()
    assert "gpuarr._core" in loaded
    assert not {"gpuarr._namespace", "argparse", "multiprocessing", "tqdm"} & set(loaded)


def test_the_magic(tmp_path):
    pytest.importorskip("IPython")
    cells = [
        "import numpy as np, ctypes, gpuarr as ga",
        "%load_ext gpuarr\n%ga_numpy\nx = np.zeros(2)\nassert isinstance(x, ga.ndarray)",
        "fill = ctypes.CDLL(None).memset",
        "fill.argtypes = np.ctypeslib.ndpointer(), ctypes.c_int, ctypes.c_size_t",
        "def f(): fill(x, 64, 16)\n%time f()\nassert x[1] > 32 and 'device' not in repr(x)",
        "%timeit -n1 -r1 fill(x, 0, 16)\nassert not x.any()",
        "import asyncio\nawait asyncio.sleep(0)\nfrom numpy import ones\nassert ones is ga.ones",
        "%ga_numpy off\nimport numpy\nassert np is numpy and np.ones is not ga.ones",
    ]
    code = f"""
        from IPython import InteractiveShell
        shell = InteractiveShell.instance()
        for cell in {cells!r}:
            shell.run_cell(cell).raise_error()
        """
    write(tmp_path, session=code)
    done = python(tmp_path, "session.py", IPYTHONDIR=str(tmp_path))
    assert (done.returncode, done.stderr) == (0, ""), done.stdout + done.stderr
