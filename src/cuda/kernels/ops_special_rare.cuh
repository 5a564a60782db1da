/* The special ops that only their own kernels include. Their code is in src/core/special_*.h, which
 * the CPU device compiles too. */
#ifndef GA_KERNELS_OPS_SPECIAL_RARE_CUH
#define GA_KERNELS_OPS_SPECIAL_RARE_CUH

#include "types.cuh"

/* Where ops_random.cuh puts it too. */
namespace ga::draws {
#include "random_math.h"
} // namespace ga::draws

namespace ga::special {
using namespace draws;
#include "special_bessel.h"
#include "special_incomplete.h"
#include "special_statistics.h"
} // namespace ga::special

namespace ga::op {

__device__ __forceinline__ float64 erfcinv(float64 y) {
    return y == 1 ? -0.0 : ::erfcinv(y); /* SciPy's sign */
}

#define GA_SHARED_OP(name)                                                                         \
    template <class... Operands>                                                                   \
    __device__ __forceinline__ float64 name(Operands... operands) {                                \
        return special::ga_##name(operands...);                                                    \
    }
GA_SHARED_OP(gamma)
GA_SHARED_OP(rgamma)
GA_SHARED_OP(gammasgn)
GA_SHARED_OP(psi)
GA_SHARED_OP(beta)
GA_SHARED_OP(betaln)
GA_SHARED_OP(binom)
GA_SHARED_OP(gammainc)
GA_SHARED_OP(gammaincc)
GA_SHARED_OP(betainc)
GA_SHARED_OP(betaincc)
GA_SHARED_OP(erfcx)
GA_SHARED_OP(log_ndtr)
GA_SHARED_OP(j0)
GA_SHARED_OP(j1)
GA_SHARED_OP(y0)
GA_SHARED_OP(y1)
GA_SHARED_OP(jn)
GA_SHARED_OP(yn)
GA_SHARED_OP(i0e)
GA_SHARED_OP(i1)
GA_SHARED_OP(i1e)
GA_SHARED_OP(k0)
GA_SHARED_OP(k0e)
GA_SHARED_OP(k1)
GA_SHARED_OP(k1e)
GA_SHARED_OP(rel_entr)
GA_SHARED_OP(kl_div)
GA_SHARED_OP(pseudo_huber)
#undef GA_SHARED_OP

} // namespace ga::op

#endif
