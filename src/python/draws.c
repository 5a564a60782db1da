/* The distributions that have a short way: their arguments, and their arithmetic. */
#include "python/draws.h"

#include "cpu/random.h"

#include <math.h>

#define CHUNK 256
#define LARGEST_POISSON_MEAN 9e18

/* ---- Arguments. A reader may leave an exception set when it declines. ---- */

static bool read_integer(PyObject *object, int64_t *value) {
    if (object == NULL || !(PyLong_CheckExact(object) || PyArray_IsScalar(object, Integer))) {
        return false;
    }
    *value = PyLong_AsLongLong(object);
    return *value != -1 || !PyErr_Occurred();
}

/* A finite number. `fallback` stands for one that is not given, and is NaN if it must be. */
static bool read_real(PyObject *object, double fallback, double *value) {
    int64_t integer = 0;
    if (object == NULL || PyFloat_Check(object)) {
        *value = object == NULL ? fallback : PyFloat_AS_DOUBLE(object);
        return isfinite(*value);
    }
    bool is_read = read_integer(object, &integer);
    *value = (double)integer;
    return is_read;
}

static bool read_precision(PyObject *dtype, ga_op narrow, ga_op wide, ga_draw *draw) {
    if (dtype != NULL && ga_py_parse_dtype(dtype, &draw->dtype) < 0) {
        return false;
    }
    draw->op = draw->dtype == GA_FLOAT32 ? narrow : wide;
    return draw->dtype == GA_FLOAT32 || draw->dtype == GA_FLOAT64;
}

static bool read_random(PyObject *const *arguments, ga_draw *draw) {
    return read_precision(arguments[1], GA_OP_RANDOM_UNIFORM32, GA_OP_RANDOM_UNIFORM64, draw);
}

static bool read_standard_normal(PyObject *const *arguments, ga_draw *draw) {
    return read_precision(arguments[1], GA_OP_RANDOM_NORMAL32, GA_OP_RANDOM_NORMAL64, draw);
}

static bool read_uniform(PyObject *const *arguments, ga_draw *draw) {
    double high = 0;
    bool is_read =
        read_real(arguments[0], 0, &draw->shift.real) && read_real(arguments[1], 1, &high);
    draw->op = GA_OP_RANDOM_UNIFORM64;
    draw->scale = high - draw->shift.real;
    return is_read && draw->scale > 0 && isfinite(draw->scale);
}

static bool read_normal(PyObject *const *arguments, ga_draw *draw) {
    draw->op = GA_OP_RANDOM_NORMAL64;
    return read_real(arguments[0], 0, &draw->shift.real) &&
           read_real(arguments[1], 1, &draw->scale) && draw->scale > 0;
}

static bool read_lognormal(PyObject *const *arguments, ga_draw *draw) {
    draw->exponentiates = true;
    return read_normal(arguments, draw);
}

static bool read_standard_exponential(PyObject *const *Py_UNUSED(arguments), ga_draw *draw) {
    draw->op = GA_OP_RANDOM_UNIFORM64;
    draw->inverts = true;
    return true;
}

static bool read_exponential(PyObject *const *arguments, ga_draw *draw) {
    return read_standard_exponential(arguments, draw) && read_real(arguments[0], 1, &draw->scale) &&
           draw->scale > 0;
}

static bool read_positive(PyObject *object, ga_draw_value *operand) {
    return read_real(object, NAN, &operand->real) && operand->real > 0;
}

static bool read_standard_gamma(PyObject *const *arguments, ga_draw *draw) {
    draw->op = GA_OP_RANDOM_GAMMA;
    return read_positive(arguments[0], &draw->operands[0]);
}

static bool read_chisquare(PyObject *const *arguments, ga_draw *draw) {
    bool is_read = read_standard_gamma(arguments, draw);
    draw->operands[0].real *= 0.5;
    draw->scale = 2;
    return is_read;
}

static bool read_gamma(PyObject *const *arguments, ga_draw *draw) {
    return read_standard_gamma(arguments, draw) && read_real(arguments[1], 1, &draw->scale) &&
           draw->scale > 0;
}

static bool read_beta(PyObject *const *arguments, ga_draw *draw) {
    draw->op = GA_OP_RANDOM_BETA;
    return read_positive(arguments[0], &draw->operands[0]) &&
           read_positive(arguments[1], &draw->operands[1]);
}

static bool read_poisson(PyObject *const *arguments, ga_draw *draw) {
    double *mean = &draw->operands[0].real;
    *draw = (ga_draw){.op = GA_OP_RANDOM_POISSON, .dtype = GA_INT64};
    return read_real(arguments[0], 1, mean) && *mean >= 0 && *mean <= LARGEST_POISSON_MEAN;
}

static bool read_binomial(PyObject *const *arguments, ga_draw *draw) {
    int64_t *trials = &draw->operands[0].integer;
    double *chance = &draw->operands[1].real;
    *draw = (ga_draw){.op = GA_OP_RANDOM_BINOMIAL, .dtype = GA_INT64};
    return read_integer(arguments[0], trials) && *trials >= 0 &&
           read_real(arguments[1], NAN, chance) && *chance >= 0 && *chance <= 1;
}

