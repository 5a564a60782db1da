/* The two ends of a float32 product on tensor cores: see routines/split_product.c. */
#ifndef GA_KERNELS_SPLITTING_CUH
#define GA_KERNELS_SPLITTING_CUH

#include "groups.cuh"
#include "template_call.h"

namespace ga::splitting {

constexpr uint32 INFINITE_BITS = 0x7f800000;

/* An operand as a real matrix. Its side runs along the result's rows or columns. A complex left
 * operand is read as it lies; each number of a right one stands for [[re, im], [-im, re]]. */
template <class T>
struct Factor {
    const float32 *first;
    int64 side;
    int64 depth;
    int64 side_step; /* in numbers of type T */
    int64 depth_step;
    bool is_right;

    GA_INLINE float32 at(int64 along, int64 down) const {
        if (along >= side || down >= depth) {
            return 0;
        }
        if constexpr (is_complex<T>) {
            const bool is_odd = is_right && (along & 1) != 0;
            const int64 number = (along >> is_right) * side_step + (down >> 1) * depth_step;
            const float32 value = first[2 * number + ((down & 1) ^ is_odd)];
            return is_right && !is_odd && (down & 1) != 0 ? -value : value;
        } else {
            return first[along * side_step + down * depth_step];
        }
    }
};

/* Of an operand's magnitudes, as bits. All three only grow, from 0. */
struct Range {
    uint32 largest;
    uint32 largest_finite;
    uint32 negated_smallest; /* of those above 0 */

    GA_INLINE void include(float32 value) {
        const uint32 bits = __float_as_uint(value) & 0x7fffffff;
        largest = max(largest, bits);
        largest_finite = max(largest_finite, bits < INFINITE_BITS ? bits : 0);
        negated_smallest = max(negated_smallest, -bits);
    }

    GA_INLINE void add_to(Range *other) const {
        atomicMax(&other->largest, largest);
        atomicMax(&other->largest_finite, largest_finite);
        atomicMax(&other->negated_smallest, negated_smallest);
    }

    GA_INLINE float64 top() const {
        return __uint_as_float(largest_finite);
    }

    GA_INLINE float64 bottom() const {
        return __uint_as_float(negated_smallest == 0 ? INFINITE_BITS : -negated_smallest);
    }
};

/* Takes the nearest bfloat16 out of a value, exactly. */
GA_INLINE uint16 take_part(float32 &value) {
    const uint32 bits = __float_as_uint(value);
    const uint32 rounded = (bits + 0x7fff + (bits >> 16 & 1)) & 0xffff0000;
    value -= __uint_as_float(rounded);
    return (uint16)(rounded >> 16);
}

/* Writes an operand as three planes of bfloat16, padded with zeros, in lines that run as its own
 * do. Arrays: the operand; its first plane; its range. Numbers: a Factor's; whether lines run down
 * the depth; their number and length; the elements from one line to the next, and from one plane to
 * the next. */
template <class T, int THREADS>
GA_INLINE void split(const ga_template_call &call) {
    constexpr int GROUP = 8;
    __shared__ Range block_range;
    const auto [side, depth, side_step, depth_step, is_right, runs_down, lines, length, pitch,
                plane_step] = leading_numbers<10>(call);
    const Factor<T> factor = {
        (const float32 *)call.arrays[0], side, depth, side_step, depth_step, is_right != 0};
    if (threadIdx.x == 0) {
        block_range = {};
    }
    __syncthreads();
    Range range = {};
    const uint32 groups = (uint32)(length / GROUP);
    for (uint32 i = blockIdx.x * THREADS + threadIdx.x; i < lines * groups;
         i += gridDim.x * THREADS) {
        const int64 line = i / groups;
        const int64 place = (int64)(i % groups) * GROUP;
        const float32 *own = factor.first + line * (runs_down ? side_step : depth_step) + place;
        Lanes<float32, GROUP> values;
        if (!is_complex<T> && (uint64)own % 16 == 0 && line < (runs_down ? side : depth) &&
            place + GROUP <= (runs_down ? depth : side)) {
            const Packet<float32, 4> halves[] = {((const Packet<float32, 4> *)own)[0],
                                                 ((const Packet<float32, 4> *)own)[1]};
            GA_UNROLL
            for (int lane = 0; lane < GROUP; lane++) {
                values.lane[lane] = halves[lane / 4].lane[lane % 4];
            }
        } else {
            GA_UNROLL
            for (int lane = 0; lane < GROUP; lane++) {
                values.lane[lane] =
                    factor.at(runs_down ? line : place + lane, runs_down ? place + lane : line);
            }
        }
        GA_UNROLL
        for (int lane = 0; lane < GROUP; lane++) {
            range.include(values.lane[lane]);
        }
        GA_UNROLL
        for (int plane = 0; plane < 3; plane++) {
            Packet<uint16, GROUP> parts;
            GA_UNROLL
            for (int lane = 0; lane < GROUP; lane++) {
                parts.lane[lane] = take_part(values.lane[lane]);
            }
            uint16 *first = (uint16 *)call.arrays[1] + plane * plane_step + line * pitch + place;
            *(Packet<uint16, GROUP> *)first = parts;
        }
    }
    range.add_to(&block_range);
    __syncthreads();
    if (threadIdx.x == 0) {
        block_range.add_to((Range *)call.arrays[2]);
    }
}

/* Which results of the tensor cores stand. */
struct Trust {
    bool is_complete;
    float32 least; /* magnitude of a finite one that does */

