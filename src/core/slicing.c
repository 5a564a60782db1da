/* Which slices of a pending value stay fused.
 *
 * A fused slice computes its elements again, which for a flux or a mask is quicker than storing
 * them. But slices of slices would make a stencil loop's kernel grow without end. So a slice first
 * computes the loop's *state*, wherever that lies beneath it, and is then fused while it is cheap.
 */
#include "core/graph.h"

/* Storing a byte and reading it back takes as long as this many adds. */
#define ADDS_PER_BYTE 16
#define ADDS_PER_LOAD 2

/* For each element, over all slices. */
#define MOST_LOADS 24

#define MOST_STAGES 16

/* A held value, down to the next ones beneath it. */
typedef struct {
    ga_node *top;
    double repeats; /* how often one evaluation of the sliced value computes it */
    bool computes;
    bool shifts;
    bool outlives_input;
} stage;

typedef struct {
    ga_graph *graph;
    int count;
    stage stages[MOST_STAGES];
    double adds; /* of one evaluation */
    double loads;
    bool must_store;
} survey;

static double times_read(const ga_node *node) {
    return (double)ga_larger(node->sliced_elements, node->size) / (double)node->size;
}

static void add_stage(survey *found, ga_node *top, double repeats) {
    for (int i = 0; i < found->count; i++) {
        if (found->stages[i].top == top) {
            return;
        }
    }
    found->must_store = found->must_store || found->count == MOST_STAGES;
    if (!found->must_store) {
        found->stages[found->count++] = (stage){top, repeats, false, false, false};
    }
}

static void note_node(survey *found, stage *current, const ga_node *node) {
    double elements = current->repeats * (double)node->size;
    if (node->kind == GA_LOAD) {
        found->loads += elements;
        found->adds += elements * ADDS_PER_LOAD;
        current->shifts = current->shifts || ga_node_bytes(node) < node->buffer->bytes;
        current->outlives_input = current->outlives_input || ga_is_orphan(node->buffer);
    } else if (node->kind == GA_APPLY && !ga_node_only_passes_on(node)) {
        found->adds += elements * ga_node_cost(node);
        current->computes = true;
    }
    current->shifts = current->shifts || (node->kind == GA_VIEW && node->is_slice);
    found->must_store = found->must_store || node->kind == GA_REDUCE ||
                        ga_op_uses_table(node->op) ||
                        (node->runs > 0 && current->computes && !ga_node_is_leaf(node));
}

static void survey_stage(survey *found, stage *current) {
    ga_walk walk = ga_walk_start(found->graph);
    ga_walk_add(&walk, current->top);
    for (ga_node *node = ga_walk_next(&walk); node != NULL; node = ga_walk_next(&walk)) {
        if (node != current->top && node->storage != NULL && !ga_node_is_leaf(node)) {
            add_stage(found, node, current->repeats * times_read(node));
            continue;
        }
        note_node(found, current, node);
        /* A slice of a write is here only if stays_within_step has let it be. */
        if (node->kind != GA_VIEW || !node->is_slice ||
            !ga_is_due(node->operands[0].node->storage)) {
            ga_walk_add_operands(&walk, node);
        }
    }
}

static bool reads_its_like(ga_graph *graph, ga_node *value) {
    ga_walk walk = ga_walk_start(graph);
    ga_walk_add(&walk, value);
    for (ga_node *node = ga_walk_next(&walk); node != NULL; node = ga_walk_next(&walk)) {
        if (node->kind == GA_LOAD && node->buffer->bytes == ga_node_bytes(value)) {
            return true;
        }
        ga_walk_add_operands(&walk, node);
    }
    return false;
}

/* A state has replaced an array, by a write or by its name. While the user keeps that array, what
 * ends a stencil of it, in the same size, is taken for one. */
static ga_node *state_at(const survey *found, const stage *current) {
    if (current->outlives_input) {
        return current->top;
    }
    if (!current->computes || !current->shifts || !reads_its_like(found->graph, current->top)) {
        return NULL;
    }
    const stage *last = found->stages;
    while (!last->computes || ga_node_bytes(last->top) != ga_node_bytes(current->top)) {
        last++;
    }
    return last->top;
}

/* What to compute before `extra` more elements of a value are read; NULL for nothing. */
static ga_node *needed_beneath(ga_graph *graph, ga_node *value, int64_t extra) {
    survey found = {graph, .count = 1, .stages = {{value, 1, false, false, false}}};
    for (stage *current = found.stages; current < found.stages + found.count; current++) {
        if (ga_is_due(current->top->storage)) {
            return current->top;
        }
        survey_stage(&found, current);
        if (found.must_store) {
            return value;
        }
        ga_node *state = state_at(&found, current);
        if (state != NULL) {
            return state;
        }
    }
    double reads = (double)(value->sliced_elements + extra) / (double)value->size;
    double adds = found.adds - ADDS_PER_LOAD * (double)value->size; /* beyond reading it back */
    bool is_cheap = (reads - 1) * adds <= ADDS_PER_BYTE * (double)ga_node_bytes(value) &&
                    reads * found.loads <= MOST_LOADS * (double)value->size;
    return is_cheap ? NULL : value;
}

/* A step's later statements read these of what its earlier ones wrote or joined. None of them can
 * multiply the work from step to step. */
static bool stays_within_step(const ga_array *array) {
    const ga_storage *storage = array->storage;
    ga_span window[GA_MAX_PATCH_DIMS];
    if (!storage->node->has_patch || !ga_find_window(array, window)) {
        return false;
    }
    const ga_node *top = ga_uppermost_in(storage->node, window);
    return ga_node_is_leaf(top) || ga_is_layer(storage, window) || ga_is_strip(storage, window) ||
           (ga_is_due(storage) && top->kind == GA_PATCH &&
            ga_is_same_window(top->ndim, top->window, window));
}

static ga_node *needed_for(const ga_array *array) {
    ga_node *node = array->storage->node;
    ga_slice slices[GA_MAX_DIMS];
    bool is_slice = false;
    if (node == NULL || node->kind == GA_SELECTION) {
        return node;
    }
    if (ga_shows_frame(array)) {
        return NULL;
    }
    if (!ga_find_slices(array, slices, &is_slice)) {
        return node;
    }
    if (!is_slice || ga_node_is_leaf(node) || stays_within_step(array)) {
        return NULL;
    }
    /* Storing an expanded value would be a waste, so it may be sliced once. */
    if (ga_node_is_expanded(node)) {
        return node->has_slice ? node : NULL;
    }
    return needed_beneath(array->device->graph, node, ga_array_size(array));
}

ga_status ga_prepare_read(const ga_array *array) {
    for (ga_node *needed = needed_for(array); needed != NULL; needed = needed_for(array)) {
        GA_TRY(needed == array->storage->node
                   ? ga_store(array, GA_FOR_SLICE)
                   : ga_evaluate_node(array->device, needed, GA_FOR_SLICE));
    }
    return GA_OK;
}
