"""Runs the rows of steps.py under jax.jit and torch.compile, each row in a process of its own.

The processes compile side by side, and are then timed one at a time. Each compiler gets the rows'
own source, respelled where its arrays differ from NumPy's.
"""

import ast
import contextlib
import inspect
import json
import os
import select
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import SimpleNamespace

import small_programs
import solvers
import whole_programs
from libraries import PEERS
from step_rows import arrays_in, inputs_of, milliseconds, row_named, sample

# These select by a mask, or break on a value. PyTorch can trace the write of a number by a mask.
_UNTRACEABLE = {"escape_time", "conjugate_gradients", "kmeans", "masked_mean"}
CANNOT_RUN = {"torch.compile": _UNTRACEABLE, "jax.jit": _UNTRACEABLE | {"wireworld"}}


class ForJax(ast.NodeTransformer):
    """A write to an array becomes a new array of the same name. `x += y` is one already."""

    def visit_Assign(self, node):
        target = node.targets[0]
        if not isinstance(target, ast.Subscript):
            return node
        array, value = ast.unparse(target.value), ast.unparse(node.value)
        key = ast.unparse(target).removeprefix(array)
        return ast.parse(f"{array} = {array}.at{key}.set({value})").body

    def visit_AugAssign(self, node):
        if not isinstance(node.target, ast.Subscript):
            return node
        value = ast.BinOp(node.target, node.op, node.value)
        return self.visit_Assign(ast.Assign([node.target], value))

    def visit_Expr(self, node):
        keywords = getattr(node.value, "keywords", [])
        if not keywords or keywords[-1].arg != "out":
            return node
        out = ast.unparse(keywords.pop().value)
        return ast.parse(f"{out} = {ast.unparse(node.value)}").body


class ForTorch(ast.NodeTransformer):
    """Two methods have other names."""

    def visit_Attribute(self, node):
        node.attr = {"astype": "to", "copy": "clone"}.get(node.attr, node.attr)
        return self.generic_visit(node)


def wave_step(xp, before, now, after):
    """One round of `small_programs.wave`, since nobody would unroll 300 for a compiler."""
    after[1:-1, 1:-1] = 2 * now[1:-1, 1:-1] - before[1:-1, 1:-1]
    after[1:-1, 1:-1] += 0.2 * (
        now[2:, 1:-1] + now[:-2, 1:-1] + now[1:-1, 2:] + now[1:-1, :-2] - 4 * now[1:-1, 1:-1]
    )
    after[0, :] = after[1, :]
    after[-1, :] = after[-2, :]
    after[:, 0] = 0
    after[:, -1] = 0
    after *= 0.999
    return now, after, before


def rolled_wave(library, steps=300):
    """JAX compiles the loop, three rounds at a time so that no array moves; PyTorch, its body."""

    def first(start):
        return start * 1, start * 1, library.xp.zeros_like(start)

    if hasattr(library, "jax"):
        loop = partial(
            library.jax.lax.fori_loop, 0, steps, lambda _, x: wave_step(None, *x), unroll=3
        )
        return library.jax.jit(lambda start: loop(first(start))[1])
    step = library.torch.compile(wave_step, fullgraph=True, dynamic=False)

    def run(start):
        state = first(start)
        for _ in range(steps):
            state = step(None, *state)
        return state[1]

    return run


def respell(peer):
    """Defines the rows again, in this process. Only the functions of `xp` change."""
    transformer = ForJax() if peer == "jax.jit" else ForTorch()
    for code in small_programs, whole_programs, solvers, wave_step:
        module = inspect.getmodule(code)
        tree = ast.parse(inspect.getsource(code))
        for node in tree.body:
            if isinstance(node, ast.FunctionDef) and ast.unparse(node.args).startswith("xp,"):
                transformer.generic_visit(node)
        exec(compile(tree, module.__file__, "exec"), vars(module))


def serve(peer, name, device, elements, budget):
    """Compiles and replies with samples of the result; on a line of input, replies with a time."""
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # a library's own prints are no reply
    inputs = inputs_of(row_named(name), elements)
    respell(peer)
    library = PEERS[peer](SimpleNamespace(**device))
    function = (
        rolled_wave(library) if name == "wave_middling" else library.function(row_named(name))
    )
    arguments = [library.upload(host) for host in inputs]

    def call():
        return library.wait(function(*arguments))

    samples = [sample(library.download(array)) for array in arrays_in(call())]
    print(json.dumps([(x.tolist(), x.dtype.name) for x in samples]), file=replies, flush=True)
    if sys.stdin.readline():
        call()
        print(milliseconds(call, budget), file=replies, flush=True)


class Worker:
    """A process that serves one row. After a failure, `failure` says why and it replies None."""

    def __init__(self, peer, name, settings, timeout):
        self.peer, self.name, self.settings, self.timeout = peer, name, settings, timeout
        self.process = self.samples = self.failure = None

    def compile(self):
        self.errors = tempfile.TemporaryFile("w+")  # noqa: SIM115
        self.process = subprocess.Popen(
            [sys.executable, __file__, json.dumps([self.peer, self.name, *self.settings])],
            # Each would otherwise start a pool of compilers as large as the machine.
            env={"TORCHINDUCTOR_COMPILE_THREADS": "1"} | os.environ,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.errors,
            text=True,
            start_new_session=True,
        )
        self.samples = self.reply()

    def time(self):
        if self.failure:
            return None
        with contextlib.suppress(BrokenPipeError):  # the reply says why it has died
            os.write(self.process.stdin.fileno(), b"\n")
        return self.reply()

    def reply(self):
        is_ready = select.select([self.process.stdout], [], [], self.timeout)[0]
        if is_ready and (line := self.process.stdout.readline()):
            return json.loads(line)
        self.stop()
        self.errors.seek(0)
        lines = self.errors.read().splitlines() or ["it ended without a message"]
        cause = [line for line in lines if "Error" in line.partition(" ")[0]] or lines
        self.failure = cause[-1][:200] if is_ready else f"no reply in {self.timeout:g} s"
        return None

    def stop(self):
        if self.process and self.process.returncode is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()


def measure(peers, names, device, options):
    """Yields each worker with its time in ms, or None."""
    settings = {"kind": device.kind, "index": device.index}, options.elements, options.seconds
    workers = [
        Worker(peer, name, settings, options.timeout)
        for peer, excluded in CANNOT_RUN.items()  # the slower compiler first
        for name in names
        if peer in peers and name not in excluded
    ]
    try:
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as threads:
            list(threads.map(Worker.compile, workers))
        for worker in workers:
            yield worker, worker.time()
            worker.stop()
    finally:
        for worker in workers:
            worker.stop()


if __name__ == "__main__":
    serve(*json.loads(sys.argv[1]))
