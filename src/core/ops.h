/* The op table, which every layer reads. */
#ifndef GA_CORE_OPS_H
#define GA_CORE_OPS_H

#include "core/dtype.h"

/* X(identifier, name, operands, cost)
 *
 * The name is that of NumPy's ufunc, which supplies the type rules and the CPU loop, and of the
 * function in ga::op that computes one element on a GPU. The cost is the size of the generated
 * code for float64, in adds. */
#define GA_UFUNC_OPS(X)                                                                            \
    X(ABSOLUTE, "absolute", 1, 1)                                                                  \
    X(ADD, "add", 2, 1)                                                                            \
    X(ARCCOS, "arccos", 1, 30)                                                                     \
    X(ARCCOSH, "arccosh", 1, 40)                                                                   \
    X(ARCSIN, "arcsin", 1, 30)                                                                     \
    X(ARCSINH, "arcsinh", 1, 40)                                                                   \
    X(ARCTAN, "arctan", 1, 30)                                                                     \
    X(ARCTAN2, "arctan2", 2, 40)                                                                   \
    X(ARCTANH, "arctanh", 1, 40)                                                                   \
    X(BITWISE_AND, "bitwise_and", 2, 1)                                                            \
    X(BITWISE_COUNT, "bitwise_count", 1, 1)                                                        \
    X(BITWISE_OR, "bitwise_or", 2, 1)                                                              \
    X(BITWISE_XOR, "bitwise_xor", 2, 1)                                                            \
    X(CBRT, "cbrt", 1, 20)                                                                         \
    X(CEIL, "ceil", 1, 1)                                                                          \
    X(CONJUGATE, "conjugate", 1, 1)                                                                \
    X(COPYSIGN, "copysign", 2, 1)                                                                  \
    X(COS, "cos", 1, 40)                                                                           \
    X(COSH, "cosh", 1, 30)                                                                         \
    X(DEG2RAD, "deg2rad", 1, 1)                                                                    \
    X(DEGREES, "degrees", 1, 1)                                                                    \
    X(DIVIDE, "divide", 2, 8)                                                                      \
    X(EQUAL, "equal", 2, 1)                                                                        \
    X(EXP, "exp", 1, 20)                                                                           \
    X(EXP2, "exp2", 1, 20)                                                                         \
    X(EXPM1, "expm1", 1, 20)                                                                       \
    X(FABS, "fabs", 1, 1)                                                                          \
    X(FLOAT_POWER, "float_power", 2, 60)                                                           \
    X(FLOOR, "floor", 1, 1)                                                                        \
    X(FLOOR_DIVIDE, "floor_divide", 2, 30)                                                         \
    X(FMAX, "fmax", 2, 2)                                                                          \
    X(FMIN, "fmin", 2, 2)                                                                          \
    X(FMOD, "fmod", 2, 20)                                                                         \
    X(GCD, "gcd", 2, 30)                                                                           \
    X(GREATER, "greater", 2, 1)                                                                    \
    X(GREATER_EQUAL, "greater_equal", 2, 1)                                                        \
    X(HEAVISIDE, "heaviside", 2, 2)                                                                \
    X(HYPOT, "hypot", 2, 20)                                                                       \
    X(INVERT, "invert", 1, 1)                                                                      \
    X(ISFINITE, "isfinite", 1, 1)                                                                  \
    X(ISINF, "isinf", 1, 1)                                                                        \
    X(ISNAN, "isnan", 1, 1)                                                                        \
    X(LCM, "lcm", 2, 40)                                                                           \
    X(LDEXP, "ldexp", 2, 8)                                                                        \
    X(LEFT_SHIFT, "left_shift", 2, 1)                                                              \
    X(LESS, "less", 2, 1)                                                                          \
    X(LESS_EQUAL, "less_equal", 2, 1)                                                              \
    X(LOG, "log", 1, 24)                                                                           \
    X(LOG10, "log10", 1, 24)                                                                       \
    X(LOG1P, "log1p", 1, 24)                                                                       \
    X(LOG2, "log2", 1, 24)                                                                         \
    X(LOGADDEXP, "logaddexp", 2, 50)                                                               \
    X(LOGADDEXP2, "logaddexp2", 2, 50)                                                             \
    X(LOGICAL_AND, "logical_and", 2, 1)                                                            \
    X(LOGICAL_NOT, "logical_not", 1, 1)                                                            \
    X(LOGICAL_OR, "logical_or", 2, 1)                                                              \
    X(LOGICAL_XOR, "logical_xor", 2, 1)                                                            \
    X(MAXIMUM, "maximum", 2, 2)                                                                    \
    X(MINIMUM, "minimum", 2, 2)                                                                    \
    X(MULTIPLY, "multiply", 2, 1)                                                                  \
    X(NEGATIVE, "negative", 1, 1)                                                                  \
    X(NEXTAFTER, "nextafter", 2, 4)                                                                \
    X(NOT_EQUAL, "not_equal", 2, 1)                                                                \
    X(POSITIVE, "positive", 1, 1)                                                                  \
    X(POWER, "power", 2, 60)                                                                       \
    X(RAD2DEG, "rad2deg", 1, 1)                                                                    \
    X(RADIANS, "radians", 1, 1)                                                                    \
    X(RECIPROCAL, "reciprocal", 1, 8)                                                              \
    X(REMAINDER, "remainder", 2, 24)                                                               \
    X(RIGHT_SHIFT, "right_shift", 2, 1)                                                            \
    X(RINT, "rint", 1, 1)                                                                          \
    X(SIGN, "sign", 1, 2)                                                                          \
    X(SIGNBIT, "signbit", 1, 1)                                                                    \
    X(SIN, "sin", 1, 40)                                                                           \
    X(SINH, "sinh", 1, 30)                                                                         \
    X(SPACING, "spacing", 1, 4)                                                                    \
    X(SQRT, "sqrt", 1, 8)                                                                          \
    X(SQUARE, "square", 1, 1)                                                                      \
    X(SUBTRACT, "subtract", 2, 1)                                                                  \
    X(TAN, "tan", 1, 40)                                                                           \
    X(TANH, "tanh", 1, 30)                                                                         \
    X(TRUNC, "trunc", 1, 1)

