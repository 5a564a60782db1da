/* The op table, which every layer reads. */
#ifndef GA_CORE_OPS_H
#define GA_CORE_OPS_H

#include "core/dtype.h"

typedef enum {
    GA_BASIC = 1 << 0,        /* + - * /, which IEEE 754 rounds in one way */
    GA_COMPARES = 1 << 1,     /* one of the six comparisons */
    GA_LOGICAL = 1 << 2,      /* it folds bools, whatever it is given */
    GA_FOLDS = 1 << 3,        /* a reduction may take its operands in any order */
    GA_SCANS = 1 << 4,        /* the same, and it has a scan */
    GA_ACCUMULATES = 1 << 5,  /* a reduction by it is wider than its operands, where NumPy's is */
    GA_LOCATES = 1 << 6,      /* it reduces to a position */
    GA_NAMES_RESULT = 1 << 7, /* its operands do not tell its result's dtype */
    GA_SPECIAL = 1 << 8,
    GA_READS_TABLE = 1 << 9,
    GA_WRITES_TABLE = 1 << 10,
    GA_DRAWS = 1 << 11,
    GA_DRAWS_RARELY = 1 << 12, /* a draw whose code only its own kernels include */
    /* What a reduction starts from, if not zero. */
    GA_FROM_ONE = 1 << 13,
    GA_FROM_ALL_BITS = 1 << 14,
    GA_FROM_LOWEST = 1 << 15,
    GA_FROM_HIGHEST = 1 << 16,
    GA_FROM_NAN = 1 << 17,     /* if the dtype has one */
    GA_RARE_SPECIAL = 1 << 18, /* a special function that no general kernel has */
} ga_op_trait;

/* X(identifier, name, operands, cost, traits)
 *
 * The name is that of NumPy's ufunc, which supplies the type rules and the CPU loop, and of the
 * function in ga::op that computes one element on a GPU. The cost is the size of the generated
 * code for float64, in adds. */
