/* A B-spline's values at other points than its grid's. Every rounding is SciPy's: the last bit
 * decides whether a point is inside, which element is nearest, and which way an integer goes. */
#ifndef GA_KERNELS_RESAMPLING_CUH
#define GA_KERNELS_RESAMPLING_CUH

#include "borders.cuh"
#include "template_call.h"

namespace ga::resampling {

using namespace borders;

/* Where the coordinates of a result come from. As in gpuarr/scipy/ndimage/_resampling.py. */
enum Mapping {
    LISTED, /* an array, with a row for each axis */
    AFFINE, /* for each axis: an offset, and a factor for each of the result's indices */
    SCALED  /* for each axis: (index + a) * b + c */
};

/* A coordinate may be folded by one mode, and the elements around it extended by another. */
struct Edges {
    int mode;
    int tap_mode;
};

constexpr float64 NOWHERE = -1; /* a folded coordinate lies above this, or gives the constant */

/* What stands for a coordinate beyond the first or last element. */
__device__ __noinline__ inline float64 folded(float64 x, float64 length, Edges edges) {
    if (edges.mode == CONSTANT || x != x) {
        return NOWHERE;
    }
    if (length == 1) {
        return 0;
    }
    const bool shares_ends = edges.tap_mode == MIRROR;
    const float64 period = (edges.mode == WRAP ? 1 : 2) * (length - shares_ends);
    if (edges.mode == WRAP && x < 0) {
        return x + period * (trunc((shares_ends ? -x : -1 - x) / period) + 1);
    }
    const float64 rest = x == -period ? x : x - period * trunc(x / period);
    if (x > 0) {
        return edges.mode == WRAP || rest < length ? rest : period - rest - !shares_ends;
    }
    if (shares_ends) {
        return rest <= 1 - length ? rest + period : -rest;
    }
    return rest < -length ? rest + period : (rest > -1e-15 ? 1e-15 : -rest) - 1;
}

/* The element so many steps from a knot, or -1 for the constant. A knot that no integer holds lies
 * before the start, as it does to SciPy on x86-64. */
__device__ __noinline__ inline int64 tap_near(float64 knot, int steps, int64 length, Edges edges) {
    const int64 index = (int64)(fabs(knot) < 0x1p63 ? fmax(knot, -0x1p62) : -0x1p62);
    return extended(index + steps, length, edges.tap_mode);
}

/* The B-spline of an order, at a distance within its central piece or its second one. */
template <int ORDER>
GA_INLINE float64 central_piece(float64 d) {
    const float64 square = d * d;
    if constexpr (ORDER == 2) {
        return 0.75 - square;
    } else if constexpr (ORDER == 3) {
        return (square * (d - 2) * 3 + 4) / 6;
    } else if constexpr (ORDER == 4) {
        return square * (square * 0.25 - 0.625) + 115.0 / 192;
    } else {
        return square * (square * (0.25 - d / 12) - 0.5) + 0.55;
    }
}

template <int ORDER>
GA_INLINE float64 second_piece(float64 d) {
    if constexpr (ORDER == 4) {
        return d * (d * (d * (5 - d) / 6 - 1.25) + 5.0 / 24) + 55.0 / 96;
    } else {
        return d * (d * (d * (d * (d / 24 - 0.375) + 1.25) - 1.75) + 0.625) + 0.425;
    }
}

/* The same within its outermost piece, by the distance that is left to its end. */
template <int ORDER>
GA_INLINE float64 outer_piece(float64 left) {
    const float64 square = left * left;
    return ORDER == 1   ? left
           : ORDER == 2 ? 0.5 * square
           : ORDER == 3 ? square * left / 6
           : ORDER == 4 ? square * square / 24
                        : left * square * square / 120;
}

/* The elements of one axis that bear on a coordinate. BLENDS says that some may be the constant. */
template <class Index, int ORDER, bool BLENDS>
struct Taps {
    Index offsets[ORDER + 1]; /* negative for the constant */
    float64 weights[ORDER + 1];

