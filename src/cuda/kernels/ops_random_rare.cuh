/* The random ops that few kernels use, and that the others are spared from parsing. */
#ifndef GA_KERNELS_OPS_RANDOM_RARE_CUH
#define GA_KERNELS_OPS_RANDOM_RARE_CUH

#include "ops_random.cuh"

namespace ga::draws {
#include "random_rare.h"
#include "random_urn.h"
} // namespace ga::draws

namespace ga::op {

GA_RANDOM_OP(random_vonmises)
GA_RANDOM_OP(random_zipf)
GA_RANDOM_OP(random_logseries)
GA_RANDOM_OP(random_noncentral_chisquare)
GA_RANDOM_OP(random_hypergeometric)

} // namespace ga::op

#endif
