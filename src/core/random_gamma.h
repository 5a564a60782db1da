/* Gamma and beta draws, by Marsaglia and Tsang's method. */
#ifndef GA_CORE_RANDOM_GAMMA_H
#define GA_CORE_RANDOM_GAMMA_H

#include "random_stream.h"

/* The draw `base * exp(log_uniform / shape)`. The factor is 1 unless the shape is below 1, and is
 * kept apart since it can underflow. */
typedef struct {
    double base;
    double log_uniform;
} ga_gamma_parts;

/* The test is log(up) < normal^2 / 2 + centre (1 - v + log(v)), for v = (1 + step)^3. The right
 * side is -3/4 centre step^4 over a number between 1 and 1 + step, and the left lies between
 * 1 - 1 / up and up - 1. Those bounds settle nearly every try, so that few warps take a logarithm.
 * The margin is far above the test's rounding errors, so they never disagree with it. */
GA_DRAW_INLINE bool ga_accepts_gamma(double up, double normal, double step, double centre) {
    const double margin = 0x1p-30;
    double square = normal * normal;
    double deficit = 0.75 * centre * (step * step) * (step * step);
    double gap = 1 - up;
    double stretched_gap = gap * (1 + step);
    if (up < 1 - 0.0331 * square * square ||
        (gap > deficit + margin && stretched_gap > deficit + margin)) {
        return true;
    }
    if (gap < up * deficit - margin && stretched_gap < up * deficit - margin) {
        return false;
    }
    /* Expanded, so that large shapes keep their digits. */
    return ga_log64(up) <
           0.5 * square + centre * (3 * ga_log1p_excess(step) - step * step * (3 + step));
}

/* Uses two spare blocks a try, from `first_block` on. */
GA_DRAW_CALLED ga_gamma_parts ga_draw_gamma(uint64_t key, uint64_t position, int first_block,
                                            double shape) {
    double centre = shape + (shape < 1 ? 2.0 / 3 : -1.0 / 3);
    double spread = 1 / (3 * sqrt(centre));
    ga_gamma_parts parts = {centre, 0};
    GA_DRAW_ROLLED
    for (int attempt = 0; attempt < GA_MAX_ATTEMPTS; attempt++) {
        /* The blocks of ga_spare_block, inlined so that they share their keys and first round. */
        uint32_t block = (uint32_t)(first_block + 2 * attempt) + 1;
        double normal = ga_normal64_in(ga_philox(key, position, block), 0);
        ga_random_block uniforms = ga_philox(key, position, block + 1);
        double step = spread * normal;
        if (step > -1 && ga_accepts_gamma(ga_to_positive(uniforms.low), normal, step, centre)) {
            parts.base = centre * ((1 + step) * (1 + step) * (1 + step));
            parts.log_uniform = shape < 1 ? ga_log64(ga_to_positive(uniforms.high)) : 0;
            break;
        }
    }
    return parts;
}

GA_DRAW_INLINE double ga_gamma_from(uint64_t key, uint64_t position, int first_block,
                                    double shape) {
    if (shape == 0) {
        return 0;
    }
    ga_gamma_parts parts = ga_draw_gamma(key, position, first_block, shape);
    return shape < 1 ? parts.base * exp(parts.log_uniform / shape) : parts.base;
}

GA_DRAW_CALLED double ga_random_gamma(uint64_t key, uint64_t position, double shape) {
    return ga_gamma_from(key, position, 0, shape);
}

/* x / (x + y) for two gamma draws. Only the ratio of their factors is formed, so tiny shapes give
 * neither 0 / 0 nor a difference of infinities. */
GA_DRAW_CALLED double ga_random_beta(uint64_t key, uint64_t position, double a, double b) {
    ga_gamma_parts first = ga_draw_gamma(key, position, 0, a);
    ga_gamma_parts second = ga_draw_gamma(key, position, 2 * GA_MAX_ATTEMPTS, b);
    /* Halved, lest the sum overflow. */
    double x = 0.5 * first.base;
    double y = 0.5 * second.base;
    double least = fmin(a, b);
    if (least < 1) {
        double lead = (first.log_uniform * (least / a) - second.log_uniform * (least / b)) / least;
        double factor = exp(-fabs(lead));
        x *= lead < 0 ? factor : 1;
        y *= lead < 0 ? 1 : factor;
    }
    /* From the smaller part, so that a result near 1 rounds once. */
    double smaller = (x < y ? x : y) / (x + y);
    return x < y ? smaller : 1 - smaller;
}

#endif
