/* The commonest calls of a few composed functions, which are one call of the engine, or none. */
#include "python/scalars.h"
#include "python/ufunc.h"

#include <math.h>

/* Above this, a second pass for a sum that is out of range would cost more than Python does. */
#define LONGEST_NORM (1 << 22)

/* In a sum of squares above this, those that underflowed are far below the last bit. */
#define SAFE_SUM 0x1p-800

static bool has_axes(PyObject *object, int most) {
    return ga_py_is_exact_array(object) && ga_py_unwrap(object)->ndim >= 1 &&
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

static int reduce_magnitudes(PyObject *const *args, Py_ssize_t count, ga_op op, PyObject **result) {
    const ga_array *vector = count == 1 && has_axes(args[0], 1) ? ga_py_unwrap(args[0]) : NULL;
    if (vector == NULL || vector->shape[0] == 0 ||
        (vector->dtype != GA_FLOAT64 && vector->dtype != GA_FLOAT32)) {
        return 0;
    }
    int is_watched = ga_py_watches_float_errors();
    if (is_watched != 0) {
        return is_watched < 0 ? -1 : 0;
    }
    ga_dtype dtype = vector->dtype;
    ga_call call = {vector->device, GA_OP_ABSOLUTE, dtype, {{.array = vector, .dtype = dtype}}};
    ga_array *magnitudes = NULL;
    ga_array *total = NULL;
    bool failed = GA_CALL(ga_apply(&call, &magnitudes)) < 0 ||
                  GA_CALL(ga_reduce(magnitudes, &(ga_reduction){op, dtype, 1, false}, &total)) < 0;
    ga_array_release(magnitudes);
    *result = failed ? NULL : ga_py_publish_call(ga_py_wrap_result(total), args, 1, 1);
    return *result == NULL ? -1 : 1;
}

static int asum(PyObject *const *args, Py_ssize_t count, PyObject **result) {
    return reduce_magnitudes(args, count, GA_OP_ADD, result);
}

static int iamax(PyObject *const *args, Py_ssize_t count, PyObject **result) {
    return reduce_magnitudes(args, count, GA_OP_ARGMAX, result);
}

static int iamin(PyObject *const *args, Py_ssize_t count, PyObject **result) {
    return reduce_magnitudes(args, count, GA_OP_ARGMIN, result);
}

/* A capture may have to copy an array that stands for NumPy's. */
static int asarray(PyObject *const *args, Py_ssize_t count, PyObject **result) {
    if (count != 1 || !Py_IS_TYPE(args[0], ga_py_array_type) || ga_py_is_lazy_scalar(args[0]) ||
        ga_py_is_capturing()) {
        return 0;
    }
    *result = Py_NewRef(args[0]);
    return 1;
}

/* A float or an int64, of Python's types or ours. */
static bool is_plain_number(PyObject *object) {
    if (!PyLong_CheckExact(object)) {
        return PyFloat_CheckExact(object) || ga_py_is_real_scalar(object);
    }
    int overflows = 0;
    PyLong_AsLongLongAndOverflow(object, &overflows);
    return !overflows;
}

static bool holds_plain_numbers(PyObject *object) {
    bool holds = PyList_CheckExact(object) || PyTuple_CheckExact(object);
    for (Py_ssize_t i = 0; holds && i < PySequence_Fast_GET_SIZE(object); i++) {
        holds = is_plain_number(PySequence_Fast_GET_ITEM(object, i));
    }
    return holds;
}

static int array(PyObject *const *args, Py_ssize_t count, PyObject **result) {
    if (count != 1 || !(has_axes(args[0], GA_MAX_DIMS) || holds_plain_numbers(args[0]))) {
        return 0;
    }
    *result = ga_py_new_array_from(args[0]);
    return *result == NULL ? -1 : 1;
}

static int floats(PyObject *const *args, Py_ssize_t count, const double *fill, PyObject **result) {
    if (count != 1 || !(PyLong_CheckExact(args[0]) || holds_plain_numbers(args[0]))) {
        return 0;
    }
    *result = ga_py_new_floats(args[0], fill);
    return *result == NULL ? -1 : 1;
}

static int empty(PyObject *const *args, Py_ssize_t count, PyObject **result) {
    return floats(args, count, NULL, result);
}

static int zeros(PyObject *const *args, Py_ssize_t count, PyObject **result) {
    return floats(args, count, &(double){0}, result);
}

static int ones(PyObject *const *args, Py_ssize_t count, PyObject **result) {
    return floats(args, count, &(double){1}, result);
}

ga_py_shortcut *ga_py_find_shortcut(const char *name, bool has_twin) {
    static const struct {
        const char *name;
        ga_py_shortcut *function;
    } shortcuts[] = {{"array", array}, {"asarray", asarray}, {"empty", empty},  {"ones", ones},
                     {"zeros", zeros}, {"asum", asum},       {"dot", blas_dot}, {"iamax", iamax},
                     {"iamin", iamin}, {"norm", norm},       {"nrm2", norm}};
    for (size_t i = 0; i < Py_ARRAY_LENGTH(shortcuts); i++) {
        if (strcmp(name, shortcuts[i].name) == 0) {
            return shortcuts[i].function == blas_dot && has_twin ? dot : shortcuts[i].function;
        }
    }
    return NULL;
}
