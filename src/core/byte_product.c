/* Exact integer matrix products, from a library's products of signed bytes.
 *
 * An integer is a sum of limbs, a_i * 256^i, with each a_i from -128 to 127. Modulo the width of
 * the result only the pairs with i + j below the number of limbs matter. With one operand's limbs
 * side by side in rising order and the other's in falling order, all pairs of one weight make a
 * single product, over a longer depth. */
#include "core/matmul.h"

/* Tensor cores want every extent to be a multiple of this. */
#define ALIGNMENT 16

/* A sum of this many products of two limbs, each 2^14 at most, fits in an int32. */
#define MAX_TERMS ((1 << 17) - ALIGNMENT)

/* Adding it, and then flipping the same bits, turns each byte of an integer into its limb. */
#define LIMB_BIAS UINT64_C(0x8080808080808080)

/* Below these sizes, splitting the operands costs more than it saves. */
#define MIN_EXTENT 32
#define MIN_PRODUCTS (1 << 24)

typedef struct {
    ga_device *device;
    ga_dtype dtype;
    ga_dtype word; /* unsigned, and at least as wide as the dtype and an int32 */
    int limbs;
    int64_t start; /* of the part of the depth in hand */
    int64_t depth;
} splitting;

bool ga_suits_byte_product(const ga_array *left, const ga_array *right, ga_dtype dtype) {
    if (!left->device->multiplies_bytes || ga_is_inexact(dtype) || left->ndim < 2 ||
        right->ndim < 2 || left->ndim == GA_MAX_DIMS || right->ndim == GA_MAX_DIMS) {
        return false;
    }
    int64_t rows = left->shape[left->ndim - 2];
    int64_t depth = left->shape[left->ndim - 1];
    int64_t columns = right->shape[right->ndim - 1];
    return rows >= MIN_EXTENT && depth >= MIN_EXTENT && columns >= MIN_EXTENT &&
           rows * columns >= MIN_PRODUCTS / depth;
}

static int64_t aligned(int64_t extent) {
    return ga_round_up(extent, ALIGNMENT);
}

/* A view under construction. */
typedef struct {
    ga_region region;
    int64_t shape[GA_MAX_DIMS];
    int64_t strides[GA_MAX_DIMS];
} draft;

static void start_draft(const ga_array *array, draft *view) {
    view->region = ga_array_region(array);
    for (int axis = 0; axis < array->ndim; axis++) {
        view->shape[axis] = array->shape[axis];
        view->strides[axis] = array->strides[axis];
    }
    view->region.shape = view->shape;
    view->region.strides = view->strides;
}

/* Axes count from the end: 1 is the last. */
static void narrow(draft *view, int from_end, int64_t start, int64_t extent) {
    int axis = view->region.ndim - from_end;
    view->region.offset += start * view->strides[axis];
    view->shape[axis] = extent;
}

static void swap_last_axes(draft *view) {
    int last = view->region.ndim - 1;
    int64_t extent = view->shape[last];
    int64_t stride = view->strides[last];
    view->shape[last] = view->shape[last - 1];
    view->strides[last] = view->strides[last - 1];
    view->shape[last - 1] = extent;
    view->strides[last - 1] = stride;
}

static void insert_before_last_axis(draft *view, int64_t extent, int64_t stride) {
    int last = view->region.ndim++;
    view->shape[last] = extent;
    view->strides[last] = stride;
    swap_last_axes(view);
}

/* Each replaces `*array` with a new one, or with NULL on failure, and releases the old one. */

static ga_status replace(ga_array **array, ga_status status, ga_array *const *made) {
    ga_array_release(*array);
    *array = status == GA_OK ? *made : NULL;
    return status;
}

static ga_status become_view(ga_array **array, const draft *view) {
    ga_array *made = NULL;
    return replace(array, ga_view(*array, (*array)->dtype, &view->region, &made), &made);
}

static ga_status become_copy(ga_array **array, ga_dtype dtype) {
    int64_t strides[GA_MAX_DIMS];
    ga_c_strides((*array)->ndim, (*array)->shape, ga_itemsize(dtype), strides);
    ga_array *made = NULL;
    return replace(array, ga_copy(*array, dtype, strides, &made), &made);
}

static ga_status combine(const splitting *job, ga_array **array, ga_op op, const ga_array *other,
                         uint64_t number) {
    ga_call call = {job->device,
                    op,
                    job->word,
                    {{.array = *array, .dtype = job->word},
                     {.array = other, .dtype = job->word, .scalar = {{number, 0}}}}};
    ga_array *made = NULL;
    return replace(array, ga_apply(&call, &made), &made);
}

/* Turns (..., vectors, depth) into (..., vectors, limbs, depth), with each limb in a low byte. */
static ga_status expose_limbs(const splitting *job, bool falling, ga_array **array) {
    GA_TRY(combine(job, array, GA_OP_ADD, NULL, LIMB_BIAS));
    GA_TRY(combine(job, array, GA_OP_BITWISE_XOR, NULL, LIMB_BIAS));
    /* Each word is read once a limb, so any transposing is done first. */
    GA_TRY(become_copy(array, job->word));
    draft view;
    start_draft(*array, &view);
    insert_before_last_axis(&view, 1, 0);
    GA_TRY(become_view(array, &view));
    int64_t shape[] = {job->limbs, 1};
    int64_t steps[] = {falling ? -8 : 8, 0};
    ga_array *shifts = NULL;
    GA_TRY(ga_positions(&(ga_blueprint){job->device, GA_INT64, 2, shape, NULL},
                        falling ? 8 * (job->limbs - 1) : 0, steps, &shifts));
    ga_status status = combine(job, array, GA_OP_RIGHT_SHIFT, shifts, 0);
    ga_array_release(shifts);
    return status;
}

