/* Computing a selection: a scan ranks the mask, and a scatter sends each row to its rank. A back
 * end may have a quicker way for single elements that lie side by side in memory. */
#include "core/planner.h"
#include "core/scan.h"
#include "core/select.h"

#define SPARSE_TO_GATHER 8

typedef struct {
    ga_device *device;
    ga_node *selection;
    ga_array *ranks;
    ga_buffer *rows;
} compaction;

/* A routine takes arrays, so one borrows a buffer for the length of the call. */
static ga_status borrow(const compaction *job, const ga_node *like, ga_buffer *buffer,
                        ga_array **array) {
    ga_blueprint blueprint = {job->device, like->dtype, like->ndim, like->shape, like->strides};
    GA_TRY(ga_array_new(&blueprint, NULL, NULL, array));
    (*array)->offset = like->kind == GA_LOAD ? like->offset : 0;
    (*array)->storage->buffer = buffer;
    return GA_OK;
}

static void give_back(ga_array *array) {
    if (array != NULL) {
        array->storage->buffer = NULL;
        ga_array_destroy(array);
    }
}

static bool is_packed(const ga_node *node) {
    ga_region region = ga_node_region(node);
    return node->kind == GA_LOAD && ga_is_c_contiguous(&region);
}

static ga_status scan(const compaction *job, const ga_node *load) {
    ga_array *mask = NULL;
    GA_TRY(borrow(job, load, load->buffer, &mask));
    ga_scan_shape shape = {GA_OP_ADD, GA_BOOL, job->ranks->dtype, false, load->size, 1, load->size};
    ga_routine_call call = {job->device, "scan", GA_SCAN_RESULT, GA_SCAN_ARRAYS,
                            .arrays = {mask, mask, job->ranks}};
    memcpy(call.numbers, &shape, sizeof shape);
    ga_status status = ga_call_routine(&call, job->device->backend->scan, NULL);
    give_back(mask);
    return status;
}

static ga_status rank(compaction *job) {
    const ga_node *mask = job->selection->operands[1].node;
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

static ga_status leave_to_back_end(compaction *job) {
    const ga_node *selection = job->selection;
    const ga_node *nodes[] = {selection->operands[1].node, selection->operands[0].node, selection};
    ga_array *arrays[GA_COMPACT_ARRAYS] = {NULL};
    ga_routine_call call = {job->device, "compact", GA_COMPACT_RESULT,
                            .array_count = GA_COMPACT_ARRAYS};
    ga_status status = ga_buffer_new(job->device, ga_node_bytes(selection), &job->rows);
    for (int i = 0; status == GA_OK && i < GA_COMPACT_ARRAYS; i++) {
        status = borrow(job, nodes[i], i == GA_COMPACT_RESULT ? job->rows : nodes[i]->buffer,
                        &arrays[i]);
        call.arrays[i] = arrays[i];
    }
    status = status == GA_OK ? ga_call_routine(&call, job->device->backend->compact, NULL) : status;
    for (int i = 0; i < GA_COMPACT_ARRAYS; i++) {
        give_back(arrays[i]);
    }
    return status;
}

static ga_status find_rows(compaction *job, bool alone) {
    ga_node *mask = job->selection->operands[1].node;
    GA_TRY(is_packed(mask) ? GA_OK : ga_evaluate_alone(job->device, mask));
    const ga_node *source = job->selection->operands[0].node;
    if (ga_suits_compactor(job->device, mask->size) && is_packed(source) &&
        source->size == mask->size) {
        return leave_to_back_end(job);
    }
    GA_TRY(rank(job));
    return scatter(job, alone);
}

ga_status ga_compact(ga_device *device, ga_node *selection, bool alone) {
    compaction job = {device, selection, NULL, NULL};
    ga_storage *storage = selection->storage;
    GA_TRY(ga_count_storage(storage));
    if (storage->node == NULL) {
        return GA_OK;
    }
    storage->is_making_way = true;
    ga_status status = find_rows(&job, alone);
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
