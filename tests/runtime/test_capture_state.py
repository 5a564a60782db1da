"""A graph follows the Python state that its function reads and changes, as plain calls do."""

import random
import textwrap
import threading

import numpy as np
import pytest
from support import assert_same, counted

import gpuarr as ga

PRELUDE = """
import collections, contextlib, contextvars, dataclasses, functools, itertools, random, types
import numpy as np
"""

# Each defines `step(x)`, and perhaps `change()`, which runs between the calls.
PROGRAMS = {
    "number": """
        rate = 0.5
        step = lambda x: x * rate
        def change(): global rate; rate += 1
    """,
    "sign of zero": """
        rate = 0.0
        step = lambda x: xp.copysign(x, rate)
        def change(): global rate; rate = -rate
    """,
    "cell": """
        def make(weights):
            def change(): nonlocal weights; weights = weights * 3
            return lambda x: x * weights, change
        step, change = make(xp.ones(3))
    """,
    "host array": """
        mask = np.ones(6)[::2]
        step = lambda x: x * mask
        def change(): mask[1] += 1
    """,
    "part of a host array": """
        table = np.ones((4, 3))
        step = lambda x: x * table[-1] + table[1:2][0] * table[1, 2]
        def change(): table[3, 0] += 1; table[1] *= 2
    """,
    "self": """
        class Base:
            bias = 1.0
            @property
            def twice(self): return 2 * self.rates["a"][0]
        class Model(Base):
            def __init__(self): self.rates = {"a": [1.0]}
            def __call__(self, x): return x * self.twice + self.bias
        step = Model()
        changes = iter(["step.rates['a'][0] = 3.0", "Base.bias = 2.0", "Model.bias = 3.0",
                        "step.bias = 4.0", "del step.bias"])
        def change(): exec(next(changes, ""))
    """,
    "slots": """
        @dataclasses.dataclass(slots=True)
        class Settings:
            rate: float
            def step(self, x):
                self.rate += 1
                return x * self.rate
        step = Settings(1.0).step
        def change(): step.__self__.rate *= 2
    """,
    "computed names": """
        settings = types.SimpleNamespace(rate0=1.0)
        step = lambda x: x * getattr(settings, f"rate{x.ndim - 1}")
        def change(): settings.rate0 += 1
    """,
    "whole containers": """
        rates = collections.OrderedDict(a=collections.deque([1.0]), b={2.0})
        step = lambda x: x * sum(map(sum, rates.values()))
        def change(): rates["a"].append(1.0); rates["b"].add(len(rates["a"]))
    """,
    "length": """
        items = []
        step = lambda x: x * len(items)
        def change(): items.append(None)
    """,
    "library mapping": """
        rates = collections.ChainMap({}, {"a": 1.0})
        step = lambda x: x * rates["a"]
        def change(): rates["a"] += 1
    """,
    "defaults": """
        def step(x, rates=[1.0], *, bias=0.0): return x * rates[0] + bias
        def change(): step.__defaults__[0][0] += 1; step.__kwdefaults__["bias"] += 1
    """,
    "partial": """
        step = functools.partial(lambda x, rates: x * rates[0], rates=[1.0])
        def change(): step.keywords["rates"][0] += 1
    """,
    "helpers": """
        rate = 1.0
        @contextlib.contextmanager
        def scaled(): yield inner()
        def inner(): return [rate for _ in "a"][0]
        def step(x):
            with scaled() as scale: return x * scale
        def change(): global rate; rate += 1
    """,
    "module": """
        settings = types.ModuleType("settings")
        settings.rate = 1.0
        step = lambda x: x * settings.rate
        def change(): settings.rate += 1
    """,
    "context variable": """
        rate = contextvars.ContextVar("rate", default=1.0)
        step = lambda x: x * rate.get()
        def change(): rate.set(rate.get() + 1)
    """,
    "swapped globals": """
        u, v = xp.ones(3), xp.zeros(3)
        def step(x):
            global u, v
            v[...] = u * 2 + x
            u, v = v, u
            return u + 0
    """,
    "swapped attributes": """
        grid = types.SimpleNamespace(u=xp.ones(3), v=xp.zeros(3))
        def step(x):
            grid.v[...] = grid.u * 2 + x
            grid.u, grid.v = grid.v, grid.u
            return grid.u + 0
    """,
    "rotated list": """
        grids = [xp.ones(3), xp.zeros(3), xp.ones(3)]
        def step(x):
            grids[2][...] = grids[0] * 2 + grids[1] + x
            grids.insert(0, grids.pop())
            return grids[0] + 0
    """,
    "counter": """
        counts, tally = {"steps": 0}, np.zeros(1)
        def step(x):
            counts["steps"] += 1
            tally[0] += 2
            step.calls = getattr(step, "calls", 0) + 1
            return x * counts["steps"] + tally[0] * step.calls
    """,
    "rebound result": """
        model = types.SimpleNamespace(weights=xp.ones(3))
        def step(x):
            model.weights = model.weights * 2 - x
            return model.weights
    """,
    "history": """
        history = []
        def step(x):
            history.append({"total": x * 2})
            return sum(entry["total"] for entry in history)
    """,
    "views of a new array": """
        model = types.SimpleNamespace()
        def step(x):
            if not hasattr(model, "whole"):
                model.whole = x * 2
                model.part = model.whole[:2]
            model.part += 1
            return model.whole + 0
    """,
    "iterator": """
        numbers = itertools.count()
        step = lambda x: x * next(numbers)
        def change(): next(numbers)
    """,
    "host draws": """
        rng, own = np.random.default_rng(1), random.Random(2)
        step = lambda x: x * rng.random(3) + own.random()
        def change(): rng.random()
    """,
    "global host draws": """
        np.random.seed(1), random.seed(2)
        step = lambda x: x * np.random.rand(3) + random.random()
    """,
    "seed": """
        xp.random.seed(1)
        step = lambda x: x + xp.random.rand(3)
        def change(): xp.random.seed(31)
    """,
    "seed in the function": """
        def step(x):
            xp.random.seed(31)
            return x + xp.random.rand(3)
        def change(): global drawn; drawn = xp.random.rand(3)
    """,
    "generator": """
        rng = xp.random.default_rng(1)
        start = rng.bit_generator.state
        step = lambda x: x + rng.random(3)
        changes = iter(["rng.bit_generator.state = start", "rng = xp.random.default_rng(2)"])
        def change(): exec(next(changes, ""), globals())
    """,
}


