/* An array's memory as bytes: other views of it, and where it lies. */
#include "python/binding.h"

/* Whether every byte of a region that is not empty is within some memory. */
static bool fits(const ga_region *region, ga_memory memory) {
    int64_t ends[2] = {region->offset, region->offset};
    for (int axis = 0; axis < region->ndim; axis++) {
        int64_t length = 0;
        if (__builtin_mul_overflow(region->strides[axis], region->shape[axis] - 1, &length) ||
            __builtin_add_overflow(ends[length > 0], length, &ends[length > 0])) {
            return false;
        }
    }
    return ends[0] >= 0 && ends[1] <= memory.bytes - region->itemsize;
}

static bool is_aligned(const ga_region *region, ga_memory memory) {
    int64_t starts = memory.address | region->offset;
    for (int axis = 0; axis < region->ndim; axis++) {
        starts |= region->strides[axis];
    }
    return starts % region->itemsize == 0;
}

int ga_py_check_region(const ga_region *region, ga_memory memory) {
    if (ga_shape_size(region->ndim, region->shape) == 0) {
        return 0;
    }
    if (!fits(region, memory)) {
        PyErr_Format(PyExc_ValueError,
                     "a view of shape %s and strides %s, from byte %lld, would reach outside the "
                     "array's %lld bytes of memory",
                     ga_format_shape(region->ndim, region->shape).text,
                     ga_format_shape(region->ndim, region->strides).text, (long long)region->offset,
                     (long long)memory.bytes);
        return -1;
    }
    if (!is_aligned(region, memory)) {
        PyErr_Format(PyExc_ValueError,
                     "a view with strides %s, from byte %lld, would not be aligned to its items' "
                     "%d bytes; copy the array first",
                     ga_format_shape(region->ndim, region->strides).text, (long long)region->offset,
                     region->itemsize);
        return -1;
    }
    return 0;
}

static PyObject *reinterpret(PyObject *self, PyObject *args) {
    const ga_array *array = ga_py_unwrap(self);
    PyObject *objects[3];
    long long shift = 0;
    ga_dtype dtype = GA_FLOAT64;
    ga_shape shape;
    ga_shape strides;
    if (!PyArg_ParseTuple(args, "OOOL", &objects[0], &objects[1], &objects[2], &shift) ||
        ga_py_parse_dtype(objects[0], &dtype) < 0 || ga_py_parse_shape(objects[1], &shape) < 0 ||
        ga_py_parse_shape(objects[2], &strides) < 0 ||
        GA_CALL(ga_check_shape(shape.ndim, shape.extents, ga_itemsize(dtype))) < 0) {
        return NULL;
    }
    if (strides.ndim != shape.ndim) {
        PyErr_Format(PyExc_ValueError, "shape %R and strides %R differ in length", objects[1],
                     objects[2]);
        return NULL;
    }
    ga_region region = {shape.ndim, ga_itemsize(dtype), 0, shape.extents, strides.extents};
    if (__builtin_add_overflow(array->offset, shift, &region.offset)) {
        PyErr_Format(PyExc_ValueError, "offset %lld is too large", shift);
        return NULL;
    }
    /* The stride of an axis of one element is never used, so it need not be aligned. */
    for (int axis = 0; axis < shape.ndim; axis++) {
        if (shape.extents[axis] <= 1) {
            strides.extents[axis] -= strides.extents[axis] % region.itemsize;
        }
    }
    return ga_py_check_region(&region, ga_memory_of(array)) < 0 ? NULL
                                                                : ga_py_view(self, dtype, &region);
}

static PyObject *locate(PyObject *self, PyObject *Py_UNUSED(unused)) {
    const ga_array *array = ga_py_unwrap(self);
    ga_memory memory = ga_memory_of(array);
    return Py_BuildValue("Kl", (unsigned long long)(uintptr_t)memory.space,
                         memory.address + array->offset);
}

PyMethodDef ga_py_overlap_methods[] = {
    {"_reinterpret", reinterpret, METH_VARARGS,
     "_reinterpret($self, dtype, shape, strides, shift, /)\n--\n\n"
     "A view of the same memory, from `shift` bytes after the first element. The caller makes\n"
     "it read-only if its elements overlap."},
    {"_locate", locate, METH_NOARGS,
     "_locate($self, /)\n--\n\n"
     "A number for the memory that the array lies in, and the first element's byte in that."},
    {0},
};
