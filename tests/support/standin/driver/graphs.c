/* Graphs and stream capture. A node is a piece of work that was kept instead of queued. A launch
 * queues the nodes in an order that honours only the edges, and changes each time. */
#include <stdlib.h>
#include <string.h>

#include "standin.h"

enum {
    OTHER_NODE_TYPE = 5,
    DELAY_BITS = 4,
};

typedef struct {
    ga_cu_node handle;   /* NULL in a copy: of a child graph's node, or in an executable. */
    void (*run)(void *); /* NULL for an empty node. */
    void *payload;
    size_t bytes;
    bool is_kernel;
    size_t *needs; /* Earlier nodes. */
    size_t need_count;
} vertex;

typedef struct {
    vertex *nodes;
    size_t count;
    ga_cu_graph source; /* Of an executable. */
} network;

/* What a node's handle stands for. */
typedef struct {
    const network *owner;
    size_t index;
} place;

static void *resolve(handle_kind kind, const void *handle) {
    return standin_resolve(kind, standin_current_device(), handle);
}

static vertex *append(network *into, const vertex *model) {
    vertex added = {.run = model->run, .bytes = model->bytes, .is_kernel = model->is_kernel};
    added.payload = standin_allocate(model->bytes);
    if (model->bytes > 0) {
        memcpy(added.payload, model->payload, model->bytes);
    }
    into->nodes = standin_grow(into->nodes, into->count + 1, sizeof added);
    into->nodes[into->count] = added;
    return &into->nodes[into->count++];
}

static void add_edge(vertex *later, size_t earlier) {
    later->needs = standin_grow(later->needs, later->need_count + 1, sizeof earlier);
    later->needs[later->need_count++] = earlier;
}

static ga_cu_node name_last(network *owner) {
    vertex *last = &owner->nodes[owner->count - 1];
    place *where =
        standin_create(KIND_NODE, standin_current_device(), sizeof *where, &last->handle);
    *where = (place){owner, owner->count - 1};
    return last->handle;
}

static void append_all(network *into, const network *source) {
    size_t first = into->count;
    for (size_t i = 0; i < source->count; i++) {
        vertex *added = append(into, &source->nodes[i]);
        for (size_t j = 0; j < source->nodes[i].need_count; j++) {
            add_edge(added, first + source->nodes[i].needs[j]);
        }
    }
}

static int destroy(handle_kind kind, const void *handle) {
    network *found = standin_resolve(kind, NO_DEVICE, handle);
    if (found == NULL) {
        return ERROR_INVALID_VALUE;
    }
    for (size_t i = 0; i < found->count; i++) {
        if (found->nodes[i].handle != NULL) {
            standin_destroy(found->nodes[i].handle);
        }
        free(found->nodes[i].payload);
        free(found->nodes[i].needs);
    }
    free(found->nodes);
    standin_destroy(handle);
    return 0;
}

static ga_cu_graph create_graph(void) {
    ga_cu_graph handle = NULL;
    standin_create(KIND_GRAPH, standin_current_device(), sizeof(network), &handle);
    return handle;
}

int cuGraphCreate(ga_cu_graph *graph, unsigned flags) {
    ENTER(NEEDS_CONTEXT);
    if (flags != 0) {
        return standin_reject(ERROR_INVALID_VALUE, "flags must be 0, not %u", flags);
    }
    *graph = create_graph();
    return 0;
}

int cuGraphDestroy(ga_cu_graph graph) {
    ENTER(NEEDS_CONTEXT);
    return destroy(KIND_GRAPH, graph);
}

void standin_capture(ga_cu_graph handle, void (*run)(void *), const void *payload, size_t bytes) {
    network *into = resolve(KIND_GRAPH, handle);
    vertex model = {.run = run, .payload = (void *)payload, .bytes = bytes};
    model.is_kernel = strcmp(standin_current_function(), "cuLaunchKernel") == 0;
    vertex *added = append(into, &model);
    if (into->count > 1) {
        add_edge(added, into->count - 2);
    }
    name_last(into);
}

