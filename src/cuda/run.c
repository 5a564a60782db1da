/* Running a plan on a GPU. */
#include "cuda/run.h"

#include <inttypes.h>

#include "cuda/kernel_table.h"

ga_status ga_prepare_launch(ga_device *device, const ga_plan *plan, ga_ready_launch *launch) {
    ga_choose_variant(plan, &launch->variant);
    ga_choose_grid(plan, &launch->variant, ga_cuda_multiprocessors(device), &launch->grid);
    if (launch->grid.blocks_x > INT32_MAX) {
        return GA_FAIL(GA_VALUE_ERROR, "%" PRId64 " results are too many for one launch on %s",
                       ga_plan_outer_size(plan), device->label);
    }
    return ga_find_kernel(device, plan, &launch->variant, &launch->kernel);
}

static ga_status reserve_scratch(ga_device *device, ga_grid *grid) {
    int64_t partials = 0;
    int64_t counters = 0;
    GA_TRY(ga_cuda_scratch(device, grid->scratch_bytes, &partials, &counters));
    grid->geometry.partials = partials;
    grid->geometry.counters = counters;
    return GA_OK;
}

ga_status ga_cuda_run(ga_device *device, const ga_plan *plan) {
    bool has_run = false;
    GA_TRY(ga_try_to_interpret(device, plan, &has_run));
    if (has_run) {
        return GA_OK;
    }
    ga_ready_launch launch;
    GA_TRY(ga_prepare_launch(device, plan, &launch));
    if (launch.grid.scratch_bytes > 0) {
        GA_TRY(reserve_scratch(device, &launch.grid));
    }
    int64_t parameter[GA_PARAMETER_WORDS];
    ga_pack_parameter(plan, &launch.variant, &launch.grid.geometry, parameter);
    return ga_cuda_launch(device, launch.kernel, (unsigned)launch.grid.blocks_x,
                          (unsigned)launch.grid.blocks_y, ga_block_threads(&launch.variant),
                          parameter);
}

void ga_cuda_describe(ga_device *device, const ga_plan *plan, ga_text *text) {
    (void)device;
    ga_variant variant;
    ga_choose_variant(plan, &variant);
    ga_generate_source(plan, &variant, text);
}
