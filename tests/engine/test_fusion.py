"""What is fused, what is stored, and what it costs in launches and bytes."""

import numpy as np
import pytest
from support import assert_close, assert_same, budgets, counted, run_python, sample

import gpuarr as ga
from gpuarr import _core

N = 40_000


def pair(shape=N, dtype="f8", seed=0):
    host = sample(shape, dtype, seed)
    return host, ga.asarray(host)


@pytest.mark.standin
def test_an_expression_and_its_sum_store_no_temporary():
    (A, a), (B, b) = pair(), pair(seed=1)
    with counted() as used:
        total = ga.exp(-((a - b) ** 2)).sum()
        ga.wait(total)
    assert used["launches"] == 1
    assert used["peak_bytes"] == 8
    assert_close(total, np.exp(-((A - B) ** 2)).sum())


@pytest.mark.parametrize(
    "code", ["ga.sum(a * b)", "np.sum(a * b)", "ga.mean(a * b)", "np.mean(a * b)", "(a * b) @ -b"]
)
def test_a_scalar_stores_no_temporary(code):
    arrays = {"a": pair(5000)[1], "b": pair(5000, seed=1)[1]}
    with counted() as used:
        eval(code, globals(), arrays)
    assert used["peak_bytes"] < 100


def test_reads_launch_nothing():
    _, a = pair((200, 200))
    with counted() as used:
        held = [
            a + 1,
            a.T.copy(),
            a[3, 4, ...] + a[0],
            a.sum(axis=0),
            a.astype("f4"),
            ga.zeros(9),
            a @ a[0],
        ]
    assert (used["launches"], used["bytes_in_use"]) == (0, 0)
    assert all(x._is_pending for x in held)


@pytest.mark.standin
def test_what_follows_a_reduction_joins_its_launch():
    (A, a), (B, b) = pair((200, 200)), pair(200, seed=1)
    with counted() as used:
        result = ga.wait(ga.sqrt((a * a).mean(axis=1)) - b)
    assert used["launches"] == 1
    assert_close(result, np.sqrt((A * A).mean(axis=1)) - B)


@pytest.mark.standin
def test_sibling_reductions_share_a_launch():
    A, a = pair((200, 200), "f4")
    with counted() as used:
        result = ga.wait(a.max(axis=0) - a.min(axis=0) + a.argmax(axis=0))
    assert used["launches"] == 1
    assert_same(result, A.max(axis=0) - A.min(axis=0) + A.argmax(axis=0))


def test_variance_fuses_with_what_feeds_it():
    (A, a), (B, b) = pair(), pair(seed=1)
    with counted() as used:
        result = (a * b).var()
        ga.wait(result)
    assert used["launches"] == 2
    assert used["peak_bytes"] < 100
    assert_close(result, (A * B).var())


def test_a_reduction_that_two_results_read_runs_once():
    A, a = pair((200, 200))
    total = a.sum(axis=1)
    first, second = total + 1, total[:, None] * a
    del total
    with counted() as used:
        ga.wait(first)
    assert used["launches"] == 1
    assert "reduce" not in ga.explain(second)
    assert_close(second, A.sum(axis=1)[:, None] * A)


@pytest.mark.standin
def test_held_values_that_share_work_are_stored_together():
    A, a = pair()
    shared = a * 3
    first, second, unrelated = shared + 1, shared - 1, a / 7
    with counted() as used:
        total = ga.wait(first.sum())
    assert used["launches"] == 1
    assert not shared._is_pending
    assert not first._is_pending
    assert not second._is_pending
    assert unrelated._is_pending
    assert_same(second, A * 3 - 1)
    assert_close(total, (A * 3 + 1).sum(), ulps=64)


def test_transposes_and_new_axes_of_pending_values_stay_fused():
    A, a = pair((30, 30))
    with counted() as used:
        result = ((a + 1).T * 2)[:, None] - a[:, None]
        ga.wait(result)
    assert used["launches"] == 1
    assert_same(result, ((A + 1).T * 2)[:, None] - A[:, None])


