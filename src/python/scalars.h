/* Real scalars, which programs get, and lazy ones, which stay inside the package.
 *
 * A *lazy* scalar is an immutable 0-d array. Composed functions and captured ones work on those,
 * and so never wait. Each way out of the extension or the package *publishes* its result: lazy
 * scalars become *real* ones, instances of subclasses of NumPy's types that know their device. */
#ifndef GA_PYTHON_SCALARS_H
#define GA_PYTHON_SCALARS_H

#include "python/binding.h"

#include <numpy/arrayscalars.h>

/* It starts as each of NumPy's numeric scalars does. */
typedef struct {
    PyObject_HEAD
    ga_scalar value;
    ga_device *device;
    ga_dtype dtype;
} ga_py_scalar;

/* ---- scalars.c ---- */

void ga_py_free_scalar(PyObject *self);

static inline bool ga_py_is_real_scalar(PyObject *object) {
    return Py_TYPE(object)->tp_dealloc == ga_py_free_scalar;
}

static inline bool ga_py_is_lazy_scalar(PyObject *object) {
    return ga_py_is_array(object) && ((ga_py_array *)object)->is_scalar;
}

/* A bool is NumPy's own, which has no subclasses. */
PyObject *ga_py_make_scalar(const void *value, ga_dtype dtype, ga_device *device);

/* A real scalar as NumPy's own type; anything else as it is. Both return a new reference. */
PyObject *ga_py_plain(PyObject *object);

/* The reverse. It takes over `object`, and passes on NULL. */
PyObject *ga_py_adopt(PyObject *object, ga_device *device);

/* Whether an object is a real scalar or one of NumPy's own of a dtype that we have. */
bool ga_py_find_scalar_dtype(PyObject *object, ga_dtype *dtype);

int ga_py_init_scalars(void);

/* ---- scalar_arithmetic.c ---- */

extern PyType_Slot ga_py_scalar_arithmetic_slots[];

/* ---- publishing.c ---- */

/* Whether the Python code that is calling gets real scalars. */
bool ga_py_wants_real_scalars(void);

/* The element at this byte of an array's storage, as a real scalar. */
PyObject *ga_py_read_element(const ga_array *array, int64_t offset);

/* A real scalar or one of NumPy's as a lazy one. */
PyObject *ga_py_make_lazy(PyObject *scalar, ga_device *device);

/* A plain tuple as one of this type. It takes over `tuple`, and passes on NULL. */
PyObject *ga_py_retype_tuple(PyObject *tuple, PyTypeObject *type);

/* Makes a lazy scalar real, also inside tuples, if the caller wants that. It takes over `result`,
 * and passes on NULL. */
PyObject *ga_py_publish(PyObject *result);

/* The same for the result of a call, whose temporary operands are not worth storing. Such an
 * operand has `holders` references, all of them the call's. */
PyObject *ga_py_publish_call(PyObject *result, PyObject *const *operands, Py_ssize_t count,
                             int holders);

extern PyMethodDef ga_py_publishing_functions[];

#endif
