/* What the files of the extension module share. Include it first. */
#ifndef GA_PYTHON_BINDING_H
#define GA_PYTHON_BINDING_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL ga_numpy_array_api
#define PY_UFUNC_UNIQUE_SYMBOL ga_numpy_ufunc_api
#ifndef GA_IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#define NO_IMPORT_UFUNC
#endif
#include <numpy/arrayobject.h>
#include <numpy/ufuncobject.h>

#include "core/routine.h"

/* Casts a function with keywords or a fast calling convention for a method table. */
#define GA_METHOD(function) ((PyCFunction)(void (*)(void))(function))

static inline bool ga_py_is_list_or_tuple(PyObject *object) {
    return PyList_Check(object) || PyTuple_Check(object);
}

/* A subclass may give other items than it holds. */
static inline bool ga_py_is_exact_list_or_tuple(PyObject *object) {
    return PyList_CheckExact(object) || PyTuple_CheckExact(object);
}

/* ---- errors.c ---- */

extern PyObject *ga_py_device_error;

/* Raises the thread's last engine error. Returns -1. */
int ga_py_raise(void);

/* The status of engine work that has failed with Python's exception set, which ga_py_raise keeps.
 */
static inline ga_status ga_py_host_error(void) {
    return GA_FAIL(GA_HOST_ERROR, "Python raised an exception");
}

/* An exception that is set aside. */
typedef struct {
    PyObject *type;
    PyObject *value;
    PyObject *traceback;
} ga_py_error;

static inline ga_py_error ga_py_save_error(void) {
    ga_py_error error;
    PyErr_Fetch(&error.type, &error.value, &error.traceback);
    return error;
}

static inline void ga_py_restore_error(ga_py_error error) {
    PyErr_Restore(error.type, error.value, error.traceback);
}

static inline void ga_py_drop_error(ga_py_error error) {
    Py_XDECREF(error.type);
    Py_XDECREF(error.value);
    Py_XDECREF(error.traceback);
}

/* Whether a call that has just failed is worth repeating: once after collecting garbage, if it ran
 * out of memory, and whenever a handler of Ctrl-C returns. `has_collected` starts as false. */
bool ga_py_recover(bool *has_collected);

/* The calls, in all threads, that are at a point where other code may run: see handles.c. */
extern int ga_py_paused_calls;

static inline void ga_py_end_pause(const int *Py_UNUSED(count)) {
    ga_py_paused_calls--;
}

/* Marks the rest of a block as such a point. */
#define GA_MAY_PAUSE                                                                               \
    __attribute__((cleanup(ga_py_end_pause), unused)) const int paused_calls = ga_py_paused_calls++

/* Makes an engine call, again if need be. 0, or -1 with an exception set. */
#define GA_CALL(call)                                                                              \
    __extension__({                                                                                \
        GA_MAY_PAUSE;                                                                              \
        ga_py_settle_loans();                                                                      \
        bool has_collected = false;                                                                \
        bool has_failed = false;                                                                   \
        do {                                                                                       \
            has_failed = (call) != GA_OK;                                                          \
        } while (has_failed && ga_py_recover(&has_collected));                                     \
        has_failed ? (ga_py_raise(), -1) : 0;                                                      \
    })

/* ---- arguments.c ---- */

/* A function's parameters: the first `required` must be given, and only the first `positional`
 * may be given by position. `names` ends with NULL. */
typedef struct {
    const char *function;
    int required;
    int positional;
    const char *const *names;
} ga_py_signature;

/* Fast-call arguments as a tuple of all values, positional ones first. */
PyObject *ga_py_pack_arguments(PyObject *const *args, Py_ssize_t count, PyObject *keywords);

/* Sorts fast-call arguments into `values`, borrowed, with NULL for those not given. */
int ga_py_parse(const ga_py_signature *signature, PyObject *const *args, Py_ssize_t count,
                PyObject *keywords, PyObject **values);

static inline bool ga_py_given(const PyObject *value) {
    return value != NULL && value != Py_None;
}

