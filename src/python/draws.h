/* Small draws from Philox with numbers for parameters, computed on the host in one step.
 *
 * Each takes the positions and runs the ops that its method in gpuarr/random would record. */
#ifndef GA_PYTHON_DRAWS_H
#define GA_PYTHON_DRAWS_H

#include "python/binding.h"

#include "cpu/cpu.h"

#define GA_MAX_DRAW_PARAMETERS 2

typedef union {
    double real;
    int64_t integer;
    uint64_t bits;
} ga_draw_value;

/* One call. Values are `op` of the operands, then times `scale` plus `shift` if they are floats. */
typedef struct {
    ga_op op;
    ga_dtype dtype;
    ga_draw_value operands[GA_MAX_DRAW_PARAMETERS];
    double scale;
    ga_draw_value shift;
    bool inverts;       /* turns uniform values into exponential ones first */
    bool exponentiates; /* at the end */
} ga_draw;

typedef struct {
    const char *name;
    const char *parameters[7]; /* the distribution's own, then size, then dtype and endpoint */
    int size_index;            /* -1 if the arguments are the extents */
    /* False for arguments that are unusual or bad, which are the method's to deal with. */
    bool (*read)(PyObject *const *arguments, ga_draw *draw);
    bool gives_numpy_scalar;
} ga_distribution;

/* ---- draws.c ---- */

/* NULL if there is none for the method of this name. */
const ga_distribution *ga_py_find_distribution(const char *name);

/* Needs ga_py_prepare_loops. */
void ga_py_fill_draw(const ga_draw *draw, uint64_t key, uint64_t start, int64_t count,
                     char *results);

/* ---- numpy_loops.c ---- */

const ga_cpu_loop *ga_py_float64_loop(ga_op op);

/* ---- draw_methods.c ---- */

int ga_py_init_draws(PyObject *module);

#endif
