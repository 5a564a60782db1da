"""Work on what a mask selects needs no compaction, and counts each mask once."""

import numpy as np
import pytest
from costs import cost_of, whole_numbers
from support import assert_close, counted

import gpuarr as ga
from gpuarr import _core

pytestmark = pytest.mark.on_device

SHAPE = (40, 50)
COUNT_BYTES = 4


def scans(cost):
    return sum("scan" in name or "cumsum" in name for name in cost.names)


def write_back(xp, z, c):
    mask = z > 0
    z[mask] = z[mask] * z[mask] + c[mask]


def increment(xp, z, c):
    mask = z > 0
    c[mask] += 1
    z[mask] -= c[mask]


def mean(xp, z, c):
    return z[c > 0].mean()


def several_reductions(xp, z, c):
    mask = c > 0
    return z[mask].sum(), z[mask].max(), (z[mask] * c[mask]).min(), (z[mask] > -9).all()


def mean_of_rows(xp, z, c):
    return z[c[:, 0] > 0].mean(axis=0)


def update_rows(xp, z, c):
    mask = c[:, 0] > 0
    z[mask] = z[mask] * c[0] - c[mask]


@pytest.mark.standin
@pytest.mark.parametrize(
    "body", [write_back, increment, mean, several_reductions, mean_of_rows, update_rows]
)
def test_no_scan_and_one_count(body):
    z, c = whole_numbers(2, SHAPE)
    cost = cost_of(body, z, c, compare=assert_close)
    assert scans(cost) == 0
    assert cost.bytes_downloaded <= COUNT_BYTES + 4 * z.itemsize  # and the scalars returned
    assert cost.peak_bytes <= z.size + 1000  # the mask


def test_a_mask_is_counted_once_until_it_changes():
    (host,) = whole_numbers(1, SHAPE)
    x = ga.array(host)
    mask, want = x > 0, host > 0
    for row in range(3):
        with counted() as used:
            lengths = [len(x[mask]) for _ in range(3)]
        assert lengths == [want.sum()] * 3
        assert used["bytes_downloaded"] == COUNT_BYTES
        mask[row] = want[row] = True


@pytest.mark.standin
def test_a_selection_that_is_read_is_compacted_once():
    def body(xp, z, c):
        mask = c > 0
        return z[mask] * 2 + c[mask]

    assert scans(cost_of(body, *whole_numbers(2, SHAPE))) == 1


@pytest.mark.parametrize("count", [0, 1, 124, 125, 126, 1999, 2000])
def test_masks_from_empty_to_full(count):
    def body(xp, z, c, mask):
        z[mask] = z[mask] * c[mask]
        c[mask] += 1
        return z[mask], c[mask].sum()

    mask = np.random.default_rng(0).permutation(2000).reshape(SHAPE) < count
    cost_of(body, *whole_numbers(2, SHAPE), mask)


def test_costly_work_under_a_sparse_mask_is_on_its_elements_only():
    host = np.arange(20_000.0)
    mask = ga.array(host % 1000 == 0)
    with ga.profile() as profile:
        total = (ga.array(host)[mask] ** 0.3).sum(keepdims=True)
        assert_close(total, (host[::1000] ** 0.3).sum(keepdims=True))
    assert [each.bytes for each in profile.launches if "power" in each.name][-1] < 1000


@pytest.mark.standin
@pytest.mark.parametrize("body", [write_back, increment])
def test_a_masked_update_reads_nothing_back(body):
    assert cost_of(body, *whole_numbers(2, SHAPE)).bytes_downloaded == 0


@pytest.mark.standin
def test_a_masked_mean_reads_only_itself_back():
    cost = cost_of(mean, *whole_numbers(2, SHAPE), compare=assert_close)
    assert cost.bytes_downloaded == 8


class Tagged(ga.ndarray):
    pass


@pytest.mark.parametrize("count", [0, 1, 7])
@pytest.mark.parametrize(
    "use",
    [
        lambda xp, s: s.view(Tagged if xp is ga else np.ndarray).tolist(),
        lambda xp, s: (s.shape, s.size, s.nbytes),
        lambda xp, s: (s + xp.ones(1, "i8")).tolist(),
        lambda xp, s: int(s @ s),
        lambda xp, s: xp.add(s, 1, out=xp.zeros(len(s), "i8")).tolist(),
        lambda xp, s: xp.where(s > 2, s, -1).tolist(),
        lambda xp, s: xp.concatenate([s, s]).tolist(),
        lambda xp, s: memoryview(s).shape,
    ],
)
def test_each_first_use_of_a_selection_sees_its_length(use, count):
    host = np.arange(2000)
    assert use(ga, ga.array(host)[ga.array(host) < count]) == use(np, host[:count])


