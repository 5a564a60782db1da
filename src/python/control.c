/* Functions that steer and inspect the engine. */
#include "python/binding.h"

#include "cuda/codegen/typed_ops.h"
#include "cuda/runtime/runtime.h"

static int check_array(PyObject *object) {
    if (ga_py_is_array(object)) {
        return 0;
    }
    PyErr_Format(PyExc_TypeError, "expected a gpuarr.ndarray, not %s", Py_TYPE(object)->tp_name);
    return -1;
}

static ga_status evaluate_first(PyObject *const *args, Py_ssize_t count) {
    const ga_array *first = ga_py_unwrap(args[0]);
    const ga_array *next[GA_PLAN_MAX_STORES];
    ga_array_list list = {next, 0};
    for (Py_ssize_t i = 1; i < count && i < GA_PLAN_MAX_STORES; i++) {
        if (ga_py_is_array(args[i]) && !ga_py_peek(args[i])->is_uncounted) {
            next[list.count++] = ga_py_peek(args[i]);
        }
    }
    return ga_evaluate_before(first, list);
}

static int evaluate_all(PyObject *const *args, Py_ssize_t count) {
    for (Py_ssize_t i = 0; i < count; i++) {
        if (check_array(args[i]) < 0 || GA_CALL(evaluate_first(args + i, count - i)) < 0) {
            return -1;
        }
    }
    return 0;
}

static PyObject *evaluate(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
    return evaluate_all(args, count) < 0 ? NULL : Py_NewRef(Py_None);
}

/* With no arrays, for every device. */
static int wait_for_arrays(PyObject *const *arrays, Py_ssize_t count) {
    int status = evaluate_all(arrays, count);
    for (int id = 0; status == 0 && id < ga_device_count; id++) {
        bool is_needed = count == 0;
        for (Py_ssize_t i = 0; i < count && !is_needed; i++) {
            is_needed = ga_py_unwrap(arrays[i])->device->id == id;
        }
        if (is_needed && (GA_CALL(ga_evaluate_due(ga_devices[id])) < 0 ||
                          GA_CALL(ga_wait(ga_devices[id])) < 0)) {
            status = -1;
        }
    }
    return status;
}

static PyObject *wait_for(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count,
                          PyObject *keywords) {
    static const char *const names[] = {"x", NULL};
    if (count == 1 && keywords == NULL && ga_py_is_array(args[0]) &&
        ga_is_settled(ga_py_unwrap(args[0]))) {
        return Py_NewRef(args[0]);
    }
    PyObject *value = NULL;
    if (ga_py_parse(&(ga_py_signature){"wait", 1, 1, names}, args, count, keywords, &value) < 0) {
        return NULL;
    }
    if (ga_py_is_array(value) || ga_py_is_host_scalar(value)) {
        return wait_for_arrays(&value, ga_py_is_array(value)) < 0 ? NULL : Py_NewRef(value);
    }
    PyObject *list = ga_py_call_hook("arrays_in", "(O)", value);
    bool failed = list == NULL || wait_for_arrays(PySequence_Fast_ITEMS(list), Py_SIZE(list)) < 0;
    Py_XDECREF(list);
    return failed ? NULL : Py_NewRef(value);
}

int ga_py_synchronize(void) {
    for (int id = 0; id < ga_device_count; id++) {
        if (GA_CALL(ga_evaluate_held(ga_devices[id])) < 0) {
            return -1;
        }
    }
    for (int id = 0; id < ga_device_count; id++) {
        if (GA_CALL(ga_wait(ga_devices[id])) < 0) {
            return -1;
        }
    }
    return 0;
}

static PyObject *synchronize(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    return ga_py_synchronize() < 0 ? NULL : Py_NewRef(Py_None);
}

/* Frees the text. */
static PyObject *finish_text(ga_status status, ga_text *text) {
    PyObject *result = NULL;
    if (status == GA_OK && ga_text_status(text) == GA_OK) {
        result = PyUnicode_FromStringAndSize(text->data, (Py_ssize_t)text->length);
    } else {
        ga_py_raise();
    }
    free(text->data);
    return result;
}

static PyObject *explain(PyObject *Py_UNUSED(module), PyObject *object) {
    if (PyArray_IsScalar(object, Generic)) {
        return PyUnicode_FromString("nothing to launch: a scalar is computed at once; make the "
                                    "same call with keepdims=True to see its kernels\n");
    }
    ga_text text = {0};
    return check_array(object) < 0 ? NULL
                                   : finish_text(ga_explain(ga_py_unwrap(object), &text), &text);
}

static void append_source(ga_device *device, const ga_plan *plan, void *context) {
    ga_text *text = context;
    ga_append(text, "%s", text->length > 0 ? "\f" : "");
    ga_cuda_describe(device, plan, text);
}

static PyObject *kernel_sources(PyObject *Py_UNUSED(module), PyObject *object) {
    if (check_array(object) < 0) {
        return NULL;
    }
    if (!ga_is_pending(ga_py_unwrap(object))) {
        return PyList_New(0);
    }
    ga_text text = {0};
    PyObject *joined = finish_text(ga_rehearse(ga_py_unwrap(object), append_source, &text), &text);
    if (joined != NULL) {
        Py_SETREF(joined, PyObject_CallMethod(joined, "split", "s", "\f"));
    }
    return joined;
}

