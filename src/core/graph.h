/* The core's own objects: buffers, nodes and storages. All of it needs the device entered.
 *
 *     ga_array --> ga_storage --> ga_buffer <-- GA_LOAD node <-- node <-- node
 *                       '------------- or, while pending ----------------^
 *
 * Users' handles are counted on storages; the graph refers only to nodes and buffers. So a storage
 * can move to another buffer and leave its pending readers the old one. A write makes a stored
 * storage pending again, and its buffer then waits as the *home* of the new value. */
#ifndef GA_CORE_GRAPH_H
#define GA_CORE_GRAPH_H

#ifdef GA_PYTHON_BINDING_H
#error "the binding uses engine.h, and knows nothing of the graph"
#endif

#include "base/list.h"
#include "core/engine.h"
#include "core/profile.h"

typedef struct ga_node ga_node;
typedef struct ga_storage ga_storage;

/* Device memory. An orphan is one that no storage owns and only pending readers keep alive. */
typedef struct ga_buffer {
    ga_device *device;
    int64_t address;
    int64_t bytes;
    int references;  /* its storage, its readers, and copies in progress */
    ga_link readers; /* GA_LOAD nodes, oldest first */
    ga_link orphan;
    uint64_t orphaned; /* when, by ga_new_mark */
    ga_link listed;
    ga_owner owner;  /* of outside code's memory; zeros for our own */
    void *for_child; /* a host copy from the latest fork, or NULL */
} ga_buffer;

/* An edge from a node to one of its operands, listed in the operand's `users`. */
typedef struct {
    ga_node *node;
    ga_node *user;
    ga_link link;
} ga_operand_edge;

/* An index: `start`, plus `step` times the index on `axis` unless that is -1. */
typedef struct {
    int64_t start;
    int64_t step;
    int axis;
} ga_slice;

/* Patches, and the values that are computed part by part, have at most this many axes. */
#define GA_MAX_PATCH_DIMS 6

/* One evaluation takes at most this many launches. */
#define GA_MAX_LAUNCHES 32

/* A window along one axis: `count` indices from `low` up, `step` apart. They run along this axis of
 * the value that fills it, counted from the last, or along none if that is -1. */
typedef struct {
    int64_t low;
    int64_t step;
    int64_t count;
    int value_axis;
    bool is_reversed;
} ga_span;

static inline int64_t ga_span_end(const ga_span *span) {
    return span->low + span->step * (span->count - 1) + 1;
}

/* A span's bounds, widened over the indices that its step would pass over anyway. */
static inline int64_t ga_span_floor(const ga_span *span) {
    return span->low - span->step + 1;
}

static inline int64_t ga_span_ceiling(const ga_span *span) {
    return span->low + span->step * span->count;
}

/* A value that never changes. Once computed, the node turns into a GA_LOAD of the result, which
 * all its users then read. Operands broadcast to the node's shape. No node is empty. */
struct ga_node {
    ga_kind kind;
    ga_op op;
    ga_dtype dtype;
    int ndim;
    int references; /* its users, its storage, and the engine's own variables */
    int operand_count;
    int64_t size;

    /* These sum up what lay beneath the node when it was made. */
    int64_t source_size; /* of the largest array that it is computed from */
    int tree_cost;       /* shared nodes count once for each path; saturates */
    int reduction_depth;
    bool has_slice;
    bool has_patch;
    bool is_short; /* a reduction that may be unrolled, and so adds nothing to the depth */

    int64_t sliced_elements; /* that slices of it have read */
    bool is_reduced;         /* a reduction has been recorded over it */
    uint8_t runs;            /* launches that have computed it and left it pending; saturates */
    bool settled;            /* the launch being prepared will replace it */
    ga_storage *storage;     /* the pending array that it is the value of: then it is "held" */
    ga_link users;
    ga_operand_edge operands[GA_MAX_OPERANDS];
    union {
        struct { /* GA_LOAD; GA_INDEX has only the offset */
            int64_t offset;
            ga_buffer *buffer;
            ga_link reader;
        };
        ga_scalar constant;
        uint64_t reduced_axes; /* of the operand; the node keeps them if its ndim is the same */
        struct {               /* GA_VIEW */
            ga_slice *slices;  /* the index on each axis of the operand */
            bool is_slice;     /* rather than only a transposition or a broadcast */
        };
        struct {             /* GA_PATCH */
            ga_span *window; /* a span for each axis */
            bool is_covered; /* by the next piece of its join, which counts as one border */
        };
        int wasted_work; /* GA_SELECTION: the cost of its uses so far, had its mask been all false
                          */
    };

