"""python -m gpuarr gram."""

import os
from pathlib import Path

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


@pytest.mark.parametrize(
    "text",
    [
        "1,2.5\n-3,4e0\n",
        "\ufeff1,2.5\r\n-3,4\r\n\r\n",
        '"1","2.5"\n \n"-3","4"',
        "# width,height\n1, 2.5\n-3, 4\n",
    ],
)
def test_csv_as_people_save_it(text):
    Path("x.CSV").write_bytes(text.encode())
    assert run("x.CSV") == 0
    assert_near(np.load("out.npy"), gaussian([[1, 2.5], [-3, 4]]))


@pytest.mark.parametrize(
    ("content", "line", "message"),
    [
        (b"width,height\n1,2\n", "x.csv", "'width'"),
        (b"0,1,2\n1.5,2,3\n", "x.csv", "header that pandas wrote"),
        (b"1,5;2,5\n", "x.csv", "'5;2'"),
        (b"1,2\n#N/A,3\n", "x.csv", "'#N/A'"),
        (b"1,2\n3\n", "x.csv", "number of columns changed"),
        (b"\n", "x.csv", "no rows"),
        ("1,2\n".encode("utf-16"), "x.csv", "UTF-8"),
        (b"1,2\n3,4\n", "x.csv -o x.csv", "overwrite the input"),
        (b"1 2\n3 4\n", "x.dat", "Text is read from a .csv file"),
        (b"1,2\n3,4\n", "x.csv --dtype f4 --dim 2", "is text, not raw data"),
        (b"a b\n1.5e-3 -2.25\n", "x.dat --dtype u1 --dim 1", "is text, not raw data"),
    ],
)
def test_text_is_never_misread(content, line, message, capsys):
    Path(line.split()[0]).write_bytes(content)
    assert run(line) == 1
    (complaint,) = capsys.readouterr().err.splitlines()
    assert message in complaint and line.split()[0] in complaint


def test_raw_bytes_that_are_printable_are_not_text():
    pixels = np.random.default_rng(0).integers(40, 120, (6, 100), np.uint8)
    pixels.tofile("x.bin")
    assert run("x.bin --dtype u1 --dim 100 --gamma 1e-5") == 0
    assert_near(np.load("out.npy"), gaussian(pixels, gamma=1e-5))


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
