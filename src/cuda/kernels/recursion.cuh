/* Recursive filters: a thread runs one chunk of a row, and states are carried between chunks. */
#ifndef GA_KERNELS_RECURSION_CUH
#define GA_KERNELS_RECURSION_CUH

#include "algebra.cuh"
#include "template_call.h"

namespace ga::recursion {

using namespace algebra;

/* Stages in transposed direct form II. Nothing is fused, and sums are grouped as in SciPy's
 * sosfilt or its lfilter, so that a whole row rounds as it does there. */
template <class T, int STAGES, int ORDER, bool IS_SECTIONS>
struct Cascade {
    static constexpr int STATES = STAGES * ORDER;
    static constexpr int WEIGHTS = STAGES * 2 * (ORDER + 1);

    T state[STATES];

    /* For each stage, the weights are the numerator and then the denominator. */
    GA_INLINE T step(T x, const T *weights) {
        GA_UNROLL
        for (int stage = 0; stage < STAGES; stage++) {
            const T *b = weights + stage * 2 * (ORDER + 1);
            const T *a = b + ORDER + 1;
            T *z = state + stage * ORDER;
            const T y = b[0] * x + z[0];
            GA_UNROLL
            for (int i = 1; i < ORDER; i++) {
                if constexpr (IS_SECTIONS) {
                    z[i - 1] = b[i] * x + -(a[i] * y) + z[i];
                } else {
                    z[i - 1] = b[i] * x + z[i] + -(a[i] * y);
                }
            }
            z[ORDER - 1] = b[ORDER] * x + -(a[ORDER] * y);
            x = y;
        }
        return x;
    }
};

/* The next stretch of each thread's chunk. A warp moves neighbouring elements together. */
template <class T, int THREADS>
struct Tile {
    static constexpr int WIDTH = sizeof(T) > 8 ? 16 : 32;
    static constexpr int BATCH = 8;

    T of[THREADS][WIDTH + 1];
    int64 starts[THREADS];
    int64 counts[THREADS];

    GA_INLINE void load(const T *signal, int64 done) {
        const int column = threadIdx.x % WIDTH;
        GA_ROLLED
        for (int first = threadIdx.x / WIDTH; first < THREADS; first += BATCH * THREADS / WIDTH) {
            T values[BATCH] = {};
            GA_UNROLL
            for (int i = 0; i < BATCH; i++) {
                const int owner = first + i * THREADS / WIDTH;
                if (done + column < counts[owner]) {
                    values[i] = signal[starts[owner] + done + column];
                }
            }
            GA_UNROLL
            for (int i = 0; i < BATCH; i++) {
                of[first + i * THREADS / WIDTH][column] = values[i];
            }
        }
    }

    GA_INLINE void store(T *results, int64 done) const {
        const int column = threadIdx.x % WIDTH;
        GA_UNROLL_BY(4)
        for (int owner = threadIdx.x / WIDTH; owner < THREADS; owner += THREADS / WIDTH) {
            if (done + column < counts[owner]) {
                results[starts[owner] + done + column] = of[owner][column];
            }
        }
    }
};

/* Arrays: the rows; the weights; a state for each chunk; the results; the states at the end.
 * Numbers: how many rows; the length of one, and of a chunk; chunks in a row; whether to probe.
 *
 * A run ends with a state for each row. A probe writes no results, and ends with one for each
 * chunk: that which the chunk before it leaves, or for the first its own. */
template <class T, int THREADS, int STAGES, int ORDER, bool IS_SECTIONS>
GA_INLINE void filter(const ga_template_call &call) {
    using Filter = Cascade<T, STAGES, ORDER, IS_SECTIONS>;
    constexpr int WIDTH = Tile<T, THREADS>::WIDTH;
    __shared__ Tile<T, THREADS> tile;
    __shared__ T weights[Filter::WEIGHTS];
    const auto [rows, length, chunk_length, chunks, is_probe] = leading_numbers<5>(call);
    const int64 task = (int64)blockIdx.x * THREADS + threadIdx.x;
    const int64 row = task / chunks;
    const int64 chunk = task - row * chunks;
    const int64 first = (is_probe ? chunk - 1 : chunk) * chunk_length;
    const int64 count = row < rows && first >= 0 ? min(chunk_length, length - first) : 0;
    tile.starts[threadIdx.x] = row * length + first;
    tile.counts[threadIdx.x] = count;
    for (int i = threadIdx.x; i < Filter::WEIGHTS; i += THREADS) {
        weights[i] = ((const T *)call.arrays[1])[i];
    }
    Filter cascade = {};
    if (row < rows) {
        const int64 source = is_probe && chunk > 0 ? task - 1 : task;
        GA_UNROLL
        for (int i = 0; i < Filter::STATES; i++) {
            cascade.state[i] = ((const T *)call.arrays[2])[source * Filter::STATES + i];
        }
    }
    GA_ROLLED
    for (int64 done = 0; done < chunk_length; done += WIDTH) {
        __syncthreads();
        tile.load((const T *)call.arrays[0], done);
        __syncthreads();
        const int steps = (int)max(min(count - done, (int64)WIDTH), 0LL);
        GA_UNROLL_BY(2)
        for (int i = 0; i < steps; i++) {
            tile.of[threadIdx.x][i] = cascade.step(tile.of[threadIdx.x][i], weights);
        }
        __syncthreads();
        if (!is_probe) {
            tile.store((T *)call.arrays[3], done);
        }
    }
    if (row < rows && (is_probe || chunk == chunks - 1)) {
        GA_UNROLL
        for (int i = 0; i < Filter::STATES; i++) {
            ((T *)call.arrays[4])[(is_probe ? task : row) * Filter::STATES + i] = cascade.state[i];
        }
    }
}

/* A sum of products in twice float64's precision, since the terms may nearly cancel. */
struct WideSum {
    float64 high;
    float64 low;

    GA_INLINE void add(float64 factor_high, float64 factor_low, float64 value) {
        const float64 product = factor_high * value;
        const float64 sum = high + product;
        const float64 taken = sum - high;
        const float64 lost = (high - (sum - taken)) + (product - taken);
        low += lost + fma(factor_low, value, fma(factor_high, value, -product));
        high = sum;
    }
};

/* One round of a scan: each chunk's state gains a matrix times the state of an earlier chunk.
 * Arrays: the states; for each round a matrix, transposed, of high and low parts; the new states.
 * Numbers: the states' elements in all; chunks in a row; elements in a state; the round. */
template <class T, int THREADS>
GA_INLINE void carry(const ga_template_call &call) {
    const auto [total, chunks, size, round] = leading_numbers<4>(call);
    const int64 index = (int64)blockIdx.x * THREADS + threadIdx.x;
    if (index >= total) {
        return;
    }
    const T *states = (const T *)call.arrays[0];
    const int64 task = index / size;
    const int64 distance = 1LL << round;
    WideSum sum = {states[index], 0};
    float64 unbounded = 0;
    if (task % chunks >= distance) {
        const T *earlier = states + (task - distance) * size;
        const float64 *factor =
            (const float64 *)call.arrays[1] + 2 * (round * size * size + index - task * size);
        GA_ROLLED
        for (int i = 0; i < size; i++, factor += 2 * size) {
            const float64 value = earlier[i];
            if (isfinite(value)) {
                sum.add(factor[0], factor[1], value);
            } else {
                unbounded += factor[0] < 0 ? -value : value; /* it never dies away */
            }
        }
    }
    ((T *)call.arrays[2])[index] = (T)(sum.high + (isfinite(sum.low) ? sum.low : 0) + unbounded);
}

} // namespace ga::recursion

#endif