/* CUDA allows a blocking stream too, which would forbid calls that gpuarr's neighbours make. */
int cuStreamBeginCapture_v2(ga_cu_stream handle, int mode) {
    ENTER(NEEDS_CONTEXT);
    stream *queue = standin_find_uncaptured_stream(handle);
    if (queue == NULL) {
        return ERROR_ILLEGAL_STATE;
    }
    if (queue->index < MAX_DEVICES || queue->is_blocking) {
        return standin_reject(ERROR_CAPTURE_UNSUPPORTED, "a capture needs a non-blocking stream");
    }
    queue->capture = create_graph();
    queue->is_capture_broken = false;
    queue->is_capture_global = mode != GA_CU_STREAM_CAPTURE_MODE_RELAXED;
    return 0;
}

/* As in CUDA, the capture ends even if the call fails, and the stream knows its own context. */
int cuStreamEndCapture(ga_cu_stream handle, ga_cu_graph *graph) {
    __attribute__((cleanup(standin_leave))) const int entry = standin_enter(__func__, NEEDS_INIT);
    stream **found = standin_resolve(KIND_STREAM, NO_DEVICE, handle);
    if (found == NULL || (*found)->capture == NULL) {
        return standin_reject(ERROR_ILLEGAL_STATE, "the stream is not being captured");
    }
    *graph = (*found)->capture;
    (*found)->capture = NULL;
    if (entry == 0 && !(*found)->is_capture_broken) {
        return 0;
    }
    destroy(KIND_GRAPH, *graph);
    *graph = NULL;
    return entry != 0 ? entry : ERROR_CAPTURE_INVALIDATED;
}

static bool check_needs(const network *owner, const ga_cu_node *needs, size_t need_count) {
    for (size_t i = 0; i < need_count; i++) {
        const place *need = resolve(KIND_NODE, needs[i]);
        if (need == NULL || need->owner != owner) {
            return standin_reject(false, "dependency %zu is not a node of this graph", i);
        }
        for (size_t j = 0; j < i; j++) {
            if (needs[j] == needs[i]) {
                return standin_reject(false, "dependency %zu repeats dependency %zu", i, j);
            }
        }
    }
    return true;
}

/* The content's nodes lie between two empty ones, so that those of two child graphs interleave. */
static int add_node(GA_NODE_PLACE, const network *content) {
    network *into = resolve(KIND_GRAPH, graph);
    if (into == NULL || content == NULL || !check_needs(into, needs, need_count)) {
        return ERROR_INVALID_VALUE;
    }
    size_t start = into->count;
    vertex *opening = append(into, &(vertex){0});
    for (size_t i = 0; i < need_count; i++) {
        add_edge(opening, ((const place *)resolve(KIND_NODE, needs[i]))->index);
    }
    append_all(into, content);
    vertex *closing = append(into, &(vertex){0});
    add_edge(closing, start);
    for (size_t i = start + 1; i + 1 < into->count; i++) {
        add_edge(&into->nodes[i], start);
        add_edge(closing, i);
    }
    *node = name_last(into);
    return 0;
}

int cuGraphAddEmptyNode(GA_NODE_PLACE) {
    ENTER(NEEDS_CONTEXT);
    return add_node(node, graph, needs, need_count, &(network){0});
}

int cuGraphAddChildGraphNode(GA_NODE_PLACE, ga_cu_graph child) {
    ENTER(NEEDS_CONTEXT);
    return add_node(node, graph, needs, need_count, resolve(KIND_GRAPH, child));
}

/* Keeps what `call` queues, so that a node obeys the rules of the plain call. */
static int capture_call(int (*call)(const void *), const void *description, ga_cu_graph *captured) {
    *captured = create_graph();
    stream recorder = {.device = standin_current_device(), .capture = *captured};
    standin_diversion = &recorder;
    int error = call(description);
    standin_diversion = NULL;
    return error;
}

static int add_call(GA_NODE_PLACE, int (*call)(const void *), const void *description) {
    ga_cu_graph captured = NULL;
    int error = capture_call(call, description, &captured);
    if (error == 0) {
        error = add_node(node, graph, needs, need_count, resolve(KIND_GRAPH, captured));
    }
    destroy(KIND_GRAPH, captured);
    return error;
}

