/* Finding the pending readers of memory that is about to change, and saving them cheaply. */
#include "core/barrier.h"
#include "core/recording.h"
#include "core/small.h"

/* A launch is priced as this many bytes, so that one copy beats many tiny ones. */
#define LAUNCH_PRICE (256 << 10)

/* With fewer readers than this, a buffer is never left only to shorten its surveys. */
#define CROWD 256

static void add_to_remedy(ga_remedy *remedy, ga_node *node) {
    /* A write must be computed anyway, and has its memory. */
    int64_t bytes = ga_home_of(node) != NULL ? 0 : ga_smaller(ga_node_bytes(node), INT64_MAX / 4);
    int64_t price = bytes + LAUNCH_PRICE;
    remedy->price = ga_smaller(remedy->price + price, INT64_MAX / 2);
    if (remedy->count < GA_SURVEY_BATCH) {
        remedy->nodes[remedy->count++] = node;
    }
}

/* Adds the nearest held values above a load that this survey has not met. True if there are any,
 * met or not. */
static bool find_holders(ga_graph *graph, ga_node *load, uint64_t survey_mark, bool unexpanded_only,
                         ga_remedy *holders) {
    bool found = false;
    ga_walk walk = ga_walk_start(graph);
    ga_walk_add(&walk, load);
    for (ga_node *node = ga_walk_next(&walk); node != NULL; node = ga_walk_next(&walk)) {
        if (node->settled) {
            continue;
        }
        if (node->storage == NULL) {
            ga_walk_add_users(&walk, node);
            continue;
        }
        found = true;
        if (node->survey_mark != survey_mark && !(unexpanded_only && ga_node_is_expanded(node))) {
            node->survey_mark = survey_mark;
            add_to_remedy(holders, node);
            /* It is waiting for the very launch that asks. */
            holders->price = node->storage->is_making_way ? INT64_MAX / 2 : holders->price;
        }
    }
    return found;
}

static bool reads_any(const ga_node *load, int count, const ga_region *regions) {
    ga_region read = ga_node_region(load);
    bool reads = count == 0;
    for (int i = 0; !reads && i < count; i++) {
        reads = ga_may_overlap(&read, &regions[i]);
    }
    return reads;
}

static void survey_buffer(ga_buffer *buffer, int count, const ga_region *regions,
                          bool unexpanded_only, ga_survey *survey) {
    ga_graph *graph = buffer->device->graph;
    uint64_t mark = ga_new_mark(graph);
    survey->evaluate.price = 0;
    survey->evaluate.count = 0;
    survey->snapshot.price = 0;
    survey->snapshot.count = 0;
    survey->crowded = false;
    for (ga_link *link = buffer->readers.next; link != &buffer->readers; link = link->next) {
        ga_node *load = GA_MEMBER(link, ga_node, reader);
        if (reads_any(load, count, regions) &&
            find_holders(graph, load, mark, unexpanded_only, &survey->evaluate)) {
            add_to_remedy(&survey->snapshot, load);
        }
    }
}

void ga_survey_readers(ga_buffer *buffer, int count, const ga_region *regions, ga_survey *survey) {
    survey_buffer(buffer, count, regions, false, survey);
    /* Each write asks every reader, so a loop that keeps one a round would take quadratic time. */
    int readers = buffer->references - 1;
    survey->crowded = readers > CROWD && buffer->bytes / readers < LAUNCH_PRICE;
}

bool ga_survey_favours_moving(const ga_survey *survey, int64_t price) {
    return survey->crowded || price < ga_smaller(survey->evaluate.price, survey->snapshot.price);
}

static ga_status apply_remedy(ga_device *device, const ga_remedy *remedy, bool held_only,
                              ga_reason reason) {
    for (int i = 0; i < remedy->count; i++) {
        ga_node_retain(remedy->nodes[i]);
    }
    ga_status status = GA_OK;
    for (int i = 0; i < remedy->count; i++) {
        ga_node *node = remedy->nodes[i];
        /* An earlier launch may have stored it as a companion. */
        if (status == GA_OK && (!held_only || node->storage != NULL)) {
            status = ga_evaluate_node(device, node, reason);
        }
        ga_node_release(node);
    }
    return status;
}

