/* Counting by bin. Where bins are few, each block keeps its own counts in shared memory. */
#ifndef GA_KERNELS_COUNTING_CUH
#define GA_KERNELS_COUNTING_CUH

#include "template_call.h"
#include "types.cuh"

namespace ga::counting {

/* Visits a stretch of an array with a whole block, several loads at a time. */
template <int THREADS, class Read, class Visit>
GA_INLINE void visit_all(Read read, int64 begin, int64 end, Visit visit) {
    constexpr int LOADS = 8;
    int64 index = begin + threadIdx.x;
    GA_ROLLED
    for (; index + (LOADS - 1) * THREADS < end; index += LOADS * THREADS) {
        decltype(read(0)) loaded[LOADS];
        GA_UNROLL
        for (int i = 0; i < LOADS; i++) {
            loaded[i] = read(index + i * THREADS);
        }
        GA_UNROLL
        for (int i = 0; i < LOADS; i++) {
            visit(loaded[i]);
        }
    }
    GA_ROLLED
    for (; index < end; index += THREADS) {
        visit(read(index));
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
    const auto read = [&](int64 index) { return ((const T *)call.arrays[0])[index]; };
    visit_all<THREADS>(read, begin, end, [&](T value) {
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

/* Adds to a 64-bit total by its halves, since shared memory has atomics of 32 bits only. */
GA_INLINE void add_by_halves(uint32 &low, uint32 &high, uint64 amount) {
    const uint32 before = atomicAdd(&low, (uint32)amount);
    atomicAdd(&high, (uint32)(amount >> 32) + (before + (uint32)amount < before));
}

struct Weighed {
    int64 bin;
    float64 weight;
};

/* Sums weights by bin, as limbs: see _exact_sums.py.
 * Arrays: the weights; their bins; the table to add to, a row of limbs for each bin.
 * Numbers: how many weights there are, how many of them a block takes, and how many bins; how many
 * limbs, their bits, and the exponent of the inverse of the first one's unit. */
template <class T, int THREADS, int MOST_TOTALS>
GA_INLINE void weigh(const ga_template_call &call) {
    __shared__ uint32 lows[MOST_TOTALS];
    __shared__ uint32 highs[MOST_TOTALS];
    const int bins = (int)call.numbers[2];
    const int totals = bins * (int)call.numbers[3];
    const float64 step = ldexp(1.0, (int)call.numbers[4]);
    const float64 scale = ldexp(1.0, (int)call.numbers[5]);
    const int64 begin = blockIdx.x * call.numbers[1];
    const int64 end = min(begin + call.numbers[1], call.numbers[0]);
    for (int i = threadIdx.x; i < totals; i += THREADS) {
        lows[i] = highs[i] = 0;
    }
    __syncthreads();
    const auto read = [&](int64 index) {
        return Weighed{((const int64 *)call.arrays[1])[index], ((const T *)call.arrays[0])[index]};
    };
    visit_all<THREADS>(read, begin, end, [&](Weighed item) {
        float64 rest = item.weight * scale;
        GA_ROLLED
        for (uint64 place = item.bin; rest != 0 && place < (uint64)totals; place += bins) {
            const int64 limb = (int64)rest;
            add_by_halves(lows[place], highs[place], limb);
            rest = (rest - (float64)limb) * step;
        }
    });
    __syncthreads();
    for (int i = threadIdx.x; i < totals; i += THREADS) {
        if (const uint64 total = (uint64)highs[i] << 32 | lows[i]; total != 0) {
            atomicAdd((uint64 *)call.arrays[2] + i % bins * call.numbers[3] + i / bins, total);
        }
    }
}

/* The same for many bins, straight into the table. Neighbouring threads take the limbs of one
 * weight, so that their atomics reach the cache as one request. */
template <class T, int THREADS>
GA_INLINE void spread(const ga_template_call &call) {
    const uint64 bins = call.numbers[2];
    const int limbs = (int)call.numbers[3];
    const int bits = (int)call.numbers[4];
    const int shift = 32 - __clz(limbs - 1);
    const int limb = threadIdx.x & ((1 << shift) - 1);
    const float64 step = ldexp(1.0, bits);
    const float64 coarser = ldexp(1.0, (int)call.numbers[5] + (limb - 1) * bits);
    const int64 begin = blockIdx.x * call.numbers[1];
    const int64 end = min(begin + call.numbers[1], call.numbers[0]);
    const auto read = [&](int64 task) {
        return Weighed{((const int64 *)call.arrays[1])[task >> shift],
                       ((const T *)call.arrays[0])[task >> shift]};
    };
    if (limb >= limbs) {
        return;
    }
    visit_all<THREADS>(read, begin << shift, end << shift, [&](Weighed item) {
        const float64 scaled = item.weight * coarser;
        const int64 amount = (int64)((scaled - trunc(scaled)) * step);
        if (amount != 0 && (uint64)item.bin < bins) {
            atomicAdd((uint64 *)call.arrays[2] + item.bin * limbs + limb, (uint64)amount);
        }
    });
}

} // namespace ga::counting

#endif
