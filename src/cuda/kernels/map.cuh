/* The map schedule: one group of elements a thread. */
#ifndef GA_KERNELS_MAP_CUH
#define GA_KERNELS_MAP_CUH

#include "access.cuh"

namespace ga {

/* The elements before a row's first whole group and after its last get a thread each. In one
 * thread they would wait for memory one after another, and hold up its block. */
template <class Kernel>
GA_INLINE void map_group_or_element(const Kernel &kernel, typename Kernel::At at) {
    using Index = typename Kernel::Index;
    constexpr Index WIDTH = Kernel::WIDTH;
    const Index length = (Index)kernel.geometry.length;
    Index &column = at.on[Kernel::OUTER_DIMS - 1];
    Index head = 0;
    if constexpr (Kernel::SHIFTS_GROUPS) {
        head = (Index)(-kernel.output0.number_of(at) % WIDTH);
    }
    const Index grouped = (length - head) & -WIDTH;
    if (column < grouped) {
        column += head;
        if constexpr (Kernel::BY_WORDS) {
            kernel.template outer_by_words<Kernel::WIDTH>(at);
        } else {
            kernel.template outer<Kernel::WIDTH>(at);
        }
        return;
    }
    column = (column - grouped) / WIDTH;
    column += column < head ? 0 : grouped;
    if (column < length) {
        kernel.template outer<1>(at);
    }
}

template <class Kernel>
GA_INLINE void map(const Kernel &kernel) {
    using Index = typename Kernel::Index;
    const Index group = (Index)blockIdx.x * GA_BLOCK_THREADS + (Index)threadIdx.x;
    if (group >= (Index)kernel.geometry.outer_groups) {
        return;
    }
    typename Kernel::At at;
    locate<0, Kernel::OUTER_DIMS>(kernel, group, at);
    if constexpr (Kernel::WIDTH > 1) {
        map_group_or_element(kernel, at);
    } else {
        kernel.template outer<1>(at);
    }
}

/* Stores the COUNT neighbouring values that each thread has, as the layers of a last axis. A warp
 * trades them, so that each of its stores fills whole sectors. */
template <int COUNT, class Output, class At, class T>
GA_INLINE void store_layers(const Output &output, const At &at, const ga_geometry &geometry,
                            const Lanes<T, COUNT> &values) {
    constexpr int WARP = 32;
    __shared__ T traded[GA_BLOCK_THREADS * COUNT];
    const typename At::Index offset = output.offset(at);
    T *const first = (T *)output.address;
    if (((int64)blockIdx.x * GA_BLOCK_THREADS + (threadIdx.x | (WARP - 1))) >=
        geometry.outer_groups) {
        GA_UNROLL
        for (int layer = 0; layer < COUNT; layer++) {
            first[offset + layer] = values.lane[layer];
        }
        return;
    }
    const int lane = threadIdx.x % WARP;
    T *const ours = traded + (threadIdx.x - lane) * COUNT;
    GA_UNROLL
    for (int layer = 0; layer < COUNT; layer++) {
        ours[lane * COUNT + layer] = values.lane[layer];
    }
    __syncwarp();
    GA_UNROLL
    for (int turn = 0; turn < COUNT; turn++) {
        const int place = turn * WARP + lane;
        first[__shfl_sync(~0U, offset, place / COUNT) + place % COUNT] = ours[place];
    }
    __syncwarp();
}

} // namespace ga

#endif
