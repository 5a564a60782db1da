/* Finds races in shared memory: two threads touch a byte, one writes, and no barrier lies between.
 * So a missing barrier shows even when the order of the threads happens to hide it. */
#include "execution.h"

typedef struct {
    touch write;
    touch reads[2]; /* By the last two threads, so that one of them differs from any writer. */
} history;

static history histories[MAX_REQUESTED_SHARED_BYTES];
static uint64_t block_epoch; /* The last barrier of the whole block. */
static uint64_t latest_epoch;
static uint64_t epochs[MAX_THREADS];
static uint64_t known_epochs[MAX_THREADS][STANDIN_WARP]; /* Its last meeting with each lane. */
static bool has_reported;

void standin_forget_races(void) {
    has_reported = false;
}

bool standin_is_first_race(void) {
    bool is_first = !has_reported;
    has_reported = true;
    return is_first;
}

void standin_order_block(void) {
    block_epoch = ++latest_epoch;
}

touch standin_touch_now(void) {
    uint64_t own = epochs[standin_thread];
    return (touch){own > block_epoch ? own : block_epoch, standin_thread};
}

void standin_order_lanes(unsigned warp, unsigned mask) {
    latest_epoch++;
    for (unsigned rest = mask; rest != 0; rest &= rest - 1) {
        unsigned thread = warp * STANDIN_WARP + (unsigned)__builtin_ctz(rest);
        epochs[thread] = latest_epoch;
        for (unsigned others = mask; others != 0; others &= others - 1) {
            known_epochs[thread][__builtin_ctz(others)] = latest_epoch;
        }
    }
}

bool standin_is_ordered(touch earlier) {
    if (earlier.epoch < block_epoch || earlier.thread == standin_thread) {
        return true;
    }
    return earlier.thread / STANDIN_WARP == standin_thread / STANDIN_WARP &&
           earlier.epoch < known_epochs[standin_thread][earlier.thread % STANDIN_WARP];
}

static void check(touch earlier, const char *earlier_verb, const char *verb, size_t offset) {
    if (!standin_is_ordered(earlier) && standin_is_first_race()) {
        standin_fault(0,
                      "%s: race: it %s byte %zu of shared memory, which thread %u %s with no "
                      "barrier between",
                      standin_describe_thread(), verb, offset, (unsigned)earlier.thread,
                      earlier_verb);
    }
}

void standin_note_shared_access(size_t offset, size_t bytes, bool is_write) {
    touch now = standin_touch_now();
    for (size_t at = offset; at < offset + bytes; at++) {
        history *byte = &histories[at];
        check(byte->write, "wrote", is_write ? "writes" : "reads", at);
        if (is_write) {
            check(byte->reads[0], "read", "writes", at);
            check(byte->reads[1], "read", "writes", at);
            byte->write = now;
        } else {
            byte->reads[1] = byte->reads[0].thread == now.thread ? byte->reads[1] : byte->reads[0];
            byte->reads[0] = now;
        }
    }
}
