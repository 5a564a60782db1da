/* The commonest calls of a few composed functions, which are one product. */
#include "python/scalars.h"
#include "python/ufunc.h"

#include <math.h>

/* Above this, a second pass for a sum that is out of range would cost more than Python does. */
#define LONGEST_NORM (1 << 22)

/* In a sum of squares above this, those that underflowed are far below the last bit. */
#define SAFE_SUM 0x1p-800

static bool has_axes(PyObject *object, int most) {
    return ga_py_is_array(object) && ga_py_unwrap(object)->ndim >= 1 &&
           ga_py_unwrap(object)->ndim <= most;
}

/* Under errstate, the report must name the function that was called. */
static int multiply(PyObject *const *factors, PyObject **result) {
    int is_watched = ga_py_watches_float_errors();
    if (is_watched != 0) {
        return is_watched < 0 ? -1 : 0;
    }
    *result = ga_py_call_with_arguments(ga_py_ufuncs[GA_UFUNC_MATMUL], factors, 2, NULL);
    return *result == NULL ? -1 : 1;
}

static int dot(PyObject *const *args, Py_ssize_t count, PyObject **result) {
    if (count != 2 || !has_axes(args[0], 2) || !has_axes(args[1], 2)) {
        return 0;
    }
    const ga_array *left = ga_py_unwrap(args[0]);
    bool fits = left->shape[left->ndim - 1] == ga_py_unwrap(args[1])->shape[0];
    return fits ? multiply(args, result) : 0;
}

static int blas_dot(PyObject *const *args, Py_ssize_t count, PyObject **result) {
    return count == 2 && has_axes(args[0], 1) && has_axes(args[1], 1) ? dot(args, 2, result) : 0;
}

static int norm(PyObject *const *args, Py_ssize_t count, PyObject **result) {
    if (count != 1 || !has_axes(args[0], 1) || ga_py_unwrap(args[0])->dtype != GA_FLOAT64 ||
        ga_py_unwrap(args[0])->shape[0] > LONGEST_NORM || !ga_py_wants_real_scalars()) {
        return 0;
    }
    PyObject *total = NULL;
    int outcome = multiply((PyObject *[]){args[0], args[0]}, &total);
    if (outcome <= 0) {
        return outcome;
    }
    double sum = ((ga_py_scalar *)total)->value.doubles[0];
    Py_DECREF(total);
    if (sum < SAFE_SUM || !isfinite(sum)) {
        return 0;
    }
    *result = ga_py_make_scalar(&(double){sqrt(sum)}, GA_FLOAT64, ga_py_unwrap(args[0])->device);
    return *result == NULL ? -1 : 1;
}

ga_py_shortcut *ga_py_find_shortcut(const char *name, bool has_twin) {
    if (strcmp(name, "dot") == 0) {
        return has_twin ? dot : blas_dot;
    }
    bool is_norm = strcmp(name, "norm") == 0 || strcmp(name, "nrm2") == 0;
    return is_norm ? norm : NULL;
}
