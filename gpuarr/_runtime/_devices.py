"""The devices, and which of them is selected."""

from __future__ import annotations

import functools
import operator
import os
import re
import threading
from typing import SupportsIndex, TypeAlias, final

from gpuarr import _core
from gpuarr._core import DeviceError
from gpuarr._runtime._loading import load_namespace, meanwhile
from gpuarr._runtime._warnings import warn


class NoGpuError(DeviceError, ValueError):
    """No GPU is in sight: "cuda" is both an unknown device and one that cannot be used."""


@final
class Device(_core.DeviceBlock):
    """A GPU or the CPU: ``Device("cuda:1")``, ``Device(1)``, ``Device("cuda")``, ``Device("cpu")``.

    Inside ``with device:`` this thread creates its arrays there. There is one object for each
    device, and it equals its own string. ``Device()`` is the selected one.
    """

    __slots__ = ("_id", "_index")

    _id: int | None  # the extension's number for it, once opened
    _index: int | None

    def __new__(cls, device: DeviceLike | None = None) -> Device:
        if device is None:
            return default_device()
        if isinstance(device, Device):
            return device
        label = _label(device)
        return _by_label.get(label) or _discover(label)

    @property
    def kind(self) -> str:
        """Either "cuda" or "cpu"."""
        return "cpu" if self._index is None else "cuda"

    @property
    def index(self) -> int | None:
        """The GPU's place among the visible ones; None for the CPU."""
        return self._index

    id = index  # CuPy's name

    @property
    def compute_capability(self) -> str | None:
        """A GPU's, as in CuPy: "90" for 9.0. None for the CPU."""
        if self._index is None:
            return None
        return "{}{}".format(*_core.cuda_properties(self._index)["capability"])

    @property
    def name(self) -> str:
        """The model, such as "NVIDIA H100"."""
        if self._index is None:
            from gpuarr._runtime import _hardware  # not at the top, since pathlib is slow to import

            return _hardware.cpu_name()
        return _core.cuda_properties(self._index)["name"]

    def memory_info(self) -> tuple[int, int]:
        """Return the free and the total bytes, within any limit from `set_memory_limit`."""
        return _core.memory_info(resolve(self))

    mem_info = property(memory_info)  # CuPy's name

    def synchronize(self) -> None:
        """Compute this device's pending arrays, and block until its work and transfers are done."""
        _core.synchronize_device(self)

    def use(self) -> Device:
        """Select the device for this thread; within ``with device:``, until that block ends."""
        global _has_any_used
        if _core.entered_device() is not None:
            _core.replace_entered_device(self)
        else:
            _has_any_used = True
            _core.note_default_device(None)
            _used.device = self
        return self

    def __str__(self) -> str:
        return "cpu" if self._index is None else f"cuda:{self._index}"

    def __repr__(self) -> str:
        return f"Device('{self}')"

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Device | str):
            return str(self) == str(other)
        return NotImplemented

    def __hash__(self) -> int:
        return hash(str(self))

    def __reduce__(self) -> tuple[type[Device], tuple[str]]:
        return Device, (str(self),)


DeviceLike: TypeAlias = Device | str | SupportsIndex


class _Used(threading.local):
    device: Device | None = None


_used = _Used()
_has_any_used = False  # then the extension cannot keep one default for all threads

_by_label: dict[str, Device] = {}
_default: Device | None = None
_warned_of_cpu = False

# The devices in use so far, by the extension's number for each.
opened: dict[int, Device] = {}


def _label(device: str | SupportsIndex) -> str:
    if isinstance(device, str):
        return "cuda:0" if device == "cuda" else device
    if isinstance(device, bool) or not isinstance(device, SupportsIndex):
        raise TypeError(
            f"a device is a Device, a string such as 'cuda:0' or 'cpu', or a GPU's index,"
            f" not {device!r}"
        )
    return f"cuda:{operator.index(device)}"


def _discover(label: str) -> Device:
    """Make the object for a device that is named for the first time."""
    index = None
    if label != "cpu":
        if not re.fullmatch(r"cuda:(0|[1-9][0-9]*)", label):
            raise _unknown(label)
        index = int(label.removeprefix("cuda:"))
        try:
            count = _count_gpus()
        except NoGpuError as error:
            raise NoGpuError(f"{_unknown(label)}. {error}") from None
        if index >= count:
            raise _unknown(label)
    device = object.__new__(Device)
    device._id = None
    device._index = index
    return _by_label.setdefault(label, device)  # another thread may have been quicker


def _unknown(label: str) -> ValueError:
    try:
        known = ", ".join(map(str, devices()))
    except DeviceError:
        known = "cpu"
    return ValueError(f"unknown device {label!r}; the known ones are: {known}")


