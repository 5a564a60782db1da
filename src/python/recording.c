/* The Recording type, over which the package builds `capture`. */
#include "python/binding.h"

#include "core/capture.h"
#include "cuda/cuda.h"
#include "cuda/routines/user_kernel.h"

typedef struct {
    PyObject_HEAD
    ga_recording *recording;
    PyObject *host_routines; /* that its tasks refer to */
} recording_object;

/* The one that this thread is making. */
static _Thread_local recording_object *open_recording;

static PyObject *new_recording(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    PyObject *name = NULL;
    ga_device *device = PyArg_ParseTuple(args, "O", &name) ? ga_py_parse_device(name) : NULL;
    recording_object *self = device ? (recording_object *)PyType_GenericAlloc(type, 0) : NULL;
    if (self == NULL) {
        return NULL;
    }
    self->host_routines = PyList_New(0);
    if (self->host_routines == NULL || GA_CALL(ga_start_recording(device, &self->recording)) < 0) {
        Py_DECREF(self);
        return NULL;
    }
    open_recording = self;
    return (PyObject *)self;
}

static void delete_recording(PyObject *object) {
    recording_object *self = (recording_object *)object;
    PyTypeObject *type = Py_TYPE(object);
    if (self->recording != NULL) {
        ga_release_recording(self->recording);
    }
    Py_XDECREF(self->host_routines);
    type->tp_free(object);
    Py_DECREF(type);
}

static ga_recording *recording_of(PyObject *self) {
    return ((recording_object *)self)->recording;
}

static PyObject *transfer(PyObject *self, PyObject *args) {
    PyObject *array = NULL;
    int is_upload = 0;
    void *host = NULL;
    if (!PyArg_ParseTuple(args, "O!p", ga_py_array_type, &array, &is_upload) ||
        GA_CALL(ga_record_transfer(ga_py_unwrap(array), is_upload, &host)) < 0) {
        return NULL;
    }
    PyObject *view = ga_py_host_view(ga_py_unwrap(array), host, NPY_ARRAY_WRITEABLE);
    if (view != NULL && PyArray_SetBaseObject((PyArrayObject *)view, Py_NewRef(self)) < 0) {
        Py_CLEAR(view);
    }
    return view;
}

static PyObject *keep(PyObject *Py_UNUSED(self), PyObject *args) {
    PyObject *array = NULL;
    bool is_new = false;
    if (!PyArg_ParseTuple(args, "O!", ga_py_array_type, &array) ||
        GA_CALL(ga_keep_result(ga_py_unwrap(array), &is_new)) < 0) {
        return NULL;
    }
    return PyBool_FromLong(is_new);
}

static PyObject *finish(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    if (ga_finish_recording(recording_of(self)) != GA_OK) {
        ga_py_raise();
        return NULL;
    }
    Py_RETURN_NONE;
}

static PyObject *set_parameters(PyObject *self, PyObject *args) {
    const ga_recording *recording = recording_of(self);
    ga_device *device = ga_recording_device(recording);
    int task = 0;
    PyObject *packed = NULL;
    if (!PyArg_ParseTuple(args, "iO!", &task, &PyTuple_Type, &packed)) {
        return NULL;
    }
    Py_ssize_t count = PyTuple_GET_SIZE(packed);
    if (!ga_is_cuda(device) || task < 0 || task >= ga_recording_order(recording)->tasks.count ||
        count > GA_USER_MAX_PARAMETERS) {
        return PyErr_Format(PyExc_ValueError, "task %d is no kernel of %zd parameters", task,
                            count);
    }
    void *values[GA_USER_MAX_PARAMETERS];
    for (Py_ssize_t index = 0; index < count; index++) {
        PyObject *item = PyTuple_GET_ITEM(packed, index);
        values[index] = item == Py_None ? NULL : PyBytes_AsString(item);
        if (item != Py_None && values[index] == NULL) {
            return NULL;
        }
    }
    int status = GA_CALL(
        ga_user_set_parameters(device, ga_recording_graph(recording), task, (int)count, values));
    return status < 0 ? NULL : Py_NewRef(Py_None);
}

static PyObject *replay(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    return GA_CALL(ga_replay(recording_of(self))) < 0 ? NULL : Py_NewRef(Py_None);
}

