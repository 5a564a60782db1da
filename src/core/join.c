/* Joining arrays. A few pieces are patches on a pending value, and copy nothing. Of many, each is
 * one write, with its expression fused in. */
#include "core/compose.h"
#include "core/graph.h"

#include <string.h>

#define MOST_LAZY_PIECES 16

/* This many single elements are written by one launch. Every group is full, so all share a kernel.
 */
#define GROUP 16

/* Writes the stretch from `start` on. */
static ga_status write_piece(const ga_array *whole, int axis, int64_t start,
                             const ga_operand *piece) {
    int64_t shape[GA_MAX_DIMS];
    int64_t strides[GA_MAX_DIMS];
    bool is_layer = piece->array->ndim < whole->ndim;
    ga_region region = {0, ga_itemsize(whole->dtype), whole->offset + start * whole->strides[axis],
                        shape, strides};
    for (int own = 0; own < whole->ndim; own++) {
        if (own != axis || !is_layer) {
            shape[region.ndim] = own == axis ? piece->array->shape[axis] : whole->shape[own];
            strides[region.ndim++] = whole->strides[own];
        }
    }
    ga_array *view = ga_viewed(whole, &region);
    ga_status status = view == NULL ? ga_failure() : ga_assign(view, piece);
    ga_array_release(view);
    return status;
}

static ga_status write_group(const ga_array *whole, int64_t start, const ga_array *const *pieces) {
    const int64_t count = GROUP;
    ga_array *values = ga_again(pieces[start]);
    for (int i = 1; i < GROUP && values != NULL; i++) {
        ga_array *is_before =
            ga_combine_number(GA_OP_LESS, ga_numbered(whole->device, 1, &count, -i), 0);
        values = ga_choose(is_before, values, ga_again(pieces[start + i]));
    }
    ga_operand group = {values, whole->dtype, .temporary = true};
    ga_status status = values == NULL ? ga_failure() : write_piece(whole, 0, start, &group);
    ga_array_release(values);
    return status;
}

/* A piece that lies in the whole must see the earlier ones written. */
static bool suits_groups(const ga_array *whole, int64_t count, const ga_array *const *pieces) {
    bool suits = whole->ndim == 1 && count >= GROUP;
    for (int64_t i = 0; suits && i < count; i++) {
        suits = ga_array_size(pieces[i]) == 1 && pieces[i]->dtype == whole->dtype &&
                ga_memory_of(pieces[i]).space != ga_memory_of(whole).space;
    }
    return suits;
}

ga_status ga_join(const ga_array *whole, int axis, int64_t count, const ga_array *const *pieces,
                  int64_t *done) {
    if (suits_groups(whole, count, pieces)) {
        for (int64_t start = 0; start < count; start += GROUP) {
            GA_TRY(write_group(whole, ga_smaller(start, count - GROUP), pieces));
        }
        return GA_OK;
    }
    for (int64_t i = 0, start = 0; i < count; i++) {
        if (i == *done) {
            GA_TRY(write_piece(whole, axis, start,
                               &(ga_operand){pieces[i], whole->dtype, .temporary = false}));
            (*done)++;
        }
        start += pieces[i]->ndim < whole->ndim ? 1 : pieces[i]->shape[axis];
    }
    return GA_OK;
}

/* Replaces `*joined` with itself under a piece that starts at `start`. */
static ga_status add_patch(const ga_array *whole, int axis, int64_t start, const ga_array *piece,
                           ga_node **joined) {
    ga_span window[GA_MAX_PATCH_DIMS];
    for (int own = whole->ndim - 1, value_axis = 0; own >= 0; own--) {
        bool is_lacking = own == axis && piece->ndim < whole->ndim;
        int64_t count = is_lacking ? 1 : piece->shape[piece->ndim - 1 - value_axis];
        window[own] =
            (ga_span){own == axis ? start : 0, 1, count, count > 1 ? value_axis : -1, false};
        value_axis += !is_lacking;
    }
    ga_node *value = NULL;
    GA_TRY(ga_read(piece, whole->dtype, &value));
    if ((*joined)->kind == GA_PATCH) {
        (*joined)->is_covered = true;
    }
    *joined = ga_node_new_patch(whole->storage, window, *joined, value);
    return *joined == NULL ? GA_MEMORY_ERROR : GA_OK;
}

