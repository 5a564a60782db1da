/* The engine's interface: arrays, and all that can be done with them.
 *
 * Each function enters the device by itself. On failure no array has changed its value, so a call
 * may be repeated. The arrays of one call must be on one device. A result belongs to the caller,
 * who ends it with ga_array_release. */
#ifndef GA_CORE_ENGINE_H
#define GA_CORE_ENGINE_H

#include "core/device.h"

/* A view of a storage: one handle on it. Its fields never change, once it is counted. */
typedef struct ga_array {
    struct ga_storage *storage;
    ga_device *device;
    ga_dtype dtype;
    int16_t ndim;
    bool is_alias;
    bool is_uncounted; /* its first extent is only a bound so far: see selection.h */
    int64_t offset;    /* in bytes, like the strides */
    int64_t *strides;
    struct ga_array *next_released;
    int64_t shape[];
} ga_array;

static inline ga_region ga_array_region(const ga_array *array) {
    return (ga_region){array->ndim, ga_itemsize(array->dtype), array->offset, array->shape,
                       array->strides};
}

static inline int64_t ga_array_size(const ga_array *array) {
    return ga_shape_size(array->ndim, array->shape);
}

/* Never blocks and never fails. Takes NULL. */
void ga_array_release(ga_array *array);

bool ga_is_same_view(const ga_array *first, const ga_array *second);

/* The handles on an array's storage, itself among them. */
int ga_count_handles(const ga_array *array);

/* Another view of the same storage. The caller keeps `region` within it. */
ga_status ga_view(const ga_array *array, ga_dtype dtype, const ga_region *region,
                  ga_array **result);

/* The memory that an array is a view of. */
typedef struct {
    const void *space; /* within which addresses can be compared */
    int64_t address;   /* of its first byte; 0 unless it is shared, which alone may be misaligned */
    int64_t bytes;
} ga_memory;

ga_memory ga_memory_of(const ga_array *array);

/* What a new array is to be. `strides` must be dense; NULL means C order. */
typedef struct {
    ga_device *device;
    ga_dtype dtype;
    int ndim;
    const int64_t *shape;
    const int64_t *strides;
} ga_blueprint;

/* These four refuse an array that could never fit on the device. */
ga_status ga_empty(const ga_blueprint *blueprint, ga_array **result);
ga_status ga_full(const ga_blueprint *blueprint, ga_scalar value, ga_array **result);
/* An int64 array whose element at position p is start + sum(p * steps). */
ga_status ga_positions(const ga_blueprint *blueprint, int64_t start, const int64_t *steps,
                       ga_array **result);
/* Copies host memory that is laid out as the blueprint says. */
ga_status ga_upload(const ga_blueprint *blueprint, const void *host, ga_array **result);

/* Fills a dense matrix on a GPU without waiting for queued work. The caller must have waited for
 * the device since the matrix was allocated, and not have used it. */
ga_status ga_upload_rows(const ga_array *block, ga_host_rows *rows);

/* Outside code's memory. `release` is called once, when nothing of ours refers to it any more,
 * though queued work may still use it. The host's lock is held and the device may be entered, so it
 * must not call the engine, nor run code that might. */
typedef struct {
    void (*release)(ga_device *device, void *context);
    void *context;
} ga_owner;

/* A shared array on such memory. `address` is that of the first element; it and the blueprint's
 * strides, which need not be dense, are multiples of the item size. The array must not be empty.
 * On failure `release` is not called. */
ga_status ga_adopt(const ga_blueprint *blueprint, int64_t address, ga_owner owner,
                   ga_array **result);

/* Copies to host memory of the array's shape and dtype, with these dense strides. */
ga_status ga_download(const ga_array *array, void *host, const int64_t *strides);

/* ga_upload and ga_download for pinned memory and a GPU. The copy may go on after the call, until
 * ga_wait. The blueprint must have strides. */
ga_status ga_start_upload(const ga_blueprint *blueprint, const void *host, ga_array **result);
ga_status ga_start_download(const ga_array *array, void *host, const int64_t *strides);

/* Whether ga_copy_to_peer can take an array to this device, and is the quickest way. */
bool ga_suits_peer_copy(const ga_array *array, const ga_device *peer);

