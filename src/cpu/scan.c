/* Scans, one fold after another. */
#include "cpu/scan.h"

#include "cpu/block.h"
#include "cpu/cast.h"

typedef struct {
    const ga_cpu_loop *loop;
    const ga_scan_shape *shape;
    char *source; /* in the result's dtype */
    const bool *starts;
    char *result;
} scan;

/* Each result is the loop's first operand for the next. */
static void fold(const scan *job, int64_t first, intptr_t count) {
    int itemsize = ga_itemsize(job->shape->result);
    intptr_t stride = job->shape->columns * itemsize;
    char *source = job->source + first * itemsize;
    char *result = job->result + first * itemsize;
    memmove(result, source, (size_t)itemsize);
    if (--count > 0) {
        char *arguments[] = {result, source + stride, result + stride};
        job->loop->function(arguments, &count, (intptr_t[]){stride, stride, stride},
                            job->loop->data);
    }
}

static void fold_segments(const scan *job, int64_t first) {
    const ga_scan_shape *shape = job->shape;
    int64_t start = 0;
    for (int64_t row = 1; shape->is_segmented && row < shape->length; row++) {
        if (job->starts[first + row * shape->columns]) {
            fold(job, first + start * shape->columns, row - start);
            start = row;
        }
    }
    fold(job, first + start * shape->columns, shape->length - start);
}

void ga_cpu_scan(const ga_cpu_loop *loop, const ga_scan_shape *shape, const int64_t *addresses) {
    scan job = {loop, shape, ga_cpu_pointer(addresses[GA_SCAN_SOURCE]),
                (const bool *)ga_cpu_pointer(addresses[GA_SCAN_STARTS]),
                ga_cpu_pointer(addresses[GA_SCAN_RESULT])};
    if (shape->source != shape->result) {
        ga_cpu_cast(shape->source, job.source, shape->result, job.result,
                    shape->rows * shape->columns);
        job.source = job.result;
    }
    for (int64_t row = 0; row < shape->rows; row += shape->length) {
        for (int64_t column = 0; column < shape->columns; column++) {
            fold_segments(&job, row * shape->columns + column);
        }
    }
}
