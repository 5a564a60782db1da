/* Which tasks must wait for which, found from the memory that each reads and writes. */
#ifndef GA_CORE_TASK_ORDER_H
#define GA_CORE_TASK_ORDER_H

#include <stdbool.h>
#include <stdint.h>

#include "base/vector.h"

#define GA_LABEL_BYTES 96

/* A range of addresses, which is ordered as a whole. */
typedef struct {
    int64_t low;
    int64_t high;
    int write_count;
    int writer;             /* the latest, or -1 */
    GA_VECTOR(int) readers; /* since then */
} ga_resource;

typedef struct {
    char label[GA_LABEL_BYTES];
    GA_VECTOR(int) needs; /* none of them needs another, however indirectly */
    int floor;            /* it follows every task below this number */
    int mark;
} ga_ordered_task;

typedef struct {
    int64_t address;
    bool writes;
} ga_use;

/* Start from all zeros. */
typedef struct {
    GA_VECTOR(ga_resource) resources;
    GA_VECTOR(ga_ordered_task) tasks;
    int last_mark;
} ga_task_order;

ga_status ga_add_resource(ga_task_order *order, int64_t address, int64_t bytes);

/* The resource that holds an address, or NULL. */
ga_resource *ga_find_resource(const ga_task_order *order, int64_t address);

/* Works out the needs of the next task, in the place after the last, and does all that can fail.
 * Follow it with one of the next two. */
ga_status ga_draft_task(ga_task_order *order, int use_count, const ga_use *uses);
void ga_commit_task(ga_task_order *order, int use_count, const ga_use *uses);
void ga_drop_task(ga_task_order *order);

void ga_free_task_order(ga_task_order *order);

#endif
