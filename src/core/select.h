/* Selecting by masks and by index arrays. *Positions* are int64 indices from 0 up to their axis's
 * length. As in engine.h, each function enters the device by itself, and may be repeated. */
#ifndef GA_CORE_SELECT_H
#define GA_CORE_SELECT_H

#include "core/engine.h"

/* The positions at which a vector of bools is true. Waits for their count. */
ga_status ga_find_true(const ga_array *mask, ga_array **result);

/* Where a position is not repeated later in C order, by a table of `extent` entries. */
ga_status ga_find_last(const ga_array *positions, int64_t extent, ga_array **result);

/* Records array[positions], in C order. */
ga_status ga_take_rows(const ga_array *array, const ga_array *positions, ga_array **result);

/* array[positions] = values, wherever `winners`, of the positions' shape, is true or is NULL. */
ga_status ga_put_rows(const ga_array *array, const ga_array *positions, const ga_array *winners,
                      const ga_array *values);

/* ga_scatter by an atomic op, which is spread over copies of a small, dense destination. */
ga_status ga_scatter_atomically(ga_op op, const ga_array *destination, const ga_array *offsets,
                                const ga_array *values);

/* The arrays of a back end's `compact`, all contiguous. The result has room for the source's
 * elements at which the mask is true; or, unless the call's number is 0, for their positions. */
enum {
    GA_COMPACT_MASK,
    GA_COMPACT_SOURCE,
    GA_COMPACT_RESULT,
    GA_COMPACT_ARRAYS
};

/* A shorter mask is not worth a wait for the compiler. */
static inline bool ga_suits_compactor(const ga_device *device, int64_t length) {
    return device->backend->compact != NULL && length >= 1 << 16;
}

#endif
