/* Scalars that lie apart, copied side by side so that one transfer reads them all. */
#ifndef GA_KERNELS_COLLECTING_CUH
#define GA_KERNELS_COLLECTING_CUH

#include "algebra.cuh"
#include "template_call.h"

namespace ga::collecting {

/* All arrays but the last are scalars. They go to the last one, from a position on. */
template <class T, int THREADS>
GA_INLINE void scalars(const ga_template_call &call) {
    constexpr int COUNT = GA_TEMPLATE_ARRAYS - 1;
    T *places = (T *)call.arrays[COUNT] + call.numbers[0];
    GA_UNROLL
    for (int i = 0; i < COUNT; i++) {
        if (threadIdx.x == i) {
            places[i] = *(const T *)call.arrays[i];
        }
    }
}

} // namespace ga::collecting

#endif
