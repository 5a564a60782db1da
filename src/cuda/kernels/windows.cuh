/* The dot products of some taps with each window of a signal, in tiles. */
#ifndef GA_KERNELS_WINDOWS_CUH
#define GA_KERNELS_WINDOWS_CUH

#include "algebra.cuh"
#include "template_call.h"

namespace ga::windows {

using namespace algebra;

/* A thread has RUN neighbouring results, which share what it reads. An odd RUN keeps a warp's
 * reads on different banks. Terms are summed in three levels, of which the first has up to
 * STRETCH and the second a slab's, so that errors grow as slowly as in a vectorised sum. */
template <class T, int RUN>
struct Sums {
    static constexpr int STRETCH = 16;

    T of[RUN] = {};

    GA_INLINE void add(const Sums &other) {
        GA_UNROLL
        for (int i = 0; i < RUN; i++) {
            of[i] = of[i] + other.of[i];
        }
    }

    GA_INLINE void add_stretch(const T *signal, const T *taps) {
        Sums part;
        GA_UNROLL
        for (int tap = 0; tap < STRETCH; tap++) {
            GA_UNROLL
            for (int i = 0; i < RUN; i++) {
                part.of[i] = fused(signal[tap + i], taps[tap], part.of[i]);
            }
        }
        add(part);
    }

    /* Terms beyond the signal are left out: with zeros, an infinite tap would give NaN. */
    GA_INLINE void add_within(const T *signal, const T *taps, int count, int low, int high) {
        Sums part;
        GA_ROLLED
        for (int tap = 0; tap < count; tap++) {
            GA_UNROLL
            for (int i = 0; i < RUN; i++) {
                if (low <= tap + i && tap + i < high) {
                    part.of[i] = fused(signal[tap + i], taps[tap], part.of[i]);
                }
            }
        }
        add(part);
    }

    /* Of `signal`, only the elements from `low` up to `high` exist. */
    GA_INLINE void add_slab(const T *signal, const T *taps, int count, int low, int high) {
        Sums slab;
        GA_ROLLED
        for (int tap = 0; tap < count; tap += STRETCH) {
            if (tap + STRETCH <= count && low <= tap && tap + STRETCH + RUN - 1 <= high) {
                slab.add_stretch(signal + tap, taps + tap);
            } else if (tap < high && low < tap + STRETCH + RUN) {
                slab.add_within(signal + tap, taps + tap, min(count - tap, STRETCH), low - tap,
                                high - tap);
            }
        }
        add(slab);
    }
};

/* Every thread of the block must call it. */
template <int THREADS, int RUN>
GA_INLINE bool has_nan(const float64 *values, int64 count) {
    __shared__ uint32 found[THREADS / 32];
    bool is_nan = false;
    GA_UNROLL
    for (int i = 0; i < RUN; i++) {
        const float64 value = values[min((int64)i * THREADS + threadIdx.x, count - 1)];
        is_nan |= value != value;
    }
    uint32 votes = __ballot_sync(~0U, is_nan);
    if (threadIdx.x % 32 == 0) {
        found[threadIdx.x / 32] = votes;
    }
    __syncthreads();
    for (const uint32 others : found) {
        votes |= others;
    }
    return votes != 0;
}

/* Arrays: the signal; the taps; the results, a row for each share of the taps.
 * Numbers: the lengths of those, and of a share; where the first window starts; whether to sum only
 * the tiles that hold a NaN, after toeplitz.cuh. */
template <class T, int THREADS, int RUN, int SLAB>
GA_INLINE void correlate(const ga_template_call &call) {
    constexpr int TILE = THREADS * RUN;
    __shared__ T signal[TILE + SLAB];
    __shared__ T taps[SLAB];
    const auto [length, tap_count, count, share, origin, mends] = leading_numbers<6>(call);
    const uint32 tiles = (uint32)((count + TILE - 1) / TILE);
    const int64 row = blockIdx.x / tiles;
    const int64 first = (int64)(blockIdx.x % tiles) * TILE;
    if constexpr (is_same<T, float64>) {
        if (mends && !has_nan<THREADS, RUN>((const T *)call.arrays[2] + first, count - first)) {
            return;
        }
    }
    const int64 start = origin + first;
    const int64 end = min(min((row + 1) * share, tap_count), length - start);
    const int own = threadIdx.x * RUN;
    Sums<T, RUN> sums;
    for (int64 tap = max(row * share, -start - TILE); tap < end; tap += SLAB) {
        const int slab = (int)min(end - tap, (int64)SLAB);
        const int low = (int)max(-start - tap, 0LL);
        const int high = (int)min(length - start - tap, (int64)TILE + slab);
        GA_UNROLL_BY(4)
        for (int i = low + threadIdx.x; i < high; i += THREADS) {
            signal[i] = ((const T *)call.arrays[0])[start + tap + i];
        }
        GA_ROLLED
        for (int i = threadIdx.x; i < slab; i += THREADS) {
            taps[i] = ((const T *)call.arrays[1])[tap + i];
        }
        __syncthreads();
        sums.add_slab(signal + own, taps, slab, low - own, high - own);
        __syncthreads();
    }
    GA_UNROLL
    for (int i = 0; i < RUN; i++) {
        signal[own + i] = sums.of[i];
    }
    __syncthreads();
    GA_ROLLED
    for (int i = threadIdx.x; i < min(count - first, (int64)TILE); i += THREADS) {
        ((T *)call.arrays[2])[row * count + first + i] = signal[i];
    }
}

} // namespace ga::windows

#endif
