/* The distributions that have a short way, and their arithmetic. */
#include "python/draws.h"

#include "core/random_rare.h"
#include "core/random_urn.h"
#include "cpu/random.h"

/* As in gpuarr/random/_philox.py. */
#define ALIGNMENT 16
#define LARGEST_POISSON_MEAN 9e18

#define KEY (draw->stream.key)
#define REAL(index) (draw->parameters[index].real)
#define INTEGER(index) (draw->parameters[index].integer)

/* Sets each element of an array to an expression of its index, `i`. */
#define EACH(array, expression)                                                                    \
    for (int64_t i = 0, count = draw->count; i < count; i++) {                                     \
        (array)[i] = (expression);                                                                 \
    }

/* ---- Steps ---- */

/* The first of the next positions, which count values of the draw's dtype. */
static uint64_t take_positions(ga_draw *draw) {
    int word_shift = draw->dtype != GA_FLOAT32;
    uint64_t step = ALIGNMENT << word_shift;
    uint64_t first_word = (draw->stream.position + step - 1) & ~(step - 1);
    draw->stream.position = first_word + ((uint64_t)draw->count << word_shift);
    return first_word >> word_shift;
}

static void take(ga_draw *draw, ga_op op, void *results) {
    if (draw->ready != NULL) {
        memcpy(results, draw->ready, draw->count * ga_itemsize(draw->dtype));
    } else {
        ga_cpu_draw_run(op, KEY, take_positions(draw), draw->count, results);
    }
}

/* With NumPy's loop, which rounds as the CPU device does. */
static void apply(const ga_draw *draw, ga_op op, double *values) {
    const ga_cpu_loop *loop = ga_py_float64_loop(op);
    loop->function((char *[]){(char *)values, (char *)values}, &(intptr_t){draw->count},
                   (intptr_t[]){sizeof *values, sizeof *values}, loop->data);
}

static void stretch(const ga_draw *draw, double *values, double scale, double shift) {
    EACH(values, values[i] * scale + shift)
}

static void take_gammas(ga_draw *draw, double shape, double *values) {
    uint64_t start = take_positions(draw);
    EACH(values, ga_random_gamma(KEY, start + i, shape))
}

/* Chi-square draws over their degrees of freedom. */
static void take_mean_squares(ga_draw *draw, double degrees, double *values) {
    take_gammas(draw, degrees * 0.5, values);
    EACH(values, values[i] / (degrees * 0.5))
}

/* ---- Distributions of real numbers ---- */

static void fill_random(ga_draw *draw, void *results) {
    take(draw, draw->dtype == GA_FLOAT32 ? GA_OP_RANDOM_UNIFORM32 : GA_OP_RANDOM_UNIFORM64,
         results);
}

static void fill_standard_normal(ga_draw *draw, void *results) {
    take(draw, draw->dtype == GA_FLOAT32 ? GA_OP_RANDOM_NORMAL32 : GA_OP_RANDOM_NORMAL64, results);
}

static bool suits_uniform(const ga_draw *draw) {
    return REAL(1) > REAL(0) && isfinite(REAL(1) - REAL(0));
}

static void fill_uniform(ga_draw *draw, void *results) {
    fill_random(draw, results);
    stretch(draw, results, REAL(1) - REAL(0), REAL(0));
}

static void fill_normal(ga_draw *draw, void *results) {
    fill_standard_normal(draw, results);
    stretch(draw, results, REAL(1), REAL(0));
}

static void fill_lognormal(ga_draw *draw, void *results) {
    fill_standard_normal(draw, results);
    if (draw->ready == NULL) {
        stretch(draw, results, REAL(1), REAL(0));
        apply(draw, GA_OP_EXP, results);
    }
}

static void fill_standard_exponential(ga_draw *draw, void *results) {
    double *values = results;
    fill_random(draw, values);
    EACH(values, -values[i])
    apply(draw, GA_OP_LOG1P, values);
    EACH(values, -values[i])
}

