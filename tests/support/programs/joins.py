"""Statements that join arrays: `concatenate`, its kin, and the functions built on them."""

import numpy as np

from programs.boxes import Boxes, key, replaced, whole
from programs.generator import require

PAD_MODES = ["constant", "constant", "edge", "wrap", "reflect", "symmetric"]


class Joins(Boxes):
    def shaped(self, shape, favourite=None):
        """A view or an expression of exactly this shape."""
        peers = self.peers(shape)
        if peers and self.chance(0.6):
            name = self.random.choice(peers)
            text = name if self.chance(0.6) else self.stencil(name, whole(shape))
        else:
            text = self.expression(shape, self.random.choice([0, 0, 1]), favourite)
        if self.value(text).shape == shape:
            return text
        return f"xp.broadcast_to({text}, {shape})"

    def piece(self, shape):
        if self.chance(0.08):
            return f"xp.full({shape}, 2, '{self.dtype}')"
        text = self.shaped(shape)
        return self.rolled(text, shape) if self.chance(0.12) else text

    def pieces(self, text, shapes):
        pieces = [text, *map(self.piece, shapes)]
        self.random.shuffle(pieces)
        return f"[{', '.join(pieces)}]"

    def some_axis(self, shape):
        return self.random.randrange(-len(shape), len(shape))

    def concatenated(self, text, shape):
        axis = self.random.randrange(len(shape))
        lengths = self.random.choices([1, 1, 2, shape[axis]], k=self.random.choice([0, 1, 1, 2, 3]))
        pieces = self.pieces(text, [tuple(replaced(shape, axis, length)) for length in lengths])
        if self.chance(0.08):
            pieces = f"[{text}{key(replaced(whole(shape), axis, range(0)))}, {pieces[1:]}"
        return f"xp.concatenate({pieces}, {None if self.chance(0.08) else axis})"

    def stacked(self, text, shape):
        require(len(shape) < 4)
        pieces = self.pieces(text, [shape] * self.random.choice([0, 1, 1, 2, 2, 4]))
        if self.chance(0.2):
            return f"xp.{self.random.choice(['vstack', 'hstack', 'dstack', 'array'])}({pieces})"
        return f"xp.stack({pieces}, {self.random.choice([0, 0, -1, -1, 1])})"

    def rolled(self, text, shape):
        shifts = self.random.choices([1, -1, 1, -1, 2, -3, 0, 11, shape[0] // 2], k=2)
        if self.chance(0.25):
            return (
                f"xp.roll({text}, {tuple(shifts)}, {self.some_axis(shape), self.some_axis(shape)})"
            )
        return (
            f"xp.roll({text}, {shifts[0]}, {None if self.chance(0.1) else self.some_axis(shape)})"
        )

    def padding(self, text, widths):
        mode = self.random.choice(PAD_MODES + ["maximum"] * (self.kind(text) in "bi"))
        options = ""
        if mode == "constant" and self.chance(0.5):
            options = f", constant_values={self.random.choice([1, (2, 3)])}"
        elif mode in ("reflect", "symmetric") and self.kind(text) == "i" and self.chance(0.2):
            options = ", reflect_type='odd'"
        return f"xp.pad({text}, {widths}, '{mode}'{options})"

    def padded(self, text, shape):
        widths = [tuple(self.random.choices([0, 0, 1, 1, 2, 3, 10], k=2)) for _ in shape]
        return self.padding(text, self.random.choice([1, 1, 2, widths, widths]))

    def tiled(self, text, shape):
        count = self.random.randint(1, min(len(shape) + 1, 4))
        return f"xp.tile({text}, {self.random.choices([1, 1, 2, 3], k=count)})"

    def repeated(self, text, shape):
        axis = None if self.chance(0.1) else self.some_axis(shape)
        return f"xp.repeat({text}, {self.random.randint(1, 3)}, {axis})"

    def differenced(self, text, shape):
        axis = self.random.randrange(len(shape))
        ends = [end for end in ("prepend", "append") if self.chance(0.3)]
        edge = tuple(replaced(shape, axis, 1))
        options = "".join(f", {end}={self.shaped(edge)}" for end in ends)
        return f"xp.diff({text}, {self.random.choice([1, 1, 2])}, {axis}{options})"

    def gradient(self, text, shape):
        require(self.kind(text) in "if")
        axis, order = self.some_axis(shape), self.random.choice([1, 1, 2])
        require(shape[axis] > order)
        spacing = self.random.choice([1.0, 0.5])
        return f"xp.gradient({text}, {spacing}, axis={axis}, edge_order={order})"

    def crossed(self, text, shape):
        axis = self.random.choice([0, len(shape) - 1])
        require(shape[axis] >= 3)
        other = self.shaped(tuple(replaced(shape, axis, 3)))
        require(self.kind(text) in "if" and self.kind(other) in "if")
        return (
            f"xp.cross({text}{key(replaced(whole(shape), axis, range(3)))}, {other}, axis={axis})"
        )

    def meshed(self, text, shape):
        line = text + key([0] * (len(shape) - 1) + [range(min(shape[-1], 40))])
        other = self.shaped((min(shape[0], 40),))
        grids = f"xp.meshgrid({line}, {other}, indexing='{self.random.choice(['xy', 'ij'])}')"
        return f"xp.stack({grids})" if self.chance(0.3) else f"{grids}[{self.random.randrange(2)}]"

    def joined(self):
        """Up to three joins, each of the one before, or of a box or an expression of it."""
        name, shape = self.field()
        text = name if self.chance(0.5) else self.stencil(name, self.box(shape))
        forms = [self.concatenated, self.stacked, self.rolled, self.padded] * 3
        forms += [self.tiled, self.repeated, self.differenced, self.gradient]
        forms += [self.crossed, self.meshed]
        for _ in range(self.random.choice([1, 1, 1, 2, 2, 3])):
            require(self.value(text).shape)
            text = self.random.choice(forms)(text, self.value(text).shape)
            require(0 < self.value(text).size <= self.largest_size)
            if self.chance(0.2):
                text += key(self.box(self.value(text).shape))
            elif self.chance(0.2):
                text = self.combine(text, self.operand(self.value(text).shape))
        return text

    def join(self):
        text = self.joined()
        if self.chance(0.15):
            self.define(self.reduction(text, self.chance(0.3)))
        elif self.chance(0.5):
            self.focus = self.define(text)
        else:
            self.define(text)

    def unpack(self):
        text = self.joined() if self.chance(0.7) else self.field()[0]
        require(np.ndim(self.value(text)) > 1)
        if self.chance(0.4):
            text = f"xp.moveaxis({text}, -1, 0)"
        count = len(self.value(text))
        require(1 < count < 6)
        self.emit(f"{', '.join(f'v{len(self.lines)}_{n}' for n in range(count))} = {text}")

    def step_by_joins(self):
        """A new state from rolled or padded neighbours, or from its own parts in another order."""
        name, shape = self.field()
        source = self.random.choice(self.peers(shape))
        axis = self.random.randrange(len(shape))
        if self.chance(0.4):
            terms = [self.rolled(source, shape) for _ in range(self.random.randint(1, 3))]
        elif self.chance(0.5):
            halo = self.define(self.padding(source, 1))
            terms = [halo + key([self.moved(range(1, n + 1), n + 2) for n in shape]) for _ in "ab"]
        elif shape[axis] < 6:
            layers = [
                self.stencil(name, replaced(whole(shape), axis, n)) for n in range(shape[axis])
            ]
            require(all(self.value(x).shape == shape[:axis] + shape[axis + 1 :] for x in layers))
            terms = [f"xp.stack([{', '.join(layers)}], {axis})"]
        else:
            cut = self.random.choice([1, 2, shape[axis] // 2, shape[axis] - 1])
            spans = [range(cut, shape[axis]), range(cut)]
            parts = [source + key(replaced(whole(shape), axis, span)) for span in spans]
            terms = [f"xp.concatenate([{', '.join(parts)}], {axis})"]
        text = f"({' + '.join(terms + [name] * self.chance(0.5))})"
        if self.chance(0.5):
            self.rebind(name, text)
        else:
            self.write(name, text)
