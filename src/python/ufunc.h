/* Ufuncs, their operands and their type rules. */
#ifndef GA_PYTHON_UFUNC_H
#define GA_PYTHON_UFUNC_H

#include "python/binding.h"

/* An operand's type is a dtype, or one of these for a Python number, which adapts to the others. */
enum {
    GA_WEAK_INT = GA_DTYPE_COUNT,
    GA_WEAK_FLOAT,
    GA_WEAK_COMPLEX,
    GA_TYPE_COUNT,
};

#define GA_MAX_INPUTS 2
#define GA_MAX_OUTPUTS 2

/* The dtypes of one of a ufunc's loops: its inputs, then its outputs. */
typedef struct {
    bool known;
    uint8_t dtypes[GA_MAX_INPUTS + GA_MAX_OUTPUTS];
} ga_py_loop;

typedef struct {
    PyObject_HEAD
    vectorcallfunc call;
    const char *name;
    PyObject *numpy_ufunc;
    int input_count;
    int output_count;
    ga_op ops[GA_MAX_OUTPUTS]; /* one for each output */
    ga_py_loop loops[GA_TYPE_COUNT][GA_TYPE_COUNT];
} ga_py_ufunc;

/* Indexed by op, and then by these. matmul lends only its type rules. */
enum {
    GA_UFUNC_DIVMOD = GA_UFUNC_COUNT,
    GA_UFUNC_MODF,
    GA_UFUNC_FREXP,
    GA_UFUNC_MATMUL,
    GA_ALL_UFUNCS,
};

extern ga_py_ufunc *ga_py_ufuncs[GA_ALL_UFUNCS];

/* A call's keywords, borrowed; NULL where they are not given. */
typedef struct {
    PyObject *out[GA_MAX_OUTPUTS];
    PyObject *where;
    PyObject *dtype;
    PyObject *casting;
    PyObject *order;
    bool is_operator; /* NumPy's scalars report integer overflow only then */
} ga_py_options;

/* ---- operands.c ---- */

/* A device array, or else a number on the host. */
typedef struct {
    PyObject *object;
    const ga_array *array; /* which may be uncounted */
    int type;
    bool temporary;
} ga_py_operand;

/* The one device of the device arrays among some objects, of which any may be NULL; if there are
 * none, that of the first real scalar, or else the selected device. */
ga_device *ga_py_common_device(int count, PyObject *const *objects);

/* Uploads what is neither a device array nor a number. Clear the operands even after a failure. */
int ga_py_read_operands(int count, PyObject *const *objects, ga_device *device,
                        ga_py_operand *operands);
void ga_py_clear_operands(int count, ga_py_operand *operands);

/* The operand as the engine takes it, for a loop of this dtype. */
int ga_py_bind_operand(const ga_py_operand *operand, ga_dtype dtype, ga_operand *bound);

/* A `where=` argument as a bool array on the device. */
PyObject *ga_py_read_mask(PyObject *where, ga_device *device);

/* Finds the loop that NumPy would run. `options` may be NULL. */
int ga_py_resolve(ga_py_ufunc *ufunc, const ga_py_operand *inputs, const ga_py_options *options,
                  ga_py_loop *loop);

int ga_py_parse_casting(const ga_py_options *options, NPY_CASTING *rule);

/* ---- special_cases.c ---- */

/* Builds the call for one output of a ufunc. `mask` may be NULL. */
int ga_py_build_call(const ga_py_ufunc *ufunc, int output, const ga_py_operand *inputs,
                     const ga_py_loop *loop, const ga_array *mask, ga_call *call);

/* ---- elementwise.c, products.c ---- */

PyObject *ga_py_call_ufunc(ga_py_ufunc *ufunc, PyObject *const *inputs,
                           const ga_py_options *options);

PyObject *ga_py_matmul(PyObject *const *inputs, const ga_py_options *options);

/* ---- float_errors.c ---- */

/* Has the package make a call, and report its floating-point errors. */
PyObject *ga_py_call_checked(const ga_py_ufunc *ufunc, PyObject *const *inputs,
                             const ga_py_options *options);

/* ---- ufunc.c ---- */

/* Calls a ufunc, or matmul, with Python's arguments. */
PyObject *ga_py_call_with_arguments(ga_py_ufunc *ufunc, PyObject *const *args, Py_ssize_t count,
                                    PyObject *keywords);

#endif
