"""Builds the stand-in libraries, once for each version of their source."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
PROJECT_SOURCE = HERE.parents[2] / "src"
FLAGS = ["-std=c11", "-D_GNU_SOURCE", "-O2", "-g", "-Wall", "-Wextra", "-Werror", "-fPIC"]
KERNEL_HEADERS = [
    "kernel.h",
    "nvrtc/prelude.cuh",
    "nvrtc/mathematics.cuh",
    "nvrtc/instructions.cuh",
]


class Library(NamedTuple):
    soname: str
    sources: str


# The driver comes first because the others link to it.
LIBRARIES = {
    "cuda": Library("libcuda.so.1", "driver/*.c"),
    "nvrtc": Library("libnvrtc.so.13", "nvrtc/*.c"),
    "cublas": Library("libcublas.so.13", "cublas/*.c"),
    # cuda-pathfinder loads cuBLASLt along with cuBLAS, so something must answer to that name.
    "cublasLt": Library("libcublasLt.so.13", "cublas/version.c"),
    # Likewise these two, along with cuSOLVER.
    "cusparse": Library("libcusparse.so.12", "cublas/version.c"),
    "nvJitLink": Library("libnvJitLink.so.13", "cublas/version.c"),
    "cusolver": Library("libcusolver.so.12", "cusolver/*.c"),
    "cufft": Library("libcufft.so.12", "cufft/*.c"),
    "curand": Library("libcurand.so.10", "curand/*.c"),
}


def build():
    """Return the folder that holds the libraries, building them if no process has yet."""
    c_compiler = _find_compiler("cc")
    kernel_compiler = _find_compiler("g++")
    digest = _digest([c_compiler, kernel_compiler])
    folder = _cache_root() / digest
    (folder / "objects").mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not all((folder / name).exists() for name in _products()):
            definitions = {"FOLDER": folder, "BUILD": digest, "COMPILER": kernel_compiler}
            for header in KERNEL_HEADERS:
                shutil.copy(HERE / header, folder)
            for library in LIBRARIES.values():
                _link(c_compiler, library, folder, definitions)
    return folder


def _products():
    headers = [Path(header).name for header in KERNEL_HEADERS]
    return headers + [library.soname for library in LIBRARIES.values()]


def _find_compiler(name):
    path = shutil.which(name)
    if path is None:
        raise RuntimeError(f"the stand-in driver needs the compiler {name} on PATH")
    return path


def _digest(compilers):
    sources = [path for path in sorted(HERE.rglob("*")) if path.suffix in (".c", ".h", ".cuh")]
    digest = hashlib.sha256()
    for path in [Path(__file__), *sorted(PROJECT_SOURCE.glob("cuda/*/api*.h")), *sources]:
        digest.update(path.read_bytes())
    for compiler in compilers:
        digest.update(f"{os.path.realpath(compiler)} {os.stat(compiler).st_mtime_ns}".encode())
    return digest.hexdigest()[:16]


def _cache_root():
    default = Path(tempfile.gettempdir(), f"gpuarr-standin-{os.getuid()}")
    root = Path(os.environ.get("GPUARR_STANDIN_DIR", default)).resolve()
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    if root.stat().st_uid != os.getuid():
        raise RuntimeError(f"{root} belongs to another user: set GPUARR_STANDIN_DIR")
    return root


def _link(compiler, library, folder, definitions):
    driver = LIBRARIES["cuda"]
    unfinished = folder / "unfinished.so"
    command = [
        compiler,
        *FLAGS,
        *(f'-DSTANDIN_{name}="{value}"' for name, value in definitions.items()),
        f"-I{HERE}",
        f"-I{PROJECT_SOURCE}",
        *sorted(HERE.glob(library.sources)),
        *([] if library is driver else [folder / driver.soname]),
        *("-shared", "-pthread", "-ldl", "-lm", "-fno-semantic-interposition"),
        f"-Wl,-soname,{library.soname},-Bsymbolic,--no-undefined",
        f"-o{unfinished}",
    ]
    # A sanitizer preloaded for the tests would report the compiler's own leaks.
    environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise RuntimeError(f"cannot build the stand-in {library.soname}:\n{result.stderr}")
    unfinished.replace(folder / library.soname)