@pytest.mark.parametrize("dtype", ["c8", pytest.param("c16", marks=pytest.mark.standin)])
def test_the_parts_of_a_pending_complex_value_stay_fused(dtype):
    def program(z):
        table = z[:, None] - z
        return (z + 1).imag - (z - 1).real + table.imag.T.max(axis=1) + table[3, ::-1].imag

    Z, z = pair(50, dtype)
    with counted() as used:
        result = ga.wait(program(z))
    assert (used["launches"], used["peak_bytes"]) == (1, result.nbytes)
    assert_same(result, program(Z))
    value = z + 1
    value.real[...] = value.imag[::-1]
    assert_same(value, Z.imag[::-1] + 1j * Z.imag)


@pytest.mark.parametrize(("rounds", "launches"), [(1, 1), (6, 2)], ids=["cheap", "costly"])
def test_slices_of_a_pending_value_fuse_it_or_store_it_once(rounds, launches):
    def formula(x):
        for _ in range(rounds):
            x = np.sin(x)
        return x

    A, a = pair()
    value = formula(a)
    with counted() as used:
        result = ga.wait(value[1:] - value[:-1])
    assert (used["launches"], used["peak_bytes"]) == (launches, launches * A.nbytes - 8)
    assert_close(result, np.diff(formula(A)))


@pytest.mark.standin
def test_an_expanded_value_is_never_stored_beside_its_reduction():
    (X, x), (Y, y) = pair((60, 50)), pair((70, 50), seed=1)
    ga.synchronize()  # whatever other tests have left pending
    differences = x[:, None, :] - y[None, :, :]
    with counted() as used:
        distances = ga.wait(abs(differences).max(axis=2))
        ga.synchronize()
    assert differences._is_pending
    assert used["peak_bytes"] == distances.nbytes
    assert_same(distances, abs(X[:, None, :] - Y[None, :, :]).max(axis=2))


def test_a_slice_of_an_expanded_value_computes_only_itself():
    X, x = pair(1_000_000)
    huge = x[:, None] - x[None, :]
    with counted() as used:
        corner = ga.asnumpy(huge[-3:, 10:2:-2])
    assert used["peak_bytes"] == corner.nbytes
    assert_same(corner, X[-3:, None] - X[None, 10:2:-2])


def test_synchronize_computes_what_is_held_and_passes_over_what_cannot_fit():
    _, x = pair(1_000_000)
    _, small = pair(10)
    plain, outer, huge = x + 1, small[:, None] * small, x[:, None] - x
    ga.synchronize()
    assert [value._is_pending for value in (plain, outer, huge)] == [False, False, True]


def test_a_pending_operand_is_computed_before_it_is_expanded():
    X, x = pair(50)
    moved = x * 2
    differences = moved[:, None] - moved
    assert not moved._is_pending
    assert_same(differences, (X * 2)[:, None] - X * 2)


def test_explain_lists_the_launches_and_runs_none():
    A, a = pair((50, 40))
    shifted = ga.exp(a - a.max(axis=1, keepdims=True))
    result = shifted / shifted.sum(axis=1, keepdims=True)
    del shifted
    with counted() as explaining:
        text = ga.explain(result)
    with counted() as running:
        ga.wait(result)
    assert explaining["launches"] == explaining["compiles"] == 0
    assert text.count(f" on {a.device}: ") == running["launches"]
    assert running["launches"] == 1
    assert ("__global__" in text) == (a.device.kind == "cuda")
    assert "nothing to launch" in ga.explain(result)
    host = np.exp(A - A.max(axis=1, keepdims=True))
    assert_close(result, host / host.sum(axis=1, keepdims=True))


def test_without_fusion_each_op_is_a_launch():
    A, a = pair()
    with budgets(fusion=False), counted() as used:
        result = (a + 1) * a - 2
    assert used["launches"] == 3
    assert_same(result, (A + 1) * A - 2)


