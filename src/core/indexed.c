/* Reading and writing at places that another array holds.
 *
 * The first operand of such an op is its table: a load of every element between the first and last
 * bytes of the indexed array. So the write barrier sees it as a reader of them all, and a snapshot
 * of it keeps their distances. The second operand is the table's size in bytes. */
#include "core/barrier.h"
#include "core/planner.h"
#include "core/small.h"

static ga_status add_table(ga_node *node, const ga_array *array) {
    ga_region region = ga_array_region(array);
    int64_t low = 0;
    int64_t high = 0;
    ga_region_bounds(&region, &low, &high);
    ga_node *table = ga_node_new_table(array->storage->buffer, array->dtype, low, high);
    if (table == NULL) {
        return GA_MEMORY_ERROR;
    }
    ga_node_add_operand(node, table);
    ga_node *bytes = NULL;
    GA_TRY(ga_read_operand(&(ga_operand){.dtype = GA_INT64, .scalar.integer = high - low}, &bytes));
    ga_node_add_operand(node, bytes);
    return GA_OK;
}

/* `operands` are the rest of the op's operands, which broadcast to the node's shape. */
static ga_status fill_in(ga_node *node, const ga_array *table, const ga_array *const *operands) {
    ga_c_strides(node->ndim, node->shape, ga_itemsize(node->dtype), node->strides);
    GA_TRY(add_table(node, table));
    for (int i = 0; node->operand_count < ga_ops[node->op].operands; i++) {
        ga_node *operand = NULL;
        GA_TRY(ga_read(operands[i], operands[i]->dtype, &operand));
        ga_node_add_operand(node, operand);
    }
    return ga_admit(table->device, node);
}

static ga_status store_table(const ga_array *table) {
    GA_TRY(ga_check_use(table));
    GA_TRY(ga_limit_new_orphans(table->device));
    table->storage->used = true;
    return ga_store(table, GA_FOR_INDEXING);
}

static ga_status record_lookup(ga_op op, ga_dtype dtype, const ga_array *table,
                               const ga_array *keys, ga_array **result) {
    GA_TRY(store_table(table));
    ga_node *node = ga_node_new(GA_APPLY, dtype, keys->ndim, keys->shape, NULL);
    if (node == NULL) {
        return GA_MEMORY_ERROR;
    }
    node->op = op;
    ga_status status = fill_in(node, table, &keys);
    if (status != GA_OK) {
        ga_node_release(node);
        return status;
    }
    const ga_array *inputs[] = {table, keys};
    return ga_publish(table->device, node, node->strides, 2, inputs, result);
}

static ga_status look_up(ga_op op, ga_dtype dtype, const ga_array *table, const ga_array *keys,
                         ga_array **result) {
    GA_TRY(ga_check_shape(keys->ndim, keys->shape, ga_itemsize(dtype)));
    if (ga_array_size(table) == 0 || ga_array_size(keys) == 0) {
        ga_blueprint blueprint = {table->device, dtype, keys->ndim, keys->shape, NULL};
        return ga_full(&blueprint, ga_scalar_zero(), result);
    }
    GA_RETURN_ENTERED(table->device, record_lookup(op, dtype, table, keys, result));
}

/* A lazy copy of the offsets, counted from the table's start rather than the first element. */
static ga_status offsets_in_table(const ga_array *array, const ga_array *offsets,
                                  ga_array **result) {
    ga_region region = ga_array_region(array);
    int64_t low = array->offset;
    int64_t high = 0;
    if (ga_array_size(array) > 0) {
        ga_region_bounds(&region, &low, &high);
    }
    if (low == array->offset) {
        return ga_copy(offsets, GA_INT64, NULL, result);
    }
    ga_call call = {array->device,
                    GA_OP_ADD,
                    GA_INT64,
                    {{.array = offsets, .dtype = GA_INT64},
                     {.dtype = GA_INT64, .scalar.integer = array->offset - low}}};
    return ga_apply(&call, result);
}

ga_status ga_gather(const ga_array *array, const ga_array *offsets, ga_array **result) {
    ga_array *places = NULL;
    GA_TRY(offsets_in_table(array, offsets, &places));
    ga_status status = look_up(GA_OP_GATHER, array->dtype, array, places, result);
    ga_array_release(places);
    return status;
}

