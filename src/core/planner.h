/* The planner: from a pending node to the plan of one launch. */
#ifndef GA_CORE_PLANNER_H
#define GA_CORE_PLANNER_H

#include "core/graph.h"

#define GA_MAX_VISITS 1536
#define GA_MAX_MAPS 64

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
    const ga_node *reduction; /* the first one, which set the inner loop */
    int inner_map;
    bool may_open_loop;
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

/* ---- lower.c ---- */

/* Starts an empty plan over a shape. */
void ga_start_plan(ga_planner *planner, int ndim, const int64_t *shape);

/* Adds the steps that compute a node under a map, and returns the last. -1 if it cannot. */
int ga_lower(ga_planner *planner, ga_node *node, int map);

/* Stores a step to memory that holds `region`, which is indexed through a map. */
bool ga_add_store(ga_planner *planner, int step, int map, const ga_region *region, ga_node *output);

/* Stores a node's step to a buffer of its own. */
bool ga_add_output(ga_planner *planner, ga_node *node, int step, int map);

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
ga_status ga_launch(ga_device *device);

#endif
