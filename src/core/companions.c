/* The other values that a launch stores besides its root.
 *
 * A held value that shares a pending node with the launch is stored by it too. Left pending, the
 * variables of a loop would drag ever longer histories along, and each round would compile.
 *
 * A *step* is a map that computes a write, a value with patches or one that is sliced. The named
 * values beneath it, such as fluxes, are seldom read again, so it *spares* them, unless that has
 * begun such a history. */
#include "core/planner.h"

/* How many edges a search follows beyond the plan's own, and how many values it considers. */
#define SEARCH_LIMIT 512
#define MOST_CANDIDATES 24

#define MAX_GENERATING_OPS 5

static bool is_output(const ga_planner *planner, const ga_node *node) {
    for (int store = 0; store < planner->plan->store_count; store++) {
        if (planner->draft->outputs[store] == node) {
            return true;
        }
    }
    return false;
}

/* Whether a node is a few ops on positions and scalars alone, as a random draw or a range is. */
static bool is_generated(const ga_node *node) {
    bool has_index = false;
    for (int length = 0; node != NULL; length++) {
        if (node->kind != GA_APPLY || length == MAX_GENERATING_OPS) {
            return false;
        }
        const ga_node *next = NULL;
        for (int i = 0; i < node->operand_count; i++) {
            const ga_node *operand = node->operands[i].node;
            has_index = has_index || operand->kind == GA_INDEX;
            if (operand->kind == GA_INDEX || operand->kind == GA_CONSTANT) {
                continue;
            }
            if (next != NULL) {
                return false;
            }
            next = operand;
        }
        node = next;
    }
    return has_index;
}

static bool is_wanted(const ga_planner *planner, const ga_request *request, const ga_node *node) {
    for (int i = 0; i < request->passed_over_count; i++) {
        if (request->passed_over[i] == node) {
            return false;
        }
    }
    if (node->kind == GA_SELECTION ||
        (node->storage != NULL && (node->storage->is_temporary || node->storage->is_making_way))) {
        return false;
    }
    /* A generated value has no history to cut off, so it is stored only on its second use. */
    if (node->runs == 0 && !ga_is_due(node->storage) && is_generated(node)) {
        return false;
    }
    return ga_needs_computing(planner, node) && !ga_node_is_expanded(node) &&
           !is_output(planner, node);
}

/* A visit in which the loops meet each element of the node exactly once, or NULL. */
static const ga_visit *whole_visit(const ga_planner *planner, const ga_node *node) {
    for (int i = ga_last_visit(planner, node); i >= 0; i = planner->visits[i].earlier) {
        const ga_map *map = &planner->maps[planner->visits[i].map];
        if (!map->sliced && node->size == planner->level_sizes[map->level]) {
            return &planner->visits[i];
        }
    }
    return NULL;
}

/* The map of the loop that has the node's shape, or -1. */
static int map_for(const ga_planner *planner, const ga_request *request, const ga_node *node) {
    const ga_array *destination = request->destination;
    if (destination ? ga_node_has_shape(node, destination->ndim, destination->shape)
                    : ga_node_has_shape(node, request->root->ndim, request->root->shape)) {
        return 0;
    }
    if (planner->reduction == NULL || planner->maps[planner->inner_map].sliced) {
        return -1;
    }
    const ga_node *reduced = planner->reduction->operands[0].node;
    return ga_node_has_shape(node, reduced->ndim, reduced->shape) ? planner->inner_map : -1;
}

/* Adds a node that the plan does not compute yet, or leaves the plan as it was. */
static bool try_to_add(ga_planner *planner, ga_node *node, int map) {
    ga_checkpoint before = ga_take_checkpoint(planner);
    int step = ga_lower(planner, node, map);
    if (step >= 0 && ga_is_affordable(planner->plan) && ga_add_output(planner, node, step, map)) {
        return true;
    }
    ga_go_back(planner, &before);
    return false;
}

static bool has_own_result(const ga_request *request) {
    return request->destination == NULL && !request->is_for_effect;
}

/* Stores a held value if it fits the loops. Returns whether it needs an earlier launch instead,
 * as a time that a loop advances beside its arrays does. */
static bool offer(ga_planner *planner, const ga_request *request, ga_node *node, bool replays) {
    bool is_read = ga_last_visit(planner, node) >= 0;
    if (ga_is_due(node->storage) && !has_own_result(request)) {
        return is_read;
    }
    const ga_visit *visit = whole_visit(planner, node);
    if (visit != NULL) {
        (void)ga_add_output(planner, node, visit->step, visit->map);
        return false;
    }
    int map = map_for(planner, request, node);
    if (map >= 0) {
        (void)try_to_add(planner, node, map);
        return false;
    }
    return !request->is_prerequisite && node->reduction_depth == 0 &&
           (node->size < planner->level_sizes[GA_INNER] || (is_read && replays && node->has_patch));
}

