/* The loops of the random ops, over the scalar code that kernels use too. */
#include "cpu/random.h"

#include "core/random_counts.h"
#include "core/random_gamma.h"

#define GROUP 4

/* Whether these draws are neighbours that fill whole blocks of one stream. */
static bool is_group(const uint64_t *keys, const uint64_t *positions) {
    uint64_t differences = positions[0] % GROUP;
    for (int lane = 1; lane < GROUP; lane++) {
        differences |= (keys[lane] ^ keys[0]) | (positions[lane] ^ (positions[0] + lane));
    }
    return differences == 0;
}

#define OPERAND(type, index) (((const type *)arguments[index])[i])

// NOLINTBEGIN(bugprone-macro-parentheses): `type` is a type

/* A draw with no parameter. As in a kernel, the compiler computes a group's shared work once. */
#define DEFINE_GROUPED(name, type)                                                                 \
    static void name##_loop(char **arguments, const intptr_t *counts, const intptr_t *strides,     \
                            void *data) {                                                          \
        (void)strides;                                                                             \
        (void)data;                                                                                \
        const uint64_t *keys = (const uint64_t *)arguments[0];                                     \
        const uint64_t *positions = (const uint64_t *)arguments[1];                                \
        type *results = (type *)arguments[2];                                                      \
        for (intptr_t i = 0, count = counts[0]; i < count;) {                                      \
            uint64_t key = keys[i];                                                                \
            uint64_t position = positions[i];                                                      \
            if (i + GROUP <= count && is_group(keys + i, positions + i)) {                         \
                GA_DRAW_UNROLL                                                                     \
                for (uint64_t lane = 0; lane < GROUP; lane++) {                                    \
                    results[i++] = ga_random_##name(key, (position & -(uint64_t)GROUP) | lane);    \
                }                                                                                  \
            } else {                                                                               \
                results[i++] = ga_random_##name(key, position);                                    \
            }                                                                                      \
        }                                                                                          \
    }

#define DEFINE_SINGLY(name, type, operands, ...)                                                   \
    static void name##_loop(char **arguments, const intptr_t *counts, const intptr_t *strides,     \
                            void *data) {                                                          \
        (void)strides;                                                                             \
        (void)data;                                                                                \
        type *results = (type *)arguments[operands];                                               \
        for (intptr_t i = 0; i < counts[0]; i++) {                                                 \
            results[i] =                                                                           \
                ga_random_##name(OPERAND(uint64_t, 0), OPERAND(uint64_t, 1), __VA_ARGS__);         \
        }                                                                                          \
    }

// NOLINTEND(bugprone-macro-parentheses)

DEFINE_GROUPED(word, uint32_t)
DEFINE_GROUPED(uniform32, float)
DEFINE_GROUPED(uniform64, double)
DEFINE_GROUPED(normal32, float)
DEFINE_GROUPED(normal64, double)
DEFINE_SINGLY(integer, uint64_t, 3, OPERAND(uint64_t, 2))
DEFINE_SINGLY(poisson, int64_t, 3, OPERAND(double, 2))
DEFINE_SINGLY(binomial, int64_t, 4, OPERAND(int64_t, 2), OPERAND(double, 3))
DEFINE_SINGLY(gamma, double, 3, OPERAND(double, 2))
DEFINE_SINGLY(beta, double, 4, OPERAND(double, 2), OPERAND(double, 3))

const ga_cpu_loop *ga_cpu_random_loop(ga_op op) {
    static const ga_cpu_loop loops[GA_OP_COUNT] = {
        [GA_OP_RANDOM_WORD] = {word_loop, NULL, GA_UINT32},
        [GA_OP_RANDOM_UNIFORM32] = {uniform32_loop, NULL, GA_FLOAT32},
        [GA_OP_RANDOM_UNIFORM64] = {uniform64_loop, NULL, GA_FLOAT64},
        [GA_OP_RANDOM_NORMAL32] = {normal32_loop, NULL, GA_FLOAT32},
        [GA_OP_RANDOM_NORMAL64] = {normal64_loop, NULL, GA_FLOAT64},
        [GA_OP_RANDOM_INTEGER] = {integer_loop, NULL, GA_UINT64},
        [GA_OP_RANDOM_POISSON] = {poisson_loop, NULL, GA_INT64},
        [GA_OP_RANDOM_BINOMIAL] = {binomial_loop, NULL, GA_INT64},
        [GA_OP_RANDOM_GAMMA] = {gamma_loop, NULL, GA_FLOAT64},
        [GA_OP_RANDOM_BETA] = {beta_loop, NULL, GA_FLOAT64},
    };
    return &loops[op];
}