static void fill_exponential(ga_draw *draw, void *results) {
    fill_standard_exponential(draw, results);
    stretch(draw, results, REAL(0), 0);
}

static void fill_standard_gamma(ga_draw *draw, void *results) {
    take_gammas(draw, REAL(0), results);
}

static void fill_gamma(ga_draw *draw, void *results) {
    take_gammas(draw, REAL(0), results);
    stretch(draw, results, REAL(1), 0);
}

static void fill_chisquare(ga_draw *draw, void *results) {
    take_gammas(draw, REAL(0) * 0.5, results);
    stretch(draw, results, 2, 0);
}

static void fill_beta(ga_draw *draw, void *results) {
    uint64_t start = take_positions(draw);
    EACH((double *)results, ga_random_beta(KEY, start + i, REAL(0), REAL(1)))
}

static void fill_standard_t(ga_draw *draw, void *results) {
    double *values = results;
    double variances[draw->count];
    take_mean_squares(draw, REAL(0), variances);
    fill_standard_normal(draw, values);
    EACH(values, values[i] / sqrt(variances[i]))
}

static void fill_f(ga_draw *draw, void *results) {
    double *values = results;
    double below[draw->count];
    take_mean_squares(draw, REAL(0), values);
    take_mean_squares(draw, REAL(1), below);
    EACH(values, values[i] / below[i])
}

static void fill_laplace(ga_draw *draw, void *results) {
    double *values = results;
    double others[draw->count];
    fill_standard_exponential(draw, values);
    fill_standard_exponential(draw, others);
    EACH(values, (values[i] - others[i]) * REAL(1) + REAL(0))
}

static void fill_logistic(ga_draw *draw, void *results) {
    double *values = results;
    double others[draw->count];
    fill_standard_exponential(draw, values);
    fill_standard_exponential(draw, others);
    EACH(values, values[i] / others[i])
    apply(draw, GA_OP_LOG, values);
    stretch(draw, values, REAL(1), REAL(0));
}

static void fill_gumbel(ga_draw *draw, void *results) {
    fill_standard_exponential(draw, results);
    apply(draw, GA_OP_LOG, results);
    stretch(draw, results, -REAL(1), REAL(0));
}

static void fill_rayleigh(ga_draw *draw, void *results) {
    double *values = results;
    fill_standard_exponential(draw, values);
    EACH(values, sqrt(2 * values[i]) * REAL(0))
}

static void fill_weibull(ga_draw *draw, void *results) {
    double *values = results;
    fill_standard_exponential(draw, values);
    apply(draw, GA_OP_LOG, values);
    EACH(values, values[i] / REAL(0))
    apply(draw, GA_OP_EXP, values);
}

static void fill_pareto(ga_draw *draw, void *results) {
    double *values = results;
    fill_standard_exponential(draw, values);
    EACH(values, values[i] / REAL(0))
    apply(draw, GA_OP_EXPM1, values);
}

static void fill_power(ga_draw *draw, void *results) {
    double *values = results;
    fill_standard_exponential(draw, values);
    EACH(values, -values[i] / REAL(0))
    apply(draw, GA_OP_EXP, values);
}

static void fill_standard_cauchy(ga_draw *draw, void *results) {
    double *values = results;
    fill_random(draw, values);
    EACH(values, (values[i] - 0.5) * M_PI)
    apply(draw, GA_OP_TAN, values);
}

static bool suits_triangular(const ga_draw *draw) {
    return REAL(0) <= REAL(1) && REAL(1) <= REAL(2) && REAL(0) < REAL(2);
}

static double triangular_quantile(double share, double low, double peak, double high) {
    double below = share * (high - low);
    return below < peak - low ? sqrt(below * (peak - low)) + low
                              : high - sqrt((high - low - below) * (high - peak));
}

static void fill_triangular(ga_draw *draw, void *results) {
    double *values = results;
    fill_random(draw, values);
    EACH(values, triangular_quantile(values[i], REAL(0), REAL(1), REAL(2)))
}

