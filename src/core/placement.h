/* Placement: whether a piece of work runs on the host or on its device. The rule is in placement.c.
 * As in engine.h, each function enters the device by itself. */
#ifndef GA_CORE_PLACEMENT_H
#define GA_CORE_PLACEMENT_H

#include "core/engine.h"

#define GA_MAX_PLACED 16

/* Rough times on a GPU, in nanoseconds, as the host feels them. */
enum {
    GA_RECORD_TIME = 600,
    GA_LAUNCH_TIME = 5000,
    GA_WAIT_TIME = 13000,
};

/* A piece of work. None of its arrays is empty. */
typedef struct {
    ga_device *device;
    bool is_small;
    double host_time; /* nanoseconds that it would take on either side */
    double device_time;
    const ga_array *written; /* one of the arrays, or NULL */

    bool is_on_host; /* the decision */
    double lean;     /* for its results */

    int count;
    const ga_array *arrays[GA_MAX_PLACED];
} ga_placement;

/* The host's time for an op of this cost, by ga_op_cost. */
static inline double ga_host_time(int64_t elements, int cost) {
    return (double)elements * (cost + 2) / 7;
}

/* Work on more elements is never small, but for a product, whose operands may be this much larger.
 */
#define GA_PRODUCT_ALLOWANCE 8

/* If the rule puts the work on the host, calls `body` with all its arrays at ga_host_address.
 * Unless one is written, others may use the device meanwhile. `name` is for profiles. */
ga_status ga_offer_to_host(ga_placement *work, const char *name, ga_status (*body)(void *context),
                           void *context);
char *ga_host_address(const ga_array *array);

/* Follows the work, on whichever side it ran, for each array that it has made. */
void ga_note_result(const ga_placement *work, const ga_array *result);

/* The address of the element at this byte of the array's storage, if it can be used there at once;
 * else NULL. It is good until the next call of the engine. */
char *ga_element_on_host(const ga_array *array, int64_t offset, bool is_write);

/* Reads an array of one element, and keeps its page on the host. */
ga_status ga_read_element(const ga_array *element, ga_scalar *value);

/* A small array on the host, for the caller to fill at ga_host_address before any other call. */
ga_status ga_new_on_host(const ga_blueprint *blueprint, ga_array **result);

#endif
