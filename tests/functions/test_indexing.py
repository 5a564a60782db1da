"""Integer arrays, masks and bools in a key, for reading and writing."""

from random import Random

import numpy as np
import pytest
from oracle import LARGE, agree, agree_or_raise, both_raise, on_standin
from support import DTYPES, assert_same, counted, sample

import gpuarr as ga

CUBE = np.arange(60).reshape(3, 4, 5)


def draw_item(random, shape, block):
    """An item for the leading axes of `shape`, and how many it uses. A few are invalid."""
    rng = np.random.default_rng(random.getrandbits(32))
    kinds = ["bool", "none", "..."] + ["array", "array", "mask", "int", "slice"] * 3 * bool(shape)
    kind = random.choice(kinds)
    if kind in ("bool", "none", "..."):
        return {"bool": random.random() < 0.8, "none": None, "...": ...}[kind], 0
    if kind == "slice":
        return slice(random.choice([None, 1, -1]), None, random.choice([None, 2, -1])), 1
    if kind == "mask":
        used = random.randint(1, len(shape))
        return rng.random(shape[:used]) < 0.6, used
    reach = max(shape[0] + (random.random() < 0.05), 1)
    if kind == "int":
        return random.randrange(-reach, reach), 1
    own = [extent if random.random() < 0.8 else 1 for extent in block[random.randrange(2) :]]
    return np.asarray(rng.integers(-reach, reach, own or [1])), 1


def draw_key(random, shape):
    block = [random.choices([0, 1, 2, 3], [1, 4, 8, 8])[0] for _ in range(random.randint(1, 2))]
    items = []
    for _ in range(random.randint(1, 4)):
        item, used = draw_item(random, shape, block)
        items.append(item)
        shape = shape[random.randint(0, len(shape)) if item is ... else used :]
    return tuple(items)


def in_any_form(random, item):
    if not isinstance(item, np.ndarray) or random.random() < 0.2:
        return item
    return item.tolist() if item.size and random.random() < 0.2 else ga.asarray(item)


def draw_view(random):
    shape = [random.choices([0, 1, 3, 4], [1, 3, 12, 12])[0] for _ in range(random.randint(0, 4))]
    host = np.arange(np.prod(shape, dtype=int)).reshape(shape)
    view = random.choice([lambda x: x, lambda x: x.T, lambda x: x[..., None][::-1]])
    return view(host), view(ga.array(host))


def check_random_key(random):
    host, array = draw_view(random)
    key = draw_key(random, host.shape)
    ours = tuple(in_any_form(random, item) for item in key)
    try:
        wanted = host[key]
    except IndexError:
        with pytest.raises(IndexError):
            array[ours]
        with pytest.raises(IndexError):
            array[ours] = 0
        assert_same(array, host)
        return
    got = array[ours]
    shape = [n if random.random() < 0.8 else 1 for n in wanted.shape[random.randrange(3) :]]
    values = -1 - np.arange(np.prod(shape, dtype=int)).reshape(shape)
    wanted = wanted.copy()
    if not np.shares_memory(host[key], host):
        host[key] = values
        array[ours] = in_any_form(random, values)
    assert_same(got, wanted)
    assert_same(array, host)


@pytest.mark.parametrize("seed", [on_standin(0), *range(1, 4)])
def test_random_keys(seed):
    on_cpu = ga.default_device().kind == "cpu"
    for trial in range(500 if on_cpu else 6):
        try:
            check_random_key(Random(f"{seed}/{trial}"))
        except BaseException as error:
            error.add_note(f"in trial {trial}")
            raise


@pytest.mark.parametrize(
    "key",
    [
        "i", "[2, 0]", "[]", "range(2)", "(0, 1), (1, 2)", "i, :, i", "0, :, i", ":, 0, i",
        ":, i, ..., i", ":, i, None, i", "i[:, None], i", "i[0], i", "i[0], :, [1]", "a > 30",
        ":, a[0] > 99", "..., a[0] > 3", "True", "False", "a[0, 0, 0] == 0, 1", "np.True_, i",
        "[True, False, True], 1:, [0, 4]", "[], [9]", "[i[0], i[1]]",
    ],
)  # fmt: skip
def test_keys(key):
    index = np.array([2, -3, 2])
    agree(f"a[{key}].copy()", a=CUBE, i=index)
    agree(f"a[{key}] = -a[{key}][::-1]", a=CUBE, i=index)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_dtype(dtype):
    inputs = {"a": sample(9, dtype), "i": np.array([8, 0, -1, 3]), "v": sample(4, dtype, 1)}
    agree("b = a[i]; a[i] = v; b", **inputs)


