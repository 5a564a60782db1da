"""Statements that set up near misses, which the engine must tell apart and chance seldom makes."""

from programs.boxes import key, replaced, whole
from programs.generator import UPDATES, as_place, require
from programs.selections import Selections


class Hazards(Selections):
    def stored_copy(self):
        """A new array like the focus, which is computed and which nothing reads yet."""
        name, shape = self.field()
        self.focus = self.define(f"{name}.copy()")
        self.emit(f"evaluate({self.focus})")
        return self.focus, shape

    def strided_box(self, shape):
        box = whole(shape) if self.chance(0.6) else self.box(shape)
        axis, step = self.random.randrange(len(shape)), self.random.randint(2, 4)
        span = range(self.random.randrange(min(step + 1, shape[axis])), shape[axis], step)
        return replaced(box, axis, span[:: -1 if self.chance(0.2) else 1])

    def write_strided(self):
        """Windows whose steps are the same or differ, and a read of another."""
        name, shape = self.field()
        for _ in range(self.random.randint(1, 3)):
            self.write_box(name, self.strided_box(shape))
        if self.chance(0.6):
            self.define(self.stencil(name, self.strided_box(shape)) + ".copy()")

    def write_mosaic(self):
        """Slabs across every axis, which make more parts or launches than one evaluation takes."""
        name, shape = self.field()
        require(len(shape) > 1 and self.kind(name) != "b")
        self.emit(f"{name} += 1")
        for _ in range(self.random.randint(2, 3)):
            for axis, extent in enumerate(shape):
                low, high = sorted(self.random.choices(range(extent), k=2))
                steps = range(min(low, 1), extent, self.random.randint(2, 4))
                span = steps if extent > 16 or self.chance(0.2) else range(low, high + 1)
                place = name + key(replaced(whole(shape), axis, span))
                self.emit(
                    f"{as_place(place)} {self.random.choice(['+', ''])}= {len(self.lines) % 100}"
                )

    def write_under_probes(self):
        """Holds values of a few elements, which the boxes that are then written may miss."""
        name, shape = self.stored_copy()
        for _ in range(self.random.randint(1, 2)):
            starts = map(self.random.randrange, shape)
            self.define(f"{name}{key([range(at, at + 1) for at in starts])}.copy()")
        for _ in range(self.random.randint(1, 3)):
            self.write_box(name, self.random.choice([self.box, self.strided_box])(shape))
        if self.chance(0.3):  # more windows than a home tells apart
            place = as_place(name + key(self.box(shape)))
            self.emit(f"for i in range(9): {place} {UPDATES[self.kind(name)][0]}= True")
            del self.variables["i"]
        self.emit(f"evaluate({name})")

    def write_after_evaluation(self):
        """A shortage may leave the evaluation's launches unfinished, for the write to meet."""
        other, shape = self.stored_copy()
        name = self.define(f"{other}.copy()")
        self.emit(f"evaluate({name})")
        for box in whole(shape), self.box(shape):
            self.emit(f"{as_place(name + key(box))} {UPDATES[self.kind(name)][0]}= True")
        self.emit(f"evaluate({name})")
        place = self.random.choice(["[[0, -1]]", self.array_key(other), key(self.box(shape))])
        self.emit(f"{as_place(other + place)} = {self.scalar(other)}")

    def write_from_the_same_start(self):
        """The source begins at the destination's first element, and has other strides."""
        name, shape = self.stored_copy() if self.chance(0.6) else self.field()
        axis = self.random.randrange(len(shape))
        start = self.random.randrange(min(2, shape[axis]))
        spans = range(start, start + 1), range(start, shape[axis], 2)
        span = self.random.choice(spans)
        stop = shape[axis] if len(span) == 1 else start + len(span)
        place, source = (
            name + key(replaced(whole(shape), axis, x)) for x in (range(start, stop), span)
        )
        if len(shape) > 1 and self.chance(0.4):
            place = name + key([range(start, min(shape) - self.chance(0.5))] * len(shape))
            source = f"{place}.T"
        require(place != name)
        self.emit(f"{place} {'+' * self.chance(0.3)}= snapshot({source})")

    def select_by_sibling_masks(self):
        """Two views of one array with equally many true elements, but other offsets or strides."""
        name, shape = self.field()
        mask = self.condition(shape[:1] if self.chance(0.5) else shape)
        if self.value(mask).ndim == 1 and self.chance(0.7):
            step = next(n for n in (2, 3, 5, 7, 11) if shape[0] % n)  # meets each element once
            tiled = self.define(f"xp.tile({mask}, {step})")
            first, second = f"{tiled}[:{shape[0]}]", f"{tiled}[::{step}]"
        else:
            pair = self.define(f"xp.stack([{mask}, xp.roll({mask}, 1)])")
            first, second = f"{pair}[0]", f"{pair}[1]"
        other = f"{self.shaped(shape)}[{second}]"
        if self.chance(0.6):
            self.define(self.combine(f"{name}[{first}]", other), "s")
        else:
            self.write_masked(name, first, other)

    def select_by_part_of_mask(self):
        """The whole mask's count is known, and is not the part's."""
        name, shape = self.field()
        mask = self.define(self.condition(shape))
        box = key(self.box(shape))
        require(self.value(mask + box).shape)
        self.define(f"{name}[{mask}]", "s")
        self.define(f"{name}{box}[{mask}{box}]", "s")

    def average_by_counted_mask(self):
        """The host has read the mask's count, while a new selection's length is still a bound."""
        name, shape = self.field()
        mask = self.define(self.condition(shape))
        require(self.value(mask).any() and self.kind(name) in "if")
        self.emit(f"len({name}[{mask}])")
        self.define(f"summed(xp.mean, {name}[{mask}])", "r")

    def rework_selection(self):
        """Enough work makes a selection worth compacting."""
        name, mask, text = self.selected()
        held = self.define(text, "s")
        other = self.random.choice([self.scalar(held), f"{name}[{mask}]"])
        self.define(f"sum([{other}] * {self.random.choice([40, 100])}, {held})", "s")

    def write_outside(self):
        """Other code reads and writes an array's memory, between the program's own uses of it."""
        name, shape = self.stored_copy()
        if self.chance(0.3):
            name = self.focus = self.define(self.condition(shape) + ".copy()")
        outside = self.define(f"{self.random.choice(['share', 'alias'])}({name})", "h")
        try:
            self.use_beside(outside, name, shape)
        finally:
            # An array cannot be shared while it has an alias.
            self.emit(f"del {outside}")

    def use_beside(self, outside, name, shape):
        selected = f"{self.shaped(shape)}[{name}]" if self.kind(name) == "b" else None
        for _ in range(self.random.randint(1, 2)):
            if selected:
                self.define(selected, "s")
            elif self.chance(0.5):
                self.define(self.rolled(name, shape))
            else:
                self.write_box(name, whole(shape) if self.chance(0.5) else self.box(shape))
            self.define(f"{outside}.copy()", "h")
            self.emit(f"{outside}{key(self.box(shape)) or '[...]'} = {self.chance(0.5)}")
