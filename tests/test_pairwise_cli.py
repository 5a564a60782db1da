"""python -m gpuarr gram."""

import os

import numpy as np
import pytest
from pairwise_checks import assert_near, gaussian, stop_after, vectors
from support import run_python

import gpuarr as ga
from gpuarr.__main__ import main

X = vectors(6, 1500, "f4")
Y = vectors(4, 1500, "f4", seed=1)


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", X)
    np.save("y.npy", Y)
    np.save("narrow.npy", Y[:, :7])
    np.save("flat.npy", X[0])
    np.save("complex.npy", X[:, :2] * 1j)
    X.astype(">f4").tofile("x.bin")
    (tmp_path / "short.npy").write_bytes((tmp_path / "x.npy").read_bytes()[:5000])


def run(line):
    return main(["gram", "-o", "out.npy", *line.split()])


@pytest.mark.parametrize(
    ("line", "want"),
    [
        ("x.npy --devices all --no-progress", gaussian(X)),
        ("x.npy y.npy --gamma 1e-4 --memory-limit 20KiB", gaussian(X, Y, 1e-4)),
        ("x.bin --dtype >f4 --dim 1500 --devices cpu", gaussian(X)),
        (
            "x.npy --kernel polynomial --degree 2 --coef0 5",
            (X.astype("f8") @ X.T / 1500 + 5) ** 2,
        ),
        ("x.npy --metric chebyshev", np.exp(-(abs(X[:, None] - X).max(2) ** 2) / 1500)),
    ],
    ids=["defaults", "two files", "raw", "polynomial", "metric"],
)
def test_gram(line, want, capsys):
    assert run(line) == 0
    assert_near(np.load("out.npy"), want)
    assert capsys.readouterr().out.startswith(f"out.npy: 6 x {want.shape[1]} float32")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("missing.npy", "No such file or directory: 'missing.npy'"),
        ("short.npy", "short.npy is truncated"),
        ("flat.npy", "flat.npy must have 2 dimensions"),
        ("complex.npy", "must hold real numbers"),
        ("x.npy narrow.npy", "(6, 1500) and (4, 7)"),
        ("x.npy --memory-limit 100", "too small"),
        ("x.npy --memory-limit much", "'much' is not a size"),
        ("x.npy --devices 0,99", "unknown device"),
        ("x.bin", "--dtype and --dim"),
        ("x.bin --dim 1500", "both --dtype and --dim"),
        ("x.bin --dtype f4 --dim 1499", "36000 bytes are not a positive multiple of 5996"),
        ("x.npy --dtype f4 --dim 4", "is a .npy file"),
        ("x.npy -o x.npy", "overwrite the input x.npy"),
    ],
)
def test_a_mistake_gets_one_line(line, message, capsys):
    assert run(line) == 1
    (complaint,) = capsys.readouterr().err.splitlines()
    assert complaint.startswith("gpuarr gram: ") and message in complaint
    assert not os.path.exists("out.npy") and not os.path.exists("out.npy.partial")


@pytest.mark.parametrize("option", ["--dtype real", "--dtype c8", "--dim 0", "--kernel rbf"])
def test_bad_options(option, capsys):
    with pytest.raises(SystemExit, match="2"):
        run(f"x.bin {option}")
    assert option.split()[1] in capsys.readouterr().err


@pytest.mark.filterwarnings("default")
def test_it_says_why_it_starts_again(capsys):
    with pytest.raises(KeyboardInterrupt):
        ga.pairwise.gram("x.npy", out="out.npy", memory_limit=12_000, progress=stop_after(0.7))
    assert run("x.npy --gamma 1e-4") == 0
    assert "starting again instead of resuming, since gamma changed\n" in capsys.readouterr().err


def test_a_file_size_limit_is_a_message():
    outcome = run_python("""
        import resource, sys
        from gpuarr.__main__ import main
        resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))
        sys.exit(main(["gram", "x.npy", "-o", "out.npy", "--devices", "cpu"]))
    """)
    assert outcome.returncode == 1
    assert "disk is full, or a limit is reached" in outcome.stderr
    assert not os.path.exists("out.npy") and not os.path.exists("out.npy.partial")
