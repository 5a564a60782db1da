/* Running a plan on a GPU: on its own kernel if that is there, and else on a general one. Both give
 * the same bits, so the choice may depend on the clock. */
#include "cuda/runtime/run.h"

#include <inttypes.h>
#include <string.h>

#include "cuda/runtime/general.h"
#include "cuda/runtime/gpu.h"

/* Times are in microseconds. A multiprocessor does this much of a general kernel's work in one. */
#define WORK_RATE 150000.0
#define COMPILE_TIME 200000

/* What a general launch is taken to lose, however small it is. */
#define LEAST_LOSS 25.0

#define BUCKET_BITS 9
#define BUCKET_SIZE 8

/* The plans that have no kernel, with the latest first in each bucket. Guarded by the host's lock.
 */
typedef struct {
    uint64_t hash;
    double loss; /* by its launches so far */
} sighting;

static sighting sightings[1 << BUCKET_BITS][BUCKET_SIZE];

/* One that has lost its place starts again. So no two of a loop's plans may push each other out. */
static sighting *sight(const ga_kernel_key *key) {
    uint64_t hash = ga_hash_key(key) + (uint64_t)key->device->id;
    sighting *bucket = sightings[hash >> (64 - BUCKET_BITS)];
    size_t place = 0;
    while (place < BUCKET_SIZE - 1 && bucket[place].hash != hash) {
        place++;
    }
    sighting seen = {hash, bucket[place].hash == hash ? bucket[place].loss : 0};
    memmove(bucket + 1, bucket, place * sizeof *bucket);
    bucket[0] = seen;
    return bucket;
}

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

static ga_kernel_order order_of(ga_device *device, const ga_ready_launch *launch) {
    const ga_plan *plan = launch->plan;
    return (ga_kernel_order){
        {device,
         GA_PLAN_KERNELS,
         {plan->steps, &launch->variant},
         {sizeof(ga_step) * (size_t)plan->step_count, ga_variant_bytes(plan->load_count)},
         false},
        ga_kernel_name(&launch->variant),
        write_source,
        launch};
}

ga_status ga_prepare_launch(ga_device *device, const ga_plan *plan, ga_ready_launch *launch) {
    GA_TRY(lay_out(device, plan, launch));
    ga_kernel_order order = order_of(device, launch);
    return ga_find_kernel(&order, &launch->kernel);
}

/* A plan earns a kernel by what it has lost. At first one repeat is enough. The price rises with
 * each, so that a loop which keeps making new expressions does not keep compiling. */
static ga_status request_if_earned(const ga_kernel_order *order, sighting *seen, double time) {
    static int64_t requests;
    int64_t repeats = 1 + requests * requests / 64;
    double price = LEAST_LOSS * (double)(1 + repeats);
    seen->loss += LEAST_LOSS + time;
    if (seen->loss < (price < COMPILE_TIME ? price : COMPILE_TIME) || ga_is_kernel_coming(order)) {
        return GA_OK;
    }
    seen->loss = 0;
    GA_TRY(ga_request_kernel(order, GA_FOR_ONE_PLAN));
    requests += ga_is_kernel_coming(order);
    return GA_OK;
}

/* The host runs far ahead of the GPU. Once that has general work for as long as a compile takes,
 * waiting for a kernel that is on its way costs nothing. */
static bool should_wait(ga_gpu *gpu, const ga_kernel_order *order, double time) {
    int64_t now = ga_microseconds();
    int64_t until = ga_larger(gpu->general_work_until, now) + (int64_t)time;
    if (time > COMPILE_TIME || (until - now > COMPILE_TIME && ga_is_kernel_coming(order))) {
        return true;
    }
    gpu->general_work_until = until;
    return false;
}

/* Leaves `has_run` false if the plan is to wait for its own kernel. */
static ga_status run_generally(const ga_kernel_order *order, sighting *seen, bool *has_run) {
    const ga_ready_launch *own = order->context;
    ga_gpu *gpu = ga_gpu_of(order->key.device);
    ga_general_launch launch;
    ga_cuda_kernel *kernel = NULL;
    if (!ga_assemble(own->plan, &own->variant, &own->grid, &launch)) {
        return GA_OK;
    }
    GA_TRY(ga_find_general(&gpu->device, launch.ops, seen == NULL, &kernel));
    double time = launch.work / WORK_RATE / gpu->properties.multiprocessors;
    if (kernel == NULL || (seen != NULL && should_wait(gpu, order, time))) {
        return GA_OK;
    }
    GA_TRY(seen != NULL ? request_if_earned(order, seen, time) : GA_OK);
    *has_run = true;
    return ga_launch_general(&gpu->device, kernel, &launch);
}

static ga_status find_or_run_generally(const ga_kernel_order *order, ga_cuda_kernel **kernel) {
    sighting *seen = sight(&order->key);
    /* Another process may have made it since. */
    GA_TRY(ga_poll_kernel(order, seen->loss == 0, kernel));
    bool has_run = false;
    GA_TRY(*kernel == NULL ? run_generally(order, seen, &has_run) : GA_OK);
    return *kernel != NULL || has_run ? GA_OK : ga_find_kernel(order, kernel);
}

/* Leaves the launch's kernel NULL if a general one has done the work. */
static ga_status choose_kernel(ga_device *device, ga_ready_launch *launch) {
    ga_kernel_order order = order_of(device, launch);
    bool has_run = false;
    launch->kernel = NULL;
    if (ga_budgets.general_launches > 0) {
        ga_budgets.general_launches--;
        GA_TRY(run_generally(&order, NULL, &has_run));
        return has_run ? GA_OK : ga_find_kernel(&order, &launch->kernel);
    }
    launch->kernel = ga_look_up_kernel(&order.key);
    if (launch->kernel != NULL) {
        return GA_OK;
    }
    return (ga_wants_own_kernels() ? ga_find_kernel : find_or_run_generally)(&order,
                                                                             &launch->kernel);
}

ga_status ga_cuda_run(ga_device *device, const ga_plan *plan) {
    ga_ready_launch launch;
    GA_TRY(lay_out(device, plan, &launch));
    GA_TRY(choose_kernel(device, &launch));
    if (launch.kernel == NULL) {
        return GA_OK;
    }
    if (launch.grid.scratch_bytes > 0) {
        GA_TRY(ga_cuda_scratch(device, &launch.grid));
    }
    return ga_launch_or_hold(device, &launch);
}

void ga_cuda_describe(ga_device *device, const ga_plan *plan, ga_text *text) {
    (void)device;
    ga_variant variant;
    ga_choose_variant(plan, &variant);
    ga_generate_source(plan, &variant, text);
}
