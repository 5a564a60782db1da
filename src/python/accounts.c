/* Accounts as objects, which code that is rewritten for a report has among its constants. */
#include "python/crossing.h"

#include "core/accounts.h"

/* Calls that are nested deeper return to the wrong line, until the next statement. */
#define REMEMBERED_CALLS 256

typedef struct {
    PyObject_HEAD
    ga_account account;
} account_object;

static _Thread_local struct {
    unsigned depth;
    ga_account *accounts[REMEMBERED_CALLS];
} callers;

/* `+account` starts a statement. */
static PyObject *start_statement(PyObject *self) {
    (void)ga_enter_account(&((account_object *)self)->account);
    Py_RETURN_NONE;
}

/* `with account:` encloses the body of a function or a module. */
static PyObject *enter(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    callers.accounts[callers.depth++ % REMEMBERED_CALLS] =
        ga_enter_account(&((account_object *)self)->account);
    Py_RETURN_NONE;
}

static PyObject *leave(PyObject *Py_UNUSED(self), PyObject *const *Py_UNUSED(args),
                       Py_ssize_t Py_UNUSED(count)) {
    (void)ga_enter_account(callers.accounts[--callers.depth % REMEMBERED_CALLS]);
    Py_RETURN_NONE;
}

static PyObject *totals(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    const ga_account *account = &((account_object *)self)->account;
    const double *seconds = account->seconds;
    return Py_BuildValue("(ddddd)N", seconds[0], seconds[1], seconds[2], seconds[3], seconds[4],
                         ga_py_integer_tuple(GA_ACTIVITY_COUNT, account->amounts));
}

static PyObject *reduce(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    return Py_BuildValue("O()", Py_TYPE(self));
}

/* It never dies, since a thread may still be at its line. */
static PyObject *construct(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    return Py_XNewRef(PyType_GenericNew(type, args, keywords));
}

static PyTypeObject account_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "gpuarr._core.Account",
    .tp_basicsize = sizeof(account_object),
    .tp_new = construct,
    .tp_as_number = &(PyNumberMethods){.nb_positive = start_statement},
    .tp_methods = (PyMethodDef[]){{"__enter__", enter, METH_NOARGS, NULL},
                                  {"__exit__", GA_METHOD(leave), METH_FASTCALL, NULL},
                                  {"__reduce__", reduce, METH_NOARGS, NULL},
                                  {"totals", totals, METH_NOARGS, NULL},
                                  {0}},
};

static PyObject *call_as_fallback(PyObject *Py_UNUSED(module), PyObject *const *args,
                                  Py_ssize_t count) {
    if (count == 0) {
        PyErr_SetString(PyExc_TypeError, "call_as_fallback() needs a function");
        return NULL;
    }
    ga_activity outer = ga_begin_activity(GA_FALLING_BACK, 1);
    PyObject *result = PyObject_Vectorcall(args[0], args + 1, (size_t)count - 1, NULL);
    ga_end_activity(outer);
    return result;
}

int ga_py_init_accounts(PyObject *module) {
    static PyMethodDef functions[] = {
        {"call_as_fallback", GA_METHOD(call_as_fallback), METH_FASTCALL,
         "call_as_fallback($module, function, /, *args)\n--\n\n"
         "Calls a function, whose time a report shows under fallbacks."},
        {0},
    };
    return PyModule_AddType(module, &account_type) < 0 ? -1
                                                       : PyModule_AddFunctions(module, functions);
}
