/* Connected regions of a mask, by union-find. Each pixel's parent is an earlier pixel of its
 * region, so that the root is the region's first pixel in whatever order the threads run.
 *
 * Arrays: a table, of the type that numbers the pixels; the mask; the parents.
 * Numbers: how many pixels there are; a row's length; whether neighbours in a row are connected. */
#ifndef GA_KERNELS_REGIONS_CUH
#define GA_KERNELS_REGIONS_CUH

#include "template_call.h"
#include "types.cuh"

namespace ga::regions {

constexpr int WARP = 32;

template <class Index>
struct Pixel {
    int64 place;
    bool exists;
    bool is_set;
    bool continues; /* the run of the pixel before it */

    GA_INLINE Pixel(const ga_template_call &call) {
        const uint8 *const mask = (const uint8 *)call.arrays[1];
        place = (int64)blockIdx.x * blockDim.x + threadIdx.x;
        exists = place < call.numbers[0];
        is_set = exists && mask[place];
        continues = is_set && call.numbers[2] && (Index)place % (Index)call.numbers[1] != 0 &&
                    mask[place - 1];
    }

    /* How many pixels of its run the warp has before it. The whole warp must ask. */
    GA_INLINE int predecessors() const {
        const uint32 starts = __ballot_sync(~0U, !continues) | 1;
        return __clz(starts << (WARP - 1 - threadIdx.x % WARP));
    }
};

/* It halves the path on its way. A parent that is out of date is still an ancestor. */
template <class Index>
GA_INLINE Index root_of(Index *parents, Index node) {
    const volatile Index *const latest = parents;
    GA_ROLLED
    while (true) {
        const Index parent = latest[node];
        const Index next = parent == node ? node : latest[parent];
        if (next == parent) {
            return parent;
        }
        atomicMin(parents + node, next);
        node = next;
    }
}

GA_INLINE int32 swap_if(int32 *address, int32 expected, int32 value) {
    return atomicCAS(address, expected, value);
}

GA_INLINE int64 swap_if(int64 *address, int64 expected, int64 value) {
    return (int64)atomicCAS((uint64 *)address, (uint64)expected, (uint64)value);
}

template <class Index>
GA_INLINE void unite(Index *parents, Index one, Index other) {
    GA_ROLLED
    while (one != other) {
        one = root_of(parents, one);
        other = root_of(parents, other);
        const Index later = max(one, other);
        other = min(one, other);
        if (later == other) {
            return;
        }
        one = swap_if(parents + later, later, other);
        if (one == later) {
            return;
        }
    }
}

/* Makes a tree of each run along a row. */
template <class Index, int THREADS>
GA_INLINE void plant(const ga_template_call &call) {
    const Pixel<Index> pixel(call);
    const int back = max(pixel.predecessors(), (int)pixel.continues);
    if (pixel.exists) {
        ((Index *)call.arrays[2])[pixel.place] = (Index)(pixel.place - back);
    }
}

/* Unites each pixel with its neighbours in earlier rows.
 * The table: the extents, from the last axis; then for each neighbour its distance, and a bit for
 * each axis along which it lies before the pixel, and for each along which it lies after it.
 * Further numbers: how many axes there are, and how many neighbours. */
template <class Index, int THREADS>
GA_INLINE void join(const ga_template_call &call) {
    const Pixel<Index> pixel(call);
    if (!pixel.is_set) {
        return;
    }
    const Index *table = (const Index *)call.arrays[0];
    const uint8 *const mask = (const uint8 *)call.arrays[1];
    Index rest = (Index)pixel.place;
    uint32 is_first = 0;
    uint32 is_last = 0;
    GA_ROLLED
    for (int axis = 0; axis < (int)call.numbers[3]; axis++) {
        const Index extent = *table++;
        const Index position = rest % extent;
        rest /= extent;
        is_first |= (uint32)(position == 0) << axis;
        is_last |= (uint32)(position == extent - 1) << axis;
    }
    const Index column = (Index)pixel.place % (Index)call.numbers[1];
    GA_ROLLED
    for (int left = (int)call.numbers[4]; left > 0; left--, table += 3) {
        const Index other = (Index)pixel.place - table[0];
        if ((is_first & table[1]) != 0 || (is_last & table[2]) != 0 || !mask[other]) {
            continue;
        }
        /* Where two runs lie side by side, their first pair of pixels unites them. */
        if (!(pixel.continues && column > (table[1] & 1) && mask[other - 1])) {
            unite((Index *)call.arrays[2], (Index)pixel.place, other);
        }
    }
}

/* A further array: each pixel's root, or -1 for the background. */
template <class Index, int THREADS>
GA_INLINE void find_roots(const ga_template_call &call) {
    const Pixel<Index> pixel(call);
    const int back = pixel.predecessors();
    Index root = -1;
    if (pixel.is_set && back == 0) {
        root = root_of((Index *)call.arrays[2], (Index)pixel.place);
    }
    root = __shfl_sync(~0U, root, (int)(threadIdx.x % WARP) - back);
    if (pixel.exists) {
        ((Index *)call.arrays[3])[pixel.place] = root;
    }
}

} // namespace ga::regions

#endif
