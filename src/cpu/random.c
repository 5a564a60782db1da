/* The loops of the random ops, over the scalar code that kernels use too. */
#include "cpu/random.h"

#include "core/random_rare.h"
#include "core/random_urn.h"
#include "cpu/elements.h"
#include "cpu/philox.h"

/* Compiles a function a second time, for processors with wider vectors. The loader picks one. Both
 * round alike, since neither contracts or reorders. */
#if defined(__x86_64__) && defined(__GLIBC__) && __has_attribute(target_clones)
#define ALSO_WIDE __attribute__((target_clones("avx2", "default")))
#else
#define ALSO_WIDE
#endif

static inline ga_random_block block_of(const ga_cpu_batch *blocks, int index) {
    return (ga_random_block){blocks->low[index], blocks->high[index]};
}

/* Computes the batch if the next draws are all of its lanes, in order. They start a block. */
ALSO_WIDE static bool find_batch(const uint64_t *keys, const uint64_t *positions, int lanes,
                                 ga_cpu_batch *blocks) {
    uint64_t key = keys[0];
    uint64_t start = positions[0];
    int last = lanes * GA_CPU_BATCH - 1;
    if (positions[last] - start != (uint64_t)last || positions[last] < start) {
        return false;
    }
    uint64_t differences = 0;
    for (int64_t done = 0; done < last; done += GA_CPU_BATCH) {
        for (int64_t i = 0; i < GA_CPU_BATCH; i++) {
            differences |= (keys[done + i] ^ key) | (positions[done + i] ^ (start + done + i));
        }
    }
    if (differences != 0) {
        return false;
    }
    ga_cpu_philox(key, start / lanes, blocks);
    return true;
}

/* Whether the next draws are the lanes of one block, in order. */
static inline bool fill_a_block(const uint64_t *keys, const uint64_t *positions, uint32_t lanes) {
    uint64_t differences = positions[0] % lanes;
    for (uint32_t lane = 1; lane < lanes; lane++) {
        differences |= (keys[lane] ^ keys[0]) | (positions[lane] ^ (positions[0] + lane));
    }
    return differences == 0;
}

/* The steps of ga_normal64_in, apart, so that the polynomials are computed in vectors and the
 * random turns take no branches. */
ALSO_WIDE static void normal64_batch(const ga_cpu_batch *blocks, double *results) {
    double radii[GA_CPU_BATCH];
    double sides[2][GA_CPU_BATCH];
    for (int i = 0; i < GA_CPU_BATCH; i++) {
        radii[i] = ga_to_positive(blocks->low[i]);
        sides[0][i] = 0.5 * ga_to_centred(blocks->high[i]);
    }
    for (int i = 0; i < GA_CPU_BATCH; i++) {
        radii[i] = -2 * ga_log64(radii[i]);
        sides[1][i] = ga_sinpi64(sides[0][i]);
        sides[0][i] = ga_cospi64(sides[0][i]);
    }
    for (int64_t i = 0; i < GA_CPU_BATCH; i++) {
        int turn = (int)(blocks->high[i] & 3);
        double radius = sqrt(radii[i]) * (1 - (turn & 2));
        results[2 * i] = radius * sides[turn & 1][i];
        results[2 * i + 1] = radius * sides[~turn & 1][i];
    }
}

#define OPERAND(type, index) (((const type *)arguments[index])[i])

// NOLINTBEGIN(bugprone-macro-parentheses): `type` is a type

/* As in a kernel, the compiler does the lanes' shared work once. */
#define DEFINE_LANES(name, type)                                                                   \
    GA_DRAW_INLINE void name##_lanes(ga_random_block block, type *results) {                       \
        GA_DRAW_UNROLL                                                                             \
        for (uint32_t lane = 0; lane < GA_LANES_OF(type); lane++) {                                \
            results[lane] = ga_##name##_in(block, lane);                                           \
        }                                                                                          \
    }

