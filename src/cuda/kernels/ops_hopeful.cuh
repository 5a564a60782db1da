/* float32 division and square root without a branch.
 *
 * The compiler's own take these same steps, but each tests its operands and may call a slow path,
 * which keeps a thread's lanes from sharing constants, reciprocals and waits. These only note a
 * doubt, and the lanes are then computed again in the usual way. Else they round correctly. */
#ifndef GA_KERNELS_OPS_HOPEFUL_CUH
#define GA_KERNELS_OPS_HOPEFUL_CUH

#include "ptx.cuh"

namespace ga {

/* From here up, the remainder of a quotient or a root is exact. */
constexpr float32 LEAST_HOPEFUL = 0x1p-100F;

struct Hope {
    bool holds;

    /* Every step that overflows, or meets a subnormal, leaves NaN or too small a result. */
    template <bool IS_USED>
    GA_INLINE float32 divide(float32 a, float32 b) {
        const float32 rough = ptx::rough_reciprocal(b);
        const float32 inverse = fma(rough, fma(-b, rough, 1.0F), rough);
        const float32 guess = a * inverse;
        const float32 quotient = fma(inverse, fma(-b, guess, a), guess);
        const bool is_large_or_zero =
            2 * __float_as_uint(a) - 1 >= 2 * __float_as_uint(LEAST_HOPEFUL) - 1;
        holds &= !IS_USED | (is_large_or_zero & (fabs(quotient) >= fmin(fabs(a), LEAST_HOPEFUL)));
        return copysign(quotient, guess);
    }

    template <bool IS_USED>
    GA_INLINE float32 sqrt(float32 x) {
        /* The bound lets 0 through. */
        const float32 rough = fmin(ptx::rough_inverse_root(x), 0x1p51F);
        const float32 guess = x * rough;
        const float32 root = fma(fma(-guess, guess, x), rough * 0.5F, guess);
        const uint32 bits = __float_as_uint(x);
        holds &=
            !IS_USED | ((bits - 1 >= __float_as_uint(LEAST_HOPEFUL) - 1) & (bits < 0x7f000000));
        return root;
    }
};

} // namespace ga

#endif
