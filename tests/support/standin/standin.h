/* The driver's services to its own files and to the stand-in NVRTC and cuBLAS. One lock guards all
 * state: ENTER takes it, and everything else here expects it to be held. */
#ifndef STANDIN_H
#define STANDIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "cuda/runtime/api.h"

/* NOLINTNEXTLINE(bugprone-macro-parentheses): these are parts of a declarator. */
#define DECLARE_FUNCTION(result, symbol, parameters) result symbol parameters;
GA_DRIVER_FUNCTIONS(DECLARE_FUNCTION)
GA_NVRTC_FUNCTIONS(DECLARE_FUNCTION)
GA_CUBLAS_FUNCTIONS(DECLARE_FUNCTION)

#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

enum {
    MAX_DEVICES = 2,
    MAX_STREAMS = 32,
    HOST = MAX_DEVICES, /* The owner of pinned memory. */
    NO_DEVICE = -1,
    POISON = 0xff, /* A NaN in every floating type. */
};

/* The driver's codes that the back end has no name for. */
enum {
    ERROR_INVALID_VALUE = 1,
    ERROR_NOT_INITIALIZED = 3,
    ERROR_INVALID_DEVICE = 101,
    ERROR_INVALID_IMAGE = 200,
    ERROR_INVALID_CONTEXT = 201,
    ERROR_NO_BINARY_FOR_GPU = 209,
    ERROR_OPERATING_SYSTEM = 304,
    ERROR_INVALID_HANDLE = 400,
    ERROR_ILLEGAL_STATE = 401,
    ERROR_NOT_FOUND = 500,
    ERROR_CAPTURE_UNSUPPORTED = 900,
    ERROR_CAPTURE_INVALIDATED = 901,
};

static inline size_t round_up(size_t value, size_t step) {
    return (value + step - 1) / step * step;
}

/* calls.c */

typedef enum {
    NEEDS_NOTHING,
    NEEDS_INIT,
    NEEDS_CONTEXT, /* A current context that has had no sticky error. */
} requirement;

/* Takes the lock even if it fails. Returns an error of the library that `function` belongs to. */
int standin_enter(const char *function, requirement needs);
void standin_leave(const int *unused);

/* Opens every API function: counts the call, fails it if a test asked, and holds the lock. */
#define ENTER(needs)                                                                               \
    __attribute__((cleanup(standin_leave))) const int entry = standin_enter(__func__, needs);      \
    if (entry != 0) {                                                                              \
        return entry;                                                                              \
    }

/* Holds the lock to the end of the scope. */
#define LOCK() __attribute__((cleanup(standin_leave), unused)) const int entry = standin_lock()
int standin_lock(void);

bool standin_is_held(void);

/* Releases the lock for as long as a test keeps the devices busy. */
void standin_wait_while_held(void);

/* Zeroed memory. The equipment gives up if there is none. */
void *standin_allocate(size_t bytes);

/* Makes room in an array that has just gained one item, and now has `count`. */
void *standin_grow(void *array, size_t count, size_t item_bytes);

/* violations.c */

/* Records a misuse of the function being called, and returns `error`. */
PRINTF_LIKE(2) int standin_reject(int error, const char *format, ...);

/* Records a misuse by the running work. An `error` other than 0 ends its context. */
PRINTF_LIKE(2) void standin_fault(int error, const char *format, ...);

const char *standin_current_function(void);

/* devices.c */

typedef struct {
    int64_t devices, driver_version, pools, multiprocessors, device_bytes, architecture, toolkit;
    int64_t peers;
} settings;

extern settings standin_settings;

int standin_current_device(void);

/* NO_DEVICE, with a violation, unless it is a retained context. */
int standin_device_of(ga_cu_context handle);

/* The driver's error if the requirement is not met. */
int standin_check_requirement(requirement needs);

/* Records the error as the device's sticky one, if it is of that kind. */
void standin_end_context(int device, int error);
int standin_sticky_error(int device);

/* handles.c */

typedef enum {
    KIND_STREAM = 1,
    KIND_EVENT,
    KIND_POOL,
    KIND_MODULE,
    KIND_FUNCTION,
    KIND_PROGRAM,
    KIND_CUBLAS,
    KIND_GRAPH,
    KIND_NODE,
    KIND_EXECUTABLE,
} handle_kind;

