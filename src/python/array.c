/* The ndarray type: its objects' lives, its plain attributes, and its assembly from the tables of
 * the other files. */
#include "python/binding.h"

#include "core/selection.h"

#include <structmember.h>

PyTypeObject *ga_py_array_type;

PyObject *ga_py_wrap(ga_array *array) {
    ga_py_array *self = PyObject_New(ga_py_array, ga_py_array_type);
    if (self == NULL) {
        ga_array_release(array);
        return NULL;
    }
    self->array = array;
    self->former = NULL;
    self->changes = 0;
    self->base = NULL;
    self->weak_references = NULL;
    self->snapshots = NULL;
    self->loan = NULL;
    self->original = NULL;
    self->was_swapped = false;
    self->writeable = true;
    self->is_scalar = false;
    self->is_weak = false;
    return (PyObject *)self;
}

int ga_py_count(PyObject *object) {
    return ga_py_peek(object)->is_uncounted ? GA_CALL(ga_settle_length(ga_py_peek(object))) : 0;
}

/* The caller cannot fail, but its next use of the device will. */
ga_array *ga_py_unwrap_uncounted(PyObject *object) {
    GA_MAY_PAUSE;
    if (ga_insist_on_length(ga_py_peek(object)) != GA_OK && !PyErr_Occurred()) {
        ga_py_raise();
        PyErr_WriteUnraisable(NULL);
    }
    return ga_py_peek(object);
}

PyObject *ga_py_wrap_result(ga_array *array) {
    ga_py_array *self = (ga_py_array *)ga_py_wrap(array);
    if (self == NULL || ga_py_attend_to_dropped() < 0) {
        Py_XDECREF(self);
        return NULL;
    }
    self->is_scalar = self->array->ndim == 0;
    self->writeable = !self->is_scalar;
    return (PyObject *)self;
}

PyObject *ga_py_view(PyObject *self, ga_dtype dtype, const ga_region *region) {
    const ga_py_array *source = (const ga_py_array *)self;
    ga_array *view = NULL;
    /* The region may have been worked out before the array was resized. */
    if ((source->changes > 0 && ga_py_check_region(region, ga_memory_of(ga_py_unwrap(self))) < 0) ||
        GA_CALL(ga_view(ga_py_unwrap(self), dtype, region, &view)) < 0) {
        return NULL;
    }
    if (source->is_scalar) {
        ga_array *copy = NULL;
        int status = GA_CALL(ga_copy(view, dtype, NULL, &copy));
        ga_array_release(view);
        return status < 0 ? NULL : ga_py_wrap_result(copy);
    }
    ga_py_array *result = (ga_py_array *)ga_py_wrap(view);
    if (result != NULL) {
        result->base = Py_NewRef(source->base != NULL ? source->base : self);
        result->writeable = source->writeable;
    }
    return ga_py_inherit((PyObject *)result, self);
}

int ga_py_check_device(PyObject *self, const ga_device *device) {
    const ga_device *own = ga_py_peek(self)->device;
    if (own == device) {
        return 0;
    }
    PyErr_Format(PyExc_ValueError,
                 "operands are on different devices, %s and %s; move one with to_device()",
                 device->label, own->label);
    return -1;
}

/* The package supplies `_construct`. Were that `__new__`, object.__new__ would make a hollow array.
 */
static PyObject *construct(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    PyObject *function = PyObject_GetAttrString((PyObject *)ga_py_array_type, "_construct");
    PyObject *result = function == NULL ? NULL : PyObject_Call(function, args, keywords);
    Py_XDECREF(function);
    if (type != ga_py_array_type && result != NULL && !ga_py_is_array(result)) {
        Py_DECREF(result);
        return PyErr_Format(PyExc_TypeError, "a %s cannot view this memory; give it a copy",
                            type->tp_name);
    }
    return type == ga_py_array_type ? result : ga_py_as_subclass(result, type, Py_None);
}

