/* Checks each memory access of a kernel. Kernels are compiled with the instrumentation of
 * ThreadSanitizer and UBSan but without their libraries: the calls are linked to this file. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "execution.h"

typedef struct {
    const char *start;
    size_t bytes;
} range;

/* The start of the record that UBSan passes to each handler. */
typedef struct {
    const char *file;
    unsigned line;
} source_location;

static const int crash_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};
static struct sigaction previous_actions[NSIG];
static pthread_t kernel_thread;

/* Every `extern __shared__` array of every module refers to this. */
_Alignas(16) char standin_dynamic_shared[MAX_REQUESTED_SHARED_BYTES];

static range shared, dynamic_shared, constants;
static range parameters; /* The compiler may pass a large one with memcpy, as it does on aarch64. */
static watched_region *permitted; /* The regions that this launch has reached. */
static size_t permitted_count;

static bool holds(range area, const char *address, size_t bytes) {
    size_t offset = (uintptr_t)address - (uintptr_t)area.start;
    return offset < area.bytes && bytes <= area.bytes - offset;
}

static watched_region *find_permitted(const char *address, size_t bytes) {
    for (size_t i = 0; i < permitted_count; i++) {
        if (holds((range){permitted[i].start, permitted[i].bytes}, address, bytes)) {
            return &permitted[i];
        }
    }
    return NULL;
}

/* The region of an access to global memory. One that the launch may not make ends the block. */
static watched_region *permit(const char *address, size_t bytes, bool is_write) {
    watched_region *known = find_permitted(address, bytes);
    if (known != NULL) {
        return known;
    }
    if (holds((range){standin_dynamic_shared, sizeof standin_dynamic_shared}, address, 1)) {
        standin_kill_thread(
            GA_CUDA_ERROR_ILLEGAL_ADDRESS,
            "its access at byte %td overruns the %zu bytes of dynamic shared memory",
            address - standin_dynamic_shared, dynamic_shared.bytes);
    }
    char what[256];
    snprintf(what, sizeof what, "%s: its %s", standin_describe_thread(),
             is_write ? "write" : "read");
    const region *memory = standin_reach(what, address, bytes);
    if (memory == NULL) {
        standin_abandon_block();
    }
    permitted = standin_grow(permitted, permitted_count + 1, sizeof *permitted);
    permitted[permitted_count] = (watched_region){memory->start, memory->bytes, NULL};
    return &permitted[permitted_count++];
}

static void check_distant_access(const char *address, size_t bytes, bool is_write) {
    range position = {(const char *)&standin_here, sizeof standin_here};
    if (holds(shared, address, bytes)) {
        standin_note_shared_access((size_t)(address - shared.start), bytes, is_write);
    } else if (holds(dynamic_shared, address, bytes)) {
        standin_note_shared_access(shared.bytes + (size_t)(address - dynamic_shared.start), bytes,
                                   is_write);
    } else if (is_write) {
        watched_region *memory = permit(address, bytes, true);
        standin_note_global_write(memory, (size_t)(address - memory->start), bytes);
    } else if (!holds(constants, address, bytes) && !holds(position, address, bytes) &&
               !holds(parameters, address, bytes)) {
        const watched_region *memory = permit(address, bytes, false);
        standin_note_global_read(memory, (size_t)(address - memory->start), bytes);
    }
}

/* Most accesses are to the thread's own stack. */
static inline void check_access(const char *address, size_t bytes, bool is_write) {
    if (bytes > 0 && !holds((range){standin_stack, STACK_BYTES}, address, bytes)) {
        check_distant_access(address, bytes, is_write);
    }
}

void standin_check_atomic(void *address, unsigned bytes) {
    if ((uintptr_t)address % bytes != 0) {
        standin_kill_thread(GA_CUDA_ERROR_MISALIGNED_ADDRESS, "misaligned atomic at %p", address);
    }
    if (!holds(shared, address, bytes) && !holds(dynamic_shared, address, bytes)) {
        permit(address, bytes, true);
        standin_note_global_atomic();
    }
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the compiler and the linker choose these names. */

#define DEFINE_CHECKS(bytes)                                                                       \
    void __tsan_read##bytes(const char *address) {                                                 \
        check_access(address, bytes, false);                                                       \
    }                                                                                              \
    void __tsan_write##bytes(const char *address) {                                                \
        check_access(address, bytes, true);                                                        \
    }

