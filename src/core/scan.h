/* A scan, as a back end receives it: a routine's call with these arrays, whose numbers hold its
 * shape.
 *
 * The arrays are dense and laid out alike, and are seen as a matrix that is scanned down its
 * columns. The axes that lie inside the scanned one make the columns, and the others the rows, so a
 * fold begins anew every `length` rows; and, if it is segmented, wherever a bool of the starts is
 * true. */
#ifndef GA_CORE_SCAN_H
#define GA_CORE_SCAN_H

#include <string.h>

#include "core/routine.h"

enum {
    GA_SCAN_SOURCE,
    GA_SCAN_STARTS,
    GA_SCAN_RESULT,
    GA_SCAN_ARRAYS
};

typedef struct {
    ga_op op;
    ga_dtype source; /* casts safely to the result's */
    ga_dtype result;
    bool is_segmented;
    int64_t rows;
    int64_t columns;
    int64_t length; /* above 1 */
} ga_scan_shape;

static inline ga_scan_shape ga_scan_shape_of(const ga_routine_call *call) {
    ga_scan_shape shape;
    memcpy(&shape, call->numbers, sizeof shape);
    return shape;
}

#endif
