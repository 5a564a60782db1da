"""The real NVRTC compiles every op, cast and schedule without a warning. No GPU is needed.

The libraries are the one that cuda-pathfinder finds and all those under the folders listed in
GPUARR_TEST_NVRTC.
"""

import re

import narrow
import numpy as np
import pytest
from nvrtc_checks import assert_compiles, assert_templates_compile
from support import DTYPES, SOURCE
from ufunc_loops import UFUNC_NAMES, loops

import gpuarr as ga
from gpuarr import _core

pytestmark = pytest.mark.toolkit

CALLS_PER_KERNEL = 24

# The dtypes of each random op's parameters, and then of its result.
RANDOM_OPS = {
    "word": ["uint32"],
    "uniform32": ["float32"],
    "uniform64": ["float64"],
    "normal32": ["float32"],
    "normal64": ["float64"],
    "integer": ["uint64", "uint64"],
    "poisson": ["float64", "int64"],
    "binomial": ["int64", "float64", "int64"],
    "gamma": ["float64", "float64"],
    "beta": ["float64", "float64", "float64"],
    "vonmises": ["float64", "float64", "float64"],
    "zipf": ["float64", "int64"],
    "logseries": ["float64", "int64"],
    "noncentral_chisquare": ["float64", "float64", "float64"],
    "hypergeometric": ["int64", "int64", "int64"],
}


def scalar_calls():
    """(function, operand dtypes, result dtype) for each call that the generator can emit."""
    calls = [(f"op::{name}", *ins, *outs) for name in UFUNC_NAMES for ins, outs in loops(name)]
    names = [dtype.name for dtype in DTYPES]
    calls += [("op::where", "bool", name, name, name) for name in names]
    calls += [(f"cast<{target}>", name, target) for name in names for target in names]
    calls += [("op::imaginary_part", f"complex{2 * bits}", f"float{bits}") for bits in (32, 64)]
    for name in ["float16", "float32", "float64"]:
        calls += [("op::modf_fraction", name, name), ("op::frexp_mantissa", name, name)]
        calls += [("op::frexp_exponent", name, "int32")]
    return [(function, operands, result) for function, *operands, result in calls]


def random_calls():
    assert re.findall(r'"random_(\w+)"', (SOURCE / "core" / "ops.h").read_text()) == [*RANDOM_OPS]
    return [
        (f"op::random_{name}", ["uint64", "int64", *parameters], result)
        for name, (*parameters, result) in RANDOM_OPS.items()
    ]


def statement(position, function, operands, result):
    arguments = ", ".join(f"(({dtype} *)in)[{index}]" for index, dtype in enumerate(operands))
    call = f"{function}({arguments})"
    return (
        f"static_assert(is_same<decltype({call}), {result}>);\n"
        f"*({result} *)(out + {position}) = {call};\n"
    )


def program(header, calls):
    """The results are stored, so that the code of each call reaches the assembler."""
    text = f'#include "{header}"\nusing namespace ga;\n'
    for start in range(0, len(calls), CALLS_PER_KERNEL):
        batch = enumerate(calls[start : start + CALLS_PER_KERNEL])
        text += f"__global__ void calls_{start}(complex128 *__restrict__ out, const void *in) {{\n"
        text += "".join(statement(position, *call) for position, call in batch) + "}\n"
    return text


def scalar_sources():
    calls = sorted(scalar_calls(), key=lambda call: call[1])
    real = [call for call in calls if "complex" not in str(call)]
    return {
        "real ops": program("ops.cuh", real),
        "complex ops": program("ops_complex.cuh", [call for call in calls if call not in real]),
        "random ops": program("ops_random_rare.cuh", random_calls()),
    }


def on_cpu(shape, dtype=np.float32):
    return ga.asarray(np.ones(shape, dtype), device="cpu")


