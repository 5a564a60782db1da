/* The rule that places work.
 *
 * Only small work can run on the host. It does if its arrays are there, and else runs on the
 * device. But each value remembers its *lean*: the time that the work which led to it would have
 * saved on the other side, by estimates from sizes alone. It is positive toward the device. Once it
 * would pay for the move, the work changes sides, and what follows from it stays there. */
#include "core/recording.h"
#include "core/small.h"

/* In nanoseconds. Coming back takes more, since it waits for all queued work. */
#define LEAN_TO_LEAVE 32000
#define LEAN_TO_RETURN 100000
#define TIME_TO_FETCH_A_BYTE 0.2

/* The CPU device computes no faster than the host, and takes this much longer to start. */
#define CPU_OVERHEAD 2000
#define LEAN_TO_RETURN_FROM_CPU 16000

/* Counts the times that this thread has looked at what it had just computed, each of which is a
 * wait on a device. Threads count in ranges of their own, so that none affects another's placement.
 */
#define LOOKS_OF_A_THREAD (INT64_C(1) << 40)
static _Thread_local int64_t looks;

static int64_t current_looks(void) {
    static int64_t threads;
    if (looks == 0) {
        looks = (++threads % (INT64_C(1) << 22) + 1) * LOOKS_OF_A_THREAD;
    }
    return looks;
}

void ga_note_look(const ga_storage *storage) {
    if (storage->looks != 0 && storage->looks == looks) {
        looks++;
    }
}

static double lean_of(const ga_storage *storage, int64_t now) {
    if (storage->looks == now) {
        return storage->lean;
    }
    bool is_ours = storage->looks / LOOKS_OF_A_THREAD == now / LOOKS_OF_A_THREAD;
    return storage->lean - (is_ours ? (double)(now - storage->looks) * GA_WAIT_TIME : 0);
}

static void set_lean(ga_storage *storage, double lean, int64_t now) {
    storage->lean = lean;
    storage->looks = now;
}

void ga_note_result(const ga_placement *work, const ga_array *result) {
    if (work->is_small) {
        set_lean(result->storage, work->lean, current_looks());
    }
}

static double least(double first, double second) {
    return first < second ? first : second;
}

static double most(double first, double second) {
    return first > second ? first : second;
}

/* What the work's arrays say. */
typedef struct {
    int64_t missing_bytes; /* -1 if one cannot be fetched */
    int64_t kept_bytes;    /* on the host, which a write on the device would discard */
    bool is_pending;       /* one of those that miss something */
    double lean;           /* the greatest of theirs, or if there are none, of all */
} survey;

static survey survey_arrays(const ga_placement *work, int64_t now, int64_t *missing) {
    survey found = {0};
    for (int i = 0; i < work->count; i++) {
        const ga_storage *storage = work->arrays[i]->storage;
        missing[i] = ga_missing_bytes(work->arrays[i]);
        if (missing[i] < 0) {
            return (survey){.missing_bytes = -1};
        }
        if (missing[i] > 0 || found.missing_bytes == 0) {
            double lean = lean_of(storage, now);
            found.lean = missing[i] > 0 && found.missing_bytes == 0 ? lean : most(found.lean, lean);
        }
        if (work->arrays[i] == work->written && storage->host != NULL) {
            found.kept_bytes = storage->host->present << storage->host->page_shift;
        }
        found.missing_bytes += missing[i];
        found.is_pending = found.is_pending || (missing[i] > 0 && storage->node != NULL);
    }
    return found;
}

static double lean_to_return(const ga_placement *work, const survey *found) {
    /* If the program is about to wait, a fetch of what is stored costs no more than that. A
     * program that has pages of its target will wait for them again anyway. */
    bool is_free =
        work->device_time >= GA_WAIT_TIME && (!found->is_pending || found->kept_bytes > 0);
    double base = work->device->backend->is_host ? LEAN_TO_RETURN_FROM_CPU : LEAN_TO_RETURN;
    /* Discarded pages would go up, and come down again. */
    int64_t bytes = ga_larger(found->missing_bytes - 2 * found->kept_bytes, 0);
    return (is_free ? 0 : base) + TIME_TO_FETCH_A_BYTE * (double)bytes;
}

/* A fetch may drop an earlier one's pages, or let another thread undo it. Then the work stays on
 * the device. */
