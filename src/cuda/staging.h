/* The upload that runs beside a GPU's kernels. */
#ifndef GA_CUDA_STAGING_H
#define GA_CUDA_STAGING_H

#include "core/device.h"
#include "core/host_rows.h"

/* Packs rows into device memory, and is complete when it returns. It does not wait for queued work:
 * the caller must have waited for the device since the memory was allocated and last used. A failed
 * read stops it with GA_OK and an errno in `*read_error`. Needs the device entered. May yield. */
ga_status ga_cuda_upload_rows(ga_device *device, int64_t address, int64_t bytes,
                              const ga_host_rows *rows, int *read_error);

#endif
