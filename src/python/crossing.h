/* Where a program that `gpuarr run` has rewritten meets a library.
 *
 * The rewritten code passes each callee, and each object that it subscripts, assigns to or operates
 * on, through a *gate*. A gate gives the object back, unless it is a library's. Then it gives a
 * *crossing*, which does the same job with NumPy's arrays in place of ours. None of this adds a
 * frame. gpuarr/_run/_sides.py says who is a library. */
#ifndef GA_PYTHON_CROSSING_H
#define GA_PYTHON_CROSSING_H

#include "python/binding.h"

/* Whose a module, a class or a callable is. The package has the same numbers. */
typedef enum {
    GA_NO_CROSSING,
    GA_OF_LIBRARY,
    GA_OF_COMPILER, /* a library that reads the functions that it is given */
    GA_OF_HEIR,     /* the user's class, with a library's among its bases */
    GA_OF_PARTIAL,  /* functools.partial, whose function decides */
} ga_py_side;

/* ---- crossing_gates.c ---- */

/* Each is a ga_py_side, or -1 with an exception set. */
int ga_py_side_of_globals(PyObject *globals);
int ga_py_side_of_type(PyTypeObject *type);

int ga_py_init_gates(PyObject *module);

/* ---- crossing.c ---- */

PyObject *ga_py_new_crossing(PyObject *target, ga_py_side side);

/* Whether a library has called the Python code that is running: 1, 0, or -1 on failure. */
int ga_py_is_called_back(void);

/* Calls NumPy or a library as a crossing does. */
PyObject *ga_py_call_across(PyObject *function, ga_py_side side, PyObject *const *args,
                            size_t flags, PyObject *keywords);

int ga_py_init_crossings(PyObject *module);

/* ---- crossing_values.c ---- */

static inline bool ga_py_is_container(PyObject *object) {
    unsigned long kinds =
        Py_TPFLAGS_LIST_SUBCLASS | Py_TPFLAGS_TUPLE_SUBCLASS | Py_TPFLAGS_DICT_SUBCLASS;
    return PyType_HasFeature(Py_TYPE(object), kinds);
}

/* What a function, class or module of ours stands for in NumPy, borrowed; or NULL. */
PyObject *ga_py_counterpart_of(PyObject *value);

/* Whether a value is or holds what a library cannot take: 1, 0, or -1 on failure. */
int ga_py_must_cross(PyObject *value);

/* A value as a library is to see it. Lists and dicts are changed in place and noted in `*changed`,
 * a list that this makes when first needed. If `changed` is NULL, they stay so. */
PyObject *ga_py_to_library(PyObject *value, PyObject **changed);

/* A library's result as the program is to see it. It takes over `result`. `sent` is what the
 * library got for `given`. */
PyObject *ga_py_from_library(PyObject *result, PyObject *const *given, PyObject *const *sent,
                             Py_ssize_t count);

int ga_py_init_crossing_values(PyObject *module);

/* ---- stand_ins.c, accounts.c ---- */

int ga_py_init_stand_ins(PyObject *module);
int ga_py_init_accounts(PyObject *module);

#endif
