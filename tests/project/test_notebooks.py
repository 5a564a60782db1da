"""The notebooks, and what a user meets in a kernel: huge arrays, tables, errors and interrupts."""

import json
import os
import pickle
import textwrap
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from support import ON_STANDIN, ROOT, counted, run_python

import gpuarr as ga
from gpuarr._array import _printing

FOLDER = ROOT / "notebooks"
NAMES = ["tour", "speed", "gram"]
full_size = pytest.mark.skipif(ON_STANDIN, reason="too large for the stand-in driver")


def code_cells(name):
    cells = json.loads((FOLDER / f"{name}.ipynb").read_text())["cells"]
    return [cell for cell in cells if cell["cell_type"] == "code"]


def sources(name):
    return ["".join(cell["source"]) for cell in code_cells(name)]


@pytest.fixture
def run_in_kernel(monkeypatch, tmp_path):
    """Runs cells in a new Jupyter kernel, and returns the outputs of each."""
    pytest.importorskip("ipykernel")
    nbclient = pytest.importorskip("nbclient")
    from nbformat import v4

    monkeypatch.setenv("GPUARR_DEVICE", str(ga.default_device()))
    monkeypatch.setenv("PYTHONPATH", str(Path(ga.__file__).parents[1]), prepend=os.pathsep)
    for variable in ("MPLBACKEND", "GPUARR_SMALL"):
        monkeypatch.delenv(variable, raising=False)
    for variable in ("IPYTHONDIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(variable, str(tmp_path))

    def run(cells, **options):
        notebook = v4.new_notebook(cells=[v4.new_code_cell(textwrap.dedent(c)) for c in cells])
        nbclient.execute(notebook, cwd=str(tmp_path), timeout=300, **options)
        return [cell.outputs for cell in notebook.cells]

    return run


@pytest.mark.parametrize("name", NAMES)
def test_notebooks_are_saved_without_outputs(name):
    assert [cell["outputs"] for cell in code_cells(name) if cell["outputs"]] == []


@full_size
@pytest.mark.parametrize("name", NAMES)
def test_notebook_in_a_kernel(name, run_in_kernel):
    pytest.importorskip("matplotlib")
    outputs = [output for cell in run_in_kernel(sources(name)) for output in cell]
    assert any("image/png" in output.get("data", ()) for output in outputs)
    assert [output.text for output in outputs if "Warning" in output.get("text", "")] == []


@full_size
@pytest.mark.parametrize("name", NAMES)
def test_notebook_without_jupyter(name, tmp_path):
    """IPython alone runs the magics and shows the values. Plots need Matplotlib."""
    pytest.importorskip("IPython")
    if name != "tour" and all(map(find_spec, ["ipykernel", "matplotlib", "nbclient"])):
        pytest.skip("it runs in a kernel")
    script = f"""
        import importlib.util, warnings
        from IPython.core.interactiveshell import InteractiveShell

        warnings.simplefilter("error", RuntimeWarning)
        has_plots = importlib.util.find_spec("matplotlib") is not None
        shell = InteractiveShell.instance()
        for source in {sources(name)!r}:
            if has_plots or "plt." not in source:
                source = source if has_plots else source.replace("import matplotlib", "# ")
                shell.run_cell(source, store_history=True).raise_error()
    """
    variables = {"MPLBACKEND": "agg", "IPYTHONDIR": tmp_path, "GPUARR_SMALL": None}
    result = run_python(script, variables, timeout=300)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "Traceback" not in result.stdout


@full_size
def test_a_kernel_survives_errors_and_interrupts(run_in_kernel):
    interrupted_loop = """
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        with ga.profile() as p:
            while True:
                float(ga.sin(x[:, None] - x).sum())
    """
    outputs = run_in_kernel(
        [
            "import os, signal, threading, gpuarr as ga; x = ga.wait(ga.arange(1000.0))",
            "x + ga.ones(3)",
            interrupted_loop,
            "with ga.profile() as p: print(float(x.sum()))",
            "ga.set_memory_limit(12_000_000); ga.wait(ga.ones(1_000_000))",
            "ga.wait(ga.ones(1_000_000));",
            "%xdel _5",
            "print(float(ga.wait(ga.ones(1_000_000)).sum()))",
        ],
        allow_errors=True,
    )
    assert outputs[1][0].ename == "ValueError"
    assert outputs[2][0].ename == "KeyboardInterrupt"
    assert outputs[3][0].text.strip() == "499500.0"
    assert outputs[5][0].ename == "MemoryError"
    assert "output history" in outputs[5][0].evalue
    assert outputs[7][0].text.strip() == "1000000.0"


@pytest.mark.parametrize("in_ipython", [False, True])
def test_only_ipython_hears_of_the_output_history(in_ipython, monkeypatch):
    ipython = pytest.importorskip("IPython")
    monkeypatch.setattr(ipython, "get_ipython", lambda: object() if in_ipython else None)
    with pytest.raises(MemoryError, match="out of memory on") as caught:
        ga.empty(2**50)
    assert ("%xdel" in str(caught.value)) == in_ipython


PENDING = {
    "map": lambda xp, u: xp.sqrt(u) + 1,
    "reshaped": lambda xp, u: (u * 2).reshape(20, -1),
    "reshaped twice": lambda xp, u: (u.reshape(20, -1) * 2).reshape(8, 10, -1).T,
    "reversed": lambda xp, u: (u * 2)[::-1],
    "sliced outer": lambda xp, u: (u[:50, None] - u[:60])[1:] * 2,
    "row sums": lambda xp, u: (u[:, None] - u[:9]).sum(axis=1),
    "centred": lambda xp, u: u.reshape(40, -1) - u.reshape(40, -1).max(axis=1, keepdims=True),
    "imaginary": lambda xp, u: (u * 1j).imag,
    "other dtype": lambda xp, u: (u * 2).view(np.int64),
}


@pytest.mark.parametrize("name", PENDING)
def test_showing_a_large_pending_array_computes_only_its_corners(name, monkeypatch):
    monkeypatch.setattr(_printing, "_LARGE_BYTES", 0)
    host = np.arange(2000.0)
    array, expected = PENDING[name](ga, ga.asarray(host)), PENDING[name](np, host)
    assert str(array) == str(expected)
    assert array._is_pending == (name != "other dtype")
    np.testing.assert_array_equal(ga.asnumpy(array), expected)


@full_size
def test_showing_gigabytes_takes_no_memory():
    u = ga.wait(ga.arange(100_000.0))
    with counted() as used:
        assert "shape=(99999, 100000)" in repr((u[:, None] - u)[1:] * 2)
        assert "999999999" in repr((ga.arange(10**8) * 10 + 9).reshape(10**4, -1))
    assert used["peak_bytes"] < 10_000
    assert used["bytes_downloaded"] < 1000


@pytest.mark.standin
def test_devices_are_a_tuple_that_shows_as_a_table(monkeypatch):
    devices = ga.devices()
    assert isinstance(devices, tuple)
    assert devices == tuple(map(str, devices)) == pickle.loads(pickle.dumps(devices))
    assert [line.split()[0] for line in repr(devices).splitlines()] == ["device", *devices]
    monkeypatch.setattr(ga.Device, "name", "<A & B>")
    assert devices._repr_html_().count("&lt;A &amp; B&gt;</td>") == len(devices)
