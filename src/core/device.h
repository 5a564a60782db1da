/* Devices, the table that a back end fills in, and the hooks of the hosting interpreter.
 *
 * Threads: everything runs under the host's one lock (Python's GIL). A thread also *enters* a
 * device for the length of an engine call. It may then drop the host's lock to compile, wait or
 * copy, and the device's graph and back-end state stay its own. */
#ifndef GA_CORE_DEVICE_H
#define GA_CORE_DEVICE_H

#include "core/host_rows.h"
#include "core/plan.h"

typedef struct ga_device ga_device;
struct ga_routine_call;

/* One operand of a product. Element (i, j) lies `i * leading + j` elements from `address`, or
 * `j * leading + i` if transposed. `leading` is at least the length of a stored row. */
typedef struct {
    int64_t address;
    int64_t leading;
    int64_t batch_stride; /* in elements, not negative; 0 repeats one matrix */
    bool transposed;
} ga_matrix;

/* result[batch, rows, columns] = left[batch, rows, depth] @ right[batch, depth, columns], for a
 * float or complex dtype, or see `multiplies_bytes`. No extent is 0. The result is C-contiguous and
 * overlaps nothing. float16 accumulates in float32. */
typedef struct {
    ga_dtype dtype;
    int64_t batch;
    int64_t rows;
    int64_t columns;
    int64_t depth;
    ga_matrix left;
    ga_matrix right;
    int64_t result;
    int64_t workspace; /* see `product_workspace`; 0 if there is none */
} ga_product;

#define GA_MAILBOX_BYTES 4096

/* Any bits would do. A value that happens to have these only waits longer. */
#define GA_NO_MAIL UINT64_C(0x7ff5a5c3d2e1b497)

/* Called with the host's lock held and, but for `release`, the device entered. Work takes effect in
 * the order of the calls, though it may finish later. A failed `run` or `multiply` has changed
 * no array. Of these only the copies and the waits may call ga_device_yield. Byte counts are
 * above 0. */
typedef struct {
    /* Aligned to 16 bytes or more. Returns spare memory to the system before it gives up with
     * GA_MEMORY_ERROR, for which the core writes the message. */
    ga_status (*allocate)(ga_device *device, int64_t bytes, int64_t *address);
    /* `bytes` is as allocated. Queued work may still use the memory, and no other thread has
     * entered the device. Keeps the host's lock and the thread's last error. */
    void (*release)(ga_device *device, int64_t address, int64_t bytes);
    /* Returns spare memory to the system. */
    ga_status (*trim)(ga_device *device);
    /* The bytes that `allocate` could still get, counting spare memory of our own. */
    ga_status (*free_bytes)(ga_device *device, int64_t *bytes);
    /* Both are done with the host's memory when they return, even on failure. */
    ga_status (*upload)(ga_device *device, int64_t address, const void *host, int64_t bytes);
    ga_status (*download)(ga_device *device, void *host, int64_t address, int64_t bytes);
    /* See ga_upload_rows. NULL if uploads cannot run beside other work. */
    ga_status (*upload_rows)(ga_device *device, int64_t address, ga_host_rows *rows, int64_t bytes);
    /* Queues a copy to another device of this back end. NULL if there can be none. */
    ga_status (*copy_to_peer)(ga_device *device, int64_t address, int64_t bytes, ga_device *peer,
                              int64_t peer_address);
    ga_status (*run)(ga_device *device, const ga_plan *plan);
    ga_status (*multiply)(ga_device *device, const ga_product *product);
    /* The bytes with which `multiply` would take a quicker way; 0 for none. May be NULL. */
    int64_t (*product_workspace)(ga_device *device, const ga_product *product);
    /* The body of a routine: see scan.h. */
    ga_status (*scan)(struct ga_routine_call *call, const void *unused);
    /* The same: see select.h. NULL if a scan and a scatter are as quick. */
    ga_status (*compact)(struct ga_routine_call *call, const void *unused);
    /* Appends the source that `run` would compile. NULL if the back end compiles none. */
    void (*describe)(ga_device *device, const ga_plan *plan, ga_text *text);
    /* Blocks until the work queued so far is done. */
    ga_status (*wait)(ga_device *device);
    /* GA_MAILBOX_BYTES of host memory that `run` can store to, or NULL. May be NULL itself. */
    char *(*mailbox)(ga_device *device);
    /* Like `wait`, but it may return as soon as a word of the mailbox is no longer GA_NO_MAIL. */
    ga_status (*wait_for_mail)(ga_device *device, const uint64_t *word);
    /* For captured jobs: see tasks.h. */
    const struct ga_task_backend *tasks;
    /* For copies that run beside other work: see tasks.h. NULL if none can. */
    const struct ga_flight_backend *flights;
    /* NULL if work is done when its call returns, so that the host's clock can time it. */
    const struct ga_timer_backend *timers;
    /* Whether `run` does the work itself, and gives up an abandonable plan for Ctrl-C. */
    bool is_host;
    /* Whether `multiply` beats a fused reduction on small matrices, and on two long vectors. */
    bool prefers_library;
} ga_backend;

