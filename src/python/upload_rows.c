/* upload_rows: fills a block on a GPU from a host array or a file, while its kernels run. */
#include "python/binding.h"

#include <errno.h>

static int describe_source(PyObject *source, const ga_array *block, ga_host_rows *rows) {
    int itemsize = ga_itemsize(block->dtype);
    rows->row_bytes = block->shape[1] * itemsize;
    if (PyTuple_Check(source)) {
        return PyArg_ParseTuple(source, "ill", &rows->descriptor, &rows->position, &rows->pitch)
                   ? 0
                   : -1;
    }
    PyArrayObject *host = (PyArrayObject *)source;
    if (!PyArray_Check(source) || PyArray_NDIM(host) != 2 ||
        !ga_same_values(2, block->shape, PyArray_DIMS(host)) ||
        !PyArray_EquivTypes(PyArray_DESCR(host), ga_py_descriptors[block->dtype]) ||
        (block->shape[1] > 1 && PyArray_STRIDE(host, 1) != itemsize)) {
        PyErr_SetString(PyExc_ValueError, "upload_rows: the source must have the block's shape and "
                                          "dtype, and contiguous rows");
        return -1;
    }
    rows->memory = PyArray_DATA(host);
    rows->pitch = PyArray_STRIDE(host, 0);
    return 0;
}

static PyObject *upload_rows(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *object = NULL;
    PyObject *source = NULL;
    if (!PyArg_ParseTuple(args, "O!O:upload_rows", ga_py_array_type, &object, &source)) {
        return NULL;
    }
    const ga_array *block = ga_py_unwrap(object);
    if (block->device->backend->upload_rows == NULL || block->ndim != 2 ||
        ga_array_size(block) == 0 || !ga_py_is_in_order(block, NPY_CORDER)) {
        return PyErr_Format(PyExc_ValueError,
                            "upload_rows: the block must be a C-contiguous matrix on a GPU");
    }
    ga_host_rows rows = {0};
    if (describe_source(source, block, &rows) < 0 || GA_CALL(ga_upload_rows(block, &rows)) < 0) {
        return NULL;
    }
    if (rows.error != 0) {
        errno = rows.error;
        return PyErr_SetFromErrno(PyExc_OSError);
    }
    Py_RETURN_NONE;
}

PyMethodDef ga_py_row_functions[] = {
    {"upload_rows", upload_rows, METH_VARARGS,
     "upload_rows(block, source): fill a matrix on a GPU from a NumPy array or from\n"
     "(descriptor, position, pitch), without waiting for queued work. The caller must have\n"
     "waited for the device since the block was allocated, and not have used it."},
    {NULL, NULL, 0, NULL},
};