/* An integer or a sequence of them. Negative values pass. */
int ga_py_parse_shape(PyObject *object, ga_shape *shape);

/* Both make an axis non-negative, or raise NumPy's AxisError. */
int ga_py_normalize_axis(Py_ssize_t value, int ndim, int *axis);
int ga_py_parse_axis(PyObject *object, int ndim, int *axis);

/* Reads "C", "F", "A" or "K" into `order`, which keeps its value if none is given. */
int ga_py_parse_order(PyObject *object, NPY_ORDER *order);

PyObject *ga_py_integer_tuple(int count, const int64_t *values);

/* ---- dtypes.c ---- */

/* NumPy's dtype objects, borrowed. */
extern PyArray_Descr *ga_py_descriptors[GA_DTYPE_COUNT];

void ga_py_init_dtypes(void);

/* Both raise HostOnlyError for a dtype we lack. The first is for data, and ignores byte order. The
 * second is for a request, in any form that numpy.dtype takes, and refuses the other byte order. */
int ga_py_dtype_of(PyArray_Descr *descriptor, ga_dtype *dtype);
int ga_py_parse_dtype(PyObject *object, ga_dtype *dtype);

/* The dtype that NumPy gives a host scalar. */
int ga_py_scalar_dtype(PyObject *scalar, ga_dtype *dtype);

/* Replaces `*dtype` with the one that it and `other` promote to. */
int ga_py_promote(PyArray_Descr *other, ga_dtype *dtype);

/* Converts a Python or NumPy scalar as NumPy does when it stores one in an array. */
int ga_py_pack_scalar(PyObject *object, ga_dtype dtype, ga_scalar *scalar);

/* Raises TypeError unless the rule allows the cast. */
int ga_py_check_cast(ga_dtype from, ga_dtype to, NPY_CASTING rule);

/* Gives NumPy's ComplexWarning if the cast drops an imaginary part. */
int ga_py_warn_of_cast(ga_dtype from, ga_dtype to);

/* ---- array.c ---- */

typedef struct {
    PyObject_HEAD
    ga_array *array;
    ga_array *former; /* a list of the handles that it had before: see handles.c */
    PyObject *base;   /* the array that this is a view of, or NULL */
    PyObject *weak_references;
    PyObject *snapshots;     /* a list of those that must live as long as the array, or NULL */
    struct ga_py_loan *loan; /* of its memory, to streams that we do not know; or NULL */
    PyObject *original; /* of a base that copies host memory where NumPy would view it, or NULL */
    unsigned changes;   /* how often its handle has changed */
    bool was_swapped;   /* a base that was uploaded from the other byte order */
    bool writeable;     /* ask ga_py_is_writeable */
    bool is_scalar;     /* a lazy scalar: see scalars.h */
    bool is_weak; /* stands for a Python float in a captured function, and promotes like one */
} ga_py_array;

extern PyTypeObject *ga_py_array_type;

static inline bool ga_py_is_exact_array(PyObject *object) {
    return Py_IS_TYPE(object, ga_py_array_type);
}

/* Subclasses inherit the offset, which spares most other types a search of their bases. */
static inline bool ga_py_is_subclass_instance(PyObject *object) {
    return !ga_py_is_exact_array(object) &&
           Py_TYPE(object)->tp_weaklistoffset == offsetof(ga_py_array, weak_references) &&
           PyType_IsSubtype(Py_TYPE(object), ga_py_array_type);
}

static inline bool ga_py_is_array(PyObject *object) {
    return ga_py_is_exact_array(object) || ga_py_is_subclass_instance(object);
}

/* The handle as it is, which may be uncounted: see core/selection.h. */
static inline ga_array *ga_py_peek(PyObject *object) {
    return ((ga_py_array *)object)->array;
}

/* Waits for an uncounted array's length. Unlike ga_py_unwrap, it can raise. */
int ga_py_count(PyObject *object);

ga_array *ga_py_unwrap_uncounted(PyObject *object);

