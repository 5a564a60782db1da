/* Poisson and binomial draws: by inversion for small means, and else by Hoermann's transformed
 * rejection (PTRS and BTRS). */
#ifndef GA_CORE_RANDOM_COUNTS_H
#define GA_CORE_RANDOM_COUNTS_H

#include "random_stream.h"

/* Rejection needs a mean of at least 10, but is the slower up to about here. */
#define GA_LEAST_REJECTION_MEAN 20

/* Inversion stops here, before its terms can overflow. Less than 1e-58 of the mass lies beyond. */
#define GA_LARGEST_INVERTED 128

#define GA_LARGEST_COUNT 0x7fffffffffffffffLL
#define GA_LARGEST_MEAN 0x1.fffffffffffffp62

/* Walks the distribution with P(0) = `mass` and P(k + 1) / P(k) = (rate - k decline) / (k + 1).
 * Both sides of the comparison are scaled by k!, which saves a division a step. */
GA_DRAW_INLINE int32_t ga_walk_counts(double rest, double mass, double rate, double decline,
                                      int32_t largest) {
    int32_t count = 0;
    double factor = 0;
    GA_DRAW_ROLLED
    for (; rest >= mass && count <= largest; count++) {
        factor += 1;
        rest = (rest - mass) * factor;
        mass *= rate;
        rate -= decline;
    }
    return count;
}

/* Rounding can leave the masses a hair short of 1. A uniform in that gap is drawn again. */
GA_DRAW_INLINE int32_t ga_invert_counts(uint64_t key, uint64_t position, uint64_t bits, double mass,
                                        double rate, double decline, int32_t largest) {
    GA_DRAW_ROLLED
    for (int attempt = 0; attempt < GA_MAX_ATTEMPTS; attempt++) {
        int32_t count = ga_walk_counts(ga_to_uniform(bits), mass, rate, decline, largest);
        if (count <= largest) {
            return count;
        }
        bits = ga_spare_block(key, position, attempt).low;
    }
    return 0;
}

/* The logarithm of the Poisson probability of `count`, given also as its excess over the mean.
 * The textbook form subtracts terms of size mean * log(mean); Stirling's series lets them cancel
 * on paper instead. */
GA_DRAW_CALLED double ga_log_poisson(int64_t count, double excess, double mean) {
    if (count < 16) {
        double power = 1;
        double factorial = 1;
        GA_DRAW_ROLLED
        for (int32_t factor = 1; factor <= (int32_t)count; factor++) {
            power *= mean;
            factorial *= factor;
        }
        return ga_log64(power / factorial) - mean;
    }
    double inverse = 1 / (double)count;
    double square = inverse * inverse;
    double series = GA_MULTIPLY_ADD(1.0 / 1188, square, -1.0 / 1680);
    series = GA_MULTIPLY_ADD(series, square, 1.0 / 1260);
    series = GA_MULTIPLY_ADD(series, square, -1.0 / 360);
    series = GA_MULTIPLY_ADD(series, square, 1.0 / 12);
    return (double)count * ga_log1p_excess(-excess * inverse) - series * inverse -
           0.5 * ga_log64(GA_TWO_PI * (double)count);
}

/* A distribution, and the hat over it. A candidate is the mean's whole part plus an offset, so
 * that counts beyond 2^53 keep their low bits. */
typedef struct {
    double mean;
    double mean_failures; /* 0 for a Poisson distribution */
    int64_t largest;      /* a binomial's number of trials */
    double tails;         /* Hoermann's a */
    double width;         /* Hoermann's b */
    double shift;
    double squeeze;
    double log_height;
} ga_count_hat;

/* Up to a constant factor, a binomial probability is the product of two Poisson ones. */
GA_DRAW_INLINE double ga_log_mass(const ga_count_hat *hat, double offset) {
    double whole = floor(hat->mean);
    int64_t count = (int64_t)whole + (int64_t)offset;
    double excess = offset - (hat->mean - whole);
    double log_mass = ga_log_poisson(count, excess, hat->mean);
    if (hat->mean_failures > 0) {
        log_mass += ga_log_poisson(hat->largest - count, -excess, hat->mean_failures);
    }
    return log_mass;
}

