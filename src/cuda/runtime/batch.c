/* A loop of short kernels is bound by the driver, which takes a node of a graph in less than half
 * the time of a launch. So such launches are held back, and a sequence of kernels that keeps coming
 * is sent as one graph with new parameters. Activating the GPU sends what is held, so all other
 * work keeps its place in the order. */
#include <string.h>

#include "core/accounts.h"
#include "cuda/runtime/gpu.h"

/* Past either, a kernel takes the GPU longer than its launch takes the host. */
#define MAX_ELEMENTS (1 << 20)
#define MAX_COST (1 << 25)

/* So many go at once after a wait, since a loop that reads values back lives on latency. */
#define PROMPT_LAUNCHES 16

#define SHORTEST_GRAPH 4

/* Building a graph costs what it saves in about so many uses. */
#define SIGHTINGS_FOR_GRAPH 3

static void drop_graph(ga_gpu *gpu, ga_sequence *sequence) {
    if (sequence->graph != NULL) {
        ga_gpu_relax(gpu);
        /* The driver keeps an executable until its launches have finished. */
        if (sequence->executable != NULL) {
            (void)ga_driver.cuGraphExecDestroy(sequence->executable);
        }
        (void)ga_driver.cuGraphDestroy(sequence->graph);
    }
    sequence->graph = NULL;
    sequence->executable = NULL;
    sequence->sightings = 0;
}

/* A new sequence replaces the stalest. So a loop with too many forgets each before it builds it. */
static ga_sequence *find_sequence(ga_gpu *gpu) {
    ga_batch *batch = &gpu->batch;
    ga_cuda_kernel *kernels[GA_MAX_BATCH] = {0};
    for (int index = 0; index < batch->count; index++) {
        kernels[index] = batch->launches[index].kernel;
    }
    ga_sequence *stalest = batch->sequences;
    for (int index = 0; index < GA_KNOWN_SEQUENCES; index++) {
        ga_sequence *sequence = &batch->sequences[index];
        if (memcmp((void *)sequence->kernels, (void *)kernels, sizeof kernels) == 0) {
            return sequence;
        }
        stalest = sequence->last_seen < stalest->last_seen ? sequence : stalest;
    }
    drop_graph(gpu, stalest);
    memcpy((void *)stalest->kernels, (void *)kernels, sizeof kernels);
    return stalest;
}

/* Adds the launch to the end of the chain, or else updates its node. */
static bool set_node(ga_sequence *sequence, int index, ga_packed_launch *launch) {
    void *parameters[] = {launch->parameter};
    const ga_cu_kernel_node kernel = {
        .function = launch->kernel,
        .blocks = {launch->blocks_x, launch->blocks_y, 1},
        .threads = {launch->threads, 1, 1},
        .parameters = parameters,
    };
    ga_cu_node *node = &sequence->nodes[index];
    if (sequence->executable != NULL) {
        return ga_driver.cuGraphExecKernelNodeSetParams_v2(sequence->executable, *node, &kernel) ==
               GA_CUDA_SUCCESS;
    }
    return ga_driver.cuGraphAddKernelNode_v2(node, sequence->graph, index > 0 ? node - 1 : NULL,
                                             index > 0, &kernel) == GA_CUDA_SUCCESS;
}

static bool set_nodes(ga_sequence *sequence, ga_batch *batch) {
    for (int index = 0; index < batch->count; index++) {
        if (!set_node(sequence, index, &batch->launches[index])) {
            return false;
        }
    }
    return true;
}

static bool build_graph(ga_gpu *gpu, ga_sequence *sequence) {
    ga_cu_graph graph = NULL;
    ga_cu_executable executable = NULL;
    ga_gpu_relax(gpu);
    if (ga_driver.cuGraphCreate(&graph, 0) != GA_CUDA_SUCCESS) {
        return false;
    }
    sequence->graph = graph;
    if (!set_nodes(sequence, &gpu->batch) ||
        ga_driver.cuGraphInstantiateWithFlags(&executable, graph, 0) != GA_CUDA_SUCCESS) {
        return false;
    }
    sequence->executable = executable;
    return true;
}

