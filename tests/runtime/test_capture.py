"""`capture` records a function, and a call of the graph gives what the function would."""

import gc
import re
import shutil
import threading
import weakref
from collections import namedtuple

import numpy as np
import pytest
from support import assert_close, assert_same, counted, sample

import gpuarr as ga

pytestmark = pytest.mark.standin


def drawn(graph):
    """Each task's label, and the edges between tasks' numbers."""
    dot = graph.to_dot()
    edges = {(int(a), int(b)) for a, b in re.findall(r"task(\d+) -> task(\d+)", dot)}
    return re.findall(r'task\d+ \[label="([^"]*)"', dot), edges


def vector(seed=0, dtype="f8", count=6):
    return sample(count, dtype, seed)


def test_two_uploads_feed_a_product_and_a_download():
    a, b = sample((10, 10), "i4"), sample((10, 10), "i4", 1)
    graph = ga.capture(lambda a, b: ga.asnumpy(ga.asarray(a) @ ga.asarray(b)), a, b)
    assert drawn(graph) == (["upload", "upload", "matmul", "download"], {(0, 2), (1, 2), (2, 3)})
    with counted() as used:
        first, second = graph(a, b), graph(b[::-1], a.T)
    assert type(first) is np.ndarray
    assert_same(first, a @ b)
    assert_same(second, b[::-1] @ a.T)
    assert (used["launches"], used["bytes_uploaded"], used["bytes_downloaded"]) == (2, 1600, 800)
    assert used["compiles"] == 0


def test_capturing_runs_nothing_and_changes_nothing():
    def step(x):
        x += total
        total[...] = x * 2

    total, x = ga.asarray(vector()), ga.asarray(vector(1))
    with counted() as used:
        graph = ga.capture(step, x)
    assert used["launches"] == 0
    assert_same(x, vector(1))
    assert_same(total, vector())
    assert graph(x) is None
    assert_same(x, vector() + vector(1))
    assert_same(total, (vector() + vector(1)) * 2)


def test_a_later_replay_leaves_earlier_results_and_readers_alone():
    def step(x):
        total[...] += x
        return total * 2, x[::2]

    total = ga.zeros(6)
    graph = ga.capture(step, ga.empty(6))
    results, readers = [], []
    for seed in range(3):
        readers.append(total + 1)
        results.append(graph(ga.asarray(vector(seed))))
    expected = np.zeros(6)
    for seed in range(3):
        assert_same(readers[seed], expected + 1)
        expected += vector(seed)
        assert_same(results[seed][0], expected * 2)
        assert_same(results[seed][1], vector(seed)[::2])


def test_results_that_share_memory_are_each_left_alone():
    def step(x):
        doubled = x * 2
        return doubled, doubled[::2], doubled

    graph = ga.capture(step, ga.empty(6))
    first, _ = graph(ga.asarray(vector())), graph(ga.asarray(vector(1)))
    for got, want in zip(first, step(vector()), strict=True):
        assert_same(got, want)


def test_a_returned_numpy_array_is_new_each_time():
    graph = ga.capture(lambda: np.zeros(2))
    graph()[0] = 1
    assert_same(graph(), np.zeros(2))


def test_a_graph_keeps_its_arrays_alive_and_sees_their_values():
    weights = ga.asarray(vector()) * 2
    offsets = ga.asarray(vector(1))
    graph = ga.capture(lambda held=offsets: weights + held)
    del offsets
    gc.collect()
    assert_same(graph(), vector() * 2 + vector(1))
    old = weights + 0
    weights[...] = weights[::-1]
    assert_same(graph(), vector()[::-1] * 2 + vector(1))
    assert_same(old, vector() * 2)


def test_a_graph_gives_its_memory_back():
    x = ga.asarray(vector())
    with counted() as used:
        graph = ga.capture(lambda x: ga.asnumpy((x + 1).sum()), x)
        graph(x)
        remains = weakref.ref(graph)
        del graph
    assert remains() is None, (
        "the graph is still referred to; under compute-sanitizer, which walks Python's frames,"
        " try --show-backtrace device"
    )
    assert used["bytes_in_use"] == 0


def test_a_float_is_a_parameter_and_promotes_like_one():
    def step(x, rate):
        return x - (-rate * 0.5 + 1) * x, ga.sqrt(rate), rate

    host = vector(dtype="f4")
    graph = ga.capture(step, ga.asarray(host), 0.1)
    for rate in (0.3, 7.0):
        moved, root, same = graph(ga.asarray(host), rate)
        assert_same(moved, host - (-rate * 0.5 + 1) * host)
        assert_same(root, np.sqrt(rate))
        assert same is rate


