/* The planner: from a pending node to the plan of one launch. */
#ifndef GA_CORE_PLANNER_H
#define GA_CORE_PLANNER_H

#include "core/graph.h"

#define GA_MAX_VISITS 1536
#define GA_MAX_MAPS 128

/* What a launch is for. */
typedef struct {
    ga_node *root;
    const ga_array *destination; /* to write the root to; NULL stores it in a buffer of its own */
    /* Held values that the launch need not store, as they are about to be replaced or dropped. */
    const ga_node *passed_over[GA_MAX_OPERANDS + 2];
    int passed_over_count;
    bool is_for_effect;   /* the root writes a table, and is not stored */
    bool alone;           /* store nothing but the root */
    bool is_prerequisite; /* of another launch: then only what lies beneath may come first */
} ga_request;

/* Where a node is read, for each position of the loops. It is indexed from the last axis, so
 * operands that broadcast share their user's map. A slice's `axis` is an axis of the plan. */
typedef struct {
    ga_level level;
    bool sliced;
    int ndim;
    ga_slice from_last[GA_MAX_DIMS];
} ga_map;

/* A node under one map, and the step that holds its value there. */
typedef struct {
    ga_node *node;
    int map;
    int step;
    int earlier; /* the node's previous visit, or -1 */
} ga_visit;

typedef struct {
    ga_node *node;
    int map;
    int operand_map;
    int next_operand;
    int operand_steps[GA_MAX_OPERANDS];
    int64_t terms; /* of a reduction that is being unrolled; else 0 */
    int64_t term;
} ga_frame;

/* The part of a planner's state that trying out a companion can change. */
typedef struct {
    int visit_count;
    int map_count;
    int reduction_count;
    int constant_words;
} ga_progress;

typedef struct ga_planner {
    ga_graph *graph;
    ga_plan plan;
    const ga_node *sources[GA_PLAN_MAX_LOADS]; /* the GA_LOAD behind each load or table, or NULL */
    ga_node *outputs[GA_PLAN_MAX_STORES];      /* NULL for the destination */

    /* Nodes with this mark count as computed. */
    uint64_t rehearsal_mark;

    uint64_t mark;
    ga_progress progress;
    ga_node *needed;          /* why the last visit failed; NULL if the plan was full */
    uint64_t wanted_row_axes; /* if passes along these axes of the root might do instead */
    ga_node *unrolled;        /* the latest such reduction */
    const ga_node *reduction; /* the first one in the inner loop */
    int inner_map;
    bool may_open_loop;
    bool may_add_passes;
    int64_t level_sizes[2];
    ga_map maps[GA_MAX_MAPS]; /* the first is the root's */
    ga_visit visits[GA_MAX_VISITS];
    ga_frame frames[GA_MAX_VISITS];
} ga_planner;

/* ---- planner.c ---- */

/* Builds the planner's plan, in which the stores' addresses are still offsets into their buffers.
 * Or returns a node that must be computed first. */
ga_node *ga_plan_launch(ga_planner *planner, const ga_request *request);

/* Plans the first launch on the way to computing a node. */
void ga_plan_toward(ga_planner *planner, ga_node *node, bool alone);

/* ---- maps.c ---- */

/* Starts an empty plan over a shape, with the axes that `row_axes` has bits for in the inner loop.
 */
void ga_start_plan(ga_planner *planner, int ndim, const int64_t *shape, uint64_t row_axes);

/* How a map indexes one axis of a shape. */
static inline ga_slice ga_index_of(const ga_map *map, int ndim, const int64_t *shape, int axis) {
    return shape[axis] == 1 ? (ga_slice){.axis = -1} : map->from_last[ndim - 1 - axis];
}

/* The map for the operands of a frame's node, or -1. Sets the frame's `terms` to unroll it. */
int ga_operand_map(ga_planner *planner, ga_frame *frame);

/* The map for one term of an unrolled reduction, or -1. */
int ga_map_of_term(ga_planner *planner, const ga_frame *frame, int64_t term);

/* Moves a reduced value that is the same all along the inner loop out of it, to an earlier pass.
 * For any other node it returns `map`. */
int ga_lift_map(ga_planner *planner, const ga_node *node, int map);

/* ---- lower.c ---- */

/* Adds the steps that compute a node under a map, and returns the last. -1 if it cannot. */
int ga_lower(ga_planner *planner, ga_node *node, int map);

/* Stores a step to memory that holds `region`, which is indexed through a map. */
bool ga_add_store(ga_planner *planner, int step, int map, const ga_region *region, ga_node *output);

/* Stores a node's step to a buffer of its own. */
bool ga_add_output(ga_planner *planner, ga_node *node, int step, int map);

/* Repeats a store of one element at another address. */
bool ga_add_echo(ga_planner *planner, int store, int64_t address);

/* The node's latest visit in this plan, or -1. */
static inline int ga_last_visit(const ga_planner *planner, const ga_node *node) {
    return node->plan_mark == planner->mark ? node->last_visit : -1;
}

static inline bool ga_is_rehearsed(const ga_planner *planner, const ga_node *node) {
    return node->rehearsal_mark == planner->rehearsal_mark;
}

static inline bool ga_needs_computing(const ga_planner *planner, const ga_node *node) {
    return !ga_node_is_leaf(node) && !ga_is_rehearsed(planner, node);
}

/* ---- companions.c ---- */

/* Adds stores for the other values that this launch should leave behind. Or returns a node that
 * should be computed first. */
ga_node *ga_add_companions(ga_planner *planner, const ga_request *request);

/* ---- evaluate.c ---- */

/* Allocates the outputs of the planner's plan, runs it, and makes them loads. The destination's
 * store must have its address. On failure nothing has changed. */
ga_status ga_launch(ga_device *device, ga_reason reason);

#endif