#define GA_UFUNC_OPS(X)                                                                            \
    X(ABSOLUTE, "absolute", 1, 1, 0)                                                               \
    X(ADD, "add", 2, 1, GA_BASIC | GA_SCANS | GA_ACCUMULATES)                                      \
    X(ARCCOS, "arccos", 1, 30, 0)                                                                  \
    X(ARCCOSH, "arccosh", 1, 40, 0)                                                                \
    X(ARCSIN, "arcsin", 1, 30, 0)                                                                  \
    X(ARCSINH, "arcsinh", 1, 40, 0)                                                                \
    X(ARCTAN, "arctan", 1, 30, 0)                                                                  \
    X(ARCTAN2, "arctan2", 2, 40, 0)                                                                \
    X(ARCTANH, "arctanh", 1, 40, 0)                                                                \
    X(BITWISE_AND, "bitwise_and", 2, 1, GA_SCANS | GA_FROM_ALL_BITS)                               \
    X(BITWISE_COUNT, "bitwise_count", 1, 1, 0)                                                     \
    X(BITWISE_OR, "bitwise_or", 2, 1, GA_SCANS)                                                    \
    X(BITWISE_XOR, "bitwise_xor", 2, 1, GA_SCANS)                                                  \
    X(CBRT, "cbrt", 1, 20, 0)                                                                      \
    X(CEIL, "ceil", 1, 1, 0)                                                                       \
    X(CONJUGATE, "conjugate", 1, 1, 0)                                                             \
    X(COPYSIGN, "copysign", 2, 1, 0)                                                               \
    X(COS, "cos", 1, 40, 0)                                                                        \
    X(COSH, "cosh", 1, 30, 0)                                                                      \
    X(DEG2RAD, "deg2rad", 1, 1, 0)                                                                 \
    X(DEGREES, "degrees", 1, 1, 0)                                                                 \
    X(DIVIDE, "divide", 2, 8, GA_BASIC)                                                            \
    X(EQUAL, "equal", 2, 1, GA_COMPARES)                                                           \
    X(EXP, "exp", 1, 20, 0)                                                                        \
    X(EXP2, "exp2", 1, 20, 0)                                                                      \
    X(EXPM1, "expm1", 1, 20, 0)                                                                    \
    X(FABS, "fabs", 1, 1, 0)                                                                       \
    X(FLOAT_POWER, "float_power", 2, 60, 0)                                                        \
    X(FLOOR, "floor", 1, 1, 0)                                                                     \
    X(FLOOR_DIVIDE, "floor_divide", 2, 30, 0)                                                      \
    X(FMAX, "fmax", 2, 2, GA_SCANS | GA_FROM_NAN | GA_FROM_LOWEST)                                 \
    X(FMIN, "fmin", 2, 2, GA_SCANS | GA_FROM_NAN | GA_FROM_HIGHEST)                                \
    X(FMOD, "fmod", 2, 20, 0)                                                                      \
    X(GCD, "gcd", 2, 30, GA_FOLDS)                                                                 \
    X(GREATER, "greater", 2, 1, GA_COMPARES)                                                       \
    X(GREATER_EQUAL, "greater_equal", 2, 1, GA_COMPARES)                                           \
    X(HEAVISIDE, "heaviside", 2, 2, 0)                                                             \
    X(HYPOT, "hypot", 2, 20, GA_FOLDS)                                                             \
    X(INVERT, "invert", 1, 1, 0)                                                                   \
    X(ISFINITE, "isfinite", 1, 1, 0)                                                               \
    X(ISINF, "isinf", 1, 1, 0)                                                                     \
    X(ISNAN, "isnan", 1, 1, 0)                                                                     \
    X(LCM, "lcm", 2, 40, 0)                                                                        \
    X(LDEXP, "ldexp", 2, 8, 0)                                                                     \
    X(LEFT_SHIFT, "left_shift", 2, 1, 0)                                                           \
    X(LESS, "less", 2, 1, GA_COMPARES)                                                             \
    X(LESS_EQUAL, "less_equal", 2, 1, GA_COMPARES)                                                 \
    X(LOG, "log", 1, 24, 0)                                                                        \
    X(LOG10, "log10", 1, 24, 0)                                                                    \
    X(LOG1P, "log1p", 1, 24, 0)                                                                    \
    X(LOG2, "log2", 1, 24, 0)                                                                      \
    X(LOGADDEXP, "logaddexp", 2, 50, GA_SCANS | GA_FROM_LOWEST)                                    \
    X(LOGADDEXP2, "logaddexp2", 2, 50, GA_SCANS | GA_FROM_LOWEST)                                  \
    X(LOGICAL_AND, "logical_and", 2, 1, GA_SCANS | GA_LOGICAL | GA_FROM_ONE)                       \
    X(LOGICAL_NOT, "logical_not", 1, 1, 0)                                                         \
    X(LOGICAL_OR, "logical_or", 2, 1, GA_SCANS | GA_LOGICAL)                                       \
    X(LOGICAL_XOR, "logical_xor", 2, 1, GA_SCANS | GA_LOGICAL)                                     \
    X(MAXIMUM, "maximum", 2, 2, GA_SCANS | GA_FROM_LOWEST)                                         \
    X(MINIMUM, "minimum", 2, 2, GA_SCANS | GA_FROM_HIGHEST)                                        \
    X(MULTIPLY, "multiply", 2, 1, GA_BASIC | GA_SCANS | GA_ACCUMULATES | GA_FROM_ONE)              \
    X(NEGATIVE, "negative", 1, 1, 0)                                                               \
    X(NEXTAFTER, "nextafter", 2, 4, 0)                                                             \
    X(NOT_EQUAL, "not_equal", 2, 1, GA_COMPARES)                                                   \
    X(POSITIVE, "positive", 1, 1, 0)                                                               \
    X(POWER, "power", 2, 60, 0)                                                                    \
    X(RAD2DEG, "rad2deg", 1, 1, 0)                                                                 \
    X(RADIANS, "radians", 1, 1, 0)                                                                 \
    X(RECIPROCAL, "reciprocal", 1, 8, 0)                                                           \
    X(REMAINDER, "remainder", 2, 24, 0)                                                            \
    X(RIGHT_SHIFT, "right_shift", 2, 1, 0)                                                         \
    X(RINT, "rint", 1, 1, 0)                                                                       \
    X(SIGN, "sign", 1, 2, 0)                                                                       \
    X(SIGNBIT, "signbit", 1, 1, 0)                                                                 \
    X(SIN, "sin", 1, 40, 0)                                                                        \
    X(SINH, "sinh", 1, 30, 0)                                                                      \
    X(SPACING, "spacing", 1, 4, 0)                                                                 \
    X(SQRT, "sqrt", 1, 8, 0)                                                                       \
    X(SQUARE, "square", 1, 1, 0)                                                                   \
    X(SUBTRACT, "subtract", 2, 1, GA_BASIC)                                                        \
    X(TAN, "tan", 1, 40, 0)                                                                        \
    X(TANH, "tanh", 1, 30, 0)                                                                      \
    X(TRUNC, "trunc", 1, 1, 0)

