/* The ops that read or write a table. */
#ifndef GA_CPU_TABLES_H
#define GA_CPU_TABLES_H

#include "cpu/cpu.h"

/* One such op on a block of contiguous operands. */
typedef struct {
    ga_op op;
    ga_dtype dtype; /* of the table */
    char *table;
    uint64_t bytes;
    int64_t count;
    const char *keys;   /* offsets, or the values to search for */
    const char *values; /* to write */
    char *results;
} ga_cpu_table_call;

void ga_cpu_use_table(const ga_cpu_table_call *call);

#endif