static inline ga_array *ga_py_unwrap(PyObject *object) {
    ga_array *array = ga_py_peek(object);
    return __builtin_expect(array->is_uncounted, 0) ? ga_py_unwrap_uncounted(object) : array;
}

/* Both take over `array`, even on failure. The second makes a 0-d result a scalar. */
PyObject *ga_py_wrap(ga_array *array);
PyObject *ga_py_wrap_result(ga_array *array);

/* A view of an array that shares its memory; of a scalar, a copy. */
PyObject *ga_py_view(PyObject *self, ga_dtype dtype, const ga_region *region);

/* Raises ValueError unless the array is on this device. */
int ga_py_check_device(PyObject *self, const ga_device *device);

int ga_py_init_array(void);

/* ---- handles.c ---- */

/* The setter of the attribute with this name. */
int ga_py_set_layout(PyObject *object, PyObject *value, void *name);

void ga_py_release_former(ga_py_array *self);

extern PyMethodDef ga_py_handle_methods[];
extern PyMethodDef ga_py_handle_functions[];

/* ---- subclasses.c ---- */

/* A view of the whole array that is an exact ndarray. The second leaves all but a subclass's
 * instance as it is. */
PyObject *ga_py_plain_view(PyObject *self);
PyObject *ga_py_strip(PyObject *object);

/* Both take over `result`, and pass on NULL and scalars. They give an array a class, and call its
 * __array_finalize__ with `parent`. */
PyObject *ga_py_as_subclass(PyObject *result, PyTypeObject *type, PyObject *parent);

static inline PyObject *ga_py_inherit(PyObject *result, PyObject *parent) {
    return ga_py_is_exact_array(parent) ? result
                                        : ga_py_as_subclass(result, Py_TYPE(parent), parent);
}

/* The setter of __class__, which is object's. */
int ga_py_set_class(PyObject *self, PyObject *type, void *closure);

extern PyMethodDef ga_py_subclass_functions[];

/* ---- origins.c ---- */

bool ga_py_is_writeable(PyObject *self);

/* Raises ValueError for a read-only array, and TypeError for a scalar. */
int ga_py_check_writeable(PyObject *self);

/* Raises TypeError if the array's raw bytes are not those that NumPy's would have. */
int ga_py_check_byte_order(PyObject *self);

extern PyMethodDef ga_py_origin_methods[];
extern PyGetSetDef ga_py_origin_properties[];

/* ---- dropped.c ---- */

/* ga_array_release for the handle of a Python object. */
void ga_py_drop(ga_array *array);

/* Computes or warns of the results that were dropped unread. */
int ga_py_attend_to_dropped(void);

/* Lets go of those that wait to be computed, and so of their inputs' memory. */
void ga_py_forget_dropped(void);

/* Counts a timing event in or out. While there are any, dropped results are computed. */
void ga_py_count_timing_event(int change);

extern PyMethodDef ga_py_dropped_functions[];

/* ---- float_errors.c ---- */

int ga_py_init_float_errors(void);

/* Whether errstate asks to hear of this call's floating-point errors: 1, 0, or -1 on failure. Such
 * a call is left to the package. */
int ga_py_checks_float_errors(void);

/* Reports the errors of casting an array, if errstate asks for them. */
int ga_py_check_cast_values(PyObject *self, ga_dtype dtype);

/* The same as the first, whoever calls. */
int ga_py_watches_float_errors(void);

extern PyMethodDef ga_py_float_error_functions[];

/* ---- fall_through.c ---- */

/* The TypeError for what no device can do. Raise it only before a call has written anything. */
extern PyObject *ga_py_host_only_error;

int ga_py_init_fall_through(PyObject *module);

static inline bool ga_py_is_plain_operand(PyObject *object) {
    return ga_py_is_exact_array(object) || PyFloat_CheckExact(object) || PyLong_CheckExact(object);
}