/* Ops with no ufunc of their own. argmin and argmax only reduce: their operands are a value and
 * its int64 position, and the result is the first position of the extreme value or of a NaN. */
#define GA_INTERNAL_OPS(X)                                                                         \
    X(CAST, "cast", 1, 1)                                                                          \
    X(WHERE, "where", 3, 1)                                                                        \
    X(IMAGINARY_PART, "imaginary_part", 1, 1)                                                      \
    X(MODF_FRACTION, "modf_fraction", 1, 2)                                                        \
    X(FREXP_MANTISSA, "frexp_mantissa", 1, 4)                                                      \
    X(FREXP_EXPONENT, "frexp_exponent", 1, 4)                                                      \
    X(ARGMIN, "argmin", 2, 3)                                                                      \
    X(ARGMAX, "argmax", 2, 3)                                                                      \
    GA_SPECIAL_OPS(X)                                                                              \
    GA_TABLE_OPS(X)                                                                                \
    GA_RANDOM_OPS(X)

/* For float32 and float64. */
#define GA_SPECIAL_OPS(X)                                                                          \
    X(ERF, "erf", 1, 40)                                                                           \
    X(ERFC, "erfc", 1, 60)                                                                         \
    X(ERFINV, "erfinv", 1, 80)                                                                     \
    X(GAMMALN, "gammaln", 1, 150)                                                                  \
    X(EXPIT, "expit", 1, 30)                                                                       \
    X(NDTR, "ndtr", 1, 70)

/* The operands are a table, its int64 size in bytes, an int64 offset into it or a value to search
 * for, and any value to write. The last three ops are there for their writes alone. */
#define GA_TABLE_OPS(X)                                                                            \
    X(GATHER, "gather", 3, 3)                                                                      \
    X(SEARCH_LEFT, "search_left", 3, 20)                                                           \
    X(SEARCH_RIGHT, "search_right", 3, 20)                                                         \
    X(STORE_AT, "store_at", 4, 3)                                                                  \
    X(ADD_AT, "add_at", 4, 3)                                                                      \
    X(MAXIMUM_AT, "maximum_at", 4, 3)

/* Draws, whose code is in random_*.h. The operands are a uint64 key, an int64 position in that
 * key's stream, and the distribution's parameters. */
#define GA_RANDOM_OPS(X)                                                                           \
    X(RANDOM_WORD, "random_word", 2, 16)                                                           \
    X(RANDOM_UNIFORM32, "random_uniform32", 2, 16)                                                 \
    X(RANDOM_UNIFORM64, "random_uniform64", 2, 24)                                                 \
    X(RANDOM_NORMAL32, "random_normal32", 2, 30)                                                   \
    X(RANDOM_NORMAL64, "random_normal64", 2, 50)                                                   \
    X(RANDOM_INTEGER, "random_integer", 3, 30)                                                     \
    X(RANDOM_POISSON, "random_poisson", 3, 100)                                                    \
    X(RANDOM_BINOMIAL, "random_binomial", 4, 150)                                                  \
    X(RANDOM_GAMMA, "random_gamma", 3, 130)                                                        \
    X(RANDOM_BETA, "random_beta", 4, 200)

#define GA_MAX_OPERANDS 4

typedef enum {
#define X(identifier, name, operands, cost) GA_OP_##identifier,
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
} ga_op_info;

extern const ga_op_info ga_ops[GA_OP_COUNT];

/* The cost of one application to operands of this dtype; at least 1. */
int ga_op_cost(ga_op op, ga_dtype dtype);

/* The value that a reduction by `op` starts from. */
ga_scalar ga_op_identity(ga_op op, ga_dtype dtype);

static inline bool ga_op_finds_position(ga_op op) {
    return op == GA_OP_ARGMIN || op == GA_OP_ARGMAX;
}

static inline bool ga_op_is_special(ga_op op) {
    return op >= GA_OP_ERF && op <= GA_OP_NDTR;
}

static inline bool ga_op_uses_table(ga_op op) {
    return op >= GA_OP_GATHER && op <= GA_OP_MAXIMUM_AT;
}

static inline bool ga_op_writes_table(ga_op op) {
    return op >= GA_OP_STORE_AT && op <= GA_OP_MAXIMUM_AT;
}

static inline bool ga_op_is_random(ga_op op) {
    return op >= GA_OP_RANDOM_WORD && op <= GA_OP_RANDOM_BETA;
}

#endif
