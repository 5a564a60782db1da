/* The two ends of a float32 product on tensor cores: see routines/split_product.c. */
#ifndef GA_KERNELS_SPLITTING_CUH
#define GA_KERNELS_SPLITTING_CUH

#include "groups.cuh"
#include "split_layout.h"
#include "template_call.h"

namespace ga::splitting {

constexpr int SIDE = GA_SQUARE_SIDE;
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

    /* Eight neighbours along the depth. */
    GA_INLINE Lanes<float32, 8> group_at(int64 along, int64 down) const {
        using Four = Packet<float32, 4>;
        const float32 *own = first + along * side_step + down;
        Lanes<float32, 8> values;
        if (!is_complex<T> && depth_step == 1 && (uint64)own % sizeof(Four) == 0 && along < side &&
            down + 8 <= depth) {
            const Four halves[] = {((const Four *)own)[0], ((const Four *)own)[1]};
            GA_UNROLL
            for (int lane = 0; lane < 8; lane++) {
                values.lane[lane] = halves[lane / 4].lane[lane % 4];
            }
        } else {
            GA_UNROLL
            for (int lane = 0; lane < 8; lane++) {
                values.lane[lane] = at(along, down + lane);
            }
        }
        return values;
    }
};

/* Both kernels' first arrays are the two operands and their ranges. Their first numbers are the
 * rows, the columns and the depth, and then the two steps of each operand. */
template <class T>
GA_INLINE Factor<T> factor_of(const ga_template_call &call, bool is_right) {
    const auto [rows, columns, depth, row_step, left_step, column_step, right_step] =
        leading_numbers<7>(call);
    return {(const float32 *)(is_right ? call.arrays[1] : call.arrays[0]),
            is_right ? columns : rows,
            depth,
            is_right ? column_step : row_step,
            is_right ? right_step : left_step,
            is_right};
}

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

static_assert(2 * sizeof(Range) == GA_RANGES_BYTES);

/* Takes the nearest bfloat16 out of a value, exactly. */
GA_INLINE uint16 take_part(float32 &value) {
    const uint32 bits = __float_as_uint(value);
    const uint32 rounded = (bits + 0x7fff + (bits >> 16 & 1)) & 0xffff0000;
    value -= __uint_as_float(rounded);
    return (uint16)(rounded >> 16);
}

/* Writes both operands as slabs, padded with zeros. A thread takes a group of each slab that it
 * sees. Further arrays: the slabs of each operand. Further number: how many blocks work on the left
 * one. */
