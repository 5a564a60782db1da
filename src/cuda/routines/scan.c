/* Scans: the choice of a kernel and of its tiles, its source, and its launch. */
#include "core/scan.h"
#include "cuda/kernels/parameters.h"
#include "cuda/routines/routines.h"
#include "cuda/runtime/general.h"

enum {
    THREAD_BYTES = 128,  /* of a tile, at most; one of complex128 must fit in 48 KiB */
    RESIDENT_BLOCKS = 5, /* on a multiprocessor, which caps a thread's registers */
    STRIP_BYTES = 128,
    RADIX_SHIFT = 5,
    PAUSE_NANOSECONDS = 100,
    ROWS_IN_FLIGHT = 4, /* of scan_columns */
    /* A thread a column suffices for folds this short, or for this many packets in each step. */
    SHORT_LENGTH = 64,
    MANY_PACKETS = 1 << 15,
};

/* All that the source depends on. It has no padding, so its bytes are the kernel's key. */
typedef struct {
    int op;
    int source;
    int result;
    int is_segmented;
    int is_tiled;
    int width;
    int items;
    int has_one_column;
} variant;

static const char *kernel_name(const variant *chosen) {
    return chosen->is_tiled ? "scan_tiles" : "scan_columns";
}

static void write_source(const void *context, ga_text *text) {
    const variant *chosen = context;
    ga_append(text, "#include \"ops.cuh\"\n%s#include \"%s\"\n\nnamespace ga {\nstruct Kernel {\n",
              ga_is_complex(chosen->result) ? "#include \"ops_complex.cuh\"\n" : "",
              chosen->is_tiled ? "scan.cuh" : "scan_short.cuh");
    ga_append(text,
              "    using Source = %s;\n    using Result = %s;\n"
              "    static constexpr int WIDTH = %d, ITEMS = %d;\n"
              "    static constexpr bool SEGMENTED = %d, MULTIPLIES = %d, ONE_COLUMN = %d;\n",
              ga_dtypes[chosen->source].name, ga_dtypes[chosen->result].name, chosen->width,
              chosen->items, chosen->is_segmented, chosen->op == GA_OP_MULTIPLY,
              chosen->has_one_column);
    ga_append(text,
              "    template <class T>\n"
              "    static GA_INLINE T apply(T first, T second) {\n"
              "        return op::%s(first, second);\n    }\n};\n}\n\n",
              ga_ops[chosen->op].name);
    ga_append(text,
              "extern \"C\" __global__ void __launch_bounds__(%d, %d)\n"
              "%s(const ga_scan_parameter shape) {\n    ga::%s<ga::Kernel>(shape);\n}\n",
              GA_BLOCK_THREADS, chosen->is_tiled ? RESIDENT_BLOCKS : 1, kernel_name(chosen),
              kernel_name(chosen));
}

static ga_kernel_order order_of(ga_device *device, const variant *chosen) {
    return (ga_kernel_order){{device, GA_SCAN_KERNELS, {chosen}, {sizeof *chosen}, false},
                             kernel_name(chosen),
                             write_source,
                             chosen};
}

/* With an odd number, threads that read their runs in step use different banks. */
static int items_of_a_tile(int itemsize) {
    return (int)ga_smaller(THREAD_BYTES / itemsize - 1, 31) | 1;
}

ga_status ga_request_common_scans(ga_device *device) {
    static const variant common[] = {
        {GA_OP_ADD, GA_BOOL, .result = GA_INT32},
        {GA_OP_ADD, GA_FLOAT64, .result = GA_FLOAT64},
        {GA_OP_ADD, GA_INT64, .result = GA_INT64},
        {GA_OP_ADD, GA_FLOAT32, .result = GA_FLOAT32},
        {GA_OP_ADD, GA_FLOAT64, GA_FLOAT64, .is_segmented = true},
        {GA_OP_MULTIPLY, GA_FLOAT64, .result = GA_FLOAT64},
    };
    for (size_t i = 0; i < 2 * sizeof common / sizeof *common; i++) {
        variant plain = common[i / 2];
        plain.is_tiled = i % 2 == 0;
        plain.width = 1;
        plain.items = plain.is_tiled ? items_of_a_tile(ga_itemsize(plain.result)) : ROWS_IN_FLIGHT;
        ga_kernel_order order = order_of(device, &plain);
        GA_TRY(ga_request_kernel(&order, GA_JUST_IN_CASE));
    }
    return GA_OK;
}

/* Until a variant is there, its *plain* one may stand in, which takes single elements and any
 * number of columns, in the same order. The GPU must not be activated. */
static ga_status find_either(ga_device *device, variant *chosen, ga_cuda_kernel **kernel) {
    variant plain = *chosen;
    plain.width = 1;
    plain.has_one_column = false;
    ga_kernel_order own = order_of(device, chosen);
    ga_kernel_order stand_in = order_of(device, &plain);
    if (ga_budgets.general_launches > 0) {
        *chosen = plain;
    }
    if (ga_budgets.general_launches > 0 || ga_wants_own_kernels() || device->recording != NULL) {
        return ga_find_kernel(&own, kernel);
    }
    GA_TRY(ga_poll_kernel(&own, true, kernel));
    if (*kernel != NULL) {
        return GA_OK;
    }
    GA_TRY(ga_poll_kernel(&stand_in, true, kernel));
    if (*kernel == NULL) {
        return ga_find_kernel(&own, kernel);
    }
    GA_TRY(ga_request_kernel(&own, GA_FOR_ONE_PLAN));
    ga_stats.general_launches++;
    *chosen = plain;
    return GA_OK;
}

