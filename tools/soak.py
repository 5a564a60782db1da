"""Checks many random programs against NumPy on the default device, and prints shrunk failures.

Each program has a number, which with the seed decides its text and its mode. `--first N --count 1
--show` prints one and runs it again.
"""

import argparse
import faulthandler
import gc
import multiprocessing
import os
import sys
import time
import traceback
import warnings
from multiprocessing.connection import wait
from pathlib import Path
from random import Random

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "support"))

HANG_SECONDS = 120


def check_program(options, number):
    from programs.captured import CapturableSteps, check_script, generate_script
    from programs.generator import generate
    from programs.interpreter import MODES, check
    from programs.stepped import draw_mode, generate_stepped

    random = Random(f"{options.seed}/{number}")
    kind, large, modes = random.random(), random.random() < options.large, draw_mode(random)
    if kind < 0.015:
        program, modes = generate_script(random, 2, CapturableSteps), random.choice(list(MODES))
    elif kind < 0.06:
        program = generate(random, large, random.randint(1, 3))
    else:
        program = generate_stepped(random, random.randint(1, options.rounds), large)
    if options.show:
        print(f"# Program {number}, {modes}\n{program}\n", flush=True)
    (check if isinstance(program, str) else check_script)(program, modes)


def prepare():
    """The settings that the tests run with."""
    os.environ.setdefault("GPUARR_SMALL", "0")
    if os.environ.get("GPUARR_TEST_STANDIN") == "1":
        import standin

        standin.install()
    import gpuarr as ga

    warnings.simplefilter("error")
    warnings.filterwarnings("ignore", "gpuarr (never computed|found no NVIDIA GPU)")
    ga.wait(ga.zeros(1))
    faulthandler.enable()


def work(options, numbers, current, passed, failed):
    prepare()
    for number in numbers:
        if time.time() > options.deadline or failed.value >= options.failures:
            return
        current.value = number
        faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
        try:
            check_program(options, number)
        except AssertionError as error:
            report(failed, number, error)
        except Exception:
            report(failed, number, traceback.format_exc())
        else:
            count(passed)
        if (number - numbers.start) % (200 * numbers.step) == 0:
            # Each MemoryError collects garbage, which need not walk all the imports.
            gc.collect()
            gc.freeze()


def count(counter):
    with counter.get_lock():
        counter.value += 1


def report(failed, number, text):
    count(failed)
    print(f"Program {number} failed: {text}\n", flush=True)


def soak(options):
    """How many passed and failed. A worker that dies is replaced by one that skips its program."""
    context = multiprocessing.get_context("spawn")
    passed, failed = context.Value("q"), context.Value("q")
    workers = {}

    def start(first):
        numbers = range(first, options.first + options.count, options.processes)
        current = context.RawValue("q", first)
        worker = context.Process(target=work, args=(options, numbers, current, passed, failed))
        worker.start()
        workers[worker.sentinel] = worker, current

    for offset in range(options.processes):
        start(options.first + offset)
    while workers:
        for sentinel in wait(list(workers)):
            worker, current = workers.pop(sentinel)
            worker.join()
            if worker.exitcode:
                again = f"--seed {options.seed} --first {current.value} --count 1 --show"
                report(failed, current.value, f"exit code {worker.exitcode}; see it with {again}")
                if failed.value < options.failures:
                    start(current.value + options.processes)
    return passed.value, failed.value


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=10_000, help="how many programs")
    parser.add_argument("--seed", default="0")
    parser.add_argument("--first", type=int, default=0, help="the number of the first program")
    parser.add_argument("--processes", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=float("inf"), help="stop after so long")
    parser.add_argument("--failures", type=int, default=3, help="stop after so many")
    parser.add_argument("--rounds", type=int, default=4, help="the most rounds in a program")
    parser.add_argument("--large", type=float, default=0.005, help="the share with large arrays")
    parser.add_argument("--show", action="store_true", help="print each program before it runs")
    options = parser.parse_args()
    began = time.time()
    options.deadline = began + options.seconds
    passed, failed = soak(options)
    print(f"{passed} programs passed and {failed} failed in {time.time() - began:.0f} s")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
