"""Naming, listing and selecting devices, and never falling back on the CPU in silence."""

import copy
import pickle
import threading
import warnings

import numpy as np
import pytest
from support import assert_same, run_python

import gpuarr as ga
from gpuarr import _core
from gpuarr._runtime import _devices, _hardware


@pytest.fixture
def selected():
    """The selected device, which is put back afterwards."""
    device = ga.default_device()
    yield device
    ga.set_default_device(device)


@pytest.fixture
def machine(monkeypatch, tmp_path):
    """A machine without a working driver, before any choice of device. Call it to add files."""

    def no_driver():
        raise ga.DeviceError("libcuda.so.1 is missing")

    def add(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    monkeypatch.setattr(_devices, "_by_label", {"cpu": ga.Device("cpu")})
    monkeypatch.setattr(_devices, "_default", None)
    monkeypatch.setattr(_devices, "_warned_of_cpu", False)
    monkeypatch.setattr(_core, "cuda_count", no_driver)
    monkeypatch.setattr(_hardware, "ROOT", tmp_path)
    monkeypatch.delenv("GPUARR_DEVICE", raising=False)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    _core.note_default_device(None)
    yield add
    _core.note_default_device(None)


def pci(vendor, kind):
    slot = "sys/bus/pci/devices/0000:01:00.0"
    return {f"{slot}/vendor": f"{vendor}\n", f"{slot}/class": f"{kind}\n"}


@pytest.mark.standin
def test_each_listed_device_is_one_object_that_describes_itself():
    *gpus, cpu = ga.devices()
    assert (cpu.kind, cpu.index, str(cpu), repr(cpu)) == ("cpu", None, "cpu", "Device('cpu')")
    for index, gpu in enumerate(gpus):
        assert (gpu.kind, gpu.index, str(gpu)) == ("cuda", index, f"cuda:{index}")
        assert ga.Device(index) is ga.Device(np.int8(index)) is gpu != cpu
    for device in ga.devices():
        assert ga.Device(str(device)) is ga.Device(device) is device
        assert pickle.loads(pickle.dumps(device)) is copy.deepcopy(device) is device
        assert {device: 1}[str(device)] == 1
        assert device.name
    free, total = ga.default_device().memory_info()
    assert 0 < free <= total


@pytest.mark.parametrize("name", ["tpu", "", "cuda:", "cuda:-1", "cuda:999", "cpu:0", 999, -1])
def test_an_unknown_device_is_refused_with_the_known_ones(name):
    known = ", ".join(map(str, ga.devices()))
    for use in (ga.Device, ga.set_default_device, lambda device: ga.zeros(1, device=device)):
        with pytest.raises(ValueError, match=f"unknown device '.*{name}'.*{known}"):
            use(name)


@pytest.mark.parametrize("value", [True, 0.0, b"cpu", ["cpu"]])
def test_other_types_are_no_devices(value):
    with pytest.raises(TypeError, match="a device is"):
        ga.Device(value)


@pytest.mark.standin_only
def test_the_order_of_selection(selected):
    assert ga.Device("cuda") is selected
    ga.set_default_device(1)
    first = ga.ones(2)
    assert first.device == "cuda:1"
    with ga.Device("cpu") as cpu:
        assert ga.default_device() is ga.asarray([1]).device is cpu
        with ga.Device(0):
            assert ga.arange(2).device == "cuda:0"
        assert ga.eye(2).device is cpu
        assert ga.zeros(2, device=0).device == "cuda:0"
        assert ga.zeros_like(first, device=0).device == "cuda:0"
        for result in (
            first + np.ones(2),
            ga.zeros_like(first),
            ga.full(2, first),
            ga.full_like(np.ones(2), first),
            ga.array(first),
            ga.linspace([0, 0], first, 3),
            ga.clip([0, 5], first, 2),
            ga.dot(2, first),
            first.mean(where=[True, False]),
        ):
            assert result.device == "cuda:1"
    assert ga.default_device() == "cuda:1"


@pytest.mark.standin_only
def test_with_is_per_thread_and_survives_an_exception(selected):
    seen = []
    with pytest.raises(KeyError), ga.Device(1):
        thread = threading.Thread(target=lambda: seen.append(ga.empty(1).device))
        thread.start()
        thread.join()
        raise KeyError
    assert seen == [selected]
    assert ga.default_device() is selected


@pytest.mark.standin_only
@pytest.mark.parametrize("other", ["cuda:1", "cpu"])
def test_devices_do_not_mix_until_an_array_is_moved(other):
    here, there = ga.asarray([1.0, 2.0]), ga.asarray([3.0, 4.0], device=other)
    for combine in (ga.add, ga.dot, ga.linspace, ga.full_like, lambda a, b: ga.clip(a, b, 9)):
        with pytest.raises(ValueError, match=f"cuda:0.*{other}|{other}.*cuda:0"):
            combine(here, there)
    assert_same(here + there.to_device(here.device), np.array([4.0, 6.0]))
    assert ga.astype(here, float, device=other).device == other


@pytest.mark.standin_only
@pytest.mark.parametrize(("value", "want"), [(None, "cuda:0"), ("1", "cuda:1"), ("cpu", "cpu")])
def test_the_environment_selects_and_none_returns_to_it(selected, monkeypatch, value, want):
    monkeypatch.setenv("GPUARR_DEVICE", value or "")
    ga.set_default_device(None)
    assert ga.empty(1).device == want


def test_a_bad_environment_variable_is_named(machine, monkeypatch):
    monkeypatch.setenv("GPUARR_DEVICE", "gpu")
    with pytest.raises(ValueError, match="GPUARR_DEVICE: unknown device 'gpu'"):
        ga.zeros(1)


@pytest.mark.parametrize(
    "files",
    [{}, pci("0x1002", "0x030000"), pci("0x10de", "0x068000"), {"dev/dxg": ""}],
    ids=["nothing", "another make", "a bridge", "WSL with another make"],
)
def test_with_no_gpu_in_sight_the_cpu_is_chosen_with_one_warning(machine, files):
    machine(files)
    with pytest.warns(RuntimeWarning, match="no NVIDIA GPU") as caught:
        assert ga.zeros(1).device == "cpu"
        ga.set_default_device(None)
        assert ga.asarray([1]).device == "cpu"
    assert [warning.filename for warning in caught] == [__file__]
    assert ga.devices() == ("cpu",)
    with pytest.raises(ga.DeviceError, match="libcuda.so.1 is missing"):
        ga.zeros(1, device="cuda")


def test_the_warning_made_an_error_keeps_work_off_the_cpu(machine):
    with warnings.catch_warnings(action="error"):
        for _ in range(2):
            with pytest.raises(RuntimeWarning):
                ga.zeros(1)


@pytest.mark.parametrize(
    "files",
    [
        pci("0x10de", "0x030000"),
        pci("0x10de", "0x030200"),
        {"dev/nvidia0": ""},
        {"proc/driver/nvidia/version": ""},
        {"dev/dxg": "", "usr/lib/wsl/lib/libcuda.so.1": ""},
    ],
    ids=["VGA", "3D", "device file", "kernel module", "WSL"],
)
def test_an_unusable_gpu_is_an_error_with_the_cure(machine, monkeypatch, files):
    machine(files)
    for use in (lambda: ga.zeros(1), lambda: ga.Device("cuda"), ga.devices):
        with pytest.raises(ga.DeviceError, match="is missing.*nvidia-smi.*GPUARR_DEVICE=cpu"):
            use()
    monkeypatch.setenv("GPUARR_DEVICE", "cpu")
    assert ga.zeros(1).device == "cpu"


@pytest.mark.parametrize("visible", ["", "-1", "NoDevFiles"])
def test_gpus_hidden_on_purpose_are_out_of_sight(machine, monkeypatch, visible):
    machine({"dev/nvidia0": ""})
    monkeypatch.setattr(_core, "cuda_count", lambda: 0)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    with pytest.warns(RuntimeWarning, match="no NVIDIA GPU"):
        assert ga.default_device() == "cpu"
    with pytest.raises(ga.DeviceError, match="hides every GPU"):
        ga.Device("cuda")


@pytest.mark.parametrize("visible", ["7", "GPU-0000"])
def test_asking_for_a_gpu_that_is_not_there_is_no_wish_for_the_cpu(machine, monkeypatch, visible):
    machine({"dev/nvidia0": ""})
    monkeypatch.setattr(_core, "cuda_count", lambda: 0)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    with pytest.raises(ga.DeviceError, match=f"CUDA_VISIBLE_DEVICES='{visible}'"):
        ga.zeros(1)


def test_import_and_the_cpu_device_leave_cuda_alone():
    done = run_python(
        """
        import sys
        import gpuarr as ga
        assert float(ga.ones(3, device="cpu").sum()) == 3
        maps = open("/proc/self/maps").read()
        print([name for name in ("libcuda", "libnvrtc", "libcublas") if name in maps])
        print([name for name in ("cuda.pathfinder", "IPython") if name in sys.modules])
        """,
        env={"GPUARR_TEST_STANDIN": None},
    )
    assert (done.stdout, done.stderr) == ("[]\n[]\n", "")


@pytest.mark.standin
def test_a_memory_limit_holds_until_it_is_lifted():
    device = ga.default_device()
    limit = ga.stats()["bytes_in_use"] + 2**20
    ga.set_memory_limit(limit)
    try:
        assert device.memory_info()[1] == limit
        with pytest.raises(MemoryError):
            ga.asarray(np.zeros(limit + 1, np.uint8))
    finally:
        ga.set_memory_limit(None, device)
    assert ga.asarray(np.zeros(limit + 1, np.uint8)).nbytes > limit
    with pytest.raises(ValueError, match="-1"):
        ga.set_memory_limit(-1)
    with pytest.raises(ValueError, match="number of bytes, not 0.5"):
        ga.set_memory_limit(0.5)


@pytest.mark.parametrize(("limit", "size"), [(2e8, 2 * 10**8), ("256 MiB", 2**28)])
def test_a_memory_limit_may_be_a_float_or_text(limit, size):
    ga.set_memory_limit(limit)
    try:
        assert ga.default_device().memory_info()[1] == size
    finally:
        ga.set_memory_limit(None)


@pytest.mark.standin_only
def test_free_memory_trims_every_pool_and_keeps_live_arrays():
    import standin

    kept = ga.asarray([1.0, 2.0], device=1)
    for index in range(2):
        ga.wait(ga.asarray(np.zeros(2**20), device=index))
    before = standin.calls("cuMemPoolTrimTo")
    ga.free_memory()
    assert standin.calls("cuMemPoolTrimTo") == before + 2
    assert_same(kept, np.array([1.0, 2.0]))
