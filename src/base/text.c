/* A string that grows, and sizes as text. */
#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

static bool reserve(ga_text *text, size_t bytes) {
    if (text->length + bytes <= text->capacity) {
        return true;
    }
    size_t capacity = 2 * (text->length + bytes) + 1024;
    char *data = ga_reallocate(text->data, capacity);
    if (data == NULL) {
        text->failed = true;
        return false;
    }
    text->data = data;
    text->capacity = capacity;
    return true;
}

void ga_append(ga_text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (text->failed || !reserve(text, length + 1)) {
        return;
    }
    va_start(arguments, format);
    (void)vsnprintf(text->data + text->length, length + 1, format, arguments);
    va_end(arguments);
    text->length += length;
}

ga_size_text ga_format_bytes(uint64_t bytes) {
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB", "EB"};
    double count = (double)bytes;
    int unit = 0;
    for (; count >= 999.5; unit++) {
        count /= 1000;
    }
    ga_size_text size;
    snprintf(size.text, sizeof size.text, "%.3g %s", count, units[unit]);
    return size;
}
