/* The threads of one block. A thread runs until it must wait, and a warp until none of its threads
 * can go on, so warps drift as far apart as the kernel's barriers let them. A thread that ends
 * hands its stack to the next one: only a thread that waits costs a fiber. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "execution.h"

enum {
    NOBODY = MAX_THREADS,
};

typedef struct {
    fiber suspended; /* NULL until it first waits. */
    const char *stack;
    standin_triple index;
    unsigned mask, source; /* Of the shuffle that it waits at. */
    bool orders_memory;
    unsigned long long offered, received;
} thread;

/* Sets of lanes. */
typedef struct {
    unsigned live, ready, meeting;
} warp;

standin_position standin_here;
unsigned standin_thread;
const char *standin_stack;

static thread threads[MAX_THREADS];
static warp warps[MAX_WARPS];

static struct {
    const function *code;
    void **parameters;
    fiber driver;
    unsigned fibers_used;
    unsigned warp_count;
    unsigned live_count;
    uint64_t seed;
    permutation warp_order;
    unsigned turn; /* In warp_order. */
    unsigned active_warp;
    unsigned at_barrier;
    const char *barrier_file;
    int barrier_line;
} block;

const char *standin_describe_thread(void) {
    static char text[160];
    const standin_triple *index = &standin_here.block;
    snprintf(text, sizeof text, "%s, block (%u, %u, %u), thread %u", block.code->name, index->x,
             index->y, index->z, standin_thread);
    return text;
}

void standin_abandon_block(void) {
    fiber abandoned;
    standin_switch(&abandoned, block.driver);
    __builtin_unreachable();
}

void standin_kill_thread(int error, const char *format, ...) {
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    standin_fault(error, "%s: %s", standin_describe_thread(), message);
    standin_abandon_block();
}

/* Lets every live thread run, with the warps in a new order. */
static void start_round(void) {
    for (unsigned i = 0; i < block.warp_count; i++) {
        warps[i].ready = warps[i].live;
    }
    block.at_barrier = 0;
    block.warp_order = standin_permute(block.warp_count, ++block.seed);
    block.turn = 0;
    block.active_warp = (unsigned)permuted(&block.warp_order, 0);
    standin_order_block();
}

/* Takes the next thread that can run. NOBODY if all have ended. */
static unsigned pick_thread(void) {
    while (warps[block.active_warp].ready == 0) {
        if (++block.turn < block.warp_count) {
            block.active_warp = (unsigned)permuted(&block.warp_order, block.turn);
        } else if (block.live_count == 0) {
            return NOBODY;
        } else if (block.at_barrier == block.live_count) {
            start_round();
        } else {
            standin_kill_thread(GA_CUDA_ERROR_LAUNCH_FAILED,
                                "deadlock: %u threads wait at a shuffle or __syncwarp for lanes "
                                "that never come, and %u at __syncthreads",
                                block.live_count - block.at_barrier, block.at_barrier);
        }
    }
    warp *active = &warps[block.active_warp];
    bool descends = (block.seed + block.active_warp) % 2 != 0;
    int lane =
        descends ? STANDIN_WARP - 1 - __builtin_clz(active->ready) : __builtin_ctz(active->ready);
    active->ready &= ~(1U << lane);
    return block.active_warp * STANDIN_WARP + (unsigned)lane;
}

static void become(unsigned id) {
    standin_thread = id;
    standin_here.thread = threads[id].index;
    standin_stack = threads[id].stack;
}

/* If all live lanes of the mask have come, exchanges their values and lets them go on. */
static void try_to_meet(unsigned warp_index, unsigned mask) {
    warp *group = &warps[warp_index];
    thread *lanes = &threads[(size_t)warp_index * STANDIN_WARP];
    unsigned present = mask & group->live;
    if ((group->meeting & present) != present) {
        return;
    }
    for (unsigned rest = present; rest != 0; rest &= rest - 1) {
        if (lanes[__builtin_ctz(rest)].mask != mask) {
            return;
        }
    }
    if (lanes[__builtin_ctz(present)].orders_memory) {
        standin_order_lanes(warp_index, present);
    }
    for (unsigned rest = present; rest != 0; rest &= rest - 1) {
        thread *lane = &lanes[__builtin_ctz(rest)];
        bool is_defined = (present >> lane->source & 1) != 0;
        lane->received = is_defined ? lanes[lane->source].offered : ~0ULL;
    }
    group->meeting &= ~present;
    group->ready |= present;
}

