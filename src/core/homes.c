/* Computing a deferred write in place, in the buffer that its storage had before.
 *
 * That takes two things: no position may read an element that another has already overwritten, and
 * no value that stays pending may read the buffer. Else the result gets a new one. */
#include "core/barrier.h"
#include "core/planner.h"

/* A reduction of this many adds takes a processor some tenths of a second. */
#define LONG_WORK 1e9

/* Making way for one write may compute another, which then makes its own. */
#define MOST_WAYS_AT_ONCE 8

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

bool ga_is_too_long_to_write(const ga_device *device) {
    const ga_plan *plan = device->graph->planner->plan;
    if (!device->backend->is_host || plan->inner_dims == 0 || ga_plan_stores_inner(plan)) {
        return false;
    }
    return (double)ga_plan_outer_size(plan) * (double)ga_plan_inner_size(plan) * plan->cost >
           LONG_WORK;
}

/* Who would still read a home after the launches. */
static void survey_home(const ga_planner *planner, ga_buffer *home, ga_survey *survey) {
    for (int i = 0; i < planner->result_count; i++) {
        planner->results[i].node->settled = true;
    }
    ga_survey_readers(home, NULL, survey);
    for (int i = 0; i < planner->result_count; i++) {
        planner->results[i].node->settled = false;
    }
}

static void find_home(const ga_planner *planner, ga_result *result) {
    const ga_storage *storage = result->node->storage;
    if (ga_home_of(result->node) == NULL || ga_is_too_long_to_write(storage->device)) {
        return;
    }
    ga_survey survey;
    survey_home(planner, storage->home, &survey);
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
    survey_home(planner, home, &survey);
    home->references++;
    storage->is_making_way = true;
    planner->graph->ways_being_made++;
    ga_status status = ga_save_readers(home, false, &survey);
    planner->graph->ways_being_made--;
    storage->is_making_way = false;
    ga_buffer_release(home);
    return status;
}
