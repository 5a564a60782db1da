/* Evaluation as a transaction: plan, allocate, run, and only then change the graph. */
#include "core/recording.h"
#include "core/small.h"

static ga_status find_buffers(ga_device *device) {
    ga_planner *planner = device->graph->planner;
    for (int i = 0; i < planner->result_count; i++) {
        ga_result *result = &planner->results[i];
        if (result->home != NULL) {
            result->buffer = result->home;
            result->buffer->references++;
        } else {
            GA_TRY(ga_buffer_new(device, ga_node_bytes(result->node), &result->buffer));
        }
    }
    return GA_OK;
}

static bool writes_in_place(const ga_planner *planner) {
    bool has_home = false;
    for (int i = 0; i < planner->result_count; i++) {
        has_home = has_home || planner->results[i].home != NULL;
    }
    return has_home;
}

static void complete_drafts(ga_planner *planner, bool is_abandonable) {
    for (ga_draft *draft = planner->drafts; draft < planner->drafts + planner->draft_count;
         draft++) {
        draft->plan.is_abandonable = is_abandonable;
        for (int store = 0; store < draft->plan.store_count; store++) {
            const ga_result *result = ga_result_of(planner, draft->outputs[store]);
            draft->plan.stores[store].address += result != NULL ? result->buffer->address : 0;
        }
    }
}

static ga_status run_drafts(ga_device *device) {
    ga_planner *planner = device->graph->planner;
    for (; planner->unfinished > 0; planner->unfinished--) {
        const ga_plan *plan = &planner->drafts[planner->unfinished - 1].plan;
        GA_TRY(ga_submit(device, &(ga_task){GA_PLAN_TASK, planner->reason, .plan = plan}));
    }
    return GA_OK;
}

/* Takes over the reference to the result's buffer. */
static void commit(const ga_result *result) {
    ga_node *node = result->node;
    int64_t layout[GA_MAX_DIMS];
    ga_node_layout(node, layout);
    ga_node_become_load(node, result->buffer, 0, layout);
    if (node->storage != NULL) {
        ga_storage_set_buffer(node->storage, result->buffer);
    } else {
        (result->home != NULL ? ga_buffer_release : ga_buffer_disown)(result->buffer);
    }
}

/* Committing one result may drop the last reference to another. */
static void retain_results(const ga_planner *planner) {
    for (int i = 0; i < planner->result_count; i++) {
        ga_node_retain(planner->results[i].node);
    }
}

static void commit_results(ga_graph *graph) {
    ga_reset_tally(graph);
    graph->has_launched = true;
    for (int i = 0; i < graph->planner->result_count; i++) {
        commit(&graph->planner->results[i]);
        ga_node_release(graph->planner->results[i].node);
    }
}

static void note_what_has_run(const ga_planner *planner) {
    uint64_t mark = ga_new_mark(planner->graph);
    for (int i = 0; i < planner->draft_count; i++) {
        for (int visit = 0; visit < planner->drafts[i].computed_count; visit++) {
            ga_node *node = planner->drafts[i].computed[visit];
            node->runs += node->survey_mark != mark && node->runs < UINT8_MAX;
            node->survey_mark = mark;
        }
    }
    for (int i = 0; i < planner->spared_count; i++) {
        ga_storage_set_spared(planner->spared[i], true);
    }
}

/* Homes that are half overwritten cannot be given up. So the drafts stay, with their results, whose
 * arrays may die or be written meanwhile. */
static void keep_unfinished(const ga_planner *planner) {
    retain_results(planner);
    for (int i = 0; i < planner->result_count; i++) {
        ga_node *node = planner->results[i].node;
        ga_node_layout(node, node->strides);
    }
}

ga_status ga_finish_launches(ga_device *device) {
    if (device->graph->planner->unfinished > 0) {
        GA_TRY(run_drafts(device));
        commit_results(device->graph);
    }
    return GA_OK;
}

ga_status ga_launch(ga_device *device, ga_reason reason) {
    ga_planner *planner = device->graph->planner;
    if (planner->is_stuck) {
        return GA_FAIL(GA_DEVICE_ERROR,
                       "an expression could not be planned, which is a fault in gpuarr");
    }
    bool is_in_place = writes_in_place(planner);
    ga_status status = find_buffers(device);
    if (status == GA_OK) {
        complete_drafts(planner,
                        reason != GA_FOR_WRITE && !is_in_place && !ga_is_recording(device));
        planner->reason = reason;
        planner->unfinished = planner->draft_count;
        status = run_drafts(device);
    }
    if (status == GA_OK) {
        note_what_has_run(planner);
        retain_results(planner);
        commit_results(device->graph);
    } else if (is_in_place && planner->unfinished > 0 &&
               planner->unfinished < planner->draft_count) {
        keep_unfinished(planner);
    } else {
        planner->unfinished = 0;
        for (int i = 0; i < planner->result_count && planner->results[i].buffer != NULL; i++) {
            ga_buffer_release(planner->results[i].buffer);
        }
    }
    return status;
}

ga_status ga_launch_effect(ga_device *device, ga_request *request) {
    request->is_for_effect = true;
    GA_TRY(ga_finish_launches(device));
    for (;;) {
        ga_node *needed = ga_plan_launch(device->graph->planner, request);
        if (needed == NULL) {
            return ga_launch(device, GA_FOR_WRITE);
        }
        GA_TRY(ga_evaluate_node(device, needed, GA_FOR_LATER_KERNEL));
    }
}

typedef struct {
    ga_node *node;
    ga_reason reason;
    int64_t echo; /* an address, or 0 */
    ga_array_list next;
    bool is_alone;
    bool was_pending; /* other than as a leaf, whose evaluation is a copy */
    bool is_done;
    bool is_echoed;
} goal;

