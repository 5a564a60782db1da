/* Reading rows that lie apart. A file is read, not mapped: a failure is then an error, not a
 * signal, and no page tables grow with the file. */
#include "core/host_rows.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static int read_exactly(int descriptor, int64_t position, int64_t bytes, char *destination) {
    int64_t done = 0;
    while (done < bytes) {
        ssize_t count =
            pread(descriptor, destination + done, (size_t)(bytes - done), position + done);
        if (count == 0) {
            return ENODATA;
        }
        if (count < 0 && errno != EINTR) {
            return errno;
        }
        done += count > 0 ? count : 0;
    }
    return 0;
}

int ga_read_rows(const ga_host_rows *rows, int64_t offset, int64_t bytes, char *destination) {
    int error = 0;
    while (bytes > 0 && error == 0) {
        int64_t within = offset % rows->row_bytes;
        int64_t start = offset / rows->row_bytes * rows->pitch + within;
        int64_t run = rows->row_bytes - within;
        if (run > bytes || rows->pitch == rows->row_bytes) {
            run = bytes;
        }
        if (rows->memory != NULL) {
            memcpy(destination, rows->memory + start, (size_t)run);
        } else {
            error = read_exactly(rows->descriptor, rows->position + start, run, destination);
        }
        destination += run;
        offset += run;
        bytes -= run;
    }
    return error;
}
