"""Random programs in the style of solvers: boxes, joins and selections, in loops of time steps."""

import math

import numpy as np
from support import DTYPES

from programs.generator import OTHERS, Program, UnsuitableError, require, write_rounds
from programs.hazards import Hazards
from programs.interpreter import MODES
from programs.placed import PLACED_READS, PLACED_WRITES, PLACEMENTS

SHORT_SIDES = [2, 3, 3, 3, 4, 5, 9]
SIDES = [4, 6, 7, 12, 16, 17, 20, 24, 33, 40]
LARGE_SIDES = [72, 131, 132, 160]
# In eight-byte elements these outweigh a launch, so their readers make way for a write in place.
HEAVY_SHAPES = [(190, 200), (14, 15, 16, 12)]
# Integers stay telling however long a loop runs.
USUAL_DTYPES = [dtype for dtype in DTYPES if dtype.name in ("int32", "int64", "uint8", "float32")]


class Stepped(Hazards):
    focus = None  # the array that was last written to

    def choose_arrays(self, large):
        self.dtype = self.random.choice(USUAL_DTYPES if self.chance(0.7) else DTYPES)
        self.dtypes = [self.dtype, self.random.choice(DTYPES)]
        rows, columns = self.random.choices(LARGE_SIDES if large else SIDES, k=2)
        columns = rows if self.chance(0.4) else columns
        short, other = self.random.choices(SHORT_SIDES, k=2)
        line, plane, narrow = (rows * self.random.choice([1, columns]),), (rows, columns), rows // 2
        shape, related = self.random.choice(
            [
                (line, (line[0] + 1,)),
                (plane, (columns,)),
                (plane, (rows + 1, columns)),
                (plane, (rows + 2, columns + 2)),
                ((*line, short), (short,)),
                ((short, *line), line),
                ((short, *plane), plane),
                ((*plane, short), plane),
                ((min(rows, 18), narrow, min(columns, 20)), (narrow, columns)),
                ((short, narrow, columns, min(other, 3)), (narrow, columns)),
                ((min(short, 3), other, narrow, columns), (other, narrow, columns)),
            ]
        )
        if self.chance(0.06):
            shape = self.random.choice(HEAVY_SHAPES)
            related, self.dtype = shape[1:], np.dtype(self.random.choice(["int64", "float64"]))
        self.shapes = [shape, shape, shape, related]
        self.largest_size = max(6 * math.prod(shape), 500)
        if self.chance(0.8):
            self.create(shape, uploaded=True)

    def loop(self):
        """Writes a round, and then repeats it. NumPy may refuse a later one: then there is one."""
        start = len(self.lines)
        body = {kind: weight for kind, weight in LOOP_BODY.items() if kind in self.allowed}
        rounds = self.random.randint(10, 40) if self.chance(0.12) else self.random.randint(2, 4)
        for _ in range(self.random.randint(1, 2 if rounds > 4 else 3)):
            self.step(body)
        lines = self.lines[start:]
        try:
            code = compile("\n".join(lines), "<loop>", "exec")
            for _ in range(rounds - 1):
                exec(code, self.globals, self.variables)
            # A mask may have come to select nothing, and no view can be drawn of an empty array.
            require(all(np.size(self.variables[name]) for name in self.names()))
        except (UnsuitableError, ValueError, TypeError, IndexError, OverflowError, Warning):
            self.variables.clear()
            exec("\n".join(self.lines), self.globals, self.variables)
        else:
            self.lines[start:] = [f"for _ in range({rounds}):", *(f"    {x}" for x in lines)]
        for counter in "i_":
            self.variables.pop(counter, None)
        self.known.clear()

    def round(self, reads, writes, others):
        self.allowed = reads | writes
        for _ in range(self.random.choice([0, 1, 1, 2])):
            self.step(reads)
        self.step(writes)
        if self.chance(0.35):
            self.step(others)


def scaled(kinds, total):
    return {kind: weight * total / sum(kinds.values()) for kind, weight in kinds.items()}


SELECTING_READS = {
    Stepped.select: 6,
    Stepped.reduce_selection: 5,
    Stepped.slice_selection: 3,
    Stepped.select_by_sibling_masks: 3,
    Stepped.select_by_part_of_mask: 1,
    Stepped.average_by_counted_mask: 1,
    Stepped.rework_selection: 2,
}
SELECTING_WRITES = {
    Stepped.write_selected: 10,
    Stepped.write_back: 4,
    Stepped.write_mask: 6,
    Stepped.update_selection: 4,
}
STEP_WRITES = SELECTING_WRITES | {
    Stepped.write_boxes: 14,
    Stepped.write_interior: 10,
    Stepped.write_edges: 5,
    Stepped.write_corners: 2,
    Stepped.write_layers: 7,
    Stepped.write_blocks: 2,
    Stepped.write_strided: 5,
    Stepped.write_mosaic: 4,
    Stepped.write_wholes: 12,
    Stepped.exchange: 10,
    Stepped.advance: 3,
    Stepped.step_by_joins: 10,
}
LOOP_BODY = STEP_WRITES | {Stepped.read_box: 4, Stepped.join: 2, Stepped.reduce_selection: 1}
STEPPED_READS = {
    **scaled(PLACED_READS, 10),
    **SELECTING_READS,
    Stepped.join: 22,
    Stepped.unpack: 6,
    Stepped.read_box: 10,
    Stepped.start_anew: 6,
    Stepped.reinterpret: 3,
    Program.take_view: 4,
}
STEPPED_WRITES = {**scaled(PLACED_WRITES, 12), **STEP_WRITES, Stepped.loop: 16}
STEPPED_WRITES |= {
    Program.write_shared: 1.5,
    Stepped.write_outside: 4,
    Stepped.write_under_probes: 6,
    Stepped.write_after_evaluation: 3,
    Stepped.write_from_the_same_start: 3,
}
STEPPED_KINDS = STEPPED_READS, STEPPED_WRITES, OTHERS | {Program.evaluate: 5}


def generate_stepped(random, rounds, large=False, omitted=frozenset()):
    kinds = [
        {kind: weight for kind, weight in table.items() if kind not in omitted}
        for table in STEPPED_KINDS
    ]
    return write_rounds(Stepped, random, large, rounds, kinds)


def draw_mode(random):
    """One mode, most often the fused one, and now and then short of memory."""
    modes = MODES | PLACEMENTS
    name = "fused" if random.random() < 0.5 else random.choice(list(modes))
    if random.random() < 0.25:
        return {f"{name}, short of memory": modes[name] | {"shortage": random.randrange(1000)}}
    return {name: modes[name]}