template <class T, int THREADS>
GA_INLINE void split(const ga_template_call &call) {
    using Parts = Packet<uint16, 8>;
    constexpr int GROUPS = GA_SLAB_DEPTH / 8;
    static_assert(THREADS == SIDE * GROUPS);
    __shared__ Range block_range;
    const uint32 left_blocks = (uint32)call.numbers[7];
    const bool is_right = blockIdx.x >= left_blocks;
    const Factor<T> factor = factor_of<T>(call, is_right);
    const uint32 strips = (uint32)((factor.side + SIDE - 1) / SIDE);
    const uint32 slabs = (uint32)((factor.depth + GA_SLAB_DEPTH - 1) / GA_SLAB_DEPTH);
    /* Shuffled as ptx_tensor.cuh says. */
    Parts *own = (Parts *)(is_right ? call.arrays[4] : call.arrays[3]) +
                 (threadIdx.x ^ (threadIdx.x >> 3 & 3));
    if (threadIdx.x == 0) {
        block_range = {};
    }
    __syncthreads();
    Range range = {};
    for (uint32 i = blockIdx.x - (is_right ? left_blocks : 0); i < strips * slabs;
         i += is_right ? gridDim.x - left_blocks : left_blocks) {
        /* In the order of the operand's memory. */
        const int64 strip = factor.depth_step == 1 ? i / slabs : i % strips;
        const int64 slab = factor.depth_step == 1 ? i % slabs : i / strips;
        Lanes<float32, 8> values = factor.group_at(strip * SIDE + threadIdx.x / GROUPS,
                                                   slab * GA_SLAB_DEPTH + threadIdx.x % GROUPS * 8);
        GA_UNROLL
        for (int lane = 0; lane < 8; lane++) {
            range.include(values.lane[lane]);
            /* Rounding would carry some NaNs round to 0. */
            values.lane[lane] = fmin(values.lane[lane], __uint_as_float(INFINITE_BITS));
        }
        GA_UNROLL
        for (int part = 0; part < GA_SPLIT_PARTS; part++) {
            Parts parts;
            GA_UNROLL
            for (int lane = 0; lane < 8; lane++) {
                parts.lane[lane] = take_part(values.lane[lane]);
            }
            own[((strip * slabs + slab) * GA_SPLIT_PARTS + part) * THREADS] = parts;
        }
    }
    range.add_to(&block_range);
    __syncthreads();
    if (threadIdx.x == 0) {
        block_range.add_to((Range *)call.arrays[2] + is_right);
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
template <class T, int THREADS>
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

/* Adds up the slices of a square, and says whether this thread's results can be trusted. */
template <int THREADS>
GA_INLINE bool join_slices(const ga_template_call &call, const Trust &trust, int64 row,
                           int64 column) {
    constexpr int EACH = 16, STEP = THREADS / SIDE;
    const auto [rows, columns] = leading_numbers<2>(call);
    const int slices = (int)call.numbers[7];
    const int height =
        column + threadIdx.x % SIDE < columns ? (int)min(rows - row, (int64)SIDE) : 0;
    bool is_trusted = true;
    GA_ROLLED
    for (int down = threadIdx.x / SIDE; down < height; down += EACH * STEP) {
        const int64 place = (row + down) * columns + column + threadIdx.x % SIDE;
        float32 sums[EACH] = {};
        GA_ROLLED
        for (int slice = 0; slice < slices; slice++) {
            const float32 *terms = (const float32 *)call.arrays[3] + slice * rows * columns + place;
            GA_UNROLL
            for (int i = 0; i < EACH; i++) {
                sums[i] += down + i * STEP < height ? terms[i * STEP * columns] : 0;
            }
        }
        GA_UNROLL
        for (int i = 0; i < EACH; i++) {
            if (down + i * STEP < height) {
                is_trusted &= trust.covers(sums[i]);
                ((float32 *)call.arrays[4])[place + i * STEP * columns] = sums[i];
            }
        }
    }
    return is_trusted;
}

/* Joins the slices, and computes again each square with a result that cannot be trusted.
 * Further arrays: the results of the slices; the result, which may be that of a lone slice.
 * Further number: how many slices there are. */
template <class T, int THREADS>
GA_INLINE void finish(const ga_template_call &call) {
    __shared__ uint32 doubts;
    const Factor<T> left = factor_of<T>(call, false);
    const Factor<T> right = factor_of<T>(call, true);
    const Range *ranges = (const Range *)call.arrays[2];
    const Trust trust(ranges[0], ranges[1], left.depth);
    if (trust.is_complete && call.numbers[7] == 1) {
        return;
    }
    const uint32 across = (uint32)((right.side + SIDE - 1) / SIDE);
    const int64 row = (int64)(blockIdx.x / across) * SIDE;
    const int64 column = (int64)(blockIdx.x % across) * SIDE;
    if (threadIdx.x == 0) {
        doubts = 0;
    }
    __syncthreads();
    if (!join_slices<THREADS>(call, trust, row, column)) {
        atomicMax(&doubts, 1U);
    }
    __syncthreads();
    if (doubts != 0) {
        PlainSquare<T, THREADS>().compute(left, right, row, column, (float32 *)call.arrays[4]);
    }
}

} // namespace ga::splitting

#endif