    /* Scratch for traversals. A mark is set if it equals the traversal's number. */
    uint64_t tally_mark;
    uint64_t walk_mark;
    uint64_t survey_mark;
    uint64_t plan_mark;
    uint64_t rehearsal_mark;
    ga_node *walk_next;
    int last_visit;

    /* Of the memory or index that a leaf reads; for other nodes, the order to store them in. */
    int64_t *strides;
    int64_t shape[];
};

/* What indices.c has learnt of a storage's elements, read as a dtype, at a ga_contents_version. */
typedef struct {
    int64_t version;
    int64_t extent; /* of the shortest axis that they were found to fit, or 0 */
    ga_dtype dtype;
    bool may_be_negative;
    bool is_distinct;
    uint8_t searches; /* for repeats among them; saturates */
} ga_index_facts;

/* What views share: a buffer or, while pending, a node. */
struct ga_storage {
    ga_device *device;
    int handles;
    int loans;          /* writable copies that the host holds */
    bool shared;        /* outside code knows the buffer's address */
    int pins;           /* recordings that know it */
    uint64_t birth;     /* the number of the recording that it was born in, or 0 */
    uint64_t enrolment; /* that of the latest one to pin it */
    bool used;          /* it has been an operand */
    bool is_temporary;  /* see ga_mark_temporary */
    bool is_spared;     /* a launch has computed its value, and left it pending */
    bool is_making_way; /* the other readers of its home are being computed */
    int64_t writes;     /* that may have changed it */
    /* Of a mask's true elements, at that ga_contents_version; or the length of a selection that is
     * uncounted. */
    ga_array *count;
    int64_t counted_version;
    int64_t known_count; /* of such a count: its value plus 1, once that has been read */
    ga_index_facts index_facts;
    int64_t bytes;
    ga_buffer *buffer;
    ga_node *node;
    ga_buffer *home;
    struct ga_host_copy *host; /* or NULL. With one, it may have neither buffer nor node */
    double lean;               /* see placement.c */
    int64_t looks;
    ga_link pending;
    uint64_t pending_since; /* by ga_new_mark */
    ga_link due;            /* while it is pending because of a write */

    /* Its *frame*: the array that it was made as, or last written as a whole. A node has this. */
    ga_dtype dtype;
    int ndim;
    int64_t *strides;
    int64_t shape[];
};

static inline bool ga_is_due(const ga_storage *storage) {
    return storage != NULL && !ga_link_is_alone(&storage->due);
}

typedef struct {
    int cost;
    int leaves;
    int constants;
    uint32_t borders[GA_MAX_PATCH_DIMS]; /* of patches, from the last axis: see ga_add_borders */
    bool is_ragged;
} ga_tally;

/* One device's share of the engine. */
typedef struct ga_graph {
    ga_link pending;   /* storages, oldest first */
    ga_link due;       /* those of them that writes have made so */
    ga_link orphans;   /* buffers, oldest first */
    ga_link buffers;   /* all */
    ga_buffer nothing; /* of no bytes, for an array that turns out to be empty */
    int64_t tasks_at_fork;
    int64_t orphan_bytes;
    int64_t largest_orphan;
    int64_t spared_bytes;
    int ways_being_made;
    bool has_launched;  /* since the orphans were last limited */
    bool is_starved;    /* an allocation has failed since then */
    ga_array *released; /* by other threads, while the device was entered */
    struct ga_recording *released_recordings;
    struct ga_alias_use *alias_uses; /* in this turn */
    uint64_t mail_count;             /* of scalars sent to the mailbox */
    uint64_t last_mark;
    uint64_t tally_mark;
    ga_tally tally; /* of the nodes that carry tally_mark */
    struct ga_planner *planner;
} ga_graph;

static inline uint64_t ga_new_mark(ga_graph *graph) {
    return ++graph->last_mark;
}

/* ---- buffer.c ---- */

/* The most that the device could ever hold for us. */
int64_t ga_capacity(const ga_device *device);

/* Fails with the message for a request that cannot be met. */
ga_status ga_out_of_memory(ga_device *device, int64_t bytes);

/* The first leaves it to a recording, if one is being made. */
ga_status ga_buffer_new(ga_device *device, int64_t bytes, ga_buffer **result);
ga_status ga_buffer_allocate(ga_device *device, int64_t bytes, ga_buffer **result);

