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

/* Uses two spare blocks a try, from `first_block` on. */
GA_DRAW_CALLED ga_gamma_parts ga_draw_gamma(uint64_t key, uint64_t position, int first_block,
                                            double shape) {
    double centre = shape + (shape < 1 ? 2.0 / 3 : -1.0 / 3);
    double spread = 1 / (3 * sqrt(centre));
    ga_gamma_parts parts = {centre, 0};
    GA_DRAW_ROLLED
    for (int attempt = 0; attempt < GA_MAX_ATTEMPTS; attempt++) {
        int block = first_block + 2 * attempt;
        double normal = ga_normal64_in(ga_spare_block(key, position, block), 0);
        double step = spread * normal;
        if (step <= -1) {
            continue;
        }
        ga_random_block uniforms = ga_spare_block(key, position, block + 1);
        double up = ga_to_positive(uniforms.low);
        double square = normal * normal;
        /* The test is 1 - v + log(v) for v = (1 + step)^3, expanded so that large shapes keep
         * their digits. */
        if (up < 1 - 0.0331 * square * square ||
            ga_log64(up) <
                0.5 * square + centre * (3 * ga_log1p_excess(step) - step * step * (3 + step))) {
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
