/* Writing expressions of arrays in C. Each of these takes over the arrays that it is given, so that
 * no intermediate stays held, and returns a new one; or NULL after a failure, or if given NULL. */
#ifndef GA_CORE_COMPOSE_H
#define GA_CORE_COMPOSE_H

#include "core/engine.h"

/* Another handle, which is how to pass an array without giving it up. These two take none over. */
ga_array *ga_again(const ga_array *array);
ga_array *ga_viewed(const ga_array *array, const ga_region *region);

/* The int64 numbers from `start` on, in C order. */
ga_array *ga_numbered(ga_device *device, int ndim, const int64_t *shape, int64_t start);

/* An integer everywhere. */
ga_array *ga_filled(ga_device *device, ga_dtype dtype, int ndim, const int64_t *shape,
                    int64_t value);

ga_array *ga_cast(ga_array *array, ga_dtype dtype);

/* An op in the dtype of its first operand, which must be an integer if the second is a number. */
ga_array *ga_combine(ga_op op, ga_array *left, ga_array *right);
ga_array *ga_combine_number(ga_op op, ga_array *left, int64_t right);

ga_array *ga_choose(ga_array *mask, ga_array *chosen, ga_array *otherwise);

/* A reduction in the array's own dtype. */
ga_array *ga_fold(ga_op op, ga_array *array, uint64_t axes);

/* Waits for an array with no axes: an int64, or a narrower integer or bool that is not negative. */
ga_status ga_read_number(ga_array *array, int64_t *number);

/* Hands an array to the caller, unless the status is a failure or the array is NULL. */
ga_status ga_deliver(ga_status status, ga_array *array, ga_array **result);

#endif
