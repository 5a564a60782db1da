"""What a library gets from a program under `run`, and what the program gets back."""

import pickle
import shutil

import libraries
import numpy as np
import pytest
from running import assert_passes, run, write

LIBRARY = """
    import numpy as np

    def check(*values, **named):
        for value in (*values, *named.values()):
            if isinstance(value, list | tuple):
                check(*value)
            elif isinstance(value, dict):
                check(**value)
            else:
                assert type(value).__module__ in ("numpy", "builtins"), type(value)
        return values

    def fill(target, value):
        check(target)
        (target[0] if isinstance(target, list) else target)[...] = value
        return target

    def call(function, args=()):
        return check(function(*args))

    def each(function):
        yield function()

    def make(size, dtype=float):
        return np.ones(size, dtype)

    class Box:
        def __init__(self, *values):
            self.values = check(*values)
        def __setattr__(self, name, value):
            vars(self)[name] = check(value)[0]
        def take(self, *values):
            check(*values)
            return self
        __call__ = __getitem__ = __setitem__ = __delitem__ = take
        __add__ = __iadd__ = __matmul__ = __pow__ = __lt__ = take
"""


@pytest.fixture
def passes(tmp_path):
    (installed := tmp_path / "site-packages").mkdir()
    write(installed, library=LIBRARY, knowing="import gpuarr\nget = lambda x: x.get()")
    imports = "\n        import collections, functools, library, numpy as np"
    return lambda code: assert_passes(tmp_path, imports + code, installed=installed)


def test_every_way_in_gives_numpys_arrays(passes):
    passes("""
        x = np.arange(4.0)
        box = library.Box(x, x.sum(), np.sin, np.ndarray, np)
        box.take(x)(x)[x][x, 1:]
        box[x] = box[0] = box.field = x
        del box[x]
        box += x
        (box + x) @ x < x, box ** x
        library.check(*[x] * 20, **{"named": x})
        Pair = collections.namedtuple("Pair", "a b")
        library.check([1, (x, {"a": [x]})], Pair(x, 2), collections.OrderedDict(a=x))
        functools.partial(library.check, 1)(x)

        class Heir(library.Box):
            def own(self, x):
                super().take(x)
                return x
        assert Heir(x).own(x) is x and Heir()[x]
        """)


def test_writes_come_back_and_a_kept_array_follows(passes):
    passes("""
        x = np.zeros((3, 50_000))
        assert library.fill(x, 1) is x and x.sum() == x.size
        rows = [x[1, ::2], "label"]
        first = rows[0]
        assert library.fill(rows, 3) is rows and rows[0] is first and x.sum() == 200_000
        box = library.Box()
        box.rows = rows
        x += 1
        assert box.rows is rows and library.check(box.rows[0])[0][0] == 4
        assert not is_ours(box.rows[0])
        """)


def test_a_callback_gives_numpys_arrays_to_libraries_alone(passes):
    passes("""
        state = [np.ones(2)]
        def inner():
            return np.ones(2)
        def outer(*given):
            assert is_ours(inner()) and all(map(is_ours, given))
            return inner(), state
        library.call(outer, args=(np.ones(3),))
        library.call(lambda: inner())
        assert not any(map(is_ours, library.each(inner)))
        assert is_ours(outer()[0])
        """)


def test_only_a_large_result_that_is_the_programs_alone_moves_to_the_device(passes):
    passes("""
        assert is_ours(library.make(20_000)) and is_ours(library.make(20_000).reshape(2, -1))
        for kept in library.make(16_384), library.make(20_000, object), library.make(20_000, ">f8"):
            assert not is_ours(kept)
        box = library.Box()
        exec("box.own = make(20_000)", vars(library), {"box": box})
        held = library.check(box.own)[0]
        assert held is box.own and not is_ours(held.reshape(2, -1)) and is_ours(held.copy())
        assert np.asarray(held) is held and is_ours(np.asarray(held, "f4"))
        assert np.array(held, copy=None) is held and is_ours(np.array(library.make(2)))
        np.reshape(held, (2, -1))[1] = 5
        assert box.own[-1] == 5 and is_ours(np.exp(held))
        """)