/* Only subclasses take part in garbage collection: an instance may hold a view of itself. */
static int traverse(PyObject *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE(self));
    Py_VISIT(((ga_py_array *)self)->base);
    return 0;
}

static void deallocate(PyObject *object) {
    ga_py_array *self = (ga_py_array *)object;
    PyTypeObject *type = Py_TYPE(object);
    if (self->weak_references != NULL) {
        PyObject_ClearWeakRefs(object);
    }
    Py_XDECREF(self->snapshots);
    if (self->former != NULL) {
        ga_py_release_former(self);
    }
    ga_py_drop(self->array);
    if (self->loan != NULL) {
        ga_py_end_loan(self->loan);
    }
    Py_XDECREF(self->original);
    Py_XDECREF(self->base);
    type->tp_free(object);
    Py_DECREF(type);
    ga_py_settle_ended_loans();
}

#define GETTER(name, expression)                                                                   \
    static PyObject *get_##name(PyObject *self, void *Py_UNUSED(closure)) {                        \
        const ga_array *array = ga_py_peek(self);                                                  \
        return (expression);                                                                       \
    }

#define COUNTING_GETTER(name, expression)                                                          \
    GETTER(counted_##name, expression)                                                             \
    static PyObject *get_##name(PyObject *self, void *closure) {                                   \
        return ga_py_count(self) < 0 ? NULL : get_counted_##name(self, closure);                   \
    }

static bool is_contiguous(const ga_array *array, bool (*test)(const ga_region *)) {
    ga_region region = ga_array_region(array);
    return test(&region);
}

COUNTING_GETTER(shape, ga_py_integer_tuple(array->ndim, array->shape))
COUNTING_GETTER(strides, ga_py_integer_tuple(array->ndim, array->strides))
GETTER(dtype, Py_NewRef(ga_py_descriptors[array->dtype]))
GETTER(ndim, PyLong_FromLong(array->ndim))
COUNTING_GETTER(size, PyLong_FromLongLong(ga_array_size(array)))
GETTER(itemsize, PyLong_FromLong(ga_itemsize(array->dtype)))
COUNTING_GETTER(nbytes, PyLong_FromLongLong(ga_array_size(array) * ga_itemsize(array->dtype)))
GETTER(device, ga_py_device_object(array->device))
COUNTING_GETTER(is_pending, PyBool_FromLong(ga_is_pending(array)))
COUNTING_GETTER(version, PyLong_FromLongLong(ga_contents_version(array)))
COUNTING_GETTER(c_contiguous, PyBool_FromLong(is_contiguous(array, ga_is_c_contiguous)))
COUNTING_GETTER(f_contiguous, PyBool_FromLong(is_contiguous(array, ga_is_fortran_contiguous)))

static PyGetSetDef own_properties[] = {
    {"shape", get_shape, ga_py_set_layout, "The extent of each axis.", "shape"},
    {"strides", get_strides, ga_py_set_layout, "The bytes between neighbours along each axis.",
     "strides"},
    {"dtype", get_dtype, ga_py_set_layout, "The type of the elements, a numpy.dtype.", "dtype"},
    {"ndim", get_ndim, NULL, "The number of axes.", NULL},
    {"size", get_size, NULL, "The number of elements.", NULL},
    {"itemsize", get_itemsize, NULL, "The bytes of one element.", NULL},
    {"nbytes", get_nbytes, NULL, "The bytes of all elements.", NULL},
    {"device", get_device, NULL, "The Device that holds the array.", NULL},
    {"__class__", ga_py_get_class, ga_py_set_class, NULL, NULL},
    {"__array_interface__", ga_py_get_interface, NULL, "NumPy's description of the host's memory.",
     NULL},
    {"_is_pending", get_is_pending, NULL, NULL, NULL},
    {"_version", get_version, NULL, NULL, NULL},
    {"_c_contiguous", get_c_contiguous, NULL, NULL, NULL},
    {"_f_contiguous", get_f_contiguous, NULL, NULL, NULL},
    {0},
};

