"""Which results keep a subclass: the whole namespace, called in many ways, against NumPy."""

import functools
import warnings

import numpy as np
import pytest

import gpuarr as ga

DATA = {
    "v": [3.0, 1.0, 2.0],
    "i": [2, 0, 1],
    "c": [1j, 2, 3],
    "m": [[4.0, 1, 0], [1, 3, 1], [0, 1, 2]],
    "t": [[[4.0, 1], [1, 3]]] * 2,
    "b": np.array([1, 0, 2], np.uint8),
}

# A letter is an instance with that data, and a capital a plain array. A list holds two matrices.
CALLS = [
    *[(x,) for x in "vicmtb"],
    *map(tuple, "vv Vv vV mm Mm mM vi Vi im vvv".split()),
    ("m", 1),
    ("v", 1),
    ("m", 0, 1),
    ("m", (9,)),
    ("v", (2, 3)),
    ("m", 0.5, 0),
    (list,),
]

SKIPPED = ("dump", "from", "gen", "info", "load", "print", "save", "set", "show", "test", "tofile")


@functools.cache
def tagged_class(xp, priority):
    def finalize(self, parent):
        self.tag = getattr(parent, "tag", None)

    extra = {"__array_priority__": priority} if priority else {}
    return type("Tagged", (xp.ndarray,), {"__array_finalize__": finalize, **extra})


def build(xp, kind, item, tag):
    if item is list:
        return [build(xp, kind, "m", tag), build(xp, kind, "m", "second")]
    if not isinstance(item, str):
        return item
    array = xp.array(DATA[item.lower()])
    if item.islower():
        array = array.view(kind)
        array.tag = tag
    return array


def outline(value, kind):
    if isinstance(value, tuple | list):
        return [outline(item, kind) for item in value]
    return (value.tag, value.ndim > 0) if isinstance(value, kind) else None


def outcome(xp, function, call, priority):
    kind = tagged_class(xp, priority)
    arguments = [build(xp, kind, item, tag) for tag, item in enumerate(call)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return outline(function(*arguments), kind)


def differences(ours, numpys, priority):
    for call in CALLS:
        try:
            wanted = outcome(np, numpys, call, priority)
            # What we refuse of plain arrays is no matter of subclasses.
            outcome(ga, lambda *x: ours(*map(plain, x)), call, priority)
        except (TypeError, ValueError, IndexError, AttributeError, ArithmeticError, KeyError):
            continue
        try:
            got = outcome(ga, ours, call, priority)
        except Exception as error:
            got = error
        if got != wanted:
            yield call, got, wanted


def plain(value):
    if isinstance(value, list):
        return list(map(plain, value))
    return value.view(ga.ndarray) if isinstance(value, ga.ndarray) else value


def pairs(ours, numpys):
    for name, function in sorted(vars(ours).items()):
        is_function = callable(function) and not isinstance(function, type)
        is_own = not hasattr(function, "_is_mirror") and not name.startswith(("_", *SKIPPED))
        if is_function and is_own and callable(getattr(numpys, name, None)):
            yield name, function, getattr(numpys, name)


def owners():
    yield from [(ga, np), (ga.linalg, np.linalg), (ga.fft, np.fft), (ga.ndarray, np.ndarray)]
    yield ga.lib.stride_tricks, np.lib.stride_tricks


@pytest.mark.parametrize("priority", [0, 10])
def test_functions_and_methods(priority):
    found = [
        (numpys.__name__, name, *difference)
        for ours, numpys in owners()
        for name, own, theirs in pairs(ours, numpys)
        for difference in differences(own, theirs, priority)
    ]
    assert not found, "\n".join(map(str, found))


EXPRESSIONS = """
    x.T; x.mT; x.real; x.imag; x[0]; x[0, 0]; x[0, 0, ...]; x[x > 1]; x[[0, 1]]; x[[0, 1], [1, 2]]
    x[None]; list(x); x.flat[1:]; x.flat.copy(); -x; abs(x); x ** 2; 2 ** x; x @ x; x[0] @ x[0]
    divmod(x, 2); x == 1; x == None; x.sum() + 1; x + np.ones(3); np.ones(3) + x; [1, 2, 3] + x
    xp.ones((3, 3))[x > 1]; xp.add.reduce(x); xp.add.accumulate(x); xp.add.outer(x, x)
    xp.add.reduceat(x, [0, 1]); xp.add(x, 1, subok=False); xp.add(x, 1, out=xp.ones((3, 3)))
    xp.add(xp.ones(3), 1, out=x); xp.sum(xp.ones((3, 3)), 0, out=x[0]); xp.modf(x)
    xp.array(x, subok=True); xp.copy(x, subok=True); xp.zeros_like(x, subok=False)
    x.astype(int, subok=False); x.astype(int, 'K', 'unsafe', False); xp.asanyarray(x, int)
    xp.broadcast_to(x, (2, 3, 3), subok=True); xp.broadcast_arrays(x, 1, subok=True)
    xp.lib.stride_tricks.sliding_window_view(x, 2, 0, subok=True); xp.require(x, None, 'E')
    xp.apply_along_axis(lambda row: row * row.tag, 0, x); xp.flip(m=x); xp.sum(a=x)
    xp.einsum('ij->ji', x); xp.einsum('ij,jk', x, x); xp.block([x, x]); xp.r_[x, x]
    np.exp(x); np.add.reduce(x); np.sum(x); np.flip(x); np.concatenate([x, x]); np.linalg.inv(x)
    x.astype(int); xp.astype(x, int); x.view(int); x.view(xp.ndarray); x.view(type=xp.ndarray)
    x.getfield(np.int32, 4); xp.isclose(x.sum(), 1); xp.random.default_rng(0).normal(x)
    xp.linalg.svd(x, compute_uv=False); xp.unique(x, return_counts=True); xp.nan_to_num(x, False)
"""


@pytest.mark.parametrize(
    "source", [x.strip() for x in EXPRESSIONS.strip().replace("\n", ";").split(";")]
)
def test_expression(source):
    got, wanted = (
        outcome(xp, lambda x, xp=xp: eval(source, {"xp": xp, "np": np, "x": x}), ("m",), 0)
        for xp in (ga, np)
    )
    assert got == wanted
