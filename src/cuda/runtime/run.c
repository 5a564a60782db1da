/* Running a plan on a GPU. */
#include "cuda/runtime/run.h"

#include <inttypes.h>

#include "cuda/runtime/gpu.h"

static ga_status lay_out(ga_device *device, const ga_plan *plan, ga_ready_launch *launch) {
    launch->plan = plan;
    ga_choose_variant(plan, &launch->variant);
    ga_choose_grid(plan, &launch->variant, ga_gpu_of(device)->properties.multiprocessors,
                   &launch->grid);
    if (launch->grid.blocks_x > INT32_MAX) {
        return GA_FAIL(GA_VALUE_ERROR, "%" PRId64 " results are too many for one launch on %s",
                       ga_plan_outer_size(plan), device->label);
    }
    return GA_OK;
}

static void write_source(const void *context, ga_text *source) {
    const ga_ready_launch *launch = context;
    ga_generate_source(launch->plan, &launch->variant, source);
}

static ga_status report_compile(const ga_plan *plan, const ga_kernel_key *key) {
    uint64_t dtypes_by_op[GA_VIEW][GA_OP_COUNT] = {{0}};
    for (int index = 0; index < plan->step_count; index++) {
        const ga_step *step = &plan->steps[index];
        /* Each form of index arranges the same few ops anew, which is no sign of a loop. */
        if (step->kind == GA_APPLY && ga_op_uses_table(step->op)) {
            return GA_OK;
        }
        dtypes_by_op[step->kind][step->op] |= UINT64_C(1) << step->dtype;
    }
    return ga_host.note_compile(ga_hash_bytes(1, dtypes_by_op, sizeof dtypes_by_op),
                                ga_hash_bytes(0, plan->steps, key->bytes[0]));
}

static ga_status find_kernel(ga_device *device, ga_ready_launch *launch) {
    ga_kernel_key key = ga_launch_key(device, launch);
    int64_t compiles = ga_stats.compiles;
    GA_TRY(ga_find_kernel(&key, ga_kernel_name(&launch->variant), write_source, launch,
                          &launch->kernel));
    return ga_stats.compiles == compiles ? GA_OK : report_compile(launch->plan, &key);
}

ga_status ga_prepare_launch(ga_device *device, const ga_plan *plan, ga_ready_launch *launch) {
    GA_TRY(lay_out(device, plan, launch));
    return find_kernel(device, launch);
}

ga_status ga_cuda_run(ga_device *device, const ga_plan *plan) {
    ga_ready_launch launch;
    bool has_run = false;
    GA_TRY(lay_out(device, plan, &launch));
    GA_TRY(ga_try_to_interpret(device, &launch, &has_run));
    if (has_run) {
        return GA_OK;
    }
    GA_TRY(find_kernel(device, &launch));
    if (launch.grid.scratch_bytes > 0) {
        GA_TRY(ga_cuda_scratch(device, &launch.grid));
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
