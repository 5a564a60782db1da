/* Checks a launch against the hardware's limits, queues it, and runs its blocks out of order. */
#include <string.h>

#include "execution.h"

typedef struct {
    function code;
    ga_cu_function handle;
    unsigned shared_bytes;
    standin_triple grid_size, block_size;
    unsigned offsets[STANDIN_MAX_PARAMETERS];
    void *places[STANDIN_MAX_PARAMETERS]; /* Set on demand, since a launch gets copied. */
    _Alignas(16) char parameters[MAX_PARAMETER_BYTES];
} launch;

/* Orders vary with it, so they differ between launches and repeat between runs of a program. */
static uint64_t launches_run;

static uint64_t greatest_common_divisor(uint64_t a, uint64_t b) {
    while (b != 0) {
        uint64_t remainder = a % b;
        a = b;
        b = remainder;
    }
    return a;
}

permutation standin_permute(uint64_t count, uint64_t seed) {
    uint64_t mixed = seed * 0x9e3779b97f4a7c15U;
    permutation order = {count, (mixed >> 40) % count, (mixed >> 16) % count};
    while (greatest_common_divisor(order.step, count) != 1) {
        order.step++;
    }
    return order;
}

static uint64_t volume(standin_triple size) {
    return (uint64_t)size.x * size.y * size.z;
}

static void **list_parameters(launch *kept) {
    for (unsigned i = 0; i < kept->code.kernel->parameter_count; i++) {
        kept->places[i] = kept->parameters + kept->offsets[i];
    }
    return kept->places;
}

ga_cu_kernel_node standin_describe_launch(void *payload) {
    launch *kept = payload;
    return (ga_cu_kernel_node){
        .function = kept->handle,
        .blocks = {kept->grid_size.x, kept->grid_size.y, kept->grid_size.z},
        .threads = {kept->block_size.x, kept->block_size.y, kept->block_size.z},
        .shared_bytes = kept->shared_bytes,
        .parameters = list_parameters(kept),
    };
}

static void run_launch(void *payload) {
    launch *queued = payload;
    int device = standin_running_work()->stream->device;
    if (standin_sticky_error(device) != 0) {
        return;
    }
    void **parameters = list_parameters(queued);
    standin_here.grid_size = queued->grid_size;
    standin_here.block_size = queued->block_size;
    permutation order = standin_permute(volume(queued->grid_size), ++launches_run);
    standin_watch_kernel(queued->code.kernel, queued->parameters, queued->shared_bytes);
    for (uint64_t i = 0; i < order.count && standin_sticky_error(device) == 0; i++) {
        standin_here.block = unflatten(permuted(&order, i), queued->grid_size);
        standin_run_block(&queued->code, parameters, launches_run + i);
    }
    standin_stop_watching();
}

static int check_sizes(const launch *wanted) {
    standin_triple grid = wanted->grid_size;
    standin_triple block = wanted->block_size;
    if (grid.x > INT32_MAX || grid.y > UINT16_MAX || grid.z > UINT16_MAX || volume(grid) == 0) {
        return standin_reject(ERROR_INVALID_VALUE, "%s cannot have a grid of %u x %u x %u",
                              wanted->code.name, grid.x, grid.y, grid.z);
    }
    unsigned limit = wanted->code.kernel->max_threads;
    limit = limit < MAX_THREADS ? limit : MAX_THREADS;
    if (block.x > limit || block.y > limit || block.z > 64 || volume(block) > limit ||
        volume(block) == 0) {
        return standin_reject(ERROR_INVALID_VALUE,
                              "%s cannot have a block of %u x %u x %u: it takes 1 to %u threads",
                              wanted->code.name, block.x, block.y, block.z, limit);
    }
    return 0;
}

/* The driver copies the parameters during the call. */
static int pack_parameters(launch *wanted, void **parameters) {
    const standin_kernel *kernel = wanted->code.kernel;
    size_t end = 0;
    for (unsigned i = 0; i < kernel->parameter_count; i++) {
        size_t offset = round_up(end, kernel->parameters[i].alignment);
        end = offset + kernel->parameters[i].bytes;
        if (end > MAX_PARAMETER_BYTES) {
            return standin_reject(ERROR_INVALID_VALUE, "%s has more than %d bytes of parameters",
                                  wanted->code.name, MAX_PARAMETER_BYTES);
        }
        if (parameters == NULL || parameters[i] == NULL) {
            return standin_reject(ERROR_INVALID_VALUE, "parameter %u is missing", i);
        }
        wanted->offsets[i] = (unsigned)offset;
        memcpy(wanted->parameters + offset, parameters[i], kernel->parameters[i].bytes);
    }
    return 0;
}

int cuLaunchKernel(ga_cu_function function_handle, unsigned blocks_x, unsigned blocks_y,
                   unsigned blocks_z, unsigned threads_x, unsigned threads_y, unsigned threads_z,
                   unsigned shared_bytes, ga_cu_stream stream_handle, void **parameters,
                   void **extra) {
    ENTER(NEEDS_CONTEXT);
    const function *code =
        standin_resolve(KIND_FUNCTION, standin_current_device(), function_handle);
    stream *queue = standin_find_stream(stream_handle);
    if (code == NULL || queue == NULL) {
        return ERROR_INVALID_HANDLE;
    }
    if (extra != NULL) {
        return standin_reject(GA_CUDA_ERROR_NOT_SUPPORTED, "the stand-in lacks `extra`");
    }
    if (shared_bytes > (unsigned)code->max_dynamic_shared) {
        return standin_reject(ERROR_INVALID_VALUE,
                              "%s may have %d bytes of dynamic shared memory, not %u", code->name,
                              code->max_dynamic_shared, shared_bytes);
    }
    launch wanted = {
        .code = *code,
        .handle = function_handle,
        .shared_bytes = shared_bytes,
        .grid_size = {blocks_x, blocks_y, blocks_z},
        .block_size = {threads_x, threads_y, threads_z},
    };
    int error = check_sizes(&wanted);
    error = error != 0 ? error : pack_parameters(&wanted, parameters);
    if (error == 0) {
        standin_enqueue(queue, run_launch, &wanted, sizeof wanted);
    }
    return error;
}
