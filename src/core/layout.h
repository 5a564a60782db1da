/* Arithmetic on shapes and strides. Strides count bytes. */
#ifndef GA_CORE_LAYOUT_H
#define GA_CORE_LAYOUT_H

#include <stdbool.h>
#include <stdint.h>

#include "base/integers.h"
#include "base/status.h"

#define GA_MAX_DIMS 64

typedef struct {
    int ndim;
    int64_t extents[GA_MAX_DIMS];
} ga_shape;

/* A strided set of elements within one buffer. It borrows both arrays. */
typedef struct {
    int ndim;
    int itemsize;
    int64_t offset;
    const int64_t *shape;
    const int64_t *strides;
} ga_region;

/* A shape as NumPy prints it in errors, such as "(2,3)". */
typedef struct {
    char text[GA_MAX_DIMS * 21 + 4];
} ga_shape_text;

ga_shape_text ga_format_shape(int ndim, const int64_t *shape);

/* The element count of a shape that ga_check_shape has passed. */
static inline int64_t ga_shape_size(int ndim, const int64_t *shape) {
    int64_t size = 1;
    for (int axis = 0; axis < ndim; axis++) {
        size *= shape[axis];
    }
    return size;
}

static inline bool ga_same_values(int count, const int64_t *first, const int64_t *second) {
    for (int i = 0; i < count; i++) {
        if (first[i] != second[i]) {
            return false;
        }
    }
    return true;
}

/* Refuses negative extents, and byte counts that overflow. */
ga_status ga_check_shape(int ndim, const int64_t *shape, int itemsize);

/* Grows `shape` by broadcasting another into it. False if the two do not agree. */
bool ga_broadcast_into(ga_shape *shape, int ndim, const int64_t *other);

/* Whether `from` broadcasts to exactly `to`. */
bool ga_broadcasts_to(int from_ndim, const int64_t *from, int to_ndim, const int64_t *to);

/* Gap-free strides in C order, in Fortran order, and in the order nearest to that of some regions
 * broadcast to the shape: NumPy's "K". */
void ga_c_strides(int ndim, const int64_t *shape, int itemsize, int64_t *strides);
void ga_fortran_strides(int ndim, const int64_t *shape, int itemsize, int64_t *strides);
void ga_strides_like(int ndim, const int64_t *shape, int itemsize, int count,
                     const ga_region *models, int64_t *strides);

/* A region's stride along an axis of the `ndim`-dimensional shape that it is broadcast to. */
int64_t ga_broadcast_stride(const ga_region *region, int ndim, int axis);

/* Whether a region has these strides, wherever they matter. */
bool ga_has_strides(const ga_region *region, const int64_t *strides);

bool ga_is_c_contiguous(const ga_region *region);
bool ga_is_fortran_contiguous(const ga_region *region);

/* Whether the elements fill one run of memory from `offset`, once each, in any order of axes. */
bool ga_is_dense(const ga_region *region);

/* The element count, without the repeats that zero strides make. */
int64_t ga_distinct_size(const ga_region *region);

/* The first byte of a non-empty region, and the one after its last. */
void ga_region_bounds(const ga_region *region, int64_t *low, int64_t *high);

/* Finds strides that show a region in a new shape of equal size, in C order. False if none do. */
bool ga_reshape_strides(const ga_region *region, int ndim, const int64_t *shape, int64_t *strides);

/* False only if the two regions surely share no byte. */
bool ga_may_overlap(const ga_region *first, const ga_region *second);

#endif