def test_replays_that_do_not_wait_each_get_their_own_parameters():
    total = ga.zeros(6)
    graph = ga.capture(lambda x, by: total.__iadd__(x * by), vector(), 1.0)
    for by in (1.0, 2.0, 4.0):
        assert graph(np.full(6, by), by) is total
    assert_same(total, np.full(6, 21.0))


def test_putmask_takes_a_float_argument_as_a_number():
    host = vector(dtype="f4")
    ga.capture(lambda x, value: ga.putmask(x, x > 0, value), host, 1.0)(host, 0.3)
    assert_same(host, np.where(vector() > 0, 0.3, vector(dtype="f4")))


@pytest.mark.gpu
def test_a_float_is_a_parameter_of_an_elementwise_kernel():
    scale = ga.ElementwiseKernel("T x, T by", "T z", "z = x * by", "scale")
    host = vector(dtype="f4")
    graph = ga.capture(scale, host, 1.0)
    assert_same(graph(host, 0.3), host * 0.3)


def test_a_host_argument_is_updated_in_place():
    def double(x, scale):
        x *= scale
        return x

    host = np.asfortranarray(sample((3, 4), "f8"))
    graph = ga.capture(double, host, np.float32(2))
    assert graph(host, np.float32(3)) is host
    assert_same(host, sample((3, 4), "f8") * 3)


def test_writes_to_an_uploaded_host_argument_stay_on_the_device():
    def step(x):
        whole, part = ga.asarray(x), ga.ascontiguousarray(x[2:])
        whole *= 2
        part[0] = 0
        return whole, part, x + 1

    host = vector()
    for got, want in zip(ga.capture(step, host)(host), step(vector()), strict=True):
        assert_same(got, want)
    assert_same(host, vector())


def test_a_copy_of_a_host_argument_is_one_upload():
    def step(x):
        part = x[2:].copy()
        ga.evaluate(part)
        return ga.asnumpy(part)

    graph = ga.capture(step, vector())
    assert drawn(graph) == (["upload", "download"], {(0, 1)})
    assert_same(graph(vector(1)), vector(1)[2:])


def test_a_download_may_go_into_a_host_argument():
    graph = ga.capture(lambda x, out: ga.asnumpy(x * 2, out=out), vector(), np.empty(6))
    out = np.zeros(6)
    assert graph(vector(1), out) is out
    assert_same(out, vector(1) * 2)


def test_draws_are_those_that_the_function_would_make():
    def draw(generator, scale):
        return generator.random(5, dtype="f4"), generator.normal(0, scale, 3)

    captured, plain = ga.random.default_rng(3), ga.random.default_rng(3)
    graph = ga.capture(lambda scale: draw(captured, scale), 1.0)
    for _ in range(2):
        for got, want in zip(graph(2.0), draw(plain, 2.0), strict=True):
            assert_same(got, ga.asnumpy(want))
    with pytest.raises(ValueError, match="non-negative"):
        graph(-1.0)


def test_a_generator_that_the_function_seeds_repeats():
    graph = ga.capture(lambda: ga.random.default_rng(5).random(4))
    for _ in range(2):
        assert_same(graph(), ga.asnumpy(ga.random.default_rng(5).random(4)))


@pytest.mark.parametrize("engine", [np.random.PCG64, ga.random.XORWOW])
def test_generators_that_cannot_draw_afresh_are_refused(engine):
    generator = ga.random.Generator(engine(1))
    with pytest.raises(ValueError, match="cannot draw"):
        ga.capture(lambda: generator.random(4))


def test_library_products_and_reductions_side_by_side(library_products):
    def step(a, b):
        return (a @ b) @ a, b @ b, wide.sum(), (wide * 2).max()

    big = sample(40_000, "f8")
    wide = ga.asarray(big)
    a, b = sample((8, 8), "f8"), sample((8, 8), "f8", 1)
    graph = ga.capture(step, ga.asarray(a), ga.asarray(b))
    for a, b in ((a, b), (b, a)):  # noqa: B020
        wanted = (a @ b) @ a, b @ b, big.sum(), big.max() * 2
        for got, want in zip(graph(ga.asarray(a), ga.asarray(b)), wanted, strict=True):
            assert_close(got, want, ulps=64)


def test_scans_and_sorts():
    graph = ga.capture(lambda x: ga.sort(x).cumsum(), vector(dtype="i8"))
    for seed in (1, 2):
        assert_same(graph(vector(seed, "i8")), np.sort(vector(seed, "i8")).cumsum())


def test_edges_follow_reads_and_writes():
    def step():
        first[...] = source + 1
        second[...] = source * 2
        source[...] = first - second
        first[...] = abs(source)

    source, first, second = ga.asarray(vector()), ga.empty(6), ga.empty(6)
    graph = ga.capture(step)
    assert drawn(graph) == (["add", "multiply", "subtract", "absolute"], {(0, 2), (1, 2), (2, 3)})