def run(program, wrap):
    names = {"xp": ga, "__name__": "program", "change": lambda: None}
    exec(PRELUDE + textwrap.dedent(program), names)
    x = ga.asarray([1.0, 2.0, 3.0])
    call = wrap(names["step"], x)
    results = []
    for number in range(12):
        results.append(call(x))
        if number % 2:
            names["change"]()
    return [ga.asnumpy(result) for result in [*results, names.get("drawn", x)]]


@pytest.fixture
def captures(monkeypatch):
    """One entry for each capture."""
    made, start = [], ga._core.Recording
    monkeypatch.setattr(ga._core, "Recording", lambda device: made.append(1) or start(device))
    return made


@pytest.mark.parametrize("name", PROGRAMS)
def test_replays_do_what_calls_do(name):
    wanted = run(PROGRAMS[name], lambda step, x: step)
    assert_same(np.array(run(PROGRAMS[name], ga.capture)), np.array(wanted))


@pytest.mark.standin
@pytest.mark.parametrize(("name", "count"), [("swapped globals", 2), ("rotated list", 3)])
def test_buffers_that_take_turns_settle(name, count, captures):
    run(PROGRAMS[name], ga.capture)
    assert len(captures) == count


def test_what_the_function_cannot_read_costs_no_capture(captures):
    class Model:
        def __init__(self):
            self.rate, self.steps, self.log = 2.0, 0, []

        def step(self, x):
            return x * self.rate * table[1] * rows[0] * settings["rate"] * len(rows) * rows.size

    model, table, rows, settings = Model(), [1.0] * 9, np.ones((9, 1)), {"rate": 1.0}
    graph = ga.capture(model.step, np.ones(1))
    for number in range(2, 5):
        model.steps += 1
        model.log.append(number)
        model.rate = float("2")
        table[number] = rows[number] = settings[number] = 0
        assert_same(graph(np.ones(1)), np.array([162.0]))
    assert len(captures) == 1