static void fill_wald(ga_draw *draw, void *results) {
    double *values = results;
    double uniforms[draw->count];
    fill_standard_normal(draw, values);
    fill_random(draw, uniforms);
    EACH(values, values[i] * values[i] * (REAL(0) / (2 * REAL(1))))
    EACH(values, 1 + values[i] + sqrt(values[i] * (values[i] + 2)))
    EACH(values, (uniforms[i] * (1 + values[i]) < 1 ? values[i] : 1 / values[i]) * REAL(0))
}

static void fill_vonmises(ga_draw *draw, void *results) {
    uint64_t start = take_positions(draw);
    EACH((double *)results, ga_random_vonmises(KEY, start + i, REAL(0), REAL(1)))
}

static void take_noncentral(ga_draw *draw, double degrees, double shift, double *values) {
    uint64_t start = take_positions(draw);
    EACH(values, ga_random_noncentral_chisquare(KEY, start + i, degrees, shift))
}

static void fill_noncentral_chisquare(ga_draw *draw, void *results) {
    take_noncentral(draw, REAL(0), REAL(1), results);
}

static void fill_noncentral_f(ga_draw *draw, void *results) {
    double *values = results;
    double below[draw->count];
    take_noncentral(draw, REAL(0), REAL(2), values);
    take_mean_squares(draw, REAL(1), below);
    EACH(values, values[i] / REAL(0) / below[i])
}

/* ---- Distributions of integers ---- */

/* Returns the first position. */
static uint64_t take_bits(ga_draw *draw, uint64_t *bits) {
    uint64_t start = take_positions(draw);
    ga_cpu_draw_run(GA_OP_RANDOM_INTEGER, KEY, start, draw->count, bits);
    return start;
}

static void fill_integers(ga_draw *draw, void *results) {
    uint64_t values[draw->count];
    uint64_t start = take_bits(draw, values);
    uint64_t low = draw->parameters[0].bits;
    uint64_t span = draw->parameters[1].bits;
    EACH(values, low + ga_to_integer(KEY, start + i, span, values[i]))
    switch (ga_itemsize(draw->dtype)) {
    case sizeof(uint8_t):
        EACH((uint8_t *)results, (uint8_t)values[i])
        break;
    case sizeof(uint16_t):
        EACH((uint16_t *)results, (uint16_t)values[i])
        break;
    case sizeof(uint32_t):
        EACH((uint32_t *)results, (uint32_t)values[i])
        break;
    default:
        memcpy(results, values, sizeof values);
    }
}

static bool suits_poisson(const ga_draw *draw) {
    return REAL(0) >= 0 && REAL(0) <= LARGEST_POISSON_MEAN;
}

static void fill_poisson(ga_draw *draw, void *results) {
    uint64_t *values = results;
    double mean = REAL(0);
    if (mean >= GA_LEAST_REJECTION_MEAN) {
        uint64_t start = take_positions(draw);
        EACH(values, ga_large_poisson(KEY, start + i, mean))
        return;
    }
    uint64_t start = take_bits(draw, values);
    double mass = exp(-mean);
    EACH(values, ga_invert_counts(KEY, start + i, values[i], mass, mean, 0, GA_LARGEST_INVERTED))
}

static void fill_binomial(ga_draw *draw, void *results) {
    uint64_t start = take_positions(draw);
    EACH((int64_t *)results, ga_random_binomial(KEY, start + i, INTEGER(0), REAL(1)))
}

static bool suits_geometric(const ga_draw *draw) {
    return REAL(0) > 0 && REAL(0) < 1;
}

static void fill_geometric(ga_draw *draw, void *results) {
    double waits[draw->count];
    double rate = -REAL(0);
    apply(&(ga_draw){.count = 1}, GA_OP_LOG1P, &rate);
    fill_standard_exponential(draw, waits);
    EACH(waits, waits[i] / -rate)
    EACH((int64_t *)results, waits[i] < 0x1p63 ? (int64_t)waits[i] + 1 : GA_LARGEST_COUNT)
}