/* False if nothing has been launched. */
static bool send_as_graph(ga_gpu *gpu) {
    ga_sequence *sequence = find_sequence(gpu);
    sequence->last_seen = ++gpu->batch.batches_sent;
    bool is_built = sequence->executable != NULL;
    if (!is_built && ++sequence->sightings < SIGHTINGS_FOR_GRAPH) {
        return false;
    }
    if ((is_built ? set_nodes(sequence, &gpu->batch) : build_graph(gpu, sequence)) &&
        ga_driver.cuGraphLaunch(sequence->executable, gpu->stream) == GA_CUDA_SUCCESS) {
        return true;
    }
    drop_graph(gpu, sequence);
    return false;
}

int ga_send_batch(ga_device *device) {
    ga_gpu *gpu = ga_gpu_of(device);
    ga_batch *batch = &gpu->batch;
    int sent = batch->count >= SHORTEST_GRAPH && send_as_graph(gpu) ? batch->count : 0;
    for (; sent < batch->count; sent++) {
        ga_packed_launch *launch = &batch->launches[sent];
        void *parameters[] = {launch->parameter};
        int result =
            ga_driver.cuLaunchKernel(launch->kernel, launch->blocks_x, launch->blocks_y, 1,
                                     launch->threads, 1, 1, 0, gpu->stream, parameters, NULL);
        if (result != GA_CUDA_SUCCESS) {
            batch->count -= sent;
            memmove(batch->launches, launch, (size_t)batch->count * sizeof *launch);
            return result;
        }
    }
    batch->count = 0;
    return GA_CUDA_SUCCESS;
}

static bool is_known(const ga_batch *batch, const ga_cuda_kernel *kernel) {
    for (int index = 0; index < GA_KNOWN_KERNELS; index++) {
        if (batch->kernels[index] == kernel) {
            return true;
        }
    }
    return false;
}

/* Another library could look at shared memory at any time, and timings are of single launches. */
static bool may_hold(const ga_gpu *gpu, const ga_plan *plan) {
    int64_t elements = ga_shape_size(ga_plan_dims(plan), plan->extents);
    return gpu->batch.launches_since_wait >= PROMPT_LAUNCHES && ga_budgets.batch_size > 1 &&
           elements <= MAX_ELEMENTS && elements * plan->cost <= MAX_COST && !gpu->shares_memory &&
           ga_running_profile == 0 && !ga_keeps_accounts;
}

static void pack(const ga_ready_launch *launch, ga_packed_launch *packed) {
    packed->kernel = launch->kernel;
    packed->blocks_x = (unsigned)launch->grid.blocks_x;
    packed->blocks_y = (unsigned)launch->grid.blocks_y;
    packed->threads = ga_block_threads(&launch->variant);
    ga_pack_parameter(launch->plan, &launch->variant, &launch->grid.geometry, packed->parameter);
}

static ga_status hold(ga_gpu *gpu, const ga_ready_launch *launch) {
    ga_batch *batch = &gpu->batch;
    pack(launch, &batch->launches[batch->count++]);
    if (batch->count < ga_smaller(ga_budgets.batch_size, GA_MAX_BATCH)) {
        return GA_OK;
    }
    ga_status status = ga_gpu_activate(gpu);
    ga_gpu_deactivate(gpu);
    /* A call that fails must change nothing, so its own launch is taken back. */
    batch->count -= status != GA_OK;
    return status;
}

ga_status ga_launch_or_hold(ga_device *device, const ga_ready_launch *launch) {
    ga_gpu *gpu = ga_gpu_of(device);
    ga_batch *batch = &gpu->batch;
    /* A kernel's first launch may run out of memory, which only its own caller can recover from. */
    bool has_run = is_known(batch, launch->kernel);
    if (has_run && may_hold(gpu, launch->plan)) {
        return hold(gpu, launch);
    }
    ga_packed_launch packed;
    pack(launch, &packed);
    GA_TRY(ga_cuda_launch(device, packed.kernel, packed.blocks_x, packed.blocks_y, packed.threads,
                          packed.parameter));
    batch->launches_since_wait++;
    if (!has_run) {
        batch->kernels[batch->kernels_met++ % GA_KNOWN_KERNELS] = launch->kernel;
    }
    return GA_OK;
}
