/* Between NumPy's dtypes and scalars, and the engine's. */
#include "python/scalars.h"

PyArray_Descr *ga_py_descriptors[GA_DTYPE_COUNT];

void ga_py_init_dtypes(void) {
#define X(identifier, name, kind, bytes)                                                           \
    ga_py_descriptors[GA_##identifier] = PyArray_DescrFromType(NPY_##identifier);
    GA_DTYPES(X)
#undef X
}

int ga_py_dtype_of(PyArray_Descr *descriptor, ga_dtype *dtype) {
    for (int i = 0; PyDataType_ISNUMBER(descriptor) && i < GA_DTYPE_COUNT; i++) {
        if (ga_dtypes[i].kind == descriptor->kind &&
            ga_dtypes[i].bytes == PyDataType_ELSIZE(descriptor)) {
            *dtype = (ga_dtype)i;
            return 0;
        }
    }
    PyErr_Format(ga_py_host_only_error,
                 "gpuarr does not support dtype %S: it has bool, (u)int8 to (u)int64, float16 to "
                 "float64, complex64 and complex128",
                 descriptor);
    return -1;
}

/* Takes over `descriptor`, which may be NULL after a failure. */
static int take_dtype(PyArray_Descr *descriptor, ga_dtype *dtype) {
    int status = descriptor == NULL ? -1 : ga_py_dtype_of(descriptor, dtype);
    Py_XDECREF(descriptor);
    return status;
}

int ga_py_parse_dtype(PyObject *object, ga_dtype *dtype) {
    GA_MAY_PAUSE;
    PyArray_Descr *descriptor = NULL;
    if (!PyArray_DescrConverter(object, &descriptor)) {
        return -1;
    }
    if (PyDataType_ISNUMBER(descriptor) && !PyDataType_ISNOTSWAPPED(descriptor)) {
        PyErr_Format(ga_py_host_only_error,
                     "gpuarr does not support dtype %R: devices hold the native byte order",
                     descriptor);
        Py_CLEAR(descriptor);
    }
    return take_dtype(descriptor, dtype);
}

int ga_py_scalar_dtype(PyObject *scalar, ga_dtype *dtype) {
    return ga_py_find_scalar_dtype(scalar, dtype)
               ? 0
               : take_dtype(PyArray_DescrFromObject(scalar, NULL), dtype);
}

int ga_py_promote(PyArray_Descr *other, ga_dtype *dtype) {
    return take_dtype(PyArray_PromoteTypes(other, ga_py_descriptors[*dtype]), dtype);
}

static bool pack_real(double value, ga_dtype dtype, ga_scalar *scalar) {
    if (dtype == GA_FLOAT64 || dtype == GA_COMPLEX128) {
        scalar->doubles[0] = value;
        return true;
    }
    if (dtype == GA_FLOAT32 || dtype == GA_COMPLEX64) {
        scalar->floats[0] = (float)value;
        return true;
    }
    return false;
}

/* The commonest cases, at a fraction of NumPy's cost. */
static bool pack_quickly(PyObject *object, ga_dtype dtype, ga_scalar *scalar) {
    if (PyFloat_CheckExact(object)) {
        return pack_real(PyFloat_AS_DOUBLE(object), dtype, scalar);
    }
    if (!PyLong_CheckExact(object)) {
        ga_dtype own = GA_BOOL;
        bool is_same = ga_py_find_scalar_dtype(object, &own) && own == dtype;
        if (is_same) {
            memcpy(scalar, &((ga_py_scalar *)object)->value, (size_t)ga_itemsize(dtype));
        }
        return is_same;
    }
    int overflow = 0;
    long long value = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (overflow == 0 && dtype == GA_INT64) {
        scalar->integer = value;
        return true;
    }
    return overflow == 0 && pack_real((double)value, dtype, scalar);
}

int ga_py_pack_scalar(PyObject *object, ga_dtype dtype, ga_scalar *scalar) {
    GA_MAY_PAUSE;
    *scalar = ga_scalar_zero();
    if (pack_quickly(object, dtype, scalar)) {
        return 0;
    }
    PyObject *plain = ga_py_plain(object);
    int status = plain == NULL ? -1 : PyArray_Pack(ga_py_descriptors[dtype], scalar, plain);
    Py_XDECREF(plain);
    return status;
}

int ga_py_check_cast(ga_dtype from, ga_dtype to, NPY_CASTING rule) {
    static const char *const rules[] = {"no", "equiv", "safe", "same_kind"};
    if (from == to || rule == NPY_UNSAFE_CASTING) {
        return 0;
    }
    if (rule > NPY_UNSAFE_CASTING) {
        PyErr_SetString(PyExc_ValueError, "casting must be one of 'no', 'equiv', 'safe', "
                                          "'same_kind' or 'unsafe'");
        return -1;
    }
    if (PyArray_CanCastTypeTo(ga_py_descriptors[from], ga_py_descriptors[to], rule)) {
        return 0;
    }
    PyErr_Format(PyExc_TypeError, "Cannot cast array data from %R to %R according to the rule '%s'",
                 ga_py_descriptors[from], ga_py_descriptors[to], rules[rule]);
    return -1;
}

int ga_py_warn_of_cast(ga_dtype from, ga_dtype to) {
    GA_MAY_PAUSE;
    if (!ga_is_complex(from) || ga_is_complex(to) || to == GA_BOOL) {
        return 0;
    }
    PyObject *module = PyImport_ImportModule("numpy.exceptions");
    PyObject *category = module ? PyObject_GetAttrString(module, "ComplexWarning") : NULL;
    int status =
        category == NULL
            ? -1
            : PyErr_WarnEx(category, "Casting complex values to real discards the imaginary part",
                           1);
    Py_XDECREF(category);
    Py_XDECREF(module);
    return status;
}
