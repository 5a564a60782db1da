/* sum, prod, min, max, any, all, argmin and argmax, as methods and as functions. */
#include "python/scalars.h"
#include "python/ufunc.h"

/* NumPy's parameters, in NumPy's order, after the array. */
static const char *const arithmetic_names[] = {"a",        "axis",    "dtype", "out",
                                               "keepdims", "initial", "where", NULL};
static const char *const extreme_names[] = {"a",       "axis",  "out", "keepdims",
                                            "initial", "where", NULL};
static const char *const logical_names[] = {"a", "axis", "out", "keepdims", "where", NULL};
static const char *const position_names[] = {"a", "axis", "out", "keepdims", NULL};

#define MAX_PARAMETERS 7

/* X(name, op, parameters, how many may be positional, the rest of the signature, summary) */
#define REDUCTIONS(X)                                                                              \
    X(sum, GA_OP_ADD, arithmetic_names, 7, ARITHMETIC_TEXT, "The sum")                             \
    X(prod, GA_OP_MULTIPLY, arithmetic_names, 7, ARITHMETIC_TEXT, "The product")                   \
    X(min, GA_OP_MINIMUM, extreme_names, 6, EXTREME_TEXT, "The smallest element")                  \
    X(max, GA_OP_MAXIMUM, extreme_names, 6, EXTREME_TEXT, "The largest element")                   \
    X(any, GA_OP_LOGICAL_OR, logical_names, 4, LOGICAL_TEXT, "Whether any element is true")        \
    X(all, GA_OP_LOGICAL_AND, logical_names, 4, LOGICAL_TEXT, "Whether every element is true")     \
    X(argmin, GA_OP_ARGMIN, position_names, 3, POSITION_TEXT, "The first place of the minimum")    \
    X(argmax, GA_OP_ARGMAX, position_names, 3, POSITION_TEXT, "The first place of the maximum")

#define ARITHMETIC_TEXT "axis=None, dtype=None, out=None, keepdims=False, initial=None, where=True"
#define EXTREME_TEXT "axis=None, out=None, keepdims=False, initial=None, where=True"
#define LOGICAL_TEXT "axis=None, out=None, keepdims=False, *, where=True"
#define POSITION_TEXT "axis=None, out=None, *, keepdims=False"

/* A call's arguments, borrowed; NULL where they are not given or say nothing. */
typedef struct {
    PyObject *array;
    PyObject *axis;
    PyObject *dtype;
    PyObject *out;
    PyObject *keep_dims;
    PyObject *initial;
    PyObject *where;
} arguments;

static PyObject *argument_named(const char *name, const char *const *names, PyObject **values) {
    for (int i = 0; names[i] != NULL; i++) {
        if (ga_py_given(values[i]) && strcmp(names[i], name) == 0) {
            return values[i];
        }
    }
    return NULL;
}

static int add_axis(PyObject *object, int ndim, uint64_t *axes) {
    int axis = 0;
    if (ga_py_parse_axis(object, ndim, &axis) < 0) {
        return -1;
    }
    if (*axes >> axis & 1) {
        PyErr_Format(PyExc_ValueError, "duplicate value %d in 'axis'", axis);
        return -1;
    }
    *axes |= UINT64_C(1) << axis;
    return 0;
}

static int parse_axes(PyObject *axis, int ndim, ga_reduction *reduction) {
    reduction->axes = axis == NULL ? UINT64_MAX : 0;
    if (axis == NULL) {
        return 0;
    }
    if (!PyTuple_Check(axis) || ga_op_has(reduction->op, GA_LOCATES)) {
        /* NumPy lets a 0-d array be reduced over axis 0 or -1. */
        return add_axis(axis, ndim == 0 ? 1 : ndim, &reduction->axes);
    }
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(axis); i++) {
        if (add_axis(PyTuple_GET_ITEM(axis, i), ndim, &reduction->axes) < 0) {
            return -1;
        }
    }
    return 0;
}

/* Borrowed. NULL if `out` is not given, or is no array. */
static PyArray_Descr *descriptor_of(PyObject *out) {
    if (out != NULL && ga_py_is_array(out)) {
        return ga_py_descriptors[ga_py_unwrap(out)->dtype];
    }
    return out != NULL && PyArray_Check(out) ? PyArray_DESCR((PyArrayObject *)out) : NULL;
}