static void end_thread(void) {
    unsigned warp_index = standin_thread / STANDIN_WARP;
    warp *group = &warps[warp_index];
    group->live &= ~(1U << standin_thread % STANDIN_WARP);
    block.live_count--;
    for (unsigned rest = group->meeting; rest != 0; rest &= rest - 1) {
        try_to_meet(warp_index, threads[warp_index * STANDIN_WARP + __builtin_ctz(rest)].mask);
    }
}

/* The body of every fiber. */
static void run_threads(void) {
    for (;;) {
        block.code->kernel->call(block.parameters);
        end_thread();
        unsigned next = pick_thread();
        if (next == NOBODY) {
            standin_abandon_block();
        }
        if (threads[next].suspended != NULL) {
            fiber abandoned;
            become(next);
            standin_switch(&abandoned, threads[next].suspended);
        }
        threads[next].stack = standin_stack;
        become(next);
    }
}

/* Suspends the caller into `from`, unless it is itself the next to run. */
static void run_next(fiber *from) {
    unsigned id = pick_thread();
    thread *next = &threads[id];
    if (from == &next->suspended) {
        return;
    }
    if (next->suspended == NULL) {
        next->suspended = standin_start_fiber(block.fibers_used, run_threads);
        next->stack = standin_stack_of(block.fibers_used++);
    }
    become(id);
    standin_switch(from, next->suspended);
}

void standin_sync_block(const char *file, int line) {
    if (block.at_barrier++ == 0) {
        block.barrier_file = file;
        block.barrier_line = line;
    } else if (line != block.barrier_line || strcmp(file, block.barrier_file) != 0) {
        standin_kill_thread(GA_CUDA_ERROR_LAUNCH_FAILED,
                            "divergent barrier: it waits at %s:%d and others at %s:%d", file, line,
                            block.barrier_file, block.barrier_line);
    }
    run_next(&threads[standin_thread].suspended);
}

static unsigned long long meet(unsigned mask, unsigned long long value, unsigned source,
                               bool orders_memory) {
    thread *self = &threads[standin_thread];
    unsigned lane_bit = 1U << standin_thread % STANDIN_WARP;
    if ((mask & lane_bit) == 0) {
        standin_kill_thread(GA_CUDA_ERROR_ILLEGAL_INSTRUCTION, "it is not in its mask %#x", mask);
    }
    self->mask = mask;
    self->source = source % STANDIN_WARP;
    self->offered = value;
    self->orders_memory = orders_memory;
    warps[standin_thread / STANDIN_WARP].meeting |= lane_bit;
    try_to_meet(standin_thread / STANDIN_WARP, mask);
    run_next(&self->suspended);
    return self->received;
}

unsigned long long standin_shuffle(unsigned mask, unsigned long long value, unsigned source) {
    return meet(mask, value, source, false);
}

void standin_sync_warp(unsigned mask) {
    meet(mask, 0, 0, true);
}

void standin_run_block(const function *code, void **parameters, uint64_t seed) {
    standin_triple size = standin_here.block_size;
    unsigned count = size.x * size.y * size.z;
    memset(&block, 0, sizeof block);
    block.code = code;
    block.parameters = parameters;
    block.warp_count = (count + STANDIN_WARP - 1) / STANDIN_WARP;
    block.live_count = count;
    block.seed = seed;
    memset(warps, 0, sizeof warps);
    for (unsigned id = 0; id < count; id++) {
        threads[id].suspended = NULL;
        threads[id].index = id < size.x ? (standin_triple){id, 0, 0} : unflatten(id, size);
        warps[id / STANDIN_WARP].live |= 1U << id % STANDIN_WARP;
    }
    standin_poison_shared();
    standin_start_block_writes();
    start_round();
    run_next(&block.driver);
}
