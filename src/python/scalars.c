/* The types of real scalars. */
#include "python/scalars.h"

static PyTypeObject *scalar_types[GA_DTYPE_COUNT];

void ga_py_free_scalar(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    PyObject_Free(self);
    Py_DECREF(type);
}

PyObject *ga_py_make_scalar(const void *value, ga_dtype dtype, ga_device *device) {
    if (dtype == GA_BOOL) {
        PyArrayScalar_RETURN_BOOL_FROM_LONG(*(const char *)value);
    }
    ga_py_scalar *self = PyObject_Malloc(sizeof *self);
    if (self == NULL) {
        return PyErr_NoMemory();
    }
    self->value = (ga_scalar){0};
    if (ga_itemsize(dtype) == sizeof(int64_t)) { /* a constant size spares the call */
        memcpy(&self->value, value, sizeof(int64_t));
    } else {
        memcpy(&self->value, value, (size_t)ga_itemsize(dtype));
    }
    self->device = device;
    self->dtype = dtype;
    return PyObject_Init((PyObject *)self, scalar_types[dtype]);
}

bool ga_py_find_scalar_dtype(PyObject *object, ga_dtype *dtype) {
    if (ga_py_is_real_scalar(object)) {
        *dtype = ((ga_py_scalar *)object)->dtype;
        return true;
    }
    for (int i = 0; i < GA_DTYPE_COUNT; i++) {
        if (Py_IS_TYPE(object, ga_py_descriptors[i]->typeobj)) {
            *dtype = (ga_dtype)i;
            return true;
        }
    }
    return false;
}

PyObject *ga_py_plain(PyObject *object) {
    if (!ga_py_is_real_scalar(object)) {
        return Py_NewRef(object);
    }
    ga_py_scalar *self = (ga_py_scalar *)object;
    return PyArray_Scalar(&self->value, ga_py_descriptors[self->dtype], NULL);
}

PyObject *ga_py_adopt(PyObject *object, ga_device *device) {
    ga_dtype dtype = GA_BOOL;
    if (object != NULL && ga_py_find_scalar_dtype(object, &dtype)) {
        Py_SETREF(object, ga_py_make_scalar(&((ga_py_scalar *)object)->value, dtype, device));
    }
    return object;
}

/* What an array's method of this name does for the scalar. */
static PyObject *as_array_would(PyObject *self, const char *name, PyObject *args,
                                PyObject *keywords) {
    PyObject *lazy = ga_py_make_lazy(self, ((ga_py_scalar *)self)->device);
    PyObject *method = lazy == NULL ? NULL : PyObject_GetAttrString(lazy, name);
    PyObject *result = method == NULL ? NULL : PyObject_Call(method, args, keywords);
    Py_XDECREF(method);
    Py_XDECREF(lazy);
    return ga_py_publish(result);
}

#define AS_ARRAY_WOULD(function, name)                                                             \
    static PyObject *function(PyObject *self, PyObject *args, PyObject *keywords) {                \
        return as_array_would(self, name, args, keywords);                                         \
    }

AS_ARRAY_WOULD(get, "get")
AS_ARRAY_WOULD(to_device, "to_device")
AS_ARRAY_WOULD(array_namespace, "__array_namespace__")
AS_ARRAY_WOULD(dlpack, "__dlpack__")
AS_ARRAY_WOULD(dlpack_device, "__dlpack_device__")

static PyObject *get_device(PyObject *self, void *Py_UNUSED(closure)) {
    return ga_py_device_object(((ga_py_scalar *)self)->device);
}

/* NumPy's would name our integer types. */
static PyObject *represent(PyObject *self) {
    PyObject *plain = ga_py_plain(self);
    PyObject *text = plain == NULL ? NULL : PyObject_Repr(plain);
    Py_XDECREF(plain);
    return text;
}

/* `type(s)(1)` has no device to remember. */
static PyObject *construct(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    return PyObject_Call((PyObject *)type->tp_base, args, keywords);
}

static PyMethodDef methods[] = {
    {"get", GA_METHOD(get), METH_VARARGS | METH_KEYWORDS,
     "get($self, /, out=None)\n--\n\nReturn the value as a 0-d NumPy array."},
    {"to_device", GA_METHOD(to_device), METH_VARARGS | METH_KEYWORDS,
     "to_device($self, device, /, *, stream=None)\n--\n\nReturn the scalar of another device."},
    {"__array_namespace__", GA_METHOD(array_namespace), METH_VARARGS | METH_KEYWORDS,
     "__array_namespace__($self, /, *, api_version=None)\n--\n\nReturn the gpuarr module."},
    {"__dlpack__", GA_METHOD(dlpack), METH_VARARGS | METH_KEYWORDS,
     "Return a DLPack capsule of a 0-d array with the value, on the scalar's device."},
    {"__dlpack_device__", GA_METHOD(dlpack_device), METH_VARARGS | METH_KEYWORDS,
     "Return DLPack's type of the scalar's device, and its index."},
    {0},
};

static PyGetSetDef properties[] = {
    {"device", get_device, NULL, "The Device of the array that the value came from.", NULL},
    {0},
};

static PyTypeObject *make_type(const char *name, PyTypeObject *base) {
    /* A type with its own comparison does not inherit the hash. */
    PyType_Slot slots[32] = {
        {Py_tp_new, construct},      {Py_tp_repr, represent},  {Py_tp_dealloc, ga_py_free_scalar},
        {Py_tp_hash, base->tp_hash}, {Py_tp_methods, methods}, {Py_tp_getset, properties}};
    int count = 6;
    for (const PyType_Slot *slot = ga_py_scalar_arithmetic_slots; slot->slot != 0; slot++) {
        slots[count++] = *slot;
    }
    PyType_Spec specification = {name, sizeof(ga_py_scalar), 0,
                                 Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE, slots};
    return (PyTypeObject *)PyType_FromSpecWithBases(&specification, (PyObject *)base);
}

int ga_py_init_scalars(void) {
#define X(identifier, name, kind, bytes) [GA_##identifier] = "gpuarr." name,
    static const char *const names[] = {GA_DTYPES(X)};
#undef X
    for (int dtype = GA_BOOL + 1; dtype < GA_DTYPE_COUNT; dtype++) {
        scalar_types[dtype] = make_type(names[dtype], ga_py_descriptors[dtype]->typeobj);
        if (scalar_types[dtype] == NULL) {
            return -1;
        }
    }
    return 0;
}
