/* Computing a deferred write in place, in the buffer that its storage had before.
 *
 * That takes two things: no position may read an element that another has already overwritten, and
 * no value that stays pending may read the buffer. Else the result gets a new one. */
#include "core/barrier.h"
#include "core/planner.h"

/* Making way for one write may compute another, which then makes its own. */
#define MOST_WAYS_AT_ONCE 8

#define MOST_WINDOWS 8

static ga_region access_region(const ga_plan *plan, const ga_access *access) {
    return (ga_region){ga_plan_dims(plan), access->itemsize, access->address, plan->extents,
                       access->strides};
}

bool ga_store_races(const ga_draft *draft, int store, const ga_buffer *buffer,
                    const ga_draft *reader, bool is_shared) {
    const ga_plan *plan = &reader->plan;
    ga_region written = access_region(&draft->plan, &draft->plan.stores[store]);
    written.offset += buffer->address;
    for (int load = 0; load < plan->load_count; load++) {
        const ga_node *source = reader->sources[load];
        if (source == NULL || (source->buffer != buffer && !is_shared)) {
            continue;
        }
        const ga_step *step = &plan->steps[plan->loads[load].step];
        ga_region read = step->kind == GA_INDEX ? ga_node_region(source) /* a table */
                                                : access_region(plan, &plan->loads[load]);
        read.offset = plan->loads[load].address;
        bool reads_own_element = reader == draft && step->kind == GA_LOAD &&
                                 step->level == plan->steps[plan->stores[store].step].level &&
                                 read.offset == written.offset &&
                                 read.itemsize == written.itemsize &&
                                 ga_same_values(read.ndim, read.strides, written.strides);
        if (!reads_own_element && ga_may_overlap(&read, &written)) {
            return true;
        }
    }
    return false;
}

/* The windows of a few patches that lie straight on a home's old contents. */
typedef struct {
    int count; /* 0 if all of it may change */
    ga_region regions[MOST_WINDOWS];
    int64_t shapes[MOST_WINDOWS][GA_MAX_PATCH_DIMS];
    int64_t strides[MOST_WINDOWS][GA_MAX_PATCH_DIMS];
} changes;

static void find_changes(const ga_storage *storage, changes *found) {
    const ga_node *node = storage->node;
    int count = 0;
    for (; node->kind == GA_PATCH && count < MOST_WINDOWS; node = node->operands[0].node, count++) {
        ga_region *region = &found->regions[count];
        *region = (ga_region){node->ndim, ga_itemsize(node->dtype), 0, found->shapes[count],
                              found->strides[count]};
        for (int axis = 0; axis < node->ndim; axis++) {
            region->offset += node->window[axis].low * storage->strides[axis];
            found->shapes[count][axis] = node->window[axis].count;
            found->strides[count][axis] = node->window[axis].step * storage->strides[axis];
        }
    }
    bool is_on_home = node->kind == GA_LOAD && node->buffer == storage->home && node->offset == 0 &&
                      ga_same_values(node->ndim, node->strides, storage->strides);
    found->count = is_on_home ? count : 0;
}

/* Who would still read what the launches change in a home. */
static void survey_home(const ga_planner *planner, const ga_storage *storage, ga_survey *survey) {
    changes changed;
    find_changes(storage, &changed);
    for (int i = 0; i < planner->result_count; i++) {
        planner->results[i].node->settled = true;
    }
    ga_survey_readers(storage->home, changed.count, changed.regions, survey);
    for (int i = 0; i < planner->result_count; i++) {
        planner->results[i].node->settled = false;
    }
}

static void find_home(const ga_planner *planner, ga_result *result) {
    const ga_storage *storage = result->node->storage;
    if (ga_home_of(result->node) == NULL) {
        return;
    }
    ga_survey survey;
    survey_home(planner, storage, &survey);
    bool is_clear = ga_survey_is_clear(&survey);
    result->must_make_way = !is_clear && !ga_survey_favours_moving(&survey, storage->bytes) &&
                            !storage->is_making_way &&
                            planner->graph->ways_being_made < MOST_WAYS_AT_ONCE;
    result->home = is_clear || result->must_make_way ? storage->home : NULL;
}

void ga_find_homes(ga_planner *planner) {
    for (int i = 0; i < planner->result_count; i++) {
        find_home(planner, &planner->results[i]);
    }
}

bool ga_evict_racers(ga_planner *planner) {
    const ga_draft *draft = planner->draft;
    bool has_gaps = false;
    for (int store = 0; store < draft->plan.store_count; store++) {
        ga_result *result = ga_result_of(planner, draft->outputs[store]);
        const ga_buffer *home = result != NULL ? ga_home_of(result->node) : NULL;
        for (int i = 0; home != NULL && !result->has_raced && i < planner->draft_count; i++) {
            if (ga_store_races(draft, store, home, &planner->drafts[i], false)) {
                has_gaps = has_gaps || (result->home != NULL && result->unchanged > 0);
                result->home = NULL;
                result->must_make_way = false;
                result->has_raced = true;
            }
        }
    }
    return has_gaps;
}

ga_status ga_make_way_home(ga_planner *planner, const ga_result *result) {
    ga_storage *storage = result->node->storage;
    ga_buffer *home = result->home;
    ga_survey survey;
    survey_home(planner, storage, &survey);
    home->references++;
    storage->is_making_way = true;
    planner->graph->ways_being_made++;
    ga_status status = ga_save_readers(home, false, &survey);
    planner->graph->ways_being_made--;
    storage->is_making_way = false;
    ga_buffer_release(home);
    return status;
}
