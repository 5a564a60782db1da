/* A captured job as a CUDA graph: its edges, its memory and its launches. */
#include "cuda/runtime/task_graph.h"

#include <stdlib.h>

#include "base/vector.h"
#include "cuda/routines/user_kernel.h"

#define NONE (-1)

typedef struct {
    ga_cu_node node;
    ga_node_holdings holdings;
    int covers; /* when it has finished, so have all of the first this many tasks */
} added_task;

typedef struct {
    ga_cu_graph graph;           /* its nodes also name those of the executable */
    ga_cu_executable executable; /* once it is finished, if there are tasks */
    GA_VECTOR(added_task) tasks;
    int last_product;
    GA_VECTOR(void *) pinned;
} task_graph;

static ga_status create(ga_device *device, void **graph) {
    ga_gpu *gpu = ga_gpu_of(device);
    task_graph *self = ga_allocate(sizeof *self);
    if (self == NULL) {
        return GA_MEMORY_ERROR;
    }
    *self = (task_graph){.last_product = NONE};
    ga_status status = GA_ON_GPU(gpu, GA_DRIVER(gpu, cuGraphCreate, &self->graph, 0));
    if (status != GA_OK) {
        free(self);
        return status;
    }
    *graph = self;
    return GA_OK;
}

static ga_status allocate_host(ga_device *device, void *graph, int64_t bytes, void **host) {
    ga_gpu *gpu = ga_gpu_of(device);
    task_graph *self = graph;
    GA_TRY(GA_MAKE_ROOM(self->pinned));
    size_t size = (size_t)ga_larger(bytes, 1);
    GA_TRY(GA_ON_GPU(gpu, GA_DRIVER_UNLOCKED(gpu, cuMemHostAlloc, host, size, 0)));
    self->pinned.items[self->pinned.count++] = *host;
    return GA_OK;
}

static int compare_numbers(const void *left, const void *right) {
    return *(const int *)left - *(const int *)right;
}

/* Gives the site its edges, less those that the widest-covering need implies, since the driver
 * launches a plain chain fastest. Returns what the new task covers. */
static int choose_edges(const task_graph *self, int *needs, int need_count, ga_node_site *site) {
    qsort(needs, (size_t)need_count, sizeof *needs, compare_numbers);
    int widest = NONE;
    int implied = 0;
    for (int i = 0; i < need_count; i++) {
        if (self->tasks.items[needs[i]].covers > implied) {
            widest = needs[i];
            implied = self->tasks.items[widest].covers;
        }
    }
    int covers = implied;
    for (int i = 0; i < need_count; i++) {
        bool is_repeat = i > 0 && needs[i] == needs[i - 1];
        if (!is_repeat && (needs[i] >= implied || needs[i] == widest)) {
            site->needs[site->need_count++] = self->tasks.items[needs[i]].node;
        }
        covers += needs[i] == covers;
    }
    return covers + (covers == self->tasks.count);
}

/* Products share cuBLAS's workspace, so each follows the one before. */
static int list_needs(const task_graph *self, const ga_task *task, int *needs) {
    int count = 0;
    for (; count < task->need_count; count++) {
        needs[count] = task->needs[count];
    }
    if (task->kind == GA_PRODUCT_TASK && self->last_product != NONE) {
        needs[count++] = self->last_product;
    }
    return count;
}

static void release_holdings(ga_device *device, ga_node_holdings holdings) {
    if (holdings.scratch_bytes > 0) {
        ga_cuda_release(device, holdings.scratch, holdings.scratch_bytes);
    }
    if (holdings.holders != NULL) {
        (*holdings.holders)--;
    }
}

static ga_status add(ga_device *device, void *graph, const ga_task *task) {
    task_graph *self = graph;
    GA_TRY(GA_MAKE_ROOM(self->tasks));
    size_t most_needs = (size_t)task->need_count + 1;
    int *needs = ga_allocate(most_needs * sizeof *needs);
    ga_node_site site = {.graph = self->graph};
    site.needs = (ga_cu_node *)ga_allocate(most_needs * sizeof(ga_cu_node));
    ga_status status = GA_MEMORY_ERROR;
    int covers = 0;
    if (needs != NULL && site.needs != NULL) {
        covers = choose_edges(self, needs, list_needs(self, task, needs), &site);
        status = ga_gpu_add_node(ga_gpu_of(device), task, &site);
    }
    free(needs);
    free((void *)site.needs);
    if (status != GA_OK) {
        release_holdings(device, site.holdings);
        return status;
    }
    if (task->kind == GA_PRODUCT_TASK) {
        self->last_product = self->tasks.count;
    }
    self->tasks.items[self->tasks.count++] = (added_task){site.node, site.holdings, covers};
    return GA_OK;
}