def test_a_long_loop_reuses_large_temporaries():
    def step(x):
        for _ in range(40):
            x = x + 1
            ga.evaluate(x)
        return x

    x = ga.zeros(1 << 20)
    with counted() as used:
        graph = ga.capture(step, x)
    assert used["peak_bytes"] < 12 * x.nbytes
    assert drawn(graph)[1] == {(task, task + 1) for task in range(39)}


def test_host_data_in_the_function_is_a_constant():
    def step(x):
        total = ga.asarray([1.0, 2.0, 3.0])
        total[1:] += x[:2]
        return total

    graph = ga.capture(step, vector())
    for seed in range(2):
        assert_same(graph(vector(seed)), np.array([1.0, 2, 3]) + np.r_[0, vector(seed)[:2]])


def test_a_bad_index_raises_in_its_replay_and_writes_nothing():
    def step(places):
        table[places] = -1.0
        return table[places[0]], table[places]

    table = ga.asarray(vector())
    graph = ga.capture(step, np.array([0, 1]))
    with pytest.raises(IndexError, match="axis 0 with size 6"):
        graph(np.array([2, 6]))
    assert_same(table, vector())
    assert_same(graph(np.array([2, -1]))[1], np.full(2, -1.0))
    assert_same(table, np.where(np.isin(np.arange(6), (2, 5)), -1, vector()))


def test_a_negative_integer_power_raises_in_its_replay():
    graph = ga.capture(lambda n: 2**n, np.array([1, 2]))
    with pytest.raises(ValueError, match="negative integer powers"):
        graph(np.array([1, -2]))
    assert_same(graph(np.array([3, 4])), np.array([8, 16]))


def test_results_keep_their_structure():
    Pair = namedtuple("Pair", "total rest")
    out = np.empty(6)

    def step(x, count):
        return {"pair": Pair(x.sum(), [count, None]), "out": x.get(out), "none": ga.asnumpy(x[:0])}

    result = ga.capture(step, vector(), 3)(vector(1), 3)
    assert_close(result["pair"].total, vector(1).sum())
    assert hash(result["pair"].total) == hash(float(result["pair"].total))
    assert result["pair"].rest == [3, None]
    assert result["out"] is out
    assert_same(out, vector(1))
    assert result["none"].shape == (0,)


@pytest.mark.parametrize(
    "read",
    [
        lambda x: float(x[0]),
        lambda x: x[x > 0],
        lambda x: 1 if x.sum() > 0 else 0,
        lambda x: np.asarray(x),
        lambda x: ga.asnumpy(x).sum(),
        lambda x: ga.asnumpy(x) + 1,
        lambda x: ga.synchronize(),
        lambda x: ga.capture(lambda: None),
        lambda x: np.from_dlpack(x),
        lambda x: x.get(np.empty(6)).sum(),
    ],
    ids=range(10),
)
def test_reading_a_value_is_refused_and_leaves_the_device_usable(read):
    x = ga.asarray(vector())
    with pytest.raises(ValueError, match="being captured"):
        ga.capture(read, x)
    assert_same(x + 1, vector() + 1)


def test_an_array_that_escapes_has_no_value():
    def fail(x):
        raise KeyError(x + 1)

    with pytest.raises(KeyError) as caught:
        ga.capture(fail, vector())
    ga.synchronize()
    with pytest.raises(ValueError, match="has no value"):
        caught.value.args[0] + 1


def test_other_arguments_are_refused():
    graph = ga.capture(lambda x, n: x * n, ga.asarray(vector()), 2)
    for x, n in ((ga.zeros(7), 2), (ga.zeros(6, "f4"), 2), (vector(), 2), (ga.zeros(6), 3)):
        with pytest.raises(ValueError, match="as when it was captured"):
            graph(x, n)
    with pytest.raises(TypeError, match="takes 2 arguments"):
        graph()
    with pytest.raises(TypeError, match="list"):
        ga.capture(len, [ga.zeros(2)])
    assert_same(graph(ga.asarray(vector()), 2), vector() * 2)


def test_written_arguments_must_be_writable_and_apart():
    def step(x, y):
        x += y + shared

    shared, x = ga.ones(6), ga.zeros(6)
    graph = ga.capture(step, x, ga.ones(6))
    for arguments in ((x, x[::-1]), (shared, x)):
        with pytest.raises(ValueError, match="shares? memory"):
            graph(*arguments)
    with pytest.raises(ValueError, match="read-only"):
        graph(ga.broadcast_to(x[:1], 6), shared)
    graph(x, shared)
    assert_same(x, np.full(6, 2.0))


