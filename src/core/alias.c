/* Aliases: host memory that outside code reads and writes as if it were the array's own.
 *
 * Nobody can see when it does, so an aliased page of the host copy is the true one whenever the
 * device is not entered. Each turn on the device sends up the aliased pages that it uses, and ends
 * by fetching the elements that it has written to them. */
#include "core/barrier.h"
#include "core/recording.h"
#include "core/small.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* From here on, huge pages make the first touch of a host copy several times quicker. */
#define HUGE_BYTES (4 << 20)

struct ga_alias_use {
    struct ga_alias_use *next;
    ga_array *view;
    bool is_written;
};

static void replace_state(ga_host_copy *copy, ga_page_range range, ga_page_state old,
                          ga_page_state new) {
    for (int64_t page = range.low; page < range.high; page++) {
        copy->pages[page] = copy->pages[page] == old ? new : copy->pages[page];
    }
}

/* ---- The life of an alias ---- */

static ga_status fetch_in_place(ga_storage *storage, ga_page_range range) {
    ga_host_copy *copy = storage->host;
    for (ga_page_range run = ga_next_run(copy, GA_ABSENT, range.low, range.high);
         run.low < run.high; run = ga_next_run(copy, GA_ABSENT, run.high, range.high)) {
        ga_task task = ga_transfer_of(GA_DOWNLOAD_TASK, storage, run);
        if (copy->is_mapped && task.bytes >= HUGE_BYTES) {
            (void)madvise(task.host, (size_t)task.bytes, MADV_HUGEPAGE);
        }
        GA_TRY(ga_submit(storage->buffer->device, &task));
        ga_add_pages(copy, run);
    }
    return GA_OK;
}

static ga_status bring_to_host(const ga_array *array) {
    if (ga_is_on_host(array)) {
        return ga_fetch(array);
    }
    GA_TRY(ga_store(array, GA_FOR_REQUEST));
    GA_TRY(ga_ensure_host_copy(array));
    array->device->keeps_turn = true;
    ga_status status =
        fetch_in_place(array->storage, ga_pages_of(array, array->storage->host->page_shift));
    array->device->keeps_turn = false;
    return status;
}

static bool can_alias(const ga_array *array) {
    const ga_storage *storage = array->storage;
    return !storage->shared && storage->birth == 0 && array->device->recording == NULL &&
           ga_array_size(array) > 0;
}

static ga_status make_alias(const ga_array *array, ga_array **result) {
    *result = NULL;
    GA_TRY(ga_check_not_lent(array));
    /* The wait is the part that can be long, so Ctrl-C and other threads get their chance there. */
    if (can_alias(array) && !ga_is_on_host(array)) {
        GA_TRY(ga_store(array, GA_FOR_REQUEST));
        GA_TRY(array->device->backend->wait(array->device));
    }
    if (!can_alias(array)) {
        return GA_OK;
    }
    GA_TRY(bring_to_host(array));
    ga_region region = ga_array_region(array);
    GA_TRY(ga_view(array, array->dtype, &region, result));
    ga_host_copy *copy = array->storage->host;
    ga_note_host_write(array);
    replace_state(copy, ga_pages_of(array, copy->page_shift), GA_DIRTY, GA_ALIASED);
    (*result)->is_alias = true;
    copy->aliases++;
    copy->users++;
    ga_stats.dropped_results = 0;
    return GA_OK;
}

ga_status ga_make_alias(const ga_array *array, ga_array **result) {
    GA_RETURN_ENTERED(array->device, make_alias(array, result));
}

void ga_end_alias(ga_storage *storage) {
    ga_host_copy *copy = storage->host;
    copy->users--;
    if (--copy->aliases == 0) {
        replace_state(copy, (ga_page_range){copy->low, copy->high}, GA_ALIASED, GA_DIRTY);
        copy->is_dirty = true;
        storage->writes++;
    }
}

/* ---- A turn on the device ---- */

static struct ga_alias_use *find_use(const ga_array *array) {
    struct ga_alias_use *use = array->device->graph->alias_uses;
    while (use != NULL && !ga_is_same_view(use->view, array)) {
        use = use->next;
    }
    return use;
}

static ga_status add_use(const ga_array *array) {
    ga_graph *graph = array->device->graph;
    ga_region region = ga_array_region(array);
    struct ga_alias_use *use = ga_allocate(sizeof *use);
    if (use == NULL) {
        return GA_MEMORY_ERROR;
    }
    *use = (struct ga_alias_use){.next = graph->alias_uses};
    if (ga_view(array, array->dtype, &region, &use->view) != GA_OK) {
        free(use);
        return GA_MEMORY_ERROR;
    }
    graph->alias_uses = use;
    return GA_OK;
}

