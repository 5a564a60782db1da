/* Compiles and launches the scan kernels. gpuarr/_scans/_gpu.py chooses their shapes. */
#include <stdlib.h>
#include <string.h>

#include "core/text.h"
#include "cuda/kernels/parameters.h"
#include "cuda/routine_kernel.h"
#include "cuda/routines.h"

/* A routine's arrays, all dense and laid out alike, and its first numbers. */
enum {
    SOURCE,
    STARTS,
    RESULT
};
enum {
    UFUNC,
    SEGMENTED,
    WIDTH,
    COMMON_NUMBERS
};

/* Its other numbers. Those from FOLDS or ROWS on end the kernel's parameter. */
enum {
    FOLDS = COMMON_NUMBERS,
    COLUMNS_NUMBERS = FOLDS + 3
};
enum {
    ITEMS = COMMON_NUMBERS,
    RESIDENT_BLOCKS,
    BLOCKS,
    ROWS,
    COLUMNS,
    ENTRIES = ROWS + 8,
    TILES_NUMBERS = ROWS + 10
};

enum {
    SCAN_PLANES = 4,   /* as in kernels/scan.cuh */
    ROWS_IN_FLIGHT = 4 /* of scan_columns */
};

/* In the order of the package's SCANNABLE. */
static const ga_op ufuncs[] = {
    GA_OP_ADD,        GA_OP_MULTIPLY,    GA_OP_MINIMUM,    GA_OP_MAXIMUM,     GA_OP_FMIN,
    GA_OP_FMAX,       GA_OP_LOGICAL_AND, GA_OP_LOGICAL_OR, GA_OP_LOGICAL_XOR, GA_OP_BITWISE_AND,
    GA_OP_BITWISE_OR, GA_OP_BITWISE_XOR, GA_OP_LOGADDEXP,  GA_OP_LOGADDEXP2,
};

typedef struct {
    const char *name;
    const char *header;
    const char *parameter_type;
} schedule;

static const schedule in_tiles = {"scan_tiles", "scan.cuh", "Tiling"};
static const schedule by_columns = {"scan_columns", "scan_short.cuh", "Columns"};

typedef struct {
    const schedule *schedule;
    int width;
    int items;
    int resident_blocks;
    bool has_one_column;
} variant;

/* ga::ScanArrays, and the numbers that follow it. */
typedef struct {
    int64_t addresses[RESULT + 1];
    int64_t workspace;
    int64_t numbers[GA_ROUTINE_MAX_NUMBERS];
} parameter;

static int64_t number(const ga_routine_call *call, int index) {
    return call->numbers[index].integer;
}

static void write_source(const ga_routine_call *call, const variant *chosen, ga_text *text) {
    const schedule *kernel = chosen->schedule;
    ga_op op = ufuncs[number(call, UFUNC)];
    ga_dtype result = call->arrays[RESULT]->dtype;
    ga_append(text, "#include \"ops.cuh\"\n%s#include \"%s\"\n\nnamespace ga {\nstruct Kernel {\n",
              ga_is_complex(result) ? "#include \"ops_complex.cuh\"\n" : "", kernel->header);
    ga_append(text,
              "    using Source = %s;\n    using Result = %s;\n"
              "    static constexpr int WIDTH = %d, ITEMS = %d;\n"
              "    static constexpr bool SEGMENTED = %d, MULTIPLIES = %d, ONE_COLUMN = %d;\n",
              ga_dtypes[call->arrays[SOURCE]->dtype].name, ga_dtypes[result].name, chosen->width,
              chosen->items, number(call, SEGMENTED) != 0, op == GA_OP_MULTIPLY,
              chosen->has_one_column);
    ga_append(text,
              "    template <class T>\n"
              "    static GA_INLINE T apply(T first, T second) {\n"
              "        return op::%s(first, second);\n    }\n};\n}\n\n",
              ga_ops[op].name);
    ga_append(text,
              "extern \"C\" __global__ void __launch_bounds__(%d, %d) %s(const ga::%s shape) {\n"
              "    ga::%s<ga::Kernel>(shape);\n}\n",
              GA_BLOCK_THREADS, chosen->resident_blocks, kernel->name, kernel->parameter_type,
              kernel->name);
}

static ga_status find_kernel(ga_gpu *gpu, const ga_routine_call *call, const variant *chosen,
                             ga_cuda_kernel **kernel) {
    ga_text source = {0};
    write_source(call, chosen, &source);
    ga_status status = ga_text_status(&source);
    if (status == GA_OK) {
        status = ga_gpu_find_kernel(gpu, source.data, chosen->schedule->name, kernel);
    }
    free(source.data);
    return status;
}

/* The package has fitted the width to the shape, but a view may start between two packets. */
static int usable_width(const ga_routine_call *call) {
    int64_t bytes = number(call, WIDTH) * ga_itemsize(call->arrays[SOURCE]->dtype);
    return call->addresses[SOURCE] % bytes == 0 ? (int)number(call, WIDTH) : 1;
}

static parameter pack_parameter(const ga_routine_call *call, int first_number) {
    parameter packed = {0};
    memcpy(packed.addresses, call->addresses, sizeof packed.addresses);
    for (int index = first_number; index < call->number_count; index++) {
        packed.numbers[index - first_number] = number(call, index);
    }
    return packed;
}

static ga_status scan_columns(ga_gpu *gpu, ga_routine_call *call) {
    variant chosen = {&by_columns, usable_width(call), ROWS_IN_FLIGHT, 1, false};
    ga_cuda_kernel *kernel = NULL;
    GA_TRY(find_kernel(gpu, call, &chosen, &kernel));
    parameter packed = pack_parameter(call, FOLDS);
    int64_t blocks = ga_divide_up(number(call, FOLDS) / chosen.width, GA_BLOCK_THREADS);
    return ga_gpu_launch(gpu, kernel, blocks, GA_BLOCK_THREADS, &packed);
}

static ga_status clear_tree(ga_gpu *gpu, ga_routine_call *call, int64_t *address) {
    int64_t bytes = (1 + SCAN_PLANES * number(call, ENTRIES)) * (int64_t)sizeof(uint64_t);
    GA_TRY(ga_gpu_workspace(gpu, call, bytes, address));
    return GA_DRIVER(gpu, cuMemsetD8Async, (ga_cu_address)*address, 0, (size_t)bytes,
                     gpu->routine_stream);
}

static ga_status scan_tiles(ga_gpu *gpu, ga_routine_call *call) {
    variant chosen = {&in_tiles, usable_width(call), (int)number(call, ITEMS),
                      (int)number(call, RESIDENT_BLOCKS), number(call, COLUMNS) == 1};
    ga_cuda_kernel *kernel = NULL;
    GA_TRY(find_kernel(gpu, call, &chosen, &kernel));
    parameter packed = pack_parameter(call, ROWS);
    if (number(call, ENTRIES) > 0) {
        GA_TRY(clear_tree(gpu, call, &packed.workspace));
    }
    return ga_gpu_launch(gpu, kernel, number(call, BLOCKS), GA_BLOCK_THREADS, &packed);
}

static const ga_cuda_routine routines[] = {
    {"scan_columns", 2, 1, COLUMNS_NUMBERS, scan_columns},
    {"scan_tiles", 2, 1, TILES_NUMBERS, scan_tiles},
    {0},
};

const ga_routine_family ga_scan_family = {.routines = routines};
