"""python -m gpuarr info and demo, and importing a checkout that is not built."""

import re
import shutil
from pathlib import Path

import pytest
from support import run_python

import gpuarr as ga
from gpuarr import _core
from gpuarr.__main__ import main
from gpuarr._diagnostics import _demo


def run_command(command, setup="", env=None):
    lines = ["import runpy, sys", setup, f"sys.argv[1:] = [{command!r}]"]
    return run_python("\n".join([*lines, "runpy.run_module('gpuarr', run_name='__main__')"]), env)


def finding(output, label):
    """What info says under a label, on one line."""
    return " ".join(re.search(rf"^{label}  +(.*(\n .*)*)", output, re.MULTILINE)[1].split())


@pytest.fixture
def small_demo(monkeypatch):
    small = [each._replace(gpu_shape=(20, 20), cpu_shape=(20, 20)) for each in _demo.EXAMPLES]
    monkeypatch.setattr(_demo, "EXAMPLES", small)
    monkeypatch.setattr("gpuarr._diagnostics._timing._LEAST_SECONDS", 0)
    return small


@pytest.mark.standin
def test_info_describes_the_selected_device():
    device = ga.default_device()
    done = run_command("info")
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    assert finding(done.stdout, "default device") == str(device)
    assert device.name in finding(done.stdout, str(device))
    assert finding(done.stdout, "self-test").startswith("passed")
    if device.kind == "cuda":
        for label, library in (("driver", "cuda"), ("NVRTC", "nvrtc"), ("cuBLAS", "cublas")):
            version = "{}.{}".format(*_core.cuda_version(library))
            assert re.search(f"{version}, .*lib{library}.so", finding(done.stdout, label))


def test_info_says_why_the_cpu_is_the_default():
    hidden = {"GPUARR_DEVICE": None, "GPUARR_TEST_STANDIN": None, "CUDA_VISIBLE_DEVICES": ""}
    done = run_command("info", env=hidden)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    assert "CUDA_VISIBLE_DEVICES" in finding(done.stdout, "GPUs")
    assert finding(done.stdout, "default device").startswith("cpu, since")


@pytest.mark.standin_only
@pytest.mark.parametrize("command", ["info", "demo"])
def test_a_broken_driver_gets_the_cure_and_no_traceback(command, tmp_path):
    (tmp_path / "dev").mkdir()
    (tmp_path / "dev/nvidia0").touch()
    setup = (
        "import pathlib, gpuarr._runtime._hardware as hardware\n"
        f"hardware.ROOT = pathlib.Path({str(tmp_path)!r})\n"
        "standin.fail('cuInit', error=803, times=None)"
    )
    done = run_command(command, setup, env={"GPUARR_DEVICE": None, "CUDA_VISIBLE_DEVICES": None})
    assert done.returncode == 1
    assert "nvidia-smi" in done.stdout + done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("command", ["info", "demo"])
def test_an_unknown_device_is_reported(command):
    done = run_command(command, env={"GPUARR_DEVICE": "abacus"})
    assert done.returncode == 1
    assert "unknown device 'abacus'" in done.stdout + done.stderr
    assert "Traceback" not in done.stderr


def test_the_demo_checks_and_times_each_example(small_demo, capsys):
    assert main(["demo"]) == 0
    output = capsys.readouterr().out
    assert f"on {ga.default_device()} ({ga.default_device().name})" in output
    assert len(re.findall(r"[0-9.]+x  ok$", output, re.MULTILINE)) == len(small_demo)


@pytest.mark.parametrize("factor", [1 + 1e-7, float("nan")])
def test_the_demo_fails_on_a_wrong_result(small_demo, monkeypatch, capsys, factor):
    exact = ga.exp
    monkeypatch.setattr(ga, "exp", lambda x: exact(x) * factor)
    assert main(["demo"]) == 1
    assert capsys.readouterr().out.count("WRONG") == 1


def test_an_unbuilt_checkout_says_what_to_do(tmp_path):
    source = Path(ga.__file__).parent
    shutil.copytree(source, tmp_path / "gpuarr", ignore=shutil.ignore_patterns("*.so"))
    # An editable install's finder would supply the built extension.
    done = run_python(
        """
        import sys
        sys.meta_path = [each for each in sys.meta_path if "editable" not in each.__module__]
        import gpuarr
        """,
        env={"PYTHONPATH": tmp_path, "GPUARR_TEST_STANDIN": None},
    )
    assert re.search("ImportError: .* not built .*make demo", done.stderr)
