/* Finding the elements of given ranks without a sort: each pass settles a digit of their keys. */
#ifndef GA_KERNELS_RANKS_CUH
#define GA_KERNELS_RANKS_CUH

#include "counting.cuh"
#include "ptx.cuh"
#include "sort_keys.cuh"

namespace ga::ranks {

constexpr int WARP = 32;

/* Unlike a sort's keys, these tell the zeros apart, so that each gives back an element. */
template <class Bits, bool IS_FLOAT, bool IS_SIGNED>
struct Order {
    using Sorting = sort::ordering<Bits, IS_FLOAT>;
    using Key = typename Sorting::Key;
    static constexpr Key SIGN = IS_SIGNED ? Sorting::sign : 0;

    GA_INLINE static Key key(Bits bits) {
        if (IS_FLOAT && (bits & (SIGN - 1)) > Sorting::infinity) {
            return Sorting::last;
        }
        return bits ^ (IS_FLOAT && (bits & SIGN) ? Sorting::last : SIGN);
    }

    GA_INLINE static Bits element(Key key) {
        return (Bits)(key ^ (IS_FLOAT && !(key & SIGN) ? Sorting::last : SIGN));
    }
};

/* What is known of one wanted element: the high digits of its key, and its rank among the elements
 * that have those. */
struct Search {
    uint64 prefix;
    int64 rank;
};

/* A warp finds the digit in whose count the rank falls. */
template <int DIGITS>
GA_INLINE void narrow(const uint32 *counts, int shift, Search known, Search &next) {
    constexpr int EACH = DIGITS / WARP;
    const int lane = threadIdx.x % WARP;
    uint32 own = 0;
    GA_UNROLL_BY(8)
    for (int i = 0; i < EACH; i++) {
        own += counts[lane * EACH + (i + lane) % EACH];
    }
    uint32 through = own;
    GA_UNROLL
    for (int distance = 1; distance < WARP; distance *= 2) {
        const uint32 before = __shfl_up_sync(~0U, through, distance);
        through += lane >= distance ? before : 0;
    }
    int64 rank = known.rank - (through - own);
    if (rank >= 0 && rank < own) {
        int digit = lane * EACH;
        for (; rank >= counts[digit]; digit++) {
            rank -= counts[digit];
        }
        next = {known.prefix | (uint64)digit << shift, rank};
    }
}

/* Adds a block's counts to its row's. The last block to do so gets true and the sums, and leaves
 * zeros for the next pass. A word after the row's counts says how many blocks have been. */
template <int THREADS, int SIZE>
GA_INLINE bool pool(uint32 *counts, uint32 *of_row, uint32 parts) {
    __shared__ bool is_last;
    for (int i = threadIdx.x; i < SIZE; i += THREADS) {
        if (counts[i] != 0) {
            atomicAdd(of_row + i, counts[i]);
        }
    }
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0) {
        is_last = atomicAdd(of_row + SIZE, 1U) % parts == parts - 1;
        __threadfence();
    }
    __syncthreads();
    for (int i = threadIdx.x; is_last && i < SIZE; i += THREADS) {
        counts[i] = atomicExch(of_row + i, 0U);
    }
    __syncthreads();
    return is_last;
}

/* Arrays: the rows; for each, WANTED searches that start with a prefix of 0, the elements found,
 * and zeros for `pool`. Numbers: a row's length; a block's share of it; the first pass, and the one
 * to stop at. Where blocks share a row, a launch must be one pass. */
template <class Bits, int THREADS, bool IS_FLOAT, bool IS_SIGNED, int WANTED, int DIGIT_BITS>
GA_INLINE void pick(const ga_template_call &call) {
    using Keys = Order<Bits, IS_FLOAT, IS_SIGNED>;
    using Key = typename Keys::Key;
    constexpr int DIGITS = 1 << DIGIT_BITS;
    __shared__ uint32 counts[WANTED * DIGITS];
    const int64 length = call.numbers[0];
    const int64 share = call.numbers[1];
    const uint32 parts = (uint32)((length + share - 1) / share);
    const int64 row = blockIdx.x / parts;
    const int64 begin = blockIdx.x % parts * share;
    Search *const searches = (Search *)call.arrays[1] + row * WANTED;
    const int warp = threadIdx.x / WARP;
    GA_ROLLED
    for (int pass = (int)call.numbers[2]; pass < (int)call.numbers[3]; pass++) {
        const int unknown = 8 * (int)sizeof(Bits) - pass * DIGIT_BITS;
        const int shift = max(unknown - DIGIT_BITS, 0);
        const Key known = pass == 0 ? 0 : ~Key(0) << unknown;
        Key prefixes[WANTED];
        GA_UNROLL
        for (int i = 0; i < WANTED; i++) {
            prefixes[i] = (Key)searches[i].prefix;
        }
        /* Searches with one prefix share the counts of the first of them. */
        const auto counts_for = [&](Key key) {
            int first = -1;
            GA_UNROLL
            for (int i = WANTED - 1; i >= 0; i--) {
                first = (key & known) == prefixes[i] ? i * DIGITS : first;
            }
            return first;
        };
        const Search own = searches[min(warp, WANTED - 1)];
        for (int i = threadIdx.x; i < WANTED * DIGITS; i += THREADS) {
            counts[i] = 0;
        }
        __syncthreads();
        const Bits *const values = (const Bits *)call.arrays[0] + row * length;
        const auto read = [&](int64 index) { return values[index]; };
        counting::visit_all<THREADS>(read, begin, min(begin + share, length), [&](Bits bits) {
            const Key key = Keys::key(bits);
            if (const int first = counts_for(key); first >= 0) {
                atomicAdd(&counts[first + (int)(key >> shift) % (uint32)DIGITS], 1U);
            }
        });
        __syncthreads();
        uint32 *const of_row = (uint32 *)call.arrays[3] + row * (WANTED * DIGITS + 1);
        if (parts > 1 && !pool<THREADS, WANTED * DIGITS>(counts, of_row, parts)) {
            return;
        }
        if (warp < WANTED) {
            narrow<DIGITS>(counts + counts_for((Key)own.prefix), shift, own, searches[warp]);
        }
        __syncthreads();
    }
    if (threadIdx.x < WANTED) {
        ((Bits *)call.arrays[2])[row * WANTED + threadIdx.x] =
            Keys::element((Key)searches[threadIdx.x].prefix);
    }
}

} // namespace ga::ranks

#endif
