"""The extra that gpuarr advises suits the driver and the cards, and spares other packages."""

import site
import tomllib

import pytest
from packaging.requirements import Requirement
from support import ROOT, run_python

from gpuarr._runtime import _libraries

NO_WHEELS = """import site; site.getsitepackages, site.ENABLE_USER_SITE = list, False"""


@pytest.mark.standin_only
@pytest.mark.parametrize(
    ("driver", "architecture", "extra"),
    [(13000, 75, "cuda13"), (13000, 70, "cuda12"), (13000, 52, "cuda12"), (12040, 90, "cuda12")],
)
def test_make_and_info_advise_by_the_driver_and_the_card(driver, architecture, extra):
    result = run_python(f"""
        standin.configure(driver_version={driver}, architecture={architecture})
        {NO_WHEELS}
        import runpy, sys
        runpy.run_path({str(ROOT / "tools" / "cuda_extra.py")!r}, run_name="__main__")
        sys.modules["cuda.pathfinder"] = None
        sys.argv[1:] = ["info"]
        runpy.run_module("gpuarr", run_name="__main__")
    """)
    assert result.stdout.startswith(f"{extra}\n"), result.stderr
    assert result.stdout.count(f"[{extra}]") == result.stdout.count("[cuda") > 5


@pytest.mark.standin_only
def test_each_library_of_cuda_13_refuses_an_old_card():
    result = run_python(f"""
        standin.configure(architecture=70)
        {NO_WHEELS}
        import numpy as np, gpuarr as ga
        x = ga.asarray(np.ones((128, 128), complex))
        for function in ga.exp, lambda x: x @ x, ga.fft.fft:
            try:
                function(x).get()
            except ga.DeviceError as error:
                print(error)
    """)
    assert result.stdout.splitlines() == [
        f"the Stand-in GPU 0 (compute capability 7.0) is too old for the {title} of CUDA 13."
        " Run pip install '.[cuda12]' in gpuarr's source folder."
        for title in ("NVRTC", "cuBLAS", "cuFFT")
    ], result.stderr


@pytest.mark.parametrize(
    ("installed", "runs_13", "phrases"),
    [
        ([], True, ["Run pip install '.[cuda13]'"]),
        ([12], True, ["[cuda12]", "keeps the NVIDIA wheels"]),
        ([13], True, ["[cuda13]", "keeps the NVIDIA wheels"]),
        ([13], False, ["[cuda12]", "make a new environment"]),
        ([12, 13], False, ["[cuda12]", "make a new environment"]),
    ],
)
def test_the_advice_fits_the_wheels_that_are_installed(
    monkeypatch, tmp_path, installed, runs_13, phrases
):
    for major in installed:
        library = tmp_path / _libraries._NVRTC_IN_WHEELS[major]
        library.parent.mkdir(parents=True)
        library.touch()
    monkeypatch.setattr(site, "getsitepackages", lambda: [str(tmp_path)])
    monkeypatch.setattr(site, "ENABLE_USER_SITE", False)
    monkeypatch.setattr(_libraries, "_can_run_cuda_13", lambda: runs_13)
    advice = _libraries.install_advice()
    assert all(phrase in advice for phrase in phrases), advice


# What PyTorch 2.4.1 and 2.12.1 install.
PYTORCH_PINS = {
    "cuda12": {
        "nvidia-cublas-cu12": "12.1.3.1",
        "nvidia-cuda-nvrtc-cu12": "12.1.105",
        "nvidia-cufft-cu12": "11.0.2.54",
        "nvidia-curand-cu12": "10.3.2.106",
        "nvidia-cusolver-cu12": "11.4.5.107",
    },
    "cuda13": {
        "nvidia-cublas": "13.1.1.3",
        "nvidia-cuda-nvrtc": "13.0.88",
        "nvidia-cufft": "12.0.0.61",
        "nvidia-curand": "10.4.0.35",
        "nvidia-cusolver": "12.0.4.66",
        "nvidia-cusparse": "12.6.3.3",
        "nvidia-nvjitlink": "13.0.88",
    },
}


@pytest.mark.parametrize("extra", PYTORCH_PINS)
def test_pytorchs_wheels_satisfy_the_extras(extra):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for wanted in map(Requirement, project["optional-dependencies"][extra]):
        assert PYTORCH_PINS[extra][wanted.name] in wanted.specifier
