/* A storage's host copy, and the one owner of the rule for which side is current.
 *
 * The copy is cut into pages. An *absent* page is on the device alone, a *clean* one on both sides,
 * and a *dirty* one on the host alone. Dirty pages go up before the device's next use, and a write
 * on the device makes all pages absent. A storage that is born on the host has no buffer until
 * then. One that is shared has no pages, and a replay is a use like any other. An *aliased* page
 * is in outside code's hands (alias.c). All of this needs the device entered. */
#ifndef GA_CORE_HOST_COPY_H
#define GA_CORE_HOST_COPY_H

#include "core/graph.h"
#include "core/tasks.h"

typedef enum {
    GA_ABSENT,
    GA_CLEAN,
    GA_DIRTY,
    GA_ALIASED,
    GA_SENT, /* aliased, and on the device too until the end of this turn */
} ga_page_state;

/* From `low` up to `high`. */
typedef struct {
    int64_t low;
    int64_t high;
} ga_page_range;

typedef struct ga_host_copy {
    char *bytes; /* as many as the storage has */
    int page_shift;
    int users; /* calls that read it without a turn on the device, and aliases */
    int aliases;
    bool is_dirty;
    bool is_mapped;
    int64_t page_count;
    int64_t present; /* pages, all from `low` up to `high` */
    int64_t low;
    int64_t high;
    int64_t last_run; /* the pages of the last fetch, and the one after them */
    int64_t next_page;
    uint8_t pages[];
} ga_host_copy;

/* A new array on the host, whose pages are dirty, or else clean and hold nothing yet. The blueprint
 * must have strides. */
ga_status ga_host_array(const ga_blueprint *blueprint, ga_page_state state, ga_array **result);

ga_status ga_ensure_host_copy(const ga_array *array);
void ga_free_host_copy(ga_storage *storage);

/* Those that an array spans. It is not empty. */
ga_page_range ga_pages_of(const ga_array *array, int shift);

/* The first run of pages in this state from `low` on, which may be empty. */
ga_page_range ga_next_run(const ga_host_copy *copy, ga_page_state state, int64_t low, int64_t high);

/* Makes absent pages clean. */
void ga_add_pages(ga_host_copy *copy, ga_page_range run);

/* The task that copies some pages between the two sides. */
ga_task ga_transfer_of(ga_task_kind kind, const ga_storage *storage, ga_page_range range);

/* A small pending constant or range, which the host can make as cheaply as it could read it. */
bool ga_is_small_formula(const ga_storage *storage);

/* How many bytes it would take to fetch all of an array, which is not empty; -1 if it cannot be. */
int64_t ga_missing_bytes(const ga_array *array);

/* Whether an array is not empty, and misses nothing. */
bool ga_is_on_host(const ga_array *array);

/* Fetches what is missing, unless another thread writes meanwhile. May yield. */
ga_status ga_fetch(const ga_array *array);

/* Comes before the host writes to an array that misses nothing. */
void ga_note_host_write(const ga_array *array);

/* Comes before the device uses a storage. Does not yield. */
ga_status ga_flush(const ga_array *array);

/* Comes after that, if the device or outside code may write. */
void ga_note_device_write(const ga_array *array);

/* ---- alias.c ---- */

static inline bool ga_is_aliased(const ga_storage *storage) {
    return storage->host != NULL && storage->host->aliases > 0;
}

/* The parts of those two for a storage that has aliases. */
ga_status ga_send_aliased_pages(const ga_array *array);
void ga_note_aliased_write(const ga_array *array);

/* Ends a turn in which they were called. */
void ga_settle_aliases(ga_device *device);

void ga_end_alias(ga_storage *storage);

#endif
