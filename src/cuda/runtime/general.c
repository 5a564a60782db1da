/* Getting a general kernel, and launching it. */
#include "cuda/runtime/general.h"

#include "cuda/runtime/gpu.h"

/* Guesses slow the compile that a plan is waiting for, and an exit, so a short script makes none.
 */
#define MISSES_TO_GUESS 3

/* The kernel with all ops takes seconds, so it is built only once this many plans have missed it.
 */
#define MISSES_FOR_ALL_OPS 4

static void write_source(const void *context, ga_text *source) {
    ga_write_general_source(*(const ga_op_set *)context, source);
}

static ga_kernel_order order_of(ga_device *device, ga_op_set ops) {
    static const ga_op_set sets[] = {GA_LEAN_OPS, GA_BASIC_OPS, GA_COMPLEX_OPS, GA_DRAWING_OPS,
                                     GA_ALL_OPS};
    return (ga_kernel_order){{device, GA_GENERAL_KERNELS, {&sets[ops]}, {sizeof ops}, false},
                             GA_GENERAL_NAME,
                             write_source,
                             &sets[ops]};
}

static ga_status request(ga_device *device, ga_op_set ops, ga_urgency urgency) {
    ga_kernel_order order = order_of(device, ops);
    return ga_request_kernel(&order, urgency);
}

ga_status ga_request_lean_kernel(ga_device *device) {
    return request(device, GA_LEAN_OPS, GA_FOR_EVERY_PLAN);
}

static ga_status request_guesses(ga_device *device) {
    GA_TRY(request(device, GA_BASIC_OPS, GA_JUST_IN_CASE));
    GA_TRY(request(device, GA_DRAWING_OPS, GA_JUST_IN_CASE));
    GA_TRY(request(device, GA_COMPLEX_OPS, GA_JUST_IN_CASE));
    GA_TRY(ga_request_common_scans(device));
    GA_TRY(ga_request_common_sorts(device));
    return ga_request_common_templates(device);
}

ga_status ga_request_common_kernels(ga_device *device) {
    GA_TRY(request(device, GA_ALL_OPS, GA_FOR_EVERY_PLAN));
    GA_TRY(ga_request_lean_kernel(device));
    return request_guesses(device);
}

static ga_status poll_sets(ga_device *device, ga_op_set ops, bool reads_cache,
                           ga_cuda_kernel **kernel) {
    for (ga_op_set set = ops; *kernel == NULL && set < GA_OP_SETS; set++) {
        ga_kernel_order order = order_of(device, set);
        GA_TRY(ga_join_op_sets(ops, set) == set ? ga_poll_kernel(&order, reads_cache, kernel)
                                                : GA_OK);
    }
    return GA_OK;
}

ga_status ga_find_general(ga_device *device, ga_op_set ops, bool waits, ga_cuda_kernel **kernel) {
    if (waits) {
        ga_kernel_order order = order_of(device, ops);
        return ga_find_kernel(&order, kernel);
    }
    *kernel = NULL;
    GA_TRY(poll_sets(device, ops, false, kernel));
    GA_TRY(poll_sets(device, ops, true, kernel));
    ga_gpu *gpu = ga_gpu_of(device);
    if (*kernel == NULL && (ops != GA_ALL_OPS || ++gpu->misses_of_all_ops >= MISSES_FOR_ALL_OPS)) {
        GA_TRY(request(device, ops, ops == GA_ALL_OPS ? GA_JUST_IN_CASE : GA_FOR_EVERY_PLAN));
    }
    bool guesses = ++gpu->misses == MISSES_TO_GUESS && ga_has_spare_processors();
    return guesses ? request_guesses(device) : GA_OK;
}

ga_status ga_launch_general(ga_device *device, ga_cuda_kernel *kernel, ga_general_launch *launch) {
    ga_grid *grid = &launch->grid;
    if (grid->scratch_bytes > 0) {
        GA_TRY(ga_cuda_scratch(device, grid));
        launch->program.partials = grid->geometry.partials;
    }
    ga_stats.general_launches++;
    GA_TRY(ga_cuda_launch(device, kernel, (unsigned)grid->blocks_x, (unsigned)grid->blocks_y,
                          GA_BLOCK_THREADS, &launch->program));
    launch->program.merges = true;
    return grid->blocks_y == 1 ? GA_OK
                               : ga_cuda_launch(device, kernel, (unsigned)grid->blocks_x, 1,
                                                GA_BLOCK_THREADS, &launch->program);
}
