/* NumPy arrays in page-locked memory, and what copies that go on after their call ask of them. */
#include "python/binding.h"

#include "cuda/cuda.h"

#define CAPSULE_NAME "gpuarr.pinned_memory"

int ga_py_parse_blocking(PyObject *blocking, bool *may_go_on) {
    if (blocking != NULL && !PyBool_Check(blocking) && !PyArray_IsScalar(blocking, Bool)) {
        PyErr_Format(PyExc_TypeError, "blocking must be True or False, not %R", blocking);
        return -1;
    }
    *may_go_on = blocking != NULL && PyObject_Not(blocking) == 1;
    return 0;
}

bool ga_py_can_fly(PyArrayObject *host, const ga_device *device) {
    return ga_is_cuda(device) && ga_is_pinned(PyArray_DATA(host), PyArray_NBYTES(host));
}

static bool has_flights(void) {
    bool has_any = false;
    for (int id = 0; id < ga_device_count; id++) {
        has_any |= ga_devices[id]->flight_count > 0;
    }
    return has_any;
}

int ga_py_await_flights(PyArrayObject *host, bool is_write) {
    if (!has_flights() || PyArray_SIZE(host) == 0) {
        return 0;
    }
    ga_region region = ga_py_host_region(host);
    int64_t low = 0;
    int64_t high = 0;
    ga_region_bounds(&region, &low, &high);
    return GA_CALL(ga_cuda_await_host_memory(PyArray_BYTES(host) + low, high - low, is_write));
}

static void release_block(PyObject *capsule) {
    ga_release_pinned(PyCapsule_GetPointer(capsule, CAPSULE_NAME));
}

/* Takes over the block, even on failure. */
static PyObject *wrap_block(ga_pinned_block *block, npy_intp bytes) {
    PyObject *owner = PyCapsule_New(block, CAPSULE_NAME, release_block);
    if (owner == NULL) {
        ga_release_pinned(block);
        return NULL;
    }
    PyObject *array = PyArray_SimpleNewFromData(1, &bytes, NPY_UINT8, ga_pinned_memory(block));
    if (array == NULL) {
        Py_DECREF(owner);
    } else if (PyArray_SetBaseObject((PyArrayObject *)array, owner) < 0) {
        Py_CLEAR(array);
    }
    return array;
}

static PyObject *pinned_bytes(PyObject *Py_UNUSED(module), PyObject *count) {
    npy_intp bytes = PyNumber_AsSsize_t(count, PyExc_ValueError);
    ga_device *device = bytes == -1 && PyErr_Occurred() ? NULL : ga_py_parse_device(NULL);
    if (device == NULL) {
        return NULL;
    }
    if (bytes <= 0 || !ga_is_cuda(device)) {
        return PyArray_SimpleNew(1, &bytes, NPY_UINT8);
    }
    ga_pinned_block *block = NULL;
    return GA_CALL(ga_cuda_allocate_pinned(device, bytes, &block)) < 0 ? NULL
                                                                       : wrap_block(block, bytes);
}

PyMethodDef ga_py_pinned_functions[] = {
    {"pinned_bytes", pinned_bytes, METH_O,
     "pinned_bytes($module, count, /)\n--\n\n"
     "A NumPy array of bytes, which are page-locked if the selected device is a GPU."},
    {0},
};