/* `whole` is a new constant. A reduction could not be fused into its parts. */
static ga_status patch_pieces(const ga_array *whole, int axis, int64_t count,
                              const ga_array *const *pieces, bool *is_done) {
    GA_TRY(ga_limit_new_orphans(whole->device));
    /* One piece may compute what another would have fused. */
    for (int64_t i = 0; i < count; i++) {
        GA_TRY(ga_check_use(pieces[i]));
        GA_TRY(ga_array_size(pieces[i]) > 0 ? ga_prepare_read(pieces[i]) : GA_OK);
    }
    ga_node *joined = ga_read_frame(whole->storage);
    ga_status status = GA_OK;
    for (int64_t i = 0, start = 0; i < count && status == GA_OK; i++) {
        if (ga_array_size(pieces[i]) > 0) {
            status = add_patch(whole, axis, start, pieces[i], &joined);
            start += pieces[i]->ndim < whole->ndim ? 1 : pieces[i]->shape[axis];
        }
    }
    if (status == GA_OK && joined->reduction_depth == 0) {
        status = ga_try_to_admit(whole->device, joined, is_done);
    }
    if (status == GA_OK && *is_done) {
        ga_storage_set_node(whole->storage, joined);
    } else {
        ga_node_release(joined);
    }
    return status;
}

static ga_status join_lazily(const ga_array *whole, int axis, int64_t count,
                             const ga_array *const *pieces, bool *is_done) {
    GA_RETURN_ENTERED(whole->device, patch_pieces(whole, axis, count, pieces, is_done));
}

static bool may_be_lazy(const ga_blueprint *blueprint, int64_t count,
                        const ga_array *const *pieces) {
    bool may = ga_budgets.fusion && count <= MOST_LAZY_PIECES &&
               blueprint->ndim <= GA_MAX_PATCH_DIMS &&
               ga_shape_size(blueprint->ndim, blueprint->shape) > ga_budgets.small_size;
    for (int64_t i = 0; may && i < count; i++) {
        may = !pieces[i]->storage->shared;
    }
    return may;
}

ga_status ga_joined(const ga_blueprint *blueprint, int axis, int64_t count,
                    const ga_array *const *pieces, ga_array **result) {
    ga_array *whole = NULL;
    if (may_be_lazy(blueprint, count, pieces)) {
        bool is_done = false;
        GA_TRY(ga_full(blueprint, ga_scalar_zero(), &whole));
        ga_status status = join_lazily(whole, axis, count, pieces, &is_done);
        if (status != GA_OK || is_done) {
            return ga_deliver(status, whole, result);
        }
        ga_array_release(whole);
    }
    GA_TRY(ga_empty(blueprint, &whole));
    return ga_deliver(ga_join(whole, axis, count, pieces, &(int64_t){0}), whole, result);
}

static ga_array *stretch(const ga_array *array, int axis, int64_t start, int64_t length) {
    int64_t shape[GA_MAX_DIMS];
    memcpy(shape, array->shape, sizeof *shape * (size_t)array->ndim);
    shape[axis] = length;
    return ga_viewed(array, &(ga_region){array->ndim, ga_itemsize(array->dtype),
                                         array->offset + start * array->strides[axis], shape,
                                         array->strides});
}

ga_status ga_roll(const ga_array *array, int axis, int64_t shift, ga_array **result) {
    int64_t kept = array->shape[axis] - shift;
    int64_t strides[GA_MAX_DIMS];
    ga_region model = ga_array_region(array);
    ga_strides_like(model.ndim, model.shape, model.itemsize, 1, &model, strides);
    ga_array *pieces[] = {stretch(array, axis, kept, shift), stretch(array, axis, 0, kept)};
    ga_blueprint blueprint = {array->device, array->dtype, array->ndim, array->shape, strides};
    ga_status status =
        pieces[0] == NULL || pieces[1] == NULL
            ? ga_failure()
            : ga_joined(&blueprint, axis, 2, (const ga_array *const *)pieces, result);
    ga_array_release(pieces[0]);
    ga_array_release(pieces[1]);
    return status;
}
