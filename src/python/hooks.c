/* The hooks through which the extension calls the package, and the engine calls Python. */
#include "python/binding.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

#include "cuda/runtime/builds.h"

#define EXIT_PATIENCE_MILLISECONDS 10000

/* ---- Hooks into the package ---- */

static struct {
    const char *name;
    PyObject *function;
} hooks[] = {
    /* clang-format off */
    {"array_interface", NULL},
    {"array_ufunc", NULL},
    {"arrays_in", NULL},
    {"call_checked", NULL},
    {"check_cast", NULL},
    {"check_later", NULL},
    {"class_for_library", NULL},
    {"convert_container", NULL},
    {"copy_view", NULL},
    {"count_holders", NULL},
    {"device_object", NULL},
    {"download_later", NULL},
    {"fall_through", NULL},
    {"find_last_by_sorting", NULL},
    {"find_path", NULL},
    {"for_compiler", NULL},
    {"get_advanced", NULL},
    {"hand_over", NULL},
    {"ignoring_state", NULL},
    {"implicit_transfer", NULL},
    {"install_advice", NULL},
    {"is_users_call", NULL},
    {"kind_of_module", NULL},
    {"lacks_keyword", NULL},
    {"may_start_again", NULL},
    {"memory_advice", NULL},
    {"needs_numpy", NULL},
    {"nonzero", NULL},
    {"note_arithmetic", NULL},
    {"note_failed_compile", NULL},
    {"note_launch", NULL},
    {"numba_type", NULL},
    {"operate_on_object", NULL},
    {"operate_on_subclass", NULL},
    {"reduce_gate", NULL},
    {"resized", NULL},
    {"resolve_device", NULL},
    {"restore_containers", NULL},
    {"set_advanced", NULL},
    {"shown_array_type", NULL},
    {"shown_module", NULL},
    {"side_of_class", NULL},
    {"side_of_module", NULL},
    {"subclass_ufunc", NULL},
    {"warn_dropped", NULL},
    {"watches_errors", NULL},
    {"with_attribute", NULL},
    {"with_state", NULL},
    /* clang-format on */
};

static PyObject **find_hook(const char *name) {
    for (size_t index = 0; index < sizeof hooks / sizeof *hooks; index++) {
        if (strcmp(hooks[index].name, name) == 0) {
            return &hooks[index].function;
        }
    }
    PyErr_Format(PyExc_ValueError, "unknown hook '%s'", name);
    return NULL;
}

PyObject *ga_py_call_hook(const char *name, const char *format, ...) {
    GA_MAY_PAUSE;
    PyObject **hook = find_hook(name);
    if (hook == NULL) {
        return NULL;
    }
    if (*hook == NULL) {
        return PyErr_Format(PyExc_RuntimeError, "the hook '%s' is not set: import gpuarr", name);
    }
    va_list values;
    va_start(values, format);
    PyObject *arguments = Py_VaBuildValue(format, values);
    va_end(values);
    if (arguments == NULL) {
        return NULL;
    }
    /* The hook may be replaced while it runs. */
    PyObject *function = Py_NewRef(*hook);
    PyObject *result = PyObject_CallObject(function, arguments);
    Py_DECREF(function);
    Py_DECREF(arguments);
    return result;
}

static PyObject *set_hook(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *name = NULL;
    PyObject *function = NULL;
    if (!PyArg_ParseTuple(args, "sO:set_hook", &name, &function)) {
        return NULL;
    }
    if (!PyCallable_Check(function)) {
        return PyErr_Format(PyExc_TypeError, "a hook must be callable, not %R", function);
    }
    PyObject **hook = find_hook(name);
    if (hook == NULL) {
        return NULL;
    }
    Py_XSETREF(*hook, Py_NewRef(function));
    Py_RETURN_NONE;
}

/* ---- The engine's hooks ---- */

static atomic_int unlocked_threads;