static inline bool ga_py_are_plain(PyObject *const *objects, Py_ssize_t count) {
    while (count > 0 && ga_py_is_plain_operand(objects[count - 1])) {
        count--;
    }
    return count == 0;
}

/* A call of one of our functions that NumPy has too. All is borrowed. */
typedef struct {
    PyObject *ours;
    PyObject *numpys;
    PyObject *parameters; /* the positional ones' names, of which the last repeats; or NULL */
    PyObject *const *args;
    Py_ssize_t count;
    PyObject *keywords;
} ga_py_call;

/* Whether an argument is for NumPy alone: 1, 0, or -1 on failure. */
int ga_py_has_oddity_for_numpy(const ga_py_call *call);

/* The same, with the commonest answer at no cost. */
static inline int ga_py_needs_numpy(const ga_py_call *call) {
    bool is_plain = call->keywords == NULL && ga_py_are_plain(call->args, call->count);
    return is_plain ? 0 : ga_py_has_oddity_for_numpy(call);
}

PyObject *ga_py_fall_through(const ga_py_call *call);

/* Falls through if our function has refused the call, and otherwise keeps its exception. */
PyObject *ga_py_after_failure(const ga_py_call *call);

extern PyMethodDef ga_py_fall_through_functions[];

/* ---- twins.c, shortcuts.c, functions.c ---- */

/* NumPy's counterpart of one of our functions. */
typedef struct {
    PyObject *function;
    const char *name;
    double element_time; /* nanoseconds */
    bool multiplies;     /* its work is the product of its operands' sizes, not their sum */
    bool computes;       /* and so may meet floating-point errors */
    PyObject *home;      /* a dict that has our types of result tuples, or NULL */
} ga_py_twin;

/* Both are 1 if the twin has made `result`, 0 if the call is left to us, and -1 on failure. The
 * second writes unless `value` is NULL. */
int ga_py_offer_to_twin(const ga_py_twin *twin, PyObject *const *args, Py_ssize_t count,
                        PyObject *keywords, PyObject **result);
int ga_py_offer_index_to_twin(PyObject *self, PyObject *key, PyObject *value, PyObject **result);

/* As a device does. In float_errors.c. */
PyObject *ga_py_call_ignoring_errors(const ga_py_twin *twin, PyObject *const *args,
                                     Py_ssize_t count, PyObject *keywords);

/* Answers as those two do. A function names its own, and most have none. */
typedef int ga_py_shortcut(PyObject *const *args, Py_ssize_t count, PyObject **result);
ga_py_shortcut *ga_py_find_shortcut(const char *name);

/* A type whose instances bind, pickle and take attributes as Python's functions do. */
typedef struct {
    const char *name;
    int size;
    newfunc construct;
    destructor deallocate;
    PyMemberDef *members;
    reprfunc represent; /* or NULL */
} ga_py_function_type;

int ga_py_add_function_type(PyObject *module, const ga_py_function_type *own);

int ga_py_init_functions(PyObject *module);

/* ---- assign.c ---- */

/* Whether the caller's reference is probably the last one to this array's memory. */
bool ga_py_is_temporary(PyObject *self);

/* Whether an object is one number on the host: a Python or NumPy scalar, or a 0-d NumPy array. */
bool ga_py_is_host_scalar(PyObject *object);

/* Writes any value into a view, as `view[...] = value` does. */
int ga_py_assign(const ga_array *destination, PyObject *value);

/* Copies `result`, whose reference it takes over, into an `out=` array of its shape, on the device
 * or the host, and returns `out`. Passes on a NULL result, and any result if `out` is not given. */
PyObject *ga_py_deliver(PyObject *result, PyObject *out, NPY_CASTING rule);

/* ---- indexing.c, shapes.c, copies.c, overlap.c, creation.c, control.c, primitives.c ---- */

/* Turns "A" into "C" or "F", and leaves the other orders. */
NPY_ORDER ga_py_resolve_order(const ga_region *model, NPY_ORDER order);

