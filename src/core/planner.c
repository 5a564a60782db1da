/* Choosing the next launch on the way to a value. */
#include "core/planner.h"

/* One block of threads takes a row through all its passes, from its cache. So rows must be many
 * enough to fill a GPU, and short enough to stay there, unless all of them together are small. */
#define SMALL_PASSES_SIZE 8192
#define MIN_ROWS 128
#define MAX_ROW_SIZE 65536

/* Where to cut a root that is too much for one plan. A root whose operands are all leaves fits,
 * if it is alone. */
static ga_node *heaviest_operand(const ga_planner *planner, const ga_node *root) {
    ga_node *heaviest = NULL;
    for (int i = 0; i < root->operand_count; i++) {
        ga_node *operand = root->operands[i].node;
        if (ga_needs_computing(planner, operand) &&
            (heaviest == NULL || operand->tree_cost > heaviest->tree_cost)) {
            heaviest = operand;
        }
    }
    return heaviest;
}

void ga_start_launches(ga_planner *planner) {
    planner->draft_count = 0;
    planner->result_count = 0;
    planner->spared_count = 0;
    planner->is_stuck = false;
}

void ga_keep_plan(ga_planner *planner) {
    ga_plan_simplify(planner->plan);
    planner->draft_count++;
    for (int visit = 0; visit < planner->progress.visit_count; visit++) {
        planner->draft->computed[visit] = planner->visits[visit].node;
    }
    planner->draft->computed_count = planner->progress.visit_count;
}

static bool lower_root(ga_planner *planner, const ga_request *request, bool may_add_passes,
                       uint64_t row_axes) {
    ga_node *root = request->root;
    ga_region region =
        request->destination ? ga_array_region(request->destination) : ga_node_region(root);
    ga_start_launches(planner);
    ga_start_plan(planner, region.ndim, region.shape, row_axes);
    ga_forget_cuts(planner);
    planner->may_cut = request->destination == NULL && !request->is_for_effect &&
                       root->ndim <= GA_MAX_PATCH_DIMS && !ga_node_is_leaf(root);
    planner->first_separable = request->destination == NULL;
    planner->may_add_passes = may_add_passes;
    int step = ga_lower(planner, root, 0);
    if (step < 0 || request->is_for_effect) {
        return step >= 0;
    }
    return request->destination ? ga_add_store(planner, step, 0, &region, NULL)
                                : ga_add_output(planner, root, step, 0);
}

static int64_t least_distance(const ga_plan *plan, int first, int end) {
    int64_t least = INT64_MAX;
    for (int axis = first; axis < end; axis++) {
        least = ga_smaller(least, ga_plan_axis_distance(plan, axis));
    }
    return least;
}

static bool suits_passes(const ga_planner *planner) {
    const ga_plan *plan = planner->plan;
    if (planner->reduction == NULL || planner->level_sizes[GA_INNER] <= SMALL_PASSES_SIZE) {
        return planner->reduction != NULL;
    }
    return ga_plan_outer_size(plan) >= MIN_ROWS && ga_plan_inner_size(plan) <= MAX_ROW_SIZE &&
           least_distance(plan, plan->outer_dims, ga_plan_dims(plan)) <=
               least_distance(plan, 0, plan->outer_dims);
}

/* Gives the plan passes only if they fit and suit it. */
static bool lower_in_best_form(ga_planner *planner, const ga_request *request) {
    bool may_add_passes = !request->is_for_effect;
    bool lowered = lower_root(planner, request, may_add_passes, 0);
    if (!lowered && may_add_passes && planner->wanted_row_axes != 0) {
        lowered = lower_root(planner, request, true, planner->wanted_row_axes);
    }
    if (planner->plan->has_passes && !(lowered && suits_passes(planner))) {
        lowered = lower_root(planner, request, false, 0);
    }
    planner->may_add_passes = planner->plan->has_passes;
    return lowered;
}

