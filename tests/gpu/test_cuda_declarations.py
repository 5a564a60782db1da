"""src/cuda/runtime/api.h and the other facts that the back end copies, against their sources."""

import re
import subprocess

import pytest
from cuda.pathfinder import find_nvidia_header_directory
from support import SOURCE

BACK_END = SOURCE / "cuda"
API = (BACK_END / "runtime/api.h").read_text()

# Two types agree if a call passes them alike: an enumeration counts as an int, and our void
# pointers stand for any pointer that is as const.
CHECK = r"""
#include <cstddef>
#include <type_traits>
#include <cuda.h>
#include <nvrtc.h>
#include <cublas_v2.h>
#include "cuda/runtime/api.h"

// Its _v2 has the same signature, and drivers before 12.8 lack that.
#ifdef cuEventElapsedTime
#undef cuEventElapsedTime
extern "C" decltype(cuEventElapsedTime_v2) cuEventElapsedTime;
#endif

template <class Ours, class Theirs> struct agree : std::is_same<Ours, Theirs> {};
template <class Theirs> struct agree<int, Theirs>
    : std::bool_constant<std::is_same_v<int, Theirs> ||
                         (std::is_enum_v<Theirs> && sizeof(Theirs) == sizeof(int))> {};
template <class Ours, class Theirs> struct agree<Ours *, Theirs *>
    : std::bool_constant<std::is_const_v<Ours> == std::is_const_v<Theirs> &&
                         std::disjunction_v<std::is_void<Ours>, agree<Ours, Theirs>>> {};
template <> struct agree<const ga_cu_pool_properties, const CUmemPoolProps> : std::true_type {};
template <> struct agree<const ga_cu_access, const CUmemAccessDesc> : std::true_type {};
template <> struct agree<const ga_cu_copy_node, const CUDA_MEMCPY3D> : std::true_type {};
template <> struct agree<ga_cu_kernel_node, CUDA_KERNEL_NODE_PARAMS> : std::true_type {};
template <> struct agree<const ga_cu_kernel_node, const CUDA_KERNEL_NODE_PARAMS>
    : std::true_type {};
template <class Theirs> struct agree<void *const, Theirs *const> : std::true_type {};

template <class Result, class... Ours, class TheirResult, class... Theirs>
constexpr bool same_call(Result (*)(Ours...), TheirResult (*)(Theirs...)) {
    return agree<Result, TheirResult>::value && (agree<Ours, Theirs>::value && ...);
}

constexpr bool same_text(const char *left, const char *right) {
    return *left == *right && (*left == 0 || same_text(left + 1, right + 1));
}

#define EXPANDED(symbol) #symbol
#define CONSTANT(name, value) static_assert(int(name) == int(GA_##name), #name);
#define FUNCTION(result, symbol, parameters) \
    static_assert(same_call((result(*) parameters) nullptr, &symbol), #symbol); \
    static_assert(same_text(#symbol, EXPANDED(symbol)), #symbol " names an older ABI");
#define SIZE(ours, theirs) static_assert(sizeof(ours) == sizeof(theirs), #ours);
#define FIELD(our_type, ours, their_type, theirs) \
    static_assert(offsetof(our_type, ours) == offsetof(their_type, theirs), #ours);
#define POOL(ours, theirs) FIELD(ga_cu_pool_properties, ours, CUmemPoolProps, theirs)
#define KERNEL(ours, theirs) FIELD(ga_cu_kernel_node, ours, CUDA_KERNEL_NODE_PARAMS, theirs)
#define COPY(ours, theirs) FIELD(ga_cu_copy_node, ours, CUDA_MEMCPY3D, theirs)

GA_CUDA_CONSTANTS(CONSTANT)
GA_DRIVER_FUNCTIONS(FUNCTION)
GA_NVRTC_FUNCTIONS(FUNCTION)
GA_CUBLAS_FUNCTIONS(FUNCTION)

SIZE(ga_cu_pool_properties, CUmemPoolProps)
POOL(allocation_type, allocType)
POOL(handle_types, handleTypes)
POOL(location_type, location.type)
POOL(location_id, location.id)
POOL(security_attributes, win32SecurityAttributes)

SIZE(ga_cu_access, CUmemAccessDesc)
FIELD(ga_cu_access, location_type, CUmemAccessDesc, location.type)
FIELD(ga_cu_access, location_id, CUmemAccessDesc, location.id)
FIELD(ga_cu_access, flags, CUmemAccessDesc, flags)

SIZE(ga_cu_kernel_node, CUDA_KERNEL_NODE_PARAMS)
KERNEL(function, func)
KERNEL(blocks, gridDimX)
KERNEL(threads, blockDimX)
KERNEL(shared_bytes, sharedMemBytes)
KERNEL(parameters, kernelParams)

SIZE(ga_cu_copy_node, CUDA_MEMCPY3D)
COPY(from.memory_type, srcMemoryType)
COPY(from.host, srcHost)
COPY(from.address, srcDevice)
COPY(to.memory_type, dstMemoryType)
COPY(to.host, dstHost)
COPY(to.address, dstDevice)
COPY(bytes, WidthInBytes)
COPY(height, Height)
COPY(depth, Depth)
"""