static PyObject *share(PyObject *Py_UNUSED(module), PyObject *object) {
    int64_t address = 0;
    if (check_array(object) < 0 || GA_CALL(ga_share(ga_py_unwrap(object), &address)) < 0) {
        return NULL;
    }
    return PyLong_FromLongLong(address);
}

static PyObject *general_sources(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    PyObject *sources = ga_py_prepare_loops() < 0 ? NULL : PyList_New(GA_OP_SETS);
    for (int set = 0; sources != NULL && set < GA_OP_SETS; set++) {
        ga_text text = {0};
        ga_write_general_source((ga_op_set)set, &text);
        PyList_SET_ITEM(sources, set, finish_text(GA_OK, &text));
        if (PyList_GET_ITEM(sources, set) == NULL) {
            Py_CLEAR(sources);
        }
    }
    return sources;
}

static PyObject *counters(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    ga_py_settle_loans();
#define COUNTER(name) #name, (long long)ga_stats.name
    return Py_BuildValue("{sLsLsLsLsLsLsLsLsLsLsL}", COUNTER(launches), COUNTER(compile_waits),
                         COUNTER(general_launches), COUNTER(host_ops), COUNTER(compiles),
                         COUNTER(kernels), COUNTER(bytes_in_use), COUNTER(peak_bytes),
                         COUNTER(bytes_uploaded), COUNTER(bytes_downloaded),
                         COUNTER(dropped_results));
#undef COUNTER
}

static PyObject *reset_counters(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    ga_py_settle_loans();
    int64_t in_use = ga_stats.bytes_in_use;
    ga_stats = (ga_counters){.bytes_in_use = in_use, .peak_bytes = in_use};
    Py_RETURN_NONE;
}

static PyObject *set_budgets(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords) {
    static char *names[] = {
        "fusion",       "cost",           "leaves",     "constants",  "reduction_depth",
        "orphan_bytes", "product_terms",  "small_size", "page_shift", "general_launches",
        "batch_size",   "split_products", NULL};
    ga_budget_limits old = ga_budgets;
    ga_budget_limits wanted = old;
    int fusion = old.fusion;
    if (!PyArg_ParseTupleAndKeywords(
            args, keywords, "|$piiiilllilii", names, &fusion, &wanted.cost, &wanted.leaves,
            &wanted.constants, &wanted.reduction_depth, &wanted.orphan_bytes, &wanted.product_terms,
            &wanted.small_size, &wanted.page_shift, &wanted.general_launches, &wanted.batch_size,
            &wanted.split_products)) {
        return NULL;
    }
    wanted.fusion = fusion;
    ga_budgets = wanted;
    return Py_BuildValue("{sOsisisisislslslsislsisi}", names[0], old.fusion ? Py_True : Py_False,
                         names[1], old.cost, names[2], old.leaves, names[3], old.constants,
                         names[4], old.reduction_depth, names[5], old.orphan_bytes, names[6],
                         old.product_terms, names[7], old.small_size, names[8], old.page_shift,
                         names[9], old.general_launches, names[10], old.batch_size, names[11],
                         old.split_products);
}

static PyObject *fail_allocations(PyObject *Py_UNUSED(module), PyObject *args) {
    long skip = 0;
    long count = 0;
    if (!PyArg_ParseTuple(args, "ll", &skip, &count)) {
        return NULL;
    }
    return PyLong_FromLong(ga_fail_allocations(skip, count));
}

PyMethodDef ga_py_control_functions[] = {
    {"evaluate", GA_METHOD(evaluate), METH_FASTCALL,
     "evaluate($module, /, *arrays)\n--\n\nStarts computing the arrays."},
    {"wait", GA_METHOD(wait_for), METH_FASTCALL | METH_KEYWORDS,
     "wait($module, /, x)\n--\n\n"
     "Compute the arrays in x and all pending writes, block until idle, and return x.\n\n"
     "Nested tuples, lists and dicts are searched; other things are passed over. If x holds no\n"
     "array, as when a function only writes in place, this blocks on every device in use."},
    {"synchronize", synchronize, METH_NOARGS,
     "synchronize($module, /)\n--\n\nComputes the pending arrays of every device, and blocks."},
    {"explain", explain, METH_O,
     "explain($module, x, /)\n--\n\nDescribes the launches that would compute x."},
    {"kernel_sources", kernel_sources, METH_O,
     "kernel_sources($module, x, /)\n--\n\nWhat a GPU would compile for x, on any device."},
    {"share", share, METH_O,
     "share($module, x, /)\n--\n\nThe address of x, whose memory is never read lazily again."},
    {"counters", counters, METH_NOARGS, "counters($module, /)\n--\n\nThe engine's counts."},
    {"reset_counters", reset_counters, METH_NOARGS,
     "reset_counters($module, /)\n--\n\nStarts the counts again."},
    {"general_sources", general_sources, METH_NOARGS,
     "general_sources($module, /)\n--\n\nThe source of each general kernel, from the leanest on."},
    {"set_budgets", GA_METHOD(set_budgets), METH_VARARGS | METH_KEYWORDS,
     "set_budgets($module, /, **limits)\n--\n\nChanges limits on fusion; returns the old ones."},
    {"fail_allocations", fail_allocations, METH_VARARGS,
     "fail_allocations($module, skip, count, /)\n--\n\n"
     "For tests: lets `skip` allocations succeed, and then makes `count` fail.\n"
     "Returns the failures left over from the last call."},
    {0},
};
