"""Compiles sources with one NVRTC library, in a process of its own since libraries share names.

Run as `nvrtc_driver.py LIBRARY ARCHITECTURE HEADER_FOLDER...`, where the architecture is a number
or "newest". It reads a JSON object of named sources and prints one with the log of each source that
failed or drew a warning.
"""

import ctypes
import json
import sys
from pathlib import Path


def load(library):
    # NVRTC opens its builtins by bare name, which misses a wheel's folder.
    for builtins in library.parent.glob("libnvrtc-builtins.so.*"):
        ctypes.CDLL(str(builtins))
    return ctypes.CDLL(str(library))


def newest_architecture(nvrtc):
    count = ctypes.c_int()
    nvrtc.nvrtcGetNumSupportedArchs(ctypes.byref(count))
    known = (ctypes.c_int * count.value)()
    nvrtc.nvrtcGetSupportedArchs(known)
    return max(known)


def list_options(nvrtc, architecture, headers):
    if architecture == "newest":
        architecture = newest_architecture(nvrtc)
    options = [f"--gpu-architecture=sm_{architecture}", "--std=c++17", "--fmad=false"]
    major, minor = ctypes.c_int(), ctypes.c_int()
    nvrtc.nvrtcVersion(ctypes.byref(major), ctypes.byref(minor))
    if (major.value, minor.value) >= (12, 9):
        options += ["--no-cache", "--minimal", "--jump-table-density=20"]
    return [*options, *(f"--include-path={folder}" for folder in headers)]


def complaints(nvrtc, options, source):
    program = ctypes.c_void_p()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.encode(), b"kernel.cu", 0, None, None)
    encoded = (ctypes.c_char_p * len(options))(*(option.encode() for option in options))
    status = nvrtc.nvrtcCompileProgram(program, len(options), encoded)
    size = ctypes.c_size_t()
    nvrtc.nvrtcGetProgramLogSize(program, ctypes.byref(size))
    log = ctypes.create_string_buffer(size.value + 1)
    nvrtc.nvrtcGetProgramLog(program, log)
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    return log.value.decode().strip() + (f"\nNVRTC's status: {status}" if status else "")


def main(library, architecture, *headers):
    nvrtc = load(Path(library))
    options = list_options(nvrtc, architecture, headers)
    logs = {name: complaints(nvrtc, options, text) for name, text in json.load(sys.stdin).items()}
    json.dump({name: log for name, log in logs.items() if log}, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
