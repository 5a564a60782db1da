/* Evaluation as a transaction: plan, allocate, run, and only then change the graph. */
#include "core/recording.h"
#include "core/small.h"

static void release_buffers(ga_buffer **buffers, int count) {
    for (int i = 0; i < count; i++) {
        if (buffers[i] != NULL) {
            ga_buffer_release(buffers[i]);
        }
    }
}

static ga_status allocate_and_run(ga_device *device, ga_buffer **buffers, ga_reason reason) {
    ga_planner *planner = device->graph->planner;
    for (int store = 0; store < planner->plan.store_count; store++) {
        const ga_node *output = planner->outputs[store];
        if (output != NULL) {
            GA_TRY(ga_buffer_new(device, ga_node_bytes(output), &buffers[store]));
            planner->plan.stores[store].address += buffers[store]->address;
        }
    }
    planner->plan.is_abandonable = reason != GA_FOR_WRITE && !ga_is_recording(device);
    return ga_submit(device, &(ga_task){GA_PLAN_TASK, reason, .plan = &planner->plan});
}

/* Takes over the reference to `buffer`. */
static void commit(ga_node *node, ga_buffer *buffer) {
    int64_t layout[GA_MAX_DIMS];
    ga_node_layout(node, layout);
    ga_node_become_load(node, buffer, 0, layout);
    if (node->storage != NULL) {
        ga_storage_set_buffer(node->storage, buffer);
    } else {
        ga_buffer_disown(buffer);
    }
}

ga_status ga_launch(ga_device *device, ga_reason reason) {
    ga_planner *planner = device->graph->planner;
    int count = planner->plan.store_count;
    ga_buffer *buffers[GA_PLAN_MAX_STORES] = {0};
    ga_status status = allocate_and_run(device, buffers, reason);
    if (status != GA_OK) {
        release_buffers(buffers, count);
        return status;
    }
    ga_reset_tally(device->graph);
    device->graph->has_launched = true;
    for (int visit = 0; visit < planner->progress.visit_count; visit++) {
        planner->visits[visit].node->has_run = true;
    }
    /* Committing one output may drop the last reference to another. */
    for (int store = 0; store < count; store++) {
        if (buffers[store] != NULL) {
            ga_node_retain(planner->outputs[store]);
        }
    }
    for (int store = 0; store < count; store++) {
        if (buffers[store] != NULL) {
            commit(planner->outputs[store], buffers[store]);
            ga_node_release(planner->outputs[store]);
        }
    }
    return GA_OK;
}

typedef struct {
    ga_node *node;
    ga_reason reason;
    int64_t echo; /* an address, or 0 */
    bool is_alone;
    bool is_done;
    bool is_echoed;
} goal;

static ga_status launch_toward(ga_device *device, goal *wanted, bool alone) {
    ga_planner *planner = device->graph->planner;
    ga_plan_toward(planner, wanted->node, alone);
    int own = planner->plan.store_count - 1;
    while (own >= 0 && planner->outputs[own] != wanted->node) {
        own--;
    }
    wanted->is_done = own >= 0;
    wanted->is_echoed = own >= 0 && wanted->echo != 0 && ga_add_echo(planner, own, wanted->echo);
    return ga_launch(device, wanted->is_done ? wanted->reason : GA_FOR_LATER_KERNEL);
}

static ga_status reach(ga_device *device, goal *wanted) {
    ga_status status = GA_OK;
    ga_node_retain(wanted->node);
    while (status == GA_OK && !wanted->is_done) {
        status = launch_toward(device, wanted, wanted->is_alone);
        /* Companions are an economy, and never a reason to fail. */
        if (status == GA_MEMORY_ERROR) {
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

ga_status ga_store(const ga_array *array, ga_reason reason) {
    if (ga_is_recording(array->device)) {
        GA_TRY(ga_check_capture(array));
    }
    ga_node *node = array->storage->node;
    return node == NULL ? GA_OK : ga_evaluate_node(array->device, node, reason);
}

ga_status ga_begin_demand(const ga_array *array) {
    GA_TRY(ga_check_use(array));
    ga_stats.dropped_results = 0;
    /* Otherwise orphans can wait, since computing the array may well free them. */
    return array->device->graph->is_starved ? ga_limit_orphans(array->device) : GA_OK;
}

static ga_status evaluate(const ga_array *array) {
    if (ga_is_on_host(array)) {
        return ga_fetch(array);
    }
    GA_TRY(ga_begin_demand(array));
    GA_TRY(ga_store(array, GA_FOR_REQUEST));
    return ga_limit_orphans(array->device);
}

ga_status ga_evaluate(const ga_array *array) {
    GA_RETURN_ENTERED(array->device, evaluate(array));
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
