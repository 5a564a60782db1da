/* Small helpers on counts and sizes. */
#ifndef GA_CORE_INTEGERS_H
#define GA_CORE_INTEGERS_H

#include <stdint.h>

static inline int64_t ga_smaller(int64_t first, int64_t second) {
    return first < second ? first : second;
}

static inline int64_t ga_larger(int64_t first, int64_t second) {
    return first > second ? first : second;
}

static inline int64_t ga_divide_up(int64_t number, int64_t divisor) {
    return (number + divisor - 1) / divisor;
}

static inline int64_t ga_round_up(int64_t number, int64_t multiple) {
    return ga_divide_up(number, multiple) * multiple;
}

/* The least n for which 2^n reaches the count. */
static inline int ga_bits_to_count(int64_t count) {
    return count <= 1 ? 0 : 64 - __builtin_clzll((uint64_t)count - 1);
}

static inline int64_t ga_common_divisor(int64_t first, int64_t second) {
    while (second != 0) {
        int64_t rest = first % second;
        first = second;
        second = rest;
    }
    return first;
}

#endif