/* What to compute first, for a root that could not be lowered. */
static ga_node *obstacle(ga_planner *planner, const ga_node *root) {
    ga_node *found = planner->needed != NULL ? planner->needed : planner->unrolled;
    found = found != NULL ? found : heaviest_operand(planner, root);
    planner->is_stuck = found == NULL;
    return found;
}

/* Parts follow the root's axes, so a sample's other outputs are left out. */
static void list_results(ga_planner *planner, const ga_node *root) {
    for (int store = 0; store < planner->plan->store_count; store++) {
        ga_node *node = planner->draft->outputs[store];
        if (node != NULL &&
            (!planner->progress.is_cut || ga_node_has_shape(node, root->ndim, root->shape))) {
            planner->results[planner->result_count++] = (ga_result){.node = node};
        }
    }
}

/* Values were spared to save bytes, which they must not cost again by reading homes. */
static bool has_spared_in_vain(const ga_planner *planner) {
    int64_t lost = 0;
    for (int i = 0; i < planner->result_count; i++) {
        const ga_result *result = &planner->results[i];
        const ga_storage *storage = result->node->storage;
        if (result->must_make_way) {
            return planner->spared_count > 0;
        }
        bool has_moved = ga_home_of(result->node) != result->home;
        lost += has_moved && !result->has_raced ? storage->bytes : 0;
    }
    for (int i = 0; i < planner->spared_count; i++) {
        lost -= planner->spared[i]->bytes;
    }
    return planner->spared_count > 0 && lost > 0;
}

/* If patches race, a new buffer takes more memory than their values do. That counts where they are
 * small, or memory has run out. */
static ga_node *racing_patch_value(const ga_planner *planner) {
    const ga_result *root = &planner->results[0];
    if (!root->has_raced ||
        (root->unchanged <= root->node->size / 2 && !planner->graph->is_starved)) {
        return NULL;
    }
    ga_node *largest = NULL;
    for (const ga_node *node = root->node; node->kind == GA_PATCH; node = node->operands[0].node) {
        ga_node *value = node->operands[1].node;
        bool reads_home = value->kind == GA_LOAD && value->buffer == ga_home_of(root->node);
        if (!ga_is_rehearsed(planner, value) && (reads_home || !ga_node_is_leaf(value)) &&
            (largest == NULL || value->size > largest->size)) {
            largest = value;
        }
    }
    return largest;
}

/* It may change the request, and ask to be called again. */
static ga_node *try_to_plan(ga_planner *planner, ga_request *request, bool *must_repeat) {
    if (!lower_in_best_form(planner, request)) {
        return obstacle(planner, request->root);
    }
    ga_node *first = request->alone ? NULL : ga_add_companions(planner, request);
    if (first != NULL) {
        return first;
    }
    list_results(planner, request->root);
    ga_find_homes(planner);
    bool is_cut = planner->progress.is_cut;
    if (!is_cut) {
        ga_keep_plan(planner);
        (void)ga_evict_racers(planner);
    } else if (!ga_plan_parts(planner)) {
        /* Even a companion that is no result may have left its cuts. */
        *must_repeat = !request->alone;
        request->alone = true;
        return obstacle(planner, request->root);
    }
    request->stores_all = has_spared_in_vain(planner);
    *must_repeat = request->stores_all;
    return is_cut ? racing_patch_value(planner) : NULL;
}

ga_node *ga_plan_launch(ga_planner *planner, const ga_request *request) {
    ga_request amended = *request;
    for (;;) {
        bool must_repeat = false;
        ga_node *needed = try_to_plan(planner, &amended, &must_repeat);
        if (!must_repeat) {
            return needed;
        }
    }
}

void ga_plan_toward(ga_planner *planner, ga_request request) {
    while (request.root != NULL) {
        request.root = ga_plan_launch(planner, &request);
        request.is_prerequisite = true;
    }
}
