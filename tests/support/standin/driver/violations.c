/* The list of misuses, one a line. When it is full, later ones are dropped. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "standin.h"

static char lines[16384];

static void record(const char *culprit, const char *format, va_list arguments) {
    char message[768];
    vsnprintf(message, sizeof message, format, arguments);
    size_t used = strlen(lines);
    snprintf(lines + used, sizeof lines - used, "%s: %s\n", culprit, message);
    if (getenv("GPUARR_STANDIN_VERBOSE") != NULL) {
        fprintf(stderr, "stand-in: %s: %s\n", culprit, message);
    }
}

int standin_reject(int error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    record(standin_current_function(), format, arguments);
    va_end(arguments);
    return error;
}

void standin_fault(int error, const char *format, ...) {
    const work *culprit = standin_running_work();
    va_list arguments;
    va_start(arguments, format);
    record(culprit->name, format, arguments);
    va_end(arguments);
    standin_end_context(culprit->stream->device, error);
}

void standin_read_violations(char *text, size_t capacity) {
    LOCK();
    snprintf(text, capacity, "%s", lines);
}

void standin_forget_violations(void) {
    LOCK();
    lines[0] = '\0';
}
