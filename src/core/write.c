/* Writes into existing arrays. One that is not deferred (defer.c) launches at once, with its
 * right-hand side fused in. */
#include "core/barrier.h"
#include "core/planner.h"
#include "core/selection.h"
#include "core/small.h"

/* A reduction of this many adds takes a processor some tenths of a second. */
#define LONG_WORK 1e9

typedef struct {
    const ga_array *destination;
    ga_node *value; /* of the destination's dtype */
    /* The storages of operands that will probably die with the call, and so are not worth storing.
     */
    const ga_storage *temporaries[GA_MAX_OPERANDS];
    int temporary_count;
    bool can_replace_buffer; /* the write leaves nothing of the old one */
    bool alone;
} write_job;

/* After the write, a held right-hand side can simply read the destination. */
static bool will_redefine_value(const write_job *job) {
    return job->value->storage != NULL && !ga_node_is_leaf(job->value) &&
           !ga_is_due(job->value->storage) && !job->destination->storage->shared;
}

static ga_node *plan_write(const write_job *job) {
    ga_request request = {.root = job->value, .destination = job->destination, .alone = job->alone};
    request.passed_over[request.passed_over_count++] = job->destination->storage->node;
    if (will_redefine_value(job)) {
        request.passed_over[request.passed_over_count++] = job->value;
    }
    for (int i = 0; i < job->temporary_count; i++) {
        request.passed_over[request.passed_over_count++] = job->temporaries[i]->node;
    }
    return ga_plan_launch(job->destination->device->graph->planner, &request);
}

/* It goes by address, since several buffers may stand for the same shared memory. */
static bool races(const ga_planner *planner, const ga_storage *storage) {
    return ga_store_races(planner->draft, 0, storage->buffer, planner->draft, storage->shared);
}

static void mark_settled(const write_job *job, bool settled) {
    const ga_planner *planner = job->destination->device->graph->planner;
    for (int store = 1; store < planner->plan->store_count; store++) {
        planner->draft->outputs[store]->settled = settled;
    }
    if (will_redefine_value(job)) {
        job->value->settled = settled;
    }
}

/* Who would still read the old contents after the planned launch. */
static void survey_survivors(const write_job *job, ga_survey *survey) {
    ga_region region = ga_array_region(job->destination);
    mark_settled(job, true);
    ga_survey_readers(job->destination->storage->buffer, 1, &region, survey);
    mark_settled(job, false);
}

static ga_status launch_into(const write_job *job, ga_buffer *buffer) {
    const ga_array *destination = job->destination;
    bool redefine = will_redefine_value(job);
    destination->device->graph->planner->plan->stores[0].address += buffer->address;
    GA_TRY(ga_launch(destination->device, GA_FOR_WRITE));
    if (redefine) {
        const int64_t *strides = destination->strides + (destination->ndim - job->value->ndim);
        ga_node_become_load(job->value, buffer, destination->offset, strides);
    }
    return GA_OK;
}

static ga_status launch_into_new_buffer(const write_job *job) {
    ga_storage *storage = job->destination->storage;
    ga_buffer *buffer = NULL;
    GA_TRY(ga_buffer_new(job->destination->device, storage->bytes, &buffer));
    ga_status status = launch_into(job, buffer);
    if (status != GA_OK) {
        ga_buffer_release(buffer);
        return status;
    }
    ga_storage_set_buffer(storage, buffer);
    return GA_OK;
}

/* A write cannot be given up halfway, but computing its value beforehand can. */
static bool is_too_long(const ga_device *device) {
    const ga_plan *plan = device->graph->planner->plan;
    if (!device->backend->is_host || plan->inner_dims == 0 || ga_plan_stores_inner(plan)) {
        return false;
    }
    return (double)ga_plan_outer_size(plan) * (double)ga_plan_inner_size(plan) * plan->cost >
           LONG_WORK;
}

/* Launches the planned write and sets `done`, or else removes one obstacle to it. */
static ga_status launch_or_make_way(write_job *job, bool *done) {
    const ga_array *destination = job->destination;
    const ga_storage *storage = destination->storage;
    if (is_too_long(destination->device)) {
        return ga_evaluate_node(destination->device, job->value, GA_FOR_LONG_WRITE);
    }
    *done = true;
    if (storage->buffer == NULL) {
        return launch_into_new_buffer(job);
    }
    bool race = races(destination->device->graph->planner, storage);
    ga_survey survey;
    survey_survivors(job, &survey);
    survey.crowded = survey.crowded && !storage->shared;
    if (!race && ga_survey_is_clear(&survey)) {
        return launch_into(job, storage->buffer);
    }
    if (job->can_replace_buffer && (race || ga_survey_favours_moving(&survey, storage->bytes))) {
        return launch_into_new_buffer(job);
    }
    *done = false;
    if (race) {
        return ga_evaluate_node(destination->device, job->value, GA_FOR_OVERLAP);
    }
    if (job->temporary_count > 0) {
        /* If they are the survivors, storing them from the same kernel is enough. */
        job->temporary_count = 0;
        return GA_OK;
    }
    return ga_save_readers(storage->buffer, storage->shared, &survey);
}

