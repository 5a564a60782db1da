/* The other values that a launch stores besides its root.
 *
 * A held value that shares a pending node with the launch is stored by it too. Left pending, the
 * variables of a loop would drag ever longer histories along, and each round would compile. */
#include "core/planner.h"

/* How many edges the search follows beyond the plan's own, and how far it may grow a plan past the
 * cost budget. */
#define SEARCH_LIMIT 512
#define COST_FACTOR 3

#define MAX_GENERATING_OPS 5

static bool is_output(const ga_planner *planner, const ga_node *node) {
    for (int store = 0; store < planner->plan.store_count; store++) {
        if (planner->outputs[store] == node) {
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
    if (node->storage != NULL && node->storage->is_temporary) {
        return false;
    }
    /* A generated value has no history to cut off, so it is stored only on its second use. */
    if (!node->has_run && is_generated(node)) {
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

static bool has_shape(const ga_node *node, int ndim, const int64_t *shape) {
    return node->ndim == ndim && ga_same_values(ndim, node->shape, shape);
}

/* The map of the loop that has the node's shape, or -1. */
static int map_for(const ga_planner *planner, const ga_request *request, const ga_node *node) {
    const ga_array *destination = request->destination;
    if (destination ? has_shape(node, destination->ndim, destination->shape)
                    : has_shape(node, request->root->ndim, request->root->shape)) {
        return 0;
    }
    if (planner->reduction == NULL || planner->maps[planner->inner_map].sliced) {
        return -1;
    }
    const ga_node *reduced = planner->reduction->operands[0].node;
    return has_shape(node, reduced->ndim, reduced->shape) ? planner->inner_map : -1;
}

/* Adds a node that the plan does not compute yet, or leaves the plan as it was. */
static bool try_to_add(ga_planner *planner, ga_node *node, int map) {
    ga_plan *plan = &planner->plan;
    ga_progress progress = planner->progress;
    int cost = plan->cost;
    int step_count = plan->step_count;
    int load_count = plan->load_count;
    int constant_count = plan->constant_count;
    int step = ga_lower(planner, node, map);
    if (step >= 0 && plan->cost <= COST_FACTOR * ga_budgets.cost &&
        ga_add_output(planner, node, step, map)) {
        return true;
    }
    for (int i = planner->progress.visit_count - 1; i >= progress.visit_count; i--) {
        planner->visits[i].node->last_visit = planner->visits[i].earlier;
    }
    planner->progress = progress;
    plan->cost = cost;
    plan->step_count = step_count;
    plan->load_count = load_count;
    plan->constant_count = constant_count;
    return false;
}

/* Stores a held value if it fits the loops. Returns whether it needs an earlier launch instead,
 * as a time that a loop advances beside its arrays does. */
static bool offer(ga_planner *planner, const ga_request *request, ga_node *node) {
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
           node->size < planner->level_sizes[GA_INNER];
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
            is_wanted(planner, request, node) && whole_visit(planner, node) == visit &&
            has_user_outside(planner, node)) {
            (void)ga_add_output(planner, node, visit->step, visit->map);
        }
    }
}

ga_node *ga_add_companions(ga_planner *planner, const ga_request *request) {
    /* A map stays a map: a second loop would slow the root down. */
    planner->may_open_loop = false;
    ga_walk walk = ga_walk_start(planner->graph);
    int next_visit = 0;
    walk.allowance = SEARCH_LIMIT;
    while (planner->plan.store_count < GA_PLAN_MAX_STORES) {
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
            offer(planner, request, node)) {
            return node;
        }
        ga_walk_add_users(&walk, node);
    }
    if (planner->reduction != NULL) {
        store_shared_reductions(planner, request);
    }
    return NULL;
}
