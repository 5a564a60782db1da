/* Whether two strided regions share memory.
 *
 * They do if a sum of strides times indices, over the axes of both, can land in a small window.
 * That is hard in general, so the search has a fixed allowance and then answers "maybe". */
#include "core/layout.h"

#include <stdlib.h>

#define SEARCH_ALLOWANCE 256
#define MAX_TERMS (2 * (GA_MAX_DIMS + 1))

/* Contributes `stride` times any count from 0 to `most`. */
typedef struct {
    int64_t stride;
    int64_t most;
    int64_t reach;   /* the largest sum of this term and those after it */
    int64_t divisor; /* of all those sums */
} term;

typedef struct {
    term terms[MAX_TERMS + 1];
    int count;
    int allowance;
} search;

/* Keeps the terms sorted, largest stride first, with equal strides merged. */
static void add_term(search *state, int64_t stride, int64_t most) {
    int place = 0;
    while (place < state->count && state->terms[place].stride > stride) {
        place++;
    }
    if (place < state->count && state->terms[place].stride == stride) {
        state->terms[place].most += most;
        return;
    }
    for (int moved = state->count++; moved > place; moved--) {
        state->terms[moved] = state->terms[moved - 1];
    }
    state->terms[place] = (term){.stride = stride, .most = most};
}

static void add_region(search *state, const ga_region *region) {
    for (int axis = 0; axis < region->ndim; axis++) {
        if (region->shape[axis] > 1 && region->strides[axis] != 0) {
            add_term(state, llabs(region->strides[axis]), region->shape[axis] - 1);
        }
    }
}

/* Whether the terms from `index` on may sum to between `low` and `high`, where high >= 0.
 * NOLINTNEXTLINE(misc-no-recursion): one level a term, so MAX_TERMS at most. */
static bool may_sum_to(search *state, int index, int64_t low, int64_t high) {
    if (low <= 0) {
        return true;
    }
    const term *next = &state->terms[index];
    if (low > next->reach || high - high % next->divisor < low) {
        return false;
    }
    int64_t count = high / next->stride < next->most ? high / next->stride : next->most;
    for (; count >= 0 && low - count * next->stride <= next[1].reach; count--) {
        int64_t taken = count * next->stride;
        if (--state->allowance < 0 || may_sum_to(state, index + 1, low - taken, high - taken)) {
            return true;
        }
    }
    return false;
}

bool ga_may_overlap(const ga_region *first, const ga_region *second) {
    int64_t first_low = 0;
    int64_t first_high = 0;
    int64_t second_low = 0;
    int64_t second_high = 0;
    ga_region_bounds(first, &first_low, &first_high);
    ga_region_bounds(second, &second_low, &second_high);
    if (first_high <= second_low || second_high <= first_low) {
        return false;
    }
    search state;
    state.count = 0;
    state.allowance = SEARCH_ALLOWANCE;
    add_region(&state, first);
    add_region(&state, second);
    state.terms[state.count] = (term){0};
    for (int i = state.count - 1; i >= 0; i--) {
        term *current = &state.terms[i];
        current->reach = current[1].reach + current->stride * current->most;
        current->divisor = ga_common_divisor(current->stride, current[1].divisor);
    }
    /* Count up from the first byte of one region, and down from the last byte of the other. */
    int64_t distance = second_high - 1 - first_low;
    return may_sum_to(&state, 0, distance - (first->itemsize - 1) - (second->itemsize - 1),
                      distance);
}
