"""Each program in examples/ gives NumPy's results on gpuarr, with only its import changed."""

import numpy as np
import pytest
from support import ROOT

import gpuarr as ga
from gpuarr import _core

FOLDER = ROOT / "examples"
IMPORT = "import gpuarr as np\n"
EXAMPLES = [path for path in sorted(FOLDER.glob("*.py")) if IMPORT in path.read_text()]


def run(source, path, capsys):
    """The program's variables, and what it printed."""
    variables = {"__name__": "__main__"}
    exec(compile(source, path, "exec"), variables)
    return variables, capsys.readouterr().out


def assert_same_value(name, got, want):
    if isinstance(want, list | tuple):
        for got_item, want_item in zip(got, want, strict=True):
            assert_same_value(name, got_item, want_item)
    elif isinstance(want, np.ndarray | np.generic):
        kind = ga.ndarray if isinstance(want, np.ndarray) else type(want)
        assert isinstance(got, kind), f"{name} is a {type(got)}"
        assert (got.shape, got.dtype) == (want.shape, want.dtype), name
        if want.dtype.kind in "fc":
            # The last bits of sums differ, and iterating magnifies that.
            tolerance = 1e-8 * np.abs(want).max(initial=0, where=np.isfinite(want))
            np.testing.assert_allclose(ga.asnumpy(got), want, rtol=0, atol=tolerance, err_msg=name)
        else:
            np.testing.assert_array_equal(ga.asnumpy(got), want, err_msg=name)
    elif isinstance(want, int | float | str):
        assert got == pytest.approx(want), name


def test_the_examples_are_found():
    assert len(EXAMPLES) >= 10


@pytest.fixture(params=["on the device", "with small work"])
def placement(request):
    old = _core.set_budgets(small_size=0 if request.param == "on the device" else 16_384)
    yield
    _core.set_budgets(**old)


@pytest.mark.usefixtures("placement")
@pytest.mark.filterwarnings("error::gpuarr.HostFallbackWarning")
@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_only_the_import_changes(path, capsys):
    source = path.read_text()
    on_numpy = source.replace(IMPORT, "import numpy as np\n")
    assert "gpuarr" not in on_numpy
    wanted, wanted_text = run(on_numpy, path, capsys)
    variables, text = run(source, path, capsys)
    assert (variables["np"], wanted["np"]) == (ga, np)
    for name, want in wanted.items():
        assert_same_value(name, variables[name], want)
    assert text == wanted_text != ""


@pytest.mark.standin
def test_the_task_graph_example_draws_what_the_docs_show(capsys):
    path = FOLDER / "task_graph.py"
    _, text = run(path.read_text(), path, capsys)
    drawings = text.split("\n\n")
    assert drawings[0] in (FOLDER.parent / "docs/features/capture.md").read_text()
    if ga.default_device().kind == "cuda":
        assert drawings[1] == drawings[0].replace("matmul", "product").replace("operator", "kernel")
