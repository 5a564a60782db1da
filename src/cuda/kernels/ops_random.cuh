/* The random ops. Their code is in src/core/random_*.h, which the CPU device compiles too. */
#ifndef GA_KERNELS_OPS_RANDOM_CUH
#define GA_KERNELS_OPS_RANDOM_CUH

#include "types.cuh"

/* Outside ga::op, whose exp and sqrt would hide the math library's. */
namespace ga::draws {
#include "random_counts.h"
#include "random_gamma.h"
} // namespace ga::draws

namespace ga::op {

#define GA_RANDOM_OP(name)                                                                         \
    template <class... Parameters>                                                                 \
    __device__ __forceinline__ auto name(uint64 key, int64 position, Parameters... parameters) {   \
        return draws::ga_##name(key, uint64(position), parameters...);                             \
    }
GA_RANDOM_OP(random_word)
GA_RANDOM_OP(random_uniform32)
GA_RANDOM_OP(random_uniform64)
GA_RANDOM_OP(random_normal32)
GA_RANDOM_OP(random_normal64)
GA_RANDOM_OP(random_integer)
GA_RANDOM_OP(random_poisson)
GA_RANDOM_OP(random_binomial)
GA_RANDOM_OP(random_gamma)
GA_RANDOM_OP(random_beta)

} // namespace ga::op

#endif
