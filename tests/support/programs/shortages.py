"""Runs a program while allocations fail, or under a tight limit, and repeats what raises.

A statement that raises MemoryError must have changed nothing, so one that writes twice is split.
An evaluation need not be repeated: the program goes on over what it has left unfinished.
"""

import ast
import contextlib
import functools
from random import Random

import gpuarr as ga
from gpuarr import _core


def _load(target):
    return ast.Subscript(target.value, target.slice, ast.Load())


def _name(context):
    return ast.Name("_held", context())


def single_writes(statement):
    """The statement as several that each write at most once."""
    release = ast.Delete([_name(ast.Del)])
    match statement:
        case ast.AugAssign(target=ast.Subscript() as target):
            return [
                ast.Assign([_name(ast.Store)], _load(target)),
                ast.AugAssign(_name(ast.Store), statement.op, statement.value),
                ast.Assign([target], _name(ast.Load)),
                release,
            ]
        case ast.Assign(targets=[ast.Tuple(elts=[ast.Subscript(), *_] as targets)]):
            items = (
                ast.Assign([target], ast.Subscript(_name(ast.Load), ast.Constant(n), ast.Load()))
                for n, target in enumerate(targets)
            )
            return [ast.Assign([_name(ast.Store)], statement.value), *items, release]
    return [statement]


class Shortage:
    errors = 0  # how many calls have been repeated, in all

    def __init__(self, seed):
        self.random = Random(seed)
        self.share = self.random.choice([0.15, 0.5, 0.9])  # of the attempts that are hindered
        self.is_limited = self.random.random() < 0.25

    def hinder(self, is_read):
        if self.is_limited:
            room = int(2 ** self.random.uniform(0, 17))
            ga.set_memory_limit(_core.counters()["bytes_in_use"] + room)
        elif is_read and self.random.random() < 0.7:
            ga.free_memory()  # so that the CPU's launches must each find scratch memory
            _core.fail_allocations(self.random.choice([0, 1, 1, 1, 2, 3]), 10**9)
        else:
            skip = int(2 ** self.random.uniform(0, 8)) - 1
            _core.fail_allocations(skip, self.random.choice([1, 2, 10**9, 10**9]))

    def relieve(self):
        if self.is_limited:
            ga.set_memory_limit(None)
        else:
            _core.fail_allocations(0, 0)

    def insist(self, function, *arguments):
        """Calls until it succeeds. An attempt that is not hindered must."""
        while self.random.random() < self.share:
            self.hinder(is_read=function is not exec)
            try:
                return function(*arguments)
            except MemoryError:
                Shortage.errors += 1
            finally:
                self.relieve()
        return function(*arguments)

    def attempt(self, function, *arguments):
        """Makes one hindered call of a function that changes no value."""
        self.hinder(is_read=True)
        with contextlib.suppress(MemoryError):
            function(*arguments)
        self.relieve()

    def execute(self, source, globals_, variables):
        if self.random.random() < 0.5:
            globals_["evaluate"] = functools.partial(self.attempt, globals_["evaluate"])
        self.run(self.compile(ast.parse(source).body), globals_, variables)

    def compile(self, statements):
        """A list of code objects and of loops, each a counter's name, its range and a list."""
        steps = []
        for statement in statements:
            if isinstance(statement, ast.For):
                rounds = range(statement.iter.args[0].value)
                steps.append((statement.target.id, rounds, self.compile(statement.body)))
                continue
            parts = single_writes(statement)
            if len(parts) > 1:
                parts = map(ast.fix_missing_locations, parts)
            steps += [compile(ast.Module([part], []), "<program>", "exec") for part in parts]
        return steps

    def run(self, steps, globals_, variables):
        for step in steps:
            if isinstance(step, tuple):
                counter, rounds, body = step
                for variables[counter] in rounds:
                    self.run(body, globals_, variables)
            else:
                self.insist(exec, step, globals_, variables)
