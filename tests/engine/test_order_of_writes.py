"""Outside code, captures, threads and children see deferred writes, in the program's order."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from costs import whole_numbers
from running import run, write
from support import assert_same

import gpuarr as ga
from gpuarr import _core

pytestmark = pytest.mark.standin


def update(x):
    x *= 2
    x[1:-1] += 1
    x[0] = x[1]


def updated():
    """A host array, and one with the same writes still to come."""
    (host,) = whole_numbers(1, (20, 30))
    x = ga.array(host)
    update(host), update(x)
    assert x._is_pending
    return host, x


EXPORTS = {
    "asarray": np.asarray,
    "memoryview": memoryview,
    "dlpack": lambda x: np.from_dlpack(x, device="cpu"),
    "own dlpack": ga.from_dlpack,
    "pickle": lambda x: pickle.loads(pickle.dumps(x)),
    "deepcopy": copy.deepcopy,
    "list": lambda x: x.tolist(),
    "bytes": lambda x: np.frombuffer(x.tobytes()).reshape(x.shape),
    "another dtype": lambda x: x.view("i4").get().view("f8"),
}


@pytest.mark.parametrize("export", EXPORTS)
def test_an_export_has_the_writes_before_it(export):
    host, x = updated()
    assert_same(EXPORTS[export](x), host)


def test_shared_memory_takes_each_write_at_once():
    host, x = updated()
    address = _core.share(x)
    assert not x._is_pending
    outside = ga.from_dlpack(x)
    for written in x, outside, x:
        update(host), update(written)
        assert_same(outside, host)
        assert_same(x, host)
    assert _core.share(x) == address


@pytest.mark.parametrize("shares_first", [False, True])
def test_a_write_reads_its_source_before_outside_code_changes_it(shares_first):
    (host, x), (_, source) = updated(), updated()
    outside = source._alias() if shares_first else None
    x += source
    outside = outside if shares_first else source._alias()
    outside[...] = -1
    assert_same(x, host * 2)
    assert_same(source, np.full_like(host, -1))


def test_an_alias_follows_later_writes():
    host, x = updated()
    alias = x._alias()
    update(host), update(x)
    assert_same(alias, host)


@pytest.mark.parametrize("is_argument", [False, True])
def test_replays_take_their_place_among_writes(is_argument):
    host, x = updated()
    arguments = [x] if is_argument else []
    graph = ga.capture(lambda *given: update(*given or [x]), *arguments)
    total, want = ga.array(host), host.copy()
    for turn in range(3):
        x -= turn
        total += x
        graph(*arguments)
        host -= turn
        want += host
        update(host)
    assert_same(x, host)
    assert_same(total, want)


def test_threads_that_take_turns_see_each_other_s_writes():
    host, x = updated()
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        for writer, reader in [(first, second), (second, first)] * 2:
            writer.submit(update, x).result()
            reader.submit(update, x).result()
            update(host), update(host)
            assert_same(writer.submit(x.get).result(), host)


def test_threads_that_write_their_own_rows_lose_nothing():
    def count(row):
        for turn in range(60):
            x[row] += row
            if turn % 7 == row:
                assert_same(x[row], np.full(50, row * (turn + 1.0)))

    x = ga.array(np.zeros((4, 50)))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count, range(4)))
    assert_same(x, np.arange(4.0).repeat(50).reshape(4, 50) * 60)


def test_a_child_has_the_writes_before_the_fork_and_no_others(tmp_path):
    code = """
        import os, sys, numpy as np
        x = np.arange(50_000.0)
        x.get()
        x *= 2
        x[1:] += 1
        print(x._is_pending)
        if os.fork() == 0:
            print(x[0], x[-1], x.sum())
            sys.exit()
        x += 5
        print(os.wait()[1], x[0], x[-1])
        """
    write(tmp_path, script=code)
    done = run(tmp_path, "script.py", PYTHONUNBUFFERED="1")
    want = ["True", f"0.0 99999.0 {50_000.0**2 - 1}", "0 5.0 100004.0"]
    assert done.stdout.splitlines() == want, done.stderr
