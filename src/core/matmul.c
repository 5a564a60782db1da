/* Matrix products: by the device's library, or as a fused multiply and sum. */
#include "core/matmul.h"

#include "core/recording.h"
#include "core/small.h"

/* Up to this many products, a product with a vector is quicker fused than as a library call. */
#define SMALL_PRODUCT (1 << 18)

/* A library's tiles would be nearly empty with a depth and a side of at most this. But a fused
 * product reads a wide right factor once for each row. */
#define SHORT_SIDE 8
#define FEW_ROWS 4

typedef struct {
    const ga_array *left;
    const ga_array *right;
    ga_dtype dtype;
    ga_dtype result_dtype;
    int batch_ndim;
    ga_shape shape; /* of the result: the batch axes, then rows and columns but for vectors */
    int64_t rows;
    int64_t columns;
    int64_t depth;
    bool is_on_host;
} product;

static int batch_ndim(const ga_array *array) {
    return array->ndim > 2 ? array->ndim - 2 : 0;
}

static ga_status refuse(const product *job, const char *reason) {
    return GA_FAIL(GA_VALUE_ERROR, "matmul: %s: got shapes %s and %s", reason,
                   ga_format_shape(job->left->ndim, job->left->shape).text,
                   ga_format_shape(job->right->ndim, job->right->shape).text);
}

static ga_status measure(product *job) {
    const ga_array *left = job->left;
    const ga_array *right = job->right;
    if (left->ndim == 0 || right->ndim == 0) {
        return refuse(job, "an input operand does not have enough dimensions");
    }
    job->depth = left->shape[left->ndim - 1];
    job->rows = left->ndim > 1 ? left->shape[left->ndim - 2] : 1;
    job->columns = right->ndim > 1 ? right->shape[right->ndim - 1] : 1;
    if (right->shape[batch_ndim(right)] != job->depth) {
        return refuse(job, "the input operands have a mismatch in their core dimension");
    }
    job->shape.ndim = 0;
    if (!ga_broadcast_into(&job->shape, batch_ndim(left), left->shape) ||
        !ga_broadcast_into(&job->shape, batch_ndim(right), right->shape)) {
        return refuse(job, "operands could not be broadcast together");
    }
    job->batch_ndim = job->shape.ndim;
    if (left->ndim > 1) {
        job->shape.extents[job->shape.ndim++] = job->rows;
    }
    if (right->ndim > 1) {
        job->shape.extents[job->shape.ndim++] = job->columns;
    }
    return ga_check_shape(job->shape.ndim, job->shape.extents, ga_itemsize(job->result_dtype));
}

static ga_blueprint result_blueprint(const product *job) {
    return (ga_blueprint){job->left->device, job->result_dtype, job->shape.ndim, job->shape.extents,
                          NULL};
}

/* An operand's strides over the result's batch axes, then its own rows and columns. */
static void matrix_strides(const product *job, const ga_array *array, bool is_left,
                           int64_t *strides) {
    ga_region batch = ga_array_region(array);
    batch.ndim = batch_ndim(array);
    for (int axis = 0; axis < job->batch_ndim; axis++) {
        strides[axis] = ga_broadcast_stride(&batch, job->batch_ndim, axis);
    }
    const int64_t *own = array->strides + batch.ndim;
    bool is_vector = array->ndim == 1;
    strides[job->batch_ndim] = is_vector && is_left ? 0 : own[0];
    strides[job->batch_ndim + 1] = !is_vector ? own[1] : is_left ? own[0] : 0;
}

/* ---- Fused: (left[..., :, None, :] * right.mT[..., None, :, :]).sum(-1) ---- */

/* Views an operand over the result's axes and then the depth, without the axes of extent 1. */
static ga_status spread(const product *job, const ga_array *array, bool is_left, ga_array **view) {
    int64_t own[GA_MAX_DIMS];
    matrix_strides(job, array, is_left, own);
    int64_t shape[GA_MAX_DIMS + 1];
    int64_t strides[GA_MAX_DIMS + 1];
    ga_region region = {0, ga_itemsize(array->dtype), array->offset, shape, strides};
    int batch = job->batch_ndim;
    for (int axis = 0; axis < job->shape.ndim; axis++) {
        bool is_rows = axis == batch && job->left->ndim > 1;
        int64_t stride = axis < batch ? own[axis] : is_rows == is_left ? own[batch + !is_left] : 0;
        if (job->shape.extents[axis] != 1) {
            shape[region.ndim] = job->shape.extents[axis];
            strides[region.ndim++] = stride;
        }
    }
    shape[region.ndim] = job->depth;
    strides[region.ndim++] = own[batch + is_left];
    return ga_view(array, array->dtype, &region, view);
}

