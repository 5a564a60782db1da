/* Running a plan on a GPU. */
#include <inttypes.h>

#include "cuda/generate.h"
#include "cuda/kernel_table.h"

static ga_status reserve_scratch(ga_device *device, ga_grid *grid) {
    int64_t partials = 0;
    int64_t counters = 0;
    GA_TRY(ga_cuda_scratch(device, grid->scratch_bytes, &partials, &counters));
    grid->geometry.partials = partials;
    grid->geometry.counters = counters;
    return GA_OK;
}

ga_status ga_cuda_run(ga_device *device, const ga_plan *plan) {
    ga_variant variant;
    ga_grid grid;
    ga_choose_variant(plan, &variant);
    ga_choose_grid(plan, &variant, ga_cuda_multiprocessors(device), &grid);
    if (grid.blocks_x > INT32_MAX) {
        return GA_FAIL(GA_VALUE_ERROR, "%" PRId64 " results are too many for one launch on %s",
                       ga_plan_outer_size(plan), device->label);
    }
    ga_cuda_kernel *kernel = NULL;
    GA_TRY(ga_find_kernel(device, plan, &variant, &kernel));
    if (grid.scratch_bytes > 0) {
        GA_TRY(reserve_scratch(device, &grid));
    }
    int64_t parameter[GA_PARAMETER_WORDS];
    ga_pack_parameter(plan, &variant, &grid.geometry, parameter);
    return ga_cuda_launch(device, kernel, (unsigned)grid.blocks_x, (unsigned)grid.blocks_y,
                          GA_BLOCK_THREADS, parameter);
}

void ga_cuda_describe(ga_device *device, const ga_plan *plan, ga_text *text) {
    (void)device;
    ga_variant variant;
    ga_choose_variant(plan, &variant);
    ga_generate_source(plan, &variant, text);
}