static PyObject *make_way(PyObject *Py_UNUSED(self), PyObject *array) {
    if (!ga_py_is_array(array)) {
        return PyErr_Format(PyExc_TypeError, "expected a gpuarr array, not %R", array);
    }
    return GA_CALL(ga_make_way(ga_py_unwrap(array))) < 0 ? NULL : Py_NewRef(Py_None);
}

static PyObject *wait_for_device(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    return GA_CALL(ga_wait(ga_recording_device(recording_of(self)))) < 0 ? NULL
                                                                         : Py_NewRef(Py_None);
}

static PyObject *count_writes(PyObject *self, PyObject *args) {
    PyObject *array = NULL;
    if (!PyArg_ParseTuple(args, "O!", ga_py_array_type, &array)) {
        return NULL;
    }
    return PyLong_FromLong(ga_count_writes(recording_of(self), ga_py_unwrap(array)));
}

static PyObject *describe_task(const ga_ordered_task *task) {
    PyObject *needs = PyList_New(task->needs.count);
    for (int i = 0; needs != NULL && i < task->needs.count; i++) {
        PyObject *number = PyLong_FromLong(task->needs.items[i]);
        PyList_SET_ITEM(needs, i, number);
        if (number == NULL) {
            Py_CLEAR(needs);
        }
    }
    /* A label may have been cut short in the middle of a character. */
    PyObject *label = PyUnicode_DecodeUTF8(task->label, (Py_ssize_t)strlen(task->label), "ignore");
    return Py_BuildValue("(NN)", label, needs);
}

static PyObject *list_tasks(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    const ga_task_order *order = ga_recording_order(recording_of(self));
    PyObject *tasks = PyList_New(order->tasks.count);
    for (int i = 0; tasks != NULL && i < order->tasks.count; i++) {
        PyObject *task = describe_task(&order->tasks.items[i]);
        PyList_SET_ITEM(tasks, i, task);
        if (task == NULL) {
            Py_CLEAR(tasks);
        }
    }
    return tasks;
}

static PyMethodDef methods[] = {
    {"transfer", transfer, METH_VARARGS,
     "transfer($self, x, is_upload, /)\n--\n\nAdds a copy of a dense array; returns its host "
     "side."},
    {"keep", keep, METH_VARARGS,
     "keep($self, x, /)\n--\n\nLets x outlast the recording. Returns whether it was born in it."},
    {"finish", finish, METH_NOARGS, "finish($self, /)\n--\n\nEnds the recording."},
    {"set_parameters", set_parameters, METH_VARARGS,
     "set_parameters($self, task, values, /)\n--\n\nGives a user's kernel these bytes in later "
     "replays. None stands for the recorded ones."},
    {"replay", replay, METH_NOARGS, "replay($self, /)\n--\n\nStarts the tasks."},
    {"make_way", make_way, METH_O,
     "make_way($self, x, /)\n--\n\nTakes now whatever memory a write to x would need."},
    {"wait", wait_for_device, METH_NOARGS,
     "wait($self, /)\n--\n\nBlocks until its device is idle."},
    {"count_writes", count_writes, METH_VARARGS,
     "count_writes($self, x, /)\n--\n\nHow many tasks write x's memory; -1 if none uses it."},
    {"tasks", list_tasks, METH_NOARGS,
     "tasks($self, /)\n--\n\nEach task's label, and the numbers of those that it needs."},
    {0},
};

int ga_py_init_recording(PyObject *module) {
    PyType_Slot slots[] = {{Py_tp_new, new_recording},
                           {Py_tp_dealloc, delete_recording},
                           {Py_tp_methods, methods},
                           {0}};
    PyObject *type = PyType_FromSpec(&(PyType_Spec){
        "gpuarr._core.Recording", sizeof(recording_object), 0, Py_TPFLAGS_DEFAULT, slots});
    int status = PyModule_AddObjectRef(module, "Recording", type);
    Py_XDECREF(type);
    return status;
}

bool ga_py_is_capturing(void) {
    return ga_own_recording() != NULL;
}

int ga_py_keep_for_replay(PyObject *object) {
    return PyList_Append(open_recording->host_routines, object);
}
