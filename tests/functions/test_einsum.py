"""einsum, against NumPy's."""

import numpy as np
import pytest
from oracle import agree, both_raise, on_standin
from support import DTYPES, assert_close, assert_same, counted, sample

import gpuarr as ga

ARRAYS = {
    "v": sample(5, "f8"),
    "m": sample((4, 5), "f8", 1),
    "s": sample((5, 5), "f8", 2),
    "t": sample((3, 4, 5), "f8", 3),
    "i": sample((4, 5), "i1", 4),
}


def close(got, want):
    assert_close(got, want, ulps=64)


@pytest.mark.parametrize(
    "arguments",
    [
        "'ij', m",
        "'ji', m",
        "'aB', m",
        "b'ij->j', m",
        "' i j -> ', m",
        "'ii', s",
        "'ii->i', s",
        "'iji->ji', s[:4, None, :4] * v[:, None]",
        "'', v[0]",
        "'', 2",
        "'...', t",
        "'i...->...', t",
        "'i...j->j...i', t",
        "'i->', v[:1]",
        on_standin("'ij,jk->ik', m, s"),
        "'ij,jk->ki', m, s",
        "'ji,jk', m.T, s.T",
        "'ij,j', m, v",
        "'i,i', v, v",
        "'i,j', v, v",
        "'ij,ji', s, s",
        "'ij,ij->i', m, i",
        "'ij,ij->ij', m.T, m.T",
        "'ij,kl->il', m, s",
        "'ii,ij->j', s, s",
        "',ij', 2, i",
        "',', 2, 2.5",
        on_standin("'bij,bkj->bik', t, t"),
        "'ibj,kbj->ikb', t, t",
        "'ijk,ljk', t, t",
        "'...j,...j', t, m",
        "'...ij,...kj->...ik', t[:, None], t",
        "'ij,ij->j', m[:1], m",
        "'ij,jk', m[:, :1], s",
        "'ij,jk', m[:, :0], s[:0]",
        "'ij,jk', m[:, :1], s[:0]",
        "'ij,jk,kl', m[:0], s, s",
        "'i,ij,j', v, s, v",
        "'ij,jk,kl,lm->im', m, s, s, s",
        "'i,i,i->i', v, v, [1, 2, 3, 4, 5]",
        "'i,j,k', v, v, v",
        "',i,', 2, v, v[0]",
        "m, [0, 1], s, [1, 2]",
        "m, [0, 1], s, (1, 2), [2, 0]",
        "m, [27, np.int8(1)]",
        "t, [..., 0], v, [0], [...]",
        "s, [0, 0], []",
        "'ij,kj', i, i, dtype='i8'",
        "'ij->i', m, dtype='i8', casting='unsafe'",
        "'ij->ji', i, dtype='f8'",
        "'ij,jk', m, s, order='F'",
        "'ij,jk->ki', m, s, order='c'",
        "'ji,jk', m.T, s.T, order='A'",
        "'ij,jk', m, s, out=t[0]",
        "'ij->ji', m, out=s[:, :4]",
        "'ij,ij->j', i, i, out=v",
        "'i,i', v, v, out=m[0, 0, ...]",
        "'ij,jk', m, s, out=i, casting='unsafe'",
    ],
)
def test_as_numpy(arguments):
    agree(f"xp.einsum({arguments})", close, **ARRAYS)


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "'i'",
        "'i', m",
        "'ijk', m",
        "'ijk...', m",
        "'i,j', v",
        "'i', v, v",
        "'i1', m",
        "'i.', m",
        "'...i...', m",
        "'ij-i', m",
        "'ij->i->i', m",
        "'ij->k', m",
        "'ij->ii', m",
        "'...j->j', m",
        "'ii', m",
        "'ii', m[:1]",
        "'ij,jk', m, m",
        "'...,...', m, s",
        "m, [0, 52]",
        "m, [0, -1]",
        "m, [0, 'j']",
        "m, 0",
        "'ij->i', m, dtype='f4'",
        "'ij->i', m, casting='rough'",
        "'ij->i', m, order='X'",
        "'ij->i', m, out=v",
        "'ij->j', m, out=s",
        "'ij->j', m, out=i[0]",
        "'ij->j', m, out=[0] * 5",
        "'ij->j', m, out=s.diagonal()",
        "'ij->i', m, axis=0",
        "'ij,jk', m, s, optimize=2.5",
        "'ij,jk,kl', m, s, s, optimize='fastest'",
    ],
)
def test_bad_input(arguments):
    both_raise(f"xp.einsum({arguments})", **ARRAYS)