static void *drop_gil(void) {
    unlocked_threads++;
    return PyEval_SaveThread();
}

static void take_gil(void *token) {
    /* First, since during shutdown a daemon thread does not return from the next call. */
    unlocked_threads--;
    PyEval_RestoreThread(token);
}

/* A daemon thread may still be inside the compiler or the driver, whose exit handlers would pull
 * their state from under it. It stops for good when it asks for the GIL. */
static void await_unlocked_threads(void) {
    ga_stop_builds();
    const struct timespec millisecond = {.tv_nsec = 1000000};
    for (int waited = 0; unlocked_threads > 0 && waited < EXIT_PATIENCE_MILLISECONDS; waited++) {
        nanosleep(&millisecond, NULL);
    }
}

static void forget_other_threads(void) {
    unlocked_threads = 0;
}

/* Once shutdown has begun, a daemon thread that had entered a device will never leave it. */
static ga_status refuse_abandoned_devices(void) {
    for (int id = 0; id < ga_device_count; id++) {
        if (ga_devices[id]->owner != NULL) {
            return GA_FAIL(GA_DEVICE_ERROR,
                           "Python is shutting down, and stopped a daemon thread that was using %s",
                           ga_devices[id]->label);
        }
    }
    return GA_OK;
}

/* The engine also calls this while it waits for its turn on a device. */
static ga_status check_signals(void) {
    if (!Py_IsInitialized()) {
        GA_TRY(refuse_abandoned_devices());
    }
    return PyErr_CheckSignals() == 0 ? GA_OK : ga_py_host_error();
}

/* Asking takes the signal back, so it is put there again for its handler. */
static bool is_interrupted(void) {
    bool answer = PyOS_InterruptOccurred();
    if (answer) {
        PyErr_SetInterrupt();
    }
    return answer;
}

/* Copies the string that a hook returned, and drops it. One too long is as good as none. */
static ga_status take_text(PyObject *returned, char *text, size_t capacity) {
    PyObject *encoded = NULL;
    bool converted = returned != NULL && PyUnicode_FSConverter(returned, (void *)&encoded);
    Py_XDECREF(returned);
    if (!converted) {
        return ga_py_host_error();
    }
    bool fits = (size_t)PyBytes_GET_SIZE(encoded) < capacity;
    snprintf(text, capacity, "%s", fits ? PyBytes_AS_STRING(encoded) : "");
    Py_DECREF(encoded);
    return GA_OK;
}

static ga_status find_path(const char *name, char *path, size_t capacity) {
    return take_text(ga_py_call_hook("find_path", "(s)", name), path, capacity);
}

static ga_status install_advice(char *text, size_t capacity) {
    return take_text(ga_py_call_hook("install_advice", "()"), text, capacity);
}

static ga_status note_failed_compile(const char *message) {
    PyObject *outcome =
        ga_py_call_hook("note_failed_compile", "(N)", PyUnicode_FromFormat("%s", message));
    Py_XDECREF(outcome);
    return outcome == NULL ? ga_py_host_error() : GA_OK;
}

int ga_py_init_hooks(void) {
    ga_host = (ga_host_hooks){
        .unlock = drop_gil,
        .lock = take_gil,
        .allocate = PyObject_Malloc,
        .free = PyObject_Free,
        .check_signals = check_signals,
        .is_interrupted = is_interrupted,
        .find_path = find_path,
        .install_advice = install_advice,
        .note_failed_compile = note_failed_compile,
        .result_of_loop = ga_py_result_of_loop,
    };
    if (pthread_atfork(NULL, NULL, forget_other_threads) != 0) {
        PyErr_NoMemory();
        return -1;
    }
    /* Python's table of these is small. If it is full, the exit merely does not wait. */
    (void)Py_AtExit(await_unlocked_threads);
    return 0;
}

PyMethodDef ga_py_hook_functions[] = {
    {"set_hook", set_hook, METH_VARARGS, "Register a function for the extension to call."},
    {0},
};
