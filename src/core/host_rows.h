/* Evenly spaced rows in host memory or in a file, read as if they were packed together. */
#ifndef GA_CORE_HOST_ROWS_H
#define GA_CORE_HOST_ROWS_H

#include <stdint.h>

typedef struct {
    const char *memory; /* the first row, or NULL for a file */
    int descriptor;
    int64_t position; /* of the first row in the file */
    int64_t row_bytes;
    int64_t pitch; /* from the start of one row to that of the next */
    int error;     /* the errno of a read that has failed, and so ended an upload early */
} ga_host_rows;

/* Copies `bytes` of the packed rows, from `offset` on. Returns 0 or an errno, which is ENODATA if
 * the file ends too soon. Needs no lock. */
int ga_read_rows(const ga_host_rows *rows, int64_t offset, int64_t bytes, char *destination);

#endif