/* Lives until the process ends. A back end embeds it as the first member of its own struct, zeroes
 * it, fills in the first group of fields and calls ga_device_register. */
struct ga_device {
    const ga_backend *backend;
    char label[16]; /* "cpu", "cuda:0" */
    int64_t total_bytes;
    /* Whether `multiply` takes GA_INT8, with an int32 result: `right` alone is then transposed, and
     * every extent, address and stride is a multiple of 16. */
    bool multiplies_bytes;

    /* Once set, by a fatal fault or a fork, every later call fails with this message. */
    const char *failure;

    int id; /* its place in ga_devices */
    int64_t bytes_in_use;
    int64_t memory_limit; /* INT64_MAX if none */
    const void *owner;    /* marks the thread that has entered */
    int waiters;
    bool keeps_turn;     /* it must not yield */
    int64_t tasks_given; /* ever */
    int64_t tasks_done;  /* of those, the ones that a wait has covered; -1 once memory is shared */
    uint64_t mail_done;  /* how many of the scalars sent to the mailbox are known to have arrived */
    int flight_count;    /* the back end's, of those that it has not seen end */
    struct ga_graph *graph;
    struct ga_recording *recording; /* while a job is being captured */
};

/* What runs small work on host copies, for any device. It has only `run` and `multiply`. */
extern const ga_backend *ga_small_backend;

#define GA_MAX_DEVICES 65

extern ga_device *ga_devices[GA_MAX_DEVICES];
extern int ga_device_count;

ga_status ga_device_register(ga_device *device);

/* Waits for the device to be free, and takes it. On failure it is not taken. */
ga_status ga_device_enter(ga_device *device);
ga_status ga_device_enter_uninterrupted(ga_device *device);
void ga_device_leave(ga_device *device);

/* Runs an expression of type ga_status with the device entered, and returns its value. */
#define GA_RETURN_ENTERED(device, expression)                                                      \
    do {                                                                                           \
        GA_TRY(ga_device_enter(device));                                                           \
        ga_status outcome = (expression);                                                          \
        ga_device_leave(device);                                                                   \
        return outcome;                                                                            \
    } while (0)

/* Lets signal handlers and other threads use an entered device for a moment, during a long wait
 * or copy. Needs the host's lock. Fails on Ctrl-C; the device is entered again either way. */
ga_status ga_device_yield(ga_device *device);

typedef struct {
    /* Drop and retake the host's lock. In between, only ga_set_error and the entered device's own
     * back-end state may be touched. */
    void *(*unlock)(void);
    void (*lock)(void *token);
    /* The host's own allocator, which is quicker than malloc for small blocks. Needs its lock. */
    void *(*allocate)(size_t bytes);
    void (*free)(void *memory);
    /* Runs signal handlers; GA_HOST_ERROR if one raised. */
    ga_status (*check_signals)(void);
    /* Whether Ctrl-C awaits its handler, which this does not run. Needs the host's lock. */
    bool (*is_interrupted)(void);
    /* The path of "cuda" (the driver) or of a library, such as "nvrtc", or of the kernel cache's
     * folder for "cache" (empty if there is none). Needs the host's lock; other threads may run
     * meanwhile. */
    ga_status (*find_path)(const char *name, char *path, size_t capacity);
    /* Says how to install NVIDIA's libraries that suit this machine. It may start the driver, and
     * needs the host's lock, like `find_path`. */
    ga_status (*install_advice)(char *text, size_t capacity);
    /* Hears of a compile that has failed in the background. Needs the host's lock, like
     * `find_path`. */
    ga_status (*note_failed_compile)(const char *message);
    /* The result of NumPy's loop with these first and last operands; GA_DTYPE_COUNT if it has none.
     */
    ga_dtype (*result_of_loop)(ga_op op, ga_dtype first, ga_dtype last);
} ga_host_hooks;

extern ga_host_hooks ga_host;

/* ga_allocate for the objects that each op makes. Release with ga_host.free. */
static inline void *ga_allocate_object(size_t bytes) {
    return ga_check_allocation(ga_allocation_must_fail() ? NULL : ga_host.allocate(bytes), bytes);
}

/* Totals over all devices. Change them only under the host's lock. */
typedef struct {
    int64_t launches;
    int64_t host_ops; /* small work, and reads and writes of elements */
    int64_t compiles; /* begun, in the background too */
    int64_t compile_waits;
    int64_t general_launches;
    int64_t kernels; /* kernels loaded, whether compiled or found on disk */
    int64_t bytes_in_use;
    int64_t peak_bytes;
    int64_t bytes_uploaded;
    int64_t bytes_downloaded;
    int64_t dropped_results; /* large results in a row that died unused */
} ga_counters;

extern ga_counters ga_stats;

#endif
