/* Turns a task into a node of a CUDA graph. */
#include <stdlib.h>
#include <string.h>

#include "cuda/routines/routines.h"
#include "cuda/runtime/run.h"
#include "cuda/runtime/task_graph.h"

/* Up to this size a kernel copies, straight from or to pinned memory, which spares a replay the
 * hand-overs to and from the copy engines. At 0, every copy is a memcpy node. */
#define LARGEST_KERNEL_COPY (32 * GA_KIB)

#define SCRATCH_ALIGNMENT 256

#define ADD_NODE(gpu, function, site, ...)                                                         \
    GA_DRIVER((gpu), function, &(site)->node, (site)->graph, (site)->needs, (site)->need_count,    \
              __VA_ARGS__)

/* Nodes may run at once, so each has its own. A kernel leaves its counters zero for the next run.
 */
static ga_status allocate_scratch(ga_gpu *gpu, ga_grid *grid, ga_node_site *site) {
    int64_t counter_bytes =
        ga_round_up(grid->blocks_x * (int64_t)sizeof(uint32_t), SCRATCH_ALIGNMENT);
    int64_t bytes = counter_bytes + grid->scratch_bytes;
    int64_t address = 0;
    GA_TRY(ga_cuda_allocate(&gpu->device, bytes, &address));
    site->holdings = (ga_node_holdings){.scratch = address, .scratch_bytes = bytes};
    grid->geometry.counters = address;
    grid->geometry.partials = address + counter_bytes;
    return GA_ON_GPU(gpu, GA_DRIVER(gpu, cuMemsetD8Async, (ga_cu_address)address, 0,
                                    (size_t)counter_bytes, gpu->stream));
}

static ga_status add_plan(ga_gpu *gpu, const ga_plan *plan, ga_node_site *site) {
    ga_ready_launch launch;
    GA_TRY(ga_prepare_launch(&gpu->device, plan, &launch));
    if (launch.grid.scratch_bytes > 0) {
        GA_TRY(allocate_scratch(gpu, &launch.grid, site));
    }
    int64_t parameter[GA_PARAMETER_WORDS];
    ga_pack_parameter(plan, &launch.variant, &launch.grid.geometry, parameter);
    void *parameters[] = {parameter};
    const ga_cu_kernel_node kernel = {
        .function = launch.kernel,
        .blocks = {(unsigned)launch.grid.blocks_x, (unsigned)launch.grid.blocks_y, 1},
        .threads = {ga_block_threads(&launch.variant), 1, 1},
        .parameters = parameters,
    };
    return GA_ON_GPU(gpu, ADD_NODE(gpu, cuGraphAddKernelNode_v2, site, &kernel));
}

/* Pinned memory has the same address on the device as on the host. */
static ga_status add_copy_kernel(ga_gpu *gpu, const ga_task *task, ga_node_site *site) {
    ga_plan *plan = ga_allocate(sizeof *plan);
    if (plan == NULL) {
        return GA_MEMORY_ERROR;
    }
    const ga_access host = {.itemsize = 1, .address = (intptr_t)task->host, .strides = {1}};
    const ga_access device = {.itemsize = 1, .address = task->address, .strides = {1}};
    memset(plan, 0, sizeof *plan);
    plan->outer_dims = 1;
    plan->extents[0] = task->bytes;
    plan->steps[plan->step_count++] = (ga_step){.kind = GA_LOAD, .dtype = GA_UINT8};
    plan->loads[plan->load_count++] = task->kind == GA_UPLOAD_TASK ? host : device;
    plan->stores[plan->store_count++] = task->kind == GA_UPLOAD_TASK ? device : host;
    ga_status status = add_plan(gpu, plan, site);
    free(plan);
    return status;
}

static ga_status add_memcpy(ga_gpu *gpu, const ga_task *task, ga_node_site *site) {
    const ga_cu_copy_side host = {.memory_type = GA_CU_MEMORYTYPE_HOST, .host = task->host};
    const ga_cu_copy_side device = {.memory_type = GA_CU_MEMORYTYPE_DEVICE,
                                    .address = (ga_cu_address)task->address};
    const ga_cu_copy_node copy = {
        .from = task->kind == GA_UPLOAD_TASK ? host : device,
        .to = task->kind == GA_UPLOAD_TASK ? device : host,
        .bytes = (size_t)task->bytes,
        .height = 1,
        .depth = 1,
    };
    return GA_ON_GPU(gpu, ADD_NODE(gpu, cuGraphAddMemcpyNode, site, &copy, gpu->context));
}

