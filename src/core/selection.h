/* Selections: pending values of `x[mask]`, which leave the elements where they are.
 *
 * Work on a selection is done on all of its source, and then selected again, reduced under the mask
 * or written back under it. Any other use *compacts* it.
 *
 * None of that needs its length, so it starts *uncounted*. Such an array may be passed only to
 * ga_apply, ga_apply_into, ga_reduce and the functions here.
 *
 * As in engine.h, each function enters the device by itself; one that has `is_done` or a result
 * leaves it false or NULL if it does not apply. */
#ifndef GA_CORE_SELECTION_H
#define GA_CORE_SELECTION_H

#include "core/engine.h"

/* Only a hint, unless the device is entered. It takes NULL. */
bool ga_is_selection(const ga_array *array);

/* Makes an array counted, which waits. */
ga_status ga_settle_length(const ga_array *array);

/* The same, for a caller that cannot fail. It is deaf to Ctrl-C, and if it fails, so has the
 * device: nothing is then computed from the bound. */
ga_status ga_insist_on_length(const ga_array *array);

/* Whether the number of a mask's true elements is known without a wait. */
bool ga_recall_count(const ga_array *mask, int64_t *count);

/* array[mask], for a mask of the array's leading axes, unless it is small, or picks few long rows.
 */
ga_status ga_select(const ga_array *array, const ga_array *mask, ga_array **result);

/* array[mask] = selection */
ga_status ga_put_selection(const ga_array *array, const ga_array *mask, const ga_array *selection,
                           bool *is_done);

/* Records NumPy's mean of a vector of bools, integers, float32 or float64. */
ga_status ga_mean_of_selection(const ga_array *vector, ga_array **result);

/* For the core: the engine's calls, where they meet a selection. Unless they apply, all its arrays
 * are counted afterwards. */
ga_status ga_apply_to_selections(const ga_call *call, ga_array **result);
ga_status ga_update_selection(const ga_call *call, const ga_array *destination, bool *is_done);
ga_status ga_reduce_selection(const ga_array *array, const ga_reduction *reduction,
                              ga_array **result);

static inline bool ga_has_selection(const ga_call *call) {
    bool has = false;
    for (int i = 0; i < ga_ops[call->op].operands; i++) {
        has = has || ga_is_selection(call->operands[i].array);
    }
    return has;
}

#endif