static ga_status launch_toward(ga_device *device, goal *wanted, bool alone) {
    ga_planner *planner = device->graph->planner;
    GA_TRY(ga_finish_launches(device));
    wanted->is_done = wanted->was_pending && ga_node_is_leaf(wanted->node);
    if (wanted->is_done) {
        return GA_OK;
    }
    if (wanted->node->kind == GA_SELECTION) {
        GA_TRY(ga_compact(device, wanted->node, alone));
        wanted->is_done = true;
        return GA_OK;
    }
    ga_plan_toward(planner, (ga_request){wanted->node, .asked = wanted->next, .alone = alone,
                                         .is_sliced = wanted->reason == GA_FOR_SLICE,
                                         .stores_all = wanted->reason == GA_FOR_HOLDER});
    for (int i = 0; i < planner->result_count; i++) {
        if (planner->results[i].must_make_way) {
            return ga_make_way_home(planner, &planner->results[i]);
        }
    }
    const ga_result *own = ga_result_of(planner, wanted->node);
    wanted->is_echoed = own != NULL && wanted->echo != 0 &&
                        ga_add_echo(planner, (int)(own - planner->results), wanted->echo);
    GA_TRY(ga_launch(device, own != NULL ? wanted->reason : GA_FOR_LATER_KERNEL));
    wanted->is_done = own != NULL;
    return GA_OK;
}

static ga_status reach(ga_device *device, goal *wanted) {
    ga_status status = GA_OK;
    wanted->was_pending = !ga_node_is_leaf(wanted->node);
    ga_node_retain(wanted->node);
    while (status == GA_OK && !wanted->is_done) {
        status = launch_toward(device, wanted, wanted->is_alone);
        /* Companions are an economy, and never a reason to fail. */
        if (status == GA_MEMORY_ERROR) {
            wanted->is_echoed = false;
            status = launch_toward(device, wanted, true);
        }
    }
    ga_node_release(wanted->node);
    return status;
}

ga_status ga_evaluate_node(ga_device *device, ga_node *node, ga_reason reason) {
    return reach(device, &(goal){.node = node, .reason = reason});
}

ga_status ga_evaluate_alone(ga_device *device, ga_node *node) {
    return reach(device, &(goal){node, GA_FOR_REQUEST, .is_alone = true});
}

ga_status ga_evaluate_with_echo(ga_device *device, ga_node *node, int64_t address,
                                bool *is_echoed) {
    goal wanted = {node, GA_FOR_REQUEST, .echo = address};
    ga_status status = reach(device, &wanted);
    *is_echoed = wanted.is_echoed;
    return status;
}

static ga_status store(const ga_array *array, ga_reason reason, ga_array_list next) {
    if (ga_is_recording(array->device)) {
        GA_TRY(ga_check_capture(array));
    }
    ga_node *node = array->storage->node;
    return node == NULL ? GA_OK : reach(array->device, &(goal){node, reason, .next = next});
}

ga_status ga_store(const ga_array *array, ga_reason reason) {
    return store(array, reason, (ga_array_list){0});
}

ga_status ga_begin_demand(const ga_array *array) {
    GA_TRY(ga_check_use(array));
    ga_stats.dropped_results = 0;
    /* Otherwise orphans can wait, since computing the array may well free them. */
    return array->device->graph->is_starved ? ga_limit_orphans(array->device) : GA_OK;
}

static ga_status evaluate(const ga_array *array, ga_array_list next) {
    if (ga_is_on_host(array)) {
        return ga_fetch(array);
    }
    GA_TRY(ga_begin_demand(array));
    GA_TRY(store(array, GA_FOR_REQUEST, next));
    return ga_limit_orphans(array->device);
}

ga_status ga_evaluate_before(const ga_array *array, ga_array_list next) {
    GA_RETURN_ENTERED(array->device, evaluate(array, next));
}

ga_status ga_evaluate(const ga_array *array) {
    return ga_evaluate_before(array, (ga_array_list){0});
}

static ga_status evaluate_unless_passed_over(ga_device *device, const ga_storage *storage) {
    if (ga_is_small_formula(storage)) {
        return GA_OK;
    }
    if (!ga_node_is_expanded(storage->node)) {
        return ga_evaluate_node(device, storage->node, GA_FOR_HOLDER);
    }
    ga_status status =
        storage->used ? GA_OK : ga_evaluate_node(device, storage->node, GA_FOR_HOLDER);
    return status == GA_MEMORY_ERROR ? GA_OK : status;
}

static ga_status evaluate_held(ga_device *device) {
    if (device->recording != NULL) {
        return ga_refuse_in_capture("synchronize");
    }
    /* A launch may take any storage off the list, so a link of our own keeps the place. */
    ga_link *pending = &device->graph->pending;
    ga_link place;
    ga_link_append(pending->next, &place);
    ga_status status = GA_OK;
    while (status == GA_OK && place.next != pending) {
        ga_link *next = place.next;
        ga_link_remove(&place);
        ga_link_append(next->next, &place);
        status = evaluate_unless_passed_over(device, GA_MEMBER(next, ga_storage, pending));
    }
    ga_link_remove(&place);
    return status;
}

ga_status ga_evaluate_held(ga_device *device) {
    GA_RETURN_ENTERED(device, evaluate_held(device));
}

static ga_status evaluate_due(ga_device *device) {
    const ga_link *due = &device->graph->due;
    while (!ga_link_is_alone(due) && device->recording == NULL) {
        GA_TRY(ga_evaluate_node(device, GA_MEMBER(due->next, ga_storage, due)->node, GA_FOR_WRITE));
    }
    return GA_OK;
}

ga_status ga_evaluate_due(ga_device *device) {
    GA_RETURN_ENTERED(device, evaluate_due(device));
}