def test_writes_through_views_reach_either_kind_of_array(passes):
    passes("""
        host, x = library.make((2, 2)), np.ones(2)
        np.einsum("ii->i", host)[:] = 2
        np.transpose(a=host)[0, 1] = 3
        np.nan_to_num(host, copy=False)[0, 1] = 4
        assert host.tolist() == [[2, 4], [3, 2]] and is_ours(np.einsum("ij,j", host, x))
        memoryview(x)[0] = 5.0
        assert x.tolist() == [5, 1]
        """)


def test_a_container_that_a_callback_returns_stays_the_programs(passes):
    passes("""
        state = {"x": (x := np.zeros(2))}
        (returned,) = library.call(lambda: state)
        returned["steps"] = 1
        returned["x"] += 1
        assert state["steps"] == 1 and x.tolist() == [1, 1]
        """)


def test_tangled_containers_are_searched_once(passes):
    passes("""
        graph = [[] for _ in range(400)]
        for neighbours in graph:
            neighbours += graph
        graph[-1].append(x := np.ones(2))
        try:
            library.call(graph)
        except TypeError:
            assert graph[-1][-1] is x
        """)


def test_the_programs_own_code_is_untouched(passes):
    passes("""
        import sys
        x = np.arange(3.0)
        kept = collections.deque([x])
        kept.append(x)
        assert kept[1] is x and functools.reduce(lambda a, b: b, kept) is x

        class Base:
            def name(self):
                return sys._getframe(1).f_code.co_name
        class Child(Base):
            __hidden = 1
            def name(self):
                self.__hidden += len(x)
                return super().name(), self.__hidden, sorted(locals())
        assert Child().name() == ("name", 4, ["__class__", "self"])

        class Unequal:
            def __eq__(self, other):
                return NotImplemented
        assert Unequal() != Unequal() and (lambda: (1, 2)[0])() == 1

        order = []
        def noted(value):
            order.append(value)
            return value
        noted({})[noted(1)] = noted(2) + noted(3) < noted(4) < noted(5)
        assert order == [2, 3, 4, {1: False}, 1]
        match x:
            case np.ndarray(shape=(3,)):
                assert f"{x[len(x) - 1] + x[0]=}" == "x[len(x) - 1] + x[0]=np.float64(2.0)"
            case _:
                raise AssertionError
        """)


def test_fusion_and_captures_are_as_without_run(passes):
    passes("""
        x = ga.wait(np.linspace(0, 1, 50_000))
        ga.reset_stats()
        total = np.exp(-(x * x) + x).sum()
        assert ga.stats()["launches"] == 1

        settings = {"scale": 2.0, "log": []}
        def step(y):
            return y * settings["scale"] + np.random.rand(1) * 0 + x[len(settings)]
        graph = ga.capture(step, x)
        for scale in 2.0, 3.0:
            settings["scale"] = scale
            assert np.allclose(graph(x), step(x))

        draw = ga.capture(lambda: np.random.standard_normal(4))
        draws = [(np.random.seed(1), draw().tolist(), draw().tolist()) for _ in range(2)]
        assert draws[0] == draws[1] and draws[0][1] != draws[0][2]
        """)


def test_ctypes(passes):
    passes("""
        import ctypes
        move = ctypes.CDLL(None).memmove
        move.argtypes = *[np.ctypeslib.ndpointer(float)] * 2, ctypes.c_size_t
        x, y = np.zeros(20_000), np.arange(20_000.0) * 2
        move(x, y, y.nbytes)
        assert (x == y).all()
        ctypes.memset(x.ctypes.data, 0, 16)
        assert x[:3].tolist() == [0, 0, 4]
        """)


def test_pandas_subscripts_and_operators(passes):
    pytest.importorskip("pandas")
    passes("""
        import pandas as pd
        x = np.arange(6.0).reshape(3, 2)
        frame = pd.DataFrame(x, columns=["a", "b"])
        frame += frame * x + x * frame
        frame.index = np.array([5, 6, 7])
        frame.loc[np.array([5, 7]), "a"] = np.array([9.0, 8.0])
        assert frame.iloc[x[:, 0] > 0].agg([np.sum]).to_numpy().tolist() == [[18, 76]]
        """)