static ga_status find_kernel(ga_gpu *gpu, variant *chosen, ga_cuda_kernel **kernel) {
    ga_kernel_order order = order_of(&gpu->device, chosen);
    *kernel = ga_budgets.general_launches > 0 ? NULL : ga_look_up_kernel(&order.key);
    if (*kernel != NULL) {
        return GA_OK;
    }
    ga_gpu_deactivate(gpu);
    return ga_gpu_reactivate(gpu, find_either(&gpu->device, chosen, kernel));
}

static int bit_length(int64_t number) {
    return number == 0 ? 0 : 64 - __builtin_clzll((uint64_t)number);
}

/* How many times a number must be taken to make a multiple of a power of two. */
static int64_t times_to_align(int64_t number, int64_t power) {
    return power / ga_smaller(number & -number, power);
}

/* Whole folds if they nearly fill a tile, since then no tile waits for another. */
static int64_t rows_of_a_tile(const ga_scan_parameter *shape, int64_t capacity, int64_t multiple) {
    int64_t whole = capacity - capacity % (shape->length * times_to_align(shape->length, multiple));
    return shape->rows > capacity && 4 * whole >= 3 * capacity ? whole : capacity;
}

/* Returns the number of blocks. */
static int64_t choose_tiles(int itemsize, variant *chosen, ga_scan_parameter *shape) {
    chosen->is_tiled = true;
    chosen->has_one_column = shape->columns == 1;
    chosen->items = items_of_a_tile(itemsize);
    int64_t widest = ga_smaller(STRIP_BYTES / itemsize, GA_WARP_THREADS);
    shape->column_shift = bit_length(ga_smaller(shape->columns, widest) - 1);
    shape->strips = ga_divide_up(shape->columns, 1LL << shape->column_shift);
    int64_t slot_shift = GA_BLOCK_SHIFT - shape->column_shift;
    int64_t aligned_rows = times_to_align(shape->columns, GA_PACKET_BYTES / itemsize);
    shape->tile_rows = rows_of_a_tile(shape, (int64_t)chosen->items << slot_shift, aligned_rows);
    bool is_aligned = (shape->strips == 1 ? shape->tile_rows : 1) % aligned_rows == 0;
    chosen->width = is_aligned ? GA_PACKET_BYTES / itemsize : 1;

    int64_t tiles = ga_divide_up(shape->rows, shape->tile_rows);
    shape->radix_shift = ga_smaller(slot_shift, RADIX_SHIFT);
    if (shape->tile_rows % shape->length != 0) {
        shape->levels = ga_divide_up(bit_length(tiles - 1), shape->radix_shift);
    }
    for (int level = 0; level < shape->levels; level++) {
        shape->entries += ga_divide_up(tiles, 1LL << level * shape->radix_shift) * shape->columns;
    }
    shape->pause = PAUSE_NANOSECONDS;
    return tiles * shape->strips;
}

static bool suits_columns(int itemsize, int width, const ga_scan_parameter *shape) {
    bool is_wide = shape->columns * itemsize >= STRIP_BYTES || shape->columns > GA_WARP_THREADS;
    return is_wide &&
           (shape->length <= SHORT_LENGTH || shape->folds >= (int64_t)MANY_PACKETS * width);
}

static ga_status clear_tree(ga_gpu *gpu, ga_routine_call *call, ga_scan_parameter *shape) {
    int64_t bytes = (1 + GA_SCAN_PLANES * shape->entries) * (int64_t)sizeof(uint64_t);
    int64_t address = 0;
    GA_TRY(ga_gpu_workspace(gpu, call, bytes, &address));
    shape->workspace = address;
    return GA_DRIVER(gpu, cuMemsetD8Async, (ga_cu_address)address, 0, (size_t)bytes,
                     gpu->routine_stream);
}

static ga_status run(ga_gpu *gpu, ga_routine_call *call) {
    ga_scan_shape given = ga_scan_shape_of(call);
    ga_scan_parameter shape = {call->addresses[GA_SCAN_SOURCE],
                               call->addresses[GA_SCAN_STARTS],
                               call->addresses[GA_SCAN_RESULT],
                               .rows = given.rows,
                               .columns = given.columns,
                               .length = given.length,
                               .folds = given.rows / given.length * given.columns};
    int itemsize = ga_itemsize(given.result);
    variant chosen = {(int)given.op, (int)given.source, (int)given.result, given.is_segmented,
                      .items = ROWS_IN_FLIGHT};
    chosen.width = shape.columns * itemsize % GA_PACKET_BYTES != 0 ? 1 : GA_PACKET_BYTES / itemsize;
    int64_t blocks =
        suits_columns(itemsize, chosen.width, &shape) ? 0 : choose_tiles(itemsize, &chosen, &shape);
    /* A view may start between two packets. */
    if (shape.source % ((int64_t)chosen.width * ga_itemsize(given.source)) != 0) {
        chosen.width = 1;
    }
    ga_cuda_kernel *kernel = NULL;
    GA_TRY(find_kernel(gpu, &chosen, &kernel));
    if (!chosen.is_tiled) {
        blocks = ga_divide_up(shape.folds / chosen.width, GA_BLOCK_THREADS);
    }
    if (shape.entries > 0) {
        GA_TRY(clear_tree(gpu, call, &shape));
    }
    return ga_gpu_launch(gpu, kernel, blocks, GA_BLOCK_THREADS, 0, &shape);
}

ga_status ga_cuda_scan(ga_routine_call *call, const void *unused) {
    (void)unused;
    static const ga_cuda_routine routine = {.run = run};
    return ga_gpu_run_routine(call, &routine);
}
