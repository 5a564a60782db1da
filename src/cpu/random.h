/* The loops of the random ops. */
#ifndef GA_CPU_RANDOM_H
#define GA_CPU_RANDOM_H

#include "cpu/cpu.h"

/* Its arguments are the op's operands, contiguous and of 8 bytes each, and then the result. */
const ga_cpu_loop *ga_cpu_random_loop(ga_op op);

/* The draws of an op without parameters, at the positions from `start` on, which begins a block.
 * GA_OP_RANDOM_INTEGER stands for all 64 bits. */
void ga_cpu_draw_run(ga_op op, uint64_t key, uint64_t start, int64_t count, void *results);

#endif