def test_a_library_that_knows_gpuarr_keeps_device_arrays(passes):
    passes("""
        import knowing
        assert knowing.get(np.ones(2)).sum() == 2
        """)


def test_dask_keeps_device_arrays(passes):
    pytest.importorskip("dask.array")
    passes("""
        import dask.array as da
        doubled = (da.from_array(np.arange(8.0), chunks=4) * np.ones(8) * 2).compute()
        assert is_ours(doubled) and doubled.sum() == 56
        """)


def test_pytorch(passes):
    pytest.importorskip("torch")
    passes("""
        import torch
        x = np.zeros(3)
        shared = torch.from_numpy(x)
        shared += 1
        assert x.sum() == 3 and torch.from_dlpack(x + 1).device.type == x.device.kind

        def scaled(t):
            return torch.relu(t) * np.pi
        class Model(torch.nn.Module):
            def forward(self, t):
                return scaled(t) + t
        model = torch.compile(torch.nn.Sequential(Model()), backend="eager", fullgraph=True)
        assert model(shared)[0] == np.pi + 1
        """)


def test_numba_sees_numpy(passes):
    pytest.importorskip("numba")
    passes("""
        import numba
        from numpy import sqrt
        weights = np.arange(3.0)

        def make(offsets):
            @numba.njit(cache=False)
            def fill(out):
                for i in range(len(out)):
                    out[i] = later(weights[i]) + offsets[i] + np.zeros(2).sum()
                return out
            return fill

        fill = make(np.ones(3))
        later = numba.njit(lambda v: sqrt(v * v))
        x = np.empty(3)
        assert fill(x) is x and x.tolist() == [1, 2, 3]
        """)


@pytest.mark.filterwarnings("ignore")
def test_the_library_cases(tmp_path):
    shutil.copy(libraries.__file__, tmp_path)
    code = """
        import pickle, warnings, numpy, libraries, gpuarr
        warnings.simplefilter("ignore")
        results = {}
        for name, case in list(vars(libraries).items()):
            if name.startswith("case_"):
                try:
                    values = case(numpy)
                    values = values if isinstance(values, tuple) else (values,)
                    results[name] = [gpuarr.asnumpy(value) for value in values]
                except ModuleNotFoundError:
                    pass
        open("results", "wb").write(pickle.dumps(results))
        """
    write(tmp_path, script=code)
    done = run(tmp_path, "script.py")
    assert done.returncode == 0, done.stderr
    results = pickle.loads((tmp_path / "results").read_bytes())
    assert len(results) > 20
    for name, values in results.items():
        wanted = getattr(libraries, name)(np)
        for got, want in zip(values, wanted if type(wanted) is tuple else (wanted,), strict=True):
            if (want := np.asarray(want)).dtype.kind in "fc":
                rtol = 8 * np.finfo(want.dtype).eps
                np.testing.assert_allclose(got, want, rtol, err_msg=name, strict=True)
            else:
                np.testing.assert_array_equal(got, want, name, strict=True)


def test_a_subclass_and_its_hooks_know_the_programs_own_functions(tmp_path):
    assert_passes(
        tmp_path,
        """
        import numpy as np

        class Picky(np.ndarray):
            def __array_ufunc__(self, ufunc, method, *inputs):
                "Adds alone."
                plain = [np.asarray(x) for x in inputs]
                result = super().__array_ufunc__(ufunc, method, *plain)
                return result.view(Picky) if ufunc is np.add else NotImplemented

            def __array_function__(self, func, types, args, kwargs):
                return {np.sum: "sum", np.linalg.inv: "inv", np.ravel: "ravel"}[func]

        x = np.arange(3).view(Picky)
        assert type(x + 1) is Picky and (np.ones(3) + x).tolist() == [1, 2, 3]
        assert (np.sum(x), np.linalg.inv(x), np.ravel(x)) == ("sum", "inv", "ravel")
        assert Picky.__array_ufunc__.__doc__ == "Adds alone."
        y = np.arange(2)
        y.resize(3)
        assert is_ours(y) and y.tolist() == [0, 1, 0]
        """,
        PYTHONWARNINGS="ignore::DeprecationWarning",
    )
