/* A string that grows, and sizes as text. */
#ifndef GA_CORE_TEXT_H
#define GA_CORE_TEXT_H

#include <stdbool.h>
#include <stdint.h>

#include "base/status.h"

/* Start from all zeros, and free `data`. After a failed allocation `failed` is set and further
 * appends do nothing, so check once, at the end, with ga_text_status. */
typedef struct {
    char *data;
    size_t length;
    size_t capacity;
    bool failed;
} ga_text;

void ga_append(ga_text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));

static inline ga_status ga_text_status(const ga_text *text) {
    return text->failed ? GA_MEMORY_ERROR : GA_OK;
}

typedef struct {
    char text[16];
} ga_size_text;

/* Three digits and a decimal unit, such as "1.25 GB". It allocates nothing. */
ga_size_text ga_format_bytes(uint64_t bytes);

#endif
