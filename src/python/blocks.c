/* The two ends of the package's `with` blocks, as base classes.
 *
 * Python runs signal handlers as a function of its own starts. So Ctrl-C during a block's last
 * statement would skip an __exit__ that is written in Python, and leave the block in force. */
#include "python/binding.h"

/* ---- Profiles ---- */

static PyObject *enter_profile(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    return ga_py_synchronize() < 0 || ga_py_start_profile() < 0 ? NULL : Py_NewRef(self);
}

static PyObject *exit_profile(PyObject *self, PyObject *exception) {
    bool has_raised = PyTuple_GET_SIZE(exception) > 0 && PyTuple_GET_ITEM(exception, 0) != Py_None;
    bool has_failed = !has_raised && ga_py_synchronize() < 0;
    ga_py_error failure = ga_py_save_error();
    PyObject *rows = ga_py_stop_profile();
    int status = rows == NULL ? -1 : PyObject_SetAttrString(self, "_rows", rows);
    Py_XDECREF(rows);
    if (has_failed) {
        ga_py_restore_error(failure);
    }
    return has_failed || status < 0 ? NULL : Py_NewRef(Py_None);
}

/* ---- Selecting a device ---- */

int ga_py_open_device_blocks;

/* This thread's entered devices, innermost last. Borrowed. */
static PyObject *entered_devices(void) {
    static PyObject *key;
    key = key != NULL ? key : PyUnicode_InternFromString("gpuarr.entered_devices");
    PyObject *state = PyThreadState_GetDict();
    PyObject *empty = key == NULL || state == NULL ? PyErr_NoMemory() : PyList_New(0);
    PyObject *devices = empty == NULL ? NULL : PyDict_SetDefault(state, key, empty);
    Py_XDECREF(empty);
    return devices;
}

static PyObject *enter_device(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    PyObject *devices = entered_devices();
    if (devices == NULL || PyList_Append(devices, self) < 0) {
        return NULL;
    }
    ga_py_open_device_blocks++;
    return Py_NewRef(self);
}

static PyObject *exit_device(PyObject *Py_UNUSED(self), PyObject *Py_UNUSED(exception)) {
    PyObject *devices = entered_devices();
    if (devices == NULL || PySequence_DelItem(devices, -1) < 0) {
        return NULL;
    }
    ga_py_open_device_blocks--;
    Py_RETURN_NONE;
}

static PyObject *entered_device(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    PyObject *devices = entered_devices();
    if (devices == NULL) {
        return NULL;
    }
    return PyList_GET_SIZE(devices) == 0 ? Py_NewRef(Py_None) : PySequence_GetItem(devices, -1);
}

static PyObject *replace_entered_device(PyObject *Py_UNUSED(module), PyObject *device) {
    PyObject *devices = entered_devices();
    bool failed = devices == NULL || PySequence_SetItem(devices, -1, device) < 0;
    return failed ? NULL : Py_NewRef(Py_None);
}

/* ---- The classes ---- */

#define BLOCK_METHODS(enter, exit)                                                                 \
    {                                                                                              \
        {"__enter__", enter, METH_NOARGS, "__enter__($self, /)\n--\n\nStart the block."},          \
            {"__exit__", exit, METH_VARARGS,                                                       \
             "__exit__($self, /, *exception)\n--\n\nEnd the block."},                              \
            {0},                                                                                   \
    }

static int add_base(PyObject *module, const char *name, PyMethodDef *methods) {
    PyType_Slot slots[] = {{Py_tp_methods, methods}, {0}};
    PyObject *type = PyType_FromSpec(
        &(PyType_Spec){name, sizeof(PyObject), 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots});
    int status = type == NULL ? -1 : PyModule_AddType(module, (PyTypeObject *)type);
    Py_XDECREF(type);
    return status;
}

int ga_py_init_blocks(PyObject *module) {
    static PyMethodDef profile[] = BLOCK_METHODS(enter_profile, exit_profile);
    static PyMethodDef device[] = BLOCK_METHODS(enter_device, exit_device);
    static PyMethodDef functions[] = {
        {"entered_device", entered_device, METH_NOARGS,
         "entered_device($module, /)\n--\n\nThat of this thread's innermost `with`, or None."},
        {"replace_entered_device", replace_entered_device, METH_O,
         "replace_entered_device($module, device, /)\n--\n\nFor the rest of that block."},
        {0},
    };
    bool has_failed = add_base(module, "gpuarr._core.ProfileBlock", profile) < 0 ||
                      add_base(module, "gpuarr._core.DeviceBlock", device) < 0;
    return has_failed ? -1 : PyModule_AddFunctions(module, functions);
}
