"""One adapter a library, so that a single harness times them all.

Every peer runs where gpuarr does: on the same GPU, or else on the CPU.
"""

import os
from functools import partial
from types import SimpleNamespace

import numpy as np

import gpuarr as ga
from gpuarr import _core
from gpuarr._diagnostics._timing import own_kernels


class Library:
    """What the harness needs. A constructor raises if its library cannot run on the device."""

    compiles = True  # so its first call says nothing about its speed
    xp = None
    version = ""

    def __init__(self, device):
        self.device = device

    def takes(self, workload):
        return True

    def upload(self, host):
        return self.xp.asarray(host)

    def download(self, array):
        return self.xp.asnumpy(array)

    def wait(self, result):
        return result

    def generator(self):
        return self.xp.random.default_rng(0)

    def function(self, workload):
        return partial(workload.run, self.xp)

    def free_memory(self):
        pass

    def warm_up(self, call):
        """Follows a first call, after which a library may still be compiling."""

    def prepare(self, workload, inputs):
        """The call to time: it runs the workload, waits, and returns the result."""
        if workload.group == "upload":
            function, arguments = self.upload, inputs
        elif workload.group == "draw":
            function, arguments = workload.run, [self.generator()]
        else:
            function = self.download if workload.group == "download" else self.function(workload)
            arguments = [self.wait(self.upload(host)) for host in inputs]
        return lambda: self.wait(function(*arguments))


class Gpuarr(Library):
    xp = ga
    version = ga.__version__

    def wait(self, result):
        return ga.wait(result)

    def free_memory(self):
        ga.free_memory()

    def warm_up(self, call):
        # Not ga.timeit: it also computes what a call drops, which takes other kernels.
        with own_kernels():
            while True:  # a call that has learnt about an index array takes other kernels
                loaded = _core.counters()["kernels"]
                call()
                if _core.counters()["kernels"] == loaded:
                    return


class NumPy(Library):
    compiles = False
    xp = np
    version = np.__version__

    def upload(self, host):
        # The inputs are overlapping views of one pool, which would halve what NumPy reads.
        return host.copy()

    def takes(self, workload):
        return workload.on_numpy and workload.group not in ("upload", "download")


class CuPy(Library):
    def __init__(self, device):
        import cupy

        if device.kind != "cuda":
            raise RuntimeError("it needs a GPU")
        self.xp = cupy
        self.version = cupy.__version__
        self.device = cupy.cuda.Device(device.index)
        self.device.use()

    def wait(self, result):
        self.device.synchronize()
        return result

    def generator(self):
        # Each draw by the faster of its two interfaces. Its Generator lacks lognormal.
        module, generator = self.xp.random, self.xp.random.default_rng(0)
        return SimpleNamespace(
            random=generator.random,
            standard_normal=generator.standard_normal,
            lognormal=module.lognormal,
            poisson=module.poisson,
        )

    def free_memory(self):
        self.xp.get_default_memory_pool().free_all_blocks()


def torch_namespace(torch, device):
    """The functions that the workloads use, under NumPy's names and keywords."""

    def reduction(function):
        def reduce(x, axis=None, keepdims=False):
            return function(x) if axis is None else function(x, dim=axis, keepdim=keepdims)

        return reduce

    def pad(x, width, mode):
        widths = [(width, width)] * x.ndim if isinstance(width, int) else width
        sides = [side for pair in widths[::-1] for side in pair]
        mode = {"edge": "replicate", "wrap": "circular"}[mode]
        return torch.nn.functional.pad(x[None], sides, mode)[0]

    alike = """abs arcsin clip cos diff exp gradient linalg log maximum sin sqrt stack uint8 where
    zeros_like""".split()
    reductions = ["amax", "argmax", "argmin", "mean", "sum"]
    return SimpleNamespace(
        **{name: getattr(torch, name) for name in alike},
        **{name: reduction(getattr(torch, name)) for name in reductions},
        asarray=lambda x: torch.tensor(x, device=device),
        cross=torch.linalg.cross,
        pad=pad,
        roll=lambda x, shift, axis: torch.roll(x, shift, axis),
        cumsum=lambda x, axis: torch.cumsum(x, dim=axis),
        sort=lambda x: torch.sort(x).values,
    )


class Torch(Library):
    def __init__(self, device):
        import torch

        self.torch = torch
        self.version = torch.__version__
        self.on_gpu = device.kind == "cuda"
        self.device = torch.device("cuda", device.index) if self.on_gpu else torch.device("cpu")
        self.xp = torch_namespace(torch, self.device)
        if self.on_gpu:
            torch.cuda.set_device(self.device)
        torch.set_float32_matmul_precision("highest")

    def upload(self, host):
        return self.torch.from_numpy(host).to(self.device, copy=True)

    def download(self, array):
        return array.to("cpu", copy=True).numpy()

    def wait(self, result):
        if self.on_gpu:
            self.torch.cuda.synchronize()
        return result

    def generator(self):
        torch = self.torch
        empty = partial(torch.empty, dtype=torch.float64, device=self.device)
        return SimpleNamespace(
            random=lambda size: empty(size).uniform_(),
            standard_normal=lambda size: empty(size).normal_(),
            lognormal=lambda mean, sigma, size: empty(size).log_normal_(mean, sigma),
            poisson=lambda rate, size: torch.poisson(empty(size).fill_(rate)),
        )

    def free_memory(self):
        if self.on_gpu:
            self.torch.cuda.empty_cache()


class TorchCompile(Torch):
    def takes(self, workload):
        return workload.compilable

    def function(self, workload):
        # A graph break would time eager code under this name: `fullgraph` makes it a failure.
        self.torch.compiler.reset()
        return partial(self.torch.compile(workload.run, fullgraph=True, dynamic=False), self.xp)


class JaxJit(Library):
    def __init__(self, device):
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        import jax

        jax.config.update("jax_enable_x64", True)
        jax.config.update("jax_default_matmul_precision", "highest")
        self.jax = jax
        self.xp = jax.numpy
        self.version = jax.__version__
        on_gpu = device.kind == "cuda"
        self.device = jax.devices("gpu")[device.index] if on_gpu else jax.devices("cpu")[0]

    def takes(self, workload):
        # It spends most of a minute compiling each Gram row.
        return workload.compilable and not workload.name.startswith("gram_")

    def upload(self, host):
        return self.jax.device_put(host, self.device)

    def download(self, array):
        return np.asarray(array)

    def wait(self, result):
        return self.jax.block_until_ready(result)

    def function(self, workload):
        return self.jax.jit(super().function(workload))


PEERS = {"cupy": CuPy, "torch": Torch, "torch.compile": TorchCompile, "jax.jit": JaxJit}
LIBRARIES = {"gpuarr": Gpuarr, "numpy": NumPy, **PEERS}