static ga_status run_job(write_job *job) {
    ga_device *device = job->destination->device;
    GA_TRY(ga_finish_launches(device));
    if (!job->can_replace_buffer || ga_is_due(job->destination->storage)) {
        GA_TRY(ga_store(job->destination, GA_FOR_PARTIAL_WRITE));
    }
    bool done = false;
    while (!done) {
        ga_node *needed = plan_write(job);
        GA_TRY(needed ? ga_evaluate_node(device, needed, GA_FOR_LATER_KERNEL)
                      : launch_or_make_way(job, &done));
    }
    return GA_OK;
}

static ga_status launch_write(const ga_array *destination, ga_node *value, int operand_count,
                              const ga_operand *operands) {
    write_job job = {.destination = destination, .value = value};
    job.can_replace_buffer =
        ga_storage_can_move(destination->storage) && ga_array_is_whole(destination);
    for (int i = 0; i < operand_count; i++) {
        if (operands[i].array != NULL && operands[i].temporary) {
            job.temporaries[job.temporary_count++] = operands[i].array->storage;
        }
    }
    ga_status status = run_job(&job);
    if (status == GA_MEMORY_ERROR) {
        job.alone = true;
        status = run_job(&job);
    }
    return status;
}

/* Takes over the reference to `value`. */
static ga_status write_node(const ga_array *destination, ga_node *value, int operand_count,
                            const ga_operand *operands) {
    const ga_node *source = value->kind == GA_APPLY && value->op == GA_OP_CAST && !value->storage
                                ? value->operands[0].node
                                : value;
    bool is_kept = source->storage != NULL && !ga_node_is_leaf(source) && !operands[0].temporary;
    if (value->dtype != destination->dtype) {
        GA_TRY(ga_cast_node(&value, destination->dtype));
    }
    /* Outside code may write shared memory at any moment. */
    bool reads_shared = false;
    for (int i = 0; i < operand_count; i++) {
        reads_shared = reads_shared || (operands[i].array && operands[i].array->storage->shared);
    }
    bool is_deferred = false;
    ga_status status =
        reads_shared ? GA_OK : ga_defer_write(destination, value, is_kept, &is_deferred);
    if (status == GA_OK && !is_deferred) {
        status = launch_write(destination, value, operand_count, operands);
    }
    ga_node_release(value);
    return status;
}

static ga_status begin_write(const ga_array *destination) {
    GA_TRY(ga_check_use(destination));
    ga_note_device_write(destination);
    return ga_may_defer(destination->storage) ? ga_limit_new_orphans(destination->device)
                                              : ga_limit_orphans(destination->device);
}

static ga_status check_fits(const ga_array *source, const ga_array *destination) {
    if (source == NULL ||
        ga_broadcasts_to(source->ndim, source->shape, destination->ndim, destination->shape)) {
        return GA_OK;
    }
    return GA_FAIL(GA_VALUE_ERROR, "could not broadcast input array from shape %s into shape %s",
                   ga_format_shape(source->ndim, source->shape).text,
                   ga_format_shape(destination->ndim, destination->shape).text);
}

static ga_status assign(const ga_array *destination, const ga_operand *source) {
    const ga_array *array = source->array;
    GA_TRY(check_fits(array, destination));
    /* `a[i] += b` ends by assigning a view to itself. */
    if (ga_array_size(destination) == 0 || (array != NULL && ga_is_same_view(array, destination))) {
        return ga_check_not_lent(destination);
    }
    ga_call call = ga_cast_call(source, destination->device);
    ga_placement work;
    GA_TRY(ga_place_call(&call, NULL, destination, &work));
    if (work.is_on_host) {
        return ga_write_on_host(&call, destination);
    }
    GA_TRY(begin_write(destination));
    ga_node *value = NULL;
    GA_TRY(ga_read_operand(source, &value));
    return write_node(destination, value, 1, source);
}

ga_status ga_assign(const ga_array *destination, const ga_operand *source) {
    GA_RETURN_ENTERED(destination->device, assign(destination, source));
}

/* What a destination holds after a masked write. */
static ga_call merge(const ga_array *destination, const ga_array *mask, const ga_operand *source) {
    ga_operand chosen = *source;
    chosen.dtype = destination->dtype;
    ga_operand kept = {.array = destination, .dtype = destination->dtype};
    return (ga_call){destination->device,
                     GA_OP_WHERE,
                     destination->dtype,
                     {{.array = mask, .dtype = GA_BOOL}, chosen, kept}};
}

ga_status ga_assign_where(const ga_array *destination, const ga_array *mask,
                          const ga_operand *source) {
    GA_TRY(check_fits(mask, destination));
    GA_TRY(check_fits(source->array, destination));
    ga_call call = merge(destination, mask, source);
    return ga_apply_into(&call, destination);
}

