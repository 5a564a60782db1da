"""Writes random views and exact expressions of a wanted shape over a program's variables.

Everything here gives the same bits on any correct implementation, whatever the values: so a
result may feed any other op, and dropping a line from a program never makes a false alarm.
"""

import numpy as np
from support import DTYPES

# `+ 0` clears the sign of a zero where the order of the operands may decide it.
COMMON_OPS = ["{} + {}", "{} - {}"]
REAL_OPS = [*COMMON_OPS, "{} * {}"]
RARE_OPS = ["{} < {}", "{} == {}", "xp.where({} > 1, {}, 2)", "xp.maximum({}, {}) + 0"]
BINARY_OPS = {
    "b": ["{} ^ {}", "{} | {}", "{} & {}", "{} != {}"],
    "i": [*REAL_OPS * 8, *RARE_OPS, "{} // {}", "{} % {}", "{} ^ {}", "{} >> {}", "{} / {}"],
    "f": [*REAL_OPS * 8, *RARE_OPS, "{} / {}", "{} / {}", "{} % {}"],
    "c": [*COMMON_OPS * 6, "{} != {}", "xp.where({}.real > 1, {}, 2j)"],
}
UNARY_OPS = {
    "b": ["~{}"],
    "i": ["-{}", "~{}", "abs({})", "xp.square({})"],
    "f": ["-{}", "abs({})", "xp.sqrt(abs({}))", "xp.floor({})", "xp.square({})"],
    "c": ["-{}", "xp.conjugate({})", "{}.real", "{}.imag"],
}
SCALARS = {"b": ["True"], "i": ["1", "3", "7"], "f": ["0.1", "3", "1.5"], "c": ["0.1", "2j"]}


def kind_of(value):
    return np.asarray(value).dtype.kind.replace("u", "i")


