/* Making, freeing and walking nodes, all without recursion. */
#include "core/graph.h"

#include <string.h>

#define MAX_TREE_COST (1 << 24)

/* A patch adds no code, but each may add parts to plan. */
#define PATCH_COST 3

static ga_node *allocate_node(ga_kind kind, ga_dtype dtype, const ga_region *region,
                              size_t extra_bytes) {
    int ndim = region->ndim;
    ga_node *node = ga_allocate_object(sizeof *node + sizeof(int64_t) * 2 * ndim + extra_bytes);
    if (node == NULL) {
        return NULL;
    }
    *node = (ga_node){.kind = kind, .dtype = dtype, .ndim = ndim, .references = 1};
    ga_link_init(&node->users);
    node->strides = node->shape + ndim;
    for (int axis = 0; axis < ndim; axis++) {
        node->shape[axis] = region->shape[axis];
        node->strides[axis] = region->strides == NULL ? 0 : region->strides[axis];
    }
    node->size = ga_shape_size(ndim, node->shape);
    node->source_size = node->size;
    return node;
}

ga_node *ga_node_new(ga_kind kind, ga_dtype dtype, int ndim, const int64_t *shape,
                     const int64_t *strides) {
    ga_region region = {.ndim = ndim, .shape = shape, .strides = strides};
    return allocate_node(kind, dtype, &region, 0);
}

ga_node *ga_node_new_view(ga_dtype dtype, const ga_region *region, int operand_ndim) {
    ga_node *node = allocate_node(GA_VIEW, dtype, region, sizeof(ga_slice) * operand_ndim);
    if (node != NULL) {
        node->slices = (ga_slice *)(node->strides + node->ndim);
    }
    return node;
}

ga_node *ga_node_new_table(ga_buffer *buffer, ga_dtype dtype, int64_t low, int64_t high) {
    int64_t stride = ga_itemsize(dtype);
    int64_t count = (high - low) / stride;
    ga_node *table = ga_node_new(GA_LOAD, dtype, 1, &count, NULL);
    if (table != NULL) {
        ga_node_become_load(table, buffer, low, &stride);
    }
    return table;
}

ga_node *ga_node_new_patch(const ga_storage *frame, const ga_span *window, ga_node *base,
                           ga_node *value) {
    ga_region region = {.ndim = frame->ndim, .shape = frame->shape, .strides = frame->strides};
    size_t bytes = sizeof(ga_span) * (size_t)frame->ndim;
    ga_node *node = base != NULL && value != NULL
                        ? allocate_node(GA_PATCH, frame->dtype, &region, bytes)
                        : NULL;
    if (node == NULL) {
        ga_node_release(base);
        ga_node_release(value);
        return NULL;
    }
    node->window = memcpy(node->strides + node->ndim, window, bytes);
    node->has_patch = true;
    ga_node_add_operand(node, base);
    ga_node_add_operand(node, value);
    node->source_size = node->size;
    return node;
}

int ga_node_cost(const ga_node *node) {
    if (ga_node_is_leaf(node)) {
        return 0;
    }
    if (node->kind == GA_PATCH) {
        return PATCH_COST;
    }
    return node->kind == GA_VIEW ? 1 : ga_op_cost(node->op, node->operands[0].node->dtype);
}

void ga_node_add_operand(ga_node *node, ga_node *operand) {
    ga_operand_edge *edge = &node->operands[node->operand_count++];
    edge->node = operand;
    edge->user = node;
    ga_link_append(&operand->users, &edge->link);
    if (node->operand_count == 1) {
        node->source_size = 0;
        node->tree_cost = ga_node_cost(node);
    }
    int64_t source_size = ga_smaller(operand->size, operand->source_size);
    int depth = operand->reduction_depth + (node->kind == GA_REDUCE);
    node->source_size = ga_larger(node->source_size, source_size);
    node->tree_cost = (int)ga_smaller(node->tree_cost + operand->tree_cost, MAX_TREE_COST);
    node->reduction_depth = (int)ga_larger(node->reduction_depth, depth);
    node->has_slice = node->has_slice || operand->has_slice;
    node->has_patch = node->has_patch || operand->has_patch;
}

/* Drops what a node refers to. Operands that die are pushed onto `dead`. */
static void detach(ga_node *node, ga_node **dead) {
    if (node->kind == GA_LOAD && node->buffer != NULL) {
        ga_link_remove(&node->reader);
        ga_buffer_release(node->buffer);
    }
    for (int i = 0; i < node->operand_count; i++) {
        ga_node *operand = node->operands[i].node;
        ga_link_remove(&node->operands[i].link);
        if (--operand->references == 0) {
            operand->walk_next = *dead;
            *dead = operand;
        }
    }
    node->operand_count = 0;
}

static void free_nodes(ga_node *dead) {
    while (dead != NULL) {
        ga_node *node = dead;
        dead = node->walk_next;
        detach(node, &dead);
        ga_host.free(node);
    }
}

void ga_node_release(ga_node *node) {
    if (node != NULL && --node->references == 0) {
        node->walk_next = NULL;
        free_nodes(node);
    }
}

void ga_node_become_load(ga_node *node, ga_buffer *buffer, int64_t offset, const int64_t *strides) {
    ga_node *dead = NULL;
    buffer->references++;
    detach(node, &dead);
    free_nodes(dead);
    node->kind = GA_LOAD;
    node->source_size = node->size;
    node->tree_cost = 0;
    node->reduction_depth = 0;
    node->has_slice = false;
    node->has_patch = false;
    node->is_short = false;
    node->buffer = buffer;
    node->offset = offset;
    ga_link_append(&buffer->readers, &node->reader);
    for (int axis = 0; axis < node->ndim; axis++) {
        node->strides[axis] = strides[axis];
    }
}

void ga_node_layout(const ga_node *node, int64_t *strides) {
    if (node->storage == NULL) {
        ga_region model = ga_node_region(node);
        ga_strides_like(node->ndim, node->shape, model.itemsize, 1, &model, strides);
        return;
    }
    for (int axis = 0; axis < node->ndim; axis++) {
        strides[axis] = node->storage->strides[axis];
    }
}

ga_walk ga_walk_start(ga_graph *graph) {
    return (ga_walk){.mark = ga_new_mark(graph), .allowance = INT64_MAX};
}

void ga_walk_add(ga_walk *walk, ga_node *node) {
    if (node->walk_mark == walk->mark) {
        return;
    }
    node->walk_mark = walk->mark;
    node->walk_next = NULL;
    *(walk->first == NULL ? &walk->first : &walk->last->walk_next) = node;
    walk->last = node;
}

void ga_walk_add_users(ga_walk *walk, const ga_node *node) {
    const ga_link *link = node->users.next;
    for (; link != &node->users && walk->allowance > 0; link = link->next) {
        walk->allowance--;
        ga_walk_add(walk, GA_MEMBER(link, ga_operand_edge, link)->user);
    }
}

void ga_walk_add_operands(ga_walk *walk, const ga_node *node) {
    for (int i = 0; i < node->operand_count; i++) {
        ga_walk_add(walk, node->operands[i].node);
    }
}

ga_node *ga_walk_next(ga_walk *walk) {
    ga_node *node = walk->first;
    if (node != NULL) {
        walk->first = node->walk_next;
    }
    return node;
}