/* On a non-blocking stream and in relaxed mode, a capture forbids nothing on other streams, ours
 * or another library's: a routine can still allocate, and load its kernels. */
static ga_status begin_capture(ga_gpu *gpu) {
    GA_TRY(ga_gpu_ensure_stream(gpu, &gpu->capture_stream, GA_CU_STREAM_NON_BLOCKING));
    GA_TRY(GA_DRIVER(gpu, cuStreamBeginCapture_v2, gpu->capture_stream,
                     GA_CU_STREAM_CAPTURE_MODE_RELAXED));
    gpu->routine_stream = gpu->capture_stream;
    return GA_OK;
}

/* A lone kernel of ours goes into the graph itself. One of a library's may have attributes, such as
 * a cluster's shape, that its parameters do not tell. */
static ga_status add_captured(ga_gpu *gpu, const ga_task *task, ga_cu_graph captured,
                              ga_node_site *site) {
    size_t count = 0;
    GA_TRY(GA_DRIVER(gpu, cuGraphGetNodes, captured, NULL, &count));
    if (count == 0) {
        return GA_DRIVER(gpu, cuGraphAddEmptyNode, &site->node, site->graph, site->needs,
                         site->need_count);
    }
    if (count == 1 && task->kind == GA_ROUTINE_TASK && site->holdings.holders == NULL) {
        ga_cu_node only = NULL;
        int type = 0;
        GA_TRY(GA_DRIVER(gpu, cuGraphGetNodes, captured, &only, &count));
        GA_TRY(GA_DRIVER(gpu, cuGraphNodeGetType, only, &type));
        if (type == GA_CU_GRAPH_NODE_TYPE_KERNEL) {
            ga_cu_kernel_node kernel = {0};
            GA_TRY(GA_DRIVER(gpu, cuGraphKernelNodeGetParams_v2, only, &kernel));
            return ADD_NODE(gpu, cuGraphAddKernelNode_v2, site, &kernel);
        }
    }
    return ADD_NODE(gpu, cuGraphAddChildGraphNode, site, captured);
}

static ga_status add_by_capture(ga_gpu *gpu, const ga_task *task, ga_node_site *site) {
    GA_TRY(GA_ON_GPU(gpu, begin_capture(gpu)));
    ga_status status = ga_perform(&gpu->device, task);

    /* The capture must end whatever has failed, and an earlier failure keeps its message. */
    (void)ga_gpu_try_activate(gpu);
    ga_cu_graph captured = NULL;
    int result = ga_driver.cuStreamEndCapture(gpu->capture_stream, &captured);
    gpu->routine_stream = gpu->stream;
    if (status == GA_OK) {
        status = ga_check_driver(gpu, result, "cuStreamEndCapture");
    }
    if (status == GA_OK) {
        status = add_captured(gpu, task, captured, site);
    }
    if (captured != NULL) {
        (void)ga_driver.cuGraphDestroy(captured);
    }
    ga_gpu_deactivate(gpu);
    return status;
}

ga_status ga_gpu_add_node(ga_gpu *gpu, const ga_task *task, ga_node_site *site) {
    switch (task->kind) {
    case GA_PLAN_TASK:
        return add_plan(gpu, task->plan, site);
    case GA_PRODUCT_TASK:
        GA_TRY(ga_cuda_prepare_blas(&gpu->device));
        return add_by_capture(gpu, task, site);
    case GA_ROUTINE_TASK:
        GA_TRY(ga_hold_fft_plan(gpu, task, &site->holdings.holders));
        return add_by_capture(gpu, task, site);
    default:
        return task->bytes <= LARGEST_KERNEL_COPY ? add_copy_kernel(gpu, task, site)
                                                  : add_memcpy(gpu, task, site);
    }
}