static bool suits_negative_binomial(const ga_draw *draw) {
    double successes = REAL(0);
    double chance = REAL(1);
    return chance > 0 &&
           (1 - chance) / chance * (successes + 10 * sqrt(successes)) <= LARGEST_POISSON_MEAN;
}

static void fill_negative_binomial(ga_draw *draw, void *results) {
    double gammas[draw->count];
    double odds = (1 - REAL(1)) / REAL(1);
    take_gammas(draw, REAL(0), gammas);
    uint64_t start = take_positions(draw);
    EACH((int64_t *)results, ga_random_poisson(KEY, start + i, gammas[i] * odds))
}

static bool suits_zipf(const ga_draw *draw) {
    return REAL(0) > 1;
}

static void fill_zipf(ga_draw *draw, void *results) {
    uint64_t start = take_positions(draw);
    EACH((int64_t *)results, ga_random_zipf(KEY, start + i, REAL(0)))
}

static bool suits_logseries(const ga_draw *draw) {
    return REAL(0) < 1;
}

static void fill_logseries(ga_draw *draw, void *results) {
    uint64_t start = take_positions(draw);
    EACH((int64_t *)results, ga_random_logseries(KEY, start + i, REAL(0)))
}

/* What both Generator and RandomState take. */
static bool suits_hypergeometric(const ga_draw *draw) {
    return Py_MAX(INTEGER(0), INTEGER(1)) < 1000000000 && INTEGER(2) > 0 &&
           INTEGER(2) <= INTEGER(0) + INTEGER(1);
}

static void fill_hypergeometric(ga_draw *draw, void *results) {
    uint64_t *values = results;
    take_bits(draw, values);
    EACH(values, ga_random_hypergeometric(values[i], INTEGER(0), INTEGER(1), INTEGER(2)))
}

/* ---- Vectors ---- */

/* The order of random bits. They are even, so sorting them into buckets leaves few out of place. */
static void fill_permutation(ga_draw *draw, void *results) {
    int64_t *order = results;
    int64_t count = draw->count;
    uint64_t bits[count];
    int32_t starts[count + 1];
    take_bits(draw, bits);
    memset(starts, 0, sizeof starts);
    for (int64_t i = 0; i < count; i++) {
        starts[GA_HIGH_PRODUCT(bits[i], count) + 1]++;
    }
    for (int64_t i = 0; i < count; i++) {
        starts[i + 1] += starts[i];
    }
    for (int64_t i = 0; i < count; i++) {
        order[starts[GA_HIGH_PRODUCT(bits[i], count)]++] = i;
    }
    for (int64_t i = 1; i < count; i++) {
        int64_t item = order[i];
        int64_t place = i;
        for (; place > 0 && bits[order[place - 1]] > bits[item]; place--) {
            order[place] = order[place - 1];
        }
        order[place] = item;
    }
}

static double sum_of(const double *values, int count) {
    double sum = 0;
    for (int i = 0; i < count; i++) {
        sum += values[i];
    }
    return sum;
}

static bool suits_dirichlet(const ga_draw *draw) {
    bool is_usual = true;
    for (int i = 0; i < draw->categories; i++) {
        is_usual = is_usual && draw->weights[i] > 1e-300;
    }
    return is_usual;
}

static void subtract_largest(double *values, int count) {
    double largest = -INFINITY;
    for (int i = 0; i < count; i++) {
        largest = values[i] > largest ? values[i] : largest;
    }
    for (int i = 0; i < count; i++) {
        values[i] -= largest;
    }
}

static void fill_dirichlet(ga_draw *draw, void *results) {
    double *values = results;
    double waits[draw->count];
    int width = draw->categories;
    uint64_t start = take_positions(draw);
    EACH(values, ga_random_gamma(KEY, start + i, draw->weights[i % width] + 1))
    apply(draw, GA_OP_LOG, values);
    fill_standard_exponential(draw, waits);
    EACH(values, values[i] - waits[i] / draw->weights[i % width])
    for (double *row = values; row < values + draw->count; row += width) {
        subtract_largest(row, width);
    }
    apply(draw, GA_OP_EXP, values);
    for (double *row = values; row < values + draw->count; row += width) {
        double sum = sum_of(row, width);
        for (int i = 0; i < width; i++) {
            row[i] /= sum;
        }
    }
}

