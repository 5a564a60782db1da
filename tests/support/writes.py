"""In-place writes that compilers have wrongly deferred, fused or reordered.

Each case takes a NumPy-like module. What NumPy returns, or the type it raises, is the right answer.
"""

import numpy as np
from faults import scrambled


def case_patched_copy_outlives_cleared_source(xp):
    """A copy with a few changes taking over its source's memory, which is then cleared."""
    grid, patch = scrambled(xp, 61, 67), -scrambled(xp, 9, 67)
    banded = grid.copy()
    banded[20:29] = patch
    unchanged = grid.copy()
    unchanged[:, 5] = grid[:, 5]
    grid[xp.asarray([3, 40])] = 5000
    between = grid.copy()
    xp.clip(grid, 100, 200, out=grid)
    clipped_total = grid.sum()
    grid.fill(0)
    return grid, between, unchanged, banded, clipped_total


def case_protective_copy_is_kept(xp):
    """The copy that makes a shift or a swap safe being dropped as redundant."""
    down, left, halves = scrambled(xp, 59, 71), scrambled(xp, 59, 71), scrambled(xp, 4100)
    down[2:] = down[:-2].copy()
    saved = left[:, 3:].copy()
    left[:, -3:] = -1
    left[:, :-3] = saved
    front = halves[:2050].copy()
    halves[:2050] = halves[2050:]
    halves[2050:] = front
    return down, left, halves, front


def case_scatter_then_add_mirror_image(xp):
    """An update that reads its target backwards going wrong once a scatter comes before it."""
    a = scrambled(xp, 64, 64)
    a[xp.arange(64) * 5 % 64] = a * 3
    a += a[::-1]
    a[:, xp.arange(0, 64, 3)] -= 17
    a -= 2 * xp.flip(a, axis=1)
    a[...] = a.T + xp.arange(64)
    return a


def case_reinterpreted_read_precedes_write(xp):
    """A read through a view of another dtype not being ordered with writes to the same bytes."""
    words = scrambled(xp, 48, 50, dtype=np.int32)
    halves = words.view(np.int16) * 3
    halves += 9
    words[:, 10:31] = -70_000
    doubled = words * 2
    words.view(np.uint8)[:, 1::4] = 1
    words += 1
    return halves.view(np.int32), doubled, words


def case_neutral_operation_gives_new_array(xp):
    """x + 0, x * 1 and their like being simplified to x, so that a write reaches both."""
    x = scrambled(xp, 45, 70, dtype=np.float64)
    twins = [
        x + 0,
        x * 1,
        x / 1.0,
        x**1,
        +x,
        x.astype(np.float64),
        xp.roll(x, 0),
        xp.pad(x, 0),
        xp.concatenate([x]),
        xp.tile(x, 1),
        xp.where(True, x, 0.0),
        x[None].sum(axis=0),
        x * 1,
        x * 1,
    ]
    for k, twin in enumerate(twins[:-1]):
        twin[k::2] -= k + 1
    x[:, ::3] = 0.5
    return (x, *twins)


def case_repeated_index_update_reads_old_values(xp):
    """The gather in a[i] += a[j] being fused with the scatter, and seeing its writes."""
    a, b = scrambled(xp, 3001), scrambled(xp, 3001)
    repeated = xp.arange(5000) * 3 % 700
    a[repeated] += a[repeated]
    a[repeated] += a[repeated + 1]
    xp.add.at(b, repeated, b[repeated + 2] * 2)
    links = (xp.arange(3001) * 7 + 1) % 3001
    links[links] = xp.arange(3001)
    links[...] = links[links]
    return a, b, links


def case_piecewise_fill_finishes_before_reduction(xp):
    """A reduction running before all the strided writes that build its input, or after the next."""
    field, weights = scrambled(xp, 22, 25), scrambled(xp, 20, 23, 3, 3) % 7
    windows, result = xp.empty((20, 23, 3, 3), dtype=np.int64), xp.zeros((2, 20, 23))
    for sweep in range(2):
        for i in range(3):
            for j in range(3):
                windows[:, :, i, j] = field[i : i + 20, j : j + 23]
        result[sweep] = (windows * weights).sum(axis=(2, 3))
        field[1:-1, 1:-1] = result[sweep] % 101
    return result, field


def case_second_update_reads_neighbours_of_first(xp):
    """Two updates of one length being merged though the second reads the first's neighbours."""
    e, h = scrambled(xp, 4099), scrambled(xp, 4099) % 13
    for _ in range(5):
        h[:-1] += e[1:] - e[:-1]
        e[1:] += h[1:] - h[:-1]
        e[0] = e[-1]
    board = scrambled(xp, 4099)
    for _ in range(3):
        board[1:-1:2] = board[:-2:2] - board[2::2]
        board[2::2] = board[1:-1:2] + board[:-2:2]
    return e, h, board


def case_small_operand_updated_beside_its_broadcast(xp):
    """A counter being advanced by the kernel whose other threads still read it."""
    data = scrambled(xp, 70, 60)
    counter, offsets = xp.zeros(1, dtype=np.int64), scrambled(xp, 60)
    seen = []
    for _ in range(3):
        counter += 1
        seen.append(data * counter + offsets)
        data += counter
        offsets *= -2
        counter *= 3
    return (*seen[::-1], data, offsets, counter)


def case_masked_writes_keep_dtype_and_mask(xp):
    """A masked write being turned into a select that promotes, or that recomputes its mask."""
    a = scrambled(xp, 64, 65, dtype=np.int16)
    high = a > 600
    a[high] = 7.9
    a[~high] += 700
    a[a > 1500] = -3
    xp.copyto(a, a[::-1], where=high)
    xp.subtract(a, a[:, ::-1], out=a, where=a % 2 == 1)
    flags = a > 800
    flags[flags[::-1].copy()] = False
    return a, high, flags