    GA_INLINE Trust(const Range &left, const Range &right, int64 depth) {
        /* A sum may overflow in one order and not in another. */
        const bool may_overflow = left.top() * right.top() * (float64)depth >= 0x1p126;
        /* The last part of a value, or of a product, may be subnormal. Each term then loses less
         * than 2^-123 times the largest value, or 1, which a large result does not feel. */
        const bool may_underflow = fmin(left.bottom(), right.bottom()) < 0x1p-102 ||
                                   left.bottom() * right.bottom() < 0x1p-78;
        const float64 largest = fmax(fmax(left.top(), right.top()), 1.0);
        least = may_overflow    ? __uint_as_float(INFINITE_BITS)
                : may_underflow ? (float32)(0x1p-96 * largest * (float64)depth)
                                : 0;
        /* A value near the end of the range rounds up to an infinite part. */
        is_complete = least == 0 && max(left.largest, right.largest) < 0x7f000000;
    }

    GA_INLINE bool covers(float32 result) const {
        return isfinite(result) && fabs(result) >= least;
    }
};

/* A square of results by plain multiply-adds, in the order of the depth. */
template <class T, int THREADS, int SIDE>
struct PlainSquare {
    static constexpr int ACROSS = 16, EACH = SIDE / ACROSS, SLAB = 16;
    using Slab = Packet<float32, 4>[SLAB][SIDE / 4 + 1];
    static_assert(THREADS == ACROSS * ACROSS);

    float32 sums[EACH][EACH] = {};

    /* A thread has runs of four rows, and of four columns. */
    static GA_INLINE int place_of(int thread, int i) {
        return (i / 4 * ACROSS + thread) * 4 + i % 4;
    }

    static GA_INLINE void stage(Slab &slab, const Factor<T> &factor, int64 corner, int64 down) {
        const bool runs_down = factor.depth_step == 1;
        GA_UNROLL_BY(4)
        for (int i = threadIdx.x; i < SLAB * SIDE; i += THREADS) {
            const int along = runs_down ? i / SLAB : i % SIDE;
            const int step = runs_down ? i % SLAB : i / SIDE;
            slab[step][along / 4].lane[along % 4] = factor.at(corner + along, down + step);
        }
    }

    GA_INLINE void add_step(const Packet<float32, 4> *lefts, const Packet<float32, 4> *rights) {
        Packet<float32, 4> left[EACH / 4], right[EACH / 4];
        GA_UNROLL
        for (int i = 0; i < EACH / 4; i++) {
            left[i] = lefts[i * ACROSS + threadIdx.x / ACROSS];
            right[i] = rights[i * ACROSS + threadIdx.x % ACROSS];
        }
        GA_UNROLL
        for (int i = 0; i < EACH; i++) {
            GA_UNROLL
            for (int j = 0; j < EACH; j++) {
                sums[i][j] = fma(left[i / 4].lane[i % 4], right[j / 4].lane[j % 4], sums[i][j]);
            }
        }
    }

