/* Reducers: each folds the blocks of one GA_REDUCE step into its results.
 *
 * A reducer keeps partial results in lanes. By rows there is a lane for each outer position of the
 * block. By columns there is one for each of the block's positions, and they are folded at the end.
 * Float sums keep a stack of such lanes, and add partial sums of equal weight to one another, so
 * their error grows with the logarithm of the count. */
#ifndef GA_CPU_REDUCER_H
#define GA_CPU_REDUCER_H

#include "cpu/block.h"
#include "cpu/cpu.h"
#include "cpu/products.h"

typedef struct {
    /* Set by the caller. */
    int step;
    ga_op op;
    ga_dtype dtype; /* of the values */
    const ga_scalar *identity;
    const ga_cpu_loop *loop;
    /* Only where positions rise along each row, by this access: then they need not be listed, if
     * there is a search for the dtype. */
    ga_cpu_search *search;
    const ga_access *rising_positions;
    ga_cpu_product_sum *add_products; /* if it is fed the factors of its values, by rows */

    char *memory;
    int64_t level_bytes;
    int64_t blocks_per_level;
    int64_t results; /* the outer positions of the current block */
    int64_t lanes;
    int64_t blocks_fed;
    int depth;
} ga_cpu_reducer;

/* Given the first block, returns the bytes that `memory` needs. */
int64_t ga_cpu_reducer_prepare(ga_cpu_reducer *reducer, ga_cpu_block *block);

/* For each block of outer positions: start, feed each inner block's contiguous values, finish.
 * `others` are the values' positions or their second factors, if the reducer needs either.
 * The results stay valid until the next start. */
void ga_cpu_reducer_start(ga_cpu_reducer *reducer, int64_t results);
void ga_cpu_reducer_feed(ga_cpu_reducer *reducer, const ga_cpu_block *block, char *values,
                         char *others);
char *ga_cpu_reducer_finish(ga_cpu_reducer *reducer);

#endif