static ga_status multiply_and_sum(const product *job, const ga_array *left, const ga_array *right,
                                  ga_node **node) {
    ga_dtype wide = job->dtype == GA_FLOAT16 ? GA_FLOAT32 : job->dtype;
    bool logical = wide == GA_BOOL;
    ga_call call = {.device = left->device,
                    .op = logical ? GA_OP_LOGICAL_AND : GA_OP_MULTIPLY,
                    .dtype = wide,
                    .operands = {{.array = left, .dtype = wide}, {.array = right, .dtype = wide}}};
    ga_reduction sum = {.op = logical ? GA_OP_LOGICAL_OR : GA_OP_ADD,
                        .dtype = wide,
                        .axes = UINT64_C(1) << (left->ndim - 1)};
    ga_shape shape;
    GA_TRY(ga_call_shape(&call, &shape));
    GA_TRY(ga_call_node(&call, &shape, NULL, node));
    GA_TRY(ga_reduce_node(call.device, node, &sum));
    return wide == job->dtype ? GA_OK : ga_cast_node(node, job->dtype);
}

/* Publishes the sum, and puts the axes of extent 1 back. */
static ga_status publish_sum(const product *job, ga_node *node, ga_array **result) {
    const ga_array *inputs[] = {job->left, job->right};
    int itemsize = ga_itemsize(job->dtype);
    int64_t strides[GA_MAX_DIMS];
    ga_c_strides(node->ndim, node->shape, itemsize, strides);
    ga_array *sum = NULL;
    GA_TRY(ga_publish_reduction(job->left->device, node, strides, 2, inputs, &sum));
    ga_c_strides(job->shape.ndim, job->shape.extents, itemsize, strides);
    ga_region region = {job->shape.ndim, itemsize, 0, job->shape.extents, strides};
    ga_status status = ga_view(sum, job->dtype, &region, result);
    ga_array_destroy(sum);
    return status;
}

static ga_status record_fused(const product *job, ga_array **result) {
    ga_array *left = NULL;
    ga_array *right = NULL;
    ga_node *node = NULL;
    GA_TRY(ga_prepare_to_reduce(job->left));
    GA_TRY(ga_prepare_to_reduce(job->right));
    ga_status status = spread(job, job->left, true, &left);
    if (status == GA_OK) {
        status = spread(job, job->right, false, &right);
    }
    if (status == GA_OK) {
        status = multiply_and_sum(job, left, right, &node);
    }
    ga_array_destroy(left);
    ga_array_destroy(right);
    return status == GA_OK ? publish_sum(job, node, result) : status;
}

/* ---- By the library ---- */

/* Finds one stride that steps through the whole batch, in bytes. */
static bool find_batch_stride(const product *job, const int64_t *strides, int64_t *stride) {
    ga_region batch = {job->batch_ndim, 0, 0, job->shape.extents, strides};
    int64_t count = ga_shape_size(job->batch_ndim, job->shape.extents);
    return ga_reshape_strides(&batch, 1, &count, stride) && *stride >= 0;
}

/* False if the library cannot read the array as it lies. The address is left to the caller. */
static bool describe(const product *job, const ga_array *array, bool is_left, ga_matrix *matrix) {
    int64_t strides[GA_MAX_DIMS];
    matrix_strides(job, array, is_left, strides);
    if (array->dtype != job->dtype || !find_batch_stride(job, strides, &matrix->batch_stride)) {
        return false;
    }
    int itemsize = ga_itemsize(array->dtype);
    int64_t extents[] = {is_left ? job->rows : job->depth, is_left ? job->depth : job->columns};
    matrix->batch_stride /= itemsize;
    for (int slow = 0; slow < 2; slow++) {
        int fast = 1 - slow;
        matrix->transposed = slow == 1;
        matrix->leading =
            extents[slow] == 1 ? extents[fast] : strides[job->batch_ndim + slow] / itemsize;
        if ((extents[fast] == 1 || strides[job->batch_ndim + fast] == itemsize) &&
            matrix->leading >= extents[fast]) {
            return true;
        }
    }
    return false;
}

/* A copy in the product's dtype, in C order but for the right factor of bytes. A batch that is
 * partly broadcast is written out. */
