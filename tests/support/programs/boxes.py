"""Statements that write boxes of an array, or several whole arrays, as a solver's time step does.

A box has an index or a range for each axis.
"""

from programs.expressions import SCALARS, subscript
from programs.generator import UPDATES, as_place, require
from programs.placed import Placed


def key(box):
    return subscript([slice_of(item) if isinstance(item, range) else str(item) for item in box])


def slice_of(span):
    step = "" if span.step == 1 else f":{span.step}"
    return f"{span.start}:{span.stop if span.stop >= 0 else ''}{step}"


def shape_of(box):
    return tuple(len(item) for item in box if isinstance(item, range))


def whole(shape):
    return [range(extent) for extent in shape]


def replaced(items, axis, item):
    return [*items[:axis], item, *items[axis + 1 :]]


class Boxes(Placed):
    def field(self):
        """An array to write to: mostly the one before, so that writes pile up."""
        if not (self.focus in self.variables and self.chance(0.75)):
            self.focus = self.variable()
        require(self.is_writable(self.focus))
        require(self.variables[self.focus].size > 20 or self.chance(0.3))
        self.read.append(self.focus)
        return self.focus, self.variables[self.focus].shape

    def peers(self, shape):
        return [name for name in self.names() if self.variables[name].shape == shape]

    def span(self, extent):
        """An index or a range, most often near the edges."""
        margin = self.random.choice([1, 1, 1, 1, 2, 2, 3, 8, 9])
        cut, other = self.random.randrange(extent), self.random.randrange(extent)
        edge = self.random.choice([0, extent - 1, min(margin, extent - 1), cut])
        spans = [range(extent)] * 5 + [range(margin, extent - margin)] * 4 + [edge] * 2
        spans += [range(margin, extent), range(extent - margin), range(cut), range(cut, extent)]
        spans += [range(min(cut, other), max(cut, other) + 1), range(min(margin, extent))]
        spans += [range(max(extent - margin, 0), extent), range(cut % 3, extent, 2 + other % 2)]
        span = self.random.choice(spans)
        if isinstance(span, int):
            return span
        return (span or range(extent))[:: -1 if self.chance(0.08) else 1]

    def box(self, shape):
        return [self.span(extent) for extent in shape]

    def moved(self, item, extent):
        """As many elements: the same, their neighbours, or those on the other side."""
        span = range(item, item + 1) if isinstance(item, int) else item
        low, high = sorted((span[0], span[-1]))
        shifts = [0, 0, 0, 1, -1, 1, -1, 2, -2, extent - 1 - high - low, extent - 2 - high]
        shift = self.random.choice([n for n in shifts if low + n >= 0 and high + n < extent])
        if isinstance(item, int):
            return item + shift
        span = range(span.start + shift, span.stop + shift, span.step)
        return span[::-1] if self.chance(0.04) else span

    def neighbour(self, name, box, is_shifted):
        shape = self.variables[name].shape
        if self.chance(0.12):
            return self.operand(shape_of(box))
        if is_shifted:
            box = [self.moved(item, extent) for item, extent in zip(box, shape, strict=True)]
        name = name if self.chance(0.25) else self.random.choice(self.peers(shape))
        return name if box == whole(shape) and self.chance(0.85) else name + key(box)

    def stencil(self, name, box):
        """An expression for a box. It mostly adds, which keeps a long loop's values telling."""
        is_shifted = self.chance(0.65)
        text = self.neighbour(name, box, is_shifted)
        for _ in range(self.random.choice([0, 1, 1, 1, 2, 3])):
            kind = self.kind(text)
            other = self.neighbour(name, box, is_shifted)
            if other == text or self.chance(0.2):  # x - x would wipe out a wrong value
                other = self.scalar(text)
            if kind == "b" or self.chance(0.25):
                text = self.combine(text, other)
            else:
                text = f"({text} {self.random.choice('+-')} {other})"
        return self.cast(text) if self.chance(0.04) else text

    def scalar(self, text):
        return self.random.choice(SCALARS[self.kind(text)])

    def require_castable(self, source, place):
        """A float out of an integer's range has no defined result, and a complex one warns."""
        require(self.kind(source) in {"i": "bi", "c": "bifc"}.get(self.kind(place), "bif"))

    def write(self, place, source):
        """Assigns or updates, from a temporary or from a value that stays held."""
        if source == place and self.chance(0.9):
            source = f"({source} + {self.scalar(source)})"
        self.require_castable(source, place)
        if self.chance(0.12) and "v" in source and not source.isidentifier():
            source = self.define(source)
        if self.chance(0.35):
            operator = self.random.choice(UPDATES[self.kind(place)][: self.random.choice([2, 4])])
            self.emit(f"{as_place(place)} {operator}= {source}")
        elif len(self.value(place).shape) == 1:
            self.emit(f"{as_place(place)} = snapshot({source})")
        else:
            self.emit(f"{as_place(place)} = {source}")

    def write_box(self, name, box):
        place = name + key(box)
        if self.chance(0.12):
            self.write(place, self.scalar(name))
        elif self.chance(0.1) and len(shape_of(box)) > 1:
            self.write(f"{place}.T", self.expression(shape_of(box)[::-1], 1, name))
        else:
            self.write(place, self.stencil(name, box))

    def write_boxes(self):
        name, shape = self.field()
        for _ in range(self.random.choice([1, 1, 2, 2, 3, 5])):
            self.write_box(name, self.box(shape))

    def write_interior(self):
        name, shape = self.field()
        margin = self.random.choice([1, 1, 1, 2])
        self.write_box(name, [range(margin, n - margin) or range(n) for n in shape])
        if self.chance(0.5):
            self.write_edges(name)

    def write_edges(self, name=None):
        """Boundary conditions: fixed, copied from the next row, or periodic."""
        name = name or self.field()[0]
        shape = self.variables[name].shape
        axes = [axis for axis, extent in enumerate(shape) if extent > 2 and self.chance(0.75)]
        require(axes)
        for axis in axes[-2:]:
            rest = whole(shape) if self.chance(0.8) else self.box(shape)
            pairs = self.random.choice([[(0, 1), (-1, -2)], [(0, -2), (-1, 1)], [(0, -1)]])
            template = self.random.choice(["{}", "{}", "{}", "{0} + {0}", self.scalar(name)])
            for pair in pairs:
                edge, source = (name + key(replaced(rest, axis, index)) for index in pair)
                self.emit(f"{edge} = {template.format(source)}")

    def write_corners(self):
        name, shape = self.field()
        for _ in range(self.random.randint(1, 3)):
            self.write_box(name, [self.random.choice([0, extent - 1]) for extent in shape])

    def write_layers(self):
        """Each channel of a short axis in turn, from itself or from another."""
        name, shape = self.field()
        axis = self.random.choice([0, len(shape) - 1])
        require(shape[axis] <= 9)
        rest = whole(shape) if self.chance(0.7) else self.box(shape)
        layer = name + key(replaced(rest, axis, "i"))
        index = self.random.choice(["i", "i", "i - 1", "-1 - i", "0"])
        source = self.random.choice(self.peers(shape)) + key(replaced(rest, axis, index))
        sample_layer = replaced(rest, axis, 0)
        if shape_of(sample_layer) and self.chance(0.4):
            source = f"xp.roll({source}, i - 1, {self.random.choice([0, -1])})"
        if self.chance(0.6):
            source = f"{source} + {self.stencil(name, sample_layer)}"
        self.variables["i"] = 0
        try:
            self.require_castable(source, name)
        finally:
            del self.variables["i"]
            self.known.clear()
        rounds = shape[axis] - self.chance(0.2) or 1
        self.emit(f"for i in range({rounds}): {layer} = snapshot({source})")
        del self.variables["i"]

    def write_blocks(self):
        """Enough of these cut an array into more boxes than one evaluation takes."""
        name, shape = self.field()
        for _ in range(self.random.choice([2, 4, 7])):
            starts = [self.random.randint(0, extent // 2) for extent in shape]
            box = [range(at, at + (n + 1) // 2) for at, n in zip(starts, shape, strict=True)]
            self.write(name + key(box), self.neighbour(name, box, self.chance(0.3)))

    def write_wholes(self):
        """Arrays that read each other's old and new values."""
        for _ in range(self.random.randint(1, 4)):
            self.focus = None
            name, shape = self.field()
            source = self.stencil(name, whole(shape))
            if self.chance(0.15) and self.kind(name) == self.kind(source) != "b":
                self.emit(f"xp.subtract({source}, {name}, out={name})")
            else:
                self.write(name, source)

    def exchange(self):
        """Swaps two arrays' names, or gives each a value made from the old ones."""
        first, shape = self.field()
        second = self.random.choice(self.peers(shape))
        require(first != second and self.is_writable(second))
        require(self.variables[first].dtype == self.variables[second].dtype)
        box = self.box(shape) if self.chance(0.4) else whole(shape)
        one, other = as_place(first + key(box)), as_place(second + key(box))
        swaps = [
            f"{first}, {second} = {second}, {first}",
            f"{one}, {other} = {other}.copy(), {one}.copy()",
            f"{one}, {other} = {one} + {other}, {one} + True",
        ]
        self.emit(self.random.choice(swaps))

    def rebind(self, name, text):
        """Gives a name a new array like its old one, as a loop's state gets."""
        old, new = self.variables[name], self.value(text)
        require((new.shape, new.dtype) == (old.shape, old.dtype) and new.flags.writeable)
        self.emit(f"{name} = {text}")

    def advance(self):
        name, shape = self.field()
        self.rebind(name, f"({name} + {self.stencil(name, whole(shape))})")

    def start_anew(self):
        """A copy or a blank, which the next writes then fill."""
        name, _ = self.field()
        templates = ["{}.copy()", "{}.copy()", "xp.zeros_like({})", "({0} + {0})"]
        self.focus = self.define(self.random.choice(templates).format(name))

    def read_box(self):
        """Holds a view of a box, a value made from it, or a reduction of that."""
        name, shape = self.field()
        box = self.box(shape)
        text = name + key(box) if self.chance(0.4) else self.stencil(name, box)
        require(not text.isidentifier())
        self.define(self.reduction(text, self.chance(0.3)) if self.chance(0.25) else text)

    def reinterpret(self):
        """A view of another dtype. A NaN's bits may differ, so floats stay floats of their size."""
        name, shape = self.field()
        array = self.variables[name]
        require(array.flags.c_contiguous and array.dtype.kind in "iuc")
        if array.dtype.kind == "c":
            dtype = array.real.dtype
        else:
            sizes = [size for size in (1, 2, 4, 8) if shape[-1] * array.itemsize % size == 0]
            dtype = f"{self.random.choice('iu')}{self.random.choice(sizes)}"
        require(array.view(dtype).flags.aligned)
        self.focus = self.define(f"{name}.view('{dtype}')")
