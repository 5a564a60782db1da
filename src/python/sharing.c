/* What the package needs to share memory with other libraries: arrays on theirs, and streams. */
#include "python/binding.h"

#include "cuda/cuda.h"

static PyObject *adopt_described(PyObject *owner, int64_t address, const ga_blueprint *blueprint) {
    int itemsize = ga_itemsize(blueprint->dtype);
    ga_region region = {blueprint->ndim, itemsize, 0, blueprint->shape, blueprint->strides};
    if (GA_CALL(ga_check_shape(region.ndim, region.shape, itemsize)) < 0) {
        return NULL;
    }
    ga_py_loan *loan = ga_py_borrow(owner, blueprint->device, ga_distinct_size(&region) * itemsize);
    if (loan == NULL) {
        return NULL;
    }
    ga_array *array = NULL;
    ga_owner lender = {ga_py_give_back, loan};
    if (GA_CALL(ga_adopt(blueprint, address, lender, &array)) < 0) {
        ga_py_end_loan(loan);
        return NULL;
    }
    return ga_py_wrap(array);
}

static PyObject *adopt(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *owner = NULL;
    long long address = 0;
    PyObject *given[4];
    int writeable = 0;
    ga_blueprint blueprint = {0};
    ga_shape shape;
    ga_shape strides;
    if (!PyArg_ParseTuple(args, "OLOOOOp:adopt", &owner, &address, &given[0], &given[1], &given[2],
                          &given[3], &writeable) ||
        ga_py_parse_dtype(given[0], &blueprint.dtype) < 0 ||
        ga_py_parse_shape(given[1], &shape) < 0 || ga_py_parse_shape(given[2], &strides) < 0) {
        return NULL;
    }
    if (strides.ndim != shape.ndim) {
        return PyErr_Format(PyExc_ValueError, "strides %R do not fit shape %R", given[2], given[1]);
    }
    blueprint.device = ga_py_parse_device(given[3]);
    blueprint.ndim = shape.ndim;
    blueprint.shape = shape.extents;
    blueprint.strides = strides.extents;
    PyObject *array = blueprint.device == NULL ? NULL : adopt_described(owner, address, &blueprint);
    if (array != NULL) {
        ((ga_py_array *)array)->writeable = writeable;
    }
    return array;
}

/* The loan's owner is a view with no base, which would keep the array, and so the loan, alive. */
static PyObject *lend_to_any_stream(PyObject *Py_UNUSED(module), PyObject *args) {
    ga_py_array *self = NULL;
    if (!PyArg_ParseTuple(args, "O!:lend_to_any_stream", ga_py_array_type, &self)) {
        return NULL;
    }
    ga_region region = ga_array_region(ga_py_unwrap((PyObject *)self));
    ga_array *view = NULL;
    if (GA_CALL(ga_view(self->array, self->array->dtype, &region, &view)) < 0) {
        return NULL;
    }
    PyObject *keeper = ga_py_wrap(view);
    if (keeper == NULL) {
        return NULL;
    }
    if (self->loan == NULL) {
        self->loan = ga_py_lend(keeper, view->device);
    }
    Py_DECREF(keeper);
    return self->loan == NULL ? NULL : Py_NewRef(Py_None);
}

static ga_device *parse_gpu(PyObject *object) {
    ga_device *device = ga_py_parse_device(object);
    if (device != NULL && !ga_is_cuda(device)) {
        PyErr_Format(PyExc_ValueError, "%s has no streams", device->label);
        return NULL;
    }
    return device;
}

static PyObject *cuda_stream(PyObject *Py_UNUSED(module), PyObject *object) {
    ga_device *device = parse_gpu(object);
    uintptr_t stream = 0;
    if (device == NULL || GA_CALL(ga_cuda_share_stream(device, &stream)) < 0) {
        return NULL;
    }
    return PyLong_FromSize_t(stream);
}

static PyObject *order_streams(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *object = NULL;
    unsigned long long earlier = 0;
    unsigned long long later = 0;
    if (!PyArg_ParseTuple(args, "OKK:order_streams", &object, &earlier, &later)) {
        return NULL;
    }
    ga_device *device = parse_gpu(object);
    if (device == NULL || GA_CALL(ga_cuda_order_streams(device, earlier, later)) < 0) {
        return NULL;
    }
    Py_RETURN_NONE;
}

static PyObject *locate_pointer(PyObject *Py_UNUSED(module), PyObject *args) {
    long long address = 0;
    int index = -1;
    if (!PyArg_ParseTuple(args, "L:locate_pointer", &address) ||
        GA_CALL(ga_cuda_locate(address, &index)) < 0) {
        return NULL;
    }
    return index < 0 ? Py_NewRef(Py_None) : PyLong_FromLong(index);
}

PyMethodDef ga_py_sharing_functions[] = {
    {"adopt", adopt, METH_VARARGS, "Make an array on aligned memory that an object owns."},
    {"lend_to_any_stream", lend_to_any_stream, METH_VARARGS,
     "Keep a GPU array's memory, after its end, until all work on the GPU is done."},
    {"cuda_stream", cuda_stream, METH_O, "Return a GPU's stream, for sharing memory."},
    {"order_streams", order_streams, METH_VARARGS, "Make the later stream wait for the earlier."},
    {"locate_pointer", locate_pointer, METH_VARARGS, "Return the index of an address's GPU."},
    {NULL, NULL, 0, NULL},
};
