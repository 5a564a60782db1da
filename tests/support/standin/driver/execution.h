/* How the files that run a kernel work together. One block runs at a time, under the lock. */
#ifndef STANDIN_EXECUTION_H
#define STANDIN_EXECUTION_H

#include "kernel.h"
#include "standin.h"

enum {
    MAX_THREADS = 1024,
    MAX_WARPS = MAX_THREADS / STANDIN_WARP,
    MAX_SHARED_BYTES = 48 * 1024,
    MAX_REQUESTED_SHARED_BYTES = 227 * 1024,
    MAX_PARAMETER_BYTES = 4096,
    STACK_BYTES = 256 * 1024,
};

typedef struct {
    const standin_kernel *kernel;
    int max_dynamic_shared;
    char name[64];
} function;

/* A shuffled order of 0 .. count - 1. */
typedef struct {
    uint64_t count, first, step;
} permutation;

permutation standin_permute(uint64_t count, uint64_t seed);

static inline uint64_t permuted(const permutation *order, uint64_t index) {
    return (uint64_t)((order->first + (unsigned __int128)index * order->step) % order->count);
}

/* The running thread. */
extern standin_position standin_here;
extern unsigned standin_thread;
extern const char *standin_stack;

static inline standin_triple unflatten(uint64_t index, standin_triple size) {
    return (standin_triple){(unsigned)(index % size.x), (unsigned)(index / size.x % size.y),
                            (unsigned)(index / size.x / size.y)};
}

/* threads.c */

/* Runs the block at standin_here, in an order that depends on the seed. */
void standin_run_block(const function *code, void **parameters, uint64_t seed);

/* The kernel, block and thread, for messages. */
const char *standin_describe_thread(void);

/* Ends the block at once. The caller has recorded a fault. */
_Noreturn void standin_abandon_block(void);

/* Records a fault of the running thread, and ends its block. */
PRINTF_LIKE(2) _Noreturn void standin_kill_thread(int error, const char *format, ...);

/* fibers.c */

typedef void *fiber; /* A suspended stack. */

const char *standin_stack_of(unsigned index);
fiber standin_start_fiber(unsigned index, void (*entry)(void));
void standin_switch(fiber *from, fiber to);

/* accesses.c */

/* Between these two, the kernel's accesses are checked and its crashes become faults. */
void standin_watch_kernel(const standin_kernel *kernel, const char *parameter_bytes,
                          size_t dynamic_bytes);
void standin_stop_watching(void);

/* Fills the shared memory of the watched kernel, for a new block. */
void standin_poison_shared(void);

/* races.c */

/* Barriers are numbered through the whole process. An epoch is the last that a thread passed. */
typedef struct {
    uint64_t epoch : 48;
    uint64_t thread : 16;
} touch;

touch standin_touch_now(void);

/* Whether a touch by this block is sure to come before what the running thread does now. */
bool standin_is_ordered(touch earlier);

/* Only a launch's first race is reported. */
bool standin_is_first_race(void);
void standin_forget_races(void);

/* All accesses so far come before all later ones, as at __syncthreads. */
void standin_order_block(void);

/* The same among some lanes of a warp, as at __syncwarp. */
void standin_order_lanes(unsigned warp, unsigned mask);

/* Dynamic shared memory follows the static, as on a GPU. */
void standin_note_shared_access(size_t offset, size_t bytes, bool is_write);

/* visibility.c */

typedef struct {
    const char *start;
    size_t bytes;
    uint32_t *writes; /* Which write each byte holds. NULL before the launch's first. */
} watched_region;

void standin_forget_writes(void);
void standin_start_block_writes(void);
void standin_note_global_write(watched_region *memory, size_t offset, size_t bytes);
void standin_note_global_read(const watched_region *memory, size_t offset, size_t bytes);
void standin_note_global_atomic(void);

#endif
