/* The loops of the special functions. */
#ifndef GA_CPU_SPECIAL_H
#define GA_CPU_SPECIAL_H

#include "cpu/cpu.h"

/* NULL unless the dtype is float32 or float64. */
const ga_cpu_loop *ga_cpu_special_loop(ga_op op, ga_dtype dtype);

#endif
