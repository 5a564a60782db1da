/* Runs of neighbouring blocks of the Philox stream. */
#ifndef GA_CPU_PHILOX_H
#define GA_CPU_PHILOX_H

#include <stdint.h>

#define GA_CPU_BATCH 32

/* The two halves of each ga_random_block. */
typedef struct {
    uint64_t low[GA_CPU_BATCH];
    uint64_t high[GA_CPU_BATCH];
} ga_cpu_batch;

/* The blocks from index `start` on. */
void ga_cpu_philox(uint64_t key, uint64_t start, ga_cpu_batch *batch);

#endif
