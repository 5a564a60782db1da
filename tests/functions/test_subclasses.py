"""Subclasses of ndarray: their lives, and the hooks by which they change what is done to them."""

import copy
import gc
import pickle
import weakref
from pathlib import Path

import numpy as np
import pytest
import support
from support import assert_close, assert_same, counted

import gpuarr as ga

pytestmark = pytest.mark.standin


class Track(ga.ndarray):
    def __new__(cls, samples, rate=1):
        self = ga.asarray(samples).view(cls)
        self.rate = rate
        return self

    def __array_finalize__(self, parent):
        self.rate = getattr(parent, "rate", None)

    def __reduce__(self):
        rebuild, arguments, state = super().__reduce__()
        return rebuild, arguments, (*state, self.rate)

    def __setstate__(self, state):
        super().__setstate__(state[:-1])
        self.rate = state[-1]


class Bare(ga.ndarray):
    __slots__ = ("note",)


def on_both(program):
    """A program, which is given the library, returns the same on each."""
    return lambda: same(program(ga), program(np))


def same(got, wanted):
    assert got == wanted


@on_both
def test_finalize_sees_each_parent(xp):
    seen = []

    class Watched(xp.ndarray):
        def __array_finalize__(self, parent):
            super().__array_finalize__(parent)
            seen.append((self.shape, type(parent).__name__))

    made = Watched((2, 3), np.int8)
    made.fill(1)
    over = xp.ndarray.__new__(Watched, (2,), float, xp.arange(3.0), 8)
    results = xp.ones(4).view(Watched), made[0], made.copy(), made + made, made.astype(float), over
    return seen, made.base, [(x.tolist(), x.flags.owndata) for x in results]


@on_both
def test_wrap_sees_the_call_and_the_highest_priority_leads(xp):
    seen = []

    class Low(xp.ndarray):
        def __array_wrap__(self, array, context=None, return_scalar=False):
            call = context and (context[0].__name__, len(context[1]), context[2])
            seen.append((type(array).__name__, call, return_scalar))
            return array[()] if return_scalar else super().__array_wrap__(array, context)

    class High(xp.ndarray):
        __array_priority__ = 0.5

    class Shy(xp.ndarray):
        __array_priority__ = -1

    low, high, shy = (xp.arange(3.0).view(kind) for kind in (Low, High, Shy))
    low += 1
    results = low + high, high + low, shy + xp.ones(3), shy + 1, *divmod(low, 2), xp.ones(3) * low
    return [type(x).__name__ for x in results], isinstance(low.sum(), np.float64), seen


def test_a_wrap_with_the_old_signature_still_works():
    class Old(ga.ndarray):
        def __array_wrap__(self, array, context=None):
            return "wrapped"

    with pytest.warns(DeprecationWarning, match="return_scalar"):
        assert ga.ones(2).view(Old) + 1 == "wrapped"


@on_both
def test_a_ufunc_hook_that_tracks_a_power(xp):
    class Length(xp.ndarray):
        def __array_finalize__(self, parent):
            self.power = getattr(parent, "power", 1)

        def __array_ufunc__(self, ufunc, method, *inputs, out=(), **kwargs):
            if ufunc is xp.sin:
                return NotImplemented
            powers = [getattr(x, "power", 0) for x in inputs]
            plain = [x.view(xp.ndarray) if isinstance(x, Length) else x for x in (*inputs, *out)]
            if out:
                kwargs["out"] = tuple(plain[len(inputs) :])
            result = super().__array_ufunc__(ufunc, method, *plain[: len(inputs)], **kwargs)
            result = out[0] if out else xp.asarray(result).view(Length)
            result.power = sum(powers) if ufunc in (xp.multiply, xp.matmul) else max(powers)
            result.power *= {xp.square: 2, xp.sqrt: 0.5}.get(ufunc, 1)
            return result

    x = xp.arange(1.0, 5.0).view(Length)
    with pytest.raises(TypeError, match="NotImplemented"):
        xp.sin(x)
    assert xp.ndarray.__array_ufunc__(x, xp.add, "__call__", x, 1) is NotImplemented
    y = x.copy()
    y *= x
    results = [y, -x, 2 * x, x @ x, x**2, np.ones(4) + x, xp.add(x, y, x.copy()), x[x > 2]]
    results += [x.sum(), xp.max(y), x.mean(), xp.var(x, ddof=1), x.std(), x.cumsum(), xp.ptp(y)]
    results += [x.clip(2, 3), xp.multiply.outer(x, y), xp.add.reduce(y, 0), np.sum(y), y.any()]
    return [
        (type(r).__name__, r.power, np.round(np.array(r.tolist(), float), 9).tolist())
        for r in results
    ]


@on_both
def test_a_function_hook(xp):
    seen = []

    class Logged(xp.ndarray):
        def __array_function__(self, function, types, args, kwargs):
            seen.append((function.__name__, len(types)))
            if function is xp.mean:
                return "mine"
            if function is xp.sort:
                return NotImplemented
            return super().__array_function__(function, types, args, kwargs)

    x = xp.arange(3.0).view(Logged)
    with pytest.raises(TypeError, match="no implementation"):
        xp.sort(x)
    results = xp.concatenate([xp.ones(1), x]), xp.flip(x), np.flip(x), xp.asarray(x), x.mean()
    return xp.mean(x), [(type(r).__name__, r.tolist()) for r in results], seen


