/* The buffer protocol. Device memory has no host address, so each request is handed over to a NumPy
 * array: a snapshot, or for a writer or a library an alias. */
#include "python/binding.h"

/* numpy.ndarray(buffer=x) releases its buffer at once, yet keeps the pointer and x. Later writes
 * would be lost, so its request for a writable one is refused, and it then asks with these flags.
 */
#define NUMPY_FALLBACK_FLAGS PyBUF_ANY_CONTIGUOUS

static void drop_error(ga_py_error *error) {
    Py_CLEAR(error->type);
    Py_CLEAR(error->value);
    Py_CLEAR(error->traceback);
}

static bool asks_for(int flags, int wanted) {
    return (flags & wanted) == wanted;
}

/* A copy can have any order, so no request for contiguity need be refused. */
static NPY_ORDER order_for(int flags) {
    if (!asks_for(flags, PyBUF_STRIDES) || asks_for(flags, PyBUF_C_CONTIGUOUS)) {
        return NPY_CORDER;
    }
    if (asks_for(flags, PyBUF_F_CONTIGUOUS)) {
        return NPY_FORTRANORDER;
    }
    return asks_for(flags, PyBUF_ANY_CONTIGUOUS) ? NPY_ANYORDER : NPY_KEEPORDER;
}

static PyObject *for_writer(PyObject *self, int flags) {
    if (flags == (NUMPY_FALLBACK_FLAGS | PyBUF_WRITABLE)) {
        return PyErr_Format(PyExc_BufferError, "a device array has no lasting writable buffer");
    }
    if (!ga_py_is_writeable(self)) {
        return PyErr_Format(PyExc_BufferError, "a writable buffer was requested of a %s",
                            ((ga_py_array *)self)->is_scalar ? "scalar" : "read-only array");
    }
    PyObject *alias = NULL;
    NPY_ORDER order = order_for(flags);
    bool is_done = ga_py_is_in_order(ga_py_unwrap(self), order) && ga_py_try_alias(self, &alias);
    return is_done ? alias : ga_py_stand_in(self, order);
}

static bool has_same_layout(PyArrayObject *first, PyArrayObject *second) {
    return PyArray_SAMESHAPE(first, second) && PyArray_EquivArrTypes(first, second) &&
           ga_same_values(PyArray_NDIM(first), PyArray_STRIDES(first), PyArray_STRIDES(second));
}

/* Trades a snapshot for one that lives as long as the array, reusing one that nothing exports. */
static PyObject *make_lasting(ga_py_array *self, PyObject *snapshot) {
    self->snapshots = self->snapshots != NULL ? self->snapshots : PyList_New(0);
    if (self->snapshots == NULL) {
        return NULL;
    }
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(self->snapshots); i++) {
        PyArrayObject *kept = (PyArrayObject *)PyList_GET_ITEM(self->snapshots, i);
        if (Py_REFCNT(kept) == 1 && has_same_layout(kept, (PyArrayObject *)snapshot)) {
            memcpy(PyArray_DATA(kept), PyArray_DATA((PyArrayObject *)snapshot),
                   (size_t)PyArray_NBYTES(kept));
            return Py_NewRef(kept);
        }
    }
    return PyList_Append(self->snapshots, snapshot) < 0 ? NULL : Py_NewRef(snapshot);
}

/* NumPy, memoryview and bytes ask for all that a buffer can be. One who asks for strides and no
 * more is a compiled library, though it has no frame to show that. Numba even writes to what it
 * gets. */
static PyObject *for_reader(PyObject *self, int flags) {
    NPY_ORDER order = order_for(flags);
    if (order == NPY_KEEPORDER) {
        return asks_for(flags, PyBUF_INDIRECT) ? ga_py_export(self) : ga_py_alias(self);
    }
    if (flags != NUMPY_FALLBACK_FLAGS && ga_py_is_in_order(ga_py_unwrap(self), order) &&
        ga_py_is_library_calling()) {
        return ga_py_alias(self);
    }
    PyObject *snapshot = ga_py_download_in_order(self, order);
    if (snapshot != NULL && flags == NUMPY_FALLBACK_FLAGS) {
        Py_SETREF(snapshot, make_lasting((ga_py_array *)self, snapshot));
    }
    if (snapshot != NULL) {
        PyArray_CLEARFLAGS((PyArrayObject *)snapshot, NPY_ARRAY_WRITEABLE);
    }
    return snapshot;
}

static int export(PyObject *self, Py_buffer *view, int flags) {
    PyObject *host = (asks_for(flags, PyBUF_WRITABLE) ? for_writer : for_reader)(self, flags);
    int status = host == NULL ? -1 : PyObject_GetBuffer(host, view, flags);
    if (status == 0 && order_for(flags) == NPY_KEEPORDER && view->len > 0) {
        /* NumPy would tidy those of axes with one element. */
        view->strides = PyArray_STRIDES((PyArrayObject *)host);
    }
    Py_XDECREF(host);
    return status;
}

/* ---- Errors that NumPy swallows ---- */

static ga_py_call_site refused_at;
static ga_py_error swallowed;

/* Our own errors recur by themselves, as long as their cause lasts. */
static void remember_interrupt(void) {
    if (PyErr_ExceptionMatches(PyExc_MemoryError) || PyErr_ExceptionMatches(PyExc_BufferError) ||
        PyErr_ExceptionMatches(ga_py_device_error)) {
        return;
    }
    ga_py_error error = ga_py_save_error();
    drop_error(&swallowed);
    swallowed =
        (ga_py_error){Py_XNewRef(error.type), Py_XNewRef(error.value), Py_XNewRef(error.traceback)};
    ga_py_restore_error(error);
}

int ga_py_raise_swallowed(PyObject *self) {
    if (swallowed.type == NULL) {
        return 0;
    }
    if (!ga_py_is_current_site(refused_at, self)) {
        drop_error(&swallowed);
        return 0;
    }
    ga_py_restore_error(swallowed);
    swallowed = (ga_py_error){NULL, NULL, NULL};
    return -1;
}

/* NumPy asks for this when its request for a buffer has failed. It must go on to __array__. */
PyObject *ga_py_get_interface(PyObject *self, void *Py_UNUSED(closure)) {
    if (ga_py_is_current_site(refused_at, self)) {
        return PyErr_Format(PyExc_AttributeError, "the array cannot be copied to the host");
    }
    return ga_py_call_hook("array_interface", "(O)", self);
}

static int get_buffer(PyObject *object, Py_buffer *view, int flags) {
    view->obj = NULL;
    refused_at.array = NULL;
    drop_error(&swallowed);
    int status = asks_for(flags, PyBUF_FORMAT) ? 0 : ga_py_check_byte_order(object);
    if (status == 0) {
        status = ga_py_report_download(object);
    }
    if (status == 0) {
        status = export(object, view, flags);
    }
    if (status < 0) {
        refused_at = ga_py_current_site(object);
        remember_interrupt();
    }
    return status;
}

/* It is never called. Without it, numpy.frombuffer and others would keep the pointer and the array,
 * and let go of the export that owns the memory. */
static void release_buffer(PyObject *Py_UNUSED(self), Py_buffer *Py_UNUSED(view)) {
}

PyType_Slot ga_py_buffer_slots[] = {
    {Py_bf_getbuffer, get_buffer},
    {Py_bf_releasebuffer, release_buffer},
    {0, NULL},
};