def test_the_environment_turns_fusion_off():
    code = "import gpuarr as ga; x = ga.asarray([1.0]) * 2 + 1; print(ga.stats()['launches'])"
    assert run_python(code, env={"GPUARR_FUSION": "0"}).stdout.strip() == "2"
    assert run_python(code, env={"GPUARR_FUSION": None}).stdout.strip() == "0"


@pytest.mark.gpu
@pytest.mark.standin
def test_new_lengths_and_scalars_need_no_new_kernel():
    def run(length, factor):
        A, a = pair(length)
        assert_same(a * factor - 0.125, A * factor - 0.125)
        assert_same((a * factor).max(), (A * factor).max())

    run(1, 1.5)
    run(7, 1.5)
    run(20_000, 1.5)
    with counted() as used:
        for length in (1, 2, 255, 1001, 16_384, 20_001, 77_777):
            run(length, 1 / length)
    assert used["kernels"] == 0


def test_a_million_op_chain():
    def chain(x):
        for _ in range(250_000):
            x = (x * 31 + 7 ^ 5) & 0xFFFFF
        return x

    assert_same(chain(ga.arange(3)), np.array([chain(start) for start in range(3)]))


@pytest.mark.standin
def test_a_thousand_inputs_in_one_expression():
    rows = sample((1000, 5), "f8")
    assert_same(sum([ga.asarray(row) for row in rows]), sum(list(rows)))


def test_an_expression_too_large_for_one_plan_is_cut():
    rows = sample((400, 5), "f8")
    with budgets(cost=10**6, leaves=10**6, constants=10**6):
        total = sum([ga.asarray(row) * i for i, row in enumerate(rows)])
        assert_same(total, sum([row * i for i, row in enumerate(rows)]))


def test_a_slice_of_an_expanded_value_too_large_for_one_plan():
    def program(xp):
        vectors = [xp.asarray(np.arange(4.0) + k) for k in range(8)]
        cube = sum(a[:, None, None] * a[None, :, None] * a[None, None, :] for a in vectors)
        return (cube + cube.transpose(1, 0, 2) + cube.transpose(2, 1, 0))[0, 1]

    assert_same(program(ga), program(np))


def test_an_expanded_matrix_times_a_vector_is_not_stored():
    X, x = pair(700)
    with counted() as used:
        smoothed = ga.wait(ga.exp(-abs(x[:, None] - x)) @ x)
    assert used["peak_bytes"] == X.nbytes
    assert_close(smoothed, np.exp(-abs(X[:, None] - X)) @ X)


def test_many_axes_that_cannot_merge_fit_the_parameter():
    A, a = pair((2,) * 14, "i4")
    orders = [np.random.default_rng(seed).permutation(14).tolist() for seed in range(40)]
    assert_same(sum(a.transpose(o) for o in orders), sum(A.transpose(o) for o in orders))


@pytest.mark.real_gpu
def test_arrays_of_more_than_four_billion_elements():
    count = 2**32 + 1001
    if ga.default_device().memory_info()[0] < 3 * count:
        pytest.skip("needs 13 GB of device memory")
    x = ga.wait(ga.ones(count, dtype="i1"))
    x[-3] = 7
    y = ga.wait(x + x)
    assert int(y.sum()) == 2 * (count + 6)
    assert int(y.argmax()) == count - 3
    assert y[-4:].tolist() == [2, 14, 2, 2]
    assert y[:: 2**31 + 499].tolist() == [2, 2, 14]
    columns = y[1001:].reshape(-1, 4).sum(axis=0)
    assert columns.tolist() == [2**31, 2**31 + 12, 2**31, 2**31]


@pytest.mark.gpu
@pytest.mark.standin
def test_positions_past_32_bits_take_the_wide_index():
    positions = _core.positions((5, 3), 1, (2**33, 1), None)
    host = 1 + np.arange(5)[:, None] * 2**33 + np.arange(3)
    assert "Index = int64" in ga.explain(positions + 1)
    assert_same(positions + 1, host + 1)
    assert_same(positions.sum(axis=0), host.sum(axis=0))
