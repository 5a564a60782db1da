/* The routines that sort contiguous rows of real elements, with kernels/sort_*.cuh. */
#include <stdio.h>
#include <string.h>

#include "cuda/codegen/schedule.h"
#include "cuda/kernels/sort_keys.cuh"
#include "cuda/routines/routines.h"

#define SOURCE_BYTES 512
#define MERGE_THREADS 256    /* unless a row needs more, or all of them fewer */
#define COUNTING_BLOCKS 4    /* for each multiprocessor */
#define RADIX_HEAD_BYTES 256 /* `varying` and `tickets`, and padding to align what follows */

/* The numbers of a call. merge_sort takes the first two. */
enum {
    DESCENDING,
    HAS_INDICES,
    COUNT_BYTES,
    THREADS,
    ITEMS,
    RESIDENTS,
    NUMBERS
};

static int number(const ga_routine_call *call, int index) {
    return (int)call->numbers[index].integer;
}

static uint64_t flipped_bits(ga_dtype dtype, bool descending) {
    uint64_t sign = UINT64_C(1) << (8 * ga_itemsize(dtype) - 1);
    if (ga_is_inexact(dtype)) {
        return descending ? sign : 0;
    }
    uint64_t ascending = ga_dtypes[dtype].kind == 'i' ? sign : 0;
    return descending ? ascending ^ (sign | (sign - 1)) : ascending;
}

static ga_sort_parameter describe_rows(const ga_routine_call *call) {
    const ga_array *rows = call->arrays[0];
    return (ga_sort_parameter){
        .input = call->addresses[0],
        .output = call->addresses[1],
        .rows = ga_shape_size(rows->ndim - 1, rows->shape),
        .length = rows->shape[rows->ndim - 1],
        .flipped = flipped_bits(rows->dtype, number(call, DESCENDING) != 0),
        .has_indices = number(call, HAS_INDICES),
    };
}

/* One of the kernels' function templates. Its first argument is the dtype's ordering. */
typedef struct {
    const char *header;
    const char *name;
    char more_arguments[64];
    int threads;
    int residents;
} kernel_template;

static void copy_source(const void *source, ga_text *text) {
    ga_append(text, "%s", (const char *)source);
}

static ga_status find_kernel(ga_gpu *gpu, const ga_routine_call *call,
                             const kernel_template *wanted, ga_cuda_kernel **kernel) {
    ga_dtype dtype = call->arrays[0]->dtype;
    char source[SOURCE_BYTES];
    snprintf(source, sizeof source,
             "#include \"%s\"\n"
             "using namespace ga;\n"
             "extern \"C\" __global__ void __launch_bounds__(%d, %d)\n"
             "%s(const ga_sort_parameter call) {\n"
             "    sort::%s<sort::ordering<uint%d, %d>%s>(call);\n"
             "}\n",
             wanted->header, wanted->threads, wanted->residents, wanted->name, wanted->name,
             8 * ga_itemsize(dtype), ga_is_inexact(dtype), wanted->more_arguments);
    ga_kernel_key key = {&gpu->device, GA_SORT_KERNELS, {source}, {strlen(source)}};
    return ga_gpu_find_kernel(&key, wanted->name, copy_source, source, kernel);
}

/* For rows of up to GA_MERGE_MAX_THREADS * GA_MERGE_ITEMS elements. */
static ga_status merge_sort(ga_gpu *gpu, ga_routine_call *call) {
    ga_sort_parameter parameter = describe_rows(call);
    int64_t padded = 1;
    for (; padded < parameter.length; padded *= 2) {
        parameter.row_shift++;
    }
    int64_t threads = GA_WARP_THREADS;
    while (threads * GA_MERGE_ITEMS < padded ||
           (threads < MERGE_THREADS && threads * GA_MERGE_ITEMS < padded * parameter.rows)) {
        threads *= 2;
    }
    const kernel_template wanted = {"sort_block.cuh", "merge_sort", "", GA_MERGE_MAX_THREADS, 2};
    ga_cuda_kernel *kernel = NULL;
    GA_TRY(find_kernel(gpu, call, &wanted, &kernel));
    int64_t blocks = ga_divide_up(parameter.rows, threads * GA_MERGE_ITEMS / padded);
    return ga_gpu_launch(gpu, kernel, blocks, (int)threads, &parameter);
}

static int pass_count(const ga_routine_call *call) {
    return ga_itemsize(call->arrays[0]->dtype);
}