/* Returns a zeroed object, and a handle to it whose value is never used again. */
void *standin_create(handle_kind kind, int device, size_t bytes, void **handle);

/* NULL, with a violation, unless the handle is live, of that kind and of that device. NO_DEVICE
 * accepts any. */
void *standin_resolve(handle_kind kind, int device, const void *handle);
void standin_destroy(const void *handle);
int64_t standin_count_handles(handle_kind kind);

/* queue.c */

/* A point in time: how many pieces of each stream's work are known to come before it. */
typedef struct {
    uint64_t of[MAX_STREAMS];
} moment;

typedef struct work work;

typedef struct {
    int index;
    int device;
    bool is_in_use;
    bool is_blocking; /* It is ordered with the device's legacy stream. */
    bool was_polled;
    moment end; /* When all that is queued so far will have finished. */
    uint64_t finished;
    work *first, *last;
    ga_cu_graph capture; /* If set, it takes the work instead. */
    bool is_capture_broken;
    bool is_capture_global;
} stream;

struct work {
    work *next;
    const char *name;
    const stream *stream;
    moment end;
    void (*run)(void *payload);
    _Alignas(16) char payload[];
};

/* NULL if there are too many. */
stream *standin_open_stream(int device, bool is_blocking);
stream *standin_legacy_stream(int device);

/* Queues `run` (NULL for a mere marker) with a copy of the payload. */
void standin_enqueue(stream *queue, void (*run)(void *), const void *payload, size_t bytes);
const work *standin_running_work(void);
void standin_join(moment *into, const moment *other);

/* The host waits: runs just the work that comes before `when`. Returns any sticky error. */
int standin_finish(moment when);
int standin_finish_device(int device);

/* Breaks the device's captures, and says whether there were any. */
bool standin_break_captures(int device);

/* The same, for those that forbid this thread to free memory on any stream. */
bool standin_break_global_captures(void);

/* The same without blocking. Of two polls for unfinished work, the first says "not ready". */
int standin_poll(moment when, bool *was_polled);

/* streams.c */

/* NULL, with a violation, unless it is a stream of the current context. */
stream *standin_find_stream(ga_cu_stream handle);

/* The same for a call that a capture cannot hold, which breaks the capture. */
stream *standin_find_uncaptured_stream(ga_cu_stream handle);

/* While it is set, an API function is a part of the one that called it, and uses this stream. */
extern _Thread_local stream *standin_diversion;

/* graphs.c */

/* Adds work after the graph's last node. */
void standin_capture(ga_cu_graph handle, void (*run)(void *), const void *payload, size_t bytes);

/* Describes the payload of a cuLaunchKernel. The description points into it. */
ga_cu_kernel_node standin_describe_launch(void *payload);

/* regions.c */

typedef struct pool pool;

typedef struct {
    char *start;
    size_t bytes;
    int owner; /* A device, or HOST. */
    pool *pool;
    const stream *birth_stream; /* With `birth`, where a stream-ordered allocation was queued. */
    uint64_t birth;
    moment *death;  /* Set once a stream-ordered free is queued. */
    bool is_mapped; /* From its first use on. */
    bool is_open;
} region;

/* NULL if there is no room. */
region *standin_map(int owner, size_t bytes);
void standin_unmap(region *memory);

/* The region that starts exactly there, or NULL. */
region *standin_region_at(const void *address);

/* The region whose bytes hold the address, or NULL. */
const region *standin_region_around(const void *address);

/* Whose part of the address space this is. NO_DEVICE for ordinary host memory. */
int standin_owner_of(const void *address);

/* Whether a call may name these bytes: if not, records a violation about `what`. */
bool standin_check_range(const char *what, const void *address, size_t bytes, int owner);

/* The region, if the running work may use these bytes. If not, or if its context has ended, NULL;
 * the former is a fault. */
region *standin_check_use(const char *what, const void *address, size_t bytes);

/* The same, and makes the region accessible until the work ends. */
region *standin_reach(const char *what, const void *address, size_t bytes);

/* The same for a copy between devices, which may reach the memory of either. */
region *standin_reach_peer(const char *what, const void *address, size_t bytes);
void standin_close_regions(void);
void standin_total_regions(bool pinned, int64_t *count, int64_t *bytes);

/* memory.c */

/* Gives back what pools hold above their thresholds, as the driver does at each wait. */
void standin_settle_pools(void);

#endif
