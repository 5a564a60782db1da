/* SHA-256 (FIPS 180-4), for the keys and checksums of the kernel cache. */
#ifndef GA_CUDA_SHA256_H
#define GA_CUDA_SHA256_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    unsigned char bytes[32];
} ga_digest;

/* A hash in progress. A copy of it carries on from the same point. */
typedef struct {
    uint32_t state[8];
    uint64_t length;
    unsigned char block[64];
} ga_sha256;

ga_sha256 ga_sha256_start(void);
void ga_sha256_add(ga_sha256 *hash, const void *data, size_t bytes);
ga_digest ga_sha256_finish(ga_sha256 *hash);

#endif