/* Leaves all of a buffer's readers a copy of it. */
static ga_status give_readers_a_copy(ga_buffer *buffer) {
    ga_dtype word = buffer->bytes % 8 == 0 ? GA_UINT64 : GA_UINT8;
    int64_t stride = ga_itemsize(word);
    int64_t count = buffer->bytes / stride;
    ga_node *copy = ga_node_new(GA_LOAD, word, 1, &count, NULL);
    if (copy == NULL) {
        return GA_MEMORY_ERROR;
    }
    ga_node_become_load(copy, buffer, 0, &stride);
    ga_status status = ga_evaluate_node(buffer->device, copy, GA_FOR_BARRIER);
    while (status == GA_OK && !ga_link_is_alone(&buffer->readers)) {
        ga_node *load = GA_MEMBER(buffer->readers.next, ga_node, reader);
        ga_node_become_load(load, copy->buffer, load->offset, load->strides);
    }
    ga_node_release(copy);
    return status;
}

ga_status ga_save_readers(ga_buffer *buffer, bool is_shared, const ga_survey *survey) {
    if (!is_shared && ga_survey_favours_moving(survey, buffer->bytes + LAUNCH_PRICE)) {
        return give_readers_a_copy(buffer);
    }
    /* On a tie, do the work that would have to be done anyway. */
    if (survey->evaluate.price <= survey->snapshot.price) {
        return apply_remedy(buffer->device, &survey->evaluate, true, GA_FOR_BARRIER);
    }
    return apply_remedy(buffer->device, &survey->snapshot, false, GA_FOR_BARRIER);
}

ga_status ga_clear_readers(const ga_array *array, const ga_region *region) {
    ga_survey survey;
    for (;;) {
        survey_buffer(array->storage->buffer, region != NULL, region, false, &survey);
        if (ga_survey_is_clear(&survey)) {
            return GA_OK;
        }
        GA_TRY(ga_save_readers(array->storage->buffer, array->storage->shared, &survey));
    }
}

ga_status ga_detach_readers(const ga_array *array) {
    return ga_clear_readers(array, NULL);
}

static ga_status dismiss_readers(ga_buffer *buffer) {
    ga_survey survey;
    for (;;) {
        survey_buffer(buffer, 0, NULL, true, &survey);
        if (survey.evaluate.count > 0) {
            GA_TRY(apply_remedy(buffer->device, &survey.evaluate, true, GA_FOR_MEMORY));
        } else if (survey.snapshot.count > 0 && survey.snapshot.price < buffer->bytes) {
            GA_TRY(apply_remedy(buffer->device, &survey.snapshot, false, GA_FOR_MEMORY));
        } else {
            return GA_OK;
        }
    }
}

ga_status ga_dismiss_readers(ga_buffer *buffer) {
    buffer->references++;
    ga_status status = dismiss_readers(buffer);
    ga_buffer_release(buffer);
    return status;
}

static ga_status share(const ga_array *array, int64_t *address) {
    if (array->device->recording != NULL) {
        return ga_refuse_in_capture("hand an array to another library");
    }
    if (ga_is_aliased(array->storage)) {
        return GA_FAIL(GA_BUFFER_ERROR, "a library holds a view of this array on the host, so it "
                                        "cannot be shared on the device too: export x.copy()");
    }
    GA_TRY(ga_check_use(array));
    GA_TRY(ga_store(array, GA_FOR_SHARING));
    GA_TRY(ga_detach_readers(array));
    const ga_buffer *buffer = array->storage->buffer;
    ga_task any_write = {GA_UPLOAD_TASK, .address = buffer->address, .bytes = buffer->bytes};
    GA_TRY(ga_follow_flights(array->device, &any_write));
    array->storage->shared = true;
    array->device->tasks_done = -1;
    ga_note_device_write(array);
    *address = array->storage->buffer->address + array->offset;
    return GA_OK;
}

ga_status ga_share(const ga_array *array, int64_t *address) {
    GA_RETURN_ENTERED(array->device, share(array, address));
}
