"""Calls that NumPy makes in our place: its other names and keywords, their writes and warnings."""

import ctypes
import importlib
import inspect
import mmap
import pickle

import numpy as np
import pytest
from oracle import LARGE
from support import assert_same, counted, run_python

import gpuarr as ga

pytestmark = pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")

recent_numpy = pytest.mark.skipif(
    np.lib.NumpyVersion(np.__version__) < "2.4.0", reason="an older NumPy has other parameters"
)

MODULES = """char ctypeslib dtypes exceptions fft lib lib.array_utils lib.format lib.introspect
    lib.mixins lib.npyio lib.recfunctions lib.scimath lib.stride_tricks lib.user_array linalg ma
    ma.core ma.extras ma.mrecords matlib polynomial polynomial.chebyshev polynomial.hermite
    polynomial.hermite_e polynomial.laguerre polynomial.legendre polynomial.polynomial
    polynomial.polyutils rec strings testing typing""".split()


def output_of(code):
    done = run_python(code)
    assert done.returncode == 0, done.stderr
    return done.stdout


def plain(value):
    """A result in a form that `==` compares."""
    if isinstance(value, tuple | list):
        return [plain(item) for item in value]
    value = value.get() if isinstance(value, ga.ndarray) else value
    return repr(value.item() if isinstance(value, np.generic) else value)


def agree(code):
    """The lines leave the same values in `x` and `result`."""
    values = []
    for xp in np, ga:
        names = {"xp": xp, "np": np, "x": xp.arange(6.0).reshape(2, 3), "result": None}
        names["names"] = xp.array(["cat", "dog", "eel"])
        names["records"] = xp.zeros(3, dtype=[("f", "f8"), ("s", "U2")])
        exec(code, names)
        values.append(plain([names[key] for key in ("result", "x", "names", "records")]))
    assert values[1] == values[0]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("name", ["", *MODULES])
def test_every_name_is_there(name):
    ours, numpys = (
        importlib.import_module(f"{top}.{name}".strip(".")) for top in ("gpuarr", "numpy")
    )
    public = [x for x in getattr(numpys, "__all__", ()) if not x.startswith("_")]
    assert [x for x in public if not hasattr(ours, x) or x not in ours.__all__] == []


def test_modules_import_before_anything_else_has_loaded():
    code = """
        from gpuarr.polynomial.chebyshev import chebfit
        import gpuarr.ma, gpuarr.lib.recfunctions as rfn
        from gpuarr.typing import NDArray
        from os import stat as stats
        from gpuarr import *
        print(type(chebfit([0, 1], [1, 3], 1)) is ndarray, ma is gpuarr.ma, stats.__name__)
    """
    assert output_of(code).split() == ["True", "True", "stat"]
    assert output_of("import gpuarr; print(gpuarr.asarray(['a']))").strip() == "['a']"
    with pytest.raises(ModuleNotFoundError, match="gpuarr.nothing"):
        importlib.import_module("gpuarr.nothing")


def test_mirrored_names_pickle_as_themselves():
    for value in ga.ma.masked_where, ga.emath.sqrt, ga.busday_count, ga.polynomial.Legendre:
        assert pickle.loads(pickle.dumps(value)) is value


def signatures():
    owners = [(ga, np), (ga.linalg, np.linalg), (ga.fft, np.fft), (ga.ndarray, np.ndarray)]
    for ours, numpys in [*owners, (ga.lib.stride_tricks, np.lib.stride_tricks)]:
        for name in dir(ours):
            pair = getattr(ours, name), getattr(numpys, name, None)
            if name[0] != "_" and pair[0] is not pair[1] and all(map(callable, pair)):
                try:
                    yield name, pair[0], *(inspect.signature(f).parameters for f in pair)
                except ValueError:
                    continue


@recent_numpy
def test_every_signature_takes_numpys_arguments():
    """Positions must agree. These keywords fall through, and the next test tries each."""
    lacking = set()
    for name, function, ours, numpys in signatures():
        kinds = {p.kind for p in (*ours.values(), *numpys.values())}
        if inspect.Parameter.VAR_POSITIONAL not in kinds:
            by_position = [
                [p for p in s.values() if p.kind < p.KEYWORD_ONLY] for s in (ours, numpys)
            ]
            assert len(by_position[0]) >= len(by_position[1]), name
            for own, other in zip(*by_position):
                assert (
                    own.name == other.name
                    or other.kind == other.POSITIONAL_ONLY
                    or own.name not in numpys
                ), name
        if not any(p.kind == p.VAR_KEYWORD for p in ours.values()):
            keywords = {
                n for n, p in numpys.items() if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)
            }
            owner = "ufunc" if isinstance(function, ga.ufunc) else name
            lacking |= {f"{owner}:{keyword}" for keyword in keywords - ours.keys()}
    assert lacking <= set(
        """array:ndmax asarray:a matmul:axes matmul:axis matmul:keepdims matmul:signature
        matmul:subok ufunc:signature vecdot:signature vecdot:subok""".split()
    )


