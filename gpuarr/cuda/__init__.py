"""Devices, events and streams, with the names that CuPy gives them. The CPU device has them too."""

from gpuarr._runtime._devices import Device as Device
from gpuarr._runtime._names import publish_module as _publish_module
from gpuarr.cuda import stream as stream
from gpuarr.cuda.stream import Event as Event
from gpuarr.cuda.stream import Stream as Stream
from gpuarr.cuda.stream import get_current_stream as get_current_stream
from gpuarr.cuda.stream import get_elapsed_time as get_elapsed_time

_publish_module(globals())