def _count_gpus() -> int:
    """The number of usable GPUs, at least 1. Raises NoGpuError only if none is in sight."""
    try:
        count = _core.cuda_count()
        cause = "the driver reports no device"
    except DeviceError as error:
        count = 0
        cause = str(error).rstrip(".")
    if count > 0:
        return count
    from gpuarr._runtime import _hardware

    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if _hardware.gpus_are_hidden():
        raise NoGpuError(f"CUDA_VISIBLE_DEVICES={visible!r} hides every GPU")
    sign = _hardware.sign_of_gpu()
    if sign is None:
        raise NoGpuError(f"No NVIDIA GPU is in sight: {cause}")
    cure = (
        "Install or repair NVIDIA's driver until `nvidia-smi` lists the GPU; start a container"
        " with `--gpus all`."
    )
    if visible is not None:
        cure += f" Check that CUDA_VISIBLE_DEVICES={visible!r} names a GPU."
    raise DeviceError(
        f"this machine has an NVIDIA GPU ({sign}), but it cannot be used: {cause}. {cure}"
        " To run on the CPU instead, set GPUARR_DEVICE=cpu."
    )


class _Devices(tuple[Device, ...]):
    """A tuple of devices that shows as a table."""

    __slots__ = ()

    def __repr__(self) -> str:
        from gpuarr._runtime._tables import device_table

        return device_table(self).text()

    def _repr_html_(self) -> str:
        from gpuarr._runtime._tables import device_table

        return device_table(self).html()

    def __reduce__(self) -> tuple[type[tuple[Device, ...]], tuple[list[Device]]]:
        return tuple, (list(self),)  # a stored pickle must not name this class


def devices() -> tuple[Device, ...]:
    """Return the visible GPUs, then the CPU, in a tuple that shows as a table.

    A GPU that is there but unusable is a DeviceError.
    """
    try:
        count = _count_gpus()
    except NoGpuError:
        count = 0
    return _Devices((*map(Device, range(count)), Device("cpu")))


def _choose_default() -> Device:
    global _warned_of_cpu
    if label := os.environ.get("GPUARR_DEVICE"):
        try:
            return Device(int(label) if label.isdecimal() else label)
        except ValueError as error:
            raise type(error)(f"GPUARR_DEVICE: {error}") from None
    device = devices()[0]
    if device.kind == "cpu" and not _warned_of_cpu:
        warn(
            "gpuarr found no NVIDIA GPU and runs on the CPU. `python -m gpuarr info` says why;"
            " GPUARR_DEVICE=cpu selects the CPU without this warning."
        )
        _warned_of_cpu = True  # not before: made an error, the warning must keep raising
    return device


def default_device() -> Device:
    """Return the device on which this thread would now create an array.

    That is the first of: the enclosing ``with``, `Device.use`, `set_default_device`, the
    environment variable GPUARR_DEVICE, the first visible GPU. Only a machine with no NVIDIA GPU in
    sight gets the CPU, with a warning.
    """
    global _default
    if own := _core.entered_device() or _used.device:
        return own
    if _default is None:
        _default = _choose_default()
    return _default


def set_default_device(device: DeviceLike | None) -> None:
    """Select a device for every thread, outside ``with`` blocks. None undoes the choice.

    Either way, this thread's `Device.use` ends.
    """
    global _default
    _default = None if device is None else Device(device)
    _used.device = None
    _core.note_default_device(None)


def resolve(device: DeviceLike | None) -> int:
    """The extension's number for a device, or for the selected one, which it opens if need be."""
    if not opened:
        return _open_first(device)
    chosen = Device(device)
    if chosen is _default and not _has_any_used:
        _core.note_default_device(chosen._id)
    return _publish(chosen, _open(chosen)) if chosen._id is None else chosen._id


def _open_first(device: DeviceLike | None) -> int:
    """The driver takes tenths of a second to start, which is time enough to load all the rest."""
    with meanwhile(load_namespace):
        chosen = Device(device)
        number = _open(chosen)
    load_namespace()
    return _publish(chosen, number)


def _open(device: Device) -> int:
    if device._index is None:
        return _core.open_cpu()
    is_open = threading.Event()
    with meanwhile(functools.partial(_prepare, device._index, is_open)):
        try:
            return _core.open_cuda(device._index)
        finally:
            is_open.set()


def _prepare(index: int, is_open: threading.Event) -> None:
    """What programs go on to need, for as long as making the context takes."""
    _core.start_compiling(index, False)
    for library in "cublas", "cufft", "cusolver":
        if not is_open.is_set():
            _core.cuda_version(library)


def become_cpu(device: Device) -> None:
    """In a forked child, once the extension has made a GPU a CPU device."""
    del _by_label[str(device)]
    device._index = None
    _by_label.setdefault("cpu", device)


def _publish(device: Device, number: int) -> int:
    opened[number] = device
    device._id = number
    return number