static vertex *find_node(ga_cu_node handle) {
    const place *found = resolve(KIND_NODE, handle);
    return found == NULL ? NULL : &found->owner->nodes[found->index];
}

static int call_kernel(const void *description) {
    const ga_cu_kernel_node *kernel = description;
    return cuLaunchKernel(kernel->function, kernel->blocks[0], kernel->blocks[1], kernel->blocks[2],
                          kernel->threads[0], kernel->threads[1], kernel->threads[2],
                          kernel->shared_bytes, NULL, kernel->parameters, kernel->extra);
}

int cuGraphAddKernelNode_v2(GA_NODE_PLACE, const ga_cu_kernel_node *kernel) {
    ENTER(NEEDS_CONTEXT);
    int error = add_call(node, graph, needs, need_count, call_kernel, kernel);
    if (error == 0) {
        find_node(*node)->is_kernel = true;
    }
    return error;
}

static bool is_copy_between(const ga_cu_copy_node *copy, int from, int to) {
    return copy->from.memory_type == from && copy->to.memory_type == to && copy->bytes > 0 &&
           copy->height == 1 && copy->depth == 1;
}

static int call_copy(const void *description) {
    const ga_cu_copy_node *copy = description;
    if (is_copy_between(copy, GA_CU_MEMORYTYPE_HOST, GA_CU_MEMORYTYPE_DEVICE)) {
        return cuMemcpyHtoDAsync_v2(copy->to.address, copy->from.host, copy->bytes, NULL);
    }
    if (is_copy_between(copy, GA_CU_MEMORYTYPE_DEVICE, GA_CU_MEMORYTYPE_HOST)) {
        return cuMemcpyDtoHAsync_v2(copy->to.host, copy->from.address, copy->bytes, NULL);
    }
    return standin_reject(ERROR_INVALID_VALUE, "the copy is not one row between host and device");
}

int cuGraphAddMemcpyNode(GA_NODE_PLACE, const ga_cu_copy_node *copy, ga_cu_context context) {
    ENTER(NEEDS_CONTEXT);
    if (context == NULL) {
        return standin_reject(ERROR_INVALID_CONTEXT, "a copy needs a context");
    }
    return add_call(node, graph, needs, need_count, call_copy, copy);
}

int cuGraphGetNodes(ga_cu_graph graph, ga_cu_node *nodes, size_t *count) {
    ENTER(NEEDS_CONTEXT);
    const network *found = resolve(KIND_GRAPH, graph);
    if (found == NULL) {
        return ERROR_INVALID_VALUE;
    }
    size_t listed = 0;
    for (size_t i = 0; i < found->count; i++) {
        if (nodes == NULL) {
            listed += found->nodes[i].handle != NULL;
        } else if (found->nodes[i].handle != NULL && listed < *count) {
            nodes[listed++] = found->nodes[i].handle;
        }
    }
    *count = listed;
    return 0;
}

int cuGraphNodeGetType(ga_cu_node node, int *type) {
    ENTER(NEEDS_CONTEXT);
    const vertex *found = find_node(node);
    if (found == NULL) {
        return ERROR_INVALID_VALUE;
    }
    *type = found->is_kernel ? GA_CU_GRAPH_NODE_TYPE_KERNEL : OTHER_NODE_TYPE;
    return 0;
}

/* An added node's handle is on the empty vertex that follows its launch. */
static vertex *find_launch(vertex *node) {
    if (node == NULL || !node->is_kernel) {
        standin_reject(ERROR_INVALID_VALUE, "the node is not a kernel");
        return NULL;
    }
    return node->run != NULL ? node : node - 1;
}

/* As in CUDA, the values belong to the node. */
int cuGraphKernelNodeGetParams_v2(ga_cu_node node, ga_cu_kernel_node *kernel) {
    ENTER(NEEDS_CONTEXT);
    const vertex *found = find_launch(find_node(node));
    if (found == NULL) {
        return ERROR_INVALID_VALUE;
    }
    *kernel = standin_describe_launch(found->payload);
    return 0;
}

