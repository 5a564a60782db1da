/* The map schedule: one group of elements a thread. */
#ifndef GA_KERNELS_MAP_CUH
#define GA_KERNELS_MAP_CUH

#include "access.cuh"

namespace ga {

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
        const Index length = (Index)kernel.geometry.length;
        Index &column = at.on[Kernel::OUTER_DIMS - 1];
        /* The last group of a row may be short. */
        if (column + Kernel::WIDTH > length) {
            GA_ROLLED
            for (; column < length; column++) {
                kernel.template outer<1>(at);
            }
            return;
        }
    }
    kernel.template outer<Kernel::WIDTH>(at);
}

} // namespace ga

#endif