static bool suits_multinomial(const ga_draw *draw) {
    int last = draw->categories - 1;
    return draw->weights[last] <= 1 && sum_of(draw->weights, last) <= 1;
}

/* Splits each count in two, in place. The parts of node i of the tree are 2i and 2i + 1. */
static void halve_counts(ga_draw *draw, const double *masses, int nodes, int64_t *counts) {
    uint64_t start = take_positions(draw);
    for (int64_t i = draw->count - 1; i >= 0; i--) {
        int64_t node = nodes + i % nodes;
        double share = masses[node] > 0 ? masses[2 * node] / masses[node] : 0;
        int64_t left = ga_random_binomial(KEY, start + i, counts[i], share);
        counts[2 * i + 1] = counts[i] - left;
        counts[2 * i] = left;
    }
}

static void fill_multinomial(ga_draw *draw, void *results) {
    int width = draw->categories;
    int leaves = 1;
    while (leaves < width) {
        leaves *= 2;
    }
    double masses[2 * GA_MOST_CATEGORIES] = {0};
    memcpy(masses + leaves, draw->weights, (width - 1) * sizeof *masses);
    masses[leaves + width - 1] = 1 - sum_of(draw->weights, width - 1);
    for (int64_t node = leaves - 1; node > 0; node--) {
        masses[node] = masses[2 * node] + masses[2 * node + 1];
    }
    int64_t rows = draw->count / width;
    int64_t counts[rows * leaves];
    draw->count = rows;
    EACH(counts, INTEGER(0))
    for (int nodes = 1; nodes < leaves; nodes *= 2, draw->count *= 2) {
        halve_counts(draw, masses, nodes, counts);
    }
    for (int64_t row = 0; row < rows; row++) {
        memcpy((int64_t *)results + row * width, counts + row * leaves, width * sizeof *counts);
    }
}

/* ---- The table ---- */

#define UNIFORM .routine = "curand_uniform"
#define NORMAL .routine = "curand_normal"
#define LOGNORMAL .routine = "curand_lognormal"
#define REALS(name) .dtype = GA_FLOAT64, .fill = fill_##name
#define COUNTS(name) .dtype = GA_INT64, .fill = fill_##name
#define CHECKED(name) .suits = suits_##name
#define PLACED(centre, scale)                                                                      \
    {centre, scale, "size"}, {                                                                     \
        GA_REAL_OR_ZERO, GA_POSITIVE_OR_ONE                                                        \
    }

