/* The product of two operands that splitting.cuh has split. */
#ifndef GA_KERNELS_TENSOR_CORES_CUH
#define GA_KERNELS_TENSOR_CORES_CUH

#include "groups.cuh"
#include "ptx_tensor.cuh"
#include "split_layout.h"
#include "template_call.h"

namespace ga::tensor_cores {

constexpr int SIDE = GA_SQUARE_SIDE;
constexpr int STAGES = GA_SPLIT_STAGES;

/* Slabs of both operands pass through shared memory, in a ring of stages. */
struct Ring {
    char *memory;
    uint64 *signals;
    const char *lefts;
    const char *rights;
    int slabs;

    GA_INLINE char *stage(int slab) const {
        return memory + slab % STAGES * 2 * GA_SLAB_BYTES;
    }

    GA_INLINE void request(int slab) const {
        if (threadIdx.x == 0 && slab < slabs) {
            uint64 *signal = &signals[slab % STAGES];
            const int64 start = (int64)slab * GA_SLAB_BYTES;
            ptx::expect_bytes(signal, 2 * GA_SLAB_BYTES);
            ptx::start_copy(stage(slab), lefts + start, GA_SLAB_BYTES, signal);
            ptx::start_copy(stage(slab) + GA_SLAB_BYTES, rights + start, GA_SLAB_BYTES, signal);
        }
    }

    GA_INLINE void start() const {
        for (int slab = 0; threadIdx.x == 0 && slab < STAGES; slab++) {
            ptx::create_signal(&signals[slab]);
        }
        GA_ROLLED
        for (int slab = 0; slab < STAGES - 1; slab++) {
            request(slab);
        }
        __syncthreads();
    }
};

using Sums = float32[64];

/* Of one part of each operand, over a slab. */
GA_INLINE void multiply_parts(Sums &sums, const char *left, int left_part, const char *right,
                              int right_part, bool adds) {
    constexpr int PART_BYTES = GA_SLAB_BYTES / GA_SPLIT_PARTS;
    GA_UNROLL
    for (int step = 0; step < 2 * GA_SLAB_DEPTH; step += 32) {
        ptx::start_product(sums, left + left_part * PART_BYTES + step,
                           right + right_part * PART_BYTES + step, adds || step > 0);
    }
}

/* Tensor cores truncate their sums. So the leading parts' product starts afresh with each slab, and
 * is added with rounding, while the cores work on the five products that are too small to mind. */
GA_INLINE void sum_slabs(const Ring &ring, int first_row, Sums &totals) {
    Sums leading;
    Sums trailing;
    GA_ROLLED
    for (int slab = 0; slab < ring.slabs; slab++) {
        const char *left = ring.stage(slab) + first_row * 2 * GA_SLAB_DEPTH;
        const char *right = ring.stage(slab) + GA_SLAB_BYTES;
        ptx::await_phase(&ring.signals[slab % STAGES], slab / STAGES);
        ptx::open_products();
        multiply_parts(leading, left, 0, right, 0, false);
        ptx::close_products();
        multiply_parts(trailing, left, 2, right, 0, slab > 0);
        multiply_parts(trailing, left, 0, right, 2, true);
        multiply_parts(trailing, left, 1, right, 1, true);
        ptx::close_products();
        ptx::await_products<1>(leading);
        __syncthreads(); /* All are done with the slab before. */
        ring.request(slab + STAGES - 1);
        GA_UNROLL
        for (int i = 0; i < 64; i++) {
            totals[i] += leading[i];
        }
        ptx::open_products();
        multiply_parts(trailing, left, 1, right, 0, true);
        multiply_parts(trailing, left, 0, right, 1, true);
        ptx::close_products();
    }
    ptx::await_products<0>(trailing);
    GA_UNROLL
    for (int i = 0; i < 64; i++) {
        totals[i] += trailing[i];
    }
}

/* `row` and `column` are those of the thread's first sum. */
GA_INLINE void store(const Sums &sums, float32 *result, int64 rows, int64 columns, int64 row,
                     int64 column) {
    const int room = (int)min(columns - column, (int64)SIDE);
    GA_UNROLL
    for (int half = 0; half < 2; half++) {
        float32 *line = result + (row + 8 * half) * columns + column;
        const int end = row + 8 * half < rows ? room : 0;
        GA_UNROLL
        for (int along = 0; along < SIDE; along += 8) {
            const Packet<float32, 2> pair = {
                {sums[along / 2 + 2 * half], sums[along / 2 + 2 * half + 1]}};
            if (along + 1 < end && (uint64)line % 8 == 0) {
                *(Packet<float32, 2> *)(line + along) = pair;
            } else if (along < end) {
                line[along] = pair.lane[0];
                if (along + 1 < end) {
                    line[along + 1] = pair.lane[1];
                }
            }
        }
    }
}

/* The same for a symmetric result, whose upper triangle serves for both. */
GA_INLINE void store_mirrored(const Sums &sums, float32 *result, int64 side, int64 row,
                              int64 column) {
    GA_UNROLL
    for (int i = 0; i < 64; i++) {
        const int64 down = row + i / 2 % 2 * 8;
        const int64 along = column + i / 4 * 8 + i % 2;
        if (down <= along && along < side) {
            result[down * side + along] = result[along * side + down] = sums[i];
        }
    }
}

/* A block computes a square over a slice of the depth, and each four of its warps half the rows.
 * Arrays: the slabs of the two operands; the result for each slice.
 * Numbers: its rows and columns; the slabs of the whole depth, and of a slice; whether it is
 * symmetric. */
template <class T, int THREADS>
GA_INLINE void multiply(const ga_template_call &call) {
    constexpr uint32 BAND = 12; /* of rows of squares: those that run together share their slabs */
    extern __shared__ char memory[];
    __shared__ uint64 signals[STAGES];
    const auto [rows, columns, slabs, share, is_symmetric] = leading_numbers<5>(call);
    const uint32 high = (uint32)((rows + SIDE - 1) / SIDE);
    const uint32 across = (uint32)((columns + SIDE - 1) / SIDE);
    const int64 slice = blockIdx.x / (high * across);
    const uint32 square = blockIdx.x % (high * across);
    const uint32 top = square / (BAND * across) * BAND;
    const uint32 height = min(high - top, BAND);
    const int64 row = top + (square - top * across) % height;
    const int64 column = (square - top * across) / height;
    if (is_symmetric && column < row) {
        return;
    }
    const Ring ring = {memory + (-(uint64)memory % GA_STAGE_ALIGNMENT), signals,
                       (const char *)call.arrays[0] + (row * slabs + slice * share) * GA_SLAB_BYTES,
                       (const char *)call.arrays[1] +
                           (column * slabs + slice * share) * GA_SLAB_BYTES,
                       (int)min(share, slabs - slice * share)};
    ring.start();
    Sums totals = {};
    /* The shuffle shows the compiler that a warp agrees. */
    sum_slabs(ring, __shfl_sync(~0U, threadIdx.x / 128, 0) * 64, totals);
    T *result = (T *)call.arrays[2] + slice * rows * columns;
    const int64 own_row = row * SIDE + threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4;
    const int64 own_column = column * SIDE + threadIdx.x % 4 * 2;
    if (is_symmetric) {
        store_mirrored(totals, result, rows, own_row, own_column);
    } else {
        store(totals, result, rows, columns, own_row, own_column);
    }
}

} // namespace ga::tensor_cores

#endif