static int choose_dtype(const arguments *given, ga_dtype own, ga_reduction *reduction) {
    ga_op op = reduction->op;
    reduction->dtype = ga_op_has(op, GA_LOGICAL) ? GA_BOOL : own;
    PyArray_Descr *out = descriptor_of(given->out);
    if (out != NULL && ga_op_has(op, GA_LOCATES)) {
        ga_dtype stored = GA_INT64;
        return ga_py_dtype_of(out, &stored) < 0
                   ? -1
                   : ga_py_check_cast(stored, GA_INT64, NPY_SAFE_CASTING);
    }
    if (!ga_op_has(op, GA_ACCUMULATES)) {
        return 0;
    }
    if (given->dtype != NULL) {
        return ga_py_parse_dtype(given->dtype, &reduction->dtype) < 0
                   ? -1
                   : ga_py_warn_of_cast(own, reduction->dtype);
    }
    if (out != NULL) {
        return ga_py_promote(out, &reduction->dtype);
    }
    if (!ga_is_inexact(own)) {
        reduction->dtype = ga_dtypes[own].kind == 'u' ? GA_UINT64 : GA_INT64;
    }
    return 0;
}

/* An extreme of nothing has no value, unless `initial` gives one. */
static int check_has_value(const arguments *given, const ga_array *array,
                           const ga_reduction *reduction) {
    ga_op op = reduction->op;
    if (given->initial != NULL || !ga_op_has(op, GA_FROM_LOWEST | GA_FROM_HIGHEST)) {
        return 0;
    }
    if (given->where != NULL) {
        PyErr_Format(PyExc_ValueError,
                     "reduction operation '%s' does not have an identity, so to use a where mask "
                     "one has to specify 'initial'",
                     ga_ops[op].name);
        return -1;
    }
    for (int axis = 0; axis < array->ndim; axis++) {
        if (array->shape[axis] == 0 && (reduction->axes >> axis & 1)) {
            PyErr_Format(PyExc_ValueError,
                         "zero-size array to reduction operation %s which has no identity: got "
                         "shape %s",
                         ga_ops[op].name, ga_format_shape(array->ndim, array->shape).text);
            return -1;
        }
    }
    return 0;
}

/* The array with the op's identity wherever the mask is false. */
static int apply_mask(PyObject *where, const ga_array *array, const ga_reduction *reduction,
                      ga_array **masked) {
    PyObject *mask_object = ga_py_read_mask(where, array->device);
    if (mask_object == NULL) {
        return -1;
    }
    const ga_array *mask = ga_py_unwrap(mask_object);
    ga_dtype dtype = reduction->dtype;
    ga_call call = {array->device,
                    GA_OP_WHERE,
                    dtype,
                    {{.array = mask, .dtype = GA_BOOL},
                     {.array = array, .dtype = dtype},
                     {.dtype = dtype, .scalar = ga_op_identity(reduction->op, dtype)}}};
    int status = -1;
    if (ga_broadcasts_to(mask->ndim, mask->shape, array->ndim, array->shape)) {
        status = GA_CALL(ga_apply(&call, masked));
    } else {
        PyErr_Format(PyExc_ValueError, "could not broadcast where mask from shape %s into shape %s",
                     ga_format_shape(mask->ndim, mask->shape).text,
                     ga_format_shape(array->ndim, array->shape).text);
    }
    Py_DECREF(mask_object);
    return status;
}

/* Takes over `total`. */
static PyObject *join_initial(ga_array *total, ga_op op, PyObject *initial) {
    ga_dtype dtype = total->dtype;
    ga_call call = {total->device, op, dtype, {{.dtype = dtype}, {.array = total, .dtype = dtype}}};
    ga_array *result = NULL;
    if (ga_py_is_array(initial) && ga_py_unwrap(initial)->ndim == 0 && ga_py_is_capturing()) {
        call.operands[0].array = ga_py_unwrap(initial); /* it has no value yet */
    }
    bool failed = (call.operands[0].array != NULL
                       ? ga_py_check_device(initial, total->device)
                       : ga_py_pack_scalar(initial, dtype, &call.operands[0].scalar)) < 0 ||
                  GA_CALL(ga_apply(&call, &result)) < 0;
    ga_array_release(total);
    return failed ? NULL : ga_py_wrap_result(result);
}

static PyObject *reduce_array(const arguments *given, const ga_array *array, ga_op op) {
    ga_reduction reduction = {.op = op};
    int keep_dims = given->keep_dims == NULL ? 0 : PyObject_IsTrue(given->keep_dims);
    reduction.keep_dims = keep_dims > 0;
    ga_array *masked = NULL;
    if (keep_dims < 0 || parse_axes(given->axis, array->ndim, &reduction) < 0 ||
        choose_dtype(given, array->dtype, &reduction) < 0 ||
        check_has_value(given, array, &reduction) < 0 ||
        (given->where != NULL && apply_mask(given->where, array, &reduction, &masked) < 0)) {
        return NULL;
    }
    ga_array *total = NULL;
    int status = GA_CALL(ga_reduce(masked != NULL ? masked : array, &reduction, &total));
    ga_array_release(masked);
    if (status < 0) {
        return NULL;
    }
    return given->initial ? join_initial(total, op, given->initial) : ga_py_wrap_result(total);
}

