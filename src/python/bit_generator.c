/* Philox behind NumPy's C interface for bit generators, through which compiled libraries draw. */
#include "python/draws.h"

#include "core/random_stream.h"

#include <numpy/random/bitgen.h>

ga_philox_stream *ga_py_philox_stream(PyObject *array) {
    PyArrayObject *words = (PyArrayObject *)array;
    if (!PyArray_Check(array) || PyArray_TYPE(words) != NPY_UINT64 || !PyArray_ISCARRAY(words) ||
        PyArray_NBYTES(words) != sizeof(ga_philox_stream)) {
        PyErr_SetString(PyExc_TypeError, "a Philox stream is a NumPy array of two uint64");
        return NULL;
    }
    return PyArray_DATA(words);
}

static uint32_t next_word(void *state) {
    ga_philox_stream *stream = state;
    return ga_random_word(stream->key, stream->position++);
}

static uint64_t next_raw(void *state) {
    return next_word(state);
}

static uint64_t next_bits(void *state) {
    ga_philox_stream *stream = state;
    uint64_t pair = (stream->position + 1) / 2;
    stream->position = 2 * (pair + 1);
    return ga_random_bits(stream->key, pair);
}

static double next_uniform(void *state) {
    return ga_to_uniform(next_bits(state));
}

static PyObject *bind_philox(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *capsule = NULL;
    PyObject *array = NULL;
    if (!PyArg_ParseTuple(args, "OO:bind_philox", &capsule, &array)) {
        return NULL;
    }
    bitgen_t *functions = PyCapsule_GetPointer(capsule, "BitGenerator");
    ga_philox_stream *stream = functions == NULL ? NULL : ga_py_philox_stream(array);
    if (stream == NULL) {
        return NULL;
    }
    *functions = (bitgen_t){stream, next_bits, next_word, next_uniform, next_raw};
    Py_RETURN_NONE;
}

PyMethodDef ga_py_bit_generator_functions[] = {
    {"bind_philox", bind_philox, METH_VARARGS,
     "bind_philox($module, capsule, stream, /)\n--\n\n"
     "Makes a bit generator's capsule draw from a stream, which must outlive it."},
    {0},
};