class Expressions:
    def __init__(self, random, globals_):
        self.random = random
        self.globals = globals_
        self.variables = {}  # NumPy's values so far
        self.known = {}  # the values of texts, until a line runs
        self.dtypes = DTYPES
        self.read = []  # the names that expressions have used, with repeats

    def chance(self, probability):
        return self.random.random() < probability

    def value(self, text):
        if text in self.variables:
            return self.variables[text]
        if text not in self.known:
            self.known[text] = eval(text, self.globals, self.variables)
        return self.known[text]

    def kind(self, *texts):
        return max((kind_of(self.value(text)) for text in texts), key="bifc".index)

    def names(self):
        """The variables that are exact and on the device."""
        return [name for name in self.variables if name.startswith("v")]

    def variable(self, favourite=None):
        """Recent variables are likelier, so that expressions build on each other."""
        if favourite and self.chance(0.7):
            return favourite
        names = self.names()
        return self.random.choices(names, range(2, len(names) + 2))[0]

    def window(self, extent, length):
        """A slice that takes `length` of `extent` elements."""
        steps = [step for step in (1, 1, 1, 1, -1, 2, -2, 3) if (length - 1) * abs(step) < extent]
        step = self.random.choice(steps)
        span = (length - 1) * abs(step) + 1
        low = self.random.choice([0, extent - span, self.random.randint(0, extent - span)])
        start = low if low else ""
        stop = low + span if low + span < extent else ""
        if step < 0:
            start, stop = (stop - 1 if stop else ""), (low - 1 if low else "")
        return f"{start}:{stop}" + ("" if step == 1 else f":{step}")

    def view(self, name, shape):
        """A view of a variable that broadcasts to `shape`, with as many of its axes as fit."""
        extents = self.variables[name].shape
        free = list(range(len(extents)))[::-1]
        targets = list(range(len(shape)))[::-1]
        if self.chance(0.3):
            self.random.shuffle(free if self.chance(0.5) else targets)
        sources = {}
        for target in targets:
            fitting = [axis for axis in free if extents[axis] >= shape[target]]
            if fitting and not self.chance(0.05):
                sources[target] = fitting[0]
                free.remove(fitting[0])
        items = [str(self.random.randrange(-extent, extent)) for extent in extents]
        for target, axis in sources.items():
            items[axis] = self.window(extents[axis], shape[target])
        text = name + subscript(items)
        order = [sorted(sources.values()).index(sources[target]) for target in sorted(sources)]
        if order != sorted(order):
            text += ".T" if len(order) == 2 else f".transpose{tuple(order)}"
        kept = range(min(sources, default=len(shape)), len(shape))
        return text + subscript([":" if target in sources else "None" for target in kept])

    def index(self, extent, shape):
        """An index array for an axis, with repeats and negative values, that fits in `shape`."""
        if self.chance(0.5):
            source = self.operand(shape)
            if np.ndim(self.value(source)) > 0:
                if self.kind(source) in "fc":
                    source = f"xp.fmin(xp.floor(abs({source}.real) * 9), 99)"
                return f"({source}.astype('int64') * 7 % {2 * extent} - {extent})"
        if shape[-1] <= 40 and self.chance(0.3):  # a list is checked with no launch
            return str([self.random.randrange(-extent, extent) for _ in range(shape[-1])])
        step = self.random.choice([1, -1, 2, 7])
        return f"(xp.arange({shape[-1]}) * {step} % {2 * extent} - {extent})"

    def mask(self, shape, favourite=None):
        return f"xp.broadcast_to({self.operand(shape, favourite)}.real > 0, {shape})"

    def array_key(self, text, favourite=None):
        """A subscript with index arrays or a mask, for an expression that has axes."""
        shape = np.shape(self.value(text))
        axis = self.random.randrange(len(shape))
        items = [":"] * len(shape)
        if self.chance(0.35):
            stop = self.random.randint(axis + 1, len(shape))
            items[axis:stop] = [self.mask(shape[axis:stop], favourite)]
        else:
            for chosen in sorted({axis, self.random.randrange(len(shape))}):
                items[chosen] = self.index(shape[chosen], shape[axis : axis + 1])
        return subscript(items)

    def operand(self, shape, favourite=None):
        name = self.variable(favourite)
        self.read.append(name)
        return self.view(name, shape)

    def expression(self, shape, depth, favourite=None):
        """An expression of at most `depth` levels that broadcasts to `shape`."""
        if depth == 0:
            return self.operand(shape, favourite)
        left = self.expression(shape, depth - 1, favourite)
        if self.chance(0.05):
            return self.cast(left)
        if self.chance(0.1):
            return f"({self.random.choice(UNARY_OPS[self.kind(left)]).format(left)})"
        if self.chance(0.4):
            right = self.random.choice(SCALARS[self.kind(left)])
        else:
            right = self.expression(shape, self.random.randrange(depth), favourite)
        return self.combine(left, right)

    def combine(self, left, right):
        template = self.random.choice(BINARY_OPS[self.kind(left, right)])
        return f"({template.format(left, right)})"

    def cast(self, text):
        dtype = self.random.choice(self.dtypes)
        if self.kind(text) == "c" and dtype.kind != "c":
            text += ".real"
        if self.kind(text) == "f" and dtype.kind in "iu":
            # A float that is out of the integer's range has no defined result.
            text = f"xp.fmin(xp.floor(abs({text})), 100)"
        return f"{text}.astype('{dtype}')"

    def axis(self, ndim):
        axes = [None, *range(-1, ndim)] if ndim else [None]
        return self.random.choice(axes + [(0, 2), (1, 2)] * (ndim > 2))

    def reduction(self, text, keepdims, axis="any"):
        """Only those whose result does not depend on the order."""
        methods = {
            "b": ["sum", "any", "all", "argmax"],
            "i": ["sum", "sum", "sum", "max", "min", "prod", "argmin"],
            "f": ["max", "max", "min", "argmax"],
            "c": ["any"],
        }
        method = self.random.choice(methods[self.kind(text)])
        if axis == "any":
            axis = self.axis(np.ndim(self.value(text)))
        result = f"{text}.{method}(axis={axis}, keepdims={keepdims})"
        return f"({result} + 0)" if self.kind(result) == "f" else result


def subscript(items):
    return "" if set(items) <= {":"} else f"[{', '.join(items)}]"
