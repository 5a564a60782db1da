/* Host copies: their pages, and the moves between them and the device. */
#include "core/host_copy.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "core/barrier.h"
#include "core/recording.h"
#include "core/small.h"

/* These three count pages. A larger copy is only mapped, so that an absent page costs nothing. */
#define LARGEST_ALLOCATED 64

/* A copy that grows past this starts again. No view that spans over half of it is fetched. */
#define MOST_PRESENT 16384

/* Each miss that follows on the last fetch takes twice as many pages, up to this. */
#define LONGEST_RUN 32

static ga_status add_copy(ga_storage *storage, ga_page_state state) {
    int shift = ga_budgets.page_shift;
    int64_t count = ga_divide_up(storage->bytes, INT64_C(1) << shift);
    size_t head = (size_t)ga_round_up((int64_t)sizeof(ga_host_copy) + count, sizeof(ga_scalar));
    bool is_mapped = count > LARGEST_ALLOCATED;
    ga_host_copy *copy = ga_allocate_object(head + (is_mapped ? 0 : (size_t)storage->bytes));
    if (copy == NULL) {
        return GA_MEMORY_ERROR;
    }
    int64_t present = state == GA_ABSENT ? 0 : count;
    *copy = (ga_host_copy){(char *)copy + head,           shift,
                           .is_dirty = state == GA_DIRTY, .is_mapped = is_mapped,
                           .page_count = count,           .present = present,
                           .low = count - present,        .high = present};
    memset(copy->pages, state, (size_t)count);
    if (is_mapped) {
        copy->bytes = mmap(NULL, (size_t)storage->bytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (copy->bytes == MAP_FAILED) {
            ga_host.free(copy);
            return GA_FAIL(GA_MEMORY_ERROR, "out of host addresses for an array's elements");
        }
        (void)madvise(copy->bytes, (size_t)storage->bytes, MADV_NOHUGEPAGE);
    }
    storage->host = copy;
    return GA_OK;
}

ga_status ga_host_array(const ga_blueprint *blueprint, ga_page_state state, ga_array **result) {
    ga_array *array = NULL;
    GA_TRY(ga_array_new(blueprint, NULL, NULL, &array));
    if (add_copy(array->storage, state) != GA_OK) {
        ga_array_destroy(array);
        return GA_MEMORY_ERROR;
    }
    *result = array;
    return GA_OK;
}

void ga_free_host_copy(ga_storage *storage) {
    if (storage->host == NULL) {
        return;
    }
    if (storage->host->is_mapped) {
        (void)munmap(storage->host->bytes, (size_t)storage->bytes);
    }
    ga_host.free(storage->host);
    storage->host = NULL;
}

ga_page_range ga_pages_of(const ga_array *array, int shift) {
    ga_region region = ga_array_region(array);
    int64_t low = 0;
    int64_t high = 0;
    ga_region_bounds(&region, &low, &high);
    return (ga_page_range){low >> shift, ((high - 1) >> shift) + 1};
}

ga_page_range ga_next_run(const ga_host_copy *copy, ga_page_state state, int64_t low,
                          int64_t high) {
    const uint8_t *first =
        low < high ? memchr(copy->pages + low, state, (size_t)(high - low)) : NULL;
    ga_page_range run = {first == NULL ? high : first - copy->pages, 0};
    for (run.high = run.low; run.high < high && copy->pages[run.high] == state; run.high++) {
    }
    return run;
}

static void set_pages(ga_host_copy *copy, ga_page_range range, ga_page_state state) {
    memset(copy->pages + range.low, state, (size_t)(range.high - range.low));
}

ga_task ga_transfer_of(ga_task_kind kind, const ga_storage *storage, ga_page_range range) {
    int64_t start = range.low << storage->host->page_shift;
    int64_t end = ga_smaller(range.high << storage->host->page_shift, storage->bytes);
    return (ga_task){kind, .host = storage->host->bytes + start,
                     .address = storage->buffer->address + start, .bytes = end - start};
}

/* ---- Fetching ---- */

bool ga_is_small_formula(const ga_storage *storage) {
    const ga_node *node = storage->node;
    return node != NULL && (node->kind == GA_CONSTANT || node->kind == GA_INDEX) &&
           node->size <= ga_budgets.small_size;
}

int64_t ga_missing_bytes(const ga_array *array) {
    const ga_storage *storage = array->storage;
    const ga_host_copy *copy = storage->host;
    if (storage->shared || storage->loans > 0 || storage->birth != 0) {
        return -1;
    }
    if ((copy != NULL && copy->present == copy->page_count) || ga_is_small_formula(storage)) {
        return 0;
    }
    const ga_node *node = storage->node;
    if (node != NULL && ga_node_is_expanded(node) && node->size > ga_budgets.small_size) {
        return -1;
    }
    int shift = copy != NULL ? copy->page_shift : ga_budgets.page_shift;
    /* The commonest cases need no bounds. */
    if (storage->bytes <= INT64_C(1) << shift ||
        ((copy == NULL || copy->present == 0) &&
         storage->bytes <= (int64_t)LARGEST_ALLOCATED << shift &&
         ga_array_size(array) * ga_itemsize(array->dtype) >= storage->bytes / 2)) {
        return storage->bytes;
    }
    ga_page_range range = ga_pages_of(array, shift);
    if (range.high - range.low > MOST_PRESENT / 2) {
        return -1;
    }
    int64_t first =
        copy != NULL ? ga_next_run(copy, GA_ABSENT, range.low, range.high).low : range.low;
    return ga_smaller((range.high - first) << shift, storage->bytes);
}

bool ga_is_on_host(const ga_array *array) {
    const ga_storage *storage = array->storage;
    return (storage->host != NULL || ga_is_small_formula(storage)) &&
           array->device->recording == NULL && ga_array_size(array) > 0 &&
           ga_missing_bytes(array) == 0;
}

void ga_add_pages(ga_host_copy *copy, ga_page_range run) {
    set_pages(copy, run, GA_CLEAN);
    copy->present += run.high - run.low;
    copy->low = ga_smaller(copy->low, run.low);
    copy->high = ga_larger(copy->high, run.high);
}

/* Other threads may write or fetch while this one waits, so the bytes arrive elsewhere first. */
static ga_status download_pages(ga_storage *storage, ga_page_range run) {
    ga_host_copy *copy = storage->host;
    ga_task task = ga_transfer_of(GA_DOWNLOAD_TASK, storage, run);
    char *destination = task.host;
    task.host = ga_allocate((size_t)task.bytes);
    if (task.host == NULL) {
        return GA_MEMORY_ERROR;
    }
    int64_t writes = storage->writes;
    ga_buffer *buffer = storage->buffer;
    buffer->references++;
    copy->users++;
    ga_status status = ga_submit(buffer->device, &task);
    copy->users--;
    ga_buffer_release(buffer);
    ga_page_range absent = ga_next_run(copy, GA_ABSENT, run.low, run.high);
    if (status == GA_OK && storage->writes == writes && absent.low == run.low &&
        absent.high == run.high) {
        memcpy(destination, task.host, (size_t)task.bytes);
        ga_add_pages(copy, run);
    }
    free(task.host);
    return status;
}

static ga_page_range with_read_ahead(ga_host_copy *copy, ga_page_range run) {
    int64_t count = run.low == copy->next_page ? ga_smaller(2 * copy->last_run, LONGEST_RUN) : 1;
    int64_t end = ga_smaller(ga_larger(run.high, run.low + count), copy->page_count);
    run = ga_next_run(copy, GA_ABSENT, run.low, end);
    copy->last_run = run.high - run.low;
    copy->next_page = run.high;
    return run;
}

ga_status ga_ensure_host_copy(const ga_array *array) {
    ga_storage *storage = array->storage;
    const ga_host_copy *copy = storage->host;
    if (copy != NULL && copy->present > MOST_PRESENT && copy->users == 0) {
        GA_TRY(ga_flush(array));
        ga_free_host_copy(storage);
    }
    return storage->host == NULL ? add_copy(storage, GA_ABSENT) : GA_OK;
}

static bool has_pages(const ga_array *array) {
    const ga_host_copy *copy = array->storage->host;
    if (copy->present == copy->page_count) {
        return true;
    }
    ga_page_range range = ga_pages_of(array, copy->page_shift);
    return ga_next_run(copy, GA_ABSENT, range.low, range.high).low == range.high;
}

ga_status ga_fetch(const ga_array *array) {
    ga_storage *storage = array->storage;
    if (storage->host != NULL && has_pages(array)) {
        return GA_OK;
    }
    GA_TRY(ga_ensure_host_copy(array));
    ga_host_copy *copy = storage->host;
    if (ga_is_small_formula(storage)) {
        GA_TRY(ga_write_out_formula(array->device, storage));
        ga_add_pages(copy, (ga_page_range){0, copy->page_count});
        return GA_OK;
    }
    GA_TRY(ga_store(array, GA_FOR_REQUEST));
    ga_page_range range = ga_pages_of(array, copy->page_shift);
    for (ga_page_range run = ga_next_run(copy, GA_ABSENT, range.low, range.high);
         run.low < run.high && !storage->shared && storage->node == NULL;
         run = ga_next_run(copy, GA_ABSENT, run.high, range.high)) {
        run = with_read_ahead(copy, run);
        GA_TRY(download_pages(storage, run));
    }
    return GA_OK;
}

/* ---- Writing, on either side ---- */

void ga_note_host_write(const ga_array *array) {
    ga_storage *storage = array->storage;
    ga_host_copy *copy = storage->host;
    ga_page_range range = {0, copy->page_count};
    if (storage->node != NULL) {
        ga_storage_set_buffer(storage, NULL);
    } else if (copy->page_count > 1) {
        range = ga_pages_of(array, copy->page_shift);
    }
    for (int64_t page = range.low; page < range.high; page++) {
        copy->pages[page] = copy->pages[page] > GA_DIRTY ? copy->pages[page] : GA_DIRTY;
    }
    copy->is_dirty = true;
    storage->writes++;
}

static void drop_clean_pages(ga_host_copy *copy) {
    for (ga_page_range run = ga_next_run(copy, GA_CLEAN, copy->low, copy->high); run.low < run.high;
         run = ga_next_run(copy, GA_CLEAN, run.high, copy->high)) {
        set_pages(copy, run, GA_ABSENT);
        copy->present -= run.high - run.low;
    }
}

void ga_note_device_write(const ga_array *array) {
    ga_storage *storage = array->storage;
    ga_host_copy *copy = storage->host;
    storage->writes++;
    if (copy != NULL && copy->aliases > 0) {
        drop_clean_pages(copy);
        ga_note_aliased_write(array);
    } else if (copy != NULL && copy->present > LARGEST_ALLOCATED && copy->users == 0) {
        ga_free_host_copy(storage);
    } else if (copy != NULL && copy->present > 0) {
        set_pages(copy, (ga_page_range){copy->low, copy->high}, GA_ABSENT);
        copy->present = 0;
        copy->low = copy->page_count;
        copy->high = 0;
    }
}

/* Gives the storage a buffer that the dirty pages may overwrite. */
static ga_status make_way(const ga_array *array) {
    ga_storage *storage = array->storage;
    ga_host_copy *copy = storage->host;
    if (storage->buffer != NULL && ga_link_is_alone(&storage->buffer->readers)) {
        return GA_OK;
    }
    bool is_whole = !copy->is_mapped && copy->present == copy->page_count && copy->aliases == 0;
    if (storage->buffer != NULL && !(is_whole && ga_storage_can_move(storage))) {
        return ga_detach_readers(array);
    }
    ga_buffer *buffer = NULL;
    GA_TRY(ga_limit_orphans(array->device));
    GA_TRY(ga_buffer_new(array->device, storage->bytes, &buffer));
    if (storage->buffer != NULL) {
        set_pages(copy, (ga_page_range){0, copy->page_count}, GA_DIRTY);
    }
    ga_storage_set_buffer(storage, buffer);
    return GA_OK;
}

static ga_status upload_dirty_pages(const ga_array *array) {
    ga_storage *storage = array->storage;
    ga_host_copy *copy = storage->host;
    bool is_first = storage->buffer == NULL;
    GA_TRY(make_way(array));
    for (ga_page_range run = ga_next_run(copy, GA_DIRTY, copy->low, copy->high); run.low < run.high;
         run = ga_next_run(copy, GA_DIRTY, run.high, copy->high)) {
        ga_task task = ga_transfer_of(GA_UPLOAD_TASK, storage, run);
        GA_TRY(ga_submit(array->device, &task));
        set_pages(copy, run, GA_CLEAN);
    }
    copy->is_dirty = false;
    /* A middling upload stayed on the host only in case of a small product. */
    bool is_spare =
        (is_first && ga_array_size(array) > ga_budgets.small_size) || copy->present > MOST_PRESENT;
    if (is_spare && copy->users == 0) {
        ga_free_host_copy(storage);
    }
    return GA_OK;
}

ga_status ga_flush(const ga_array *array) {
    const ga_storage *storage = array->storage;
    if (storage->host == NULL || storage->node != NULL) {
        return GA_OK;
    }
    bool is_dirty = storage->buffer == NULL || storage->host->is_dirty;
    bool is_aliased = storage->host->aliases > 0;
    if (!is_dirty && !is_aliased) {
        return GA_OK;
    }
    ga_interlude interlude = ga_begin_interlude(array->device);
    ga_status status = is_dirty ? upload_dirty_pages(array) : GA_OK;
    if (status == GA_OK && is_aliased) {
        status = ga_send_aliased_pages(array);
    }
    ga_end_interlude(array->device, interlude);
    return status;
}

char *ga_element_on_host(const ga_array *array, int64_t offset, bool is_write) {
    ga_storage *storage = array->storage;
    const ga_host_copy *copy = storage->host;
    const ga_device *device = array->device;
    if (copy == NULL ||
        copy->pages[offset >> copy->page_shift] < (is_write ? GA_DIRTY : GA_CLEAN) ||
        storage->loans > 0 || device->owner != NULL || device->recording != NULL ||
        device->failure != NULL) {
        return NULL;
    }
    storage->writes += is_write;
    ga_stats.host_ops++;
    if (!is_write) {
        ga_note_look(storage);
    }
    return copy->bytes + offset;
}

char *ga_host_address(const ga_array *array) {
    return array->storage->host->bytes + array->offset;
}
