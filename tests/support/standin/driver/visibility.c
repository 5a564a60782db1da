/* Finds races in global memory: a thread reads what another wrote in the same launch, and a GPU
 * need not have shown it the write. Within a block that takes a barrier. Between blocks it takes
 * the write, a __threadfence and an atomic in that order, and an atomic before the read. */
#include "execution.h"

enum {
    MAX_WATCHED_BYTES = 64 << 20, /* Larger allocations would cost too much to shadow. */
};

/* What one thread wrote between two of its barriers or fences. */
typedef struct {
    touch writer;
    touch fence;
    bool is_fenced;
    bool is_published;
} batch;

static batch *batches; /* Of this launch. Index 0 stands for "not written". */
static uint32_t batch_count;
static uint32_t first_of_block;
static uint32_t open_batches[MAX_THREADS];
static touch first_atomic; /* Of this block. */
static bool has_atomic;

void standin_forget_writes(void) {
    batch_count = 1;
}

void standin_start_block_writes(void) {
    first_of_block = batch_count;
    has_atomic = false;
}

static uint32_t open_batch(void) {
    touch now = standin_touch_now();
    uint32_t index = open_batches[now.thread];
    if (index < first_of_block || index >= batch_count || batches[index].is_fenced ||
        batches[index].writer.thread != now.thread || batches[index].writer.epoch != now.epoch) {
        index = batch_count++;
        batches = standin_grow(batches, batch_count, sizeof *batches);
        batches[index] = (batch){.writer = now};
        open_batches[now.thread] = index;
    }
    return index;
}

void standin_note_global_write(watched_region *memory, size_t offset, size_t bytes) {
    if (memory->bytes > MAX_WATCHED_BYTES) {
        return;
    }
    if (memory->writes == NULL) {
        memory->writes = standin_allocate(memory->bytes * sizeof *memory->writes);
    }
    uint32_t index = open_batch();
    for (size_t at = offset; at < offset + bytes; at++) {
        memory->writes[at] = index;
    }
}

static bool is_visible(uint32_t index) {
    if (index >= first_of_block) {
        return standin_is_ordered(batches[index].writer);
    }
    return batches[index].is_published && has_atomic && standin_is_ordered(first_atomic);
}

void standin_note_global_read(const watched_region *memory, size_t offset, size_t bytes) {
    for (size_t at = offset; memory->writes != NULL && at < offset + bytes; at++) {
        uint32_t index = memory->writes[at];
        if (index != 0 && !is_visible(index) && standin_is_first_race()) {
            standin_fault(0, "%s: race: it reads byte %zu of an allocation, which thread %u of %s",
                          standin_describe_thread(), at, (unsigned)batches[index].writer.thread,
                          index >= first_of_block
                              ? "its block wrote with no barrier between"
                              : "another block wrote with no fence and atomic between");
        }
    }
}

/* A fence covers the writes of other threads too, if a barrier puts them before it. */
void standin_fence(void) {
    for (uint32_t index = first_of_block; index < batch_count; index++) {
        batch *each = &batches[index];
        if (!each->is_fenced && standin_is_ordered(each->writer)) {
            each->is_fenced = true;
            each->fence = standin_touch_now();
        }
    }
}

void standin_note_global_atomic(void) {
    for (uint32_t index = first_of_block; index < batch_count; index++) {
        batch *each = &batches[index];
        each->is_published |= each->is_fenced && standin_is_ordered(each->fence);
    }
    if (!has_atomic) {
        has_atomic = true;
        first_atomic = standin_touch_now();
    }
}
