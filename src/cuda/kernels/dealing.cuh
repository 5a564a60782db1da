/* Dealing the elements of rows into piles, each in its order: compaction, and partition.
 *
 * A warp takes a share of a row. Where a row has several, a first launch counts their piles.
 * Numbers: a row's length; a share's; how many shares there are in all; whether to count. */
#ifndef GA_KERNELS_DEALING_CUH
#define GA_KERNELS_DEALING_CUH

#include "ranks.cuh"

namespace ga::dealing {

using ranks::WARP;

constexpr int LOADS = 8;

struct Share {
    int64 row;
    int64 begin;
    int64 end;
    int64 number;
    int earlier; /* shares of the same row */

    GA_INLINE Share(const ga_template_call &call) {
        const int64 length = call.numbers[0];
        const int64 parts = (length + call.numbers[1] - 1) / call.numbers[1];
        number = ((int64)blockIdx.x * blockDim.x + threadIdx.x) / WARP;
        row = number / parts;
        earlier = (int)(number - row * parts);
        begin = earlier * call.numbers[1];
        end = min(begin + call.numbers[1], length);
    }
};

template <class T>
GA_INLINE T sum_of_warp(T value) {
    GA_UNROLL
    for (int distance = 1; distance < WARP; distance *= 2) {
        value += __shfl_xor_sync(~0U, value, distance);
    }
    return value;
}

/* A dealer has `look`, which reads what decides an element's pile; `pile_of` that, or -1 for none;
 * `fetch`, which reads what is dealt; and `put`. They are apart so that loads can overlap. */
template <int PILES, class Height, class Dealer>
GA_INLINE void deal(const Dealer &dealer, const Share &share, uint32 *counts, bool is_counting) {
    const int lane = threadIdx.x % WARP;
    Height heights[PILES] = {};
    GA_UNROLL
    for (int pile = 0; pile < PILES; pile++) {
        GA_UNROLL_BY(4)
        for (int back = 1 + lane; back <= (is_counting ? 0 : share.earlier); back += WARP) {
            heights[pile] += counts[(share.number - back) * PILES + pile];
        }
        heights[pile] = sum_of_warp(heights[pile]);
    }
    GA_ROLLED
    for (int64 start = share.begin; start < share.end; start += LOADS * WARP) {
        const int left = (int)min(share.end - start, (int64)LOADS * WARP) - lane;
        decltype(dealer.look(0)) looks[LOADS];
        decltype(dealer.fetch(0, looks[0])) items[LOADS];
        int piles[LOADS];
        GA_UNROLL
        for (int i = 0; i < LOADS; i++) {
            looks[i] = i * WARP < left ? dealer.look(start + lane + i * WARP) : 0;
        }
        GA_UNROLL
        for (int i = 0; i < LOADS; i++) {
            piles[i] = i * WARP < left ? dealer.pile_of(looks[i]) : -1;
            items[i] = {};
            if (piles[i] >= 0 && !is_counting) {
                items[i] = dealer.fetch(start + lane + i * WARP, looks[i]);
            }
        }
        GA_UNROLL
        for (int i = 0; i < LOADS; i++) {
            Height place = 0;
            GA_UNROLL
            for (int pile = 0; pile < PILES; pile++) {
                const uint32 lanes = __ballot_sync(~0U, piles[i] == pile);
                place += (piles[i] == pile) * (heights[pile] + __popc(lanes & ((1U << lane) - 1)));
                heights[pile] += __popc(lanes);
            }
            if (piles[i] >= 0 && !is_counting) {
                dealer.put(piles[i], place, items[i]);
            }
        }
    }
    GA_UNROLL
    for (int pile = 0; pile < PILES; pile++) {
        if (is_counting && lane == 0) {
            counts[share.number * PILES + pile] = (uint32)heights[pile];
        }
    }
}

template <class T, bool HAS_INDICES>
struct Compactor {
    const uint8 *mask;
    const T *source;
    T *result;
    int64 room;

    GA_INLINE uint8 look(int64 index) const {
        return mask[index];
    }

    GA_INLINE int pile_of(uint8 flag) const {
        return flag != 0 ? 0 : -1;
    }

    GA_INLINE T fetch(int64 index, uint8) const {
        if constexpr (HAS_INDICES) {
            return index;
        } else {
            return source[index];
        }
    }

    /* Another thread may have changed the mask since it was counted. */
    GA_INLINE void put(int, int64 place, T item) const {
        if (place < room) {
            result[place] = item;
        }
    }
};

/* Arrays: the mask; the source; the result, whose length is the fifth number; the counts. */
template <class T, int THREADS, bool HAS_INDICES>
GA_INLINE void compact(const ga_template_call &call) {
    const Share share(call);
    const Compactor<T, HAS_INDICES> dealer = {(const uint8 *)call.arrays[0],
                                              (const T *)call.arrays[1], (T *)call.arrays[2],
                                              call.numbers[4]};
    if (share.number < call.numbers[2]) {
        deal<1, int64>(dealer, share, (uint32 *)call.arrays[3], call.numbers[3] != 0);
    }
}

/* The smaller elements go from a row's start, the larger from its end, and the equal between. */
template <class Bits, class Keys, bool HAS_INDICES>
struct Partitioner {
    const Bits *row;
    void *result;
    typename Keys::Key pivot;
    int64 start;
    int64 middle;
    int64 end;

    GA_INLINE Bits look(int64 index) const {
        return row[index];
    }

    GA_INLINE int pile_of(Bits bits) const {
        return (Keys::key(bits) >= pivot) + (Keys::key(bits) > pivot);
    }

    GA_INLINE auto fetch(int64 index, Bits bits) const {
        if constexpr (HAS_INDICES) {
            return index;
        } else {
            return bits;
        }
    }

    template <class Item>
    GA_INLINE void put(int pile, int64 place, Item item) const {
        const int64 index = pile == 0   ? start + place
                            : pile == 1 ? middle + place
                                        : end - 1 - place;
        if (start <= index && index < end) {
            ((Item *)result)[index] = item;
        }
    }
};

/* Arrays: the rows; their searches, as `pick` has left them for the rank in the fifth number; the
 * result; the counts. */
template <class Bits, int THREADS, bool IS_FLOAT, bool IS_SIGNED, bool HAS_INDICES>
GA_INLINE void partition(const ga_template_call &call) {
    using Keys = ranks::Order<Bits, IS_FLOAT, IS_SIGNED>;
    const Share share(call);
    if (share.number >= call.numbers[2]) {
        return;
    }
    const ranks::Search found = ((const ranks::Search *)call.arrays[1])[share.row];
    const int64 start = share.row * call.numbers[0];
    const Partitioner<Bits, Keys, HAS_INDICES> dealer = {
        (const Bits *)call.arrays[0] + start, call.arrays[2],
        (typename Keys::Key)found.prefix,     start,
        start + call.numbers[4] - found.rank, start + call.numbers[0]};
    deal<3, uint32>(dealer, share, (uint32 *)call.arrays[3], call.numbers[3] != 0);
}

} // namespace ga::dealing

#endif
