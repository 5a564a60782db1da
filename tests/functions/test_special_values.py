"""Every loop of every ufunc, and every cast, on special and ordinary values, against NumPy."""

import re
from collections import defaultdict

import numpy as np
import pytest
import special_values
from special_values import ULP_BOUNDS, judge, judge_cast, judge_exactly
from support import DTYPES, SOURCE, assert_same
from ufunc_loops import UFUNC_NAMES, loops

import gpuarr as ga

# Between them, these reach every op and every family of dtypes.
ON_STANDIN_TOO = {"bool", "int8", "uint64", "float16", "float64", "complex64"}
RESULTS_PER_LAUNCH = 18


def group_ufuncs():
    """Maps the dtypes of a loop's operands to the ufuncs that have such a loop."""
    groups = defaultdict(list)
    for name in [*UFUNC_NAMES, "divmod", "modf", "frexp"]:
        for operands, _ in loops(name):
            groups[operands].append(name)
    return groups


UFUNCS_BY_OPERANDS = group_ufuncs()


def each(dtypes, on_standin=ON_STANDIN_TOO):
    names = [np.dtype(dtype).name for dtype in dtypes]
    marks = {name: [pytest.mark.standin] for name in on_standin}
    return pytest.mark.parametrize(
        "dtype", [pytest.param(n, marks=marks.get(n, [])) for n in names]
    )


def pending(operand):
    """A device copy that is not computed yet, so that one launch stores all that is made of it."""
    array = ga.asarray(operand)
    return ga.where(ga.asarray(np.ones(operand.shape, bool)), array, array)


def download(results):
    return [ga.asnumpy(x) for x in (results if isinstance(results, tuple) else [results])]


def judge_together(names, operands):
    arrays = [pending(operand) for operand in operands]
    results = {name: getattr(ga, name)(*arrays) for name in names}
    return [report for name in names for report in judge(name, operands, download(results[name]))]


def judge_loops(dtypes):
    operands = special_values.operands_for(dtypes)
    names = list(UFUNCS_BY_OPERANDS[dtypes])
    reports = []
    if "power" in names and operands[0].dtype.kind == "i":
        names.remove("power")
        reports += judge_together(["power"], [operands[0], np.maximum(operands[1], ~operands[1])])
    for start in range(0, len(names), RESULTS_PER_LAUNCH):
        reports += judge_together(names[start : start + RESULTS_PER_LAUNCH], operands)
    return reports


def fail_on(reports):
    if reports:
        pytest.fail("\n".join(reports), pytrace=False)


@each(DTYPES)
def test_every_loop_agrees_with_numpy(dtype):
    groups = [dtypes for dtypes in UFUNCS_BY_OPERANDS if dtypes[0] == dtype]
    assert groups
    fail_on([report for dtypes in groups for report in judge_loops(dtypes)])


def test_the_standin_dtypes_reach_every_ufunc():
    groups = UFUNCS_BY_OPERANDS.items()
    reached = {name for dtypes, names in groups if dtypes[0] in ON_STANDIN_TOO for name in names}
    assert reached >= set(UFUNC_NAMES)


@each(DTYPES)
@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
def test_every_cast_agrees_with_numpy(dtype):
    operand = special_values.cast_operand(dtype)
    array = pending(operand)
    results = [array.astype(target) for target in DTYPES]
    assert [result.dtype for result in results] == DTYPES
    fail_on([report for result in results for report in judge_cast(operand, ga.asnumpy(result))])


@each(["float16"])
def test_every_half_survives_float64_and_midpoints_round_to_even(dtype):
    halves = np.arange(2**16, dtype=np.uint16).view(dtype)
    assert_same(ga.asarray(halves).astype(np.float64).astype(dtype), halves)
    finite = halves[:0x7C00].astype(np.float64)
    midpoints = (finite[:-1] + finite[1:]) / 2
    values = np.concatenate([midpoints, np.nextafter(midpoints, 0), np.nextafter(midpoints, 1e5)])
    assert_same(ga.asarray(values).astype(dtype), values.astype(dtype))


@pytest.mark.gpu
@each(["float32", "float64"], on_standin=["float32"])
def test_floats_beyond_an_integer_type_wrap(dtype):
    array = pending(np.array([-1, 300, -129.5, 70000], dtype))
    targets = [np.uint8, np.int8, np.uint16, np.int16, np.uint32, np.uint64]
    results = [array.astype(target) for target in targets]
    for target, result in zip(targets, results, strict=True):
        assert_same(result, np.array([-1, 300, -129, 70000]).astype(target))


@pytest.mark.gpu  # the CPU device runs NumPy's loops, whose cbrt(27.0) can be 3.0000000000000004
@each(["float16", "float32", "float64"], on_standin=["float32"])
@pytest.mark.on_device
def test_round_results_are_exact(dtype):
    reports = []
    for name, operands, want in special_values.exact_cases(dtype):
        got = ga.asnumpy(getattr(ga, name)(*map(ga.asarray, operands)))
        reports += judge_exactly(name, operands, got, want)
    fail_on(reports)


@pytest.mark.parametrize(
    ("name", "operand", "wrong"),
    [
        ("sqrt", np.float32(2), np.nextafter(np.sqrt(np.float32(2)), np.float32(2))),
        ("exp", np.float64(1), np.float64(np.e + 3 * np.spacing(np.e))),
        ("sin", np.float32(-0.0), np.float32(0)),
        ("log", np.float64(0), np.finfo(np.float64).min),
        ("log", np.float64(-1), np.float64(0)),
        ("sqrt", np.complex128(complex(-4, -0.0)), np.complex128(2j)),
        ("exp", np.complex64(100 + 1e-30j), np.complex64(complex(np.inf, np.inf))),
    ],
)
def test_the_judge_reports_a_wrong_result(name, operand, wrong):
    (report,) = judge(name, [np.array([operand])], [np.array([wrong])])
    assert report.startswith(f"{name}({operand.dtype}): 1 of 1 wrong")


def test_the_documented_bounds_are_the_tested_ones():
    text = (SOURCE.parent / "docs/reference/precision.md").read_text()
    words = {"exact": 0, "-": None}
    documented = {}
    for names, cells in re.findall(r"^\| (`.*`) \|((?: (?:\d+|exact|-) \|){4})$", text, re.M):
        bounds = [words[x] if x in words else int(x) for x in cells.replace("|", "").split()]
        documented.update(dict.fromkeys(re.findall(r"`(\w+)`", names), tuple(bounds)))
    assert documented == ULP_BOUNDS


@pytest.mark.standin
def test_float64_powers_are_accurate_over_the_whole_range():
    generator = np.random.default_rng(0)
    near_one = 1 + generator.normal(size=4000) * 10.0 ** generator.uniform(-15, -1, 4000)
    bases = np.concatenate([2.0 ** generator.uniform(-1070, 1023, 4000), near_one, near_one * 1.41])
    bases = bases[bases != 1]
    exponents = generator.uniform(-708, 708, len(bases)) / np.log(bases)
    exponents[::2] /= 300
    got = ga.asnumpy(ga.asarray(bases) ** ga.asarray(exponents))
    want = bases.astype(np.longdouble) ** exponents
    assert (abs(got - want) / np.spacing(want.astype(float))).max() < 2
    assert ga.asnumpy(ga.asarray([16.0, 1.0, 256.0]) ** 0.25).tolist() == [2, 1, 4]