/* The upload takes work off the first launch. */
static ga_status instantiate(ga_gpu *gpu, task_graph *self) {
    if (self->executable == NULL) {
        ga_cu_executable created = NULL;
        GA_TRY(GA_DRIVER_UNLOCKED(gpu, cuGraphInstantiateWithFlags, &created, self->graph, 0));
        self->executable = created;
    }
    return GA_DRIVER(gpu, cuGraphUpload, self->executable, gpu->stream);
}

static ga_status finish(ga_device *device, void *graph) {
    ga_gpu *gpu = ga_gpu_of(device);
    task_graph *self = graph;
    return self->tasks.count == 0 ? GA_OK : GA_ON_GPU(gpu, instantiate(gpu, self));
}

/* The driver copies the values, and leaves alone both the node and the launches under way. */
static ga_status set_in_driver(ga_gpu *gpu, const task_graph *self, int task, int count,
                               void **values) {
    ga_cu_node node = self->tasks.items[task].node;
    ga_cu_kernel_node kernel = {0};
    GA_TRY(GA_DRIVER(gpu, cuGraphKernelNodeGetParams_v2, node, &kernel));
    if (kernel.parameters == NULL) {
        return GA_FAIL(GA_DEVICE_ERROR, "the driver does not list the parameters of task %d", task);
    }
    for (int index = 0; index < count; index++) {
        if (values[index] == NULL) {
            values[index] = kernel.parameters[index];
        }
    }
    kernel.parameters = values;
    return GA_DRIVER(gpu, cuGraphExecKernelNodeSetParams_v2, self->executable, node, &kernel);
}

ga_status ga_user_set_parameters(ga_device *device, void *graph, int task, int count,
                                 void **values) {
    ga_gpu *gpu = ga_gpu_of(device);
    GA_RETURN_ENTERED(device, GA_ON_GPU(gpu, set_in_driver(gpu, graph, task, count, values)));
}

static ga_status launch(ga_device *device, void *graph) {
    ga_gpu *gpu = ga_gpu_of(device);
    const task_graph *self = graph;
    return self->tasks.count == 0
               ? GA_OK
               : GA_ON_GPU(gpu, GA_DRIVER(gpu, cuGraphLaunch, self->executable, gpu->stream));
}

/* The driver keeps an executable graph until its launches have finished. */
static void destroy_in_driver(ga_gpu *gpu, const task_graph *self) {
    if (self->executable != NULL) {
        (void)ga_driver.cuGraphExecDestroy(self->executable);
    }
    (void)ga_driver.cuGraphDestroy(self->graph);
    /* Pinned memory has no stream-ordered free. Like `release`, this keeps the host's lock, since
     * the device may not be entered. */
    if (self->pinned.count > 0 && ga_driver.cuStreamSynchronize(gpu->stream) == GA_CUDA_SUCCESS) {
        for (int index = 0; index < self->pinned.count; index++) {
            (void)ga_driver.cuMemFreeHost(self->pinned.items[index]);
        }
    }
}

static void destroy(ga_device *device, void *graph) {
    ga_gpu *gpu = ga_gpu_of(device);
    task_graph *self = graph;
    if (ga_gpu_try_activate(gpu)) {
        destroy_in_driver(gpu, self);
        ga_gpu_deactivate(gpu);
    }
    for (int index = 0; index < self->tasks.count; index++) {
        release_holdings(device, self->tasks.items[index].holdings);
    }
    free((void *)self->pinned.items);
    free(self->tasks.items);
    free(self);
}

const ga_task_backend ga_cuda_tasks = {
    .create = create,
    .allocate_host = allocate_host,
    .add = add,
    .finish = finish,
    .launch = launch,
    .destroy = destroy,
};
