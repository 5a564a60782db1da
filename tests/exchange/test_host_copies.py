"""Copies between host and device never pass for what they are not: views, or other bytes."""

import array
import io
import pickle
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from oracle import agree
from support import assert_same, counted, sample

import gpuarr as ga

VIEWS = """a; a.T; a[:, ::2]; a[::-1]; a[::-2, ::-3]; a[:, 1]; a[3:4]; a[:, None]; a[:0]
    a[5:, :2].T
    xp.broadcast_to(a[:, 1], (2, len(a))); xp.diagonal(a); (a * 1j).imag; (a + 1)[1::2, 2]
    (a[:, :1] - a[0])[:, 2]; xp.lib.stride_tricks.sliding_window_view(a[:, 0], 3)"""


@pytest.mark.parametrize("shape", [(8, 6), (300, 200)])
@pytest.mark.parametrize("code", VIEWS.replace("\n", ";").split(";"))
def test_an_export_has_the_views_strides(code, shape):
    host = sample(shape, float)
    want = eval(code, {"xp": np, "a": host})
    for export in (np.asarray, lambda x: x.__array__()):
        view = eval(code, {"xp": ga, "a": ga.asarray(host)})
        got = export(view)
        assert got.strides == view.strides
        assert not got.flags.writeable
        assert_same(got, want)


@pytest.mark.standin
@pytest.mark.on_device
def test_exports_of_columns_share_pages_and_stay_snapshots():
    host = sample((400, 50), float)
    x = ga.asarray(host)
    with counted() as count:
        columns = [np.asarray(x[:, j]) for j in range(50)]
    assert count["bytes_downloaded"] == host.nbytes
    assert np.may_share_memory(columns[0], columns[49])
    for step, write in enumerate(("x += 1", "x[[0, 1]] = 7", "x.sort(0)")):
        before = np.asarray(x[:, step])
        kept = before.copy()
        exec(write, {"x": x})
        assert_same(np.asarray(x[:, step]), x[:, step].get())
        assert_same(before, kept)
    assert_same(np.stack(columns, 1), host)


VIEW_FUNCTIONS = """xp.ravel(h); xp.reshape(h, -1); xp.transpose(h); xp.swapaxes(h, 0, 1)
    xp.squeeze(h); xp.real(h); xp.moveaxis(h, 0, 1); xp.expand_dims(h, 0); xp.flip(h); xp.rot90(h)
    xp.matrix_transpose(h); xp.rollaxis(h, 1); xp.atleast_3d(h); xp.split(h, 2)[0]
    xp.hsplit(h, 2)[0]; xp.array_split(h, 2)[0]; xp.unstack(h)[0]; xp.trim_zeros(h[0])
    xp.broadcast_arrays(h, 1)[0]; xp.real_if_close(h); xp.lib.stride_tricks.as_strided(h)
    xp.frombuffer(h); xp.ndarray(2, buffer=h); xp.asarray(h.data); xp.einsum("ii->i", h)
    xp.diff(h, 0); xp.linalg.matrix_power(h, 1); xp.ix_(h[0])[0]"""


@pytest.mark.parametrize("code", VIEW_FUNCTIONS.replace("\n", ";").split(";"))
def test_a_view_of_a_host_array_refuses_writes_while_that_lives(code):
    scope = {"xp": ga, "h": np.ones((2, 2))}
    view = eval(code, scope)
    assert not view.flags.writeable
    for write in ("x[...] = 0", "x[::-1] += 1", "xp.copyto(x, 0)", "x.T.fill(0)", "x.sort()"):
        with pytest.raises(ValueError, match="read-only: it is a copy of host memory"):
            exec(write, {"xp": ga, "x": view})
    with pytest.raises(ValueError, match="WRITEABLE"):
        view.flags.writeable = True
    view.copy()[...] = 0
    if "einsum" not in code:
        del scope["h"]
        view[...] = 0
        assert not view.any()


def test_what_numpy_copies_or_nobody_sees_is_writable():
    host = np.ones((4, 4))
    for x in (
        ga.asarray(host),
        ga.ravel(host[:, :2]),
        ga.reshape(host.T, -1),
        ga.reshape(host, -1, copy=True),
        ga.transpose([[1.0, 2.0]]),
        ga.frombuffer(bytearray(8)),
        ga.frombuffer(bytes(8)),
        ga.asarray(array.array("d", [1])),
    ):
        x[0] = 5
    with pytest.raises(ValueError, match="upload it first"):
        ga.reshape(host, -1, copy=False)


def test_a_mapped_file_is_not_silently_left_unwritten(tmp_path):
    path = tmp_path / "x.npy"
    np.save(path, np.zeros(4))
    for convert in (ga.asarray, ga.asanyarray, ga.ascontiguousarray, ga.ravel):
        convert(np.load(path, "r+")[1:])[0] += 1
    assert np.load(path).tolist() == [0, 4, 0, 0]
    with pytest.raises(ValueError, match="copy of host memory"):
        ga.asarray(np.load(path, "r+"), device=ga.default_device())[0] = 1
    mapped = np.load(path, "r+")
    for x in (ga.array(mapped), ga.asarray(mapped, "f4"), ga.load(path, "c")):
        x[0] = 1
    for x in (ga.astype(mapped, float), ga.require(mapped, None, "OW")):
        x[0] = 1
    assert mapped[0] == 0
    ga.astype(mapped, float, copy=False)[2] = 2
    ga.require(mapped, None, "W")[3] = 3
    assert np.load(path).tolist() == [0, 4, 2, 3]