int cuGraphInstantiateWithFlags(ga_cu_executable *executable, ga_cu_graph graph,
                                unsigned long long flags) {
    ENTER(NEEDS_CONTEXT);
    const network *source = resolve(KIND_GRAPH, graph);
    if (source == NULL || flags != 0) {
        return standin_reject(ERROR_INVALID_VALUE, "it needs a graph, and no flags");
    }
    network *created =
        standin_create(KIND_EXECUTABLE, standin_current_device(), sizeof(network), executable);
    append_all(created, source);
    created->source = graph;
    return 0;
}

/* The node must still be in the executable's source. Queued launches have copies of their own. */
int cuGraphExecKernelNodeSetParams_v2(ga_cu_executable executable, ga_cu_node node,
                                      const ga_cu_kernel_node *kernel) {
    ENTER(NEEDS_CONTEXT);
    const network *found = resolve(KIND_EXECUTABLE, executable);
    const place *where = resolve(KIND_NODE, node);
    if (found == NULL || where == NULL || where->owner != resolve(KIND_GRAPH, found->source) ||
        where->index >= found->count) {
        return standin_reject(ERROR_INVALID_VALUE, "the node is not one of this executable");
    }
    const vertex *target = find_launch(&found->nodes[where->index]);
    if (target == NULL) {
        return ERROR_INVALID_VALUE;
    }
    ga_cu_graph captured = NULL;
    int error = capture_call(call_kernel, kernel, &captured);
    if (error == 0) {
        const network *content = resolve(KIND_GRAPH, captured);
        memcpy(target->payload, content->nodes[0].payload, target->bytes);
    }
    destroy(KIND_GRAPH, captured);
    return error;
}

int cuGraphExecDestroy(ga_cu_executable executable) {
    ENTER(NEEDS_CONTEXT);
    return destroy(KIND_EXECUTABLE, executable);
}

int cuGraphUpload(ga_cu_executable executable, ga_cu_stream handle) {
    ENTER(NEEDS_CONTEXT);
    bool is_valid = resolve(KIND_EXECUTABLE, executable) && standin_find_uncaptured_stream(handle);
    return is_valid ? 0 : ERROR_INVALID_VALUE;
}

typedef struct {
    uint64_t time;
    const vertex *node;
} turn;

static int compare_turns(const void *left, const void *right) {
    const turn *first = left;
    const turn *second = right;
    if (first->time != second->time) {
        return first->time < second->time ? -1 : 1;
    }
    return first->node < second->node ? -1 : 1;
}

/* Delays span several powers of ten, so that a long chain can overtake a single node. They repeat
 * between runs of a program. */
static uint64_t next_delay(void) {
    static uint64_t state;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint64_t)1 << (state >> (64 - DELAY_BITS));
}

int cuGraphLaunch(ga_cu_executable executable, ga_cu_stream handle) {
    ENTER(NEEDS_CONTEXT);
    const network *found = resolve(KIND_EXECUTABLE, executable);
    stream *queue = standin_find_uncaptured_stream(handle);
    if (found == NULL || queue == NULL) {
        return ERROR_INVALID_VALUE;
    }
    turn *turns = standin_allocate(found->count * sizeof *turns);
    for (size_t i = 0; i < found->count; i++) {
        const vertex *node = &found->nodes[i];
        uint64_t ready = 0;
        for (size_t j = 0; j < node->need_count; j++) {
            uint64_t time = turns[node->needs[j]].time;
            ready = time > ready ? time : ready;
        }
        turns[i] = (turn){ready + (node->run != NULL ? next_delay() : 0), node};
    }
    qsort(turns, found->count, sizeof *turns, compare_turns);
    for (size_t i = 0; i < found->count; i++) {
        if (turns[i].node->run != NULL) {
            standin_enqueue(queue, turns[i].node->run, turns[i].node->payload,
                            turns[i].node->bytes);
        }
    }
    free(turns);
    return 0;
}