@pytest.mark.parametrize(
    "code",
    [
        "result = xp.asarray(a=x)",
        "result = xp.add(x, 1, signature='ff->f', casting='unsafe')",
        "result = xp.add(x, 1, signature=(None, None, 'f8'), out=x) is x",
        "result = xp.exp2(x, subok=False)",
        "result = xp.matmul(x, x, axes=[(1, 0), (0, 1), (0, 1)])",
        "result = xp.matmul(x, x.T, subok=True), xp.vecdot(x, x, subok=True)",
        "result = xp.vecdot(x, x, signature='dd->d')",
        "result = xp.clip(x, 1, 2, subok=True)",
        "result = xp.linalg.qr(x, 'economic')",
        "result = xp.zeros(2, 'U1', like=x), xp.sum(x, keepdims=np._NoValue)",
        "result = [(f.types, f.ntypes, f.signature) for f in (xp.add, xp.matmul)]",
        "result = xp.add.resolve_dtypes((x.dtype, int, None))",
        "result = xp.einsum_path('ij,kj,kl', x, x, x)",
    ],
)
@pytest.mark.filterwarnings("ignore:The 'economic' option")
def test_keywords_and_attributes(code):
    agree(code)


@recent_numpy
def test_newer_keywords():
    agree("result = xp.array([[1], [2]], object, ndmax=1), x.astype(int, casting='same_value')")
    agree("result = xp.array([[1], [2]], ndmax=2), xp.matvec(x, x[:, :2], axes=[(1, 0), 0, 0])")


@pytest.mark.parametrize(
    "code",
    [
        "result = names[xp.array([2, 0])], names[xp.array([1])], names[x[0] > 0]",
        "result = xp.where(x > 2, 'a', 'b'), xp.where(x > 2, x, None), xp.full(2, 'f8')",
        "result = x.astype(str), x.astype(object), x.astype('M8[D]'), x.astype(xp.longdouble)",
        "result = x.view('S8'), x.sum(dtype=object), x.view([('a', 'f8')])",
        "result = xp.array([2**70]), xp.sum([2**70, 1]), xp.array(None), xp.array([{}, 1])",
        "result = xp.array([x, x[0]], dtype=object)[1]",
        "result = xp.array(['1.5'], float), xp.select([x > 2], ['big'], 'small')",
        "result = xp.arange('2024-02-27', '2024-03-02', dtype='M8[D]')",
        "result = xp.datetime64('2024-01-01') + xp.arange(2), x * xp.timedelta64(2, 'h')",
        "result = xp.unique(names, return_counts=True), xp.char.str_len(names)",
        "result = xp.isnat(xp.zeros(1, 'm8[s]'))",
        "result = xp.r_[names, ['x']], xp.r_['r', x[0], 1], xp.c_[names, x[0]], xp.bmat('x; x')",
        "result = xp.frombuffer(b'ab', 'S1'), xp.ndarray(2, object), xp.fromstring('1 2', sep=' ')",
        "result = xp.polyval([1, 2], xp.poly1d([3, 1])), xp.trim_zeros([0, 1]), xp.real(2j)",
        "result = xp.frompyfunc(max, 2, 1).reduce(x), xp.emath.sqrt(x - 4)",
        "result = xp.rec.fromarrays([x[0], names]), xp.asmatrix(x) * x.T",
        "b = xp.broadcast(x, x[0], None); result = b.shape, next(b), b.index, list(b), b.numiter",
        "result = isinstance(xp.nditer(x), xp.nditer), list(xp.ndenumerate(names))",
        "f = xp.vectorize(round, otypes='l', excluded={1}); result = f(x, 1), f.otypes, f.__name__",
        "result = xp.r_['x; x'], xp.apply_along_axis(lambda r: np.ma.masked_less(r, 2), 0, x)",
        "class A:\n def __array__(self, *a, **k): return x\nresult = xp.asarray(A()), xp.sort(A())",
        "result = xp.array_repr(np.ma.array([0.0])), xp.array_str(names)",
    ],
)
def test_host_only_data(code):
    agree(code)


