"""NumPy arrays that alias ours: each side sees the other's writes, as views of one array would."""

import gc
import threading

import numpy as np
import pytest
from support import assert_same, budgets, counted

import gpuarr as ga


def library_function(source):
    """The function `f` of a module that seems to be installed."""
    module = {"__name__": "plotting", "__file__": "site-packages/plotting.py", "np": np}
    exec(source, module)
    return module["f"]


def random_key(rng, shape):
    def part(extent):
        low, high = sorted(rng.integers(0, extent, 2))
        return slice(low, high + 1, rng.choice([1, 1, 2, 3]))

    return tuple(map(part, shape)) if rng.random() < 0.8 else (slice(None), slice(None))


def scatter(view, value):
    view[[0, -1], [0, -1]] = value


WRITES = [
    lambda view, value: view.__setitem__(..., value),
    lambda view, value: view.__iadd__(value),
    lambda view, value: view.__setitem__(..., view[::-1] + value),
    lambda view, value: view.__setitem__((0, 0), value),
    lambda view, value: view.__setitem__(view % 2 == 0, value),
    lambda view, value: view.sort(axis=0),
    scatter,
]


@pytest.mark.standin
@pytest.mark.parametrize("small_size", [0, 12, 10_000])
@pytest.mark.parametrize("seed", range(6))
def test_random_uses_of_both_sides(seed, small_size):
    rng = np.random.default_rng(seed)
    with budgets(small_size=small_size, page_shift=int(rng.choice([4, 6, 14]))):
        want = np.arange(180).reshape(12, 15)
        x = ga.asarray(want) * 1
        aliases, results = [], []
        for step in range(80):
            key, action = random_key(rng, want.shape), rng.integers(6)
            write = WRITES[rng.integers(len(WRITES))]
            if action == 0:
                aliases.append((x[key].T._alias(), want[key].T))
            elif action == 1 and aliases:
                del aliases[rng.integers(len(aliases))]
            elif action == 2 and aliases:
                for view in aliases[rng.integers(len(aliases))]:
                    write(view, step)
            elif action == 3:
                results.append((x[key] * 2 + x[key][::-1], want[key] * 2 + want[key][::-1]))
            else:
                write(x[key], step)
                write(want[key], step)
            for alias, expected in aliases:
                assert alias.tolist() == expected.tolist()
        for got, expected in [*results, (x, want)]:
            assert_same(got, expected)


def test_an_installed_library_gets_an_alias_and_the_user_a_snapshot():
    x = ga.zeros(3)
    theirs, ours = library_function("def f(x): return np.asarray(x)")(x), np.asarray(x)
    x += 1
    theirs[0] = 5
    assert (x.tolist(), theirs.tolist(), ours.tolist()) == ([5, 1, 1], [5, 1, 1], [0, 0, 0])


def test_an_alias_has_the_strides_and_the_writability_of_its_array():
    x = ga.broadcast_to(ga.arange(8.0)[::-2], (3, 4))
    assert (x._alias().strides, x._alias().flags.writeable) == (x.strides, False)
    assert x._alias().tolist() == x.tolist()


@pytest.mark.standin
def test_a_replay_reads_and_writes_an_aliased_array():
    x = ga.zeros(5)
    alias = x._alias()
    step = ga.capture(lambda: (x[:0] + 1, x.__iadd__(1)))
    for _ in range(3):
        step()
        alias[0] *= 2
    assert alias.tolist() == x.tolist() == [14, 3, 3, 3, 3]


@pytest.mark.on_device
@pytest.mark.parametrize("is_captured", [False, True])
def test_work_on_a_part_moves_only_that_part(is_captured):
    x = ga.zeros((64, 2048))
    _graph = ga.capture(lambda: x + 1) if is_captured else None
    alias = x._alias()
    with counted() as growth:
        x[3] += 1
    assert growth["bytes_uploaded"] == growth["bytes_downloaded"] == x[3].nbytes
    assert alias.sum() == 2048


@pytest.mark.on_device
def test_the_traffic_ends_with_the_alias():
    x = ga.zeros(100_000)
    x._alias()[0] = 1
    x += 1
    ga.wait(x)
    with counted() as growth:
        x += 1
        ga.wait(x)
    assert growth["bytes_uploaded"] == growth["bytes_downloaded"] == 0
    assert x[0] == 3


@pytest.mark.on_device
def test_an_alias_that_outlives_its_array_holds_no_device_memory():
    gc.collect()
    with counted() as growth:
        alias = (ga.arange(100_000) * 2)._alias()
    assert growth["bytes_in_use"] == 0
    assert alias[-1] == 199_998


def test_memory_is_not_shared_on_both_sides_at_once():
    x = ga.zeros(3)
    alias = x._alias()
    with pytest.raises(BufferError, match=r"x\.copy\(\)"):
        x.__dlpack__()
    alias[0] = 1
    del alias
    assert ga.from_dlpack(x).tolist() == [1, 0, 0]
    x.__dlpack__()
    assert not x._alias().flags.writeable


def test_a_write_spares_the_columns_that_another_thread_writes():
    x = ga.zeros((50_000, 2))
    theirs, ours = x._alias()[:, 0], x[:, 1]
    thread = threading.Thread(target=lambda: [np.add(theirs, 1, theirs) for _ in range(300)])
    thread.start()
    for _ in range(30):
        ours += 1
    thread.join()
    assert (x == ga.asarray([300, 30])).all()