def test_views_write_through():
    agree("xp.einsum('ii->i', s)[:] = 0; xp.einsum('ijk->kij', t)[1] = 2", **ARRAYS)
    both_raise("xp.einsum('ii->i', xp.broadcast_to(v, (5, 5)))[0] = 1", **ARRAYS)


def test_a_sum_over_one_element_is_no_view():
    agree("xp.einsum('ij->j', m[:1])[:] = 0", **ARRAYS)


def test_out_may_be_an_operand():
    m, s = ga.asarray(ARRAYS["m"]), ga.asarray(ARRAYS["s"])
    assert ga.einsum("ij,jk", m, s, out=m) is m
    close(m, ARRAYS["m"] @ ARRAYS["s"])
    assert_same(ga.einsum("ij->ji", s, out=s), ARRAYS["s"].T)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_dtype(dtype):
    a, b = sample((3, 40), dtype), sample((3, 40), dtype, 1)
    agree("xp.einsum('ij,kj', a, b), xp.einsum('ij,ik->i', a, b)", close, a=a, b=b)


def test_large_integers_are_exact():
    a = np.random.default_rng(0).integers(-(2**63), 2**63, (6, 6))
    agree("xp.einsum('ij,jk,kk->i', a, a, a)", a=a)


@pytest.mark.parametrize(
    "optimize",
    [
        True,
        "greedy",
        "optimal",
        ("greedy", 1),
        ["einsum_path", (1, 2), (0, 1)],
        ["einsum_path", (0, 1, 2)],
        ["einsum_path", (0,), (0, 2), (0, 1)],
    ],
    ids=str,
)
def test_every_path_gives_the_same_answer(optimize):
    operands = [ARRAYS[name] for name in "tss"]
    got = ga.einsum("bij,jk,kl->il", *operands, optimize=optimize)
    close(got, np.einsum("bij,jk,kl->il", *operands))


def test_the_order_of_pairs_avoids_large_products():
    host = sample((500, 2), "f8")
    tall = ga.wait(ga.asarray(host))
    with counted() as growth:
        got = ga.wait(ga.einsum("ia,ja,jb->ib", tall, tall, tall))
    assert growth["peak_bytes"] < 500 * 500
    close(got, host @ (host.T @ host))


def test_a_long_chain():
    step = np.array([[1, 1], [1, 0]])
    arguments = [item for k in range(40) for item in (step, [k, k + 1])]
    assert_same(ga.einsum(*arguments), np.linalg.matrix_power(step, 40))


@pytest.mark.parametrize("seed", range(4))
def test_random_subscripts(seed):
    rng = np.random.default_rng(seed)
    for _ in range(10):
        extents = dict(zip("ijkl", rng.integers(1, 4, 4), strict=True))
        terms = [
            "".join(rng.choice(list(extents), rng.integers(4))) for _ in range(rng.integers(1, 5))
        ]
        used = sorted(set("".join(terms)))
        output = "".join(rng.permutation(used)[: rng.integers(len(used) + 1)])
        arrays = {
            f"a{k}": sample([extents[letter] for letter in term], "i8", k).copy(
                rng.choice(["C", "F"])
            )
            for k, term in enumerate(terms)
        }
        agree(f"xp.einsum('{','.join(terms)}->{output}', {', '.join(arrays)})", **arrays)