WRITES = [
    "records['f'] = x[1]",
    "xp.asarray(records['f'])[0] = 1",
    "xp.reshape(records['f'], (3, 1))[1] = x[1, 1]",
    "xp.atleast_2d(records)['s'] = 'ab'",
    "xp.apply_along_axis(lambda lane: lane.fill(2) or 0, 0, records['f'])",
    "xp.cumsum(x[1], out=records['f'])",
    "xp.copyto(records['f'], x[1]); xp.put(names, xp.array([0]), 'ant')",
    "xp.add.at(records['f'], xp.array([0, 0]), x[1, :2])",
    "xp.add(x, np.ones(3, object), x, casting='unsafe')",
    "xp.cumsum(np.ones((2, 3), 'g'), 0, None, x)",
    "xp.add.at(x, 0, np.ones(3, 'g'))",
    "view = x[:, ::2]; view += np.ones(2, 'g')",
    "x *= np.ma.masked_less([1.0, 2.0, 3.0], 2)",
    "x[0] = np.array(['7', '8', '9']); x[1] = np.ma.masked_less([1.0, 2.0, 3.0], 2)",
    "m = xp.ma.masked_array(x, x > 4); m[0, 0] = 9; x[0, 1] = 8; result = m",
    "m = xp.ma.array(x, mask=x > 4); xp.ma.getmaskarray(m)[0] = True; result = m",
    "xp.ma.getdata(xp.ma.masked_less(x, 2, copy=False))[1] = 7",
    "xp.asmatrix(x)[0] = 5; x.view([('a', 'f8')])['a'][1] = 3",
    "for v in xp.nditer(x, op_flags=['readwrite']): v[...] *= 2",
    "with xp.nditer(x, ['buffered'], ['writeonly'], 'f4') as it:\n for v in it: v[...] = 7",
]


@pytest.mark.standin
@pytest.mark.parametrize("code", WRITES)
def test_writes_arrive(code):
    agree(code)


def test_writes_to_memory_that_another_library_shares():
    x = ga.zeros(3, device="cpu")
    shared = np.from_dlpack(x)
    assert ga.add(np.ones(3, "g"), 1, out=x) is x
    assert shared.tolist() == [2, 2, 2]
    with pytest.raises(ValueError, match="read-only"):
        x.view("S8")[0] = b"lost"
    with pytest.raises(ValueError, match="read-only"):
        for element in ga.nditer(x, op_flags=["readwrite"]):
            element[...] = 1


def test_views_of_shared_host_memory_are_numpys():
    memory, numbers = mmap.mmap(-1, 16), (ctypes.c_double * 2)()
    ga.ndarray(2, "i8", memory)[0] = 1
    ga.frombuffer(memory, "i8")[1] = 2
    ga.ctypeslib.as_array(numbers)[0] = 3
    assert (memory[0], memory[8], numbers[0]) == (1, 2, 3)


def test_a_view_of_a_labelled_array_is_numpys():
    labelled = pytest.importorskip("xarray").DataArray(np.zeros((2, 2)))
    ga.ravel(labelled)[3] = 1
    assert labelled[1, 1] == 1


def test_nothing_happens_twice(tmp_path):
    seen = []
    labels = ga.apply_along_axis(lambda row: seen.append(1) or f"{row.sum():.0f}", 1, ga.eye(2))
    assert (labels.tolist(), seen) == (["1", "1"], [1, 1])
    assert ga.fromiter(iter("ab"), "U1").tolist() == ["a", "b"]

    def refused(lane):
        seen.append(2)
        return ga.asarray(["a"], device="cpu")

    with pytest.raises(TypeError, match="dtype"):
        ga.apply_along_axis(refused, 0, ga.eye(2))
    assert seen == [1, 1, 2]


@pytest.mark.parametrize(
    "call",
    [lambda x: ga.sum(x, axes=0), lambda x: ga.sort(x, kind="best"), lambda x: ga.zeros(2, "?!")],
)
def test_a_mistake_moves_nothing(call):
    x = ga.ones(LARGE)
    with counted() as counts, pytest.raises((TypeError, ValueError)):
        call(x)
    assert counts["fallbacks"] == counts["bytes_downloaded"] == 0