/* Ops with no ufunc of their own. argmin and argmax only reduce: their operands are a value and
 * its int64 position, and the result is the first position of the extreme value or of a NaN. */
#define GA_INTERNAL_OPS(X)                                                                         \
    X(CAST, "cast", 1, 1, GA_NAMES_RESULT)                                                         \
    X(WHERE, "where", 3, 1, 0)                                                                     \
    X(IMAGINARY_PART, "imaginary_part", 1, 1, 0)                                                   \
    X(MODF_FRACTION, "modf_fraction", 1, 2, 0)                                                     \
    X(FREXP_MANTISSA, "frexp_mantissa", 1, 4, 0)                                                   \
    X(FREXP_EXPONENT, "frexp_exponent", 1, 4, 0)                                                   \
    X(ARGMIN, "argmin", 2, 3, GA_FROM_HIGHEST | GA_LOCATES)                                        \
    X(ARGMAX, "argmax", 2, 3, GA_FROM_LOWEST | GA_LOCATES)                                         \
    GA_SPECIAL_OPS(X)                                                                              \
    GA_RARE_SPECIAL_OPS(X)                                                                         \
    GA_TABLE_OPS(X)                                                                                \
    GA_RANDOM_OPS(X)

/* For float32 and float64. */
#define GA_SPECIAL_OPS(X)                                                                          \
    X(ERF, "erf", 1, 40, GA_SPECIAL)                                                               \
    X(ERFC, "erfc", 1, 60, GA_SPECIAL)                                                             \
    X(ERFINV, "erfinv", 1, 80, GA_SPECIAL)                                                         \
    X(GAMMALN, "gammaln", 1, 150, GA_SPECIAL)                                                      \
    X(EXPIT, "expit", 1, 30, GA_SPECIAL)                                                           \
    X(NDTR, "ndtr", 1, 70, GA_SPECIAL)                                                             \
    X(I0, "i0", 1, 80, GA_SPECIAL)

/* For float64 alone. */
#define GA_RARE_SPECIAL_OPS(X)                                                                     \
    X(GAMMA, "gamma", 1, 120, GA_RARE_SPECIAL)                                                     \
    X(RGAMMA, "rgamma", 1, 120, GA_RARE_SPECIAL)                                                   \
    X(GAMMASGN, "gammasgn", 1, 8, GA_RARE_SPECIAL)                                                 \
    X(PSI, "psi", 1, 100, GA_RARE_SPECIAL)                                                         \
    X(BETA, "beta", 2, 150, GA_RARE_SPECIAL)                                                       \
    X(BETALN, "betaln", 2, 170, GA_RARE_SPECIAL)                                                   \
    X(BINOM, "binom", 2, 200, GA_RARE_SPECIAL)                                                     \
    X(GAMMAINC, "gammainc", 2, 300, GA_RARE_SPECIAL)                                               \
    X(GAMMAINCC, "gammaincc", 2, 300, GA_RARE_SPECIAL)                                             \
    X(BETAINC, "betainc", 3, 350, GA_RARE_SPECIAL)                                                 \
    X(BETAINCC, "betaincc", 3, 350, GA_RARE_SPECIAL)                                               \
    X(ERFCX, "erfcx", 1, 90, GA_RARE_SPECIAL)                                                      \
    X(LOG_NDTR, "log_ndtr", 1, 120, GA_RARE_SPECIAL)                                               \
    X(J0, "j0", 1, 100, GA_RARE_SPECIAL)                                                           \
    X(J1, "j1", 1, 100, GA_RARE_SPECIAL)                                                           \
    X(Y0, "y0", 1, 120, GA_RARE_SPECIAL)                                                           \
    X(Y1, "y1", 1, 120, GA_RARE_SPECIAL)                                                           \
    X(JN, "jn", 2, 300, GA_RARE_SPECIAL)                                                           \
    X(YN, "yn", 2, 300, GA_RARE_SPECIAL)                                                           \
    X(I0E, "i0e", 1, 60, GA_RARE_SPECIAL)                                                          \
    X(I1, "i1", 1, 60, GA_RARE_SPECIAL)                                                            \
    X(I1E, "i1e", 1, 60, GA_RARE_SPECIAL)                                                          \
    X(K0, "k0", 1, 80, GA_RARE_SPECIAL)                                                            \
    X(K0E, "k0e", 1, 80, GA_RARE_SPECIAL)                                                          \
    X(K1, "k1", 1, 80, GA_RARE_SPECIAL)                                                            \
    X(K1E, "k1e", 1, 80, GA_RARE_SPECIAL)                                                          \
    X(REL_ENTR, "rel_entr", 2, 50, GA_RARE_SPECIAL)                                                \
    X(KL_DIV, "kl_div", 2, 50, GA_RARE_SPECIAL)                                                    \
    X(PSEUDO_HUBER, "pseudo_huber", 2, 40, GA_RARE_SPECIAL)                                        \
    X(ERFCINV, "erfcinv", 1, 100, GA_RARE_SPECIAL)

