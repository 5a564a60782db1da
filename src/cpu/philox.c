/* ga_philox for many blocks at once. Compilers turn its widening products into slow vector code. */
#include "cpu/philox.h"

#include "core/random_stream.h"

#ifdef __x86_64__

#include <immintrin.h>

#define WIDE __attribute__((target("avx2")))
#define VECTOR_BLOCKS 4

/* Each word is the low half of a lane. The high halves hold leftovers, which products ignore. */
typedef uint64_t words __attribute__((vector_size(32)));

WIDE static inline words multiply(words values, uint32_t factor) {
    return (words)_mm256_mul_epu32((__m256i)values, _mm256_set1_epi64x(factor));
}

WIDE static inline void join(words low, words high, uint64_t *to) {
    words joined = (low & UINT32_MAX) | high << 32;
    memcpy(to, &joined, sizeof joined);
}

WIDE static void compute_in_vectors(uint64_t key, uint64_t start, ga_cpu_batch *batch) {
    words indices = start + (words){0, 1, 2, 3};
    for (int done = 0; done < GA_CPU_BATCH; done += VECTOR_BLOCKS, indices += VECTOR_BLOCKS) {
        words first = indices >> 16;
        words second = indices >> 48;
        words third = indices & 0xffff;
        words fourth = {0};
        GA_DRAW_UNROLL
        for (uint64_t step = 0; step < 10; step++) {
            words left = multiply(first, 0xd2511f53U);
            words right = multiply(third, 0xcd9e8d57U);
            first = right >> 32 ^ (second ^ (key + step * 0x9e3779b9U));
            second = right;
            third = left >> 32 ^ (fourth ^ ((key >> 32) + step * 0xbb67ae85U));
            fourth = left;
        }
        join(first, second, batch->low + done);
        join(third, fourth, batch->high + done);
    }
}

#endif

void ga_cpu_philox(uint64_t key, uint64_t start, ga_cpu_batch *batch) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) {
        compute_in_vectors(key, start, batch);
        return;
    }
#endif
    for (int i = 0; i < GA_CPU_BATCH; i++) {
        ga_random_block block = ga_philox(key, start + i, 0);
        batch->low[i] = block.low;
        batch->high[i] = block.high;
    }
}