static bool has_user_outside(const ga_planner *planner, const ga_node *node) {
    for (const ga_link *link = node->users.next; link != &node->users; link = link->next) {
        const ga_node *user = GA_MEMBER(link, ga_operand_edge, link)->user;
        if (ga_last_visit(planner, user) < 0) {
            return true;
        }
    }
    return false;
}

/* A reduction that other pending values read too is computed once. */
static void store_shared_reductions(ga_planner *planner, const ga_request *request) {
    for (int i = 0; i < planner->progress.visit_count; i++) {
        const ga_visit *visit = &planner->visits[i];
        ga_node *node = visit->node;
        if (node->reduction_depth > 0 && planner->maps[visit->map].level == GA_OUTER &&
            !ga_is_due(node->storage) && is_wanted(planner, request, node) &&
            whole_visit(planner, node) == visit && has_user_outside(planner, node)) {
            (void)ga_add_output(planner, node, visit->step, visit->map);
        }
    }
}

/* Whether the plan computes something for the third time. */
static bool replays_history(const ga_planner *planner) {
    for (int i = 0; i < planner->progress.visit_count; i++) {
        const ga_node *node = planner->visits[i].node;
        if (node->runs >= 2 && ga_needs_computing(planner, node) && !ga_node_is_expanded(node)) {
            return true;
        }
    }
    return false;
}

static ga_node *add_held_values(ga_planner *planner, const ga_request *request, bool replays) {
    ga_walk walk = ga_walk_start(planner->graph);
    int next_visit = 0;
    walk.allowance = SEARCH_LIMIT;
    while (planner->plan->store_count < GA_PLAN_MAX_STORES) {
        for (; next_visit < planner->progress.visit_count; next_visit++) {
            ga_node *visited = planner->visits[next_visit].node;
            if (ga_needs_computing(planner, visited)) {
                walk.allowance += visited->operand_count;
                ga_walk_add(&walk, visited);
            }
        }
        ga_node *node = ga_walk_next(&walk);
        if (node == NULL) {
            break;
        }
        if (node->storage != NULL && is_wanted(planner, request, node) &&
            offer(planner, request, node, replays)) {
            return node;
        }
        ga_walk_add_users(&walk, node);
    }
    return NULL;
}

static bool reads_buffer(const ga_planner *planner, const ga_buffer *buffer) {
    for (int load = 0; load < planner->plan->load_count; load++) {
        const ga_node *source = planner->draft->sources[load];
        if (source != NULL && source->buffer == buffer) {
            return true;
        }
    }
    return false;
}

static bool shares_work(const ga_planner *planner, ga_node *value) {
    ga_walk walk = ga_walk_start(planner->graph);
    ga_walk_add(&walk, value);
    for (ga_node *node = ga_walk_next(&walk); node != NULL; node = ga_walk_next(&walk)) {
        if (node->kind == GA_LOAD ? reads_buffer(planner, node->buffer)
                                  : !ga_node_is_leaf(node) && ga_last_visit(planner, node) >= 0) {
            return true;
        }
        ga_walk_add_operands(&walk, node);
    }
    return false;
}

/* A write must be computed anyway, so it joins any launch that reads the same arrays. But an
 * array that was made, filled in and read within the step may be spared like any other. */
static void add_writes(ga_planner *planner, const ga_request *request, bool spares) {
    const ga_link *due = &planner->graph->due;
    const ga_link *link = due->previous;
    for (int i = 0; i < MOST_CANDIDATES && link != due; i++, link = link->previous) {
        ga_node *node = GA_MEMBER(link, ga_storage, due)->node;
        int map = map_for(planner, request, node);
        bool is_scratch = spares && ga_home_of(node) == NULL && ga_last_visit(planner, node) >= 0;
        if (map >= 0 && !is_scratch && is_wanted(planner, request, node) &&
            shares_work(planner, node)) {
            (void)try_to_add(planner, node, map);
        }
    }
}

/* So does a value that is asked for with the root, as a ufunc's second result often is. It may add
 * no load, which could run across the loops, as that of a square's other sum would. */
static void add_asked_values(ga_planner *planner, const ga_request *request) {
    for (int i = 0; i < request->asked.count && !request->is_prerequisite; i++) {
        const ga_array *array = request->asked.arrays[i];
        ga_node *node = array->device->graph == planner->graph ? array->storage->node : NULL;
        if (node == NULL || map_for(planner, request, node) != 0 ||
            !is_wanted(planner, request, node) || !shares_work(planner, node)) {
            continue;
        }
        ga_checkpoint before = ga_take_checkpoint(planner);
        int loads = planner->plan->load_count;
        if (try_to_add(planner, node, 0) && planner->plan->load_count > loads) {
            ga_go_back(planner, &before);
        }
    }
}