@pytest.fixture(scope="module")
def include_options():
    folders = {name: find_nvidia_header_directory(name) for name in ("cudart", "nvrtc", "cublas")}
    if missing := [name for name, folder in folders.items() if folder is None]:
        pytest.skip(f"no headers for {', '.join(missing)}")
    # cuBLAS's headers reach into these two, which are wheels of their own.
    extras = [find_nvidia_header_directory(name) for name in ("nvcc", "cccl")]
    return [f"-isystem{folder}" for folder in [*folders.values(), *extras] if folder]


def complaints(declarations, include_options, folder, more_checks=""):
    (folder / "cuda/runtime").mkdir(parents=True)
    (folder / "cuda/runtime/api.h").write_text(declarations)
    (folder / "check.cpp").write_text(CHECK + more_checks)
    options = [f"-I{folder}", f"-I{BACK_END.parent}", *include_options]
    command = ["c++", "-std=c++17", "-fsyntax-only", *options, folder / "check.cpp"]
    return subprocess.run(command, capture_output=True, text=True, check=False).stderr


@pytest.mark.toolkit
def test_declarations_match_nvidias_headers(include_options, tmp_path):
    assert complaints(API, include_options, tmp_path) == ""


@pytest.mark.toolkit
@pytest.mark.parametrize(
    ("library", "header"),
    [("cusolver", "cusolverDn.h"), ("cufft", "cufftXt.h"), ("curand", "curand.h")],
)
def test_each_librarys_declarations_match_its_header(library, header, include_options, tmp_path):
    folders = [find_nvidia_header_directory(name) for name in (library, "cusparse")]
    if folders[0] is None:
        pytest.skip(f"no headers for {library}")
    ours = (BACK_END / f"routines/api_{library}.h").read_text()
    checks = [f"#include <{header}>", f'#include "cuda/routines/api_{library}.h"']
    for name, kind in re.findall(r"#define (GA_\w+_(CONSTANT|FUNCTION)S)\(X\)", ours):
        checks.append(f"{name}({kind})")
    assert len(checks) > 3
    options = [*include_options, *(f"-isystem{folder}" for folder in folders if folder)]
    assert complaints(API, options, tmp_path, "\n".join(checks)) == ""


@pytest.mark.toolkit
def test_the_check_notices_mistakes(include_options, tmp_path):
    mistakes = {
        "CUBLAS_OP_T": ("X(CUBLAS_OP_T, 1)", "X(CUBLAS_OP_T, 2)"),
        "cuMemPoolTrimTo": ("size_t bytes_to_keep", "unsigned bytes_to_keep"),
        "nvrtcGetNumSupportedArchs": ("Archs, (int *count)", "Archs, (size_t *count)"),
        "cuMemFree names an older ABI": ("cuMemFree_v2", "cuMemFree"),
        "ga_cu_pool_properties": ("reserved[64]", "reserved[56]"),
    }
    declarations = API
    for right, wrong in mistakes.values():
        declarations = declarations.replace(right, wrong)
    found = complaints(declarations, include_options, tmp_path)
    for message in mistakes:
        assert re.search(f"static.assert.*{message}", found)


def test_every_kernel_file_is_embedded():
    listed = re.findall(
        r"^ +X\((\w+), (\w+)\)", (BACK_END / "runtime/headers.c").read_text(), re.MULTILINE
    )
    users = re.findall(
        r"^EMBED\((\w+)\)", (BACK_END / "routines/user_kernel.c").read_text(), re.MULTILINE
    )
    listed += [(stem, "cuh") for stem in users]
    present = [*BACK_END.glob("kernels/*.h"), *BACK_END.glob("kernels/*.cuh")]
    assert sorted(map(".".join, listed)) == sorted(path.name for path in present)