ga_status ga_search(const ga_array *ordered, const ga_array *values, bool right,
                    ga_array **result) {
    ga_region region = ga_array_region(ordered);
    if (ordered->ndim != 1 || ordered->dtype != values->dtype) {
        return GA_FAIL(GA_VALUE_ERROR, "a search needs a 1-d array of the values' dtype");
    }
    ga_array *dense = NULL;
    if (!ga_is_c_contiguous(&region)) {
        GA_TRY(ga_copy(ordered, ordered->dtype, NULL, &dense));
    }
    ga_op op = right ? GA_OP_SEARCH_RIGHT : GA_OP_SEARCH_LEFT;
    ga_status status = look_up(op, GA_INT64, dense ? dense : ordered, values, result);
    ga_array_release(dense);
    return status;
}

typedef struct {
    ga_op op;
    const ga_array *destination;
    ga_shape shape;
    /* The offsets and the values, as held copies, which the write barrier saves like any reader. */
    const ga_array *operands[2];
    const ga_array *originals[2];
} scatter_job;

static ga_status launch_scatter(const scatter_job *job, ga_node *node) {
    ga_request request = {.root = node};
    for (int i = 0; i < 2; i++) {
        request.passed_over[request.passed_over_count++] = job->operands[i]->storage->node;
        request.passed_over[request.passed_over_count++] = job->originals[i]->storage->node;
    }
    return ga_launch_effect(job->destination->device, &request);
}

static ga_status run_scatter(const scatter_job *job) {
    ga_region region = ga_array_region(job->destination);
    GA_TRY(store_table(job->destination));
    ga_note_device_write(job->destination);
    GA_TRY(ga_clear_readers(job->destination, &region));
    ga_node *node = ga_node_new(GA_APPLY, GA_BOOL, job->shape.ndim, job->shape.extents, NULL);
    if (node == NULL) {
        return GA_MEMORY_ERROR;
    }
    node->op = job->op;
    ga_status status = fill_in(node, job->destination, job->operands);
    if (status == GA_OK) {
        status = launch_scatter(job, node);
    }
    ga_node_release(node);
    return status;
}

static ga_status enter_and_scatter(const scatter_job *job) {
    GA_RETURN_ENTERED(job->destination->device, run_scatter(job));
}

static ga_status check_scatter(scatter_job *job) {
    ga_dtype dtype = job->destination->dtype;
    if (job->op != GA_OP_STORE_AT && (ga_is_inexact(dtype) || ga_itemsize(dtype) < 4)) {
        return GA_FAIL(GA_VALUE_ERROR, "%s takes 32- and 64-bit integers, not %s",
                       ga_ops[job->op].name, ga_dtypes[dtype].name);
    }
    const ga_array *offsets = job->originals[0];
    const ga_array *values = job->originals[1];
    if (!ga_broadcast_into(&job->shape, offsets->ndim, offsets->shape) ||
        !ga_broadcast_into(&job->shape, values->ndim, values->shape)) {
        return GA_FAIL(GA_VALUE_ERROR,
                       "could not broadcast values of shape %s to indices of shape %s",
                       ga_format_shape(values->ndim, values->shape).text,
                       ga_format_shape(offsets->ndim, offsets->shape).text);
    }
    return ga_check_shape(job->shape.ndim, job->shape.extents, 1);
}

ga_status ga_scatter(ga_op op, const ga_array *destination, const ga_array *offsets,
                     const ga_array *values) {
    scatter_job job = {.op = op, .destination = destination, .originals = {offsets, values}};
    GA_TRY(check_scatter(&job));
    if (ga_array_size(destination) == 0 || ga_shape_size(job.shape.ndim, job.shape.extents) == 0) {
        return GA_OK;
    }
    ga_array *places = NULL;
    ga_array *copy = NULL;
    GA_TRY(offsets_in_table(destination, offsets, &places));
    ga_status status = ga_copy(values, destination->dtype, NULL, &copy);
    if (status == GA_OK) {
        job.operands[0] = places;
        job.operands[1] = copy;
        status = enter_and_scatter(&job);
    }
    ga_array_release(copy);
    ga_array_release(places);
    return status;
}