/* An array on the peer for that call to fill, with the same shape, dtype and order of axes. */
ga_status ga_empty_on_peer(const ga_array *array, ga_device *peer, ga_array **result);

/* Queues the copy on the array's device. The caller orders the peer's work before and after it. */
ga_status ga_copy_to_peer(const ga_array *array, const ga_array *destination);

/* Computes a copy of a part of a pending value, and leaves the rest pending. Gives NULL if slicing
 * cannot describe the part, as after some reshapes. */
ga_status ga_peek(const ga_array *array, ga_array **result);

/* A lazy copy in a dtype, with dense strides; NULL keeps the order of the array's axes. */
ga_status ga_copy(const ga_array *array, ga_dtype dtype, const int64_t *strides, ga_array **result);

/* An array, which is cast to `dtype`; or, if that is NULL, a scalar of that dtype. */
typedef struct {
    const ga_array *array;
    ga_dtype dtype;
    ga_scalar scalar;
    bool temporary; /* a hint: the array will probably be released right after this call */
} ga_operand;

/* An elementwise op on operands that broadcast together. */
typedef struct {
    ga_device *device;
    ga_op op;
    ga_dtype dtype; /* of the result */
    ga_operand operands[GA_MAX_OPERANDS];
} ga_call;

/* Records a call. */
ga_status ga_apply(const ga_call *call, ga_array **result);

/* Writes a call's result, broadcast and cast, into `destination`. */
ga_status ga_apply_into(const ga_call *call, const ga_array *destination);

/* Writes `source`, broadcast and cast, into `destination`. */
ga_status ga_assign(const ga_array *destination, const ga_operand *source);

/* The same wherever a bool mask is true. The other elements are read and written back in the same
 * turn on the device, so no other thread's write to them is undone. */
ga_status ga_assign_where(const ga_array *destination, const ga_array *mask,
                          const ga_operand *source);

/* Two such writes, to destinations of one shape, of which neither happens without the other. The
 * sources must share no memory with the destinations, though they may be computed from them. `mask`
 * may be NULL. */
ga_status ga_assign_both(const ga_array *const *destinations, const ga_array *mask,
                         const ga_array *const *sources);

typedef struct {
    ga_op op;       /* argmin, argmax, or one whose operands may be taken in any order */
    ga_dtype dtype; /* the operand is cast to it; the result has it too, unless it is a position */
    uint64_t axes;  /* bit n stands for axis n */
    bool keep_dims;
} ga_reduction;

/* Records a reduction. Over no elements it gives the op's identity. */
ga_status ga_reduce(const ga_array *array, const ga_reduction *reduction, ga_array **result);

/* Records a read of the elements that lie `offsets` bytes from an array's first, in C order. An
 * offset beyond the array's bytes reads some element of it. */
ga_status ga_gather(const ga_array *array, const ga_array *offsets, ga_array **result);

/* Writes `values` at such offsets, by one of the ops that write a table, and passes over those
 * beyond the array's bytes. Of the values that store_at sends to one element, any may stay. */
ga_status ga_scatter(ga_op op, const ga_array *destination, const ga_array *offsets,
                     const ga_array *values);

/* Records where each value belongs in a sorted 1-d array of its dtype. */
ga_status ga_search(const ga_array *ordered, const ga_array *values, bool right, ga_array **result);

typedef struct {
    ga_op op;
    ga_dtype dtype; /* of the result; the array casts to it safely, and the op has a loop for it */
    int axis;
    const ga_array *starts; /* bools of the array's shape, where the fold begins anew; or NULL */
} ga_scan_request;

/* The running results of an op along an axis, each element's own included. */
ga_status ga_scan(const ga_array *array, const ga_scan_request *request, ga_array **result);

/* Fills an array with pieces, one after another along an axis. A piece has that axis, or lacks it
 * and is one layer. The shapes must fit. A failure may leave some of them written. `done` starts at
 * 0 and counts those, so that a repeated call does not read a piece that it has written over. */
ga_status ga_join(const ga_array *whole, int axis, int64_t count, const ga_array *const *pieces,
                  int64_t *done);

