/* Joining arrays. Each piece is one write, with its expression fused in. */
#include "core/compose.h"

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