/* For an upload that runs beside the queued work, and is submitted next. */
ga_status ga_buffer_for_flight(ga_device *device, int64_t bytes, ga_buffer **result);

/* A buffer on outside code's memory, which counts toward nothing. Set its owner afterwards. */
ga_status ga_buffer_adopt(ga_device *device, int64_t address, int64_t bytes, ga_buffer **result);
void ga_buffer_release(ga_buffer *buffer);

/* Releases a storage's reference. If readers remain, the buffer is an orphan. */
void ga_buffer_disown(ga_buffer *buffer);

static inline bool ga_is_orphan(const ga_buffer *buffer) {
    return !ga_link_is_alone(&buffer->orphan);
}

/* Stops counting a buffer among the orphans. */
void ga_buffer_unlist(ga_buffer *buffer);

/* ---- node.c ---- */

static inline bool ga_node_is_leaf(const ga_node *node) {
    return node->operand_count == 0;
}

/* Broadcasting has made it larger than every array that it is computed from. */
static inline bool ga_node_is_expanded(const ga_node *node) {
    return node->size > node->source_size;
}

/* A view or a copy, which takes no step of a plan. */
static inline bool ga_node_only_passes_on(const ga_node *node) {
    const ga_node *operand = node->operand_count == 1 ? node->operands[0].node : NULL;
    return operand != NULL &&
           (node->kind == GA_VIEW || (node->op == GA_OP_CAST && node->dtype == operand->dtype));
}

static inline bool ga_node_has_shape(const ga_node *node, int ndim, const int64_t *shape) {
    return node->ndim == ndim && ga_same_values(ndim, node->shape, shape);
}

static inline ga_buffer *ga_home_of(const ga_node *node) {
    return node->storage != NULL ? node->storage->home : NULL;
}

static inline int64_t ga_node_bytes(const ga_node *node) {
    return node->size * ga_itemsize(node->dtype);
}

static inline ga_region ga_node_region(const ga_node *node) {
    int64_t offset = node->kind == GA_LOAD ? node->offset : 0;
    return (ga_region){node->ndim, ga_itemsize(node->dtype), offset, node->shape, node->strides};
}

static inline ga_node *ga_node_retain(ga_node *node) {
    node->references++;
    return node;
}

/* A node with one reference and no operands. NULL `strides` are zeros. NULL if out of memory. */
ga_node *ga_node_new(ga_kind kind, ga_dtype dtype, int ndim, const int64_t *shape,
                     const int64_t *strides);

/* A GA_VIEW node with room for the slices of an operand. */
ga_node *ga_node_new_view(ga_dtype dtype, const ga_region *region, int operand_ndim);

/* A load of all the elements between two bytes of a buffer, for an op that uses a table. */
ga_node *ga_node_new_table(ga_buffer *buffer, ga_dtype dtype, int64_t low, int64_t high);

/* A GA_PATCH node in a storage's frame. It takes over both operands, either of which may be NULL
 * after a failure. */
ga_node *ga_node_new_patch(const ga_storage *frame, const ga_span *window, ga_node *base,
                           ga_node *value);

/* Takes over the caller's reference to `operand`. Set the node's op first. */
void ga_node_add_operand(ga_node *node, ga_node *operand);

/* What the node itself adds to a kernel. */
int ga_node_cost(const ga_node *node);

/* Takes NULL. */
void ga_node_release(ga_node *node);

/* From now on the node's value is read from memory. */
void ga_node_become_load(ga_node *node, ga_buffer *buffer, int64_t offset, const int64_t *strides);

/* The dense strides that the node's value is to be stored with. */
void ga_node_layout(const ga_node *node, int64_t *strides);

/* A breadth-first walk that meets each node once. Only one may be in progress. */
typedef struct {
    uint64_t mark;
    int64_t allowance; /* of edges that ga_walk_add_users may still follow */
    ga_node *first;
    ga_node *last;
} ga_walk;

ga_walk ga_walk_start(ga_graph *graph);
void ga_walk_add(ga_walk *walk, ga_node *node);
void ga_walk_add_users(ga_walk *walk, const ga_node *node);
void ga_walk_add_operands(ga_walk *walk, const ga_node *node);
ga_node *ga_walk_next(ga_walk *walk);

/* ---- storage.c ---- */

