"""Statements on x[mask]. Variables named s are selections, which may be empty."""

from programs.boxes import key
from programs.expressions import UNARY_OPS
from programs.generator import UPDATES, require
from programs.joins import Joins

# From empty to full.
CONDITIONS = {
    "b": ["{}", "~{}", "{} > 1", "{} < 2"],
    "i": ["{0} != {0}", "{} % 17 == 1", "{} % 3 == 0", "{} > 2", "{} % 5 != 0", "{0} == {0}"],
    "f": ["{0} < {0}", "abs({}) < 0.2", "{} > 0", "{} < 1", "abs({}) > 0.5", "{0} == {0}"],
    "c": ["{}.real > 0", "{}.imag < 1", "{}.real > 3.7"],
}


class Selections(Joins):
    def condition(self, shape):
        if self.chance(0.15):
            return f"xp.array(sample({shape}, 'bool', {len(self.lines)}))"
        text = self.shaped(shape)
        return f"({self.random.choice(CONDITIONS[self.kind(text)]).format(text)})"

    def some_mask(self, shape):
        """For all axes or the leading ones: mostly one that was used before."""
        shape = shape[: len(shape) if self.chance(0.7) else self.random.randint(1, len(shape))]
        held = [name for name in self.peers(shape) if self.kind(name) == "b"]
        if held and self.chance(0.8):
            name = self.random.choice(held)
            return self.random.choice([name] * 6 + [f"(~{name})", f"{name}[::-1]"])
        text = self.condition(shape)
        if self.chance(0.15):
            text += "[::-1]"
        return self.define(text) if self.chance(0.7) else text

    def equally_many(self, mask):
        """Mostly the mask itself, or else an equal one, or another of its count."""
        others = ["{}.copy()", "{}[...]", "{}[::-1]", "xp.roll({}, 1)"]
        return mask if self.chance(0.85) else self.random.choice(others).format(mask)

    def selections(self):
        return [name for name in self.variables if name.startswith("s")]

    def selection(self, mask, shape):
        """By this mask, unless it is a held one that only has the same shape."""
        text = f"{self.shaped(shape)}[{self.equally_many(mask)}]"
        wanted = self.value(text).shape
        held = [name for name in self.selections() if self.variables[name].shape == wanted]
        return self.random.choice(held) if held and self.chance(0.4) else text

    def of_selections(self, text, mask, shape):
        """An elementwise expression of a selection."""
        leading = self.value(mask).ndim
        trailing = shape[leading:]
        for _ in range(self.random.choice([0, 1, 1, 2])):
            if self.chance(0.12):
                text = self.cast(text)
            elif self.chance(0.12):
                text = f"({self.random.choice(UNARY_OPS[self.kind(text)]).format(text)})"
            elif self.chance(0.3):
                text = self.combine(text, self.scalar(text))
            elif self.chance(0.25):
                text = self.combine(text, self.operand(trailing))
            elif trailing and self.chance(0.25):
                column = f"{self.shaped(shape[:leading])}[{mask}][:{', None' * len(trailing)}]"
                text = self.combine(text, column)
            elif self.chance(0.1):
                text = self.combine(text, f"{text}[::-1]")
            else:
                other = self.selection(mask, shape)
                text = self.combine(text, self.scalar(text) if other == text else other)
        return text

    def selected(self):
        name, shape = self.field()
        mask = self.some_mask(shape)
        flipped = name + key([range(n)[:: self.random.choice([1, -1, -1])] for n in shape])
        source = flipped if self.chance(0.3) else name
        return name, mask, self.of_selections(f"{source}[{mask}]", mask, shape)

    def select(self):
        text = self.selected()[2]
        self.define(text, "v" if self.value(text).size and self.chance(0.2) else "s")

    def reduce_selection(self):
        held = self.selections()
        text = self.random.choice(held) if held and self.chance(0.3) else self.selected()[2]
        value, kind = self.value(text), self.kind(text)
        axis = "" if self.chance(0.5) else self.axis(value.ndim)  # a bare call has a shortcut
        if value.size == 0:
            self.define(f"{text}.{self.random.choice(['sum', 'any', 'all'])}()")
        elif kind in "fc" and self.chance(0.4):
            method = f"{self.random.choice(['sum', 'mean'])}({axis})"
            self.define(f"summed(lambda x: x.{method}, {text})", "r")
        elif kind in "bi" and value.itemsize < 8 and self.chance(0.3):
            self.define(f"{text}.mean({axis})")
        else:
            self.define(self.reduction(text, self.chance(0.2)))

    def write_masked(self, name, mask, source):
        self.require_castable(source, name)
        operator = self.random.choice(UPDATES[self.kind(name)]) if self.chance(0.35) else ""
        # NumPy would read a mask that it is overwriting.
        mask = f"snapshot({mask})" if self.kind(name) == "b" else mask
        self.emit(f"{name}[{mask}] {operator}= snapshot({source})")

    def write_selected(self):
        name, shape = self.field()
        if self.chance(0.2):
            name += key(self.box(shape))
            shape = self.value(name).shape
            require(shape)
        mask = self.some_mask(shape)
        if self.chance(0.2):
            source = self.scalar(name)
        elif self.chance(0.1):
            source = self.operand(shape[self.value(mask).ndim :])
        else:
            first = f"{name}[{mask}]" if self.chance(0.5) else self.selection(mask, shape)
            source = self.of_selections(first, mask, shape)
        self.write_masked(name, self.equally_many(mask), source)

    def write_back(self):
        """Selects, lets something happen to the selection, its source or its mask, and assigns."""
        name, mask, text = self.selected()
        held = self.define(text, "s")
        shape = self.variables[name].shape
        for _ in range(self.random.randint(1, 2)):
            if self.chance(0.5):
                self.update_selection(held)
            elif self.chance(0.5):
                self.write_box(name, self.box(shape))
            elif mask.isidentifier() and self.is_writable(mask):
                self.emit(f"{mask}[...] = xp.roll({mask}, 1)")
        require(self.value(f"{name}[{mask}]").shape == self.variables[held].shape)
        self.write_masked(self.random.choice(self.writable_peers(shape)), mask, held)
        if self.chance(0.5):
            self.emit(f"del {held}")

    def writable_peers(self, shape):
        return [name for name in self.peers(shape) if self.is_writable(name)]

    def update_selection(self, name=None):
        require(self.selections())
        name = name or self.random.choice(self.selections())
        place = name + self.random.choice(["", "", "", "[...]", "[1:]", "[::2]", "[:1]"])
        shape = self.value(place).shape
        alike = [other for other in self.selections() if self.variables[other].shape == shape]
        source = self.random.choice(alike) if alike and self.chance(0.4) else self.scalar(name)
        self.emit(f"{place} {self.random.choice(UPDATES[self.kind(name)])}= {source}")

    def slice_selection(self):
        require(self.selections())
        name = self.random.choice(self.selections())
        views = ["{}[1:]", "{}[::-1]", "{}[:3]", "{}[:, None]", "{0}[{0}.real > 1]", "{}.copy()"]
        self.define(self.random.choice(views).format(name), "s")

    def write_mask(self):
        """Changes a mask, and mostly its count, between two uses."""
        masks = [name for name in self.names() if self.kind(name) == "b" and self.is_writable(name)]
        require(masks)
        mask = self.random.choice(masks)
        shape = self.variables[mask].shape
        writes = [
            f"xp.logical_not({mask}, out={mask})",
            f"{mask}{key(self.box(shape)) or '[...]'} = {self.chance(0.5)}",
            f"{mask} {self.random.choice('&|^')}= {self.condition(shape)}",
            f"{mask}[snapshot({mask})] = {self.shaped(shape)}[{mask}].real > 0",
            f"{mask}.view('u1')[..., 0] = 1" if self.variables[mask].flags.c_contiguous else "",
        ]
        line = self.random.choice(writes)
        require(line)
        self.emit(line)
        self.define(f"{self.shaped(shape)}[{mask}]", "s")