DEFINE_CHECKS(1)
DEFINE_CHECKS(2)
DEFINE_CHECKS(4)
DEFINE_CHECKS(8)
DEFINE_CHECKS(16)

void __tsan_read_range(const char *address, size_t bytes) {
    check_access(address, bytes, false);
}

void __tsan_write_range(const char *address, size_t bytes) {
    check_access(address, bytes, true);
}

void __tsan_init(void) {
}

void *__wrap_memcpy(void *to, const void *from, size_t bytes) {
    check_access(from, bytes, false);
    check_access(to, bytes, true);
    return memmove(to, from, bytes);
}

void *__wrap_memset(void *to, int value, size_t bytes) {
    check_access(to, bytes, true);
    return memset(to, value, bytes);
}

/* Wrapped, because the real UBSan would answer first in a process that has it. */
void __wrap___ubsan_handle_type_mismatch_v1_abort(const source_location *where, void *address) {
    standin_kill_thread(GA_CUDA_ERROR_MISALIGNED_ADDRESS, "misaligned access to %p at %s:%u",
                        address, where->file, where->line);
}

void __wrap___ubsan_handle_out_of_bounds_abort(const source_location *where) {
    standin_kill_thread(GA_CUDA_ERROR_ILLEGAL_ADDRESS, "array index out of bounds at %s:%u",
                        where->file, where->line);
}

/* On aarch64 the instruction does not trap. */
void __wrap___ubsan_handle_divrem_overflow_abort(const source_location *where) {
    standin_kill_thread(GA_CUDA_ERROR_LAUNCH_FAILED,
                        "integer division by zero at %s:%u, whose result is undefined", where->file,
                        where->line);
}

/* NOLINTEND(bugprone-reserved-identifier) */

static void on_crash(int number) {
    if (!pthread_equal(pthread_self(), kernel_thread)) {
        /* Not ours. The instruction is tried again, and crashes into the former handler. */
        sigaction(number, &previous_actions[number], NULL);
        return;
    }
    if (number == SIGFPE) {
        standin_kill_thread(GA_CUDA_ERROR_LAUNCH_FAILED,
                            "an integer division overflows, and its result is undefined");
    }
    bool is_trap = number == SIGILL || number == SIGTRAP;
    standin_kill_thread(is_trap ? GA_CUDA_ERROR_ILLEGAL_INSTRUCTION : GA_CUDA_ERROR_ILLEGAL_ADDRESS,
                        "%s", strsignal(number));
}

void standin_watch_kernel(const standin_kernel *kernel, const char *parameter_bytes,
                          size_t dynamic_bytes) {
    dynamic_shared = (range){standin_dynamic_shared, dynamic_bytes};
    parameters = (range){parameter_bytes, MAX_PARAMETER_BYTES};
    shared = (range){kernel->shared, (size_t)(kernel->shared_end - kernel->shared)};
    constants = (range){kernel->image, (size_t)(kernel->shared - kernel->image)};
    standin_forget_writes();
    standin_forget_races();
    kernel_thread = pthread_self();
    /* The handler never returns from a kernel's crash, so it must not leave the signal blocked. */
    struct sigaction action = {.sa_handler = on_crash, .sa_flags = SA_NODEFER};
    for (size_t i = 0; i < COUNT_OF(crash_signals); i++) {
        sigaction(crash_signals[i], &action, &previous_actions[crash_signals[i]]);
    }
}

void standin_poison_shared(void) {
    memset((char *)shared.start, POISON, shared.bytes);
    memset(standin_dynamic_shared, POISON, dynamic_shared.bytes);
}

void standin_stop_watching(void) {
    for (; permitted_count > 0; permitted_count--) {
        free(permitted[permitted_count - 1].writes);
    }
    for (size_t i = 0; i < COUNT_OF(crash_signals); i++) {
        sigaction(crash_signals[i], &previous_actions[crash_signals[i]], NULL);
    }
}
