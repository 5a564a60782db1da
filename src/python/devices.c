/* Devices as the package sees them, by their place in ga_devices. */
#include "python/binding.h"

#include "cpu/cpu.h"
#include "cuda/cuda.h"
#include "cuda/runtime/builds.h"

/* Between looks for Ctrl-C. */
#define PATIENCE_MILLISECONDS 50

static ga_device *device_with_id(PyObject *object) {
    long id = PyLong_AsLong(object);
    if (id == -1 && PyErr_Occurred()) {
        return NULL;
    }
    if (id < 0 || id >= ga_device_count) {
        PyErr_Format(PyExc_ValueError, "no open device has the id %ld", id);
        return NULL;
    }
    return ga_devices[id];
}

/* The package's default, if it has told. Asking it would add a quarter to a small array's cost. */
static ga_device *default_device;

static PyObject *note_default_device(PyObject *Py_UNUSED(module), PyObject *id) {
    default_device = id == Py_None ? NULL : device_with_id(id);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

ga_device *ga_py_parse_device(PyObject *object) {
    if (!ga_py_given(object) && default_device != NULL && ga_py_open_device_blocks == 0) {
        return default_device;
    }
    PyObject *id = ga_py_call_hook("resolve_device", "(O)", object == NULL ? Py_None : object);
    if (id == NULL) {
        return NULL;
    }
    ga_device *device = device_with_id(id);
    Py_DECREF(id);
    return device;
}

PyObject *ga_py_device_object(const ga_device *device) {
    return ga_py_call_hook("device_object", "(i)", device->id);
}

static PyObject *open_cpu(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
    ga_device *device = ga_py_open_cpu();
    return device == NULL ? NULL : PyLong_FromLong(device->id);
}

static PyObject *cuda_count(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
    int count = 0;
    return GA_CALL(ga_cuda_count(&count)) < 0 ? NULL : PyLong_FromLong(count);
}

static PyObject *open_cuda(PyObject *Py_UNUSED(module), PyObject *args) {
    int index = 0;
    ga_device *device = NULL;
    if (!PyArg_ParseTuple(args, "i:open_cuda", &index) || ga_py_prepare_loops() < 0 ||
        GA_CALL(ga_cuda_open(index, &device)) < 0) {
        return NULL;
    }
    return PyLong_FromLong(device->id);
}

static PyObject *start_compiling(PyObject *Py_UNUSED(module), PyObject *args) {
    int index = 0;
    int takes_all = 0;
    bool failed = !PyArg_ParseTuple(args, "ip:start_compiling", &index, &takes_all) ||
                  ga_py_prepare_loops() < 0 ||
                  GA_CALL(ga_cuda_start_compiling(index, takes_all)) < 0;
    return failed ? NULL : Py_NewRef(Py_None);
}

static PyObject *finish_compiling(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    for (bool is_done = false; !is_done;) {
        void *token = ga_host.unlock();
        is_done = ga_await_builds(PATIENCE_MILLISECONDS);
        ga_host.lock(token);
        if (PyErr_CheckSignals() < 0) {
            return NULL;
        }
    }
    return PyLong_FromLong(ga_count_unkept_builds());
}

static PyObject *cuda_properties(PyObject *Py_UNUSED(module), PyObject *args) {
    int index = 0;
    ga_cuda_properties gpu;
    if (!PyArg_ParseTuple(args, "i:cuda_properties", &index) ||
        GA_CALL(ga_cuda_read_properties(index, &gpu)) < 0) {
        return NULL;
    }
    return Py_BuildValue("{s:s,s:L,s:(ii),s:i}", "name", gpu.name, "total_bytes",
                         (long long)gpu.total_bytes, "capability", gpu.capability.major,
                         gpu.capability.minor, "multiprocessors", gpu.multiprocessors);
}

static PyObject *cuda_version(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *name = NULL;
    ga_version version;
    if (!PyArg_ParseTuple(args, "s:cuda_version", &name) ||
        GA_CALL(ga_cuda_library_version(name, &version)) < 0) {
        return NULL;
    }
    return Py_BuildValue("(ii)", version.major, version.minor);
}

static PyObject *memory_info(PyObject *Py_UNUSED(module), PyObject *id) {
    ga_device *device = device_with_id(id);
    int64_t free_bytes = 0;
    if (device == NULL || GA_CALL(ga_free_bytes(device, &free_bytes)) < 0) {
        return NULL;
    }
    int64_t limit = device->memory_limit;
    int64_t total_bytes = device->total_bytes < limit ? device->total_bytes : limit;
    return Py_BuildValue("(LL)", (long long)free_bytes, (long long)total_bytes);
}

static PyObject *trim(PyObject *Py_UNUSED(module), PyObject *id) {
    ga_device *device = device_with_id(id);
    ga_py_forget_dropped();
    if (device == NULL || GA_CALL(ga_trim(device)) < 0) {
        return NULL;
    }
    Py_RETURN_NONE;
}

static PyObject *set_memory_limit(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *id = NULL;
    PyObject *limit = NULL;
    if (!PyArg_ParseTuple(args, "OO:set_memory_limit", &id, &limit)) {
        return NULL;
    }
    ga_device *device = device_with_id(id);
    if (device == NULL) {
        return NULL;
    }
    /* A limit too large for the type is clipped, and so lifted. */
    int64_t bytes = limit == Py_None ? INT64_MAX : PyNumber_AsSsize_t(limit, NULL);
    if (bytes == -1 && PyErr_Occurred()) {
        return NULL;
    }
    if (bytes < 0) {
        return PyErr_Format(PyExc_ValueError, "a memory limit cannot be negative: %R", limit);
    }
    device->memory_limit = bytes;
    Py_RETURN_NONE;
}

static PyObject *prepare_fork(PyObject *Py_UNUSED(module), PyObject *id) {
    ga_device *device = device_with_id(id);
    return device == NULL || GA_CALL(ga_prepare_fork(device)) < 0 ? NULL : Py_NewRef(Py_None);
}

static PyObject *finish_fork(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *id = NULL;
    int is_child = 0;
    ga_device *device =
        PyArg_ParseTuple(args, "Op:finish_fork", &id, &is_child) ? device_with_id(id) : NULL;
    if (device == NULL) {
        return NULL;
    }
    if (is_child) {
        ga_take_copies(device);
        ga_cpu_take_over(device);
    }
    ga_device_leave(device);
    Py_RETURN_NONE;
}

PyMethodDef ga_py_device_functions[] = {
    {"prepare_fork", prepare_fork, METH_O, "Copy a GPU's arrays to the host, and hold the GPU."},
    {"finish_fork", finish_fork, METH_VARARGS, "Let go of it. In the child it becomes a CPU."},
    {"note_default_device", note_default_device, METH_O,
     "note_default_device($module, id, /)\n--\n\nThe device outside `with` blocks; None forgets."},
    {"open_cpu", open_cpu, METH_NOARGS, "Open the CPU device and return its id."},
    {"cuda_count", cuda_count, METH_NOARGS, "Start the driver and count the GPUs that it sees."},
    {"open_cuda", open_cuda, METH_VARARGS, "Open the GPU with this index and return its id."},
    {"start_compiling", start_compiling, METH_VARARGS,
     "start_compiling($module, index, takes_all, /)\n--\n\n"
     "Loads NVRTC, and starts on the kernels that programs are likely to need on a GPU."},
    {"finish_compiling", finish_compiling, METH_NOARGS,
     "finish_compiling($module, /)\n--\n\nWaits for all compiles in the background.\n"
     "Returns how many have left nothing in the cache."},
    {"cuda_properties", cuda_properties, METH_VARARGS, "Describe a GPU without opening it."},
    {"cuda_version", cuda_version, METH_VARARGS, "Load a library and return its (major, minor)."},
    {"memory_info", memory_info, METH_O, "Return a device's free and total bytes."},
    {"trim", trim, METH_O, "Return a device's spare memory to the system."},
    {"set_memory_limit", set_memory_limit, METH_VARARGS, "Cap a device's memory; None lifts it."},
    {NULL, NULL, 0, NULL},
};