/* The strides of a dense copy of `model` with this item size, in one of NumPy's four orders. */
void ga_py_copy_strides(const ga_region *model, NPY_ORDER order, int itemsize, int64_t *strides);

/* Whether it has those strides already. */
bool ga_py_is_in_order(const ga_array *array, NPY_ORDER order);

/* A lazy copy. That of a scalar is a scalar. */
PyObject *ga_py_copy(PyObject *self, ga_dtype dtype, NPY_ORDER order);

/* Raises ValueError unless a region is aligned, and lies within the memory. */
int ga_py_check_region(const ga_region *region, ga_memory memory);

/* Computes what is held on every device, and waits for it. */
int ga_py_synchronize(void);

extern PyType_Slot ga_py_indexing_slots[];
extern PyMethodDef ga_py_indexing_functions[];
extern PyMethodDef ga_py_shape_methods[];
extern PyMethodDef ga_py_shape_functions[];
extern PyGetSetDef ga_py_shape_properties[];
extern PyMethodDef ga_py_copy_methods[];
extern PyMethodDef ga_py_overlap_methods[];
extern PyMethodDef ga_py_creation_functions[];
extern PyMethodDef ga_py_control_functions[];
extern PyMethodDef ga_py_primitive_functions[];

/* ---- ufunc.c, elementwise.c, operators.c, products.c, reductions.c: see also ufunc.h ---- */

extern PyMethodDef ga_py_ufunc_methods[];
extern PyMethodDef ga_py_elementwise_functions[];
extern PyType_Slot ga_py_operator_slots[];
extern PyMethodDef ga_py_product_functions[];
extern PyMethodDef ga_py_reduction_methods[];
extern PyMethodDef ga_py_reduction_functions[];
int ga_py_init_ufuncs(PyObject *module);

/* ---- devices.c ---- */

/* The device that a `device=` argument names; for NULL or None, the selected one. */
ga_device *ga_py_parse_device(PyObject *object);

/* The Device object, as a new reference. */
PyObject *ga_py_device_object(const ga_device *device);

extern PyMethodDef ga_py_device_functions[];

/* ---- hooks.c ---- */

/* Calls a function that the package has registered under this name, with Py_BuildValue's format
 * for a tuple. */
PyObject *ga_py_call_hook(const char *name, const char *format, ...);

extern PyMethodDef ga_py_hook_functions[];

int ga_py_init_hooks(void);

/* ---- upload.c, upload_rows.c ---- */

/* A device array as it is, wherever it is; anything else uploaded to `device` (NULL: the selected
 * one) as numpy.asarray(object, dtype) would read it. `dtype` may be NULL. */
PyObject *ga_py_as_array(PyObject *object, PyArray_Descr *dtype, ga_device *device);

/* The same for a NumPy array, of which GPUARR_TRANSFERS does not hear. */
PyObject *ga_py_upload_quietly(PyObject *host, ga_device *device);

/* What array(object) gives; and full(shape, *fill), or with no fill empty(shape). */
PyObject *ga_py_new_array_from(PyObject *object);
PyObject *ga_py_new_floats(PyObject *shape, const double *fill);

typedef enum {
    GA_COPY_IF_NEEDED,
    GA_COPY_ALWAYS,
    GA_COPY_NEVER,
} ga_py_copy_mode;

/* NumPy's `copy=` argument: None or NULL, true, or false. */
int ga_py_parse_copy(PyObject *object, ga_py_copy_mode *mode);

/* A NumPy array's elements as a region that starts at its data pointer. */
static inline ga_region ga_py_host_region(PyArrayObject *host) {
    return (ga_region){PyArray_NDIM(host), (int)PyArray_ITEMSIZE(host), 0, PyArray_DIMS(host),
                       PyArray_STRIDES(host)};
}

extern PyMethodDef ga_py_upload_functions[];
extern PyMethodDef ga_py_row_functions[];
extern PyMethodDef ga_py_upload_methods[];

/* ---- index_arrays.c ---- */

