/* Scans, by the same calls of NumPy's loops as its own `accumulate` makes. */
#ifndef GA_CPU_SCAN_H
#define GA_CPU_SCAN_H

#include "core/scan.h"
#include "cpu/cpu.h"

/* Does not need the host's lock. */
void ga_cpu_scan(const ga_cpu_loop *loop, const ga_scan_shape *shape, const int64_t *addresses);

#endif
