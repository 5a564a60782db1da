/* The buffer protocol. Device memory has no host address, so every export is a host copy.
 *
 * Each copy is a NumPy array, which fills in the request. A read request is handed over to its
 * snapshot altogether. Writable requests share a mirror, and the last release writes it back. */
#include "python/binding.h"

/* A write-back that lacks device memory goes on in smaller pieces, down to this size. */
#define SMALLEST_PIECE_BYTES 4096

/* numpy.ndarray(buffer=x) releases its buffer at once, yet keeps the pointer and x. Later writes
 * would be lost, so its request for a writable one is refused, and it then asks with these flags.
 */
#define NUMPY_FALLBACK_FLAGS PyBUF_ANY_CONTIGUOUS

/* The host memory that must live as long as an array. */
struct ga_py_mirror {
    ga_array *array;     /* our own handle on it */
    PyObject *memory;    /* owns the bytes of the writable copy */
    PyArrayObject *copy; /* those bytes, in the order of axes that the open exports have */
    PyObject *snapshots; /* a list of those given out for NUMPY_FALLBACK_FLAGS */
    Py_ssize_t exports;
    bool lent; /* the copy has the array's true values: it is exported, or not yet written back */
    bool busy; /* a transfer is under way, during which other threads and signal handlers run */
};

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

static struct ga_py_mirror *mirror_of(ga_py_array *self) {
    if (self->mirror != NULL) {
        return self->mirror;
    }
    ga_region region = ga_array_region(self->array);
    ga_array *handle = NULL;
    if (GA_CALL(ga_view(self->array, self->array->dtype, &region, &handle)) < 0) {
        return NULL;
    }
    /* Another thread may have made one during that call. */
    if (self->mirror == NULL) {
        self->mirror = ga_allocate(sizeof *self->mirror);
        if (self->mirror != NULL) {
            *self->mirror = (struct ga_py_mirror){.array = handle};
            return self->mirror;
        }
        ga_py_raise();
    }
    ga_array_release(handle);
    return self->mirror;
}

/* ---- Writing back ---- */

/* The storage is open to other threads only while the assignment itself runs. */
static int write_piece(const ga_array *array, const ga_region *piece, const char *host,
                       const int64_t *host_strides) {
    ga_blueprint blueprint = {array->device, array->dtype, piece->ndim, piece->shape, host_strides};
    ga_array *values = NULL;
    ga_array *view = NULL;
    int status = GA_CALL(ga_upload(&blueprint, host, &values));
    if (status == 0) {
        ga_set_lent_to_host(array, false);
        ga_operand source = {.array = values, .dtype = array->dtype};
        status = GA_CALL(ga_view(array, array->dtype, piece, &view));
        if (status == 0) {
            status = GA_CALL(ga_assign(view, &source));
        }
        ga_set_lent_to_host(array, true);
    }
    ga_array_release(view);
    ga_array_release(values);
    return status;
}

/* Cuts along the copy's slowest axis, so that both halves are dense on the host. */
static int write_in_pieces(const ga_array *array, ga_region piece, const char *host,
                           const int64_t *host_strides) {
    if (write_piece(array, &piece, host, host_strides) == 0) {
        return 0;
    }
    if (!PyErr_ExceptionMatches(PyExc_MemoryError) ||
        ga_shape_size(piece.ndim, piece.shape) * piece.itemsize <= SMALLEST_PIECE_BYTES) {
        return -1;
    }
    PyErr_Clear();
    int64_t shape[GA_MAX_DIMS] = {0};
    int slowest = 0;
    for (int axis = 0; axis < piece.ndim; axis++) {
        shape[axis] = piece.shape[axis];
        if (shape[slowest] == 1 ||
            (shape[axis] > 1 && host_strides[axis] > host_strides[slowest])) {
            slowest = axis;
        }
    }
    int64_t extent = shape[slowest];
    int64_t half = extent / 2;
    piece.shape = shape;
    shape[slowest] = half;
    if (write_in_pieces(array, piece, host, host_strides) < 0) {
        return -1;
    }
    shape[slowest] = extent - half;
    piece.offset += half * piece.strides[slowest];
    return write_in_pieces(array, piece, host + half * host_strides[slowest], host_strides);
}

/* On failure the storage stays lent: the data is still in the copy, and nothing reads old values.
 */
static int write_back(struct ga_py_mirror *mirror) {
    mirror->busy = true;
    int status = write_in_pieces(mirror->array, ga_array_region(mirror->array),
                                 PyArray_DATA(mirror->copy), PyArray_STRIDES(mirror->copy));
    mirror->busy = false;
    if (status == 0) {
        mirror->lent = false;
        ga_set_lent_to_host(mirror->array, false);
    }
    return status;
}

