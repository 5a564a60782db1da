/* Hypergeometric draws: by inversion for small means, and else by Stadlober's ratio of uniforms. */
#ifndef GA_CORE_RANDOM_URN_H
#define GA_CORE_RANDOM_URN_H

#include "random_counts.h"

#define GA_LEAST_URN_REJECTION_MEAN 10
#define GA_KEPT_MASSES 8

/* At most half of the items are marked, and at most half are taken. The draw is how many are both.
 */
typedef struct {
    int64_t marked;
    int64_t taken;
    int64_t spare; /* the unmarked items, less the taken ones */
    double total;
    double mean;
} ga_urn;

/* P(count + 1) / P(count). */
GA_DRAW_INLINE double ga_urn_ratio(const ga_urn *urn, double count) {
    return ((double)urn->marked - count) * ((double)urn->taken - count) /
           ((count + 1) * ((double)urn->spare + count + 1));
}

/* A first walk adds up the masses, relative to that of 0, for as long as they matter. It keeps the
 * first few in registers, which spares the second walk most of its divisions. */
GA_DRAW_INLINE int64_t ga_invert_urn(uint64_t key, const ga_urn *urn) {
    double kept[GA_KEPT_MASSES + 1];
    double sum = 0;
    double mass = 1;
    int32_t end = 0;
    GA_DRAW_UNROLL
    for (int32_t count = 0; count < GA_KEPT_MASSES; count++) {
        kept[count] = mass;
        if (mass > sum * 0x1p-56) {
            sum += mass;
            mass *= ga_urn_ratio(urn, count);
            end++;
        }
    }
    kept[GA_KEPT_MASSES] = mass;
    GA_DRAW_ROLLED
    for (; mass > sum * 0x1p-56 && end < GA_LARGEST_INVERTED; end++) {
        sum += mass;
        mass *= ga_urn_ratio(urn, end);
    }
    double rest = sum * ga_to_uniform(ga_spare_block(key, 0, 0).low);
    int32_t count = 0;
    GA_DRAW_UNROLL
    for (int32_t passed = 0; passed < GA_KEPT_MASSES; passed++) {
        rest -= kept[passed];
        count += rest >= 0;
    }
    count = count < end ? count : end - 1;
    GA_DRAW_ROLLED
    for (mass = kept[GA_KEPT_MASSES]; rest >= mass && count < end - 1; count++) {
        rest -= mass;
        mass *= ga_urn_ratio(urn, count);
    }
    return count;
}

/* Up to a constant factor, the probability of the mean's whole part plus an offset is the product
 * of four Poisson ones, for the items that are marked or not, and taken or not. */
GA_DRAW_CALLED double ga_log_urn_mass(const ga_urn *urn, double offset) {
    double mean = urn->mean;
    int64_t count = (int64_t)mean + (int64_t)offset;
    double excess = offset - (mean - floor(mean));
    return ga_log_poisson(count, excess, mean) +
           ga_log_poisson(urn->marked - count, -excess, (double)urn->marked - mean) +
           ga_log_poisson(urn->taken - count, -excess, (double)urn->taken - mean) +
           ga_log_poisson(urn->spare + count, excess, (double)urn->spare + mean);
}

GA_DRAW_INLINE int64_t ga_reject_urn(uint64_t key, const ga_urn *urn) {
    double marked = (double)urn->marked;
    double taken = (double)urn->taken;
    double whole = floor(urn->mean);
    double fraction = urn->mean - whole;
    double variance =
        urn->mean * (1 - marked / urn->total) * (urn->total - taken) / (urn->total - 1);
    /* The constants are 2 sqrt(2 / e) and 3 - 2 sqrt(3 / e), rounded up. */
    double width = 1.71553 * sqrt(variance + 0.5) + 0.89892;
    double mode_offset = floor(fraction + (marked + taken + 1 - 2 * urn->mean) / (urn->total + 2));
    double log_peak = ga_log_urn_mass(urn, mode_offset);
    int64_t room = (urn->marked < urn->taken ? urn->marked : urn->taken) - (int64_t)whole;
    GA_DRAW_ROLLED
    for (int attempt = 0; attempt < GA_MAX_ATTEMPTS; attempt++) {
        ga_random_block block = ga_spare_block(key, 0, attempt);
        double up = ga_to_positive(block.high);
        double offset = floor(fraction + 0.5 + width * ga_to_centred(block.low) / up);
        if (offset >= -whole && offset <= 0x1p62 && (int64_t)offset <= room &&
            2 * ga_log64(up) + log_peak <= ga_log_urn_mass(urn, offset)) {
            return (int64_t)whole + (int64_t)offset;
        }
    }
    return (int64_t)whole;
}

/* An op has room for only four operands, so each draw has a random key of its own for a position.
 */
GA_DRAW_CALLED int64_t ga_random_hypergeometric(uint64_t key, uint64_t good, int64_t bad,
                                                int64_t sample) {
    uint64_t total = good + (uint64_t)bad;
    uint64_t left = total - (uint64_t)sample;
    bool marks_bad = (uint64_t)bad < good;
    bool takes_rest = left < (uint64_t)sample;
    ga_urn urn;
    urn.marked = marks_bad ? bad : (int64_t)good;
    urn.taken = takes_rest ? (int64_t)left : sample;
    urn.spare = (int64_t)(total - (uint64_t)urn.marked - (uint64_t)urn.taken);
    urn.total = (double)total;
    urn.mean = (double)urn.marked * (double)urn.taken / urn.total;
    int64_t count = urn.mean >= GA_LEAST_URN_REJECTION_MEAN ? ga_reject_urn(key, &urn)
                                                            : ga_invert_urn(key, &urn);
    count = takes_rest ? urn.marked - count : count;
    return marks_bad ? sample - count : count;
}

#endif
