"""Events, and streams. A device has one queue, and each of its streams is a name for that."""

from __future__ import annotations

import threading
from typing import ClassVar, NoReturn, Self

from gpuarr import _core
from gpuarr._runtime._devices import Device, DeviceLike

__all__ = ["Event", "Stream", "get_current_stream", "get_elapsed_time"]


class Event:
    """A point in a device's work, to wait for or to time.

    It follows all that was asked of the device before `record`: pending arrays, writes, and
    transfers under way. While a recorded event with timing exists, results that are dropped unread
    are computed too. `block` has no effect, since a long wait always sleeps.
    """

    __slots__ = ("__weakref__", "_keeps_time", "_mark")

    def __init__(
        self, block: bool = False, disable_timing: bool = False, interprocess: bool = False
    ) -> None:
        if interprocess:
            raise ValueError("an event cannot be shared between processes")
        self._keeps_time = not disable_timing
        self._mark: object = None

    def record(self, stream: Stream | None = None) -> None:
        """Start the pending work of the stream's device, or the selected one, and mark its end."""
        if not isinstance(stream, Stream | None):
            raise TypeError(f"expected a gpuarr.cuda.Stream or None, not {type(stream).__name__}")
        device = None if stream is None else stream._device
        self._mark = _core.record_mark(device, self._keeps_time)

    @property
    def done(self) -> bool:
        """Whether the work before it has finished. True if it was never recorded."""
        return self._mark is None or _core.is_mark_reached(self._mark)

    def synchronize(self) -> None:
        """Block until the work before it has finished."""
        if self._mark is not None:
            _core.wait_for_mark(self._mark)

    def __reduce__(self) -> NoReturn:
        raise TypeError("an event cannot be copied or pickled")


def _checked(event: object) -> Event:
    if not isinstance(event, Event):
        raise TypeError(f"expected a gpuarr.cuda.Event, not {type(event).__name__}")
    return event


def get_elapsed_time(start_event: Event, end_event: Event) -> float:
    """Wait for two events of one device, and return the milliseconds between them."""
    start, end = _checked(start_event)._mark, _checked(end_event)._mark
    if start is None or end is None:
        raise ValueError(f"the {'start' if start is None else 'end'} event was never recorded")
    return _core.milliseconds_between(start, end)


class _Current(threading.local):
    """This thread's stream on each device, and those that its `with` blocks will put back."""

    def __init__(self) -> None:
        self.streams: dict[Device, Stream] = {}
        self.displaced: list[tuple[Device, Stream]] = []


_current = _Current()


class Stream:
    """A name for the one queue of the selected device, so that code written for CuPy runs.

    Work in two streams of a device runs in the order of the calls, and to wait for one is to wait
    for both. The arguments are CuPy's, and change nothing in that. ``Stream.null`` belongs to
    whichever device is selected when it is used.
    """

    __slots__ = ("__weakref__", "_device")

    null: ClassVar[Stream]

    def __init__(
        self,
        null: bool = False,
        non_blocking: bool = False,
        ptds: bool = False,
        priority: int | None = None,
    ) -> None:
        self._device = None if null or ptds else Device()

    def __enter__(self) -> Self:
        device = Device(self._device)
        _current.displaced.append((device, get_current_stream(device)))
        return self.use()

    def __exit__(self, *exception: object) -> None:
        device, stream = _current.displaced.pop()
        _current.streams[device] = stream

    def use(self) -> Self:
        """Make it this thread's current stream on its device."""
        _current.streams[Device(self._device)] = self
        return self

    @property
    def device_id(self) -> int | None:
        """The `id` of its device; -1 for the null stream."""
        return -1 if self._device is None else self._device.id

    @property
    def done(self) -> bool:
        """Start the device's pending work, and say whether all its work has finished."""
        return _core.is_device_done(self._device)

    def synchronize(self) -> None:
        """Compute the device's pending work, and block until it and all transfers have finished."""
        _core.synchronize_device(self._device)

    def record(self, event: Event | None = None) -> Event:
        """Record an event, by default a new one, and return it."""
        event = Event() if event is None else _checked(event)
        event.record(self)
        return event

    def wait_event(self, event: Event) -> None:
        """Make the device's later launches wait for an event of another device."""
        if (mark := _checked(event)._mark) is not None:
            _core.follow_mark(self._device, mark)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Stream):
            return NotImplemented
        return self is other or self._device is other._device is None

    def __hash__(self) -> int:
        return 0 if self._device is None else id(self)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a stream cannot be copied or pickled")

    def __repr__(self) -> str:
        return "<null Stream>" if self._device is None else f"<Stream on {self._device}>"


Stream.null = Stream(null=True)


def get_current_stream(device_id: DeviceLike | None = -1) -> Stream:
    """Return this thread's current stream on a device; -1 stands for the selected one."""
    return _current.streams.get(Device(None if device_id == -1 else device_id), Stream.null)