/* For callers that cannot raise. Ctrl-C is put off until the data is safe. */
static void write_back_or_report(struct ga_py_mirror *mirror, const char *consequence) {
    ga_py_error outer = ga_py_save_error();
    int status = write_back(mirror);
    bool interrupted = status < 0 && PyErr_ExceptionMatches(PyExc_KeyboardInterrupt);
    if (interrupted) {
        PyErr_Clear();
        status = write_back(mirror);
    }
    if (status < 0) {
        ga_py_error cause = ga_py_save_error();
        PyErr_NormalizeException(&cause.type, &cause.value, &cause.traceback);
        PyErr_Format(PyExc_BufferError, "a writable buffer was not written back to %s (%R). %s",
                     mirror->array->device->label, cause.value, consequence);
        drop_error(&cause);
        PyErr_WriteUnraisable(NULL);
    }
    if (interrupted) {
        PyErr_SetInterrupt();
    }
    ga_py_restore_error(outer);
}

/* Only writable exports come here. */
static void release_buffer(PyObject *self, Py_buffer *view) {
    (void)view;
    struct ga_py_mirror *mirror = ((ga_py_array *)self)->mirror;
    if (--mirror->exports == 0) {
        write_back_or_report(mirror, "The data is kept on the host, and the array cannot be used "
                                     "until memoryview(array) has tried again with success");
    }
}

void ga_py_free_mirror(struct ga_py_mirror *mirror) {
    if (mirror == NULL) {
        return;
    }
    if (mirror->lent) {
        write_back_or_report(mirror, "The array is gone, so what was written is lost");
    }
    if (mirror->lent) {
        ga_set_lent_to_host(mirror->array, false);
    }
    ga_array_release(mirror->array);
    Py_XDECREF(mirror->copy);
    Py_XDECREF(mirror->memory);
    Py_XDECREF(mirror->snapshots);
    free(mirror);
}

/* ---- Writable requests ---- */

/* Fills the copy, in this order of axes and always at the same address. */
static int refresh_copy(struct ga_py_mirror *mirror, NPY_ORDER order) {
    const ga_array *array = mirror->array;
    ga_region region = ga_array_region(array);
    if (mirror->memory == NULL) {
        npy_intp bytes = ga_array_size(array) * region.itemsize;
        mirror->memory = PyArray_SimpleNew(1, &bytes, NPY_UINT8);
        if (mirror->memory == NULL) {
            return -1;
        }
    }
    int64_t strides[GA_MAX_DIMS];
    ga_py_copy_strides(&region, order, region.itemsize, strides);
    void *data = PyArray_DATA((PyArrayObject *)mirror->memory);
    PyArray_Descr *dtype = ga_py_descriptors[array->dtype];
    Py_INCREF(dtype);
    Py_XSETREF(mirror->copy, (PyArrayObject *)PyArray_NewFromDescr(
                                 &PyArray_Type, dtype, region.ndim, region.shape, strides, data,
                                 NPY_ARRAY_WRITEABLE, NULL));
    return mirror->copy == NULL ? -1 : GA_CALL(ga_download(array, data, strides));
}

static bool suits(PyArrayObject *copy, NPY_ORDER order) {
    return order == NPY_KEEPORDER || (order != NPY_FORTRANORDER && PyArray_IS_C_CONTIGUOUS(copy)) ||
           (order != NPY_CORDER && PyArray_IS_F_CONTIGUOUS(copy));
}

static int export_mirror(ga_py_array *self, Py_buffer *view, int flags) {
    if (flags == (NUMPY_FALLBACK_FLAGS | PyBUF_WRITABLE)) {
        PyErr_SetString(PyExc_BufferError, "a device array has no lasting writable buffer");
        return -1;
    }
    if (!ga_py_is_writeable((PyObject *)self)) {
        PyErr_Format(PyExc_BufferError, "a writable buffer was requested of a %s",
                     self->is_scalar ? "scalar" : "read-only array");
        return -1;
    }
    struct ga_py_mirror *mirror = mirror_of(self);
    if (mirror == NULL) {
        return -1;
    }
    if (mirror->busy) {
        PyErr_SetString(PyExc_BufferError, "the array's writable buffer is being transferred");
        return -1;
    }
    if (!mirror->lent) {
        mirror->busy = true;
        int status = refresh_copy(mirror, order_for(flags));
        mirror->busy = false;
        if (status < 0) {
            return -1;
        }
    }
    if (!suits(mirror->copy, order_for(flags))) {
        PyErr_SetString(PyExc_BufferError,
                        "the array already has a writable buffer, with another order of axes");
        return -1;
    }
    if (PyObject_GetBuffer((PyObject *)mirror->copy, view, flags) < 0) {
        return -1;
    }
    /* NumPy keeps the shape and format for as long as the copy, and needs no release. */
    Py_SETREF(view->obj, Py_NewRef(self));
    mirror->exports++;
    if (!mirror->lent) {
        mirror->lent = true;
        ga_set_lent_to_host(mirror->array, true);
    }
    return 0;
}