/* A new array on `buffer`, or pending on `node`; the other is NULL. The blueprint must have
 * strides. Takes over the caller's reference, even on failure. */
ga_status ga_array_new(const ga_blueprint *blueprint, ga_buffer *buffer, ga_node *node,
                       ga_array **result);

/* ga_array_release for the thread that has entered the device. */
void ga_array_destroy(ga_array *array);

/* Drops the storage's buffer or node, and takes over the caller's reference to `buffer`. */
void ga_storage_set_buffer(ga_storage *storage, ga_buffer *buffer);

/* Makes a node, whose reference it takes over, the value and the frame of a storage. The node has
 * dense strides and at most GA_MAX_PATCH_DIMS axes, or else the frame's. */
void ga_storage_set_node(ga_storage *storage, ga_node *node);

void ga_storage_set_spared(ga_storage *storage, bool is_spared);

/* Fails while the host holds a writable export. */
ga_status ga_check_not_lent(const ga_array *array);

/* Comes before each use of an array's value on the device. */
ga_status ga_check_use(const ga_array *array);

static inline bool ga_storage_can_move(const ga_storage *storage) {
    return !storage->shared && storage->pins == 0;
}

/* Whether an array shows every byte of its storage, once. */
bool ga_array_is_whole(const ga_array *array);

/* ---- create.c ---- */

/* ga_empty, for the thread that has entered the device. */
ga_status ga_allocate_array(const ga_blueprint *blueprint, ga_array **result);

/* ---- read.c ---- */

bool ga_shows_frame(const ga_array *array);

/* A node of one operand, which it takes over and which may be NULL after a failure. */
ga_node *ga_convert(ga_node *operand, ga_op op, ga_dtype dtype, const ga_region *region);

/* Recovers the indexing that made a view from its storage's frame. A reshape may have none. */
bool ga_find_slices(const ga_array *array, ga_slice *slices, bool *is_slice);

/* The value of a whole storage, in its frame. NULL if out of memory. */
ga_node *ga_read_frame(const ga_storage *storage);

/* A reference to a node with the present value of a non-empty array, cast to `dtype`. */
ga_status ga_read(const ga_array *array, ga_dtype dtype, ga_node **result);

/* The same for the very view that is being updated. Each element is read where it is written, which
 * never multiplies the work, so a slice stays fused. */
ga_status ga_read_target(const ga_array *array, ga_dtype dtype, ga_node **result);

/* The same for an array or a scalar. */
ga_status ga_read_operand(const ga_operand *operand, ga_node **result);

/* Replaces `*node` with its cast. On failure it is released and set to NULL. */
ga_status ga_cast_node(ga_node **node, ga_dtype dtype);

/* ---- windows.c ---- */

/* An axis this short has *layers*, and an index this close to an end lies at the *edge*. */
#define GA_SHORT_AXIS 16
#define GA_EDGE 8

/* The window that a view shows of its frame; false unless it has one, with no element twice. */
bool ga_find_window(const ga_array *array, ga_span *window);

/* How many axes a window starts or ends on, away from their edges. */
int ga_count_inland_axes(const ga_storage *frame, const ga_span *window);

/* One index on short axes and all of the others; and a few rows at an edge. */
bool ga_is_layer(const ga_storage *frame, const ga_span *window);
bool ga_is_strip(const ga_storage *frame, const ga_span *window);

bool ga_is_same_window(int ndim, const ga_span *first, const ga_span *second);

/* Notes where a patch's window begins and ends on long axes. Returns whether an axis now has more
 * borders than a stencil's, each of which may add parts with kernels of their own. */
bool ga_add_borders(const ga_node *patch, uint32_t *borders);

/* What lies under the patches that a window misses. */
ga_node *ga_uppermost_in(ga_node *node, const ga_span *window);

/* ---- slicing.c ---- */

/* Computes a pending array if this view of it cannot stay fused. */
ga_status ga_prepare_read(const ga_array *array);

/* ---- defer.c ---- */

/* Whether a storage's value may be left pending after a write. */
bool ga_may_defer(const ga_storage *storage);

/* Makes a write the new value of its storage, unless it is better launched at once. It borrows
 * `value`, which has the destination's dtype. */
ga_status ga_defer_write(const ga_array *destination, ga_node *value, bool is_kept,
                         bool *is_deferred);

/* ---- apply.c ---- */

/* The node of a call whose operands broadcast to a non-empty `shape`, within the budgets.
 * `target` is the array that it is to be written to, or NULL. */