def schedule_sources():
    """The kernels that a GPU would compile. Reductions compile slowly, so cases are paired."""
    small, matrix, long = on_cpu(5), on_cpu((1024, 2048)), on_cpu(2**17, np.float64)
    centred = matrix - 1
    siblings = [centred.sum(axis=1), (centred * centred).max(axis=1)]
    del centred
    side_store = ga.exp(on_cpu((512, 512), np.complex128))
    rng = ga.random.default_rng(0, device="cpu")
    expressions = {
        "small map": small + 1,
        "vectorised map": matrix * 2 + matrix,
        "strided map": matrix[::2, ::3].T + 1,
        "map with 64-bit indices": long[:, None] + long,
        "sum of all with 64-bit indices": (long[:, None] * long).sum(keepdims=True),
        "sibling reductions of rows": siblings[0],
        "argmax of columns": on_cpu((512, 512), np.float64).argmax(axis=0),
        "float16 sum along the middle axis": on_cpu((64, 128, 64), np.float16).sum(axis=1),
        "complex sum with a side store": side_store.sum(keepdims=True),
        "complex argmin of rows": on_cpu((512, 512), np.complex128).argmin(axis=1),
        "map of complex draws": rng.standard_normal(2**17) * 1j,
        "map of rare draws": rng.zipf(2, 2**17),
        "sum of draws": rng.random(2**17).sum(keepdims=True),
    }
    names = {}
    for name, expression in expressions.items():
        sources = _core.kernel_sources(expression)
        assert sources, name
        names.update({source: f"{name}, kernel {i}" for i, source in enumerate(sources)})
    return {name: source for source, name in names.items()}


each_architecture = pytest.mark.parametrize("architecture", ["75", "90", "newest"])


@each_architecture
def test_every_op_and_cast_compiles(architecture):
    assert_compiles(scalar_sources(), architecture)


@each_architecture
def test_every_schedule_compiles(architecture):
    assert_compiles(schedule_sources(), architecture)


def test_the_kernels_for_bytes_and_layers_compile():
    sources = {}
    for dtype in narrow.BYTE_DTYPES:
        x, y = on_cpu(2**15 + 18, dtype), on_cpu(2**15 + 18, dtype)
        results = narrow.every_op(ga, x, y)
        for part in results[:10], results[10:], narrow.sums_of_bools(ga, x, y):
            sources[f"words {len(sources)}"] = narrow.stacked(ga, part)
        sources[f"words of {dtype}, shifted"] = narrow.shifted(ga, x[14:])
    for count, dtype in (4, "u1"), (7, "f2"), (9, "f8"), (8, "c16"):
        sources[f"layers of {dtype}"] = narrow.layers(ga, on_cpu((129, 131), dtype), count)
    for name, expression in sources.items():
        (sources[name],) = _core.kernel_sources(expression)
        assert ("BY_WORDS = true" if "words" in name else "store_layers(") in sources[name], name
    assert_compiles(sources, "90")


def test_errors_and_warnings_are_reported():
    sources = {"error": "int x = ;", "warning": "__global__ void kernel() { int unused; }"}
    with pytest.raises(AssertionError, match=r"(?s), error:.*status.*, warning:.*unused"):
        assert_compiles(sources, "90")


def test_the_general_kernels():
    """Not the last, which takes long, and adds only ops that the tests above compile."""
    assert_compiles(dict(enumerate(_core.general_sources()[:-1:3])), "90")


def test_the_product_on_tensor_cores():
    """The compiler would remark on it if it had to make the products wait for each other."""
    instances = ["tensor_cores::multiply<float32, 256>", "toeplitz::correlate<float64, 64, 1, 256>"]
    assert_templates_compile(instances, "90a")


@pytest.mark.parametrize("architecture", ["75", "newest"])
def test_the_templates(architecture):
    instances = [
        "counting::count<float32, 512, 8192, true>",
        "counting::count<uint8, 512, 8192, false>",
        "counting::weigh<float32, 512, 4096>",
        "counting::spread<float32, 512>",
        "splitting::split<complex64, 512>",
        "splitting::finish<complex64, 256>",
        "dealing::compact<complex128, 256, false>",
        "dealing::partition<uint16, 256, true, true, true>",
        "ranks::pick<uint8, 512, false, false, 8, 8>",
        "windows::correlate<complex64, 128, 3, 27>",
        "elimination::solve<complex64, 128, 2, 1>",
        "elimination::slogdet<float32, 128, 1>",
        "elimination::cholesky<complex128, 128, 2>",
        "jacobi::eigh<complex64, 128, 1, false>",
        "jacobi::svd<float64, 128, 2, 1, true>",
    ]
    assert_templates_compile(instances, architecture)
