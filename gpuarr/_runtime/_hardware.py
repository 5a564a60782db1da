"""What Linux says of this machine's processors, without asking the CUDA driver."""

import os
from pathlib import Path

ROOT = Path("/")

_NVIDIA_VENDOR = "0x10de"
_DISPLAY_CLASS = "0x03"  # VGA and 3D controllers; not a card's audio or bridge functions


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""


def cpu_name() -> str:
    """The processor's model, or else its architecture."""
    for line in _read(ROOT / "proc/cpuinfo").splitlines():
        key, _, value = line.partition(":")
        if key.strip() == "model name":
            return value.strip()
    return os.uname().machine


def gpus_are_hidden() -> bool:
    """Whether CUDA_VISIBLE_DEVICES asks for no GPU, as "" and "-1" do.

    The driver stops at the first entry that is neither an index nor a UUID. An index that matches
    no GPU is a mistake, not a wish for the CPU.
    """
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is None:
        return False
    first = visible.split(",")[0].strip().strip("'\"")
    return not (first[:1].isdigit() or first.startswith(("GPU-", "MIG-")))


def sign_of_gpu() -> Path | None:
    """A file that shows an NVIDIA GPU to be present, whether or not its driver works."""
    for slot in ROOT.glob("sys/bus/pci/devices/*"):
        is_nvidia = _read(slot / "vendor") == _NVIDIA_VENDOR
        if is_nvidia and _read(slot / "class").startswith(_DISPLAY_CLASS):
            return slot
    patterns = ["dev/nvidia*", "proc/driver/nvidia"]
    if (ROOT / "dev/dxg").exists():  # WSL has this for a GPU of any make
        patterns.append("usr/lib/wsl/lib/libcuda.so*")
    return next((path for pattern in patterns for path in ROOT.glob(pattern)), None)
