/* Small draws with numbers for parameters, computed on the host in one step.
 *
 * Each takes the positions and runs the ops that its method in gpuarr/random would record. */
#ifndef GA_PYTHON_DRAWS_H
#define GA_PYTHON_DRAWS_H

#include "python/binding.h"

#include "cpu/cpu.h"

/* More values take the host longer than recording and launching them would. */
#define GA_MOST_SMALL_DRAWS 4096
#define GA_MAX_DRAW_PARAMETERS 3
#define GA_MOST_CATEGORIES 256

/* The array `Philox._stream`. */
typedef struct {
    uint64_t key;
    uint64_t position; /* in words */
} ga_philox_stream;

typedef union {
    double real;
    int64_t integer;
    uint64_t bits;
} ga_draw_value;

/* One call. */
typedef struct {
    ga_dtype dtype;
    int64_t count;
    ga_draw_value parameters[GA_MAX_DRAW_PARAMETERS];
    ga_philox_stream stream; /* which the draw moves on */
    const void *ready;       /* or else the values that the distribution's cuRAND routine gave */
    int categories;          /* the length of the last axis, if each has a weight */
    const double *weights;
} ga_draw;

/* What a parameter must be. All are finite. */
typedef enum {
    GA_NO_PARAMETER,
    GA_REAL,
    GA_REAL_OR_ZERO, /* if it is not given */
    GA_REAL_OR_ONE,
    GA_POSITIVE,
    GA_POSITIVE_OR_ONE,
    GA_CHANCE,    /* from 0 to 1 */
    GA_COUNT,     /* an integer from 0 on */
    GA_PRECISION, /* the dtype, which follows the size */
    GA_BOUNDS,    /* low and high, and after the size dtype and endpoint */
    GA_LENGTH,    /* the only extent */
    GA_WEIGHTS,   /* a short vector of numbers from 0 on */
} ga_draw_rule;

typedef struct {
    const char *name;
    const char *parameters[7]; /* none if the arguments are the extents */
    ga_draw_rule rules[GA_MAX_DRAW_PARAMETERS];
    ga_dtype dtype;
    void (*fill)(ga_draw *draw, void *results); /* needs ga_py_prepare_loops */
    bool (*suits)(const ga_draw *draw);         /* what the rules cannot say; or NULL */
    const char *routine;                        /* cuRAND's, if one call of it serves; or NULL */
    bool gives_numpy_scalar;                    /* for one integer, unless a dtype is given */
} ga_distribution;

typedef struct {
    ga_draw draw;
    ga_shape shape;
    bool gives_numpy_scalar;
    const ga_device *weights_device; /* NULL unless they are a device array */
    double weights[GA_MOST_CATEGORIES];
} ga_draw_request;

/* ---- draws.c ---- */

/* NULL if there is none for the method of this name. */
const ga_distribution *ga_py_find_distribution(const char *name);

/* ---- draw_arguments.c ---- */

/* False for arguments that are unusual or bad, which are the method's to deal with. It may then
 * leave an exception set. */
bool ga_py_read_draw(const ga_distribution *distribution, PyObject *const *args, Py_ssize_t count,
                     PyObject *keywords, ga_draw_request *request);

/* ---- bit_generator.c ---- */

/* NULL, with an exception set, if the object is not such an array. */
ga_philox_stream *ga_py_philox_stream(PyObject *array);

extern PyMethodDef ga_py_bit_generator_functions[];

/* ---- numpy_loops.c ---- */

const ga_cpu_loop *ga_py_float64_loop(ga_op op);

/* ---- draw_methods.c ---- */

int ga_py_init_draws(PyObject *module);

#endif