def test_exports_that_could_lose_writes_are_read_only():
    x = ga.zeros(4)
    for export in (np.ndarray(4, buffer=x), x.__array__(), np.asarray(x.flat)):
        assert not export.flags.writeable
    for copy in (np.array(x), np.array(x.flat), x.__array__(copy=True), x.__array__("f4")):
        assert copy.flags.writeable


@pytest.mark.parametrize(
    "code",
    """x.astype(t); ga.asarray(x, t); ga.array([1], t); ga.zeros(2, t); ga.full(2, 1, t)
    ga.empty_like(x, t); ga.arange(3, dtype=t); ga.linspace(0, 1, dtype=t); ga.eye(2, dtype=t)
    ga.fromiter([1], t); x.view(t); ga.concatenate([x], dtype=t)
    ga.identity(2, t); ga.ones(2, t)""".replace("\n", ";").split(";"),
)
def test_a_request_for_the_other_byte_order_gives_numpys_array(code):
    result = eval(code, {"ga": ga, "x": ga.ones(2, "f4"), "t": ">f4"})
    assert (type(result), result.dtype) == (np.ndarray, ">f4")


def test_data_in_the_other_byte_order_keeps_its_values_but_not_its_bytes(tmp_path):
    host = np.arange(1, 5, dtype=">u2")
    host.tofile(tmp_path / "x")
    native = host.astype("u2")
    for x in (ga.asarray(host), ga.frombuffer(host, ">u2"), ga.fromfile(tmp_path / "x", ">u2")):
        assert_same(x, native)
        assert_same(pickle.loads(pickle.dumps(x, 4)), native)
        assert_same(x.byteswap(), native.byteswap())
        assert x.copy().tobytes() == native.tobytes()
        for use in (x[1:].tobytes, lambda x=x: x.view("u1"), lambda x=x: x.tofile(tmp_path / "y")):
            with pytest.raises(TypeError, match="other byte order"):
                use()
        with pytest.raises(TypeError):
            io.BytesIO().write(x)


@pytest.mark.parametrize(
    "code",
    """xp.zeros_like(h); xp.concatenate([h, h]); xp.sort(h); xp.where(h > 1, h, 0); xp.cumsum(h)
    xp.clip(h, h[:1], 3); xp.take(xp.arange(9), h); xp.arange(9)[h[:1]]; xp.unique(h); xp.pad(h, 1)
    xp.full(4, h); xp.select([h > 1], [h]); xp.insert(h, 1, 2); xp.isin(h, h[:2]); xp.dot(h, h)
    xp.add.reduce(h); xp.append(h, h); xp.diag(h); xp.digitize(h, h); xp.median(h)
    """.strip()
    .replace("\n", ";")
    .split(";"),
)
def test_operands_in_the_other_byte_order(code):
    host = np.arange(1, 5, dtype=">i4")
    assert_same(eval(code, {"xp": ga, "h": host}), eval(code, {"xp": np, "h": host}))


@pytest.mark.parametrize("dtype", ["?", "i1", "u8", "f2", "f8", "c8"])
def test_equality_with_objects(dtype):
    a = np.array([0, 1, 3, 0.75, 0.1]).astype(dtype)
    for other in (
        *map(Fraction, (1, 0.75, "1/10", 10**400, -1)),
        *map(Decimal, (3, "0.75", "0.1", "NaN", "Infinity")),
        *(object(), None, "1", b"1"),
    ):
        agree("a == other, other != a", a=a, other=other)


def test_an_object_with_its_own_equality_is_asked_about_each_element():
    class Odd:
        def __eq__(self, number):
            return number % 2 == 1

    assert_same(ga.arange(3) == Odd(), np.arange(3) == Odd())


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize("code", ["a * m", "m * a", "(a + m) * a", "(m - a)[0]"])
def test_a_matrix_keeps_its_meaning(code):
    a, m = sample((2, 2), int), np.matrix([[0, -1], [1, 0]])
    got = eval(code, {"a": ga.asarray(a), "m": m})
    assert type(got) is np.matrix
    assert_same(got, eval(code, {"a": a, "m": m}))


@pytest.mark.parametrize("order", ["a", "a.T", "a.transpose(1, 0, 2)", "a[::-1, :, ::2]"])
def test_picks_lie_in_numpys_order(order):
    i, j = np.array([2, 0]), np.array([[0, 1, 2], [2, 2, 0]])
    keys = """i; :, i; ..., i; :, i, i; i, :, i; j; :, j; j.T; :, j.T; j.T, j.T, j.T; j.T, 0, 0
        i[:, None], i; 1, :, i; None, :, i; :1, :1, j.T; :, :, m; m; :, m; j, j.copy("F"), 0"""
    for key in keys.replace("\n", ";").split(";"):
        code = f"b = ({order})[:3, :3, :3]; m = xp.arange(3) > 0; b[{key}]"
        agree(code, a=sample((4, 5, 6), int), i=i, j=j)
