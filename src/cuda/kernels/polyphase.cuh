/* Filtering between two changes of rate, without the terms that are zero or dropped. */
#ifndef GA_KERNELS_POLYPHASE_CUH
#define GA_KERNELS_POLYPHASE_CUH

#include "algebra.cuh"
#include "template_call.h"

namespace ga::polyphase {

using namespace algebra;

/* Adds, for RUN windows that end `spacing` apart, the terms from `low` up to `high`. Term j is
 * every up-th tap times the sample j before the window's end. Two levels keep errors small. */
template <class T, int RUN>
GA_INLINE void add_terms(T (&sums)[RUN], const T *end, int64 spacing, const T *taps, int64 up,
                         int64 low, int64 high) {
    constexpr int STRETCH = 32;
    GA_ROLLED
    for (int64 first = low; first < high; first += STRETCH) {
        const int count = (int)min(high - first, (int64)STRETCH);
        const T *tap = taps + first * up;
        const T *newest = end - first;
        T parts[RUN] = {};
        GA_UNROLL_BY(4)
        for (int j = 0; j < count; j++, tap += up) {
            const T weight = *tap;
            GA_UNROLL
            for (int i = 0; i < RUN; i++) {
                const T sample = (newest + i * spacing)[-j];
                parts[i] = fused(sample, weight, parts[i]);
            }
        }
        GA_UNROLL
        for (int i = 0; i < RUN; i++) {
            sums[i] = sums[i] + parts[i];
        }
    }
}

/* A thread has RUN results, `width` apart. That is a multiple of `up`, so they share their taps.
 * Arrays: the rows; the taps, `depth` for each of `up` phases; the results.
 * Numbers: how many rows; the length of one, and of its results; up; down; depth; where the first
 * result lies at the higher rate; the width; the samples in a width; threads for a row. */
template <class T, int THREADS, int RUN>
GA_INLINE void resample(const ga_template_call &call) {
    const auto [rows, length, count, up, down, depth, origin, width, spacing, threads] =
        leading_numbers<10>(call);
    const int64 task = (int64)blockIdx.x * THREADS + threadIdx.x;
    const int64 row = task / threads;
    if (row >= rows) {
        return;
    }
    const int64 place = task - row * threads;
    const int64 first = place + place / width * width * (RUN - 1);
    const int64 time = origin + first * down;
    const int64 end = time / up;
    const T *signal = (const T *)call.arrays[0] + row * length;
    const T *taps = (const T *)call.arrays[1] + (time - end * up);
    T *results = (T *)call.arrays[2] + row * count;
    if (end >= depth - 1 && end + (RUN - 1) * spacing < length &&
        first + (RUN - 1) * width < count) {
        T sums[RUN] = {};
        add_terms(sums, signal + end, spacing, taps, up, 0, depth);
        GA_UNROLL
        for (int i = 0; i < RUN; i++) {
            results[first + i * width] = sums[i];
        }
        return;
    }
    GA_ROLLED
    for (int i = 0; i < RUN && first + i * width < count; i++) {
        const int64 last = end + i * spacing;
        T sum[1] = {};
        add_terms(sum, signal + last, 0, taps, up, max(last - length + 1, 0LL),
                  min(last + 1, depth));
        results[first + i * width] = sum[0];
    }
}

} // namespace ga::polyphase

#endif
