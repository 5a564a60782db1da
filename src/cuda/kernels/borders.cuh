/* How scipy.ndimage extends an axis beyond its ends. */
#ifndef GA_KERNELS_BORDERS_CUH
#define GA_KERNELS_BORDERS_CUH

#include "types.cuh"

namespace ga::borders {

/* As in gpuarr/scipy/ndimage/_arguments.py. Beside each, what comes before the elements abcd. */
enum Mode {
    NEAREST, /* aaa */
    WRAP,    /* bcd */
    REFLECT, /* cba */
    MIRROR,  /* dcb */
    CONSTANT /* none of them */
};

/* The index in [0, length) that stands for any other, or -1 where the constant does. The length
 * must be positive, and twice it must fit the signed type Index. */
template <class Index>
GA_INLINE Index extended(Index index, Index length, int mode) {
    if (0 <= index && index < length) {
        return index;
    }
    if (mode == CONSTANT) {
        return -1;
    }
    if (mode == NEAREST || length == 1) {
        return index < 0 ? 0 : length - 1;
    }
    const Index period = mode == WRAP ? length : mode == REFLECT ? 2 * length : 2 * length - 2;
    if (index < -period || index >= period) {
        index %= period;
    }
    if (index < 0) {
        index += period;
    }
    return index < length ? index : period - index - (mode == REFLECT);
}

} // namespace ga::borders

#endif
