/* The sums of windows.cuh in float64, on compute capability 9.0's tensor cores.
 *
 * Result 8a + b is the sum over m of signal[8a + m] * taps[m - b]: a product of the signal, in
 * overlapping rows, with a Toeplitz matrix of 8 columns. What lies outside either counts as zero,
 * which turns an infinity beside a window into NaN. So the caller has every NaN summed again. */
#ifndef GA_KERNELS_TOEPLITZ_CUH
#define GA_KERNELS_TOEPLITZ_CUH

#include "groups.cuh"
#include "ptx_tensor.cuh"
#include "template_call.h"

namespace ga::toeplitz {

using Pair = Packet<float64, 2>;

constexpr int COLUMNS = 8;
constexpr int PIECE = 64; /* of the signal or the results: eight rows, and a pair for each lane */
constexpr int DEPTH = 4;  /* steps a piece apart, which share what they read */

/* A lane's share of a warp's results, in BANDS of two pieces. They are summed in three levels. */
template <int BANDS>
struct Sums {
    float64 of[BANDS][4] = {};

    GA_INLINE void add(const Sums &other) {
        GA_UNROLL
        for (int i = 0; i < 4 * BANDS; i++) {
            of[i / 4][i % 4] += other.of[i / 4][i % 4];
        }
    }

    /* A product's terms may come in any order, so a lane takes two neighbours as its two. */
    GA_INLINE void add_steps(const float64 *signal, const float64 *taps) {
        Pair pieces[2 * BANDS + DEPTH - 1];
        GA_UNROLL
        for (int i = 0; i < 2 * BANDS + DEPTH - 1; i++) {
            pieces[i] = *(const Pair *)(signal + i * PIECE);
        }
        Sums part;
        GA_UNROLL
        for (int step = 0; step < DEPTH; step++) {
            const float64 right[] = {taps[step * PIECE], taps[step * PIECE + 1]};
            GA_UNROLL
            for (int band = 0; band < BANDS; band++) {
                const Pair &upper = pieces[2 * band + step], &lower = pieces[2 * band + step + 1];
                const float64 left[] = {upper.lane[0], lower.lane[0], upper.lane[1], lower.lane[1]};
                ptx::add_product(part.of[band], left, right);
            }
        }
        add(part);
    }

    GA_INLINE void add_slab(const float64 *signal, const float64 *taps, int count) {
        Sums slab;
        GA_ROLLED
        for (int first = 0; first < count; first += DEPTH * PIECE) {
            GA_UNROLL_BY(2)
            for (int m = first; m < first + PIECE; m += COLUMNS) {
                slab.add_steps(signal + m, taps + m);
            }
        }
        add(slab);
    }
};

template <int THREADS, int COUNT>
GA_INLINE void stage(float64 (&staged)[COUNT], const void *array, int64 first, int64 length) {
    GA_UNROLL_BY(8)
    for (int i = threadIdx.x; i < COUNT; i += THREADS) {
        staged[i] = uint64(first + i) < uint64(length) ? ((const float64 *)array)[first + i] : 0;
    }
}

/* Arrays: the signal; the taps; the results.
 * Numbers: the lengths of those; where the first window starts. */
template <class T, int THREADS, int BANDS, int SLAB>
GA_INLINE void correlate(const ga_template_call &call) {
    static_assert(SLAB % (DEPTH * PIECE) == 0);
    constexpr int TILE = THREADS * 4 * BANDS;
    __shared__ struct alignas(Pair) { float64 signal[TILE + SLAB], taps[COLUMNS + SLAB]; } staged;
    const auto [length, tap_count, count, origin] = leading_numbers<4>(call);
    const int64 first = (int64)blockIdx.x * TILE;
    const int64 start = origin + first;
    const int64 end = min(tap_count + COLUMNS - 1, length - start);
    const int lane = threadIdx.x % 32;
    const int own = threadIdx.x / 32 * 2 * BANDS * PIECE + 2 * lane;
    Sums<BANDS> sums;
    for (int64 m = max(0LL, -start - TILE); m < end; m += SLAB) {
        stage<THREADS>(staged.signal, call.arrays[0], start + m, length);
        stage<THREADS>(staged.taps, call.arrays[1], m - COLUMNS, tap_count);
        __syncthreads();
        sums.add_slab(staged.signal + own, staged.taps + COLUMNS + lane % 4 * 2 - lane / 4,
                      (int)min(end - m, (int64)SLAB));
        __syncthreads();
    }
    GA_UNROLL
    for (int i = 0; i < 4 * BANDS; i++) {
        const int64 place = first + own + i / 2 * PIECE + i % 2;
        if (place < count) {
            ((float64 *)call.arrays[2])[place] = sums.of[i / 4][i % 4];
        }
    }
}

} // namespace ga::toeplitz

#endif
