/* The planner: from a pending node to the plan of one launch. */
#ifndef GA_CORE_PLANNER_H
#define GA_CORE_PLANNER_H

#include "core/graph.h"

#define GA_MAX_VISITS 1536
#define GA_MAX_MAPS 128
#define GA_MAX_PARTS 256
#define GA_MAX_SPARED 32

/* What a launch is for. */
typedef struct {
    ga_node *root;
    const ga_array *destination; /* to write the root to; NULL stores it in a buffer of its own */
    /* Held values that the launch need not store, as they are about to be replaced or dropped. */
    const ga_node *passed_over[GA_MAX_OPERANDS + 2];
    int passed_over_count;
    ga_array_list asked;  /* the arrays that are to be computed next, and so may as well be now */
    bool is_for_effect;   /* the root writes a table, and is not stored */
    bool alone;           /* store nothing but the root */
    bool is_sliced;       /* and so the state of a loop, most likely */
    bool stores_all;      /* spare no held value: see companions.c */
    bool is_prerequisite; /* of another launch: then only what lies beneath may come first */
} ga_request;

/* Where a node is read, for each position of the loops. It is indexed from the last axis, so
 * operands that broadcast share their user's map. A slice's `axis` is an axis of the plan. */
typedef struct {
    ga_level level;
    bool sliced;
    int first_visit; /* no earlier one has this map */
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
    ga_node *branch; /* of a patch: what the loops read of it */
    int operand_steps[GA_MAX_OPERANDS];
    int64_t terms; /* of a reduction that is being unrolled; else 0 */
    int64_t term;
} ga_frame;

/* The part of a planner's state that trying out a companion or a part can change. */
typedef struct {
    int visit_count;
    int map_count;
    int reduction_count;
    int constant_words;
    bool is_cut; /* a patch begins or ends within the loops, so the plan is only a sample */
} ga_progress;

/* A plan, with the nodes behind its accesses. */
typedef struct {
    ga_plan plan;
    const ga_node *sources[GA_PLAN_MAX_LOADS]; /* the GA_LOAD behind each load or table, or NULL */
    ga_node *outputs[GA_PLAN_MAX_STORES];      /* NULL for the destination */
    int computed_count;
    ga_node *computed[GA_MAX_VISITS];
} ga_draft;

/* A node that the launches compute. */
typedef struct {
    ga_node *node;
    ga_buffer *home;    /* if it is computed in place */
    bool must_make_way; /* other values still read that */
    bool has_raced;     /* and so has lost its home */
    int64_t unchanged;  /* elements that are the same as in its storage's home */
    ga_buffer *buffer;  /* while it is being computed */
} ga_result;

/* Where an axis of the root is cut: before these indices, and into every `stride`-th of them. */
typedef struct {
    int64_t stride;
    int64_t wanted_stride;
    int count;
    int64_t indices[GA_MAX_PARTS];
} ga_cuts;

typedef struct ga_planner {
    ga_graph *graph;
    ga_draft *draft; /* the one being written */
    ga_plan *plan;   /* and its plan */

    int result_count;
    ga_result results[GA_PLAN_MAX_STORES];
    int spared_count;
    ga_storage *spared[GA_MAX_SPARED];
    int draft_count; /* they are launched from the last to the first */
    int unfinished;  /* of those, after a failure among launches that write in place */
    ga_reason reason;
    bool is_stuck; /* planning has failed and named no node, so the drafts must not run */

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
    bool may_cut;
    int first_separable; /* the first frame whose node could have a launch of its own */
    int root_map;        /* of the part being lowered */
    int64_t level_sizes[2];
    uint64_t map_hashes[GA_MAX_MAPS];
    ga_map maps[GA_MAX_MAPS]; /* the first is the root's */
    ga_visit visits[GA_MAX_VISITS];
    ga_frame frames[GA_MAX_VISITS];
    ga_cuts cuts[GA_MAX_PATCH_DIMS]; /* from the last axis */
    ga_draft drafts[GA_MAX_LAUNCHES + 1];
} ga_planner;

/* ---- planner.c ---- */

/* Builds the planner's drafts, in which the stores' addresses are still offsets into their buffers.
 * There is one, unless a value with patches gets a buffer. Or returns a node that must be computed
 * first. */
