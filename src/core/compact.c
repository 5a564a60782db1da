/* Computing a selection: a scan ranks the mask, and a scatter sends each row to its rank. */
#include "core/planner.h"
#include "core/scan.h"

#define SPARSE_TO_GATHER 8

typedef struct {
    ga_device *device;
    ga_node *selection;
    ga_array *ranks;
    ga_buffer *rows;
} compaction;

/* A routine takes arrays, so one borrows the mask's buffer for the length of the call. */
static ga_status scan(const compaction *job, const ga_node *load) {
    ga_array *mask = NULL;
    ga_blueprint blueprint = {job->device, GA_BOOL, load->ndim, load->shape, load->strides};
    GA_TRY(ga_array_new(&blueprint, NULL, NULL, &mask));
    mask->offset = load->offset;
    mask->storage->buffer = load->buffer;
    ga_scan_shape shape = {GA_OP_ADD, GA_BOOL, job->ranks->dtype, false, load->size, 1, load->size};
    ga_routine_call call = {job->device, "scan", GA_SCAN_RESULT, GA_SCAN_ARRAYS,
                            .arrays = {mask, mask, job->ranks}};
    memcpy(call.numbers, &shape, sizeof shape);
    ga_status status = ga_call_routine(&call, job->device->backend->scan, NULL);
    mask->storage->buffer = NULL;
    ga_array_destroy(mask);
    return status;
}

static ga_status rank(compaction *job) {
    ga_node *mask = job->selection->operands[1].node;
    ga_region region = ga_node_region(mask);
    if (mask->kind != GA_LOAD || !ga_is_c_contiguous(&region)) {
        GA_TRY(ga_evaluate_alone(job->device, mask));
    }
    ga_dtype dtype = mask->size <= INT32_MAX ? GA_INT32 : GA_INT64;
    int64_t strides[GA_MAX_DIMS];
    ga_c_strides(mask->ndim, mask->shape, ga_itemsize(dtype), strides);
    ga_blueprint blueprint = {job->device, dtype, mask->ndim, mask->shape, strides};
    ga_buffer *buffer = NULL;
    GA_TRY(ga_buffer_new(job->device, mask->size * ga_itemsize(dtype), &buffer));
    GA_TRY(ga_array_new(&blueprint, buffer, NULL, &job->ranks));
    return scan(job, mask);
}

/* Takes over the operands, any of which may be NULL after a failure. */
static ga_node *combine(const compaction *job, ga_op op, ga_node *const operands[GA_MAX_OPERANDS]) {
    const ga_node *source = job->selection->operands[0].node;
    ga_dtype dtype = op == GA_OP_STORE_AT ? GA_BOOL : op == GA_OP_GATHER ? source->dtype : GA_INT64;
    ga_node *node = ga_node_new(GA_APPLY, dtype, source->ndim, source->shape, NULL);
    bool is_complete = node != NULL;
    for (int i = 0; i < ga_ops[op].operands; i++) {
        is_complete = is_complete && operands[i] != NULL;
    }
    for (int i = 0; i < ga_ops[op].operands; i++) {
        if (is_complete) {
            node->op = op;
            ga_node_add_operand(node, operands[i]);
        } else {
            ga_node_release(operands[i]);
        }
    }
    ga_node_release(is_complete ? NULL : node);
    return is_complete ? node : NULL;
}

static ga_node *read_operand(const ga_array *array, ga_dtype dtype, int64_t number) {
    ga_node *node = NULL;
    (void)ga_read_operand(&(ga_operand){array, dtype, .scalar.integer = number}, &node);
    return node;
}

/* Where each element of the source goes, in bytes; nowhere if the mask is false. */
static ga_node *offsets_of(const compaction *job) {
    const ga_node *source = job->selection->operands[0].node;
    int64_t row_bytes = ga_node_bytes(job->selection) / job->selection->shape[0];
    ga_node *within = ga_node_new(GA_INDEX, GA_INT64, source->ndim, source->shape, NULL);
    if (within != NULL) {
        int ndim = job->selection->ndim - 1;
        int leading = source->ndim - ndim;
        ga_c_strides(ndim, source->shape + leading, ga_itemsize(source->dtype),
                     within->strides + leading);
        within->offset = -row_bytes; /* ranks count from 1 */
    }
    ga_node *starts =
        combine(job, GA_OP_MULTIPLY,
                (ga_node *[GA_MAX_OPERANDS]){read_operand(job->ranks, GA_INT64, 0),
                                             read_operand(NULL, GA_INT64, row_bytes)});
    ga_node *places = combine(job, GA_OP_ADD, (ga_node *[GA_MAX_OPERANDS]){starts, within});
    return combine(job, GA_OP_WHERE,
                   (ga_node *[GA_MAX_OPERANDS]){ga_node_retain(job->selection->operands[1].node),
                                                places, read_operand(NULL, GA_INT64, -1)});
}

/* Of a sparse selection from memory, only what is selected is read: the rest all read one place. */
static ga_node *values_of(const compaction *job) {
    ga_node *source = job->selection->operands[0].node;
    if (source->kind != GA_LOAD || job->selection->size * SPARSE_TO_GATHER > source->size) {
        return ga_node_retain(source);
    }
    ga_region region = ga_node_region(source);
    int64_t low = 0;
    int64_t high = 0;
    ga_region_bounds(&region, &low, &high);
    ga_node *own = ga_node_new(GA_INDEX, GA_INT64, source->ndim, source->shape, source->strides);
    if (own != NULL) {
        own->offset = source->offset - low;
    }
    ga_node *offsets =
        combine(job, GA_OP_WHERE,
                (ga_node *[GA_MAX_OPERANDS]){ga_node_retain(job->selection->operands[1].node), own,
                                             read_operand(NULL, GA_INT64, 0)});
    return combine(
        job, GA_OP_GATHER,
        (ga_node *[GA_MAX_OPERANDS]){ga_node_new_table(source->buffer, source->dtype, low, high),
                                     read_operand(NULL, GA_INT64, high - low), offsets});
}

static ga_status scatter(compaction *job, bool alone) {
    ga_node *selection = job->selection;
    GA_TRY(ga_buffer_new(job->device, ga_node_bytes(selection), &job->rows));
    ga_node *table = ga_node_new_table(job->rows, selection->dtype, 0, job->rows->bytes);
    ga_node *effect =
        combine(job, GA_OP_STORE_AT,
                (ga_node *[GA_MAX_OPERANDS]){table, read_operand(NULL, GA_INT64, job->rows->bytes),
                                             offsets_of(job), values_of(job)});
    ga_status status = effect == NULL
                           ? GA_MEMORY_ERROR
                           : ga_launch_effect(job->device, &(ga_request){effect, .alone = alone});
    ga_node_release(effect);
    return status;
}

ga_status ga_compact(ga_device *device, ga_node *selection, bool alone) {
    compaction job = {device, selection, NULL, NULL};
    ga_storage *storage = selection->storage;
    GA_TRY(ga_count_storage(storage));
    if (storage->node == NULL) {
        return GA_OK;
    }
    storage->is_making_way = true;
    ga_status status = rank(&job);
    status = status == GA_OK ? scatter(&job, alone) : status;
    storage->is_making_way = false;
    ga_array_destroy(job.ranks);
    if (status == GA_OK) {
        ga_node_become_load(selection, job.rows, 0, storage->strides);
        ga_storage_set_buffer(storage, job.rows);
    } else if (job.rows != NULL) {
        ga_buffer_release(job.rows);
    }
    return status;
}