def test_other_threads_wait_for_the_capture():
    x = ga.asarray(vector())
    totals = []
    other = threading.Thread(target=lambda: totals.append(ga.asnumpy(x + 1)))

    def step():
        other.start()
        other.join(0.02)
        return x + 1

    graph = ga.capture(step)
    other.join()
    assert_same(totals[0], vector() + 1)
    assert drawn(graph)[0] == ["add"]


def test_a_failed_capture_changes_nothing():
    def step():
        total[...] += pending
        pending[0] = 7
        raise KeyError

    total = ga.asarray(vector())
    pending, reader = total * 2, total + 1
    with pytest.raises(KeyError):
        ga.capture(step)
    for got, want in ((total, vector()), (pending, vector() * 2), (reader, vector() + 1)):
        assert_same(got, want)


def test_a_graph_may_be_dropped_while_another_is_captured():
    def step():
        gc.collect()
        total[...] += result

    total = ga.asarray(vector())
    graphs = [ga.capture(lambda: total * 2)]
    result, remains = graphs[0](), weakref.ref(graphs[0])
    graphs.append(graphs)  # only the collector can free it
    del graphs
    ga.capture(step)()
    assert remains() is None
    assert_same(total, vector() + vector() * 2)


def test_names_stay_text_in_a_drawing():
    def step():
        return None

    step.__name__ = 'a"]; b -> c; \\N <i>&lt;\n'
    graph = ga.capture(step)
    assert 'label="a\\"]; b -> c; \\\\N <i>&amp;lt; ";' in graph.to_dot()
    if shutil.which("dot"):
        assert "\\N &lt;i&gt;&amp;lt;" in graph._repr_svg_()
    else:
        assert graph._repr_svg_() is None


def test_a_float_argument_starts_a_reduction():
    host = vector(dtype="f4")
    graph = ga.capture(lambda x, start: (x.sum(initial=start), x.max(initial=start)), host, 1.0)
    total, largest = graph(host, 1000.5)
    assert_close(total, host.sum(initial=1000.5))
    assert_same(largest, host.max(initial=1000.5))


def test_a_returned_view_of_an_argument_swallows_no_write():
    graph = ga.capture(lambda x: x[::-2], ga.zeros(6))
    x = ga.arange(6.0)
    graph(x)[0] = -1
    assert_same(x, np.array([0.0, 1, 2, 3, 4, -1]))
    copy = graph(ga.arange(12.0)[::2])
    assert_same(copy, np.arange(12.0)[::2][::-2])
    with pytest.raises(ValueError, match="read-only"):
        copy[0] = -1


def test_an_array_in_place_of_a_scalar_is_written():
    def step(x):
        x += 1

    cell = np.array(1.0)
    ga.capture(step, np.float64(0))(cell)
    assert cell == 2


def test_a_matrix_is_refused():
    with pytest.raises(ValueError, match="plain NumPy array"):
        ga.capture(lambda x: x * x, np.eye(2).view(np.matrix))


def test_a_replay_without_memory_changes_nothing():
    def step(a, b):
        a += 1 + rng.random()
        b += 1
        total[...] += 1

    rng, total = ga.random.default_rng(1), ga.asarray(np.zeros(4096))
    graph = ga.capture(step, ga.zeros(4096), ga.zeros(4096))
    outcomes = set()
    for spare in range(1, 120_000, 16384):
        a, b = ga.asarray(np.zeros(4096)), ga.asarray(np.zeros(4096))
        readers, before = (b * 2, total * 2), (rng.bit_generator.state, ga.asnumpy(total))
        ga.set_memory_limit(ga.stats()["bytes_in_use"] + spare)
        try:
            graph(a, b)
            steps = 1
        except MemoryError:
            steps = 0
        finally:
            ga.set_memory_limit(None)
        outcomes.add(steps)
        assert (int(a[0]), b[0], total[0]) == (steps, steps, before[1][0] + steps)
        assert (rng.bit_generator.state != before[0]) == steps
        assert_same(readers[0], np.zeros(4096))
        del a, b, readers
    assert outcomes == {0, 1}


def test_a_write_through_ravel_follows_the_memory_order():
    def step(x):
        x.ravel()[0] = 1

    graph = ga.capture(step, np.zeros((2, 3), order="F"))
    for order in "CF":
        got, want = np.zeros((2, 3), order=order), np.zeros((2, 3), order=order)
        graph(got), step(want)
        assert_same(got, want)


@pytest.mark.parametrize("derive", [lambda rate: round(rate, 2), lambda rate: divmod(rate, 2)[1]])
def test_numbers_made_of_a_float_argument_promote_like_floats(derive):
    host = vector(dtype="f4")
    graph = ga.capture(lambda x, rate: x * derive(rate), host, 1.0)
    assert_same(graph(host, 2.675), host * derive(2.675))
