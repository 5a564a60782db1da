"""`run --check` and `run --report`."""

import re

import pytest
from running import run, write

import gpuarr as ga
from gpuarr._run._check._comparing import Comparison

IS_OURS = "import gpuarr\nis_ours = isinstance(__import__('numpy').ones(1), gpuarr.ndarray)"


@pytest.mark.parametrize(
    ("ours", "numpys"),
    [
        ("0.30000000000000004", "0.3"),
        ("sum=1234.568", "sum=1234.567"),
        ("0.33333337", "0.3333333"),
        ("0.3333333730697632", "0.3333333432674408"),
        ("[1.00000000e+00 2.2e-17\n 2.]", "[1. 0. 2.]"),
        ("error 1.1920929e-07", "error 2.3841858e-07"),
        ("(1-0j) -0.00", "(1+0j) 0.00"),
        ("<A at 0x7f38c1a6eae0> 09:59:59.5\n------", "<A at 0x7fc9e414eb60> 10:00:01.25\n-----"),
    ],
)
def test_outputs_that_agree(ours, numpys):
    assert Comparison(ours.encode(), numpys.encode()).difference is None


@pytest.mark.parametrize(
    ("ours", "numpys"),
    [
        ("1000000000000", "1000000000001"),
        ("1.", "0."),
        ("[1000. 2000.]", "[1001. 1999.]"),
        ("0.98", "0.97"),
        ("0.3333334333333333", "0.3333333333333333"),
        ("2.5e-07", "1.5e-07"),
        ("nan", "1.0"),
        ("-inf", "inf"),
        ("-2.5", "2.5"),
        ("1e999999", "1"),
        ("0xff", "0xfe"),
        ("True", "False"),
        ("", "7"),
    ],
)
def test_outputs_that_differ(ours, numpys):
    assert Comparison(f"a {ours}".encode(), f"a {numpys}".encode()).difference is not None


def test_seeds_clocks_input_and_files_are_the_same_in_both_runs(tmp_path):
    (tmp_path / "old").mkdir()
    (tmp_path / "old/count").write_text("1")
    (tmp_path / "log").write_text("start\n")
    code = """
        import os, random, shutil, sys, time, timeit, numpy as np
        from pathlib import Path
        start = time.perf_counter()
        print(np.random.rand(2), np.random.default_rng().normal(), random.random(), {*"abcdef"})
        print(np.random.default_rng(5).integers(9, size=4), sys.stdin.read(), object())
        print(sorted(os.listdir("old")), Path("old/count").read_text())
        os.rename("old", "moved")
        shutil.copytree("moved", "new/deep")
        shutil.rmtree("moved")
        with open("log", "a") as log:
            log.write("again\\n")
        print(time.perf_counter() - start, timeit.timeit(lambda: 0, number=9), open("log").read())
        """
    write(tmp_path, script=code)
    done = run(tmp_path, "--check", "script.py", given="typed " * 30_000)
    assert done.returncode == 0 and done.stdout.count("typed") == 30_000, done.stderr
    assert "agree" in done.stderr and "once more" not in done.stderr
    assert (tmp_path / "log").read_text() == "start\nagain\n"
    assert (tmp_path / "new/deep/count").exists() and not (tmp_path / "old").exists()


def test_the_first_real_difference_is_shown_with_its_line(tmp_path):
    code = "import os, show\nprint(os.getpid(), 'same')\nshow.result()\nprint(show.is_ours)"
    write(tmp_path, script=code, show=f"{IS_OURS}\ndef result():\n  print('x', 1.5 + is_ours)")
    done = run(tmp_path, "--check", "script.py")
    assert done.returncode == 1
    assert done.stderr.splitlines()[-6:] == [
        "gpuarr run --check: the results differ, first in line 2 of the output.",
        "  show.py:4: print('x', 1.5 + is_ours)",
        "  NumPy:  x 1.5",
        "            ^",
        "  gpuarr: x 2.5",
        "            ^",
    ]


def test_other_endings_differ(tmp_path):
    write(tmp_path, script=f"{IS_OURS}\nassert not is_ours\n1 / 0")
    done = run(tmp_path, "--check", "script.py")
    assert done.returncode == 1
    assert "AssertionError at script.py:3, but on NumPy it raised ZeroDivisionError" in done.stderr


def test_a_program_that_never_starts_does_not_pass(tmp_path):
    assert run(tmp_path, "--check", "-m", "absent").returncode == 2


# A file that another program makes is not undone, so each run prints more words.
GROWING = "os.system('mktemp -p . >&2')\nprint(f'w{os.getpid()}', *os.listdir(), is_ours)"


@pytest.mark.parametrize("code", ["", GROWING], ids=["silent", "growing"])
def test_output_that_was_not_compared_does_not_pass(tmp_path, code):
    write(tmp_path, script=f"{IS_OURS}\nimport os\n{code}")
    done = run(tmp_path, "--check", "script.py")
    assert done.returncode == 2 and "agree" not in done.stderr


def test_workers_may_print_in_any_order(tmp_path):
    code = f"""
        import multiprocessing, numpy as np
        exec({IS_OURS!r})
        def work(name):
            print(name, np.random.default_rng(1).random(), flush=True)
        if __name__ == "__main__":
            for name in "ab" if is_ours else "ba":
                worker = multiprocessing.get_context("spawn").Process(target=work, args=name)
                worker.start()
                worker.join()
        """
    write(tmp_path, script=code)
    done = run(tmp_path, "--check", "script.py")
    assert done.returncode == 0 and done.stdout.startswith("a 0.51182"), done.stderr
    assert "another order" in done.stderr


@pytest.mark.standin
def test_the_report_charges_each_line(tmp_path):
    code = """
        '''A docstring.'''
        from __future__ import annotations
        import sys, time, numpy as np

        def steps():
            yield from range(3)

        def total(x):
            '''Its own.'''
            return np.exp(x).sum()

        x = np.asarray(list(range(200_000)), float) / 1e6
        for _ in steps():
            total(x), time.sleep(0.05)
        np.vectorize(abs)(x[:10])
        print(__doc__, total.__doc__)
        sys.exit(4)
        """
    write(tmp_path, script=code)
    done = run(tmp_path, "--report", "script.py", GPUARR_SMALL="1")
    assert (done.returncode, done.stdout) == (4, "A docstring. Its own.\n")
    heading, *rows = done.stderr.partition("where the time went\n")[2].splitlines()
    assert heading.split() == "line all device host transfers compiles fallbacks code".split()

    def filled(place):
        (row,) = (row for row in rows if row.startswith(place))
        ends = {cell.end() for cell in re.finditer(r"\d [mun]?s\b", row)}
        return {word[0] for word in re.finditer(r"\w+", heading) if word.end() in ends}

    assert filled("script.py:14 ") == {"all", "host"}
    assert filled("total") >= {"device", "transfers", "fallbacks"}
    assert re.search(
        rf"Device: {ga.default_device()}\. Launches: [3-9]\. Transferred: 1.6\d? MB", rows[-3]
    )
    assert rows[-1] == "Fell back to NumPy at script.py:15."