#define DEFINE_BATCH(name, type)                                                                   \
    DEFINE_LANES(name, type)                                                                       \
    static void name##_batch(const ga_cpu_batch *blocks, type *results) {                          \
        for (int i = 0; i < GA_CPU_BATCH; i++, results += GA_LANES_OF(type)) {                     \
            name##_lanes(block_of(blocks, i), results);                                            \
        }                                                                                          \
    }

/* A draw with no parameter. */
#define DEFINE_GROUPED(name, type)                                                                 \
    GA_CPU_LOOP(name##_loop) {                                                                     \
        const uint64_t *keys = (const uint64_t *)arguments[0];                                     \
        const uint64_t *positions = (const uint64_t *)arguments[1];                                \
        type *results = (type *)arguments[2];                                                      \
        const int lanes = GA_LANES_OF(type);                                                       \
        const int batched = lanes * GA_CPU_BATCH;                                                  \
        ga_cpu_batch blocks;                                                                       \
        for (intptr_t i = 0, count = counts[0]; i < count;) {                                      \
            if (i + lanes > count || !fill_a_block(keys + i, positions + i, lanes)) {              \
                results[i] = ga_random_##name(keys[i], positions[i]);                              \
                i++;                                                                               \
            } else if (i + batched <= count &&                                                     \
                       find_batch(keys + i, positions + i, lanes, &blocks)) {                      \
                name##_batch(&blocks, results + i);                                                \
                i += batched;                                                                      \
            } else {                                                                               \
                name##_lanes(ga_philox(keys[i], positions[i] / lanes, 0), results + i);            \
                i += lanes;                                                                        \
            }                                                                                      \
        }                                                                                          \
    }

/* The same at neighbouring positions. A third of a batch takes as long by blocks as all of it. */
#define DEFINE_RUN(name, type)                                                                     \
    static void name##_run(uint64_t key, uint64_t start, int64_t count, type *results) {           \
        const int lanes = GA_LANES_OF(type);                                                       \
        const int batched = lanes * GA_CPU_BATCH;                                                  \
        type rest[GA_LANES_OF(type) * GA_CPU_BATCH];                                               \
        ga_cpu_batch blocks;                                                                       \
        for (; count > batched / 3; count -= batched, start += batched, results += batched) {      \
            ga_cpu_philox(key, start / lanes, &blocks);                                            \
            name##_batch(&blocks, count < batched ? rest : results);                               \
            if (count <= batched) {                                                                \
                memcpy(results, rest, count % batched * sizeof(type));                             \
                return;                                                                            \
            }                                                                                      \
        }                                                                                          \
        for (int64_t i = 0; i < count; i += lanes) {                                               \
            name##_lanes(ga_philox(key, (start + i) / lanes, 0), rest + i);                        \
        }                                                                                          \
        memcpy(results, rest, count * sizeof(type));                                               \
    }

#define DEFINE_SINGLY(name, type, operands, ...)                                                   \
    GA_CPU_LOOP(name##_loop) {                                                                     \
        type *results = (type *)arguments[operands];                                               \
        for (intptr_t i = 0; i < counts[0]; i++) {                                                 \
            results[i] =                                                                           \
                ga_random_##name(OPERAND(uint64_t, 0), OPERAND(uint64_t, 1), __VA_ARGS__);         \
        }                                                                                          \
    }

// NOLINTEND(bugprone-macro-parentheses)

DEFINE_BATCH(word, uint32_t)
DEFINE_BATCH(bits, uint64_t)
DEFINE_BATCH(uniform32, float)
DEFINE_BATCH(uniform64, double)
DEFINE_BATCH(normal32, float)
DEFINE_LANES(normal64, double)

