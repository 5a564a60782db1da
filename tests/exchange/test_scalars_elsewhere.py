"""Scalars and single draws, where plain Python and other libraries meet them.

Each case takes gpuarr or NumPy. What NumPy returns, or the type that it raises, is right.
"""

import datetime
import fractions
import json
import numbers
import sqlite3

import numpy as np
import pytest
from support import budgets

import gpuarr as ga


def rounded(values, digits=6):
    """A host copy that is free of last-bit differences."""
    return np.round(np.array(values, dtype=np.float64), digits) + 0.0


def two_clouds(xp):
    """Twenty-four points in two well-separated groups, and the group of each."""
    step = xp.arange(24)
    group = step % 2
    return xp.stack([xp.sin(step) + 9 * group, xp.cos(3 * step) - 7 * group], axis=1), group


def case_mean_is_a_float(xp):
    """A branch on isinstance(value, float) taking the wrong side for a reduction."""
    mean = xp.asarray([1.0, 2.0, 4.5]).mean()
    return isinstance(mean, float), isinstance(mean, xp.floating), isinstance(mean, xp.ndarray)


def case_element_is_an_integer(xp):
    """The usual 'one size or a sequence of sizes' test misreading an element."""
    size = xp.asarray([3, 5])[0]
    return isinstance(size, (int, np.integer)), isinstance(size, (int, xp.integer))


def case_scalar_is_a_number_to_numbers_and_numpy(xp):

    a = xp.asarray([3, 5])
    return (
        isinstance(a[0], numbers.Integral),
        isinstance(a.mean(), numbers.Real),
        np.isscalar(a.max()),
    )


def case_json_of_a_mean(xp):

    return json.dumps({"loss": xp.asarray([0.5, 0.25]).mean()})


def case_sqlite_stores_a_mean_as_real(xp):
    """A scalar stored as a blob of its bytes."""

    db = sqlite3.connect(":memory:")
    return db.execute("select typeof(?)", (xp.asarray([1.0, 2.0]).mean(),)).fetchone()[0]


def case_timedelta_and_fraction_of_a_sum(xp):

    total = xp.asarray([1.5, 2.25]).sum()
    return datetime.timedelta(seconds=total).total_seconds(), fractions.Fraction(total).numerator


def case_element_in_index(xp):
    pd = pytest.importorskip("pandas")

    key = xp.asarray([7, 9])[0]
    return key in pd.Index([3, 7, 11]), key in pd.RangeIndex(10)


def case_frame_column_from_listed_means(xp):
    """A column of scalars having dtype object."""
    pd = pytest.importorskip("pandas")

    rows = xp.arange(6.0).reshape(3, 2)
    return str(pd.DataFrame({"mean": [row.mean() for row in rows]})["mean"].dtype)


def case_frame_iloc_by_argmax(xp):
    pd = pytest.importorskip("pandas")

    frame = pd.DataFrame({"a": [1, 2, 3], "b": [4, 5, 6]})
    return frame.iloc[xp.asarray([0.1, 0.9, 0.3]).argmax()].to_numpy()


def case_percentile_in_groupby_is_numeric(xp):
    pd = pytest.importorskip("pandas")

    frame = pd.DataFrame({"k": [0, 0, 1, 1], "v": [1.0, 3.0, 10.0, 20.0]})
    result = frame.groupby("k")["v"].apply(lambda v: xp.percentile(v, 50))
    return str(result.dtype), rounded(result)


def case_grid_search_over_listed_integers(xp):
    pytest.importorskip("sklearn")
    from sklearn.model_selection import GridSearchCV
    from sklearn.neighbors import KNeighborsClassifier

    grid = {"n_neighbors": list(xp.arange(1, 4))}
    return rounded(
        GridSearchCV(KNeighborsClassifier(), grid, cv=2).fit(*two_clouds(np)).best_score_
    )


def case_single_draw_keeps_array_dtype(xp):
    """A draw without a size widening arrays, where NumPy's is a Python number."""
    rng = xp.random.default_rng(41)
    signal, pixels = xp.ones(6, dtype=np.float32), xp.ones(6, dtype=np.uint8)
    results = (
        signal * rng.normal(),
        signal + xp.random.rand(),
        pixels + rng.poisson(3.0),
        pixels + xp.random.randint(1, 9),
        pixels * rng.choice(4),
    )
    return tuple(xp.zeros_like(r) for r in results)


def case_single_draw_suits_standard_library(xp):
    """One random number being refused where Python wants a float or an int."""
    delay, count = xp.random.uniform(4.0, 5.0), xp.random.randint(3, 9)
    return (
        datetime.timedelta(seconds=delay).seconds,
        len(json.loads(json.dumps([delay, count]))),
        isinstance(delay, float),
        isinstance(count, int),
    )


def case_computed_length_in_fftfreq(xp):
    """A length that came from a reduction being refused as no integer."""
    n = (xp.arange(20) % 5 != 0).sum()
    return xp.fft.fftfreq(n, d=0.25), xp.fft.rfftfreq(n)


def case_computed_integer_as_size_or_population(xp):
    """A computed integer being ignored as a draw's size, or refused as its population."""
    n = xp.asarray([2, 7, 4]).max()
    picked = xp.random.choice(n, size=n, replace=False)
    return xp.random.randint(50, size=n).shape, xp.sort(picked), xp.sort(xp.random.permutation(n))


def case_nan_result_into_integer_element(xp):
    """A reduction's NaN being stored in an integer array as the most negative integer."""
    counts = xp.zeros(3, dtype=np.int64)
    counts[1] = xp.asarray([2.5, np.nan]).mean()
    return counts


def outcome(case, xp):
    try:
        results = case(xp)
    except (ValueError, TypeError) as error:
        return type(error)
    results = [
        ga.asnumpy(x) if isinstance(x, ga.ndarray) else np.asarray(x)
        for x in (results if isinstance(results, tuple) else [results])
    ]
    return [(x.dtype, x.shape, x.tolist()) for x in results]


@pytest.mark.parametrize("small_size", [0, 16384])
@pytest.mark.parametrize("name", [name for name in globals() if name.startswith("case_")])
def test_agrees_with_numpy(name, small_size):
    with budgets(small_size=small_size):
        assert outcome(globals()[name], ga) == outcome(globals()[name], np)
