"""Expressions that reach the kernels for bytes and for layers, written for NumPy and gpuarr."""

import numpy as np

BYTE_DTYPES = ["u1", "i1", "?"]

UNARY = ["invert", "logical_not"]
BINARY = """add subtract multiply maximum minimum bitwise_and bitwise_or bitwise_xor logical_and
    logical_or logical_xor equal not_equal less less_equal greater greater_equal""".split()


def all_pairs(dtype):
    """Two arrays with every pair of bytes. The order makes neighbours in a word differ."""
    order = np.random.default_rng(0).permutation(2**16)
    return [half.astype("u1").view(dtype) for half in divmod(order, 256)]


def every_op(xp, x, y):
    """The results as bytes, to be stacked."""
    names = [name for name in BINARY if name != "subtract" or x.dtype != bool]
    results = [getattr(xp, name)(x, y) for name in names] + [getattr(xp, name)(x) for name in UNARY]
    return [*results, xp.where(x.astype(bool), y, x)]


def sums_of_bools(xp, x, y):
    """Ops whose operands are known to be small, up to where they are no longer."""
    one, other = (x > y).astype("u1"), x.astype(bool).astype("u1")
    doubled = [one + other]
    for _ in range(7):
        doubled.append(doubled[-1] + doubled[-1])
    two, to_64, to_128, wrapped = doubled[0], *doubled[5:]
    y = y.astype("u1")
    return [
        two * y, one * y, y * other, two == 2, to_64 == y, to_128 == 128, to_128.astype(bool),
        wrapped, (to_128 + to_64 + two).astype("i1") < 0, (to_64 | two) + to_128 + one,
        (to_64 ^ two) + (to_128 & y), xp.where(x < y.astype(x.dtype), to_128, one) + to_128,
    ]  # fmt: skip


def stacked(xp, results):
    """One array, so that one kernel computes all."""
    return xp.stack([result.astype("u1") for result in results])


def shifted(xp, a):
    """Each neighbour counts in another way, so none can stand for another."""
    far_left, left, middle, right, far_right = (a[..., i : a.shape[-1] - 4 + i] for i in range(5))
    return ((far_left ^ left) + middle | (right > far_right)) ^ far_right


def layers(xp, x, count):
    return xp.stack([x + x.dtype.type(layer) for layer in range(count)], axis=-1)