static PyObject *reduce(const arguments *given, ga_op op) {
    PyObject *objects[] = {given->array, given->out, given->where};
    ga_device *device = ga_py_common_device(Py_ARRAY_LENGTH(objects), objects);
    PyObject *array = device == NULL ? NULL : ga_py_as_array(given->array, NULL, device);
    if (array == NULL) {
        return NULL;
    }
    bool needs_length = given->where != NULL || ga_op_has(op, GA_FROM_LOWEST | GA_FROM_HIGHEST);
    PyObject *result = reduce_array(given, (needs_length ? ga_py_unwrap : ga_py_peek)(array), op);
    Py_DECREF(array);
    return ga_py_deliver(result, given->out, NPY_UNSAFE_CASTING);
}

static PyObject *reduce_checked(const char *name, const char *const *names, PyObject **values) {
    PyObject *options = PyDict_New();
    for (int i = 1; options != NULL && names[i] != NULL; i++) {
        if (values[i] != NULL && PyDict_SetItemString(options, names[i], values[i]) < 0) {
            Py_CLEAR(options);
        }
    }
    return ga_py_call_hook("call_checked", "(s(O)NO)", name, values[0], options, Py_False);
}

/* `self` is the array, or else the module, and then the array is the first argument. */
static PyObject *parse_and_reduce(ga_py_signature signature, ga_op op, PyObject *self,
                                  PyObject *const *args, Py_ssize_t count, PyObject *keywords) {
    const char *const *names = signature.names;
    PyObject *values[MAX_PARAMETERS] = {self};
    int skipped = ga_py_is_array(self);
    signature.names += skipped;
    signature.positional -= skipped;
    signature.required -= skipped;
    if (ga_py_parse(&signature, args, count, keywords, values + skipped) < 0) {
        return NULL;
    }
    int checks = ga_op_has(op, GA_ACCUMULATES) ? ga_py_checks_float_errors() : 0;
    if (checks != 0) {
        return checks < 0 ? NULL : ga_py_publish(reduce_checked(signature.function, names, values));
    }
    arguments given = {
        .array = values[0],
        .axis = argument_named("axis", names, values),
        .dtype = argument_named("dtype", names, values),
        .out = argument_named("out", names, values),
        .keep_dims = argument_named("keepdims", names, values),
        .initial = argument_named("initial", names, values),
        .where = argument_named("where", names, values),
    };
    given.where = given.where == Py_True ? NULL : given.where;
    return ga_py_publish_call(reduce(&given, op), values, 1, 1);
}

static PyObject *reduce_by_ufunc(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *ufunc = NULL;
    PyObject *self = NULL;
    PyObject *axis = NULL;
    PyObject *dtype = NULL;
    int keep_dims = 0;
    if (!PyArg_ParseTuple(args, "O!O!OOp", Py_TYPE(ga_py_ufuncs[0]), &ufunc, ga_py_array_type,
                          &self, &axis, &dtype, &keep_dims)) {
        return NULL;
    }
    const ga_array *array = ga_py_unwrap(self);
    ga_reduction reduction = {.op = ((ga_py_ufunc *)ufunc)->ops[0], .keep_dims = keep_dims};
    ga_array *total = NULL;
    if (parse_axes(axis == Py_None ? NULL : axis, array->ndim, &reduction) < 0 ||
        ga_py_parse_dtype(dtype, &reduction.dtype) < 0 ||
        GA_CALL(ga_reduce(array, &reduction, &total)) < 0) {
        return NULL;
    }
    return ga_py_wrap_result(total);
}

#define DEFINE(name, op, names, positional, text, summary)                                         \
    static PyObject *reduce_##name(PyObject *self, PyObject *const *args, Py_ssize_t count,        \
                                   PyObject *keywords) {                                           \
        ga_py_signature signature = {#name, 1, positional, names};                                 \
        return parse_and_reduce(signature, op, self, args, count, keywords);                       \
    }

#define ENTRY(name, first, text, summary)                                                          \
    {#name, GA_METHOD(reduce_##name), METH_FASTCALL | METH_KEYWORDS,                               \
     #name "(" first ", " text ")\n--\n\n" summary ", over the given axes, as numpy." #name "."},
#define METHOD(name, op, names, positional, text, summary) ENTRY(name, "$self, /", text, summary)
#define FUNCTION(name, op, names, positional, text, summary)                                       \
    ENTRY(name, "$module, /, a", text, summary)

REDUCTIONS(DEFINE)

PyMethodDef ga_py_reduction_methods[] = {REDUCTIONS(METHOD){0}};
PyMethodDef ga_py_reduction_functions[] = {
    {"reduce", reduce_by_ufunc, METH_VARARGS,
     "reduce($module, ufunc, x, axis, dtype, keepdims, /)\n--\n\n"
     "Reduces by a ufunc that may be reordered, and has a loop from and to this dtype."},
    REDUCTIONS(FUNCTION){0}};