PyObject *ga_py_get_by_arrays(PyObject *self, PyObject *key);
int ga_py_set_by_arrays(PyObject *self, PyObject *key, PyObject *value);

extern PyMethodDef ga_py_index_array_functions[];

/* ---- joining.c ---- */

extern PyMethodDef ga_py_joining_functions[];

/* Joins a list of device arrays of one shape, all on one device, along a new first axis. */
PyObject *ga_py_stack(PyObject *parts, NPY_ORDER order);

/* ---- transfer_reports.c ---- */

bool ga_py_watches_transfers(void);

/* Both tell the package of a copy that may be implicit, if it has asked, and fail if it objects.
 * `source` is the user's object, which NumPy read as `host`. */
int ga_py_report_upload(PyObject *source, PyObject *host, bool is_operand);
int ga_py_report_download(PyObject *self);

extern PyMethodDef ga_py_transfer_functions[];

/* ---- loans.c, sharing.c, dlpack.c ---- */

/* A reference to the owner of memory that is shared with another library. */
typedef struct ga_py_loan ga_py_loan;

/* Both are NULL with an exception set. A loan to another library that names a GPU lasts until our
 * first call after its end, which waits for all work on that GPU. */
ga_py_loan *ga_py_lend(PyObject *owner, const ga_device *drained);
ga_py_loan *ga_py_borrow(PyObject *owner, ga_device *device, int64_t bytes);

/* Ends a loan, now or soon. Any thread may call it, with or without the GIL, at any time. */
void ga_py_end_loan(ga_py_loan *loan);

/* A ga_owner's `release`: ends a borrowing once our queued work is done. */
void ga_py_give_back(ga_device *device, void *loan);

/* Both let go of the owners of loans that have ended, which may run Python code. The first never
 * waits for a GPU, and leaves the loans that would have to. */
void ga_py_settle_ended_loans(void);
void ga_py_settle_loans(void);

int ga_py_init_loans(void);

extern PyMethodDef ga_py_sharing_functions[];
extern PyMethodDef ga_py_dlpack_functions[];

/* ---- download.c ---- */

/* A new, writable NumPy array with the values of a device array, in its order of axes. */
PyObject *ga_py_download(PyObject *self);
PyObject *ga_py_download_in_order(PyObject *self, NPY_ORDER order);

/* A read-only one with the array's own strides. */
PyObject *ga_py_snapshot(PyObject *self);

/* What the calling code gets for `numpy.asarray(self)`: a library an alias, others a snapshot. */
PyObject *ga_py_export(PyObject *self);

/* Copies a device array into a NumPy array of its shape, casting under this rule. */
int ga_py_download_into(PyObject *self, PyObject *out, NPY_CASTING rule);

extern PyMethodDef ga_py_download_functions[];
extern PyMethodDef ga_py_download_methods[];

/* ---- pinned.c, events.c ---- */

/* The `blocking=` argument, which may be NULL. */
int ga_py_parse_blocking(PyObject *blocking, bool *may_go_on);

/* Whether a copy between a dense NumPy array and this device can go on after its call. */
bool ga_py_can_fly(PyArrayObject *host, const ga_device *device);

/* Waits for the copies under way that a read of a NumPy array, or a write, would race with. */
int ga_py_await_flights(PyArrayObject *host, bool is_write);

extern PyMethodDef ga_py_pinned_functions[];
extern PyMethodDef ga_py_event_functions[];

/* ---- numbers.c ---- */

extern PyMethodDef ga_py_number_methods[];
extern PyType_Slot ga_py_number_slots[];

/* ---- callers.c ---- */

typedef enum {
    GA_USERS_CODE,
    GA_HOST_LIBRARY,
    GA_COMPILED_LIBRARY,
    GA_DEVICE_LIBRARY,
    GA_OWN_CODE,
} ga_py_caller_kind;

/* The kind of the Python code that is running. It cannot fail. */
ga_py_caller_kind ga_py_caller(void);

