/* Counting by bin. Each block keeps its own counts in shared memory. */
#ifndef GA_KERNELS_COUNTING_CUH
#define GA_KERNELS_COUNTING_CUH

#include "template_call.h"
#include "types.cuh"

namespace ga::counting {

/* Visits a stretch of an array with a whole block, several loads at a time. */
template <int THREADS, class T, class Visit>
GA_INLINE void visit_all(const T *values, int64 begin, int64 end, Visit visit) {
    constexpr int LOADS = 8;
    int64 index = begin + threadIdx.x;
    GA_ROLLED
    for (; index + (LOADS - 1) * THREADS < end; index += LOADS * THREADS) {
        T loaded[LOADS];
        GA_UNROLL
        for (int i = 0; i < LOADS; i++) {
            loaded[i] = values[index + i * THREADS];
        }
        GA_UNROLL
        for (int i = 0; i < LOADS; i++) {
            visit(loaded[i]);
        }
    }
    GA_ROLLED
    for (; index < end; index += THREADS) {
        visit(values[index]);
    }
}

/* The bin of a value that lies within the edges. Only the last bin has its right edge. */
template <class T>
__device__ __noinline__ int search(const T *edges, int bins, T value) {
    int low = 0;
    int high = bins;
    while (high - low > 1) {
        const int middle = (low + high) / 2;
        (value < edges[middle] ? high : low) = middle;
    }
    return low;
}

/* Arrays: the values; the edges of the bins, or else each value is its bin; the counts to add to.
 * Numbers: how many values there are, how many of them a block takes, and how many bins. */
template <class T, int THREADS, int MOST_BINS, bool HAS_EDGES>
GA_INLINE void count(const ga_template_call &call) {
    __shared__ uint32 counts[MOST_BINS];
    const T *const edges = (const T *)call.arrays[1];
    const int bins = (int)call.numbers[2];
    const int64 begin = blockIdx.x * call.numbers[1];
    const int64 end = min(begin + call.numbers[1], call.numbers[0]);
    const T low = HAS_EDGES ? edges[0] : T{};
    const T high = HAS_EDGES ? edges[bins] : T{1};
    const float32 bins_per_unit = (float32)bins / (float32)((float64)high - (float64)low);
    for (int bin = threadIdx.x; bin < bins; bin += THREADS) {
        counts[bin] = 0;
    }
    __syncthreads();
    visit_all<THREADS>((const T *)call.arrays[0], begin, end, [&](T value) {
        if (HAS_EDGES ? low <= value && !(value > high) : (uint64)value < (uint64)bins) {
            int bin = (int)value;
            if constexpr (HAS_EDGES) {
                /* Among equal bins, the guess is nearly always right. */
                const float32 guess = (float32)((float64)value - (float64)low) * bins_per_unit;
                bin = (int)fmin(fmax(guess, 0.0F), (float32)(bins - 1));
                const bool is_right = (edges[bin] <= value) & (value < edges[bin + 1]);
                bin = is_right ? bin : search(edges, bins, value);
            }
            atomicAdd(&counts[bin], 1U);
        }
    });
    __syncthreads();
    for (int bin = threadIdx.x; bin < bins; bin += THREADS) {
        if (counts[bin] != 0) {
            atomicAdd((uint64 *)call.arrays[2] + bin, (uint64)counts[bin]);
        }
    }
}

} // namespace ga::counting

#endif
