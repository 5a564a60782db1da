/* DLPack's capsules, made from and read into plain Python values. The package does the rest. */
#include "python/binding.h"

#define MAJOR_VERSION 1

/* The three structures of DLPack's ABI. Strides count elements. */
typedef struct {
    char *data;
    int32_t device_type;
    int32_t device_index;
    int32_t ndim;
    uint8_t type_code;
    uint8_t bits;
    uint16_t lanes;
    int64_t *shape;
    int64_t *strides;
    uint64_t byte_offset;
} tensor;

typedef struct plain_tensor {
    tensor tensor;
    void *context;
    void (*deleter)(struct plain_tensor *);
} plain_tensor;

typedef struct versioned_tensor {
    uint32_t major;
    uint32_t minor;
    void *context;
    void (*deleter)(struct versioned_tensor *);
    uint64_t flags;
    tensor tensor;
} versioned_tensor;

static const char plain_name[] = "dltensor";
static const char versioned_name[] = "dltensor_versioned";

/* Calls the deleter of a capsule that nobody has taken, and so renamed. */
static void destroy_capsule(PyObject *capsule) {
    PyObject *error[3];
    PyErr_Fetch(&error[0], &error[1], &error[2]);
    if (PyCapsule_IsValid(capsule, versioned_name)) {
        versioned_tensor *managed = PyCapsule_GetPointer(capsule, versioned_name);
        if (managed->deleter != NULL) {
            managed->deleter(managed);
        }
    } else if (PyCapsule_IsValid(capsule, plain_name)) {
        plain_tensor *managed = PyCapsule_GetPointer(capsule, plain_name);
        if (managed->deleter != NULL) {
            managed->deleter(managed);
        }
    }
    PyErr_Restore(error[0], error[1], error[2]);
}

/* ---- Exports ---- */

typedef struct {
    union {
        plain_tensor plain;
        versioned_tensor versioned;
    };
    ga_py_loan *loan;
    ga_shape shape;
    ga_shape strides;
} export_block;

static void delete_block(export_block *block) {
    ga_py_end_loan(block->loan);
    free(block);
}

static void delete_plain(plain_tensor *managed) {
    delete_block(managed->context);
}

static void delete_versioned(versioned_tensor *managed) {
    delete_block(managed->context);
}

/* Takes over the block. Without flags the capsule is of the kind that came before version 1. */
static PyObject *make_capsule(export_block *block, tensor described, const uint64_t *flags) {
    described.ndim = block->shape.ndim;
    described.shape = block->shape.extents;
    described.strides = block->strides.extents;
    if (flags == NULL) {
        block->plain = (plain_tensor){described, block, delete_plain};
    } else {
        block->versioned =
            (versioned_tensor){MAJOR_VERSION, 0, block, delete_versioned, *flags, described};
    }
    PyObject *capsule =
        PyCapsule_New(block, flags == NULL ? plain_name : versioned_name, destroy_capsule);
    if (capsule == NULL) {
        delete_block(block);
    }
    return capsule;
}

static PyObject *pack_dlpack(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *owner = NULL;
    long long address = 0;
    tensor described = {.lanes = 1};
    PyObject *shape = NULL;
    PyObject *strides = NULL;
    PyObject *given_flags = NULL;
    PyObject *device = NULL;
    if (!PyArg_ParseTuple(args, "OL(ii)(bb)OOOO:pack_dlpack", &owner, &address,
                          &described.device_type, &described.device_index, &described.type_code,
                          &described.bits, &shape, &strides, &given_flags, &device)) {
        return NULL;
    }
    described.data = (char *)address;
    const ga_device *drained = ga_py_given(device) ? ga_py_parse_device(device) : NULL;
    uint64_t flags = ga_py_given(given_flags) ? PyLong_AsUnsignedLongLong(given_flags) : 0;
    if (PyErr_Occurred()) {
        return NULL;
    }
    export_block *block = ga_allocate(sizeof *block);
    if (block == NULL) {
        return PyErr_NoMemory();
    }
    bool is_read = ga_py_parse_shape(shape, &block->shape) == 0 &&
                   ga_py_parse_shape(strides, &block->strides) == 0;
    block->loan = is_read ? ga_py_lend(owner, drained) : NULL;
    if (block->loan == NULL) {
        free(block);
        return NULL;
    }
    return make_capsule(block, described, ga_py_given(given_flags) ? &flags : NULL);
}

/* ---- Imports ---- */

/* Moves the duty to call the deleter to a capsule of our own, which is returned. */
static PyObject *take(PyObject *capsule, bool is_versioned) {
    const char *name = is_versioned ? versioned_name : plain_name;
    PyObject *owner = PyCapsule_New(PyCapsule_GetPointer(capsule, name), name, destroy_capsule);
    if (owner != NULL) {
        (void)PyCapsule_SetName(capsule,
                                is_versioned ? "used_dltensor_versioned" : "used_dltensor");
    }
    return owner;
}

static PyObject *describe(PyObject *capsule, const tensor *given, const uint64_t *flags) {
    if (given->ndim < 0 || given->ndim > GA_MAX_DIMS || (given->ndim > 0 && given->shape == NULL)) {
        return PyErr_Format(PyExc_BufferError,
                            "the DLPack tensor must have a shape of at most %d dimensions, not %d",
                            GA_MAX_DIMS, given->ndim);
    }
    PyObject *shape = ga_py_integer_tuple(given->ndim, given->shape);
    if (shape == NULL) {
        return NULL;
    }
    PyObject *strides = given->strides == NULL ? Py_NewRef(Py_None)
                                               : ga_py_integer_tuple(given->ndim, given->strides);
    PyObject *owner = strides == NULL ? NULL : take(capsule, flags != NULL);
    return Py_BuildValue("(NK(ii)(iii)NNK)", owner,
                         (unsigned long long)given->data + given->byte_offset, given->device_type,
                         given->device_index, given->type_code, given->bits, given->lanes, shape,
                         strides, (unsigned long long)(flags == NULL ? 0 : *flags));
}

static PyObject *unpack_dlpack(PyObject *Py_UNUSED(module), PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, plain_name)) {
        const plain_tensor *managed = PyCapsule_GetPointer(capsule, plain_name);
        return describe(capsule, &managed->tensor, NULL);
    }
    if (!PyCapsule_IsValid(capsule, versioned_name)) {
        return PyErr_Format(PyExc_BufferError, "%R is not an unused DLPack capsule", capsule);
    }
    const versioned_tensor *managed = PyCapsule_GetPointer(capsule, versioned_name);
    if (managed->major != MAJOR_VERSION) {
        return PyErr_Format(PyExc_BufferError, "the tensor is of DLPack %u.%u; gpuarr reads %d.x",
                            managed->major, managed->minor, MAJOR_VERSION);
    }
    return describe(capsule, &managed->tensor, &managed->flags);
}

PyMethodDef ga_py_dlpack_functions[] = {
    {"pack_dlpack", pack_dlpack, METH_VARARGS, "Make a capsule for memory that an object owns."},
    {"unpack_dlpack", unpack_dlpack, METH_O, "Take a capsule; return its owner and its fields."},
    {NULL, NULL, 0, NULL},
};