@pytest.mark.parametrize("dtype", ["i1", "u1", "i4", "u8"])
def test_indices_of_any_integer_dtype(dtype):
    index = np.array([0, 127, -1, -100]).astype(dtype)
    agree("a[i], a[np.array(i.tolist(), i.dtype)]", a=np.arange(300.0), i=index)
    assert "index 127 is out" in both_raise("a[i]", a=np.arange(127.0), i=index)


@pytest.mark.parametrize("stray", [3, -4, 2**32, 2**63 - 1, -(2**63)])
@pytest.mark.parametrize("place", [ga.asarray, np.asarray], ids=["device", "host"])
def test_a_bad_index_raises_at_the_call_and_writes_nothing(stray, place):
    array = ga.zeros((5, 2, 3))
    key = (place([0, 1, 2]), 1, place([0, stray, 1]))
    message = f"^index {stray} is out of bounds for axis 2 with size 3$"
    with pytest.raises(IndexError, match=message):
        array[key]
    with pytest.raises(IndexError, match=message):
        array[key] = [1, 2, 3]
    assert not array.any()


@pytest.mark.parametrize(
    "code",
    [
        "a[xp.ones(2)]", "a[[0.5]]", "a[[0], 1.5]", "a[['x']]", "a[[0], [0], [0], [0]]",
        "a[..., [0], ...]", "a[[0, 1], [0, 1, 2]]", "a[[True, False]]", "a[a[0] > 0]", "a[[0], 4]",
        "a[[[0], [0, 1]]]", "a[[2**70]]", "a[:0][[0]]", "a[[3], :0]", "a[[0, 1]] = [1, 2, 3]",
        "a[[0]] = xp.ones((2, 4, 5))", "a[a > 0] = [1, 2]", "a[a > 0] = [[1]]", "a[[0]] = 1j",
        "a[[0]] = 2**70", "a[[0]] = np.nan", "a[a > 0] = 'x'", "a[a[..., 0] > 0] = [1, 2]",
        "xp.broadcast_to(a, a.shape)[[0]] = 1", "a.sum()[True] = 1", "del a[[0]]",
    ],
)  # fmt: skip
def test_errors(code):
    both_raise(code, a=CUBE)


@pytest.mark.parametrize("dtype", ["?", "u1", "f4", "c8"])
@pytest.mark.parametrize("value", ["2.7", "300", "np.int64(300)", "[1.5, 2]", "xp.ones(2) * 1.5"])
def test_values_are_cast(dtype, value):
    agree_or_raise(f"a[[0, 2]] = {value}", a=sample(3, dtype))
    agree_or_raise(f"a[xp.array([True, False, True])] = {value}", a=sample(3, dtype))


def test_dropping_an_imaginary_part_warns():
    array = ga.zeros(2)
    with pytest.warns(np.exceptions.ComplexWarning):
        array[[1]] = ga.asarray([2 + 1j])
    assert array.tolist() == [0, 2]


@pytest.mark.parametrize("bins", [on_standin(11), 50_000, 400_000])
def test_the_last_of_repeated_indices_wins(bins):
    index = np.random.default_rng(0).integers(-bins, bins, LARGE)
    agree("a[i] = xp.arange(i.size)", a=np.full(bins, -1), i=index)


@pytest.mark.parametrize(
    "view", [on_standin(".T"), "[::-1]", "[:, ::-1].T", ".ravel()[::-1]", ".transpose(1, 2, 0)"]
)
@pytest.mark.parametrize(
    "code",
    [
        "a[0, 0][i{0}] = v{0}",
        "a[0, i{0}, j{0}] = v{0}",
        "a[:1, j{0}, i{0}] = v{0}.copy()",
        "a[0, i{0}, j{0}] = v{0}[..., :1]",
        "a[i{0}, j{0}] = v{0}[..., None]",
    ],
)
def test_repeats_are_visited_in_numpys_order(code, view):
    i, j = np.random.default_rng(0).integers(-2, 2, (2, 3, 4, 5))
    values = np.arange(60.0).reshape(3, 4, 5)
    agree(code.format(view), a=np.zeros((2, 2, 2), "f4"), i=i.astype("i4"), j=j, v=values)


def test_repeats_along_an_axis_are_visited_in_numpys_order():
    code = "xp.put_along_axis(a, i[:, ::-1], v[:, ::-1], 1)"
    agree(code, a=np.zeros((3, 2)), i=CUBE[..., 0] % 2, v=CUBE[..., 1] * 1.0)