def test_a_sparse_selection_is_compacted_before_it_is_broadcast():
    def body(xp, x, row):
        return abs(x[x[:, 0] < 5] - row).sum(axis=1)

    cost = cost_of(body, np.arange(20_000.0)[:, None], np.arange(200.0))
    assert max(size for name, size in cost.kinds if "absolute" in name) < 4000


@pytest.mark.parametrize("read", [len, lambda s: s.shape[0], lambda s: len(s.tolist())])
def test_a_length_survives_a_failed_allocation(read):
    x = ga.array(np.arange(2000))
    with ga.profile():
        selected = x[x < 5]
        _core.fail_allocations(0, 1)
        try:
            length = read(selected)
        finally:
            _core.fail_allocations(0, 0)
    assert length == 5 and x.max() == 1999


def test_a_selection_s_dtype_takes_no_wait():
    x = ga.array(np.arange(2000))
    with counted() as used:
        selected = x[x < 5]
        assert (selected.dtype, selected.ndim, selected.device) == (x.dtype, 1, x.device)
    assert used["bytes_downloaded"] == 0


def test_only_a_selection_with_elements_refuses_a_negative_power():
    x = ga.arange(2000) + ga.array(1)
    assert (x[x < 0] ** -1).shape == (0,)
    with pytest.raises(ValueError, match="negative integer powers"):
        x[x > 9] ** -1


def test_a_selection_that_keeps_being_worked_on_is_compacted():
    def body(xp, x, mask):
        selected = x[mask]
        for _ in range(60):
            selected = xp.sin(selected) + 1
        return selected

    (host,) = whole_numbers(1, 20_000)
    cost = cost_of(body, host, np.arange(20_000) % 12 == 0, compare=assert_close)
    assert scans(cost) == 1
    assert cost.bytes < 5 * host.nbytes and cost.peak_bytes < host.nbytes


def test_a_selection_that_keeps_being_reduced_is_compacted():
    def body(xp, x, mask):
        selected = x[mask]
        return [selected.sum() for _ in range(60)]

    (host,) = whole_numbers(1, 20_000)
    cost = cost_of(body, host, np.arange(20_000) % 12 == 0)
    assert cost.bytes < 20 * host.nbytes


def test_a_few_long_rows_are_gathered():
    def body(xp, x, mask):
        return (x[mask] * 2).sum(axis=0)

    (host,) = whole_numbers(1, (400, 64))
    cost = cost_of(body, host, np.arange(400) % 10 == 0)
    assert cost.bytes < host.nbytes / 2


def source_changes(xp, z, c):
    selected = z[c > 0]
    z += 1
    z[0] = 0
    return selected, selected.sum()


def mask_changes(xp, z, c):
    mask = c > 0
    selected = z[mask]
    mask[...] = mask[::-1]
    z[mask] = selected
    return selected


def another_mask_of_the_same_count(xp, z, c):
    mask = c > 0
    other = mask[::-1].copy()
    z[mask] = z[other] + c[mask]


def selection_is_written(xp, z, c):
    selected = z[c > 0]
    earlier, view = selected * 1, selected[::2]
    selected += 1
    selected[3] = 50
    return selected, earlier, view


def mask_selects_from_itself(xp, z, c):
    mask = c > 0
    mask[mask] = z[mask] > 0
    return mask, z[mask]


def others_are_not_finite(xp, z, c):
    z[c <= 0] = np.nan
    z[c < -5] = np.inf
    selected = z[c > 0]
    return selected.sum(), selected.max(), selected.argmin(), (selected * 0 + 1).prod()


def others_would_divide_by_zero(xp, z, c):
    mask = c != 0
    z[mask] = z[mask] / c[mask]
    return z.astype("i4")[mask] // c.astype("i4")[mask]


def others_are_negative_powers(xp, z, c):
    mask = c >= 0
    return z.astype("i8")[mask] ** c.astype("i8")[mask]


@pytest.mark.parametrize(
    "body",
    [
        source_changes, mask_changes, another_mask_of_the_same_count, selection_is_written,
        mask_selects_from_itself, others_are_not_finite, others_would_divide_by_zero,
        others_are_negative_powers,
    ],
)  # fmt: skip
def test_a_selection_behaves_as_a_copy_of_its_elements(body):
    cost_of(body, *whole_numbers(2, SHAPE))