    /* `past` is how far the coordinate lies past tap ORDER / 2. */
    GA_INLINE void weigh(float64 past) {
        constexpr int MIDDLE = ORDER / 2;
        weights[0] = outer_piece<ORDER>((ORDER % 2 ? 1 : 0.5) - past);
        if constexpr (ORDER >= 2) {
            weights[MIDDLE] = central_piece<ORDER>(past);
        }
        if constexpr (ORDER == 3 || ORDER == 5) {
            weights[MIDDLE + 1] = central_piece<ORDER>(1 - past);
        }
        if constexpr (ORDER >= 4) {
            weights[1] = second_piece<ORDER>(1 + past);
            weights[ORDER - 1] = second_piece<ORDER>(ORDER == 4 ? 1 - past : 1 - past + 1);
        }
        weights[ORDER] = 1;
        GA_UNROLL
        for (int tap = 0; tap < ORDER; tap++) {
            weights[ORDER] -= weights[tap];
        }
    }

    /* Returns whether there are any. */
    GA_INLINE bool place(float64 x, Index length, Index stride, Edges edges) {
        if (!BLENDS && edges.mode != NEAREST && !(x >= 0 && x <= (float64)(length - 1))) {
            x = folded(x, (float64)length, edges);
            if (!(x > NOWHERE)) {
                return false;
            }
        }
        const float64 knot = floor(ORDER % 2 ? x : x + 0.5);
        if (knot >= ORDER / 2 && knot < (float64)(length - ORDER + ORDER / 2)) {
            const Index first = (Index)knot - ORDER / 2;
            GA_UNROLL
            for (int tap = 0; tap <= ORDER; tap++) {
                offsets[tap] = (first + tap) * stride;
            }
        } else {
            GA_UNROLL
            for (int tap = 0; tap <= ORDER; tap++) {
                offsets[tap] = (Index)tap_near(knot, tap - ORDER / 2, length, edges) * stride;
            }
        }
        weigh(x - knot);
        return true;
    }
};

/* The sum over every combination of the axes' taps. */
template <class T, class Index, int ORDER, int AXES, bool BLENDS>
struct Blend {
    const T *source;
    const Taps<Index, ORDER, BLENDS> (&taps)[AXES];
    float64 constant;
    float64 chosen[AXES]; /* the weights of the combination at hand */
    float64 sum;

    template <int AXIS>
    GA_INLINE void add_tap(int tap, Index at, bool is_constant) {
        chosen[AXIS] = taps[AXIS].weights[tap];
        const Index offset = taps[AXIS].offsets[tap];
        add<AXIS + 1>(at + offset, BLENDS && (is_constant || offset < 0));
    }

