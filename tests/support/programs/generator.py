"""Writes random programs that are dense in what a lazy engine can get wrong.

Each line runs on NumPy as it is written, which gives the shapes and dtypes for the next, and a
line that NumPy refuses is drawn again. Variables named v are exact, and may feed anything. Those
named r are inexact results, and those named h are host copies: both are only held to the end.
"""

import warnings

import numpy as np
from support import DTYPES

from programs.expressions import Expressions, subscript
from programs.interpreter import NumPyHelpers, namespace

# A race shows only between blocks, so some small arrays still span a few of the CPU's.
SMALL_SIDES = [2, 3, 4, 5, 7, 8, 33, 70, 72]
LARGE_SIDES = [131, 132, 160, 257]  # squared, they span many blocks and reach the vector kernels
LARGEST_SIZE = 300_000
LARGEST_PAIRING = 3_000_000  # a GPU tiles those of over a million terms
UPDATES = {"b": "^|", "i": "+-*^", "f": "+-*/", "c": "+-"}


class UnsuitableError(Exception):
    """The variables that were drawn do not allow this kind of statement."""


def require(condition):
    if not condition:
        raise UnsuitableError


def as_place(view):
    return view if view.endswith("]") else f"{view}[...]"


class Program(Expressions):
    def __init__(self, random, large):
        super().__init__(random, namespace(NumPyHelpers()))
        self.lines = []
        self.choose_arrays(large)
        self.create(self.shapes[0], uploaded=True)

    def choose_arrays(self, large):
        self.dtype = self.random.choice(DTYPES)
        side = self.random.choice(LARGE_SIDES if large else SMALL_SIDES)
        square, flat = (side, side), (side * side,)
        self.shapes = self.random.choice(
            [
                [square, square, (side,)],
                [square, square, (side,)],
                [square, (side + 2, side + 1)],
                [flat],
                [(3, side, side), square],
                [(*flat, 3), (3,), flat],
            ]
        )

    def emit(self, line):
        self.known.clear()
        exec(line, self.globals, self.variables)
        self.lines.append(line)

    def define(self, text, prefix="v"):
        name = f"{prefix}{len(self.lines)}"
        self.emit(f"{name} = {text}")
        return name

    def step(self, kinds):
        while True:
            kind = self.random.choices(list(kinds), list(kinds.values()))[0]
            try:
                return kind(self)
            except (UnsuitableError, TypeError, OverflowError, np.exceptions.ComplexWarning):
                continue

    def round(self, reads, writes, others):
        """Makes some values, and then writes under them."""
        for _ in range(self.random.randint(1, 3)):
            self.step(reads)
            if self.chance(0.3):
                self.step(others)
        self.step(writes)

    def depth(self):
        return self.random.choices([1, 2, 3], [16, 3, 1])[0]

    def some_array(self, least_ndim=1):
        name = self.variable()
        require(self.variables[name].ndim >= least_ndim)
        self.read.append(name)
        return name, self.variables[name].shape

    def part(self, name):
        """A view of much of a variable, often all of it."""
        if self.chance(0.4):
            return name
        items = []
        for extent in self.variables[name].shape:
            length = max(1, self.random.choice([extent, extent - 1, extent - 2, extent // 2]))
            row = self.chance(0.12)
            items.append(str(self.random.randrange(extent)) if row else self.window(extent, length))
        if not any(":" in item for item in items):
            items.append("...")
        return name + subscript(items) + ".T" * self.chance(0.15)

    def target(self):
        """A variable to write to: most often one that a held expression has read."""
        read = [name for name in self.read if name in self.variables]
        name = self.random.choice(read) if read and self.chance(0.8) else self.variable()
        require(self.is_writable(name))
        return name

    def is_writable(self, name):
        return self.variables[name].ndim > 0 and self.variables[name].flags.writeable

    def destination(self):
        name = self.target()
        text = self.part(name)
        return name, text, self.value(text).shape

    def store(self, destination, source):
        require(not (self.kind(destination) == "i" and self.kind(source) in "fc"))
        into, value = self.value(destination), np.asarray(self.value(source))
        require(isinstance(into, np.ndarray) and value.ndim <= into.ndim)
        require(all(a in (1, b) for a, b in zip(value.shape[::-1], into.shape[::-1], strict=False)))
        # NumPy itself can race when vectors with different strides overlap.
        if into.ndim == 1 and np.may_share_memory(into, value):
            require(value.strides[-1:] in (into.strides, (-into.strides[0],)))
        self.emit(f"{as_place(destination)} = {source}")

    # Statements that make values.

    def create(self, shape=None, uploaded=False):
        shape = shape or self.random.choice(self.shapes)
        dtype = self.dtype if self.chance(0.9) else self.random.choice(self.dtypes)
        if uploaded or self.chance(0.75):
            order = "F" if self.chance(0.15) else "C"
            self.define(f"xp.array(sample({shape}, '{dtype}', {len(self.lines)}), order='{order}')")
        elif self.chance(0.5):
            self.define(f"xp.full({shape}, 3, '{dtype}')")
        else:
            self.define(f"xp.arange({np.prod(shape)}).reshape({shape})")

    def compute(self):
        name = self.variable()
        self.define(self.expression(self.value(self.part(name)).shape, self.depth(), name))

    def convert(self):
        text = self.part(self.some_array()[0])
        self.define(self.cast(text) if self.chance(0.5) else f"{text}.copy()")

    def take_view(self):
        name, shape = self.some_array()
        element = [str(self.random.randrange(extent)) for extent in shape]
        views = [
            self.part(name),
            self.part(name),
            f"{name}.T",
            f"{name}[..., None]",
            f"{self.part(name)}.reshape(-1)",
            f"{name}.reshape({shape[::-1]})",
            f"xp.broadcast_to({self.view(name, shape[-1:])}, {(2, shape[-1])})",
            name + subscript(element),
            f"{name}.imag" if self.kind(name) == "c" else f"{name}[::-1]",
        ]
        text = self.random.choice(views)
        require(text != name and np.size(self.value(text)) <= LARGEST_SIZE)
        self.define(text)

    def pick(self):
        """The copy has C order on both sides, which decides whether a later reshape is a view."""
        name, shape = self.some_array()
        text = self.expression(shape, self.random.choice([0, 0, 1]), name)
        require(np.ndim(self.value(text)) > 0)
        text += self.array_key(text, name)
        require(self.value(text).size > 0)
        if self.chance(0.5):
            self.define(f"{text}.copy()")
        else:
            self.define(f"{self.combine(text, self.operand(self.value(text).shape))}.copy()")

    def expand(self):
        """An outer product's broadcast, held as it is or reduced."""
        name, shape = self.some_array()
        shape = (min(shape[0], 260), *(min(extent, 3) for extent in shape[1:2]))
        left, right = self.view(name, shape), self.operand(shape, name)
        require(np.shape(self.value(left)) == np.shape(self.value(right)) == shape)
        text = self.combine(f"{left}[:, None]", f"{right}[None]")
        self.define(self.reduction(text, False) if self.chance(0.4) else text)

    def pair_up(self):
        """Each row against each row, reduced along them, and perhaps again over one side."""
        name, shape = self.some_array(2)
        rows, others = (self.random.randint(shape[0] // 2 + 1, shape[0]) for _ in range(2))
        depth = self.random.choice([shape[1], min(shape[1], 3), self.random.randint(1, shape[1])])
        require(rows * others * depth <= LARGEST_PAIRING)
        left, right = self.view(name, (rows, depth)), self.operand((others, depth), name)
        require(np.ndim(self.value(left)) == np.ndim(self.value(right)) == 2)
        pairs = self.combine(f"{left}[:, None, :]", f"{right}[None]")
        if self.chance(0.3):
            pairs = self.combine(pairs, self.operand((depth,), name))
        keepdims = self.chance(0.3)
        text = self.reduction(pairs, keepdims, axis=2)
        if keepdims or self.chance(0.4):
            text = self.combine(text, pairs if keepdims else self.operand((rows, others), name))
        if keepdims or self.chance(0.4):
            text = self.reduction(text, False, axis=self.random.randrange(2))
        if self.chance(0.25) and self.is_writable(name):
            self.store(self.view(name, np.shape(self.value(text))), text)
        else:
            self.define(text)

    def normalize(self):
        """Rows that meet their own reductions, once or several times, as in a softmax."""
        name, _ = self.some_array(2)
        place = self.part(name)
        shape = self.value(place).shape
        require(shape)
        text = self.expression(shape, 1, name) if self.chance(0.3) else place
        axis = self.random.choice([-1, -1, -1, 0])
        for _ in range(self.random.randint(1, 3)):
            require(np.ndim(self.value(text)) > 0)
            reduced = self.reduction(text, True, axis)
            if self.chance(0.2):
                reduced = self.define(reduced)
            text = self.combine(text, reduced)
            if self.chance(0.3):
                text = self.define(text)
        if self.chance(0.35) and self.is_writable(name):
            self.store(place + self.random.choice(["", "", "[::-1]", "[..., ::-1]"]), text)
        else:
            self.define(self.reduction(text, False, axis) if self.chance(0.3) else text)

    def reduce(self):
        name, shape = self.some_array()
        text = self.expression(shape, self.random.choice([0, 0, 1]), name)
        if self.chance(0.3):
            self.define(self.combine(text, self.reduction(text, True)))
        elif self.chance(0.2):
            self.define(self.reduction(self.reduction(text, False), False))
        else:
            self.define(self.reduction(text, self.chance(0.3)))

    def multiply(self):
        name, shape = self.some_array()
        left = self.view(name, shape)
        depth = np.shape(self.value(left))[-1:]
        require(depth)
        right = self.operand(self.random.choice([depth, (*depth, min(shape[0], 6))]), name)
        require(np.shape(self.value(right))[:1] == depth)
        if self.kind(f"{left} @ {right}") in "bi":
            self.define(f"{left} @ {right}")
        else:
            self.define(f"summed(xp.matmul, {left}, {right})", "r")

    def add_up(self):
        name, shape = self.some_array()
        text = self.expression(shape, self.random.choice([0, 1]), name)
        require(self.kind(text) in "fc")
        axis = self.axis(np.ndim(self.value(text)))
        self.define(f"summed(lambda x: x.sum(axis={axis}), {text})", "r")

    def approximate(self):
        """Only well-conditioned ops follow the inexact one."""
        name, shape = self.some_array()
        text = self.expression(shape, self.random.choice([0, 0, 1]), name)
        templates = ["xp.exp({})", "xp.sin({})", "xp.log({}).T", "xp.tanh({}) * 3"]
        if self.kind(text) == "c":
            templates = ["{} * {}", "{} * {}", "{} / {}", "abs({})"]
        text = self.random.choice(templates).format(text, self.operand(shape, name))
        self.define(f"rounded({text})", "r")

    # Statements that write.

    def assign(self):
        name, destination, shape = self.destination()
        if self.chance(0.1):
            self.store(destination, "1")
        else:
            self.store(destination, self.expression(shape, self.depth() - self.chance(0.3), name))

    def assign_held(self):
        """The right-hand side outlives the write."""
        name, destination, shape = self.destination()
        self.store(destination, self.define(self.expression(shape, self.depth(), name)))

    def assign_reduction(self):
        name = self.target()
        self.store(name, self.combine(name, self.reduction(name, True)))

    def assign_picked(self):
        name, destination, shape = self.destination()
        require(shape)
        place = destination + self.array_key(destination, name)
        shape = self.value(place).shape
        require(0 not in shape)
        source = "1" if self.chance(0.3) else self.expression(shape, self.depth() - 1, name)
        require(self.kind(source) in "bi" or self.kind(place) != "i")
        operator = "+=" if self.chance(0.2) else "="
        self.emit(f"{place} {operator} snapshot({source})")

    def update(self):
        name, destination, shape = self.destination()
        source = self.expression(shape, self.depth() - 1, name)
        operators = UPDATES[self.kind(destination)]
        self.emit(f"{as_place(destination)} {self.random.choice(operators)}= {source}")

    def write_out(self):
        name, destination, shape = self.destination()
        left, right = self.operand(shape, name), self.operand(shape, name)
        function = "logical_xor" if self.kind(destination) == "b" else "subtract"
        mask = f", where={self.operand(shape, name)}.real > 0" if self.chance(0.5) else ""
        self.emit(f"xp.{function}({left}, {right}, out={destination}{mask})")

    def write_two(self):
        name, first, shape = self.destination()
        second = self.view(self.target(), shape)
        outputs = [self.value(first), self.value(second)]
        require(shape and outputs[1].shape == shape and not np.shares_memory(*outputs))
        self.emit(f"xp.divmod({self.operand(shape, name)}, 3, out=({first}, {second}))")

    def race(self):
        """The writes that race once their right-hand side is fused into them."""
        name = self.target()
        shape = self.variables[name].shape
        require(shape and shape[0] > 2)
        plus = "^" if self.kind(name) == "b" else "+"
        races = [
            f"{name}[1:-1] = {name}[:-2] {plus} {name}[2:]",
            f"{name}[:] = {name}[::-1]",
            f"{name}[::2] {plus}= {name}[:{(shape[0] + 1) // 2}]",
            f"{name}[0], {name}[-1] = {name}[-1], {name}[0]",
        ]
        index = f"xp.arange({shape[0]}) * 7 % {shape[0]}"
        races += [f"{name}[:] = {name}[{index}]", f"{name}[{index}] = snapshot({name}[::-1])"]
        if self.kind(name) in "bi":
            races += [f"xp.add.at({name}, ({index}) // 2, snapshot({name}))"]
        if len(shape) == 2:
            square = f"{name}[:{min(shape) - 1}, :{min(shape) - 1}]"
            races += [f"{square} {plus}= {square}.T"] * 2
        if shape == shape[::-1] and len(shape) > 1:
            races += [f"{name}[...] = ({name} {plus} True).T"] * 2
        if len(shape) < 3 and shape[0] < 300 and self.kind(name) != "c":
            # A product with a permutation is exact in any order, but for the sign of a zero.
            matrix = f"xp.eye({shape[0]}, dtype={name}.dtype)[::-1]"
            races += [f"{name}[:] = {matrix} @ {name}" + " + 0" * (self.kind(name) == "f")] * 2
        self.emit(self.random.choice(races))

    def write_buffer(self):
        _, destination, _ = self.destination()
        require(self.value(destination).flags.c_contiguous)
        self.emit(f"read_into({destination}, {len(self.lines)})")

    def write_shared(self):
        """Outside code gets the memory and writes to it, perhaps after the program has used it."""
        name, destination, shape = self.destination()
        outside = self.define(f"share({destination})", "h")
        if self.chance(0.6):
            reader = self.define(self.expression(shape, self.depth(), name))
            if self.chance(0.6):
                self.store(name if self.variables[name].shape == shape else destination, reader)
        self.emit(f"{outside}[...] = 1")

    # Statements that change no value.

    def export(self):
        self.define(f"export({self.part(self.some_array()[0])})", "h")

    def evaluate(self):
        asked = [self.variable() for _ in range(1 if self.chance(0.5) else 4)]
        self.emit(f"evaluate({', '.join(asked)})" if self.chance(0.8) else "synchronize()")

    def drop(self):
        names = self.names()
        # One array must stay, for later statements to write to.
        keep = next(name for name in reversed(names) if self.is_writable(name))
        require(len(names) > 1)
        self.emit(f"del {self.random.choice([name for name in names if name != keep])}")


READS = {
    Program.compute: 12,
    Program.take_view: 5,
    Program.reduce: 4,
    Program.pick: 4,
    Program.expand: 3,
    Program.pair_up: 3,
    Program.normalize: 3,
    Program.multiply: 2,
    Program.add_up: 2,
    Program.approximate: 2,
    Program.convert: 2,
}
WRITES = {
    Program.assign: 6,
    Program.update: 5,
    Program.race: 7,
    Program.assign_picked: 4,
    Program.assign_held: 3,
    Program.write_out: 3,
    Program.assign_reduction: 1,
    Program.write_buffer: 2,
    Program.write_shared: 2,
    Program.write_two: 3,
}
OTHERS = {Program.drop: 6, Program.create: 3, Program.evaluate: 2, Program.export: 2}


def write_rounds(writer, random, large, rounds, kinds):
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("error", np.exceptions.ComplexWarning)
        program = writer(random, large)
        if program.chance(0.5):
            program.create()
        for _ in range(rounds):
            program.round(*kinds)
    return "\n".join(program.lines)


def generate(random, large, rounds):
    """The source of a program."""
    return write_rounds(Program, random, large, rounds, (READS, WRITES, OTHERS))
