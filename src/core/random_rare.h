/* Von Mises, Zipf, logarithmic and noncentral chi-square draws. */
#ifndef GA_CORE_RANDOM_RARE_H
#define GA_CORE_RANDOM_RARE_H

#include "random_counts.h"
#include "random_gamma.h"

#define GA_PI (GA_TWO_PI / 2)

/* Best and Fisher's rejection from a wrapped Cauchy distribution. It is written in the tangent of
 * half the angle, in which neither a tiny nor a huge concentration cancels digits. */
GA_DRAW_INLINE double ga_centred_vonmises(uint64_t key, uint64_t position, double kappa) {
    double least = 0.5 + 0.25 / (sqrt(0.25 + kappa * kappa) + kappa);
    double width = sqrt(0.5 * least) / sqrt(kappa + 0.5 * least);
    double tangent = 0;
    GA_DRAW_ROLLED
    for (int attempt = 0; attempt < GA_MAX_ATTEMPTS; attempt++) {
        ga_random_block block = ga_spare_block(key, position, attempt);
        tangent = width * tan(GA_PI * ga_to_centred(block.low));
        double scaled = sqrt(kappa) * tangent;
        double level = least + 2 * scaled * scaled / (1 + tangent * tangent);
        /* So that the NaN of an infinite or NaN concentration ends the loop. */
        if (!(ga_to_positive(block.high) > level * exp(1 - level))) {
            break;
        }
    }
    return 2 * atan(tangent);
}

GA_DRAW_CALLED double ga_random_vonmises(uint64_t key, uint64_t position, double mode,
                                         double kappa) {
    double angle = fmod(mode, GA_TWO_PI) + ga_centred_vonmises(key, position, kappa);
    return angle - GA_TWO_PI * rint(angle / GA_TWO_PI);
}

/* The whole part of a number from 1 to below 2^63. Rounding has left it too coarse to reach every
 * integer, where the density is flat, so all but its leading 32 bits are drawn anew. */
GA_DRAW_INLINE int64_t ga_to_count(uint64_t key, uint64_t position, double value) {
    uint64_t count = (uint64_t)(int64_t)value;
    uint64_t mask = count >> 32;
    if (mask == 0) {
        return (int64_t)count;
    }
    GA_DRAW_UNROLL
    for (int shift = 1; shift < 32; shift *= 2) {
        mask |= mask >> shift;
    }
    return (int64_t)((count & ~mask) | (ga_spare_block(key, position, GA_MAX_ATTEMPTS).low & mask));
}

/* Devroye's rejection from a Pareto distribution, here one that ends where int64 does. */
GA_DRAW_CALLED int64_t ga_random_zipf(uint64_t key, uint64_t position, double exponent) {
    double shape = exponent - 1;
    double reach = expm1(-63 * GA_LN_2 * shape);
    double first_share = -expm1(-GA_LN_2 * shape);
    GA_DRAW_ROLLED
    for (int attempt = 0; attempt < GA_MAX_ATTEMPTS; attempt++) {
        ga_random_block block = ga_spare_block(key, position, attempt);
        double count = floor(exp(-log1p(reach * ga_to_uniform(block.low)) / shape));
        double share = -expm1(-shape * log1p(1 / count));
        if (count < 0x1p63 && ga_to_uniform(block.high) * count * share <= first_share) {
            return ga_to_count(key, position, count);
        }
    }
    return 1;
}

/* Kemp's mixture: a geometric draw, whose chance of success is (1 - p) to a uniform power. */
GA_DRAW_CALLED int64_t ga_random_logseries(uint64_t key, uint64_t position, double chance) {
    ga_random_block block = ga_spare_block(key, position, 0);
    double log_success = log1p(-chance) * ga_to_positive(block.low);
    double log_failure =
        log_success > -GA_LN_2 ? log(-expm1(log_success)) : log1p(-exp(log_success));
    return ga_to_count(key, position, 1 + ga_log64(ga_to_positive(block.high)) / log_failure);
}

/* One degree of freedom can carry all the noncentrality, as a shifted normal. With fewer, a Poisson
 * count adds pairs of degrees, unless the shift is so large that one more is lost in rounding. */
GA_DRAW_CALLED double ga_random_noncentral_chisquare(uint64_t key, uint64_t position,
                                                     double degrees, double noncentrality) {
    double shifted = 0;
    if (degrees <= 1 && noncentrality < 0x1p62) {
        degrees += 2 * (double)ga_random_poisson(key, position, 0.5 * noncentrality);
    } else {
        shifted = ga_normal64_in(ga_spare_block(key, position, 0), 0) + sqrt(noncentrality);
        degrees = degrees <= 1 ? 0 : degrees - 1;
    }
    return shifted * shifted + 2 * ga_gamma_from(key, position, GA_MAX_ATTEMPTS, 0.5 * degrees);
}

#endif