/* The operands are a table, its int64 size in bytes, an int64 offset into it or a value to search
 * for, and any value to write. The last three ops are there for their writes alone. */
#define GA_TABLE_OPS(X)                                                                            \
    X(GATHER, "gather", 3, 3, GA_NAMES_RESULT | GA_READS_TABLE)                                    \
    X(SEARCH_LEFT, "search_left", 3, 20, GA_READS_TABLE)                                           \
    X(SEARCH_RIGHT, "search_right", 3, 20, GA_READS_TABLE)                                         \
    X(STORE_AT, "store_at", 4, 3, GA_WRITES_TABLE)                                                 \
    X(ADD_AT, "add_at", 4, 3, GA_WRITES_TABLE)                                                     \
    X(MAXIMUM_AT, "maximum_at", 4, 3, GA_WRITES_TABLE)

/* Draws, whose code is in random_*.h. The operands are a uint64 key, an int64 position in that
 * key's stream, and the distribution's parameters. */
#define GA_RANDOM_OPS(X)                                                                           \
    X(RANDOM_WORD, "random_word", 2, 16, GA_DRAWS)                                                 \
    X(RANDOM_UNIFORM32, "random_uniform32", 2, 16, GA_DRAWS)                                       \
    X(RANDOM_UNIFORM64, "random_uniform64", 2, 24, GA_DRAWS)                                       \
    X(RANDOM_NORMAL32, "random_normal32", 2, 30, GA_DRAWS)                                         \
    X(RANDOM_NORMAL64, "random_normal64", 2, 50, GA_DRAWS)                                         \
    X(RANDOM_INTEGER, "random_integer", 3, 30, GA_DRAWS)                                           \
    X(RANDOM_POISSON, "random_poisson", 3, 100, GA_DRAWS)                                          \
    X(RANDOM_BINOMIAL, "random_binomial", 4, 150, GA_DRAWS)                                        \
    X(RANDOM_GAMMA, "random_gamma", 3, 130, GA_DRAWS)                                              \
    X(RANDOM_BETA, "random_beta", 4, 200, GA_DRAWS)                                                \
    X(RANDOM_VONMISES, "random_vonmises", 4, 200, GA_DRAWS | GA_DRAWS_RARELY)                      \
    X(RANDOM_ZIPF, "random_zipf", 3, 200, GA_DRAWS | GA_DRAWS_RARELY)                              \
    X(RANDOM_LOGSERIES, "random_logseries", 3, 150, GA_DRAWS | GA_DRAWS_RARELY)                    \
    X(RANDOM_NONCENTRAL_CHISQUARE, "random_noncentral_chisquare", 4, 250,                          \
      GA_DRAWS | GA_DRAWS_RARELY)                                                                  \
    X(RANDOM_HYPERGEOMETRIC, "random_hypergeometric", 4, 200, GA_DRAWS | GA_DRAWS_RARELY)

#define GA_MAX_OPERANDS 4

typedef enum {
#define X(identifier, name, operands, cost, traits) GA_OP_##identifier,
    GA_UFUNC_OPS(X)
    GA_INTERNAL_OPS(X)
#undef X
        GA_OP_COUNT,
    GA_UFUNC_COUNT = GA_OP_CAST
} ga_op;

typedef struct {
    const char *name;
    int operands;
    int cost;
    int traits;
} ga_op_info;

extern const ga_op_info ga_ops[GA_OP_COUNT];

/* The cost of one application to operands of this dtype; at least 1. */
int ga_op_cost(ga_op op, ga_dtype dtype);

/* The value that a reduction by `op` starts from. */
ga_scalar ga_op_identity(ga_op op, ga_dtype dtype);

/* Whether an op has any of these traits. */
static inline bool ga_op_has(ga_op op, int traits) {
    return (ga_ops[op].traits & traits) != 0;
}

static inline bool ga_op_uses_table(ga_op op) {
    return ga_op_has(op, GA_READS_TABLE | GA_WRITES_TABLE);
}

#endif