ga_status ga_send_aliased_pages(const ga_array *array) {
    const ga_recording *recording = array->device->recording;
    ga_storage *storage = array->storage;
    ga_host_copy *copy = storage->host;
    if ((recording != NULL && storage->enrolment == recording->number) ||
        ga_array_size(array) == 0) {
        return GA_OK;
    }
    GA_TRY(find_use(array) == NULL ? add_use(array) : GA_OK);
    ga_page_range range = ga_pages_of(array, copy->page_shift);
    for (ga_page_range run = ga_next_run(copy, GA_ALIASED, range.low, range.high);
         run.low < run.high; run = ga_next_run(copy, GA_ALIASED, run.high, range.high)) {
        ga_task task = ga_transfer_of(GA_UPLOAD_TASK, storage, run);
        ga_region bytes = {1, 1, run.low << copy->page_shift, &task.bytes, &(int64_t){1}};
        GA_TRY(ga_clear_readers(array, &bytes));
        GA_TRY(ga_submit(array->device, &task));
        replace_state(copy, run, GA_ALIASED, GA_SENT);
    }
    return GA_OK;
}

void ga_note_aliased_write(const ga_array *array) {
    struct ga_alias_use *use = array->device->recording == NULL ? find_use(array) : NULL;
    if (use != NULL) {
        use->is_written = true;
    }
}

/* Bytes of a storage, from `low` up to `high`, which have arrived at `source`. */
typedef struct {
    int64_t low;
    int64_t high;
    const char *source;
    char *storage;
} arrival;

/* Another thread may be writing what lies between the elements. */
static void copy_elements(ga_region region, const arrival *bytes) {
    int64_t low = 0;
    int64_t high = 0;
    ga_region_bounds(&region, &low, &high);
    low = ga_larger(low, bytes->low);
    high = ga_smaller(high, bytes->high);
    if (low < high && ga_is_dense(&region)) {
        memcpy(bytes->storage + low, bytes->source + (low - bytes->low), (size_t)(high - low));
    } else if (low < high) {
        ga_region part = {region.ndim - 1, region.itemsize, region.offset, region.shape + 1,
                          region.strides + 1};
        for (int64_t i = 0; i < region.shape[0]; i++, part.offset += region.strides[0]) {
            copy_elements(part, bytes);
        }
    }
}

static ga_status fetch_written(const ga_array *view, ga_page_range run) {
    ga_region region = ga_array_region(view);
    const ga_host_copy *copy = view->storage->host;
    ga_task task = ga_transfer_of(GA_DOWNLOAD_TASK, view->storage, run);
    arrival bytes = {.storage = copy->bytes};
    ga_region_bounds(&region, &bytes.low, &bytes.high);
    int64_t start = run.low << copy->page_shift;
    bytes.low = ga_larger(bytes.low, start);
    bytes.high = ga_smaller(bytes.high, start + task.bytes);
    task.address += bytes.low - start;
    task.bytes = bytes.high - bytes.low;
    /* Without spare memory, the gaps get the values that they had when the turn began. */
    char *spare = ga_is_dense(&region) ? NULL : malloc((size_t)task.bytes);
    task.host = spare != NULL ? spare : copy->bytes + bytes.low;
    ga_status status = ga_submit(view->device, &task);
    if (spare != NULL && status == GA_OK) {
        bytes.source = spare;
        copy_elements(region, &bytes);
    }
    free(spare);
    return status;
}

static void fetch_all_written(const ga_array *view) {
    const ga_host_copy *copy = view->storage->host;
    ga_page_range range = ga_pages_of(view, copy->page_shift);
    for (ga_page_range run = ga_next_run(copy, GA_SENT, range.low, range.high); run.low < run.high;
         run = ga_next_run(copy, GA_SENT, run.high, range.high)) {
        if (fetch_written(view, run) != GA_OK && view->device->failure == NULL) {
            view->device->failure = "a write did not reach another library's view of the array";
        }
    }
}

void ga_settle_aliases(ga_device *device) {
    ga_graph *graph = device->graph;
    for (const struct ga_alias_use *use = graph->alias_uses; use != NULL; use = use->next) {
        if (use->is_written && use->view->storage->buffer != NULL) {
            fetch_all_written(use->view);
        }
    }
    while (graph->alias_uses != NULL) {
        struct ga_alias_use *use = graph->alias_uses;
        ga_host_copy *copy = use->view->storage->host;
        graph->alias_uses = use->next;
        replace_state(copy, ga_pages_of(use->view, copy->page_shift), GA_SENT, GA_ALIASED);
        ga_array_destroy(use->view);
        free(use);
    }
}
