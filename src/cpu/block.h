/* Blocks: cache-sized boxes of a plan's positions, and the moves between them and memory. */
#ifndef GA_CPU_BLOCK_H
#define GA_CPU_BLOCK_H

#include "core/plan.h"

/* A value at each position of a block. The stride is the item size, or 0 if all are the same. */
typedef struct {
    char *data;
    intptr_t stride;
} ga_cpu_values;

typedef struct {
    const ga_plan *plan;
    /* Whether a block's values lie with the inner axes last, rather than the outer ones. */
    bool by_rows;
    int64_t lengths[GA_PLAN_MAX_DIMS]; /* of a block that no edge cuts short, along each axis */
    int64_t corner[GA_PLAN_MAX_DIMS];  /* the current block's first position */

    /* Set by ga_cpu_measure: the axes along which the block is longer than 1, slowest first. */
    int ndim;
    int axes[GA_PLAN_MAX_DIMS];
    int64_t extents[GA_PLAN_MAX_DIMS];
    int64_t count;
} ga_cpu_block;

static inline char *ga_cpu_pointer(int64_t address) {
    return (char *)(intptr_t)address;
}

/* Whether a plan's blocks will lie by rows. */
bool ga_cpu_reduces_by_rows(const ga_plan *plan);

/* Goes to the first and largest of a plan's blocks, which have at most `capacity` positions. But
 * the blocks of a plan that has passes hold whole inner loops, however long. */
void ga_cpu_first_block(ga_cpu_block *block, const ga_plan *plan, int64_t capacity);

/* Moves along the axes of one level. After the last block, returns false and is back at the first.
 */
bool ga_cpu_next_block(ga_cpu_block *block, ga_level level);

/* Finds the current block's shape, as the steps of a level see it. The rest go by that shape. */
void ga_cpu_measure(ga_cpu_block *block, ga_level level);

/* The address that an access has at the block's corner. */
int64_t ga_cpu_start(const ga_cpu_block *block, const ga_access *access);

/* Whether the access meets the block's values one after another, `stride` bytes apart. */
bool ga_cpu_has_stride(const ga_cpu_block *block, const ga_access *access, int64_t stride);

void ga_cpu_gather(const ga_cpu_block *block, const ga_access *access, int itemsize, char *to);
void ga_cpu_scatter(const ga_cpu_block *block, const ga_access *access, int itemsize,
                    ga_cpu_values from);

/* Repeats values of the block's outer positions along its inner axes. */
void ga_cpu_spread(const ga_cpu_block *block, ga_cpu_values from, int itemsize, char *to);

/* Writes the access's own address at each position. */
void ga_cpu_enumerate(const ga_cpu_block *block, const ga_access *access, int64_t *to);

void ga_cpu_fill(char *to, const void *value, int itemsize, int64_t count);

#endif