@pytest.mark.parametrize(
    "code",
    [
        "a[i[0, ::-1], i[0, ::-1]] = a[1, ::-1]",
        "a[i.T, i.T] = a.T",
        "a[a.T, i.T] = v.T",
        "xp.put_along_axis(a, i[:, ::-1], a[:, ::-1], 1)",
    ],
)
def test_repeats_whose_operands_overlap_the_target(code):
    values = np.array([[10, 20], [30, 40]])
    agree(code, a=np.array([[0, 1], [1, 0]]), i=np.zeros((2, 2), int), v=values)


@pytest.mark.parametrize("seed", range(8))
def test_operands_that_disagree_on_the_order_of_three_axes(seed):
    i = np.random.default_rng(seed).integers(0, 2, (4, 3, 5))
    j, values = np.zeros((5, 1, 4), int), np.arange(60.0).reshape(i.shape)
    agree("a[i.T, j] = v.T", a=np.zeros((2, 2)), i=i, j=j, v=values)


@pytest.mark.parametrize(
    "code",
    [
        "a[zero] = 5",
        "a[:, zero] += 5",
        "a[zero, zero] = 5",
        "a[zero, ..., None] = [[3], [4]]",
        "a[xp.array(0), xp.array([1, 1, 1])[::-1]] = xp.arange(3.0)[::-1]",
    ],
)
def test_an_index_without_axes_is_an_integer(code):
    agree("zero = np.array(0); " + code, a=np.zeros((2, 2)))


@pytest.mark.parametrize("zero", [np.array, ga.array], ids=["host", "device"])
def test_an_ellipsis_beside_an_index_without_axes_gives_an_array(zero):
    a = ga.arange(3)
    picked = a[zero(0), ...]
    assert type(picked) is ga.ndarray
    picked += 5
    assert (picked.tolist(), a.tolist()) == (5, [0, 1, 2])
    with pytest.raises(TypeError, match="cast"):
        a[zero(0), ...] += 1.5


def test_a_broadcast_index_has_no_say_in_the_layout():
    agree("a[i.T, xp.broadcast_to(-1, (2, 2))]", a=CUBE[0], i=np.array([[0, 1], [1, 2]]))


def test_the_last_wins_when_no_table_would_fit():
    target = np.zeros((2**22 + 1, 2), "i1")  # more rows than SMALL_TABLE in index_arrays.c
    index = np.array([[900, 3, 900], [3, 7, -100]])
    agree("a[i] = xp.arange(12).reshape(2, 3, 2)", a=target, i=index)


@pytest.mark.parametrize(
    "code",
    [
        on_standin("a[:] = a[i]"), on_standin("a[i] = a[::-1]"), "a[i] += a", "i[i] = i[::-1]",
        "b = a[i]; a += 1; i[:] = 0; b", "b = a * 2; a[i] = 0; b", "a[a > a[::-1]] = a[0]",
        "m = a > 0; a[m] = a[m][::-1]; m",
    ],
)  # fmt: skip
def test_overlap(code):
    agree(code, a=sample(20_011, "f8"), i=np.random.default_rng(0).permutation(20_011))


@pytest.mark.on_device
def test_a_gather_fuses_and_all_indices_are_checked_with_one_read():
    array, rows = ga.asarray(sample((50, 50), "f8")), ga.asarray(np.arange(LARGE) % 50)
    with counted() as checking:
        picked = array[rows, rows[::-1]]
    with counted() as summing:
        ga.wait(ga.exp(picked).sum())
    assert checking["bytes_downloaded"] == 1
    assert checking["peak_bytes"] < LARGE
    assert summing["launches"] == 1


@pytest.mark.on_device
def test_host_indices_and_masked_fills_read_nothing_back():
    array = ga.asarray(sample((6, 3), "f8"))
    with counted() as filling:
        array[array < 0] = 0
        ga.wait(array)
    with counted() as picking:
        array[[4, 1]] = array[[1, 4]]
        ga.wait(array)
    assert (filling["launches"], filling["bytes_downloaded"]) == (1, 0)
    assert picking["bytes_downloaded"] == 0


def test_a_large_mask():
    agree("a[a > 1], xp.where(a > 3)", a=sample(LARGE, "f4"))


@pytest.mark.gpu
@pytest.mark.standin
def test_operands_on_two_devices_are_refused():
    array, index = ga.zeros(3), ga.asarray([0, 1], device="cpu")
    for misuse in (lambda: array[index], lambda: array[index > 0], lambda: ga.take(array, index)):
        with pytest.raises(ValueError, match="different devices"):
            misuse()
    with pytest.raises(ValueError, match="different devices"):
        array[[0, 1]] = index
