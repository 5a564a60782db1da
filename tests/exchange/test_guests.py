"""What our arrays are to code that was written for NumPy's, by the kind of that code."""

import copy
import ctypes
import functools
import gc
import importlib
import operator
import pickle
import sys
import weakref

import numpy as np
import pytest
from support import assert_same, counted, run_python, sample

import gpuarr as ga
from gpuarr import _core
from gpuarr._exchange import _transfers
from gpuarr._exchange._fallback import LARGE

HOST = sample((4, 6), "f8")


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Makes `f(x)`, with the given body, in a new installed package."""
    monkeypatch.syspath_prepend(tmp_path / "site-packages")
    names = []

    def install(body, compiled=False, imports=""):
        names.append(f"library_{tmp_path.name}_{len(names)}")
        folder = tmp_path / "site-packages" / names[-1]
        (folder / "inner").mkdir(parents=True)
        (folder / "__init__.py").write_text(f"import numpy as np\n{imports}\ndef f(x):\n    {body}")
        if compiled:
            (folder / "inner" / "_loops.so").touch()
        importlib.invalidate_caches()
        return importlib.import_module(names[-1]).f

    yield install
    for name in names:
        del sys.modules[name]
    _core.forget_callers()


# ---- isinstance ----


@pytest.mark.parametrize("compiled", [False, True])
def test_an_array_passes_for_numpys_only_in_a_library(installed, compiled):
    x = ga.asarray(HOST)
    assert installed("return isinstance(x, (list, np.ndarray))", compiled)(x)
    assert installed("match x:\n        case np.ndarray(): return True", compiled)(x)
    for imports in "import gpuarr as ga", "from gpuarr import zeros":
        assert not installed("return isinstance(x, np.ndarray)", compiled, imports)(x)
    assert not installed("return isinstance(x, np.ma.MaskedArray)", compiled)(x)
    assert not isinstance(x, np.ndarray)


@pytest.mark.parametrize(
    "body",
    [
        "return isinstance(x, np.ndarray) or not hasattr(x, '__array__')",
        "import gpuarr; return isinstance(x, np.ndarray)",
        "return x.__class__ is np.ndarray",
        "return isinstance(x, str) or any(map(isinstance, [x], [np.ndarray]))",
    ],
    ids=["knows other arrays", "knows ours", "no class test", "compiled code asks"],
)
def test_who_hears_the_truth(installed, body):
    assert not installed(body)(ga.asarray(HOST))


@pytest.mark.parametrize(("imports", "passes"), [("", True), ("array_namespace = None", False)])
def test_only_part_of_a_library_knows_the_array_api(installed, imports, passes):
    body = "x.__array_namespace__(); return (lambda: isinstance(x, np.ndarray))()"
    assert installed(body, imports=imports)(ga.asarray(HOST)) is passes


def test_copies_and_dispatch_by_type_see_ours(installed):
    kind = functools.singledispatch(lambda x: "other")
    kind.register(np.ndarray, lambda x: "NumPy's")
    call = installed("return x[0](x[1])", compiled=True)
    x = ga.asarray(HOST)
    assert call((kind, x)) == "other"
    for copied in (
        call((copy.copy, x)),
        call((copy.deepcopy, x)),
        pickle.loads(call((pickle.dumps, x))),
    ):
        assert type(copied) is ga.ndarray
        assert_same(copied, HOST)


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.4.0", reason="NumPy does not ask")
def test_an_array_is_no_dtype():
    with pytest.raises(TypeError):
        np.empty(3, ga.zeros(3))


# ---- Results ----

RESULTS = [
    "x * 2",
    "-x",
    "np.ones(6) - x",
    "x @ x.T",
    "np.sqrt(abs(x))",
    "np.add.accumulate(x)",
    "np.sort(x)",
    "np.nonzero(x)[1]",
    "np.split(x, 2)[1]",
    "np.atleast_2d(x)",
    "x[[1, 0]]",
    "x.max(axis=0)",
    "x.round(1)",
    "x.copy()",
    "x.astype('f4')",
    "x.astype('f8', copy=False)",
    "x.ravel()",
]


@pytest.mark.parametrize(("compiled", "kind"), [(False, ga.ndarray), (True, np.ndarray)])
def test_results_are_numpys_only_beside_compiled_code(installed, compiled, kind):
    compute = installed(f"return [{', '.join(RESULTS)}]", compiled)
    whole = np.arange(24.0).reshape(4, 6)
    for source, got, want in zip(RESULTS, compute(ga.asarray(whole)), compute(whole), strict=True):
        assert type(got) is kind, source
        np.testing.assert_allclose(ga.asnumpy(got), want, err_msg=source, strict=True)


def test_views_in_a_compiled_library_write_through(installed):
    write = installed(
        "x.ravel()[0] = 1; np.squeeze(x)[1] = 2; x.T[2] = 3; x.copy()[...] = 4; x += 1", True
    )
    x, want = ga.asarray(HOST), HOST.copy()
    write(x)
    write(want)
    assert_same(x, want)


@pytest.mark.parametrize("compiled", [False, True])
def test_large_work_stays_on_the_device(installed, compiled):
    softmax = installed("e = np.exp(x.copy().ravel()[1:] - x.max()); return e / e.sum()", compiled)
    x = ga.zeros(LARGE + 2)
    with counted() as counts:
        assert type(softmax(x)) is ga.ndarray
    assert counts["bytes_downloaded"] < 100


@pytest.mark.parametrize(
    ("imports", "first"), [("import gpuarr", ""), ("", "x.__array_namespace__();")]
)
def test_a_library_that_knows_device_arrays_keeps_them(installed, imports, first):
    convert = installed(first + "return x.astype('f4') * 2", True, imports)
    assert type(convert(ga.zeros(3))) is ga.ndarray


def test_a_folder_may_be_named_like_an_installations():
    module = {"__name__": "helpers", "__file__": "/home/my-packages/helpers.py", "np": np}
    assert not eval("lambda x: isinstance(x, np.ndarray)", module)(ga.zeros(3))


def test_a_library_can_use_its_lazy_scalars_as_keys(installed):
    count = installed("x.__array_namespace__(); return len(set(x)), {x[0]: 'a'}[1], {x[3]}")
    distinct, found, (nan,) = count(ga.asarray([1, 2, 1, np.nan]))
    assert (distinct, found) == (3, "a") and hash(nan) == hash(nan)
    with pytest.raises(TypeError, match="unhashable"):
        hash(ga.asarray(1))


def test_libraries_that_mix_arrays_beside_the_array_api():
    pytest.importorskip("sklearn")
    pytest.importorskip("skimage")
    program = """
        import gpuarr as ga, numpy as np, sklearn.cluster
        from scipy import stats
        from skimage.feature import match_template

        def results(xp):
            image = xp.asarray(np.random.default_rng(0).random((8, 8)))
            yield match_template(image, image[2:5, 3:6])
            yield stats.skew(image)
            yield stats.rv_discrete(values=(xp.arange(2), xp.asarray([0.25, 0.75]))).mean()
            yield sklearn.cluster.MeanShift(bandwidth=0.3).fit(image.reshape(-1, 2)).labels_

        sklearn.set_config(array_api_dispatch=True)
        for got, wanted in zip(results(ga), results(np)):
            np.testing.assert_allclose(ga.asnumpy(got), wanted, atol=1e-12)
    """
    done = run_python(program, env={"SCIPY_ARRAY_API": "1"})
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "source", ["x.astype('f4')", "x.astype(x.dtype, copy=False)", "np.zeros_like(x)"]
)
def test_a_large_array_that_is_made_for_compiled_code_moves_with_a_warning(installed, source):
    x = ga.zeros(LARGE + 1)
    assert type(installed(f"return {source} + 1")(x)) is ga.ndarray
    with pytest.warns(ga.HostFallbackWarning, match="moves to the host") as caught:
        assert type(installed(f"return {source} + 1", compiled=True)(x)) is np.ndarray
    assert len(caught) == 1


@pytest.mark.parametrize(
    "source", ["x + 1", "x.copy()", "np.squeeze(x)", "x.data", "np.asarray(x)"]
)
def test_what_a_library_fetches_is_reported(installed, source):
    fetch, x = installed(f"return {source}", compiled=True), ga.asarray(HOST)
    _transfers.watch("raise")
    try:
        with pytest.raises(RuntimeError, match="implicit download"):
            fetch(x)
    finally:
        _transfers.watch_as_set()


def test_a_capture_runs_a_compiled_librarys_arithmetic_on_the_device(installed):
    captured = ga.capture(installed("return x.copy() * 2", compiled=True), ga.zeros((4, 6)))
    for x in HOST, HOST + 1:
        assert_same(captured(ga.asarray(x)), x * 2)


@pytest.mark.parametrize("first", ["", "x.__array_namespace__(); "])
def test_a_library_can_tell_its_alias_from_a_copy(installed, first):
    x = ga.asarray(HOST)
    alias = installed(first + "return np.asarray(x)[:2]")(x)
    assert np.may_share_memory(alias, x)
    assert np.shares_memory(x[1], alias)
    assert not np.shares_memory(x[2], alias)
    assert not np.may_share_memory(alias.copy(), x)
    assert not np.may_share_memory(alias, x.copy())


# ---- Shuffles ----


@pytest.mark.standin
@pytest.mark.filterwarnings("ignore:you are shuffling")
@pytest.mark.parametrize("make", [np.random.RandomState, np.random.default_rng])
@pytest.mark.parametrize("shape", [(9,), (9, 2), (5, 2, 3)])
def test_numpys_shuffles(installed, make, shape):
    host = sample(shape, "i4")
    x = ga.asarray(host)
    assert_same(ga.asarray(make(1).permutation(x)), make(1).permutation(host))
    for array in x, host:
        make(2).shuffle(array)
        make(3).shuffle(array[::-2])
        installed("np.random.RandomState(4).shuffle(x)", compiled=True)(array)
    assert_same(x, host)


def test_a_swap_of_rows_in_python_loses_one_as_in_numpy():
    def swap(x):
        x[0], x[1] = x[1], x[0]
        rows = [operator.getitem(x, i) for i in (3, 2)]
        for i, row in zip((2, 3), rows, strict=True):
            operator.setitem(x, i, row)
        return x

    assert_same(swap(ga.asarray(HOST)), swap(HOST.copy()))


# ---- Addresses ----


def test_data_is_an_alias():
    x = ga.arange(4.0)
    data = x.data
    x += 1
    data[0] = 9.0
    assert data.tolist() == x.tolist() == [9, 2, 3, 4]


@pytest.mark.parametrize(
    "address", [lambda x: x.ctypes.data, lambda x: x.__array_interface__["data"][0]]
)
def test_an_address_lasts_as_long_as_the_array(address):
    x = ga.arange(5000.0)
    elements = (ctypes.c_double * 2).from_address(address(x[4000:]))
    gc.collect()
    x *= 2
    elements[0] = -1
    assert (elements[1], x[4000:4002].sum()) == (8002, 8001)
    assert address(x[1:]) - address(x) == 8
    array = weakref.ref(x)
    del x
    assert array() is None


def test_a_c_function_takes_the_array_as_an_ndpointer():
    memset = ctypes.CDLL(None).memset
    memset.argtypes = [np.ctypeslib.ndpointer("f8", flags="C,W"), ctypes.c_int, ctypes.c_size_t]
    x = ga.ones(4)
    memset(x, 0, 16)
    assert x.tolist() == [0, 0, 1, 1]
    with pytest.raises(ctypes.ArgumentError, match="flags"):
        memset(x[::2], 0, 16)


@pytest.mark.parametrize("view", [lambda x: x, lambda x: x.T, lambda x: x[:, ::2], lambda x: x[0]])
def test_the_combined_flags(view):
    got, want = view(ga.asarray(HOST)).flags, view(HOST.copy()).flags
    assert (got.num, got["B"], got["CARRAY"]) == (want.num, want["B"], want["CARRAY"])
    assert got["FARRAY"] == (want.f_contiguous and not want.c_contiguous)


def test_shared_memory_has_no_address():
    x = ga.zeros(3, device="cpu")
    np.from_dlpack(x)
    with pytest.raises(BufferError, match="asnumpy"):
        _ = x.ctypes


@pytest.mark.parametrize("key", [..., np.s_[::-1, ::2], np.s_[:, 1]])
def test_the_interface_describes_the_layout_without_a_download(key):
    x = (ga.asarray(HOST) + 1)[key]
    with counted() as counts:
        interface = x.__array_interface__
    assert counts["bytes_downloaded"] == 0
    assert interface == HOST[key].__array_interface__ | {"data": None}
