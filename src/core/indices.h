/* Checking index arrays, and settling which of their repeats stay. What is learnt of a whole array
 * is kept until it changes. As in engine.h, each function enters the device by itself, and may be
 * repeated. */
#ifndef GA_CORE_INDICES_H
#define GA_CORE_INDICES_H

#include "core/engine.h"

/* An integer array for each of some axes. */
typedef struct {
    int count;
    ga_array *arrays[GA_MAX_DIMS];
    int64_t extents[GA_MAX_DIMS];
} ga_indices;

void ga_release_indices(ga_indices *indices);

/* The positions that indices mean, counting from either end; none if one misses its axis. All
 * together cost at most one wait. */
ga_status ga_find_positions(const ga_indices *indices, ga_indices *positions);

/* Records flat positions in C order, from those for each axis. */
ga_status ga_ravel_positions(const ga_indices *positions, ga_array **result);

/* Records an int64 product on the device, where a gather or a scatter will need it, even if the
 * array is on the host. Takes nothing over, and is NULL after a failure. */
ga_array *ga_scaled_on_device(const ga_array *array, int64_t factor);

/* Settles the repeats among positions, if that takes no work on the device. `winners` is then true
 * where a position is not repeated later in C order, or NULL if none is repeated. */
ga_status ga_settle_repeats(const ga_indices *positions, bool *is_settled, ga_array **winners);

/* Follows where that could not, with the winners. The second time that it meets the same positions,
 * it waits to learn whether they are distinct. */
ga_status ga_learn_from_winners(const ga_indices *positions, const ga_array *winners);

#endif