ga_status ga_call_node(const ga_call *call, const ga_shape *shape, const ga_array *target,
                       ga_node **result);

/* The shape that a call's operands broadcast to. */
ga_status ga_call_shape(const ga_call *call, ga_shape *shape);

/* The result follows its operands' order of axes, as in NumPy. */
void ga_call_strides(const ga_call *call, const ga_shape *shape, int64_t *strides);

/* The call that only reads an operand. */
static inline ga_call ga_cast_call(const ga_operand *operand, ga_device *device) {
    return (ga_call){device, GA_OP_CAST, operand->dtype, {*operand}};
}

/* Makes a node, whose reference it takes over, the value of a new array with dense `strides`.
 * `inputs` are the arrays that it reads; some may be NULL. */
ga_status ga_publish(ga_device *device, ga_node *node, const int64_t *strides, int input_count,
                     const ga_array *const *inputs, ga_array **result);

/* ga_apply and ga_copy, for the thread that has entered the device, and never on the host. */
ga_status ga_record_call(const ga_call *call, const ga_shape *shape, ga_array **result);
ga_status ga_lazy_copy(const ga_array *array, ga_dtype dtype, const int64_t *strides,
                       ga_array **result);

/* ---- reduce.c ---- */

/* The steps of each element's C-order position among the reduced axes. */
void ga_position_steps(int ndim, const int64_t *shape, uint64_t axes, int64_t *steps);

/* Computes an array that is about to be reduced, if too many reductions feed it already. */
ga_status ga_prepare_to_reduce(const ga_array *array);

/* Replaces `*node` with its reduction. On failure it is released and set to NULL. */
ga_status ga_reduce_node(ga_device *device, ga_node **node, const ga_reduction *reduction);

/* ga_publish for a new reduction, or a cast of one. */
ga_status ga_publish_reduction(ga_device *device, ga_node *node, const int64_t *strides,
                               int input_count, const ga_array *const *inputs, ga_array **result);

/* ---- count.c ---- */

/* Gives a selection's storage its true length, which may leave it empty and stored. The wait for
 * that does not yield. The second does so for any uncounted array, and for its handle too. */
ga_status ga_count_storage(ga_storage *storage);
ga_status ga_count_array(const ga_array *array);

/* A handle on the stored count of a mask, which is then stored too. It enters the device by itself,
 * and launches that unless the mask has one. NULL if the mask may change unseen. */
ga_status ga_start_count(const ga_array *mask, ga_array **count);
ga_status ga_wait_for_count(const ga_array *count, int64_t *value);

/* ---- compact.c ---- */

/* ga_evaluate_node for a selection. */
ga_status ga_compact(ga_device *device, ga_node *selection, bool alone);

/* ---- budget.c ---- */

/* Computes operands of a new node until it is within the budgets. */
ga_status ga_admit(ga_device *device, ga_node *node);

/* Computes only the value that a step of a loop began from, if that helps a new node to be within
 * the budgets. Says whether it is. */
ga_status ga_try_to_admit(ga_device *device, ga_node *node, bool *fits);

/* Forgets the running count of pending nodes, after a launch has changed them. */
void ga_reset_tally(ga_graph *graph);

/* Computes pending arrays until few orphans are left. Call it before memory grows. */
ga_status ga_limit_orphans(ga_device *device);

/* The same before recording an op, which takes memory only through the launches that cut it. */
static inline ga_status ga_limit_new_orphans(ga_device *device) {
    const ga_graph *graph = device->graph;
    return graph->has_launched || graph->is_starved ? ga_limit_orphans(device) : GA_OK;
}

/* ---- evaluate.c ---- */

/* Launches what it takes to turn a node into a load of a buffer of its own. */
ga_status ga_evaluate_node(ga_device *device, ga_node *node, ga_reason reason);

/* The same, storing no companions. */
ga_status ga_evaluate_alone(ga_device *device, ga_node *node);

/* The same for a node of one element, whose launch also stores it at a second address, unless
 * there is no room for that: then `is_echoed` is false. */
ga_status ga_evaluate_with_echo(ga_device *device, ga_node *node, int64_t address, bool *is_echoed);

/* The first step when the user asks for an array's value. */
ga_status ga_begin_demand(const ga_array *array);

/* Gives an array's storage a buffer, if it is pending. */
ga_status ga_store(const ga_array *array, ga_reason reason);

#endif
