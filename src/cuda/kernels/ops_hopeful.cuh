/* float32 division and square root of a whole group, with one branch.
 *
 * The compiler's own take these same steps, which round correctly. But each tests its operands and
 * may call a slow path, so a thread's lanes share no constant, reciprocal or wait. */
#ifndef GA_KERNELS_OPS_HOPEFUL_CUH
#define GA_KERNELS_OPS_HOPEFUL_CUH

#include "groups.cuh"
#include "ptx.cuh"

namespace ga::hopeful {

/* From here up, the remainder of a quotient or a root is exact. Any step that overflows, or meets
 * a subnormal, leaves NaN or a result below it. */
constexpr float32 LEAST = 0x1p-100F;
constexpr float32 LEAST_ROOT = 0x1p-50F;

template <int W>
GA_INLINE Lanes<float32, W> divide(const Lanes<float32, W> &a, const Lanes<float32, W> &b) {
    Lanes<float32, W> quotients;
    bool is_sure = W > 1;
    GA_UNROLL
    for (int i = 0; W > 1 && i < W; i++) {
        const float32 rough = ptx::rough_reciprocal(b.lane[i]);
        const float32 inverse = fma(rough, fma(-b.lane[i], rough, 1.0F), rough);
        const float32 guess = a.lane[i] * inverse;
        quotients.lane[i] = fma(inverse, fma(-b.lane[i], guess, a.lane[i]), guess);
        is_sure &= (fabs(a.lane[i]) >= LEAST) & (fabs(quotients.lane[i]) >= LEAST);
    }
    if (__builtin_expect(!is_sure, 0)) {
        GA_UNROLL
        for (int i = 0; i < W; i++) {
            quotients.lane[i] = a.lane[i] / b.lane[i];
        }
    }
    return quotients;
}

template <int W>
GA_INLINE Lanes<float32, W> sqrt(const Lanes<float32, W> &x) {
    Lanes<float32, W> roots;
    bool is_sure = W > 1;
    GA_UNROLL
    for (int i = 0; W > 1 && i < W; i++) {
        const float32 rough = ptx::rough_inverse_root(fabs(x.lane[i]));
        const float32 guess = x.lane[i] * rough;
        roots.lane[i] = fma(fma(-guess, guess, x.lane[i]), rough * 0.5F, guess);
        is_sure &= roots.lane[i] > LEAST_ROOT;
    }
    if (__builtin_expect(!is_sure, 0)) {
        GA_UNROLL
        for (int i = 0; i < W; i++) {
            roots.lane[i] = ::sqrt(x.lane[i]);
        }
    }
    return roots;
}

} // namespace ga::hopeful

#endif
