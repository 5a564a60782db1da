"""Random programs that move their arrays between the host and the device, a page at a time."""

from programs.generator import OTHERS, READS, WRITES, Program, require, write_rounds

PLACEMENTS = {
    "small work off": {"small_size": 0},
    "the default limit": {"small_size": 16384, "page_shift": 14},
    "a limit of 6": {"small_size": 6, "page_shift": 4},
    "a limit of 20": {"small_size": 20, "page_shift": 5},
    "a limit of 80": {"small_size": 80, "page_shift": 6},
}


class Placed(Program):
    def element(self, name):
        """An element that moves with the loop's `i`."""
        steps = [
            f"({self.random.randrange(extent)} + {self.random.randrange(4)} * i) % {extent}"
            for extent in self.variables[name].shape
        ]
        return f"{name}[{', '.join(steps)}]"

    def corner(self, name):
        """A view of a few elements."""
        shape = self.variables[name].shape
        return f"{name}[{', '.join(self.window(extent, min(extent, 2)) for extent in shape)}]"

    def repeat(self, statement):
        """Enough rounds can make work change sides."""
        self.emit(f"for i in range({self.random.choice([1, 3, 30])}): {statement}")
        del self.variables["i"]

    def read_elements(self):
        name, _ = self.some_array()
        count = self.random.choice([6, 6, 21])  # many are written in groups
        elements = [self.element(name).replace("* i", f"* {i}") for i in range(count)]
        if self.chance(0.5):  # as views, which stay on the device
            elements = [f"{element[:-1]}, ...]" for element in elements]
        self.define(f"xp.array([{', '.join(elements)}])")

    def write_elements(self):
        name = self.target()
        other, _ = self.some_array()
        if self.variables[other].dtype != self.variables[name].dtype:
            other = name
        self.repeat(f"{self.element(name)} = {self.element(other)}")

    def update_corner(self):
        name = self.target()
        operator = "^" if self.kind(name) == "b" else "-"
        self.repeat(f"{self.corner(name)} {operator}= {self.corner(name)}")

    def write_words(self):
        """Through a view of another dtype."""
        name = self.target()
        array = self.variables[name]
        require(array.dtype.kind in "iu" and array.flags.c_contiguous)
        word = self.random.choice([size for size in (1, 2, 4, 8) if array.nbytes % size == 0])
        words = f"{name}.reshape(-1).view('u{word}')"
        require(self.value(words).flags.aligned)
        self.repeat(f"{words}[i * 5 % {array.nbytes // word}] += xp.uint8(i)")

    def compose(self):
        name, _ = self.some_array()
        text = self.random.choice([self.part, self.corner])(name)
        require(self.value(text).ndim > 0)
        calls = ["xp.concatenate([{0}, {0}])", "xp.roll({0}, 1)", "xp.stack([{0}, {0}], -1)"]
        if self.kind(name) in "bi":
            calls += ["xp.sort({0})", "xp.cumsum({0}, 0)", "xp.unique({0})", "({0} > 0).mean()"]
        self.define(self.random.choice(calls).format(text) + ".copy()")

    def sort_in_place(self):
        _, destination, shape = self.destination()
        require(shape and self.kind(destination) in "bi")
        self.emit(f"{destination}.sort()")

    def copy_out(self):
        text = self.part(self.some_array()[0])
        self.define(f"{self.random.choice(['to_numpy', 'by_pickle', 'by_dlpack'])}({text})", "h")

    def write_on_device(self):
        name = self.target()
        self.emit(f"on_device(xp.copyto, {self.corner(name)}, {self.corner(name)}.copy())")

    def read_on_device(self):
        self.define(f"on_device(xp.copy, {self.part(self.some_array()[0])}).copy()")


PLACED_READS = READS | {
    Placed.read_elements: 10,
    Placed.compose: 6,
    Placed.copy_out: 3,
    Placed.read_on_device: 8,
}
PLACED_WRITES = WRITES | {
    Placed.write_elements: 20,
    Placed.update_corner: 10,
    Placed.write_words: 5,
    Placed.sort_in_place: 3,
    Placed.write_on_device: 6,
}


def generate_placed(random, rounds, omitted=frozenset()):
    large = random.random() < 0.03
    kinds = [
        {kind: weight for kind, weight in table.items() if kind not in omitted}
        for table in (PLACED_READS, PLACED_WRITES, OTHERS)
    ]
    return write_rounds(Placed, random, large, rounds, kinds)