    template <int AXIS>
    GA_INLINE void add(Index at, bool is_constant) {
        if constexpr (AXIS == AXES) {
            float64 term = is_constant ? constant : (float64)source[at];
            GA_UNROLL
            for (int axis = 0; axis < (ORDER > 0 ? AXES : 0); axis++) {
                term *= chosen[axis];
            }
            sum += term;
        } else if constexpr (AXES - AXIS <= (ORDER <= 1 ? 4 : 2)) {
            GA_UNROLL
            for (int tap = 0; tap <= ORDER; tap++) {
                add_tap<AXIS>(tap, at, is_constant);
            }
        } else {
            GA_ROLLED
            for (int tap = 0; tap <= ORDER; tap++) {
                add_tap<AXIS>(tap, at, is_constant);
            }
        }
    }
};

template <int MAPPING, int RESULT_AXES>
GA_INLINE float64 coordinate(const float64 *map, int axis, const float64 (&indices)[RESULT_AXES]) {
    if constexpr (MAPPING == SCALED) {
        return (indices[axis] + map[3 * axis]) * map[3 * axis + 1] + map[3 * axis + 2];
    } else {
        const float64 *row = map + axis * (RESULT_AXES + 1);
        float64 x = row[0];
        GA_UNROLL
        for (int i = 0; i < RESULT_AXES; i++) {
            x += indices[i] * row[i + 1];
        }
        return x;
    }
}

/* Each image of a stack is resampled alike. A thread has a run of results along their first axis,
 * so that it finds its place once, and for SCALED the taps of the other axes too.
 * Arrays: the images, not empty nor bool; a table of an image's extents, the result's, and the
 * mapping's numbers; the coordinates if LISTED; the results, which are float32 or float64. Numbers:
 * as named below, and then the constant. */
template <class T, int THREADS, int ORDER, int AXES, int RESULT_AXES, int MAPPING, bool BLENDS,
          bool IS_LONG>
GA_INLINE void resample(const ga_template_call &call) {
    using Index = typename Nth<IS_LONG, int32, int64>::Type;
    const auto [images, rows, columns, run, runs, mode, tap_mode, margin, is_single] =
        leading_numbers<9>(call);
    const float64 constant = __longlong_as_double(call.numbers[9]);
    const Edges edges = {(int)mode, (int)tap_mode};
    const float64 *table = (const float64 *)call.arrays[1];
    const int64 thread = (int64)blockIdx.x * THREADS + threadIdx.x;
    const int64 strip = RESULT_AXES == 1 ? thread : thread / columns;
    const int64 column = thread - strip * columns;
    const int64 image = images == 1 ? 0 : strip / runs;
    const int64 first = (strip - image * runs) * run;
    if (image >= images || first >= rows) {
        return;
    }

    float64 indices[RESULT_AXES] = {(float64)first};
    int64 rest = column;
    GA_UNROLL
    for (int axis = RESULT_AXES - 1; axis > 0; axis--) {
        const int64 extent = (int64)table[AXES + axis];
        const int64 quotient = axis == 1 ? 0 : rest / extent;
        indices[axis] = (float64)(rest - quotient * extent);
        rest = quotient;
    }
    Index lengths[AXES], strides[AXES], size = 1;
    GA_UNROLL
    for (int axis = AXES - 1; axis >= 0; axis--) {
        lengths[axis] = (Index)table[axis];
        strides[axis] = size;
        size *= lengths[axis];
    }
    const T *source = (const T *)call.arrays[0];
    float64 map[AXES * (MAPPING == AFFINE ? RESULT_AXES + 1 : 3)];
    GA_UNROLL
    for (int i = 0; i < (MAPPING == LISTED ? 0 : (int)(sizeof map / sizeof *map)); i++) {
        map[i] = table[AXES + RESULT_AXES + i];
    }

    constexpr int MOVING_AXES = MAPPING == SCALED ? 1 : AXES;
    Taps<Index, ORDER, BLENDS> taps[AXES];
    bool is_run_inside = true;
    GA_UNROLL
    for (int axis = MOVING_AXES; axis < AXES; axis++) {
        const float64 x = coordinate<MAPPING>(map, axis, indices) + (float64)margin;
        is_run_inside &= taps[axis].place(x, lengths[axis], strides[axis], edges);
    }
    int64 at = (image * rows + first) * columns + column;
    GA_ROLLED
    for (int left = (int)min(run, rows - first); left > 0; left--, indices[0]++, at += columns) {
        bool is_inside = is_run_inside;
        GA_UNROLL
        for (int axis = 0; axis < MOVING_AXES; axis++) {
            const float64 x = MAPPING == LISTED
                                  ? ((const float64 *)call.arrays[2])[axis * rows + at]
                                  : coordinate<MAPPING>(map, axis, indices);
            is_inside &= taps[axis].place(x + (float64)margin, lengths[axis], strides[axis], edges);
        }
        Blend<T, Index, ORDER, AXES, BLENDS> blend = {
            source, taps, constant, {}, is_inside ? 0 : constant};
        if (is_inside) {
            blend.template add<0>((Index)image * size, false);
        }
        if (is_single) {
            ((float32 *)call.arrays[3])[at] = (float32)blend.sum;
        } else {
            ((float64 *)call.arrays[3])[at] = blend.sum;
        }
    }
}

} // namespace ga::resampling

#endif