static inline bool ga_py_is_library_calling(void) {
    ga_py_caller_kind kind = ga_py_caller();
    return kind != GA_USERS_CODE && kind != GA_OWN_CODE;
}

/* The instruction of Python code that is using an array. The pointers are only compared. */
typedef struct {
    const void *array;
    const void *code;
    int instruction;
} ga_py_call_site;

ga_py_call_site ga_py_current_site(PyObject *self);
bool ga_py_is_current_site(ga_py_call_site site, PyObject *self);

extern PyMethodDef ga_py_caller_functions[];

/* ---- guests.c ---- */

/* The getter of __class__. */
PyObject *ga_py_get_class(PyObject *self, void *closure);

/* What the calling code gets of an operator, a method or one of NumPy's functions: in a library
 * with compiled parts, NumPy's arrays. The first leaves large ones as they are. Both take over
 * `result`, and pass on NULL. */
PyObject *ga_py_hand_over(PyObject *result);
PyObject *ga_py_hand_over_at_any_size(PyObject *result);

/* These hear of each `self[i]` that is a view, and of each `self[i] = array`. The second may set
 * `other` to a new reference, which is to be written instead. */
void ga_py_note_row(PyObject *self, int64_t offset);
int ga_py_watch_swap(PyObject *self, const ga_region *row, PyObject *value, PyObject **other);

/* ---- aliases.c ---- */

/* A NumPy array that follows writes to ours, and whose writes come back. Where there can be none,
 * the first gives 0 rather than 1, and the second a snapshot. */
int ga_py_try_alias(PyObject *self, PyObject **result);
PyObject *ga_py_alias(PyObject *self);

/* A writable copy, which is written back when it dies. Until then the array is out of use. */
PyObject *ga_py_stand_in(PyObject *self, NPY_ORDER order);

extern PyMethodDef ga_py_alias_functions[];
extern PyMethodDef ga_py_alias_methods[];

/* ---- buffer_protocol.c ---- */

/* NumPy swallows the errors of a buffer request and calls __array__. An interrupt would not happen
 * again there, so this raises it again. 0 if there was none. */
int ga_py_raise_swallowed(PyObject *self);

/* The getter of __array_interface__. */
PyObject *ga_py_get_interface(PyObject *self, void *closure);

extern PyType_Slot ga_py_buffer_slots[];

/* ---- recording.c, changes.c ---- */

extern PyMethodDef ga_py_change_functions[];

int ga_py_init_recording(PyObject *module);

/* Whether this thread is capturing a function. */
bool ga_py_is_capturing(void);

/* While it is, makes an object live as long as the recording. */
int ga_py_keep_for_replay(PyObject *object);

/* ---- host_routines.c ---- */

/* A NumPy view of memory that is laid out as an array is. */
PyObject *ga_py_host_view(const ga_array *array, void *memory, int flags);

/* Runs a function of NumPy arrays on the memory of a call's arrays, on the CPU device. */
int ga_py_run_on_host(ga_routine_call *call, PyObject *function);
/* ---- kernels.c ---- */

int ga_py_init_kernels(PyObject *module);

/* ---- blocks.c, peek.c, profile.c ---- */

/* The `with device:` blocks in force, in all threads. */
extern int ga_py_open_device_blocks;

int ga_py_init_blocks(PyObject *module);

/* The second lists each launch's (name, device, seconds, bytes, reason, compiled). */
int ga_py_start_profile(void);
PyObject *ga_py_stop_profile(void);

extern PyMethodDef ga_py_peek_functions[];
extern PyMethodDef ga_py_profile_functions[];

/* ---- numpy_loops.c ---- */

/* Hands NumPy's inner loops to the CPU's back end, once. */
int ga_py_prepare_loops(void);

/* See ga_host_hooks. */
ga_dtype ga_py_result_of_loop(ga_op op, ga_dtype first, ga_dtype last);

/* Opens the CPU device with NumPy's inner loops, once. NULL with an exception set. */
ga_device *ga_py_open_cpu(void);

#endif