/* ---- Read requests ---- */

/* Trades a snapshot for one that lives as long as the array, reusing one that nothing exports. */
static PyObject *make_lasting(ga_py_array *self, PyObject *snapshot) {
    struct ga_py_mirror *mirror = mirror_of(self);
    if (mirror != NULL && mirror->snapshots == NULL) {
        mirror->snapshots = PyList_New(0);
    }
    if (mirror == NULL || mirror->snapshots == NULL) {
        return NULL;
    }
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(mirror->snapshots); i++) {
        PyArrayObject *kept = (PyArrayObject *)PyList_GET_ITEM(mirror->snapshots, i);
        if (Py_REFCNT(kept) == 1) {
            memcpy(PyArray_DATA(kept), PyArray_DATA((PyArrayObject *)snapshot),
                   (size_t)PyArray_NBYTES(kept));
            return Py_NewRef(kept);
        }
    }
    return PyList_Append(mirror->snapshots, snapshot) < 0 ? NULL : Py_NewRef(snapshot);
}

static int export_snapshot(ga_py_array *self, Py_buffer *view, int flags) {
    NPY_ORDER order = order_for(flags);
    PyObject *snapshot = order == NPY_KEEPORDER ? ga_py_snapshot((PyObject *)self)
                                                : ga_py_download_in_order((PyObject *)self, order);
    if (snapshot != NULL && flags == NUMPY_FALLBACK_FLAGS) {
        Py_SETREF(snapshot, make_lasting(self, snapshot));
    }
    if (snapshot == NULL) {
        return -1;
    }
    PyArray_CLEARFLAGS((PyArrayObject *)snapshot, NPY_ARRAY_WRITEABLE);
    int status = PyObject_GetBuffer(snapshot, view, flags);
    if (status == 0 && order == NPY_KEEPORDER && view->strides != NULL && view->len > 0) {
        /* NumPy would tidy those of axes with one element. */
        view->strides = PyArray_STRIDES((PyArrayObject *)snapshot);
    }
    Py_DECREF(snapshot);
    return status;
}

/* ---- Interrupts that NumPy swallows ---- */

/* The instruction of Python code that is using an array. The pointers are only compared. */
typedef struct {
    const void *array;
    const void *frame;
    int instruction;
} call_site;

static ga_py_error swallowed;
static call_site swallowed_at;

static call_site current_site(PyObject *self) {
    PyFrameObject *frame = PyEval_GetFrame();
    return (call_site){self, frame, frame == NULL ? 0 : PyFrame_GetLasti(frame)};
}

/* Our own errors recur by themselves, as long as their cause lasts. */
static void remember_interrupt(PyObject *self) {
    if (PyErr_ExceptionMatches(PyExc_MemoryError) || PyErr_ExceptionMatches(PyExc_BufferError) ||
        PyErr_ExceptionMatches(ga_py_device_error)) {
        return;
    }
    ga_py_error error = ga_py_save_error();
    drop_error(&swallowed);
    swallowed_at = current_site(self);
    swallowed =
        (ga_py_error){Py_XNewRef(error.type), Py_XNewRef(error.value), Py_XNewRef(error.traceback)};
    ga_py_restore_error(error);
}

int ga_py_raise_swallowed(PyObject *self) {
    if (swallowed.type == NULL) {
        return 0;
    }
    call_site site = current_site(self);
    if (site.array != swallowed_at.array || site.frame != swallowed_at.frame ||
        site.instruction != swallowed_at.instruction) {
        drop_error(&swallowed);
        return 0;
    }
    ga_py_restore_error(swallowed);
    swallowed = (ga_py_error){NULL, NULL, NULL};
    return -1;
}

static int get_buffer(PyObject *object, Py_buffer *view, int flags) {
    ga_py_array *self = (ga_py_array *)object;
    view->obj = NULL;
    drop_error(&swallowed);
    struct ga_py_mirror *mirror = self->mirror;
    bool is_unsaved = mirror != NULL && mirror->lent && mirror->exports == 0 && !mirror->busy;
    int status = is_unsaved ? write_back(mirror) : 0;
    if (status == 0 && !asks_for(flags, PyBUF_FORMAT)) {
        status = ga_py_check_byte_order(object);
    }
    if (status == 0) {
        status = ga_py_report_download(object);
    }
    if (status == 0) {
        status = asks_for(flags, PyBUF_WRITABLE) ? export_mirror(self, view, flags)
                                                 : export_snapshot(self, view, flags);
    }
    if (status < 0) {
        remember_interrupt(object);
    }
    return status;
}

PyType_Slot ga_py_buffer_slots[] = {
    {Py_bf_getbuffer, get_buffer},
    {Py_bf_releasebuffer, release_buffer},
    {0, NULL},
};