    GA_INLINE void compute(const Factor<T> &left, const Factor<T> &right, int64 row, int64 column,
                           float32 *result) {
        __shared__ Slab lefts, rights;
        GA_ROLLED
        for (int64 down = 0; down < left.depth; down += SLAB) {
            stage(lefts, left, row, down);
            stage(rights, right, column, down);
            __syncthreads();
            GA_UNROLL_BY(2)
            for (int step = 0; step < SLAB; step++) {
                add_step(lefts[step], rights[step]);
            }
            __syncthreads();
        }
        const int rows = (int)min(left.side - row, (int64)SIDE);
        const int columns = (int)min(right.side - column, (int64)SIDE);
        GA_UNROLL
        for (int i = 0; i < EACH; i++) {
            const int down = place_of(threadIdx.x / ACROSS, i);
            float32 *line = result + (row + down) * right.side + column;
            GA_UNROLL
            for (int j = 0; j < EACH; j++) {
                if (const int along = place_of(threadIdx.x % ACROSS, j);
                    down < rows && along < columns) {
                    line[along] = sums[i][j];
                }
            }
        }
    }
};

/* Computes again each square that has a result which cannot be trusted.
 * Arrays: the two operands; their ranges; the result.
 * Numbers: its rows and columns; the depth; the two steps of each operand. */
template <class T, int THREADS, int SIDE>
GA_INLINE void mend(const ga_template_call &call) {
    __shared__ uint32 doubts;
    const auto [rows, columns, depth, row_step, left_step, column_step, right_step] =
        leading_numbers<7>(call);
    const Range *ranges = (const Range *)call.arrays[2];
    const Trust trust(ranges[0], ranges[1], depth);
    if (trust.is_complete) {
        return;
    }
    float32 *result = (float32 *)call.arrays[3];
    const uint32 across = (uint32)((columns + SIDE - 1) / SIDE);
    const int64 row = (int64)(blockIdx.x / across) * SIDE;
    const int64 column = (int64)(blockIdx.x % across) * SIDE;
    if (threadIdx.x == 0) {
        doubts = 0;
    }
    __syncthreads();
    bool is_trusted = true;
    GA_UNROLL_BY(8)
    for (int i = threadIdx.x; i < SIDE * SIDE; i += THREADS) {
        const int64 place = min(row + i / SIDE, rows - 1) * columns;
        is_trusted &= trust.covers(result[place + min(column + i % SIDE, columns - 1)]);
    }
    if (!is_trusted) {
        atomicMax(&doubts, 1U);
    }
    __syncthreads();
    if (doubts != 0) {
        PlainSquare<T, THREADS, SIDE>().compute(
            {(const float32 *)call.arrays[0], rows, depth, row_step, left_step, false},
            {(const float32 *)call.arrays[1], columns, depth, column_step, right_step, true}, row,
            column, result);
    }
}

/* Adds up the padded results of the slices of the depth.
 * Arrays: those; the result.
 * Numbers: its rows and columns; how many slices there are; their padded rows and columns. */
template <class T, int THREADS>
GA_INLINE void join(const ga_template_call &call) {
    const auto [rows, columns, slices, padded_rows, padded_columns] = leading_numbers<5>(call);
    const uint32 group = blockIdx.x * THREADS + threadIdx.x;
    const uint32 groups = (uint32)(padded_columns / 4);
    const int64 row = group / groups;
    const int64 column = (int64)(group % groups) * 4;
    if (row >= rows) {
        return;
    }
    const Packet<T, 4> *own = (const Packet<T, 4> *)call.arrays[0] + group;
    Packet<T, 4> sums = *own;
    GA_UNROLL_BY(4)
    for (int slice = 1; slice < slices; slice++) {
        const Packet<T, 4> terms = own[slice * padded_rows * groups];
        GA_UNROLL
        for (int lane = 0; lane < 4; lane++) {
            sums.lane[lane] += terms.lane[lane];
        }
    }
    GA_UNROLL
    for (int lane = 0; lane < 4; lane++) {
        if (column + lane < columns) {
            ((T *)call.arrays[1])[row * columns + column + lane] = sums.lane[lane];
        }
    }
}

} // namespace ga::splitting

#endif
