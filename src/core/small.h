/* Small work, which runs at once on host copies. All of it needs the device entered. */
#ifndef GA_CORE_SMALL_H
#define GA_CORE_SMALL_H

#include "core/host_copy.h"
#include "core/placement.h"

/* ---- placement.c ---- */

/* Decides where work runs. If that is the host, its arrays are all there afterwards. May yield. */
ga_status ga_place(ga_placement *work);

/* The program has read a value of this storage. */
void ga_note_look(const ga_storage *storage);

/* ---- create.c ---- */

/* Whether a new array has at most this many elements, and may do without a buffer. */
bool ga_is_born_on_host(const ga_blueprint *blueprint, int64_t limit);

/* ga_host_array for any blueprint. */
ga_status ga_allocate_on_host(const ga_blueprint *blueprint, ga_page_state state,
                              ga_array **result);

/* ---- small.c: the arrays must miss nothing ---- */

/* Places a call over a shape that is not empty. `destination` may be NULL. */
ga_status ga_place_call(const ga_call *call, const ga_shape *shape, const ga_array *destination,
                        ga_placement *work);

/* Into a new array with these strides, or into an old one that the call broadcasts to. */
ga_status ga_apply_on_host(const ga_call *call, const ga_shape *shape, const int64_t *strides,
                           ga_array **result);
ga_status ga_write_on_host(const ga_call *call, const ga_array *destination);

/* In the dtype `wide`, into a new array. */
ga_status ga_reduce_on_host(const ga_array *array, const ga_reduction *reduction, ga_dtype wide,
                            const ga_array *result);

/* Copies to memory of the array's shape and dtype. */
ga_status ga_copy_from_host(const ga_array *array, void *memory, const int64_t *strides);

/* Fills the host copy of a pending constant or range. */
ga_status ga_write_out_formula(ga_device *device, const ga_storage *storage);

#endif