static PyMemberDef members[] = {
    {"base", T_OBJECT, offsetof(ga_py_array, base), READONLY,
     "The array that this is a view of, or None."},
    {"_changes", T_UINT, offsetof(ga_py_array, changes), READONLY, NULL},
    {"_is_scalar", T_BOOL, offsetof(ga_py_array, is_scalar), READONLY, NULL},
    {"_is_weak", T_BOOL, offsetof(ga_py_array, is_weak), 0, NULL},
    {"__weaklistoffset__", T_PYSSIZET, offsetof(ga_py_array, weak_references), READONLY, NULL},
    {0},
};

static PyType_Slot own_slots[] = {
    {Py_tp_doc, "ndarray(shape, dtype=None, buffer=None, offset=0, strides=None, order=None, *, "
                "device=None)\n--\n\n"
                "An array on a device, which behaves like numpy.ndarray.\n\n"
                "Make one with asarray, array, zeros or their like."},
    {Py_tp_new, construct},
    {Py_tp_dealloc, deallocate},
    {Py_tp_traverse, traverse},
    {Py_tp_members, members},
    {Py_tp_getset, own_properties},
    {0},
};

static PyObject *make_type(void) {
    const PyType_Slot *tables[] = {own_slots, ga_py_indexing_slots, ga_py_operator_slots,
                                   ga_py_number_slots, ga_py_buffer_slots};
    /* Slots have numbers below this, and each appears once. */
    PyType_Slot slots[128] = {0};
    int count = 0;
    for (size_t i = 0; i < Py_ARRAY_LENGTH(tables); i++) {
        for (const PyType_Slot *slot = tables[i]; slot->slot != 0; slot++) {
            slots[count++] = *slot;
        }
    }
    /* Whether `match` sees a sequence depends on NumPy's version. */
    unsigned flags =
        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | (PyArray_Type.tp_flags & Py_TPFLAGS_SEQUENCE);
    PyType_Spec specification = {"gpuarr.ndarray", sizeof(ga_py_array), 0, flags, slots};
    return PyType_FromSpec(&specification);
}

/* Takes over `descriptor`, which may be NULL after a failure. */
static int add_attribute(const char *name, PyObject *descriptor) {
    if (descriptor == NULL) {
        return -1;
    }
    int status = PyObject_SetAttrString((PyObject *)ga_py_array_type, name, descriptor);
    Py_DECREF(descriptor);
    return status;
}

static int add_methods(PyMethodDef *table) {
    for (PyMethodDef *method = table; method->ml_name != NULL; method++) {
        if (add_attribute(method->ml_name, PyDescr_NewMethod(ga_py_array_type, method)) < 0) {
            return -1;
        }
    }
    return 0;
}

static int add_properties(PyGetSetDef *table) {
    for (PyGetSetDef *property = table; property->name != NULL; property++) {
        if (add_attribute(property->name, PyDescr_NewGetSet(ga_py_array_type, property)) < 0) {
            return -1;
        }
    }
    return 0;
}

int ga_py_init_array(void) {
    ga_py_array_type = (PyTypeObject *)make_type();
    if (ga_py_array_type == NULL) {
        return -1;
    }
    PyMethodDef *tables[] = {ga_py_shape_methods,     ga_py_copy_methods,   ga_py_ufunc_methods,
                             ga_py_reduction_methods, ga_py_upload_methods, ga_py_download_methods,
                             ga_py_overlap_methods,   ga_py_alias_methods,  ga_py_number_methods,
                             ga_py_origin_methods,    ga_py_handle_methods};
    for (size_t i = 0; i < Py_ARRAY_LENGTH(tables); i++) {
        if (add_methods(tables[i]) < 0) {
            return -1;
        }
    }
    return add_properties(ga_py_shape_properties) < 0 ? -1
                                                      : add_properties(ga_py_origin_properties);
}
