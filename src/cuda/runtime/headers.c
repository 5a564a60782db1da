/* Embeds the files of kernels/ in the extension, for NVRTC to include by name. */
#include "cuda/runtime/compiler.h"
#include "cuda/runtime/embed.h"

/* X(stem, suffix) */
#define HEADERS(X)                                                                                 \
    X(parameters, h)                                                                               \
    X(types, cuh)                                                                                  \
    X(ptx, cuh)                                                                                    \
    X(cast, cuh)                                                                                   \
    X(ops, cuh)                                                                                    \
    X(ops_complex, cuh)                                                                            \
    X(ops_arithmetic, cuh)                                                                         \
    X(ops_complex_arithmetic, cuh)                                                                 \
    X(ops_complex_exponential, cuh)                                                                \
    X(ops_complex_trigonometric, cuh)                                                              \
    X(ops_float, cuh)                                                                              \
    X(ops_hopeful, cuh)                                                                            \
    X(ops_logic, cuh)                                                                              \
    X(ops_power, cuh)                                                                              \
    X(ops_random, cuh)                                                                             \
    X(ops_random_rare, cuh)                                                                        \
    X(ops_support, cuh)                                                                            \
    X(ops_transcendental, cuh)                                                                     \
    X(groups, cuh)                                                                                 \
    X(access, cuh)                                                                                 \
    X(words, cuh)                                                                                  \
    X(map, cuh)                                                                                    \
    X(reduce, cuh)                                                                                 \
    X(rows, cuh)                                                                                   \
    X(transpose, cuh)                                                                              \
    X(general, cuh)                                                                                \
    X(machine, cuh)                                                                                \
    X(program, h)                                                                                  \
    X(tiles, cuh)                                                                                  \
    X(reducers, cuh)                                                                               \
    X(ops_special, cuh)                                                                            \
    X(ops_special_rare, cuh)                                                                       \
    X(ops_indexing, cuh)                                                                           \
    X(scan, cuh)                                                                                   \
    X(scan_short, cuh)                                                                             \
    X(sort_keys, cuh)                                                                              \
    X(sort_block, cuh)                                                                             \
    X(sort_radix, cuh)                                                                             \
    X(template_call, h)                                                                            \
    X(algebra, cuh)                                                                                \
    X(matrices, cuh)                                                                               \
    X(elimination, cuh)                                                                            \
    X(jacobi, cuh)                                                                                 \
    X(windows, cuh)                                                                                \
    X(recursion, cuh)                                                                              \
    X(polyphase, cuh)                                                                              \
    X(borders, cuh)                                                                                \
    X(stencils, cuh)                                                                               \
    X(linear_filters, cuh)                                                                         \
    X(order_filters, cuh)                                                                          \
    X(box_filters, cuh)                                                                            \
    X(prefilter, cuh)                                                                              \
    X(resampling, cuh)                                                                             \
    X(counting, cuh)                                                                               \
    X(collecting, cuh)                                                                             \
    X(sparse, cuh)                                                                                 \
    X(ranks, cuh)                                                                                  \
    X(dealing, cuh)                                                                                \
    X(regions, cuh)                                                                                \
    X(envelopes, cuh)                                                                              \
    X(split_layout, h)                                                                             \
    X(splitting, cuh)                                                                              \
    X(ptx_tensor, cuh)                                                                             \
    X(toeplitz, cuh)                                                                               \
    X(tensor_cores, cuh)

/* The stems of the headers in src/core that kernels share with the CPU device. */
#define RANDOM_HEADERS(X)                                                                          \
    X(random_math) X(random_stream) X(random_counts) X(random_gamma) X(random_rare) X(random_urn)
#define SPECIAL_HEADERS(X)                                                                         \
    X(special_math)                                                                                \
    X(special_fits) X(special_gamma) X(special_incomplete) X(special_bessel) X(special_statistics)
#define CORE_HEADERS(X) RANDOM_HEADERS(X) SPECIAL_HEADERS(X)

#define EMBED(stem, suffix) GA_EMBED(stem, "src/cuda/kernels/" #stem "." #suffix)
#define NAME(stem, suffix) #stem "." #suffix,
#define TEXT(stem, suffix) ga_header_##stem,
#define EMBED_CORE(stem) GA_EMBED(stem, "src/core/" #stem ".h")
#define NAME_CORE(stem) NAME(stem, h)
#define TEXT_CORE(stem) TEXT(stem, h)

HEADERS(EMBED)
CORE_HEADERS(EMBED_CORE)

const char *const ga_header_names[] = {HEADERS(NAME) CORE_HEADERS(NAME_CORE)};
const char *const ga_header_texts[] = {HEADERS(TEXT) CORE_HEADERS(TEXT_CORE)};
const int ga_header_count = sizeof ga_header_names / sizeof *ga_header_names;
