"""Builds the C extension. The metadata is in pyproject.toml."""

import os
import platform
from concurrent.futures import ThreadPoolExecutor
from glob import glob

import numpy
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext


class ParallelBuild(build_ext):
    """Compiles the files of an extension side by side, which setuptools does not."""

    def build_extensions(self):
        compile_in_turn = self.compiler.compile

        def compile_in_parallel(sources, **options):
            with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
                return list(pool.map(lambda path: compile_in_turn([path], **options)[0], sources))

        self.compiler.compile = compile_in_parallel
        super().build_extensions()


core = Extension(
    "gpuarr._core",
    sources=sorted(glob("src/**/*.c", recursive=True)),
    depends=sorted(glob("src/**/*h", recursive=True)),  # the kernels too, which are embedded
    include_dirs=["src", numpy.get_include()],
    define_macros=[("_GNU_SOURCE", None)],
    extra_compile_args=[
        "-std=c11",
        "-O2",  # even if CFLAGS is set, which replaces Python's own flags
        "-Wall",
        "-Wextra",
        "-ffp-contract=off",  # each op rounds, as in NumPy
        "-fvisibility=hidden",
        "-pthread",
        # The generic tuning clears small structs with `rep stos`, which is slow to start.
        *(["-mtune=skylake"] if platform.machine() == "x86_64" else []),
    ],
    extra_link_args=["-pthread"],
    libraries=["dl", "m"],
)

setup(ext_modules=[core], cmdclass={"build_ext": ParallelBuild})
