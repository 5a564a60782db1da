/* The type behind RawKernel and ElementwiseKernel: a source, which a call compiles and launches. */
#include "python/kernel_arguments.h"

#include "core/capture.h"
#include "cuda/cuda.h"

#define REMEMBERED_DEVICES 16

typedef struct {
    PyObject_HEAD
    PyObject *texts; /* the constructor's arguments, from which `source` borrows */
    ga_user_source source;
    ga_user_kernel *loaded[REMEMBERED_DEVICES];
} kernel_object;

static int read_options(PyObject *options, ga_user_source *source) {
    if (PyTuple_GET_SIZE(options) > GA_USER_MAX_OPTIONS) {
        PyErr_Format(PyExc_ValueError, "a kernel takes at most %d options", GA_USER_MAX_OPTIONS);
        return -1;
    }
    source->option_count = (int)PyTuple_GET_SIZE(options);
    for (int index = 0; index < source->option_count; index++) {
        if (!PyArg_Parse(PyTuple_GET_ITEM(options, index), "s", &source->options[index])) {
            return -1;
        }
    }
    return 0;
}

static int initialize(PyObject *object, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    kernel_object *self = (kernel_object *)object;
    ga_user_source *source = &self->source;
    PyObject *options = NULL;
    int is_elementwise = 0;
    int reads_files = 0;
    if (self->texts != NULL) {
        PyErr_SetString(PyExc_TypeError, "a kernel's source cannot be changed");
        return -1;
    }
    if (!PyArg_ParseTuple(args, "sssO!pp", &source->source, &source->expression, &source->label,
                          &PyTuple_Type, &options, &is_elementwise, &reads_files) ||
        read_options(options, source) < 0) {
        return -1;
    }
    source->is_elementwise = is_elementwise;
    source->reads_files = reads_files;
    self->texts = Py_NewRef(args);
    return 0;
}

static void deallocate(PyObject *self) {
    Py_XDECREF(((kernel_object *)self)->texts);
    Py_TYPE(self)->tp_free(self);
}

/* NULL with an exception set, as for a NULL device. */
static ga_user_kernel *load(kernel_object *self, ga_device *device) {
    if (device == NULL) {
        return NULL;
    }
    int slot = 0;
    for (; slot < REMEMBERED_DEVICES && self->loaded[slot] != NULL; slot++) {
        if (self->loaded[slot]->device == device) {
            return self->loaded[slot];
        }
    }
    if (self->texts == NULL) {
        PyErr_SetString(PyExc_TypeError, "the kernel has no source: its __init__ was not called");
        return NULL;
    }
    if (!ga_is_cuda(device)) {
        PyErr_Format(ga_py_device_error, "the CUDA kernel %s needs a GPU, but the device is %s",
                     self->source.label, device->label);
        return NULL;
    }
    ga_user_kernel *kernel = NULL;
    if (GA_CALL(ga_user_load(device, &self->source, &kernel)) < 0) {
        return NULL;
    }
    self->loaded[slot % REMEMBERED_DEVICES] = kernel;
    return kernel;
}

static ga_device *device_of(PyObject *arguments) {
    for (Py_ssize_t index = 0; index < PyTuple_GET_SIZE(arguments); index++) {
        if (ga_py_is_array(PyTuple_GET_ITEM(arguments, index))) {
            return ga_py_unwrap(PyTuple_GET_ITEM(arguments, index))->device;
        }
    }
    return ga_py_parse_device(NULL);
}

static int read_extents(PyObject *object, const char *what, int64_t *extents) {
    ga_shape shape;
    if (ga_py_parse_shape(object, &shape) < 0) {
        return -1;
    }
    if (shape.ndim < 1 || shape.ndim > 3) {
        PyErr_Format(PyExc_ValueError, "the %s must have 1 to 3 extents, not %R", what, object);
        return -1;
    }
    for (int axis = 0; axis < 3; axis++) {
        extents[axis] = axis < shape.ndim ? shape.extents[axis] : 1;
    }
    return 0;
}

static int read_bytes(PyObject *object, const char *what, int64_t *bytes) {
    if (!PyIndex_Check(object)) {
        PyErr_Format(PyExc_TypeError, "%s must be an integer number of bytes, not %s", what,
                     Py_TYPE(object)->tp_name);
        return -1;
    }
    *bytes = PyNumber_AsSsize_t(object, NULL); /* a huge one is clipped, and then refused */
    return *bytes == -1 && PyErr_Occurred() ? -1 : 0;
}

static int read_shared_bytes(PyObject *shared_memory, PyObject *shared_mem, int64_t *bytes) {
    *bytes = 0;
    if (shared_memory != NULL && shared_mem != NULL) {
        PyErr_SetString(PyExc_TypeError, "pass shared_mem or shared_memory, not both");
        return -1;
    }
    if (shared_mem != NULL) {
        return read_bytes(shared_mem, "shared_mem", bytes);
    }
    return shared_memory == NULL ? 0 : read_bytes(shared_memory, "shared_memory", bytes);
}

