/* The loops of the random ops. */
#ifndef GA_CPU_RANDOM_H
#define GA_CPU_RANDOM_H

#include "cpu/cpu.h"

/* Its arguments are the op's operands, contiguous and of 8 bytes each, and then the result. */
const ga_cpu_loop *ga_cpu_random_loop(ga_op op);

#endif
