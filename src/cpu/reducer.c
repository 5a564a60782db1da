/* Folds blocks into the results of a reduction, in an order that the plan alone decides. */
#include "cpu/reducer.h"

#include "cpu/choose.h"
#include "cpu/elements.h"

/* A float sum by columns adds this many blocks in a row before it goes on pairwise. */
#define COLUMN_RUN 16

int64_t ga_cpu_reducer_prepare(ga_cpu_reducer *reducer, ga_cpu_block *block) {
    ga_cpu_measure(block, block->by_rows ? GA_OUTER : GA_INNER);
    int64_t lanes = ga_round_up(block->count, GA_CPU_CACHE_LINE);
    reducer->level_bytes = lanes * ga_itemsize(reducer->dtype);
    reducer->blocks_per_level = INT64_MAX;
    if (ga_op_has(reducer->op, GA_LOCATES)) {
        return reducer->level_bytes + lanes * (int64_t)sizeof(int64_t);
    }
    if (reducer->op != GA_OP_ADD || !ga_is_inexact(reducer->dtype)) {
        return reducer->level_bytes;
    }
    reducer->blocks_per_level = block->by_rows ? 1 : COLUMN_RUN;
    int64_t levels = 1;
    for (int64_t runs = ga_plan_inner_size(block->plan) / reducer->blocks_per_level; runs > 0;
         runs /= 2) {
        levels++;
    }
    return levels * reducer->level_bytes;
}

/* The partial results at one level of the stack, from a lane on. Positions follow the only level
 * that argmin and argmax have. */
static ga_cpu_candidates lanes_at(const ga_cpu_reducer *reducer, int level, int64_t lane) {
    ga_cpu_candidates lanes = {
        reducer->memory + level * reducer->level_bytes + lane * ga_itemsize(reducer->dtype), NULL};
    if (ga_op_has(reducer->op, GA_LOCATES)) {
        lanes.positions = (int64_t *)(reducer->memory + reducer->level_bytes) + lane;
    }
    return lanes;
}

/* Folds element `i` of `from` into element `i * step` of `into`. */
static void combine(const ga_cpu_reducer *reducer, ga_cpu_candidates into, int64_t step,
                    ga_cpu_candidates from, intptr_t count) {
    if (ga_op_has(reducer->op, GA_LOCATES)) {
        ga_cpu_keep_best(reducer->op, reducer->dtype, into, step, from, count);
        return;
    }
    intptr_t itemsize = ga_itemsize(reducer->dtype);
    char *arguments[] = {into.values, from.values, into.values};
    intptr_t strides[] = {step * itemsize, itemsize, step * itemsize};
    reducer->loop->function(arguments, &count, strides, reducer->loop->data);
}

static void push_level(ga_cpu_reducer *reducer) {
    ga_cpu_candidates lanes = lanes_at(reducer, reducer->depth++, 0);
    ga_cpu_fill(lanes.values, reducer->identity, ga_itemsize(reducer->dtype), reducer->lanes);
    if (lanes.positions != NULL) {
        const int64_t nowhere = INT64_MAX;
        ga_cpu_fill((char *)lanes.positions, &nowhere, sizeof nowhere, reducer->lanes);
    }
}

static void merge_top_levels(ga_cpu_reducer *reducer) {
    int top = --reducer->depth;
    combine(reducer, lanes_at(reducer, top - 1, 0), 1, lanes_at(reducer, top, 0), reducer->lanes);
}

void ga_cpu_reducer_start(ga_cpu_reducer *reducer, int64_t results) {
    reducer->results = results;
    reducer->blocks_fed = 0;
    reducer->depth = 0;
}

static void search_row(const ga_cpu_reducer *reducer, const ga_cpu_block *block,
                       ga_cpu_candidates lane, char *row, int64_t length) {
    intptr_t index = 0;
    reducer->search(row, length, &index, NULL);
    const ga_access *access = reducer->rising_positions;
    int64_t position =
        ga_cpu_start(block, access) + index * access->strides[block->plan->outer_dims];
    ga_cpu_candidates winner = {row + index * ga_itemsize(reducer->dtype), &position};
    combine(reducer, lane, 0, winner, 1);
}

static void feed_rows(const ga_cpu_reducer *reducer, const ga_cpu_block *block,
                      ga_cpu_candidates row) {
    int64_t length = block->count / reducer->results;
    for (int64_t result = 0; result < reducer->results; result++) {
        ga_cpu_candidates lane = lanes_at(reducer, reducer->depth - 1, result);
        if (reducer->search != NULL) {
            search_row(reducer, block, lane, row.values, length);
        } else {
            combine(reducer, lane, 0, row, length);
        }
        row.values += length * ga_itemsize(reducer->dtype);
        if (row.positions != NULL) {
            row.positions += length;
        }
    }
}

static void feed_products(const ga_cpu_reducer *reducer, const ga_cpu_block *block,
                          const char *left, const char *right) {
    int64_t length = block->count / reducer->results;
    int64_t row_bytes = length * ga_itemsize(reducer->dtype);
    for (int64_t result = 0; result < reducer->results; result++) {
        reducer->add_products(lanes_at(reducer, reducer->depth - 1, result).values,
                              left + result * row_bytes, right + result * row_bytes, length);
    }
}

void ga_cpu_reducer_feed(ga_cpu_reducer *reducer, const ga_cpu_block *block, char *values,
                         char *others) {
    if (reducer->blocks_fed == 0) {
        reducer->lanes = block->by_rows ? reducer->results : block->count;
    }
    if (reducer->blocks_fed % reducer->blocks_per_level == 0) {
        push_level(reducer);
    }
    ga_cpu_candidates fed = {values, (int64_t *)others};
    if (reducer->add_products != NULL) {
        feed_products(reducer, block, values, others);
    } else if (block->by_rows) {
        feed_rows(reducer, block, fed);
    } else {
        combine(reducer, lanes_at(reducer, reducer->depth - 1, 0), 1, fed, block->count);
    }
    if (++reducer->blocks_fed % reducer->blocks_per_level == 0) {
        /* Like the carries of a binary counter. */
        for (int64_t runs = reducer->blocks_fed / reducer->blocks_per_level; runs % 2 == 0;
             runs /= 2) {
            merge_top_levels(reducer);
        }
    }
}

char *ga_cpu_reducer_finish(ga_cpu_reducer *reducer) {
    while (reducer->depth > 1) {
        merge_top_levels(reducer);
    }
    ga_cpu_candidates results = lanes_at(reducer, 0, 0);
    for (int64_t rows = reducer->lanes / reducer->results; rows > 1;) {
        int64_t folded = rows / 2;
        rows -= folded;
        combine(reducer, results, 1, lanes_at(reducer, 0, rows * reducer->results),
                folded * reducer->results);
    }
    return results.positions != NULL ? (char *)results.positions : results.values;
}