static ga_status copy_for_library(const product *job, const ga_array *array, bool is_left,
                                  ga_array **copy) {
    int64_t shape[GA_MAX_DIMS];
    int64_t strides[GA_MAX_DIMS];
    matrix_strides(job, array, is_left, strides);
    int batch = job->batch_ndim;
    bool repeats_one =
        ga_distinct_size(&(ga_region){batch, 0, 0, job->shape.extents, strides}) == 1;
    for (int axis = 0; axis < batch; axis++) {
        shape[axis] = repeats_one ? 1 : job->shape.extents[axis];
    }
    shape[batch] = is_left ? job->rows : job->depth;
    shape[batch + 1] = is_left ? job->depth : job->columns;
    ga_region region = {batch + 2, ga_itemsize(array->dtype), array->offset, shape, strides};
    ga_array *view = NULL;
    GA_TRY(ga_check_shape(region.ndim, shape, ga_itemsize(job->dtype)));
    GA_TRY(ga_view(array, array->dtype, &region, &view));
    ga_c_strides(region.ndim, shape, ga_itemsize(job->dtype), strides);
    if (job->dtype == GA_INT8 && !is_left) {
        strides[batch] = 1;
        strides[batch + 1] = job->depth;
    }
    ga_call cast = ga_cast_call(&(ga_operand){.array = view, .dtype = job->dtype}, view->device);
    ga_shape whole;
    ga_status status = ga_call_shape(&cast, &whole);
    if (status == GA_OK) {
        status = job->is_on_host ? ga_apply_on_host(&cast, &whole, strides, copy)
                                 : ga_lazy_copy(view, job->dtype, strides, copy);
    }
    ga_array_destroy(view);
    return status;
}

static int64_t address_of(const product *job, const ga_array *array) {
    return job->is_on_host ? (intptr_t)ga_host_address(array)
                           : array->storage->buffer->address + array->offset;
}

/* Sets `*stored` to a new handle on the operand, or on a copy, that the library can read. */
static ga_status prepare(const product *job, bool is_left, ga_matrix *matrix, ga_array **stored) {
    const ga_array *array = is_left ? job->left : job->right;
    GA_TRY(job->is_on_host ? GA_OK : ga_check_use(array));
    if (describe(job, array, is_left, matrix)) {
        ga_region region = ga_array_region(array);
        GA_TRY(ga_view(array, array->dtype, &region, stored));
    } else {
        GA_TRY(copy_for_library(job, array, is_left, stored));
        (void)describe(job, *stored, is_left, matrix);
    }
    GA_TRY(job->is_on_host ? GA_OK : ga_store(*stored, GA_FOR_OPERAND));
    matrix->address = address_of(job, *stored);
    return GA_OK;
}

/* A stack of matrices times one matrix is one taller product. */
static void fold_batch(ga_product *call) {
    if (call->batch > 1 && call->right.batch_stride == 0 && !call->left.transposed &&
        call->left.batch_stride == call->rows * call->left.leading) {
        call->rows *= call->batch;
        call->batch = 1;
    }
}

/* A workspace that does not fit is done without. */
static ga_status submit_to_device(ga_device *device, ga_product *call) {
    const ga_backend *backend = device->backend;
    int64_t bytes = backend->product_workspace ? backend->product_workspace(device, call) : 0;
    ga_buffer *workspace = NULL;
    ga_status status = bytes > 0 ? ga_buffer_new(device, bytes, &workspace) : GA_OK;
    GA_TRY(status == GA_MEMORY_ERROR ? GA_OK : status);
    call->workspace = workspace != NULL ? workspace->address : 0;
    status = ga_submit(device, &(ga_task){GA_PRODUCT_TASK, GA_FOR_CALL, .product = call});
    if (workspace != NULL) {
        ga_buffer_release(workspace);
    }
    return status;
}

/* `arrays` receives the two operands and the result. */
static ga_status call_library(const product *job, ga_array **arrays) {
    ga_device *device = job->left->device;
    ga_blueprint blueprint = result_blueprint(job);
    ga_product call = {.dtype = job->dtype,
                       .batch = ga_shape_size(job->batch_ndim, job->shape.extents),
                       .rows = job->rows,
                       .columns = job->columns,
                       .depth = job->depth};
    GA_TRY(prepare(job, true, &call.left, &arrays[0]));
    GA_TRY(prepare(job, false, &call.right, &arrays[1]));
    GA_TRY(job->is_on_host ? ga_allocate_on_host(&blueprint, GA_DIRTY, &arrays[2])
                           : ga_allocate_array(&blueprint, &arrays[2]));
    call.result = address_of(job, arrays[2]);
    fold_batch(&call);
    return job->is_on_host
               ? ga_submit(device, &(ga_task){GA_PRODUCT_TASK, GA_FOR_SMALL_WORK, .product = &call})
               : submit_to_device(device, &call);
}