def test_a_function_that_stores_its_last_result_settles(captures):
    class Layer:
        def step(self, x):
            self.input, self.output = x, x * 2
            return self.output + self.input

    layer, outputs = Layer(), []
    graph = ga.capture(layer.step, ga.zeros(2))
    assert vars(layer) == {}
    for number in range(6):
        graph(x := ga.full(2, float(number)))
        assert layer.input is x
        outputs.append(layer.output)
    assert_same(ga.stack(outputs)[:, 0], np.arange(6.0) * 2)
    assert len(captures) == 2


def test_a_sum_of_float_arguments_stays_a_float():
    def step(dt):
        clock[0] += dt

    clock = [0.0]
    graph = ga.capture(step, 1.0)
    graph(0.5), graph(0.25)
    assert (type(clock[0]), clock[0]) == (float, 0.75)


def test_an_unseeded_generator_draws_afresh(captures):
    on_host = ga.capture(lambda: ga.asarray(np.random.default_rng().random()))
    assert len({float(on_host()) for _ in range(3)}) == 3
    captures.clear()
    on_device = ga.capture(lambda: ga.random.default_rng().random())
    assert len({float(on_device()) for _ in range(3)}) == 3
    assert len(captures) == 1


def test_a_failed_capture_leaves_python_state_alone():
    def step():
        log.append(random.random())
        raise KeyError

    log, state = [], random.getstate()
    with pytest.raises(KeyError):
        ga.capture(step)
    assert (log, random.getstate()) == ([], state)


def test_another_threads_change_during_a_capture_stands():
    def change():
        nonlocal rate
        rate = 3.0

    def step(x):
        scaled = x * rate
        if other.ident is None:
            other.start(), other.join()
        return scaled

    rate, other = 2.0, threading.Thread(target=change)
    graph = ga.capture(step, np.ones(1))
    assert rate == 3.0
    assert_same(graph(np.ones(1)), np.full(1, 3.0))


def test_capturing_at_every_call_warns_and_keeps_little():
    rate, x = 0, ga.asarray(np.ones(1000))
    graph = ga.capture(lambda: x * rate)
    with counted() as used, pytest.warns(RuntimeWarning, match="because of rate"):
        for rate in range(101):  # noqa: B007
            graph()
    assert used["bytes_in_use"] < 10 * x.nbytes


@pytest.mark.parametrize(
    "use",
    [
        lambda source, state: source.state,
        lambda source, state: setattr(source, "state", state),
        lambda source, state: source.spawn(1),
    ],
)
def test_only_draws_are_made_from_an_outer_generator(use):
    source = ga.random.Philox(1)
    state = source.state
    with pytest.raises(ValueError, match="between calls"):
        ga.capture(lambda: use(source, state))
    ga.capture(lambda: use(ga.random.Philox(1), state) and None)


def test_a_download_into_an_outer_array_is_no_change(captures):
    out = np.zeros(2)
    graph = ga.capture(lambda x: (x * 2).get(out), np.ones(2))
    for number in 1.0, 2.0, 3.0:
        assert_same(graph(np.full(2, number)), np.full(2, 2 * number))
    assert len(captures) == 1
    with pytest.raises(ValueError, match="download into out and also read it"):
        ga.capture(lambda x: (x + out).get(out), np.ones(2))


def test_a_written_host_argument_may_not_be_closed_over():
    mask = np.ones(2)
    graph = ga.capture(lambda x: x.__iadd__(1) * mask, np.ones(2))
    with pytest.raises(ValueError, match="shares memory"):
        graph(mask)


def test_outer_objects_are_returned_themselves():
    host, log = np.ones(2), []
    first, second = ga.capture(lambda: (host, log))()
    assert first is host
    assert second is log


def test_a_large_package_is_not_searched_but_its_objects_are_watched(captures):
    series = pytest.importorskip("pandas").Series([1.0, 2.0])
    graph = ga.capture(lambda x: x * series.to_numpy(), np.ones(2))
    for number in range(10):
        if number % 5 == 0:
            series.iloc[0] = number // 5
        assert_same(graph(np.ones(2)), np.array([number // 5, 2.0]))
    assert len(captures) < 6