static bool read_range(PyObject *first, PyObject *second, bool includes_top, ga_draw *draw) {
    int64_t *low = &draw->shift.integer;
    int64_t high = 0;
    *draw = (ga_draw){.op = GA_OP_RANDOM_INTEGER, .dtype = GA_INT64};
    bool is_read = ga_py_given(second) ? read_integer(first, low) && read_integer(second, &high)
                                       : read_integer(first, &high);
    draw->operands[0].bits = (uint64_t)high - draw->shift.bits - !includes_top;
    return is_read && (includes_top ? *low <= high : *low < high);
}

static bool read_integers(PyObject *const *arguments, ga_draw *draw) {
    PyObject *dtype = arguments[3];
    PyObject *endpoint = arguments[4];
    return (dtype == NULL || dtype == (PyObject *)&PyInt64ArrType_Type) &&
           (endpoint == NULL || PyBool_Check(endpoint)) &&
           read_range(arguments[0], arguments[1], endpoint == Py_True, draw);
}

static bool read_choice(PyObject *const *arguments, ga_draw *draw) {
    return read_range(arguments[0], NULL, false, draw);
}

static const ga_distribution distributions[] = {
    {"random", {"size", "dtype"}, 0, read_random, false},
    {"random_sample", {"size"}, 0, read_random, false},
    {"rand", {NULL}, -1, read_random, false},
    {"standard_normal", {"size", "dtype"}, 0, read_standard_normal, false},
    {"randn", {NULL}, -1, read_standard_normal, false},
    {"uniform", {"low", "high", "size"}, 2, read_uniform, false},
    {"normal", {"loc", "scale", "size"}, 2, read_normal, false},
    {"lognormal", {"mean", "sigma", "size"}, 2, read_lognormal, false},
    {"exponential", {"scale", "size"}, 1, read_exponential, false},
    {"standard_exponential", {"size"}, 0, read_standard_exponential, false},
    {"standard_gamma", {"shape", "size"}, 1, read_standard_gamma, false},
    {"chisquare", {"df", "size"}, 1, read_chisquare, false},
    {"gamma", {"shape", "scale", "size"}, 2, read_gamma, false},
    {"beta", {"a", "b", "size"}, 2, read_beta, false},
    {"poisson", {"lam", "size"}, 1, read_poisson, false},
    {"binomial", {"n", "p", "size"}, 2, read_binomial, false},
    {"integers", {"low", "high", "size", "dtype", "endpoint"}, 2, read_integers, true},
    {"randint", {"low", "high", "size"}, 2, read_integers, false},
    {"choice", {"a", "size"}, 1, read_choice, false},
};

const ga_distribution *ga_py_find_distribution(const char *name) {
    for (size_t i = 0; i < Py_ARRAY_LENGTH(distributions); i++) {
        if (strcmp(distributions[i].name, name) == 0) {
            return &distributions[i];
        }
    }
    return NULL;
}

/* ---- Arithmetic ---- */

static void run_op(const ga_draw *draw, uint64_t key, uint64_t start, intptr_t count,
                   void *results) {
    uint64_t columns[2 + GA_MAX_DRAW_PARAMETERS][CHUNK];
    char *arguments[3 + GA_MAX_DRAW_PARAMETERS] = {(char *)columns[0], (char *)columns[1]};
    int operands = ga_ops[draw->op].operands;
    for (intptr_t i = 0; i < count; i++) {
        columns[0][i] = key;
        columns[1][i] = start + (uint64_t)i;
    }
    for (int operand = 2; operand < operands; operand++) {
        arguments[operand] = (char *)columns[operand];
        for (intptr_t i = 0; i < count; i++) {
            columns[operand][i] = draw->operands[operand - 2].bits;
        }
    }
    arguments[operands] = results;
    ga_cpu_random_loop(draw->op)->function(arguments, &count, NULL, NULL);
}

static void apply_in_place(ga_op op, double *values, intptr_t count) {
    const ga_cpu_loop *loop = ga_py_float64_loop(op);
    loop->function((char *[]){(char *)values, (char *)values}, &count,
                   (intptr_t[]){sizeof *values, sizeof *values}, loop->data);
}

static void transform(const ga_draw *draw, double *values, intptr_t count) {
    double scale = draw->inverts ? -draw->scale : draw->scale;
    double shift = draw->shift.real;
    if (draw->inverts) {
        for (intptr_t i = 0; i < count; i++) {
            values[i] = -values[i];
        }
        apply_in_place(GA_OP_LOG1P, values, count);
    }
    for (intptr_t i = 0; (scale != 1 || shift != 0) && i < count; i++) {
        values[i] = values[i] * scale + shift;
    }
    if (draw->exponentiates) {
        apply_in_place(GA_OP_EXP, values, count);
    }
}

void ga_py_fill_draw(const ga_draw *draw, uint64_t key, uint64_t start, int64_t count,
                     char *results) {
    int itemsize = ga_itemsize(draw->dtype);
    for (int64_t done = 0; done < count; done += CHUNK) {
        run_op(draw, key, start + (uint64_t)done, Py_MIN(count - done, CHUNK),
               results + done * itemsize);
    }
    if (draw->dtype == GA_FLOAT64) {
        transform(draw, (double *)results, count);
    }
    for (int64_t i = 0; draw->op == GA_OP_RANDOM_INTEGER && i < count; i++) {
        ((uint64_t *)results)[i] += draw->shift.bits;
    }
}