static ga_status fetch_all(ga_placement *work, bool may_yield) {
    for (int i = 0; i < work->count && work->is_on_host; i++) {
        work->is_on_host = !may_yield || ga_missing_bytes(work->arrays[i]) >= 0;
        GA_TRY(work->is_on_host ? ga_fetch(work->arrays[i]) : GA_OK);
    }
    for (int i = 0; may_yield && i < work->count && work->is_on_host; i++) {
        const ga_array *array = work->arrays[i];
        work->is_on_host = array->storage->host != NULL && ga_missing_bytes(array) == 0;
    }
    return GA_OK;
}

static ga_status place_small(ga_placement *work) {
    int64_t missing[GA_MAX_PLACED];
    int64_t now = current_looks();
    survey found = survey_arrays(work, now, missing);
    if (found.missing_bytes < 0) {
        return GA_OK;
    }
    double gain = work->device->backend->is_host
                      ? -CPU_OVERHEAD * most(work->device_time / GA_LAUNCH_TIME, 1)
                      : work->host_time - work->device_time;
    if (found.missing_bytes == 0) {
        double lean = most(most(found.lean, 0) + gain, 0);
        work->is_on_host = lean <= LEAN_TO_LEAVE;
        work->lean = work->is_on_host ? lean : 0;
        return fetch_all(work, false);
    }
    double lean = least(least(found.lean, 0) + gain, 0);
    work->is_on_host = -lean > lean_to_return(work, &found);
    work->lean = work->is_on_host ? 0 : lean;
    /* An operand that no work replaces, such as a constant, must come to lean too. */
    for (int i = 0; i < work->count; i++) {
        ga_storage *storage = work->arrays[i]->storage;
        if (missing[i] > 0) {
            set_lean(storage, least(least(lean_of(storage, now), 0) + gain, 0), now);
        }
    }
    return work->is_on_host ? fetch_all(work, true) : GA_OK;
}

ga_status ga_place(ga_placement *work) {
    work->is_small = work->is_small && work->device->recording == NULL;
    work->is_on_host = false;
    work->lean = 0;
    if (work->is_small) {
        GA_TRY(place_small(work));
    } else {
        for (int i = 0; i < work->count; i++) {
            work->arrays[i]->storage->lean = 0;
            work->arrays[i]->storage->looks = 0;
        }
    }
    /* A write to the pages that are here says nothing about the rest, which keeps its lean. */
    const ga_host_copy *copy = work->written != NULL ? work->written->storage->host : NULL;
    bool is_partial = work->is_on_host && copy != NULL && copy->present < copy->page_count;
    if (work->written != NULL && !is_partial) {
        ga_note_result(work, work->written);
    }
    return GA_OK;
}

ga_status ga_offer_to_host(ga_placement *work, const char *name, ga_status (*body)(void *context),
                           void *context) {
    ga_device *device = work->device;
    GA_TRY(ga_device_enter(device));
    ga_status status = ga_place(work);
    if (status != GA_OK || !work->is_on_host) {
        ga_device_leave(device);
        return status;
    }
    for (int i = 0; i < work->count; i++) {
        work->arrays[i]->storage->host->users++;
    }
    if (work->written != NULL) {
        ga_note_host_write(work->written);
    } else {
        ga_device_leave(device);
    }
    status = ga_submit(device, &(ga_task){GA_HOST_TASK, GA_FOR_SMALL_WORK, .name = name,
                                          .function = body, .context = context});
    for (int i = 0; i < work->count; i++) {
        work->arrays[i]->storage->host->users--;
    }
    if (work->written != NULL) {
        ga_device_leave(device);
    }
    return status;
}

/* One element is not worth storing a large constant or range for, until a loop asks for more. */
static ga_status read_element(const ga_array *element, ga_scalar *value, bool *is_read) {
    const ga_node *node = element->storage->node;
    ga_placement work = {element->device, ga_budgets.small_size > 0, 0, GA_WAIT_TIME,
                         .count = 1,      .arrays = {element}};
    if (node != NULL && ga_node_is_leaf(node)) {
        GA_TRY(ga_place(&work));
    } else {
        work.is_on_host = work.is_small && element->device->recording == NULL;
        GA_TRY(fetch_all(&work, true));
    }
    *is_read = work.is_on_host;
    if (work.is_on_host) {
        memcpy(value, ga_host_address(element), (size_t)ga_itemsize(element->dtype));
        ga_note_look(element->storage);
        ga_stats.host_ops++;
        ga_stats.dropped_results = 0;
    }
    return GA_OK;
}

ga_status ga_read_element(const ga_array *element, ga_scalar *value) {
    bool is_read = false;
    GA_TRY(ga_device_enter(element->device));
    ga_status status = read_element(element, value, &is_read);
    ga_device_leave(element->device);
    return status != GA_OK || is_read ? status : ga_download(element, value, element->strides);
}
