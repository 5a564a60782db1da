/* The routines that sort contiguous rows of real elements, with kernels/sort_*.cuh. */
#include <stdio.h>
#include <string.h>

#include "cuda/codegen/schedule.h"
#include "cuda/kernels/sort_keys.cuh"
#include "cuda/routines/templates.h"
#include "cuda/runtime/general.h"

#define RADIX_THREADS 256
#define MERGE_THREADS 256    /* unless a row needs more, or all of them fewer */
#define COUNTING_BLOCKS 4    /* for each multiprocessor */
#define RADIX_HEAD_BYTES 256 /* `varying` and `tickets`, and padding to align what follows */

/* The numbers of a call. merge_sort takes the first two. */
enum {
    DESCENDING,
    HAS_INDICES,
    COUNT_BYTES,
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

/* ---- The kernels ---- */

/* How a block of the radix sort is laid out. Its elements must fit in shared memory. */
typedef struct {
    int items;     /* for each thread */
    int residents; /* blocks on a multiprocessor, which limits their registers */
} tile;

/* All that a sort's kernels depend on. */
typedef struct {
    ga_dtype dtype;
    bool has_indices;
    int count_bytes;
} sort_kind;

typedef enum {
    MERGE_SORT,
    COUNT_DIGITS,
    RADIX_PASS,
} stage;

static sort_kind kind_of(const ga_routine_call *call) {
    return (sort_kind){call->arrays[0]->dtype, number(call, HAS_INDICES) != 0,
                       call->number_count > COUNT_BYTES ? number(call, COUNT_BYTES) : 0};
}

/* By the bytes that move for each element: its own, and those of any index. */
static tile tile_of(sort_kind kind) {
    int bytes = ga_itemsize(kind.dtype) + (kind.has_indices ? kind.count_bytes : 0);
    return (tile){bytes == 4   ? 20
                  : bytes < 8  ? 16
                  : bytes == 8 ? 18
                  : bytes < 16 ? 12
                               : 8,
                  bytes == 8 ? 3 : 4};
}

/* Each stage is a function template, whose first argument is the dtype's ordering. */
static ga_kernel_order order_of(ga_device *device, sort_kind kind, stage wanted,
                                char source[GA_TEMPLATE_SOURCE_BYTES]) {
    static const char *const names[] = {"merge_sort", "count_digits", "radix_pass"};
    const int threads[] = {GA_MERGE_MAX_THREADS, GA_RADIX_DIGITS, RADIX_THREADS};
    const int residents[] = {2, COUNTING_BLOCKS, tile_of(kind).residents};
    char arguments[64] = "";
    if (wanted == COUNT_DIGITS) {
        snprintf(arguments, sizeof arguments, ", uint%d", 8 * kind.count_bytes);
    } else if (wanted == RADIX_PASS) {
        snprintf(arguments, sizeof arguments, ", uint%d, %d, %d, %d", 8 * kind.count_bytes,
                 kind.has_indices, RADIX_THREADS, tile_of(kind).items);
    }
    snprintf(source, GA_TEMPLATE_SOURCE_BYTES,
             "#include \"sort_%s.cuh\"\n"
             "using namespace ga;\n"
             "extern \"C\" __global__ void __launch_bounds__(%d, %d)\n"
             "%s(const ga_sort_parameter call) {\n"
             "    sort::%s<sort::ordering<uint%d, %d>%s>(call);\n"
             "}\n",
             wanted == MERGE_SORT ? "block" : "radix", threads[wanted], residents[wanted],
             names[wanted], names[wanted], 8 * ga_itemsize(kind.dtype), ga_is_inexact(kind.dtype),
             arguments);
    return ga_order_of_source(device, names[wanted], source);
}

static ga_status find_kernel(const ga_routine_call *call, stage wanted, ga_cuda_kernel **kernel) {
    char source[GA_TEMPLATE_SOURCE_BYTES];
    ga_kernel_order order = order_of(call->device, kind_of(call), wanted, source);
    return ga_gpu_find_kernel(&order, kernel);
}

static ga_status request(ga_device *device, sort_kind kind, stage wanted, ga_urgency urgency) {
    char source[GA_TEMPLATE_SOURCE_BYTES];
    ga_kernel_order order = order_of(device, kind, wanted, source);
    return ga_request_kernel(&order, urgency);
}

ga_status ga_request_common_sorts(ga_device *device) {
    static const ga_dtype dtypes[] = {GA_FLOAT64, GA_INT64, GA_FLOAT32, GA_INT32, GA_UINT16};
    for (size_t i = 0; i < sizeof dtypes / sizeof *dtypes; i++) {
        for (int job = MERGE_SORT; job <= RADIX_PASS + 1; job++) {
            sort_kind kind = {dtypes[i], job > RADIX_PASS, sizeof(uint32_t)};
            GA_TRY(request(device, kind, job > RADIX_PASS ? RADIX_PASS : job, GA_JUST_IN_CASE));
        }
    }
    return GA_OK;
}

/* ---- The routines ---- */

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
    ga_cuda_kernel *kernel = NULL;
    GA_TRY(find_kernel(call, MERGE_SORT, &kernel));
    int64_t blocks = ga_divide_up(parameter.rows, threads * GA_MERGE_ITEMS / padded);
    return ga_gpu_launch(gpu, kernel, blocks, (int)threads, 0, &parameter);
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
    ga_cuda_kernel *kernel = NULL;
    GA_TRY(find_kernel(call, COUNT_DIGITS, &kernel));
    int64_t enough = (int64_t)COUNTING_BLOCKS * gpu->properties.multiprocessors;
    int64_t per_row = ga_divide_up(enough, parameter.rows);
    parameter.blocks_per_row = (unsigned)(per_row < tiles_per_row ? per_row : tiles_per_row);
    return ga_gpu_launch(gpu, kernel, parameter.rows * parameter.blocks_per_row, GA_RADIX_DIGITS, 0,
                         &parameter);
}

static ga_status run_passes(ga_gpu *gpu, const ga_routine_call *call, int64_t tiles_per_row,
                            ga_sort_parameter parameter) {
    ga_cuda_kernel *kernel = NULL;
    GA_TRY(find_kernel(call, RADIX_PASS, &kernel));
    parameter.blocks_per_row = (unsigned)tiles_per_row;
    for (; parameter.pass < pass_count(call); parameter.pass++) {
        GA_TRY(ga_gpu_launch(gpu, kernel, parameter.rows * tiles_per_row, RADIX_THREADS, 0,
                             &parameter));
    }
    return GA_OK;
}

/* It writes only its output and workspace, so it can start again at any point. */
static ga_status radix_sort(ga_gpu *gpu, ga_routine_call *call) {
    ga_sort_parameter parameter = describe_rows(call);
    int64_t tiles_per_row =
        ga_divide_up(parameter.length, (int64_t)RADIX_THREADS * tile_of(kind_of(call)).items);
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