/* Writes limbs into a new int8 array of shape (..., vectors, limbs * depth), padded with zeros. */
static ga_status pack_limbs(const splitting *job, const ga_array *limbs, ga_array **packed) {
    draft view;
    start_draft(limbs, &view);
    int ndim = limbs->ndim - 1;
    int64_t vectors = view.shape[ndim - 2];
    view.shape[ndim - 2] = aligned(vectors);
    view.shape[ndim - 1] = job->limbs * aligned(job->depth);
    ga_blueprint blueprint = {job->device, GA_INT8, ndim, view.shape, NULL};
    GA_TRY(ga_full(&blueprint, ga_scalar_zero(), packed));
    start_draft(*packed, &view);
    narrow(&view, 2, 0, vectors);
    narrow(&view, 1, 0, job->depth);
    insert_before_last_axis(&view, job->limbs, aligned(job->depth));
    ga_array *filled = NULL;
    GA_TRY(ga_view(*packed, GA_INT8, &view.region, &filled));
    ga_status status = ga_assign(filled, &(ga_operand){limbs, GA_INT8, .temporary = true});
    ga_array_release(filled);
    return status;
}

/* Sets `*packed` even on failure. */
static ga_status split(const splitting *job, const ga_array *operand, bool is_right,
                       ga_array **packed) {
    draft view;
    start_draft(operand, &view);
    if (is_right) {
        swap_last_axes(&view);
    }
    narrow(&view, 1, job->start, job->depth);
    ga_array *limbs = NULL;
    GA_TRY(ga_view(operand, operand->dtype, &view.region, &limbs));
    ga_status status = operand->dtype == job->dtype ? GA_OK : become_copy(&limbs, job->dtype);
    if (status == GA_OK) {
        status = expose_limbs(job, is_right, &limbs);
    }
    if (status == GA_OK) {
        status = pack_limbs(job, limbs, packed);
    }
    ga_array_release(limbs);
    return status;
}

/* The sum of the products of all pairs of limbs with i + j = weight. */
static ga_status multiply_limbs(const splitting *job, ga_array *const *packed, int weight,
                                ga_array **sum) {
    int64_t limb_depth = aligned(job->depth);
    draft views[2];
    start_draft(packed[0], &views[0]);
    start_draft(packed[1], &views[1]);
    narrow(&views[0], 1, 0, (weight + 1) * limb_depth);
    narrow(&views[1], 1, (job->limbs - 1 - weight) * limb_depth, (weight + 1) * limb_depth);
    swap_last_axes(&views[1]);
    ga_array *factors[2] = {NULL, NULL};
    ga_status status = GA_OK;
    for (int i = 0; i < 2 && status == GA_OK; i++) {
        status = ga_view(packed[i], GA_INT8, &views[i].region, &factors[i]);
    }
    if (status == GA_OK) {
        status = ga_multiply_bytes(factors[0], factors[1], sum);
    }
    ga_array_release(factors[0]);
    ga_array_release(factors[1]);
    return status;
}

static ga_status add_weight(const splitting *job, ga_array *const *packed, int weight,
                            ga_array **total) {
    ga_array *sum = NULL;
    GA_TRY(multiply_limbs(job, packed, weight, &sum));
    GA_TRY(combine(job, &sum, GA_OP_LEFT_SHIFT, NULL, (uint64_t)8 * weight));
    if (*total != NULL) {
        ga_op op = job->dtype == GA_BOOL ? GA_OP_BITWISE_OR : GA_OP_ADD;
        GA_TRY(combine(job, &sum, op, *total, 0));
    }
    return replace(total, GA_OK, &sum);
}

static ga_status add_part(const splitting *job, const ga_array *left, const ga_array *right,
                          ga_array **total) {
    ga_array *packed[2] = {NULL, NULL};
    ga_status status = split(job, left, false, &packed[0]);
    if (status == GA_OK) {
        status = split(job, right, true, &packed[1]);
    }
    if (status == GA_OK) {
        status = add_weight(job, packed, 0, total);
    }
    for (int weight = 1; status == GA_OK && weight < job->limbs; weight++) {
        status = add_weight(job, packed, weight, total);
    }
    ga_array_release(packed[0]);
    ga_array_release(packed[1]);
    return status;
}

static ga_status sum_parts(const ga_array *left, const ga_array *right, ga_dtype dtype,
                           ga_array **total) {
    splitting job = {left->device, dtype, ga_itemsize(dtype) == 8 ? GA_UINT64 : GA_UINT32,
                     .limbs = ga_itemsize(dtype)};
    int64_t depth = left->shape[left->ndim - 1];
    int64_t longest = (int64_t)MAX_TERMS / job.limbs / ALIGNMENT * ALIGNMENT;
    do {
        job.depth = depth - job.start < longest ? depth - job.start : longest;
        GA_TRY(add_part(&job, left, right, total));
        job.start += job.depth;
    } while (job.start < depth);
    draft view;
    start_draft(*total, &view);
    narrow(&view, 2, 0, left->shape[left->ndim - 2]);
    narrow(&view, 1, 0, right->shape[right->ndim - 1]);
    GA_TRY(become_view(total, &view));
    GA_TRY(become_copy(total, dtype));
    /* Left pending, it would keep several times its own size alive. */
    return ga_evaluate(*total);
}

ga_status ga_byte_product(const ga_array *left, const ga_array *right, ga_dtype dtype,
                          ga_array **result) {
    ga_array *total = NULL;
    ga_status status = sum_parts(left, right, dtype, &total);
    if (status != GA_OK) {
        ga_array_release(total);
        return status;
    }
    *result = total;
    return GA_OK;
}
