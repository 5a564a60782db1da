"""What it costs to check index arrays and settle their repeats, and that no answer goes stale."""

import numpy as np
import pytest
from oracle import LARGE
from support import assert_same, budgets, counted, sample

import gpuarr as ga

pytestmark = pytest.mark.standin

SIZE = 5000


@pytest.fixture
def small_work():
    with budgets(small_size=2**14):
        yield


@pytest.fixture(params=[0, 2**14], ids=["device", "host"])
def either_side(request):
    with budgets(small_size=request.param):
        yield


def stored(array):
    """On the device alone."""
    with budgets(small_size=0):
        return ga.array(array)


def shuffled(size):
    return np.random.default_rng(size).permutation(size)


@pytest.mark.on_device
@pytest.mark.parametrize(
    "take", [ga.take, lambda x, i: ga.take_along_axis(x, i, 0), lambda x, i: x[i, ...]]
)
@pytest.mark.parametrize("lowest", [0, -SIZE])
def test_an_index_is_checked_once(take, lowest):
    values, index = sample(SIZE, "f8"), shuffled(SIZE) + lowest
    operands = stored(values), stored(index)
    for launches, reads in (2, 1), (1, 0):
        with counted() as growth:
            taken = ga.wait(take(*operands))
        assert (growth["launches"], growth["bytes_downloaded"]) == (launches, reads)
        assert_same(taken, values[index])


@pytest.mark.on_device
@pytest.mark.parametrize("put", [ga.put, lambda x, i, v: ga.put_along_axis(x, i, v, 0)])
def test_distinct_positions_come_to_be_written_in_one_launch(put):
    index, values = shuffled(SIZE), sample(SIZE, "f8")
    target, operands = stored(np.zeros(SIZE)), (stored(index), stored(values))
    for _ in range(3):
        with counted() as growth:
            put(target, *operands)
    assert (growth["launches"], growth["bytes_downloaded"]) == (1, 0)
    assert_same(target[index], values)


def by_element(index, value):
    index[5] = value


def by_slice(index, value):
    index[5:6] = value


def by_mask(index, value):
    index[ga.arange(len(index)) == 5] = value


def by_scatter(index, value):
    index[ga.asarray([5])] = value


def by_out(index, value):
    ga.add(index, (ga.arange(len(index)) == 5) * (value - index), out=index)


def by_replay(index, value):
    @ga.capture
    def write():
        index[5:6] = value

    write()


@pytest.mark.parametrize("change", [by_element, by_slice, by_mask, by_scatter, by_out, by_replay])
@pytest.mark.usefixtures("either_side")
def test_a_changed_index_is_checked_again(change):
    size = 50
    host_index, values = shuffled(size), np.arange(size) * 1.0
    index, source = ga.array(host_index), ga.array(values)
    target = ga.zeros(size)
    for value in host_index[5], host_index[-1], -1:
        change(index, int(value))
        host_index[5] = value
        want = np.zeros(size)
        want[host_index] = values
        for _ in range(3):
            target[...] = 0
            target[index] = source
            assert_same(target, want)
    change(index, size)
    with pytest.raises(IndexError, match=f"index {size} is out of bounds"):
        source[index]


@pytest.mark.on_device
def test_a_check_holds_only_for_its_elements_dtype_and_longer_axes():
    index, values = stored(np.array([200, 3, 7], "u1")), np.arange(300)
    array = ga.asarray(values)
    assert_same(array[:8][index[1:]], values[[3, 7]])
    assert_same(array[:201][index], values[[200, 3, 7]])
    assert_same(array[index], values[[200, 3, 7]])
    with pytest.raises(IndexError, match="index 200 is out of bounds"):
        array[:200][index]
    assert_same(array[index.view("i1")], values[[-56, 3, 7]])


@pytest.mark.on_device
def test_add_at_wraps_no_index_if_none_is_negative():
    index, weights = shuffled(2**15) % 100, np.ones(2**15)
    target, operands = ga.zeros(100), (stored(index), stored(weights))
    with ga.profile() as profile:
        ga.add.at(target, *operands)
    assert not any("less, add, where" in launch.name for launch in profile.launches)
    assert_same(target, np.bincount(index, weights))


@pytest.mark.gpu
@pytest.mark.usefixtures("small_work")
def test_small_indices_on_the_host_go_up_once_and_cost_no_wait():
    want, labels = sample((4096, 40), "f4"), shuffled(4096) % 40
    got, key = stored(want), (ga.arange(4096), ga.asarray(labels))
    for uploaded in labels.nbytes, 0:
        with counted() as growth:
            got[key] -= 1
        want[np.arange(4096), labels] -= 1
        assert (growth["bytes_uploaded"], growth["bytes_downloaded"]) == (uploaded, 0)
        assert growth["launches"] <= 2
    assert_same(got, want)


@pytest.mark.usefixtures("small_work")
@pytest.mark.parametrize("place", [ga.asarray, stored])
@pytest.mark.parametrize(
    "shapes", [[(9,), (9,)], [(4, 1), (3,)], [(1,), (90, 4), (4,)], [(500,)] * 3], ids=str
)
def test_the_last_of_repeats_wins_on_several_axes(place, shapes):
    rng = np.random.default_rng(1)
    want = np.zeros((6, 7, 4000), "i4")  # too large to be written on the host
    host_key = tuple(rng.integers(-6, 6, shape).astype("i2") for shape in shapes)
    got, key = stored(want), tuple(map(place, host_key))
    block = np.broadcast_shapes(*shapes)
    values = np.arange(np.prod(block), dtype="i4").reshape(block + (1,) * (3 - len(key)))
    got[key] = ga.asarray(values)
    want[host_key] = values
    assert_same(got, want)
    assert_same(got[key], want[host_key])


@pytest.mark.usefixtures("small_work")
@pytest.mark.parametrize("place", [ga.asarray, stored])
@pytest.mark.parametrize("stray", [7, -8, -(2**63), 2**63 - 1])
def test_a_stray_on_a_later_axis_is_named_and_nothing_is_written(place, stray):
    array = stored(np.zeros((LARGE // 7, 7), "i1"))
    with pytest.raises(IndexError, match=f"index {stray} is out of bounds for axis 1 with size 7"):
        array[place(np.array([0, 1])), place(np.array([0, stray]))] = 1
    assert not array.any()