static ga_status run_library(const product *job, ga_array **result) {
    ga_array *arrays[3] = {0};
    ga_status status = call_library(job, arrays);
    ga_array_destroy(arrays[0]);
    ga_array_destroy(arrays[1]);
    if (status != GA_OK) {
        ga_array_destroy(arrays[2]);
        return status;
    }
    *result = arrays[2];
    return GA_OK;
}

ga_status ga_multiply_bytes(const ga_array *left, const ga_array *right, ga_array **result) {
    product job = {.left = left, .right = right, .dtype = GA_INT8, .result_dtype = GA_INT32};
    GA_TRY(measure(&job));
    GA_RETURN_ENTERED(left->device, run_library(&job, result));
}

/* A matrix such as exp(-(x[:, None] - y) ** 2) is stored only once it proves to be used again. */
static bool is_new_and_expanded(const ga_array *array) {
    const ga_storage *storage = array->storage;
    return storage->node != NULL && !storage->used && ga_node_is_expanded(storage->node);
}

static bool is_better_fused(const product *job, int64_t size) {
    if (!ga_is_inexact(job->dtype)) {
        return true;
    }
    bool is_small = size < ga_budgets.product_terms / job->depth;
    bool is_thin =
        job->depth <= SHORT_SIDE && (job->columns <= SHORT_SIDE || job->rows <= FEW_ROWS);
    if (!job->left->device->backend->prefers_library &&
        (is_small || is_thin || (job->rows == 1 && job->columns == 1))) {
        return true;
    }
    return (job->rows == 1 || job->columns == 1) &&
           (size <= SMALL_PRODUCT / job->depth || is_new_and_expanded(job->left) ||
            is_new_and_expanded(job->right));
}

/* The host's BLAS takes a matrix with a vector at the speed of its memory, and two much faster. */
static ga_status place(const product *job, int64_t size, ga_placement *work) {
    int64_t limit = GA_PRODUCT_ALLOWANCE * ga_budgets.small_size;
    bool has_blas = ga_is_inexact(job->dtype) && job->dtype != GA_FLOAT16;
    double term_time = !has_blas ? 0.8 : job->rows == 1 || job->columns == 1 ? 0.22 : 0.04;
    double terms = (double)size * (double)job->depth;
    *work = (ga_placement){job->left->device,
                           size <= ga_budgets.small_size && ga_array_size(job->left) <= limit &&
                               ga_array_size(job->right) <= limit && terms <= 16.0 * (double)limit,
                           terms * term_time * (ga_is_complex(job->dtype) ? 4 : 1),
                           job->shape.ndim == 0 ? GA_WAIT_TIME : GA_LAUNCH_TIME,
                           .count = 2,
                           .arrays = {job->left, job->right}};
    return ga_place(work);
}

/* Makes nothing of a product of bytes, which is composed from the engine's calls. */
static ga_status multiply(product *job, int64_t size, ga_placement *work, ga_array **result) {
    GA_TRY(place(job, size, work));
    job->is_on_host = work->is_on_host;
    if (!job->is_on_host && ga_suits_byte_product(job->left, job->right, job->dtype)) {
        return GA_OK;
    }
    return !job->is_on_host && is_better_fused(job, size) ? record_fused(job, result)
                                                          : run_library(job, result);
}

ga_status ga_matmul(const ga_array *left, const ga_array *right, ga_dtype dtype,
                    ga_array **result) {
    product job = {.left = left, .right = right, .dtype = dtype, .result_dtype = dtype};
    GA_TRY(measure(&job));
    int64_t size = ga_shape_size(job.shape.ndim, job.shape.extents);
    if (size == 0 || job.depth == 0) {
        ga_blueprint blueprint = result_blueprint(&job);
        return ga_full(&blueprint, ga_scalar_zero(), result);
    }
    ga_placement work;
    ga_array *made = NULL;
    GA_TRY(ga_device_enter(left->device));
    ga_status status = multiply(&job, size, &work, &made);
    ga_device_leave(left->device);
    GA_TRY(status == GA_OK && made == NULL ? ga_byte_product(left, right, dtype, &made) : status);
    ga_note_result(&work, made);
    *result = made;
    return GA_OK;
}