GA_DRAW_INLINE int64_t ga_reject_counts(uint64_t key, uint64_t position, const ga_count_hat *hat) {
    double whole = floor(hat->mean);
    double shift = hat->mean - whole + hat->shift;
    GA_DRAW_ROLLED
    for (int attempt = 0; attempt < GA_MAX_ATTEMPTS; attempt++) {
        ga_random_block block = ga_spare_block(key, position, attempt);
        double across = ga_to_centred(block.low);
        double up = ga_to_positive(block.high);
        double margin = 0.5 - fabs(across);
        double stretch = hat->tails / margin;
        double offset = floor((2 * stretch + hat->width) * across + shift);
        if (offset < -whole || offset > 0x1p62 || (int64_t)offset > hat->largest - (int64_t)whole) {
            continue;
        }
        if ((margin >= 0.07 && up <= hat->squeeze) ||
            ga_log64(up / (stretch / margin + hat->width)) + hat->log_height <=
                ga_log_mass(hat, offset)) {
            return (int64_t)whole + (int64_t)offset;
        }
    }
    return (int64_t)whole;
}

GA_DRAW_CALLED int64_t ga_large_poisson(uint64_t key, uint64_t position, double mean) {
    ga_count_hat hat;
    hat.mean = fmin(mean, GA_LARGEST_MEAN);
    hat.mean_failures = 0;
    hat.largest = GA_LARGEST_COUNT;
    hat.width = 0.931 + 2.53 * sqrt(hat.mean);
    hat.tails = -0.059 + 0.02483 * hat.width;
    hat.shift = 0.43;
    /* With the published constants, the hat dips under the distribution by up to 0.6% for some
     * means below 1000, and the squeeze rises over it. So both are moved a little further out. */
    hat.squeeze = 0.9277 - 3.6224 / (hat.width - 2) - 0.02;
    hat.log_height = ga_log64(1.01 * (1.1239 + 1.1328 / (hat.width - 3.4)));
    return ga_reject_counts(key, position, &hat);
}

GA_DRAW_INLINE int64_t ga_random_poisson(uint64_t key, uint64_t position, double mean) {
    /* Before the branch, where neighbours can share them. */
    uint64_t bits = ga_random_bits(key, position);
    if (mean >= GA_LEAST_REJECTION_MEAN) {
        return ga_large_poisson(key, position, mean);
    }
    return ga_invert_counts(key, position, bits, exp(-mean), mean, 0, GA_LARGEST_INVERTED);
}

/* For a chance of at most 1/2. */
GA_DRAW_INLINE int64_t ga_large_binomial(uint64_t key, uint64_t position, int64_t trials,
                                         double chance) {
    ga_count_hat hat;
    hat.mean = (double)trials * chance;
    hat.mean_failures = (double)trials - hat.mean;
    hat.largest = trials;
    double deviation = sqrt(hat.mean * (1 - chance));
    hat.width = 1.15 + 2.53 * deviation;
    hat.tails = -0.0873 + 0.0248 * hat.width + 0.01 * chance;
    hat.shift = 0.5;
    hat.squeeze = 0.92 - 4.2 / hat.width;
    double mode_offset = floor(hat.mean - floor(hat.mean) + chance);
    hat.log_height =
        ga_log64((2.83 + 5.1 / hat.width) * deviation) + ga_log_mass(&hat, mode_offset);
    return ga_reject_counts(key, position, &hat);
}

GA_DRAW_CALLED int64_t ga_random_binomial(uint64_t key, uint64_t position, int64_t trials,
                                          double chance) {
    if (trials <= 0) {
        return 0;
    }
    double rarer = chance > 0.5 ? 1 - chance : chance;
    int64_t count = 0;
    if ((double)trials * rarer >= GA_LEAST_REJECTION_MEAN) {
        count = ga_large_binomial(key, position, trials, rarer);
    } else {
        double odds = rarer / (1 - rarer);
        int32_t largest = trials < GA_LARGEST_INVERTED ? (int32_t)trials : GA_LARGEST_INVERTED;
        count = ga_invert_counts(key, position, ga_random_bits(key, position),
                                 exp((double)trials * log1p(-rarer)), (double)trials * odds, odds,
                                 largest);
    }
    return chance > 0.5 ? trials - count : count;
}

#endif