@on_both
def test_overridden_methods_and_operators(xp):
    class Ring(xp.ndarray):
        def __getitem__(self, key):
            return super().__getitem__(key % len(self) if isinstance(key, int) else key)

        def __add__(self, other):
            return super().__add__(other) % 5

        def __rsub__(self, other):
            return super().__rsub__(other) * 10

        def sum(self, *args, **kwargs):
            return super().sum(*args, **kwargs) * 2

    class OptedOut(xp.ndarray):
        __array_ufunc__ = None

    x = xp.arange(4).view(Ring)
    with pytest.raises(TypeError):
        xp.ones(4) + x.view(OptedOut)
    x[x > 2] = x[1:2]
    results = x[6], x + 4, xp.ones(4, int) - x, xp.sum(x), x[[1, 2]]
    return [(isinstance(r, Ring), r.tolist()) for r in results]


@on_both
def test_finalize_may_assign_the_shape(xp):
    class Table(xp.ndarray):
        def __array_finalize__(self, parent):
            if self.ndim == 1:
                self.resize(1, self.size)

    x = xp.arange(6).view(Table)
    return [r.tolist() for r in (x, x.reshape(2, 3).T.ravel(), x.reshape(2, 3).sum(0))]


@pytest.mark.parametrize("call", [lambda x: 1 / x, ga.log, np.log, lambda x: (x + 1e308).sum()])
def test_errstate_applies(call):
    with np.errstate(all="raise"), pytest.raises(FloatingPointError):
        call(Track([0.0, 0.0]))


def test_an_instance_can_change_its_class_but_a_plain_array_cannot():
    x = Track([1.0])
    x.__class__ = type("Other", (Track,), {})
    assert type(x + 1).__name__ == "Other"
    with pytest.raises(TypeError, match="__class__"):
        ga.ones(1).__class__ = Bare


def test_conversions_and_text():
    x = Track([1.0, 2.0], 8)
    assert ga.asanyarray(x) is x
    assert type(ga.asarray(x)) is ga.ndarray and ga.shares_memory(ga.asarray(x), x)
    assert type(ga.asnumpy(x)) is np.ndarray
    assert (repr(x), str(x)) == ("Track([1., 2.])", "[1. 2.]")
    assert repr(Track(ga.arange(2000))).startswith("Track([   0,")


@pytest.mark.parametrize("kind", [np.recarray, np.matrix, np.ma.MaskedArray, np.ndarray])
@pytest.mark.parametrize("own", [ga.ndarray, Track])
def test_a_view_in_one_of_numpys_classes_is_on_the_host_and_shares(kind, own):
    x = ga.zeros((2, 2)).view(own)
    view = x.view(kind)
    view[0, 1] = 3
    x[1] = 4
    assert type(view) is kind
    assert view.tolist() == x.tolist() == [[0, 3], [4, 4]]


@pytest.mark.parametrize(
    "duplicate",
    [
        copy.copy,
        copy.deepcopy,
        lambda x: pickle.loads(pickle.dumps(x, 5)),
        lambda x: pickle.loads(x.dumps()),
    ],
)
def test_copies_and_pickles(duplicate):
    values = np.arange(6.0).reshape(2, 3).T
    track, bare = duplicate(Track(values, 8)), duplicate(ga.asarray(values).view(Bare))
    assert (type(track), track.rate, type(bare)) == (Track, 8, Bare)
    assert track.strides == bare.strides == values.strides
    assert track.tolist() == bare.tolist() == values.tolist()


def test_a_stored_pickle_opens():
    class Finder(pickle.Unpickler):
        def find_class(self, module, name):
            return Track if name == "Track" else super().find_class(module, name)

    with (Path(support.__file__).parent / "fixtures" / "subclass_1.pickle").open("rb") as file:
        track = Finder(file).load()
    assert (type(track), track.rate, track.tolist()) == (Track, 8, [1.0, 2.0])


@pytest.mark.parametrize("kind", [Track, Bare])
def test_an_instance_that_holds_its_own_view_is_collected(kind):
    x = ga.ones(4).view(kind).copy()
    x.note = x[1:]
    held = weakref.ref(x)
    del x
    gc.collect()
    assert held() is None


@pytest.mark.on_device
def test_the_work_stays_on_the_device_and_fuses():
    x = ga.wait(Track(np.arange(64.0) / 64))
    with counted() as used:
        total = ga.wait((ga.sin(x) * 2 + x**2).sum())
    assert (used["launches"], used["bytes_downloaded"]) == (1, 0)
    assert_close(ga.asarray(total)[()], (np.sin(x.get()) * 2 + x.get() ** 2).sum(), 64)


def test_a_graph_follows_an_instance_that_it_closes_over_and_refuses_others():
    track = Track([1.0, 2.0], 8)
    graph = ga.capture(lambda x: ga.asarray(track * x * track.rate), ga.ones(2))
    track.rate, track[0] = 10, 3
    assert_same(graph(ga.ones(2)), np.array([30.0, 20.0]))
    with pytest.raises(ValueError, match="not a Track"):
        graph(track)
    for function, example in (lambda x: x + 1, track), (lambda x: x + track, ga.ones(2)):
        with pytest.raises(TypeError, match="a Track"):
            ga.capture(function, example)


def test_a_function_that_runs_on_the_host_still_asks_the_hook():
    class Choosy(ga.ndarray):
        def __array_function__(self, function, types, args, kwargs):
            if function is ga.setxor1d:
                return "mine"
            return super().__array_function__(function, types, args, kwargs)

    x = ga.arange(3).view(Choosy)
    assert ga.setxor1d(x, x) == "mine"
    assert ga.setdiff1d(x, [1]).tolist() == [0, 2]
