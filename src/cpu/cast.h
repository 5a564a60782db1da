/* Casts between all dtypes, as NumPy's. Its own are not open to extensions. */
#ifndef GA_CPU_CAST_H
#define GA_CPU_CAST_H

#include "core/dtype.h"

/* On contiguous elements that do not overlap. */
void ga_cpu_cast(ga_dtype from, const void *values, ga_dtype to, void *result, int64_t count);

#endif
