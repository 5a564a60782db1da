/* Compiled kernels on disk, shared between processes. docs/internals/architecture.md gives the
 * format.
 *
 * The cache only saves time, so nothing here is an error: what cannot be read is a miss, and what
 * cannot be written is dropped. An empty `folder` means no cache. No function needs the host's
 * lock. */
#ifndef GA_CUDA_DISK_CACHE_H
#define GA_CUDA_DISK_CACHE_H

#include <stdbool.h>

#include "base/sha256.h"

/* A CUBIN, or PTX with its terminator. The holder frees `data`. */
typedef struct {
    char *data;
    size_t bytes;
} ga_image;

/* A miss leaves nothing new to free. */
bool ga_disk_cache_read(const char *folder, const ga_digest *key, ga_image *image);
void ga_disk_cache_write(const char *folder, const ga_digest *key, const ga_image *image);

bool ga_disk_cache_has(const char *folder, const ga_digest *key);

/* Whether the folder can be written, or is yet to be made; and whether it has never had an entry.
 */
bool ga_disk_cache_is_writable(const char *folder);
bool ga_disk_cache_is_new(const char *folder);

#endif