/* Marks the outputs and what is computed from them, which belongs to the next step. */
static uint64_t mark_later_values(const ga_planner *planner) {
    uint64_t mark = ga_new_mark(planner->graph);
    ga_walk walk = ga_walk_start(planner->graph);
    walk.allowance = SEARCH_LIMIT;
    for (int store = 0; store < planner->plan->store_count; store++) {
        ga_walk_add(&walk, planner->draft->outputs[store]);
    }
    for (ga_node *node = ga_walk_next(&walk); node != NULL; node = ga_walk_next(&walk)) {
        node->survey_mark = mark;
        ga_walk_add_users(&walk, node);
    }
    return mark;
}

/* From the plan's pending nodes, and the readers of the last step's arrays, which are orphans. */
static ga_walk start_from_plan(const ga_planner *planner) {
    ga_walk walk = ga_walk_start(planner->graph);
    walk.allowance = SEARCH_LIMIT;
    for (int i = 0; i < planner->progress.visit_count; i++) {
        ga_node *node = planner->visits[i].node;
        if (ga_needs_computing(planner, node)) {
            walk.allowance += node->operand_count;
            ga_walk_add(&walk, node);
        } else if (node->kind == GA_LOAD && ga_is_orphan(node->buffer) &&
                   node->walk_mark != walk.mark && node->buffer->references < SEARCH_LIMIT) {
            const ga_link *readers = &node->buffer->readers;
            for (const ga_link *link = readers->next; link != readers; link = link->next) {
                ga_walk_add(&walk, GA_MEMBER(link, ga_node, reader));
            }
        }
    }
    return walk;
}

/* When the last of the plan's inputs was dropped for a new value, if that was since its root. */
static uint64_t end_of_step(const ga_planner *planner, const ga_storage *root) {
    uint64_t end = 0;
    for (int load = 0; load < planner->plan->load_count; load++) {
        const ga_node *source = planner->draft->sources[load];
        if (source != NULL && ga_is_orphan(source->buffer) && source->buffer->orphaned > end) {
            end = source->buffer->orphaned;
        }
    }
    return root != NULL && end > root->pending_since ? end : UINT64_MAX;
}

/* The other variables of a step are the held values beside the root that no such value reads. */
static void add_other_variables(ga_planner *planner, const ga_request *request) {
    ga_node *found[MOST_CANDIDATES]; /* the costliest first, so each before what it reads */
    int count = 0;
    uint64_t later = mark_later_values(planner);
    uint64_t end = end_of_step(planner, request->root->storage);
    ga_walk walk = start_from_plan(planner);
    for (ga_node *node = ga_walk_next(&walk); node != NULL && count < MOST_CANDIDATES;
         node = ga_walk_next(&walk)) {
        if (node->survey_mark == later || (node->storage && node->storage->pending_since > end)) {
            continue;
        }
        if (node->storage != NULL && ga_last_visit(planner, node) < 0 &&
            map_for(planner, request, node) == 0 && is_wanted(planner, request, node)) {
            int place = count++;
            for (; place > 0 && found[place - 1]->tree_cost < node->tree_cost; place--) {
                found[place] = found[place - 1];
            }
            found[place] = node;
        }
        ga_walk_add_users(&walk, node);
    }
    for (int i = 0; i < count; i++) {
        if (ga_last_visit(planner, found[i]) < 0) {
            (void)try_to_add(planner, found[i], 0);
        }
    }
}

static void list_spared(ga_planner *planner, const ga_request *request) {
    for (int i = 0; i < planner->progress.visit_count && planner->spared_count < GA_MAX_SPARED;
         i++) {
        const ga_visit *visit = &planner->visits[i];
        if (visit->earlier < 0 && visit->node->storage != NULL &&
            is_wanted(planner, request, visit->node)) {
            planner->spared[planner->spared_count++] = visit->node->storage;
        }
    }
}

ga_node *ga_add_companions(ga_planner *planner, const ga_request *request) {
    /* A map stays a map: a second loop would slow the root down. */
    planner->may_open_loop = false;
    bool replays = replays_history(planner);
    bool is_step =
        has_own_result(request) && planner->plan->inner_dims == 0 &&
        (ga_is_due(request->root->storage) || request->root->has_patch || request->is_sliced);
    bool spares = is_step && !replays && !request->stores_all;
    ga_node *first = spares ? NULL : add_held_values(planner, request, replays);
    if (first != NULL) {
        return first;
    }
    if (planner->reduction != NULL) {
        store_shared_reductions(planner, request);
    }
    if (has_own_result(request) && !ga_node_is_leaf(request->root)) {
        add_writes(planner, request, spares);
        add_asked_values(planner, request);
    }
    if (spares) {
        add_other_variables(planner, request);
        list_spared(planner, request);
    }
    return NULL;
}