ga_node *ga_plan_launch(ga_planner *planner, const ga_request *request);

/* Plans the first launches on the way to a request's root. */
void ga_plan_toward(ga_planner *planner, ga_request request);

/* For a plan that is built by hand: these come before and after. */
void ga_start_launches(ga_planner *planner);
void ga_keep_plan(ga_planner *planner);

/* ---- parts.c ---- */

void ga_forget_cuts(ga_planner *planner);

/* Sets the branch of a patch's frame, and returns its map or -1. */
int ga_map_through_patch(ga_planner *planner, ga_frame *frame);

/* Replaces a sample with the drafts that compute its results part by part. */
bool ga_plan_parts(ga_planner *planner);

/* ---- homes.c ---- */

/* Whether a store into a buffer would spoil what a load of the same or a later draft reads. Shared
 * memory may be read through any buffer. */
bool ga_store_races(const ga_draft *draft, int store, const ga_buffer *buffer,
                    const ga_draft *reader, bool is_shared);

/* Gives the results the homes that other readers leave them. */
void ga_find_homes(ga_planner *planner);

/* Takes the home from each result whose stores in the latest draft race. True if that leaves
 * elements unwritten, so that planning must start again. */
bool ga_evict_racers(ga_planner *planner);

/* Takes a step toward clearing a home of other readers. It uses the planner. */
ga_status ga_make_way_home(ga_planner *planner, const ga_result *result);

static inline ga_result *ga_result_of(ga_planner *planner, const ga_node *node) {
    for (int i = 0; i < planner->result_count; i++) {
        if (planner->results[i].node == node) {
            return &planner->results[i];
        }
    }
    return NULL;
}

/* ---- maps.c ---- */

/* Starts an empty plan over a shape, with the axes that `row_axes` has bits for in the inner loop.
 */
void ga_start_plan(ga_planner *planner, int ndim, const int64_t *shape, uint64_t row_axes);

/* How a map indexes one axis of a shape. */
static inline ga_slice ga_index_of(const ga_map *map, int ndim, const int64_t *shape, int axis) {
    return shape[axis] == 1 ? (ga_slice){.axis = -1} : map->from_last[ndim - 1 - axis];
}

/* Begins a map in the first free place; NULL if there is none. Equal maps are kept as one. */
ga_map *ga_draft_map(ga_planner *planner, int ndim, const ga_map *parent);
int ga_keep_map(ga_planner *planner);

/* The map for the operands of a frame's node, or -1. Sets the frame's `terms` to unroll it. */
int ga_operand_map(ga_planner *planner, ga_frame *frame);

/* The map for one term of an unrolled reduction, or -1. */
int ga_map_of_term(ga_planner *planner, const ga_frame *frame, int64_t term);

/* Moves a reduced value that is the same all along the inner loop out of it, to an earlier pass.
 * For any other it returns `map`. */
int ga_lift_map(ga_planner *planner, const ga_node *node, int map);

/* ---- lower.c ---- */

/* Adds the steps that compute a node under a map, and returns the last. -1 if it cannot. */
int ga_lower(ga_planner *planner, ga_node *node, int map);

/* What a plan had, so that additions can be undone. */
typedef struct {
    ga_progress progress;
    int cost;
    int step_count;
    int load_count;
    int store_count;
    int constant_count;
} ga_checkpoint;

ga_checkpoint ga_take_checkpoint(const ga_planner *planner);
void ga_go_back(ga_planner *planner, const ga_checkpoint *checkpoint);

/* Companions and parts may grow a plan this far past the budget. */
static inline bool ga_is_affordable(const ga_plan *plan) {
    return plan->cost <= 3 * ga_budgets.cost;
}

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

/* Allocates the planner's results, runs its drafts, and makes the results loads. The destination's
 * store must have its address. On failure no value has changed. */
ga_status ga_launch(ga_device *device, ga_reason reason);

/* Runs a request whose root writes a table, after whatever that needs. */
ga_status ga_launch_effect(ga_device *device, ga_request *request);

/* Comes before all planning. It runs what a failure has left of launches that write in place. */
ga_status ga_finish_launches(ga_device *device);

#endif
