"""Short launches that reach the driver together, as graphs.

Sharing memory ends batching for good, so each test has a process of its own.
"""

import textwrap

import pytest
from gpu_scripts import check

pytestmark = [pytest.mark.gpu, pytest.mark.standin]

# No two steps commute, and their parameters differ, so a lost, repeated or stale launch shows.
LOOP = """
ga._core.set_budgets(small_size=0, general_launches=0)
x, expected = ga.asarray(host), host.copy()

def step(array, number):
    array[...] = array * 3 + number
    ga.evaluate(array)

def advance(steps):
    for number in range(steps):
        step(x, number)
        step(expected, number)

def agree():
    assert (x.get() == expected).all()

def calls(name, action, *arguments):
    before = standin.calls(name)
    action(*arguments)
    return standin.calls(name) - before

advance(1)
agree()
"""


def check_loop(code):
    check(LOOP + textwrap.dedent(code) + "\nif 'standin' in dir(): standin.assert_clean()")


def test_a_batched_loop_keeps_its_order_among_other_work():
    check_loop("""
        def run(xp):
            x, mix, kept = xp.arange(600.0), xp.asarray(np.eye(600)[::-1].copy()), []
            for number in range(400):
                x[: 2 + number] += number
                ga.evaluate(x)
                x[-1:] = x[:9].max(keepdims=True) % 7
                if number % 90 == 50:
                    x = mix @ xp.cumsum(x) % 1000
                    kept.append(np.array(x))
                    x[:100] += xp.asarray(host)
            return np.array([*kept, np.array(x)])

        assert (run(ga) == run(np)).all()
        assert "standin" not in dir() or standin.calls("cuGraphLaunch") > 0
    """)


@pytest.mark.standin_only
def test_a_long_loop_goes_as_graphs_and_a_short_one_at_once():
    check_loop("""
        assert calls("cuLaunchKernel", advance, 16) == 16
        assert calls("cuGraphLaunch", advance, 16 * 10 + 2) == 8
        assert calls("cuLaunchKernel", agree) == 2
        assert standin.calls("cuGraphInstantiate*") == 1

        with ga.profile():
            assert calls("cuLaunchKernel", advance, 40) == 40
        ga._core.set_budgets(batch_size=0)
        assert calls("cuLaunchKernel", advance, 40) == 40
        agree()
    """)


@pytest.mark.standin_only
def test_new_arrays_of_middling_size_do_not_end_a_batch():
    check_loop("""
        def renew(steps):
            global y
            for _ in range(steps):
                y = y + 1
                ga.evaluate(y)

        y = ga.asarray(np.zeros(40_000))
        renew(16)
        assert calls("cuGraphLaunch", renew, 64) == 2
        assert (y.get() == 80).all()
    """)


@pytest.mark.standin_only
def test_large_work_frees_and_sharing_send_what_is_held():
    check_loop("""
        large = ga.empty(9 << 20, "u1")
        large[::8] = 1
        advance(18)
        assert calls("cuLaunchKernel", large.__setitem__, slice(None, None, 8), 2) == 4

        tail = large[:800].view("i8")
        tail[...] = 5
        for _ in range(2):
            x += tail
            ga.evaluate(x)
        expected += 10
        del large, tail
        agree()

        advance(18)
        assert calls("cuLaunchKernel", lambda: x.__dlpack__(stream=-1)) == 2
        x = ga.asarray(x.get())
        assert calls("cuLaunchKernel", advance, 20) == 20
        agree()
    """)


@pytest.mark.standin_only
def test_a_failure_of_a_graph_falls_back_to_plain_launches():
    check_loop("""
        for name in "Create", "AddKernelNode", "Instantiate", "Launch", "ExecKernelNodeSet":
            with standin.failing(f"cuGraph{name}*", times=None) as outcome:
                advance(16 * 5)
                agree()
            assert outcome.count > 0, name
    """)


@pytest.mark.standin_only
def test_a_refused_launch_is_kept_unless_its_own_call_raises():
    check_loop("""
        advance(16 + 3)
        with standin.failing("cuLaunchKernel", nth=2, error=701, times=None):
            for _ in range(2):
                with raises(ga.DeviceError, "cuLaunchKernel", "701"):
                    x.get()
            advance(13)
            x += 1
            expected += 1
            for _ in range(2):
                with raises(ga.DeviceError, "cuLaunchKernel", "701"):
                    ga.evaluate(x)
                with raises(ga.DeviceError, "cuLaunchKernel", "701"):
                    x[50] = 1
        agree()
    """)


@pytest.mark.standin_only
def test_graphs_and_spare_blocks_are_bounded():
    check_loop("""
        x += 1
        ga.evaluate(x)
        expected += 1
        advance(15)
        for pattern in range(80):
            for place in list(range(16)) * 3:
                if pattern >> place & 1:
                    x += 1
                    ga.evaluate(x)
                    expected += 1
                else:
                    advance(1)
        agree()
        assert standin.calls("cuGraphInstantiate*") == 80
        assert standin.calls("cuGraphExecDestroy") == standin.calls("cuGraphDestroy") == 80 - 64

        for size in range(20):
            ga.wait(ga.empty((8 << 20) - size, "u1"))
        standin.drain()
        assert standin.live()["bytes"] < 65 << 20
    """)
