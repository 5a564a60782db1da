/* The Philox stream, and the draws that take a fixed part of it.
 *
 * A draw is a function of a key and a position. Positions count words for 32-bit draws and pairs
 * of words for all others, so four or two neighbours share a block. Seeds must keep their numbers
 * from release to release: tests pin them. */
#ifndef GA_CORE_RANDOM_STREAM_H
#define GA_CORE_RANDOM_STREAM_H

#include "random_math.h"

/* Rejection samplers give up after this many tries, so that no parameter can hang a kernel. With
 * valid ones, the chance of that is below 2^-128. */
#define GA_MAX_ATTEMPTS 128

typedef struct {
    uint64_t low;  /* words 0 and 1 */
    uint64_t high; /* words 2 and 3 */
} ga_random_block;

#define GA_LANES_OF(type) ((uint32_t)(sizeof(ga_random_block) / sizeof(type)))

/* Philox4x32-10, from Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3".
 * The index fills three words of the counter, in the order that gives cuRAND's stream. The fourth
 * is 0 throughout that stream. */
GA_DRAW_INLINE ga_random_block ga_philox(uint64_t key, uint64_t index, uint32_t fourth) {
    uint32_t first = (uint32_t)(index >> 16);
    uint32_t second = (uint32_t)(index >> 48);
    uint32_t third = (uint32_t)index & 0xffff;
    GA_DRAW_UNROLL
    for (uint32_t step = 0; step < 10; step++) {
        uint64_t left = (uint64_t)first * 0xd2511f53U;
        uint64_t right = (uint64_t)third * 0xcd9e8d57U;
        first = (uint32_t)(right >> 32) ^ second ^ ((uint32_t)key + step * 0x9e3779b9U);
        second = (uint32_t)right;
        third = (uint32_t)(left >> 32) ^ fourth ^ ((uint32_t)(key >> 32) + step * 0xbb67ae85U);
        fourth = (uint32_t)left;
    }
    ga_random_block block = {first | (uint64_t)second << 32, third | (uint64_t)fourth << 32};
    return block;
}

/* One of the blocks outside the stream that belong to a single position, for rejection samplers. */
GA_DRAW_CALLED ga_random_block ga_spare_block(uint64_t key, uint64_t position, int number) {
    return ga_philox(key, position, (uint32_t)number + 1);
}

/* In [0, 1). */
GA_DRAW_INLINE double ga_to_uniform(uint64_t bits) {
    return (double)(int64_t)(bits >> 11) * 0x1p-53;
}

/* In (0, 1], and finer near 0, so that its logarithm has a long tail. */
GA_DRAW_INLINE double ga_to_positive(uint64_t bits) {
    return (double)(int64_t)(bits >> 1 | 1) * 0x1p-63;
}

/* In (-1/2, 1/2), and symmetric. It leaves the low 12 bits unused. */
GA_DRAW_INLINE double ga_to_centred(uint64_t bits) {
    return (double)((int64_t)bits >> 11 | 1) * 0x1p-53;
}

/* Each of these takes one of a block's two or four values. */

GA_DRAW_INLINE uint64_t ga_bits_in(ga_random_block block, uint32_t lane) {
    return lane ? block.high : block.low;
}

GA_DRAW_INLINE uint32_t ga_word_in(ga_random_block block, uint32_t lane) {
    uint64_t bits = ga_bits_in(block, lane >> 1);
    return (uint32_t)(lane & 1 ? bits >> 32 : bits);
}

GA_DRAW_INLINE double ga_uniform64_in(ga_random_block block, uint32_t lane) {
    return ga_to_uniform(ga_bits_in(block, lane));
}

GA_DRAW_INLINE float ga_uniform32_in(ga_random_block block, uint32_t lane) {
    return (float)(int32_t)(ga_word_in(block, lane) >> 8) * 0x1p-24F;
}

/* Box and Muller's pair of normals. The angle covers a quarter of the circle, and two more bits
 * mirror it into the others. */
GA_DRAW_INLINE double ga_normal64_in(ga_random_block block, uint32_t lane) {
    double radius = sqrt(-2 * ga_log64(ga_to_positive(block.low)));
    double angle = 0.5 * ga_to_centred(block.high);
    double sine = ga_sinpi64(angle);
    double cosine = ga_cospi64(angle);
    uint32_t turn = (uint32_t)block.high;
    return (turn & 2 ? -radius : radius) * ((turn ^ lane) & 1 ? sine : cosine);
}

/* The same, with a word each for the radius and the angle. */
GA_DRAW_INLINE float ga_normal32_in(ga_random_block block, uint32_t lane) {
    uint64_t bits = ga_bits_in(block, lane >> 1);
    float radius = sqrtf(-2 * ga_log32(((float)(uint32_t)bits + 0.5F) * 0x1p-32F));
    uint32_t turn = (uint32_t)(bits >> 32);
    float angle = (float)((int32_t)turn >> 7 | 1) * 0x1p-26F;
    float sine = ga_sinpi32(angle);
    float cosine = ga_cospi32(angle);
    return (turn & 2 ? -radius : radius) * ((turn ^ lane) & 1 ? sine : cosine);
}

/* Defines ga_random_<name>, the value at a position of the stream. */
#define GA_DEFINE_DRAW(name, type)                                                                 \
    GA_DRAW_INLINE type ga_random_##name(uint64_t key, uint64_t position) {                        \
        return ga_##name##_in(ga_philox(key, position / GA_LANES_OF(type), 0),                     \
                              (uint32_t)position % GA_LANES_OF(type));                             \
    }

GA_DEFINE_DRAW(bits, uint64_t)
GA_DEFINE_DRAW(word, uint32_t)
GA_DEFINE_DRAW(uniform32, float)
GA_DEFINE_DRAW(uniform64, double)
GA_DEFINE_DRAW(normal32, float)
GA_DEFINE_DRAW(normal64, double)

/* Draws again while the bits are among the 2^64 mod `count` that would favour some results. */
GA_DRAW_CALLED uint64_t ga_unbiased_bits(uint64_t key, uint64_t position, uint64_t count,
                                         uint64_t bits) {
    uint64_t surplus = (0 - count) % count;
    GA_DRAW_ROLLED
    for (int attempt = 0; attempt < GA_MAX_ATTEMPTS && bits * count < surplus; attempt++) {
        bits = ga_spare_block(key, position, attempt).low;
    }
    return bits;
}

/* From 0 to `highest`, both included, by Lemire's multiplication. */
GA_DRAW_INLINE uint64_t ga_to_integer(uint64_t key, uint64_t position, uint64_t highest,
                                      uint64_t bits) {
    uint64_t count = highest + 1;
    if (bits * count < count) {
        bits = ga_unbiased_bits(key, position, count, bits);
    }
    return count == 0 ? bits : GA_HIGH_PRODUCT(bits, count);
}

GA_DRAW_INLINE uint64_t ga_random_integer(uint64_t key, uint64_t position, uint64_t highest) {
    return ga_to_integer(key, position, highest, ga_random_bits(key, position));
}

#endif