def test_numpys_errors_stand_alone():
    with pytest.raises(TypeError, match="unsupported operand") as caught:
        ga.sum([1, None])
    assert caught.value.__context__ is None


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda x: ga.where(x > 0, "a", "b"), "numpy.where"),
        (lambda x: x.astype(object), "numpy.ndarray.astype"),
        (lambda x: ga.emath.sqrt(x), "sqrt"),
        (lambda x: x + np.longdouble(1), "add"),
        (lambda x: ga.add.reduce(x, dtype="g"), "numpy.add.reduce"),
        (lambda x: ga.vectorize(abs)(x), "vectorized"),
    ],
)
def test_only_a_large_move_warns(call, name):
    with counted() as counts:
        call(ga.ones(100))
        with pytest.warns(ga.HostFallbackWarning, match=name) as caught:
            call(ga.ones(LARGE))
    assert [warning.filename for warning in caught] == [__file__]
    assert counts["fallbacks"] == 2


def test_host_only_data_is_silent_and_its_numbers_go_to_the_device():
    order = ga.argsort(np.full(LARGE, "a"), stable=True)
    assert isinstance(order, ga.ndarray)
    assert_same(order, np.arange(LARGE))


def test_settings_in_words_stay_on_the_device():
    x = ga.eye(3)
    with counted() as counts:
        ga.pad(x, 1, "reflect", reflect_type="odd"), ga.einsum("ij->", x, optimize="greedy")
        ga.zeros(2, "f4", "F", device="cpu"), ga.histogram(x, "auto"), ga.linalg.cond(x, "fro")
        ga.quantile(x, 0.5, method="lower"), ga.require(x, float, ["C"]), ga.r_["0,2", 1, 2]
        ga.add(x, range(3), casting="unsafe"), x.view(ga.ndarray), ga.fft.fft(x, norm="ortho")
        ga.einsum_path("ij,jk", x, x), ga.broadcast(x, 1), ga.result_type(x, "U1")
    assert counts["fallbacks"] == 0


def test_a_table_is_uploaded_where_numpy_would_only_convert_it():
    frame = pytest.importorskip("pandas").DataFrame(np.eye(3))
    with counted() as counts:
        for function in ga.asarray, ga.linalg.inv, ga.cov, ga.fft.fft:
            assert isinstance(function(frame), ga.ndarray)
    assert counts["fallbacks"] == 0


class Wrapper(np.lib.mixins.NDArrayOperatorsMixin):
    """As arrays with units are."""

    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        return ufunc, method, inputs, options

    def __array_function__(self, function, types, args, options):
        return function, args, options


def test_a_wrapper_gets_device_arrays_as_they_are():
    x, w = ga.ones(LARGE), Wrapper()
    assert x + w == ga.add(x, w) == (np.add, "__call__", (x, w), {})
    assert ga.add(w, 1, x) == (np.add, "__call__", (w, 1), {"out": (x,)})
    assert ga.add.reduce(w, 0, out=x) == (np.add, "reduce", (w,), {"axis": 0, "out": (x,)})
    assert ga.multiply.outer(x, w) == (np.multiply, "outer", (x, w), {})
    assert ga.stack([x, w], axis=1) == (np.stack, ([x, w],), {"axis": 1})
    assert ga.zeros(2, like=w)[0] is np.zeros


def test_objects_that_decline_or_outrank_arrays():
    class Picky:
        def __array_ufunc__(self, ufunc, method, left, right):
            return "host" if type(left) is np.ndarray else NotImplemented

    class OptsOut:
        __array_ufunc__ = None

        def __radd__(self, other):
            return other

    class Outranks:
        __array_priority__ = 100

        def __radd__(self, other):
            return len(other)

    x = ga.ones(3)
    assert (x + Picky(), ga.add(x, Picky()), x + Outranks()) == ("host", "host", 3)
    assert x + OptsOut() is x
    with pytest.raises(TypeError, match="does not support ufuncs"):
        ga.add(x, OptsOut())


def test_a_capture_keeps_device_arrays_from_numpy():
    x = ga.arange(3.0)
    with pytest.raises(ValueError, match="captur"):
        ga.capture(lambda a: ga.where(a > 0, "a", "b"), x)
    series = ga.polynomial.Legendre([1, 2, 3])
    graph = ga.capture(lambda a: series(a) * ga.emath.sqrt(4.0), x)
    assert graph(x + 1).tolist() == (series(np.arange(1.0, 4)) * 2).tolist()


@pytest.mark.standin_only
def test_results_return_to_the_operands_device():
    x = ga.arange(3.0, device="cuda:1")
    assert ga.emath.sqrt(x).device == ga.polynomial.Legendre([1, 2])(x).device == "cuda:1"
    assert ga.array(["1"], float, like=x).device == "cuda:1"
    assert ga.full_like(["1"], 1, float, device="cuda:1").device == "cuda:1"
    assert ga.add(np.ones(3, "g"), x, out=x).tolist() == [1, 2, 3]