// clang-format off
static const ga_distribution distributions[] = {
    {"random", {"size", "dtype"}, {GA_PRECISION}, REALS(random), UNIFORM},
    {"random_sample", {"size"}, REALS(random), UNIFORM},
    {"rand", REALS(random), UNIFORM},
    {"standard_normal", {"size", "dtype"}, {GA_PRECISION}, REALS(standard_normal), NORMAL},
    {"randn", REALS(standard_normal), NORMAL},
    {"uniform", {"low", "high", "size"}, {GA_REAL_OR_ZERO, GA_REAL_OR_ONE},
     REALS(uniform), CHECKED(uniform), UNIFORM},
    {"normal", PLACED("loc", "scale"), REALS(normal), NORMAL},
    {"lognormal", PLACED("mean", "sigma"), REALS(lognormal), LOGNORMAL},
    {"standard_exponential", {"size"}, REALS(standard_exponential), UNIFORM},
    {"exponential", {"scale", "size"}, {GA_POSITIVE_OR_ONE}, REALS(exponential), UNIFORM},
    {"standard_gamma", {"shape", "size"}, {GA_POSITIVE}, REALS(standard_gamma)},
    {"gamma", {"shape", "scale", "size"}, {GA_POSITIVE, GA_POSITIVE_OR_ONE}, REALS(gamma)},
    {"chisquare", {"df", "size"}, {GA_POSITIVE}, REALS(chisquare)},
    {"beta", {"a", "b", "size"}, {GA_POSITIVE, GA_POSITIVE}, REALS(beta)},
    {"standard_t", {"df", "size"}, {GA_POSITIVE}, REALS(standard_t)},
    {"f", {"dfnum", "dfden", "size"}, {GA_POSITIVE, GA_POSITIVE}, REALS(f)},
    {"laplace", PLACED("loc", "scale"), REALS(laplace)},
    {"logistic", PLACED("loc", "scale"), REALS(logistic)},
    {"gumbel", PLACED("loc", "scale"), REALS(gumbel)},
    {"rayleigh", {"scale", "size"}, {GA_POSITIVE_OR_ONE}, REALS(rayleigh)},
    {"weibull", {"a", "size"}, {GA_POSITIVE}, REALS(weibull)},
    {"pareto", {"a", "size"}, {GA_POSITIVE}, REALS(pareto)},
    {"power", {"a", "size"}, {GA_POSITIVE}, REALS(power)},
    {"standard_cauchy", {"size"}, REALS(standard_cauchy)},
    {"triangular", {"left", "mode", "right", "size"}, {GA_REAL, GA_REAL, GA_REAL},
     REALS(triangular), CHECKED(triangular)},
    {"wald", {"mean", "scale", "size"}, {GA_POSITIVE, GA_POSITIVE}, REALS(wald)},
    {"vonmises", {"mu", "kappa", "size"}, {GA_REAL, GA_POSITIVE}, REALS(vonmises)},
    {"noncentral_chisquare", {"df", "nonc", "size"}, {GA_POSITIVE, GA_POSITIVE},
     REALS(noncentral_chisquare)},
    {"noncentral_f", {"dfnum", "dfden", "nonc", "size"}, {GA_POSITIVE, GA_POSITIVE, GA_POSITIVE},
     REALS(noncentral_f)},
    {"integers", {"low", "high", "size", "dtype", "endpoint"}, {GA_BOUNDS}, COUNTS(integers),
     .gives_numpy_scalar = true},
    {"randint", {"low", "high", "size", "dtype"}, {GA_BOUNDS}, COUNTS(integers)},
    {"choice", {"a", "size"}, {GA_BOUNDS}, COUNTS(integers)},
    {"poisson", {"lam", "size"}, {GA_REAL_OR_ONE}, COUNTS(poisson), CHECKED(poisson)},
    {"binomial", {"n", "p", "size"}, {GA_COUNT, GA_CHANCE}, COUNTS(binomial)},
    {"geometric", {"p", "size"}, {GA_CHANCE}, COUNTS(geometric), CHECKED(geometric)},
    {"negative_binomial", {"n", "p", "size"}, {GA_POSITIVE, GA_CHANCE},
     COUNTS(negative_binomial), CHECKED(negative_binomial)},
    {"zipf", {"a", "size"}, {GA_REAL}, COUNTS(zipf), CHECKED(zipf)},
    {"logseries", {"p", "size"}, {GA_CHANCE}, COUNTS(logseries), CHECKED(logseries)},
    {"hypergeometric", {"ngood", "nbad", "nsample", "size"}, {GA_COUNT, GA_COUNT, GA_COUNT},
     COUNTS(hypergeometric), CHECKED(hypergeometric)},
    {"permutation", .rules = {GA_LENGTH}, COUNTS(permutation)},
    {"dirichlet", {"alpha", "size"}, {GA_WEIGHTS}, REALS(dirichlet), CHECKED(dirichlet)},
    {"multinomial", {"n", "pvals", "size"}, {GA_COUNT, GA_WEIGHTS},
     COUNTS(multinomial), CHECKED(multinomial)},
};
// clang-format on

const ga_distribution *ga_py_find_distribution(const char *name) {
    for (size_t i = 0; i < Py_ARRAY_LENGTH(distributions); i++) {
        if (strcmp(distributions[i].name, name) == 0) {
            return &distributions[i];
        }
    }
    return NULL;
}
