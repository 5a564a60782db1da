"""Bad input gets NumPy's type of exception and a message with the values, and harms nothing."""

import numpy as np
import pytest
from oracle import both_raise
from support import assert_same

import gpuarr as ga

A = np.arange(21.0).reshape(3, 7)


def assert_mentions(message, values):
    for value in values:
        assert value.replace(" ", "") in message.replace(" ", ""), message


@pytest.mark.parametrize(
    ("code", "values"),
    [
        ("a + a.T", ["(3, 7)", "(7, 3)"]),
        ("a < xp.ones(5)", ["(3, 7)", "(5,)"]),
        ("a * np.ones(5)", ["(3, 7)", "(5,)"]),
        ("a[0] += a", ["(7,)", "(3, 7)"]),
        ("a[...] = a.T", ["(7, 3)", "(3, 7)"]),
        ("a[0] = [1, 2]", ["(2,)", "(7,)"]),
        ("xp.exp(a, out=xp.ones(5))", ["(5,)", "(3, 7)"]),
        ("xp.where(a > 0, a, xp.ones(5))", ["(3, 7)", "(5,)"]),
        ("a @ a", ["7", "3"]),
        ("a.reshape(4, 5)", ["21", "(4, 5)"]),
        ("a.reshape(-1, 5)", ["21", "5"]),
        ("a.reshape(-1, -1)", []),
        ("a[:0].reshape(0, -1)", []),
        ("xp.broadcast_to(a, (3, 8))", ["(3, 7)", "(3, 8)"]),
        ("xp.broadcast_to(a, (7,))", ["(7,)"]),
        ("xp.broadcast_to(a, (-1, 3, 7))", ["negative"]),
        ("a.transpose(0)", []),
        ("a.transpose(0, 0)", []),
        ("a.transpose(0, 5)", ["5", "2"]),
        ("a[0].mT", []),
        ("a.sum(axis=9)", ["9", "2"]),
        ("xp.asarray([[1, 2], [3]])", []),
        ("bool(a)", ["ambiguous"]),
        ("float(a)", []),
    ],
)
def test_mismatched_shapes(code, values):
    assert_mentions(both_raise(code, a=A), values)


@pytest.mark.parametrize(
    ("code", "values"),
    [
        ("a[3]", ["3"]),
        ("a[0, -8]", ["-8", "7"]),
        ("a[5] = 1", ["5", "3"]),
        ("a[0, 0, 0]", ["2", "3"]),
        ("a[..., ...]", ["ellipsis"]),
        ("a[1.5]", []),
        ("a['x']", []),
        ("a[10**30]", []),
        ("a[a[0, 1]]", []),
        ("a[1.5:]", []),
        ("a[::0]", ["zero"]),
        ("del a[0]", []),
    ],
)
def test_bad_indices(code, values):
    assert_mentions(both_raise(code, a=A), values)


@pytest.mark.parametrize(
    ("code", "values"),
    [
        ("a & a", ["bitwise_and"]),
        ("-(a > 0)", ["bool"]),
        ("a += 1j", ["complex128", "float64"]),
        ("a.astype('i4', casting='safe')", ["float64", "int32", "safe"]),
        ("a.astype('nonsense')", ["nonsense"]),
        ("a.copy(order='Z')", ["Z"]),
        ("a.reshape(1.5)", []),
        ("xp.zeros(2.5)", []),
        ("xp.zeros(-3)", ["negative"]),
        ("xp.full(3, 300, 'u1')", ["300", "uint8"]),
        ("a.astype('i1') + 300", ["300", "int8"]),
    ],
)
def test_bad_types_and_arguments(code, values):
    assert_mentions(both_raise(code, a=A), values)


@pytest.mark.parametrize("device", ["tpu", "cuda:x", "cuda:-1", "cpu:3", ""])
def test_an_unknown_device_is_named(device):
    for call in (
        lambda: ga.Device(device),
        lambda: ga.zeros(3, device=device),
        lambda: ga.asarray(A, device=device),
        lambda: ga.asarray(A).to_device(device),
    ):
        with pytest.raises(ValueError, match=repr(device)):
            call()


def test_a_gpu_that_is_not_there_never_falls_back():
    with pytest.raises((ValueError, ga.DeviceError), match="cuda"):
        ga.zeros(3, device="cuda:63")


@pytest.mark.gpu
@pytest.mark.standin
@pytest.mark.parametrize(
    "code",
    [
        "a + b",
        "b < a",
        "a += b",
        "a @ b.T",
        "ga.where(a > 0, a, b)",
        "ga.add(a, a, out=b)",
        "ga.add(a, a, out=a, where=b > 0)",
        "a.sum(axis=0, out=b[0])",
        "a.sum(where=b > 0)",
        "ga.matmul(a, a.T, out=b[:, :3])",
        "a * b[0, 0, ...]",
    ],
)
def test_mixed_devices_are_both_named(code):
    a, b = ga.asarray(A), ga.asarray(A, device="cpu")
    with pytest.raises(ValueError, match="device") as caught:
        exec(code, {"ga": ga, "a": a, "b": b})
    assert_mentions(str(caught.value), [f"cuda:{a.device.index}", "cpu"])
    assert_same(a.get(), A)
    assert_same(b.get(), A)


@pytest.mark.parametrize(
    "code",
    [
        "xp.empty((2**40, 2**40))",
        "xp.zeros(2**62)",
        "xp.zeros(2**64)",
        "xp.ones((0, 2**62, 2**62))",
        "xp.arange(2**62)",
        "xp.broadcast_to(a, (2**40, 2**40, 3, 7))",
        "a.reshape(2**32, 2**32, 21)",
        "a[:0].reshape(0, 2**62, 2**62)",
        "x = xp.broadcast_to(a[0, 0], 2**40); x[:, None] + x",
        "x = xp.broadcast_to(a[0, 0], (2**40, 1)); x @ x.T",
        "xp.broadcast_to(a[0, 0] > 0, 2**62).astype(complex)",
    ],
)
def test_a_size_that_overflows(code):
    assert both_raise(code, a=A)


@pytest.mark.standin
@pytest.mark.parametrize(
    "code",
    [
        "ga.empty(2**47)",
        "ga.zeros(2**47)",
        "ga.arange(2**47)",
        "ga.wait(ga.broadcast_to(a[0, 0], 2**47) + 1)",
        "ga.wait(ga.broadcast_to(a[0, 0], 2**47).copy())",
    ],
)
def test_a_size_that_does_not_fit_gives_the_bytes(code):
    a = ga.asarray(A)
    pending = a + 1
    with pytest.raises(MemoryError, match="wanted 1.13 PB"):
        eval(code, {"ga": ga, "a": a})
    assert_same(pending.get(), A + 1)


@pytest.mark.parametrize(
    "code", ["a += a.T", "a += 1j", "a[...] = a.T", "a[0] = 'x'", "ga.add(a, a.T, out=a)"]
)
def test_a_refused_write_changes_nothing(code):
    a = ga.asarray(A)
    pending = a + 1
    with pytest.raises((TypeError, ValueError)):
        exec(code, {"ga": ga, "a": a})
    assert_same(a.get(), A)
    assert_same(pending.get(), A + 1)