/* Tells the package which parameters of the task just recorded each replay must set. */
static int note_launch(const ga_user_kernel *kernel, PyObject *arguments) {
    char sizes[GA_USER_MAX_PARAMETERS] = {0};
    for (int index = 0; index < kernel->parameter_count; index++) {
        const ga_user_parameter *parameter = &kernel->parameters[index];
        if (parameter->access == GA_BY_VALUE &&
            ga_py_is_array(PyTuple_GET_ITEM(arguments, index))) {
            sizes[index] = (char)parameter->bytes;
        }
    }
    int task = ga_recording_order(ga_own_recording())->tasks.count - 1;
    PyObject *outcome = ga_py_call_hook("note_launch", "(isOy#)", task, kernel->label, arguments,
                                        sizes, (Py_ssize_t)kernel->parameter_count);
    Py_XDECREF(outcome);
    return outcome == NULL ? -1 : 0;
}

static int launch(ga_py_kernel_call *bound, PyObject *arguments) {
    if (ga_py_bind_arguments(bound, arguments) < 0 ||
        GA_CALL(ga_user_run(&bound->call, &bound->launch)) < 0) {
        return -1;
    }
    return bound->takes_float_arguments ? note_launch(bound->launch.kernel, arguments) : 0;
}

static int run(kernel_object *self, ga_py_kernel_call *bound, PyObject *given) {
    bound->takes_any_strides = self->source.is_elementwise;
    const ga_user_kernel *kernel = bound->launch.kernel = load(self, device_of(given));
    PyObject *arguments = kernel == NULL ? NULL : ga_py_upload_results(kernel, given);
    int status = arguments == NULL ? -1 : launch(bound, arguments);
    Py_XDECREF(arguments);
    return status;
}

static PyObject *call(PyObject *self, PyObject *args, PyObject *keywords) {
    static char *names[] = {"grid", "block", "args", "shared_memory", "shared_mem", NULL};
    PyObject *grid = NULL;
    PyObject *block = NULL;
    PyObject *sequence = NULL;
    PyObject *shared_memory = NULL;
    PyObject *shared_mem = NULL;
    ga_py_kernel_call bound;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "OOO|O$O:kernel", names, &grid, &block,
                                     &sequence, &shared_memory, &shared_mem) ||
        read_shared_bytes(shared_memory, shared_mem, &bound.launch.shared_bytes) < 0 ||
        read_extents(grid, "grid", bound.launch.grid) < 0 ||
        read_extents(block, "block", bound.launch.block) < 0) {
        return NULL;
    }
    if (!PyTuple_Check(sequence) && !PyList_Check(sequence)) {
        return PyErr_Format(PyExc_TypeError, "args must be a tuple or a list, not %s",
                            Py_TYPE(sequence)->tp_name);
    }
    PyObject *arguments = PySequence_Tuple(sequence);
    int status = arguments == NULL ? -1 : run((kernel_object *)self, &bound, arguments);
    Py_XDECREF(arguments);
    return status < 0 ? NULL : Py_NewRef(Py_None);
}

static PyObject *load_on(PyObject *self, PyObject *device) {
    return load((kernel_object *)self, ga_py_parse_device(device)) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *allow_shared(PyObject *self, PyObject *size) {
    int64_t bytes = 0;
    if (read_bytes(size, "max_dynamic_shared_size_bytes", &bytes) < 0) {
        return NULL;
    }
    ga_user_kernel *kernel = load((kernel_object *)self, ga_py_parse_device(NULL));
    if (kernel == NULL || GA_CALL(ga_user_allow_shared(kernel, bytes)) < 0) {
        return NULL;
    }
    return PyLong_FromLongLong(bytes);
}

static PyObject *default_shared(PyObject *self, PyObject *Py_UNUSED(ignored)) {
    const ga_user_kernel *kernel = load((kernel_object *)self, ga_py_parse_device(NULL));
    return kernel == NULL
               ? NULL
               : PyLong_FromLong(GA_USER_DEFAULT_SHARED_BYTES - kernel->static_shared_bytes);
}

static PyMethodDef methods[] = {
    {"_load", load_on, METH_O, "_load($self, device, /)\n--\n\nCompiles it for a device now."},
    {"_allow_shared", allow_shared, METH_O,
     "_allow_shared($self, size, /)\n--\n\nChecks and returns a size of dynamic shared memory."},
    {"_default_shared", default_shared, METH_NOARGS,
     "_default_shared($self, /)\n--\n\nThe dynamic shared memory that it has unasked."},
    {0},
};

static PyTypeObject kernel_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "gpuarr._core.Kernel",
    .tp_doc = "CUDA source that a call compiles and launches.",
    .tp_basicsize = sizeof(kernel_object),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_new = PyType_GenericNew,
    .tp_init = initialize,
    .tp_dealloc = deallocate,
    .tp_call = call,
    .tp_methods = methods,
};

int ga_py_init_kernels(PyObject *module) {
    return PyModule_AddType(module, &kernel_type);
}
