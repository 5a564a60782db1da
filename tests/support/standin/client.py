"""Calls the stand-in libraries directly, for the tests of the equipment itself."""

import ctypes

import numpy as np

from . import install

NON_BLOCKING = 1
OPTIONS = ("--gpu-architecture=sm_90", "--fmad=false")


class CallError(Exception):
    def __init__(self, function, code):
        super().__init__(f"{function} returned {code}")
        self.code = code


def _convert(argument):
    if isinstance(argument, np.ndarray):
        return ctypes.c_void_p(argument.ctypes.data)
    if isinstance(argument, str):
        return argument.encode()
    # Integers and pointers of any width travel in 64-bit slots.
    return ctypes.c_int64(argument) if isinstance(argument, int) else argument


def call(function, *arguments):
    """Call a function of any of the libraries, and raise CallError unless it succeeds."""
    library = next((name for name in ("nvrtc", "cublas") if function.startswith(name)), "cuda")
    code = getattr(getattr(install(), library), function)(*map(_convert, arguments))
    if code != 0:
        raise CallError(function, code)


def create(function, *arguments):
    """Call a function whose first parameter receives its result."""
    result = ctypes.c_uint64()
    call(function, ctypes.byref(result), *arguments)
    return result.value


def _strings(texts):
    return (ctypes.c_char_p * len(texts))(*(text.encode() for text in texts))


def _fetch(program, part):
    size = ctypes.c_size_t()
    call(f"nvrtcGet{part}Size", program, ctypes.byref(size))
    content = ctypes.create_string_buffer(size.value)
    call(f"nvrtcGet{part}", program, content)
    return content.raw


def compile_source(source, headers=None, options=OPTIONS):
    """Return the CUBIN. A failure carries the log as a note."""
    headers = headers or {}
    named = len(headers), _strings(headers.values()), _strings(headers)
    program = create("nvrtcCreateProgram", source, "test.cu", *named)
    try:
        call("nvrtcCompileProgram", program, len(options), _strings(options))
        return _fetch(program, "CUBIN")
    except CallError as error:
        error.add_note(_fetch(program, "ProgramLog").decode())
        raise
    finally:
        call("nvrtcDestroyProgram", ctypes.byref(ctypes.c_uint64(program)))


class Gpu:
    """A device with one stream. `close` frees the stream and what `allocate` and `pin` made."""

    def __init__(self, index):
        call("cuInit", 0)
        self.index = index
        self.context = create("cuDevicePrimaryCtxRetain", index)
        self.make_current()
        self._cleanups = []
        self.stream = self.new_stream()

    def make_current(self):
        call("cuCtxSetCurrent", self.context)

    def close(self):
        self.make_current()
        for function, handle in reversed(self._cleanups):
            call(function, handle)

    def own(self, destroy, function, *arguments):
        """`create` something that `close` passes to the function named `destroy`."""
        handle = create(function, *arguments)
        self._cleanups.append((destroy, handle))
        return handle

    def new_stream(self):
        return self.own("cuStreamDestroy_v2", "cuStreamCreate", NON_BLOCKING)

    def new_pool(self):
        properties = np.zeros(22, np.int32)
        properties[:4] = 1, 0, 1, self.index
        return create("cuMemPoolCreate", properties)

    def record_event(self):
        event = self.own("cuEventDestroy_v2", "cuEventCreate", 0)
        call("cuEventRecord", event, self.stream)
        return event

    def allocate(self, size):
        return self.own("cuMemFree_v2", "cuMemAlloc_v2", size)

    def pin(self, size):
        """Return pinned bytes as an array."""
        address = self.own("cuMemFreeHost", "cuMemHostAlloc", size, 0)
        return np.frombuffer((ctypes.c_uint8 * size).from_address(address), np.uint8)

    def upload(self, array):
        address = self.allocate(array.nbytes)
        call("cuMemcpyHtoDAsync_v2", address, array, array.nbytes, self.stream)
        return address

    def download(self, address, shape, dtype=np.int32):
        array = np.empty(shape, dtype)
        call("cuMemcpyDtoHAsync_v2", array, address, array.nbytes, self.stream)
        return array

    def load(self, image, name):
        module = self.own("cuModuleUnload", "cuModuleLoadData", image)
        return create("cuModuleGetFunction", module, name)

    def launch(self, function, *parameters, grid=(1, 1), threads=256, shared=0):
        """Queue a kernel. Each parameter is an integer or an address."""
        values = np.array(parameters, np.int64)
        pointers = values.ctypes.data + 8 * np.arange(len(values))
        sizes = *grid, 1, threads, 1, 1, shared
        call("cuLaunchKernel", function, *sizes, self.stream, pointers, None)

    def synchronize(self):
        call("cuStreamSynchronize", self.stream)
