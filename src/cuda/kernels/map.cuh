/* The map schedule: one group of elements a thread. */
#ifndef GA_KERNELS_MAP_CUH
#define GA_KERNELS_MAP_CUH

#include "access.cuh"

namespace ga {

/* A group at either end of a row may be short. */
template <class Kernel>
GA_INLINE void map_group(const Kernel &kernel, typename Kernel::At at) {
    using Index = typename Kernel::Index;
    if constexpr (Kernel::WIDTH > 1) {
        const Index length = (Index)kernel.geometry.length;
        Index &column = at.on[Kernel::OUTER_DIMS - 1];
        const Index end = column + Kernel::WIDTH;
        if (end > length || (Kernel::SHIFTS_GROUPS && column < 0)) {
            GA_ROLLED
            for (column = column < 0 ? 0 : column; column < end && column < length; column++) {
                kernel.template outer<1>(at);
            }
            return;
        }
    }
    kernel.template outer<Kernel::WIDTH>(at);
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
    if constexpr (Kernel::SHIFTS_GROUPS) {
        at.on[Kernel::OUTER_DIMS - 1] -= (Index)(kernel.output0.number_of(at) % Kernel::WIDTH);
    }
    map_group(kernel, at);
}

} // namespace ga

#endif