DEFINE_GROUPED(bits, uint64_t)
DEFINE_GROUPED(word, uint32_t)
DEFINE_GROUPED(uniform32, float)
DEFINE_GROUPED(uniform64, double)
DEFINE_GROUPED(normal32, float)
DEFINE_GROUPED(normal64, double)
DEFINE_RUN(bits, uint64_t)
DEFINE_RUN(uniform32, float)
DEFINE_RUN(uniform64, double)
DEFINE_RUN(normal32, float)
DEFINE_RUN(normal64, double)
DEFINE_SINGLY(binomial, int64_t, 4, OPERAND(int64_t, 2), OPERAND(double, 3))
DEFINE_SINGLY(gamma, double, 3, OPERAND(double, 2))
DEFINE_SINGLY(beta, double, 4, OPERAND(double, 2), OPERAND(double, 3))
DEFINE_SINGLY(vonmises, double, 4, OPERAND(double, 2), OPERAND(double, 3))
DEFINE_SINGLY(zipf, int64_t, 3, OPERAND(double, 2))
DEFINE_SINGLY(logseries, int64_t, 3, OPERAND(double, 2))
DEFINE_SINGLY(noncentral_chisquare, double, 4, OPERAND(double, 2), OPERAND(double, 3))
DEFINE_SINGLY(hypergeometric, int64_t, 4, OPERAND(int64_t, 2), OPERAND(int64_t, 3))

/* ga_random_integer, with the bits drawn first. */
GA_CPU_LOOP(integer_loop) {
    bits_loop((char *[]){arguments[0], arguments[1], arguments[3]}, counts, strides, data);
    uint64_t *results = (uint64_t *)arguments[3];
    for (intptr_t i = 0; i < counts[0]; i++) {
        results[i] = ga_to_integer(OPERAND(uint64_t, 0), OPERAND(uint64_t, 1), OPERAND(uint64_t, 2),
                                   results[i]);
    }
}

/* ga_random_poisson, with the bits drawn first and one exponential for a run of equal means. */
GA_CPU_LOOP(poisson_loop) {
    bits_loop((char *[]){arguments[0], arguments[1], arguments[3]}, counts, strides, data);
    int64_t *results = (int64_t *)arguments[3];
    double last_mean = 0;
    double mass = 1;
    for (intptr_t i = 0; i < counts[0]; i++) {
        uint64_t key = OPERAND(uint64_t, 0);
        uint64_t position = OPERAND(uint64_t, 1);
        double mean = OPERAND(double, 2);
        if (mean >= GA_LEAST_REJECTION_MEAN) {
            results[i] = ga_large_poisson(key, position, mean);
            continue;
        }
        if (mean != last_mean) {
            last_mean = mean;
            mass = exp(-mean);
        }
        results[i] = ga_invert_counts(key, position, (uint64_t)results[i], mass, mean, 0,
                                      GA_LARGEST_INVERTED);
    }
}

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
        [GA_OP_RANDOM_VONMISES] = {vonmises_loop, NULL, GA_FLOAT64},
        [GA_OP_RANDOM_ZIPF] = {zipf_loop, NULL, GA_INT64},
        [GA_OP_RANDOM_LOGSERIES] = {logseries_loop, NULL, GA_INT64},
        [GA_OP_RANDOM_NONCENTRAL_CHISQUARE] = {noncentral_chisquare_loop, NULL, GA_FLOAT64},
        [GA_OP_RANDOM_HYPERGEOMETRIC] = {hypergeometric_loop, NULL, GA_INT64},
    };
    return &loops[op];
}

void ga_cpu_draw_run(ga_op op, uint64_t key, uint64_t start, int64_t count, void *results) {
    switch (op) {
    case GA_OP_RANDOM_UNIFORM32:
        uniform32_run(key, start, count, results);
        break;
    case GA_OP_RANDOM_UNIFORM64:
        uniform64_run(key, start, count, results);
        break;
    case GA_OP_RANDOM_NORMAL32:
        normal32_run(key, start, count, results);
        break;
    case GA_OP_RANDOM_NORMAL64:
        normal64_run(key, start, count, results);
        break;
    default:
        bits_run(key, start, count, results);
    }
}
