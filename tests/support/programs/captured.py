"""Random programs whose second part is a function: NumPy calls it, and gpuarr replays its graph.

The function closes over what the first part has left, pending values and views too.
"""

import warnings
from dataclasses import dataclass

import numpy as np
from support import budgets, sample

import gpuarr as ga
from programs.generator import OTHERS, READS, WRITES, Program, require
from programs.interpreter import (
    MODES,
    GpuarrHelpers,
    NumPyHelpers,
    compare,
    execute,
    namespace,
    without_counters,
)
from programs.placed import PLACED_READS, PLACED_WRITES
from programs.stepped import SELECTING_READS, SELECTING_WRITES, STEPPED_KINDS, Stepped

CALLS = 3
# These need the host.
OMITTED = {Program.write_buffer, Program.write_shared, Program.export, Stepped.write_outside}
OMITTED |= {*SELECTING_READS, *SELECTING_WRITES, *PLACED_READS, *PLACED_WRITES} - {*READS, *WRITES}


class Capturable(Program):
    kinds = READS, WRITES, OTHERS

    def mask(self, shape, favourite=None):
        """A mask's size cannot be read in a capture."""
        require(False)

    def emit(self, line):
        require(line != "synchronize()")
        super().emit(line)

    def rounds(self, count):
        """The lines that this many more rounds add."""
        start = len(self.lines)
        reads, writes, others = (
            {kind: weight for kind, weight in kinds.items() if kind not in OMITTED}
            for kinds in self.kinds
        )
        for _ in range(count):
            self.round(reads, writes, others)
        return "\n".join(self.lines[start:])


class CapturableSteps(Capturable, Stepped):
    kinds = STEPPED_KINDS


@dataclass
class Script:
    before: str
    arguments: dict  # for each name, an example, and whether it is passed from the host
    body: str

    def __str__(self):
        return f"{self.before}\n# The function of {', '.join(self.arguments)}:\n{self.body}"


def generate_script(random, rounds, writer=Capturable):
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("error", np.exceptions.ComplexWarning)
        program = writer(random, large=False)
        program.rounds(random.randint(0, rounds))
        if program.chance(0.7):
            program.step(READS)
        before = "\n".join(program.lines)
        arguments = {}
        for _ in range(random.randint(0, 2)):
            program.create(uploaded=True)
            name = program.names()[-1]
            arguments[name] = program.variables[name], program.chance(0.4)
        return Script(before, arguments, program.rounds(rounds))


def _arguments(script, xp, seed):
    values = []
    for example, is_on_host in script.arguments.values():
        value = np.empty_like(example)
        value[...] = sample(example.shape, example.dtype, seed + len(values))
        values.append(value if is_on_host else xp.asarray(value))
    return values


def _move_an_element(array):
    """Leaves a page that only the host has, where it may."""
    if np.ndim(array) > 0 and array.flags.writeable:
        array[(0,) * array.ndim] = array[(-1,) * array.ndim]


def _run(script, helpers):
    """Everything that is left after the last call, the results of earlier calls too."""
    outer = execute(script.before, helpers)

    def function(*values):
        variables = {**outer, **dict(zip(script.arguments, values, strict=True))}
        with np.errstate(all="ignore"):
            exec(script.body, namespace(helpers), variables)
        made = without_counters(variables)
        return {name: value for name, value in made.items() if name not in outer}

    exact = [name for name in outer if name.startswith("v")]
    for name in exact[::2]:
        _move_an_element(outer[name])
    call = ga.capture(function, *_arguments(script, ga, 0)) if helpers.xp is ga else function
    left = dict(outer)
    for number in range(1, CALLS + 1):
        values = _arguments(script, helpers.xp, 10 * number)
        left |= {f"{name} of call {number}": value for name, value in call(*values).items()}
        left |= {f"argument {index} of call {number}": value for index, value in enumerate(values)}
        left |= {f"copy of {name} after call {number}": outer[name].copy() for name in exact}
        _move_an_element(outer[exact[0]])
    return left


def check_script(script, mode, modes=MODES):
    try:
        wanted = _run(script, NumPyHelpers())
    except OverflowError:
        return  # NumPy refuses to assign a scalar that has outgrown its place by a later call
    place = "running"
    try:
        with budgets(**modes[mode]):
            left = _run(script, GpuarrHelpers())
            for place in reversed(wanted):
                got = ga.asnumpy(left[place])
                compare(got, wanted[place], got)
    except Exception as error:
        raise AssertionError(f"{mode}, {place}: {error!r}\n\n{script}") from error