/* Stores everything first, so that the writes themselves are one plain launch. */
static ga_status write_both(const ga_array *const *destinations, const ga_array *const *sources,
                            ga_node **values) {
    ga_device *device = destinations[0]->device;
    for (int i = 0; i < 2; i++) {
        GA_TRY(ga_store(sources[i], GA_FOR_LATER_KERNEL));
        GA_TRY(ga_store(destinations[i], GA_FOR_PARTIAL_WRITE));
    }
    for (int i = 0; i < 2; i++) {
        GA_TRY(ga_detach_readers(destinations[i]));
        GA_TRY(ga_read(sources[i], destinations[i]->dtype, &values[i]));
    }
    GA_TRY(ga_finish_launches(device));
    ga_planner *planner = device->graph->planner;
    ga_start_launches(planner);
    ga_start_plan(planner, destinations[0]->ndim, destinations[0]->shape, 0);
    for (int i = 0; i < 2; i++) {
        ga_region region = ga_array_region(destinations[i]);
        region.offset += destinations[i]->storage->buffer->address;
        /* Two loads and two stores always fit. */
        (void)ga_add_store(planner, ga_lower(planner, values[i], 0), 0, &region, NULL);
    }
    ga_keep_plan(planner);
    return ga_launch(device, GA_FOR_WRITE);
}

static ga_status assign_both(const ga_array *const *destinations, const ga_array *const *sources) {
    const ga_array *first = destinations[0];
    const ga_array *second = destinations[1];
    if (first->ndim != second->ndim || !ga_same_values(first->ndim, first->shape, second->shape)) {
        return GA_FAIL(GA_VALUE_ERROR, "the outputs differ in shape: %s and %s",
                       ga_format_shape(first->ndim, first->shape).text,
                       ga_format_shape(second->ndim, second->shape).text);
    }
    for (int i = 0; i < 2; i++) {
        GA_TRY(check_fits(sources[i], destinations[i]));
        GA_TRY(begin_write(destinations[i]));
    }
    ga_node *values[2] = {NULL, NULL};
    ga_status status =
        ga_array_size(first) == 0 ? GA_OK : write_both(destinations, sources, values);
    ga_node_release(values[0]);
    ga_node_release(values[1]);
    return status;
}

static ga_status assign_both_where(const ga_array *const *destinations, const ga_array *mask,
                                   const ga_array *const *sources) {
    ga_array *merged[2] = {NULL, NULL};
    ga_status status = GA_OK;
    for (int i = 0; i < 2 && status == GA_OK; i++) {
        ga_call call = merge(destinations[i], mask, &(ga_operand){.array = sources[i]});
        ga_shape shape;
        status = ga_call_shape(&call, &shape);
        status = status == GA_OK ? ga_record_call(&call, &shape, &merged[i]) : status;
    }
    if (status == GA_OK) {
        status = assign_both(destinations, (const ga_array *const *)merged);
    }
    ga_array_destroy(merged[0]);
    ga_array_destroy(merged[1]);
    return status;
}

ga_status ga_assign_both(const ga_array *const *destinations, const ga_array *mask,
                         const ga_array *const *sources) {
    GA_RETURN_ENTERED(destinations[0]->device,
                      mask == NULL ? assign_both(destinations, sources)
                                   : assign_both_where(destinations, mask, sources));
}

static ga_status apply_into(const ga_call *call, const ga_array *destination) {
    ga_shape shape;
    GA_TRY(ga_call_shape(call, &shape));
    if (!ga_broadcasts_to(shape.ndim, shape.extents, destination->ndim, destination->shape)) {
        return GA_FAIL(GA_VALUE_ERROR,
                       "%s: non-broadcastable output operand with shape %s doesn't match the "
                       "broadcast shape %s",
                       ga_ops[call->op].name,
                       ga_format_shape(destination->ndim, destination->shape).text,
                       ga_format_shape(shape.ndim, shape.extents).text);
    }
    if (ga_array_size(destination) == 0) {
        return ga_check_not_lent(destination);
    }
    ga_placement work;
    GA_TRY(ga_place_call(call, &shape, destination, &work));
    if (work.is_on_host) {
        return ga_write_on_host(call, destination);
    }
    GA_TRY(begin_write(destination));
    ga_node *value = NULL;
    GA_TRY(ga_call_node(call, &shape, destination, &value));
    return write_node(destination, value, ga_ops[call->op].operands, call->operands);
}

ga_status ga_apply_into(const ga_call *call, const ga_array *destination) {
    bool is_done = false;
    GA_TRY(ga_is_selection(destination) || ga_has_selection(call)
               ? ga_update_selection(call, destination, &is_done)
               : GA_OK);
    if (is_done) {
        return GA_OK;
    }
    GA_RETURN_ENTERED(call->device, apply_into(call, destination));
}
