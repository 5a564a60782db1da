/* The loops of the random ops, over the scalar code that kernels use too. */
#include "cpu/random.h"

#include "core/random_counts.h"
#include "core/random_gamma.h"

/* Whether the next draws are the lanes of one block, in order. */
static inline bool fill_a_block(const uint64_t *keys, const uint64_t *positions, uint32_t lanes) {
    uint64_t differences = positions[0] % lanes;
    for (uint32_t lane = 1; lane < lanes; lane++) {
        differences |= (keys[lane] ^ keys[0]) | (positions[lane] ^ (positions[0] + lane));
    }
    return differences == 0;
}

#define OPERAND(type, index) (((const type *)arguments[index])[i])

// NOLINTBEGIN(bugprone-macro-parentheses): `type` is a type

/* A draw with no parameter. As in a kernel, the compiler does the lanes' shared work once. */
#define DEFINE_GROUPED(name, type)                                                                 \
    static void name##_loop(char **arguments, const intptr_t *counts, const intptr_t *strides,     \
                            void *data) {                                                          \
        (void)strides;                                                                             \
        (void)data;                                                                                \
        const uint64_t *keys = (const uint64_t *)arguments[0];                                     \
        const uint64_t *positions = (const uint64_t *)arguments[1];                                \
        type *results = (type *)arguments[2];                                                      \
        const uint32_t lanes = GA_LANES_OF(type);                                                  \
        for (intptr_t i = 0, count = counts[0]; i < count;) {                                      \
            if (i + lanes <= count && fill_a_block(keys + i, positions + i, lanes)) {              \
                ga_random_block block = ga_philox(keys[i], positions[i] / lanes, 0);               \
                GA_DRAW_UNROLL                                                                     \
                for (uint32_t lane = 0; lane < lanes; lane++) {                                    \
                    results[i++] = ga_##name##_in(block, lane);                                    \
                }                                                                                  \
            } else {                                                                               \
                results[i] = ga_random_##name(keys[i], positions[i]);                              \
                i++;                                                                               \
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