/* The output serves as the first buffer of its kind. A single pass needs no other. */
static ga_status allocate_buffers(ga_gpu *gpu, ga_routine_call *call,
                                  ga_sort_parameter *parameter) {
    int64_t size = parameter->rows * parameter->length;
    int64_t element_bytes = size * ga_itemsize(call->arrays[0]->dtype);
    int64_t elements[2] = {parameter->output, 0};
    int64_t indices = 0;
    if (pass_count(call) > 1) {
        GA_TRY(ga_gpu_workspace(gpu, call, element_bytes, &elements[1]));
        if (parameter->has_indices) {
            GA_TRY(ga_gpu_workspace(gpu, call, element_bytes, &elements[0]));
            GA_TRY(ga_gpu_workspace(gpu, call, size * number(call, COUNT_BYTES), &indices));
        }
    }
    parameter->elements[0] = elements[0];
    parameter->elements[1] = elements[1];
    parameter->indices[0] = parameter->output;
    parameter->indices[1] = indices;
    return GA_OK;
}

static ga_status allocate_counters(ga_gpu *gpu, ga_routine_call *call, int64_t tiles_per_row,
                                   ga_sort_parameter *parameter) {
    int64_t column_bytes = parameter->rows * GA_RADIX_DIGITS * number(call, COUNT_BYTES);
    int64_t bytes = RADIX_HEAD_BYTES + column_bytes * (pass_count(call) + tiles_per_row);
    int64_t address = 0;
    GA_TRY(ga_gpu_workspace(gpu, call, bytes, &address));
    parameter->varying = address;
    parameter->tickets = address + GA_RADIX_MAX_PASSES;
    parameter->totals = address + RADIX_HEAD_BYTES;
    parameter->reports = parameter->totals + column_bytes * pass_count(call);
    return GA_DRIVER(gpu, cuMemsetD8Async, (ga_cu_address)address, 0, (size_t)bytes,
                     gpu->routine_stream);
}

static ga_status count_digits(ga_gpu *gpu, const ga_routine_call *call, int64_t tiles_per_row,
                              ga_sort_parameter parameter) {
    kernel_template wanted = {"sort_radix.cuh", "count_digits", "", GA_RADIX_DIGITS,
                              COUNTING_BLOCKS};
    snprintf(wanted.more_arguments, sizeof wanted.more_arguments, ", uint%d",
             8 * number(call, COUNT_BYTES));
    ga_cuda_kernel *kernel = NULL;
    GA_TRY(find_kernel(gpu, call, &wanted, &kernel));
    int64_t enough = (int64_t)COUNTING_BLOCKS * gpu->properties.multiprocessors;
    int64_t per_row = ga_divide_up(enough, parameter.rows);
    parameter.blocks_per_row = (unsigned)(per_row < tiles_per_row ? per_row : tiles_per_row);
    return ga_gpu_launch(gpu, kernel, parameter.rows * parameter.blocks_per_row, wanted.threads,
                         &parameter);
}

static ga_status run_passes(ga_gpu *gpu, const ga_routine_call *call, int64_t tiles_per_row,
                            ga_sort_parameter parameter) {
    kernel_template wanted = {"sort_radix.cuh", "radix_pass", "", number(call, THREADS),
                              number(call, RESIDENTS)};
    snprintf(wanted.more_arguments, sizeof wanted.more_arguments, ", uint%d, %d, %d, %d",
             8 * number(call, COUNT_BYTES), parameter.has_indices, wanted.threads,
             number(call, ITEMS));
    ga_cuda_kernel *kernel = NULL;
    GA_TRY(find_kernel(gpu, call, &wanted, &kernel));
    parameter.blocks_per_row = (unsigned)tiles_per_row;
    for (; parameter.pass < pass_count(call); parameter.pass++) {
        GA_TRY(
            ga_gpu_launch(gpu, kernel, parameter.rows * tiles_per_row, wanted.threads, &parameter));
    }
    return GA_OK;
}

/* It writes only its output and workspace, so it can start again at any point. */
static ga_status radix_sort(ga_gpu *gpu, ga_routine_call *call) {
    ga_sort_parameter parameter = describe_rows(call);
    int64_t tiles_per_row =
        ga_divide_up(parameter.length, (int64_t)number(call, THREADS) * number(call, ITEMS));
    GA_TRY(allocate_buffers(gpu, call, &parameter));
    GA_TRY(allocate_counters(gpu, call, tiles_per_row, &parameter));
    GA_TRY(count_digits(gpu, call, tiles_per_row, parameter));
    return run_passes(gpu, call, tiles_per_row, parameter);
}

static const ga_cuda_routine routines[] = {
    {"merge_sort", 1, 1, COUNT_BYTES, merge_sort},
    {"radix_sort", 1, 1, NUMBERS, radix_sort},
    {0},
};

const ga_routine_family ga_sort_family = {.routines = routines};
