/* The commonest calls of a few composed functions, which are one call of the engine, or none. */
#include "core/placement.h"
#include "core/profile.h"
#include "core/selection.h"
#include "python/scalars.h"
#include "python/ufunc.h"

#include <math.h>

/* Above this, a second pass for a sum that is out of range would cost more than Python does. */
#define LONGEST_NORM (1 << 22)

/* In a sum of squares above this, those that underflowed are far below the last bit. */
#define SAFE_SUM 0x1p-800

#define LARGEST_EXACT_INTEGER 0x1p51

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

static int vector_dot(PyObject *const *args, Py_ssize_t count, PyObject **result) {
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

/* The mean of an uncounted selection divides by the count on the device. If it is NaN, the usual
 * way sees whether to warn. */
static int mean(PyObject *const *args, Py_ssize_t count, PyObject **result) {
    const ga_array *vector =
        count == 1 && ga_py_is_exact_array(args[0]) ? ga_py_peek(args[0]) : NULL;
    if (vector == NULL || !vector->is_uncounted || vector->ndim != 1 ||
        vector->dtype == GA_FLOAT16 || ga_is_complex(vector->dtype) ||
        !ga_py_wants_real_scalars()) {
        return 0;
    }
    int is_watched = ga_py_watches_float_errors();
    if (is_watched != 0) {
        return is_watched < 0 ? -1 : 0;
    }
    ga_array *quotient = NULL;
    if (GA_CALL(ga_mean_of_selection(vector, &quotient)) < 0) {
        return -1;
    }
    *result = ga_py_publish_call(ga_py_wrap_result(quotient), args, 1, 1);
    if (*result != NULL && isnan(PyFloat_AsDouble(*result))) {
        Py_CLEAR(*result);
        return 0;
    }
    return *result == NULL ? -1 : 1;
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
    bool holds = ga_py_is_exact_list_or_tuple(object);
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

/* Python's own floats, and its integers that a float holds exactly, with their differences. */
static bool read_reals(PyObject *const *args, Py_ssize_t count, double *values) {
    for (Py_ssize_t i = 0; i < count; i++) {
        bool is_integer = PyLong_CheckExact(args[i]);
        if (is_integer ? !is_plain_number(args[i]) : !PyFloat_CheckExact(args[i])) {
            return false;
        }
        values[i] = is_integer ? PyLong_AsDouble(args[i]) : PyFloat_AS_DOUBLE(args[i]);
        if (is_integer && fabs(values[i]) > LARGEST_EXACT_INTEGER) {
            return false;
        }
    }
    return true;
}

/* Makes `first + i * step` on the host, with `own` in place of one of them, if that is small work.
 */
static int spaced_floats(double length, double first, double step, int64_t place, double own,
                         PyObject **result) {
    if (!(length >= 2 && length <= (double)ga_budgets.small_size) || step == 0 ||
        !isfinite(first + length * step) || ga_py_is_capturing() || ga_running_profile != 0) {
        return 0;
    }
    int is_watched = ga_py_watches_float_errors();
    if (is_watched != 0) {
        return is_watched < 0 ? -1 : 0;
    }
    int64_t size = (int64_t)length;
    ga_blueprint blueprint = {ga_py_parse_device(NULL), GA_FLOAT64, 1, &size, NULL};
    ga_array *array = NULL;
    if (blueprint.device == NULL || GA_CALL(ga_new_on_host(&blueprint, &array)) < 0) {
        return -1;
    }
    double *values = (double *)ga_host_address(array);
    for (int64_t i = 0; i < size; i++) {
        values[i] = (double)i * step + first;
    }
    values[place] = own;
    ga_stats.host_ops++;
    *result = ga_py_wrap(array);
    return *result == NULL ? -1 : 1;
}

static int spaced_integers(int64_t length, int64_t first, int64_t step, PyObject **result) {
    ga_blueprint blueprint = {ga_py_parse_device(NULL), GA_INT64, 1, &length, NULL};
    ga_array *array = NULL;
    if (blueprint.device == NULL || GA_CALL(ga_positions(&blueprint, first, &step, &array)) < 0) {
        return -1;
    }
    *result = ga_py_wrap(array);
    return *result == NULL ? -1 : 1;
}

static int arange(PyObject *const *args, Py_ssize_t count, PyObject **result) {
    double bounds[] = {0, 0, 1};
    if (count < 1 || count > 3 || !read_reals(args, count, bounds + (count == 1))) {
        return 0;
    }
    double start = bounds[0];
    double step = bounds[2];
    double length = step == 0 ? 0 : ceil((bounds[1] - start) / step);
    if (PyLong_Check(args[0]) && PyLong_Check(args[count / 2]) && PyLong_Check(args[count - 1])) {
        return length >= 1 && length <= INT32_MAX
                   ? spaced_integers((int64_t)length, (int64_t)start, (int64_t)step, result)
                   : 0;
    }
    /* NumPy stores the first two as given, and continues by their rounded difference. */
    double second = start + step;
    return start == 0 && signbit(start)
               ? 0
               : spaced_floats(length, start, second - start, 1, second, result);
}

static int linspace(PyObject *const *args, Py_ssize_t count, PyObject **result) {
    double given[3];
    if (count != 3 || !PyLong_CheckExact(args[2]) || !read_reals(args, 3, given) || given[2] < 2) {
        return 0;
    }
    double step = (given[1] - given[0]) / (given[2] - 1);
    return spaced_floats(given[2], given[0], step, (int64_t)given[2] - 1, given[1], result);
}

ga_py_shortcut *ga_py_find_shortcut(const char *name) {
#define NAMED(function)                                                                            \
    { #function, function }
    static const struct {
        const char *name;
        ga_py_shortcut *function;
    } shortcuts[] = {NAMED(arange), NAMED(array), NAMED(asarray),    NAMED(asum),     NAMED(dot),
                     NAMED(empty),  NAMED(iamax), NAMED(iamin),      NAMED(linspace), NAMED(norm),
                     NAMED(mean),   NAMED(ones),  NAMED(vector_dot), NAMED(zeros)};
#undef NAMED
    for (size_t i = 0; i < Py_ARRAY_LENGTH(shortcuts); i++) {
        if (strcmp(name, shortcuts[i].name) == 0) {
            return shortcuts[i].function;
        }
    }
    return NULL;
}