/* A new array of such pieces. It is pending if they are few. */
ga_status ga_joined(const ga_blueprint *blueprint, int axis, int64_t count,
                    const ga_array *const *pieces, ga_array **result);

/* A copy with the elements moved along an axis by `shift`, which is above 0 and below its
 * extent. */
ga_status ga_roll(const ga_array *array, int axis, int64_t shift, ga_array **result);

/* NumPy's matmul, with both operands cast to `dtype`. */
ga_status ga_matmul(const ga_array *left, const ga_array *right, ga_dtype dtype, ga_array **result);

typedef struct {
    const ga_array *const *arrays;
    int count;
} ga_array_list;

/* Both start computing an array, if it is pending. The second's launch also computes those of the
 * `next` that fit its loops, and load nothing more. */
ga_status ga_evaluate(const ga_array *array);
ga_status ga_evaluate_before(const ga_array *array, ga_array_list next);
bool ga_is_pending(const ga_array *array);

/* A hint that the array is about to be released, so that no launch stores it on the side. */
void ga_mark_temporary(const ga_array *array, bool is_temporary);

/* Whether releasing this array would drop a pending value that nothing has read. */
bool ga_is_unused_work(const ga_array *array);

/* A number that changes whenever the storage does; 0 if that can happen unseen. */
int64_t ga_contents_version(const ga_array *array);

/* Starts computing every pending array that is held, but for expanded ones that have fed another
 * op or cannot fit. */
ga_status ga_evaluate_held(ga_device *device);

/* Starts computing the arrays that writes have left pending. */
ga_status ga_evaluate_due(ga_device *device);

/* True only if computing the array and waiting for its device would do nothing. It takes no turn.
 */
bool ga_is_settled(const ga_array *array);

/* Blocks until the work launched so far is done, and the copies under way. */
ga_status ga_wait(ga_device *device);

/* The first copies all of a GPU's buffers to the host, and unless it fails stays entered. A forked
 * child then calls the second, and gives the device the CPU's back end. Both processes leave it. */
ga_status ga_prepare_fork(ga_device *device);
void ga_take_copies(ga_device *device);

/* Passes each plan that computing an array would launch to `visit`, in order, and runs none. */
typedef void (*ga_plan_visitor)(ga_device *device, const ga_plan *plan, void *context);
ga_status ga_rehearse(const ga_array *array, ga_plan_visitor visit, void *context);

/* Describes those launches, with their source. */
ga_status ga_explain(const ga_array *array, ga_text *text);

/* Gives the address of the first element to outside code. From now on the storage keeps its
 * buffer, and nothing reads it lazily. */
ga_status ga_share(const ga_array *array, int64_t *address);

/* A view whose elements, at ga_host_address, are the array's own until it is released. NULL for an
 * array that is empty or shared, and during a capture. */
ga_status ga_make_alias(const ga_array *array, ga_array **result);

/* While the host holds a writable copy of a storage, every use of it fails with GA_BUFFER_ERROR. */
void ga_set_lent_to_host(const ga_array *array, bool lent);

/* Returns spare memory to the system. */
ga_status ga_trim(ga_device *device);
ga_status ga_free_bytes(ga_device *device, int64_t *bytes);

/* Limits on what one pending value may be computed from, and on small work. */
typedef struct {
    bool fusion;           /* false runs each op by itself */
    int cost;              /* of its distinct pending nodes, by ga_op_cost */
    int leaves;            /* arrays read */
    int constants;         /* scalars read */
    int reduction_depth;   /* reductions that feed one another */
    int64_t product_terms; /* with fewer, a GPU's matrix product is quicker fused */
    int64_t small_size;    /* the most elements of work that may run on the host; 0 for none */
    int page_shift;        /* 2 to this power bytes, at least 16, make a page of a host copy */
    int64_t orphan_bytes;  /* on a device, of memory that only pending values keep alive */
    /* So many launches on a GPU are general ones, and the rest wait for their own kernels. If it is
     * negative, each takes what is quickest. */
    int64_t general_launches;
    int batch_size; /* the most launches that reach a GPU's driver together */
    /* Whether a GPU's float32 products go to its tensor cores; if negative, where that pays. */
    int split_products;
} ga_budget_limits;

extern ga_budget_limits ga_budgets;

#endif
