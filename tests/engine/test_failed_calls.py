"""A composed function that runs out of memory changes nothing, so that it can be called again."""

import itertools
import warnings

import numpy as np
import pytest
from support import assert_same, sample

import gpuarr as ga
from gpuarr import _core

ARRAYS = {
    "m": sample((6, 6), "f8"),
    "v": sample(6, "f8", seed=1),
    "z": np.array([complex(np.nan, np.inf), 1]),
    "i": np.array([2, 0, 2, 5, 2, 1]),
}


def arrays_with_readers():
    """The arrays, and pending values that a write to any of their halves must save first."""
    arrays = {name: ga.asarray(host) for name, host in ARRAYS.items()}
    halves = [half for x in arrays.values() for half in ga.split(x, 2)]
    return arrays, [half * 2 for half in (*halves, arrays["z"].imag)]


def fails(code, names, skip):
    """Whether the code raises when only `skip` allocations succeed."""
    _core.fail_allocations(skip, 10**9)
    try:
        with warnings.catch_warnings(action="ignore", category=np.exceptions.ComplexWarning):
            exec(code, {"xp": ga, **names})
    except MemoryError:
        return True
    finally:
        _core.fail_allocations(0, 0)
    return False


@pytest.mark.parametrize(
    "code",
    [
        "m.sort(0)", "m.partition(2)", "xp.put(m, i, v)", "xp.fill_diagonal(m, v)",
        "xp.put_along_axis(m, i[:, None], 1, 1)", "xp.place(m, m > 0, v)",
        "xp.putmask(m, m > 0, v)", "m.byteswap(True)", "m.flat[i] = v",
        "xp.nan_to_num(z, copy=False)", "xp.add.at(v, i, v)", "xp.add.at(i, i, 1)",
        "xp.add.at(i, i, 0.5)", "xp.divmod(m[0], 2, out=(v, m[1]))", "xp.modf(m[0], out=(v, m[1]))",
        "m.mean(0, out=v)", "m.var(0, out=v)", "m.std(0, out=v)", "xp.nanmean(m, 0, out=v)",
        "xp.mean(m, 0, out=v, where=m > -3)", "xp.nanstd(m, 0, out=v, ddof=1)",
        "xp.ptp(m, 0, out=v)", "xp.median(m, 0, out=v)", "xp.cumsum(m[0], out=v)",
        "m.sum(0, out=v, initial=1)", "m[0].clip(0, 1, out=v)", "z.round(1, out=z)",
        "xp.concatenate([m[0, :3], m[1, :3]], out=v)", "xp.concatenate([v[3:], m[0, 3:]], out=v)",
        "xp.einsum('ij,j->i', m, v, out=v)", "xp.fft.fft(z, out=z)", "xp.matmul(m, m, out=m)",
        "xp.blas.axpy(2, m[0], v)", "xp.blas.gemm(m, m, m, alpha=2, beta=3)",
        "xp.random.default_rng(0).shuffle(m)", "xp.random.default_rng(0).permuted(v, out=v)",
    ],
)  # fmt: skip
def test_arguments_stay_as_they_were(code):
    for skip in itertools.count():
        arrays, _readers = arrays_with_readers()
        if not fails(code, arrays, skip):
            break
        for name, host in ARRAYS.items():
            assert_same(arrays[name], host)
    assert skip > 0
    want = {name: array.get() for name, array in arrays.items()}
    # Once the call has returned, a shortage at the wait loses none of its writes.
    for skip in itertools.count():
        arrays, _readers = arrays_with_readers()
        assert not fails(code, arrays, 10**9)
        has_failed = fails("xp.wait(None)", {}, skip)
        for name, host in want.items():
            assert_same(arrays[name], host)
        if not has_failed:
            break


@pytest.mark.parametrize("engine", [ga.random.Philox, np.random.PCG64])
@pytest.mark.parametrize(
    "call",
    [
        "shuffle(m)", "permutation(9)", "permuted(m, axis=1, out=m)", "choice(v, 3, replace=False)",
        "choice(3, 2, False, [0.5, 0.25, 0.25])", "random(out=v)", "normal([1, 2, 3])",
        "multinomial(9, [0.25] * 4)",
    ],
)  # fmt: skip
def test_the_stream_stays_where_it_was(engine, call):
    for skip in itertools.count():
        arrays, _readers = arrays_with_readers()
        rng = ga.random.Generator(engine(1))
        if not fails(f"rng.{call}", {"rng": rng, **arrays}, skip):
            break
        assert rng.bit_generator.state == engine(1).state
    assert skip > 0
    assert rng.bit_generator.state != engine(1).state


def test_a_join_into_its_own_pieces_survives_a_passing_shortage():
    want = np.arange(10.0)
    np.concatenate([want[1:6], want[:5]], out=want)
    for skip in itertools.count():
        x = ga.asarray(np.arange(10.0))
        pieces = [x[1:6], x[:5]]
        _core.fail_allocations(skip, 1)
        try:
            ga.concatenate(pieces, out=x)
        finally:
            unspent = _core.fail_allocations(0, 0)
        assert_same(x, want)
        if unspent:
            break
