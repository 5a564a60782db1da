/* The stand-in's CUBIN: this header, then a host shared object. */
#ifndef STANDIN_IMAGE_H
#define STANDIN_IMAGE_H

#include <stddef.h>
#include <stdint.h>

/* The build's hash is part of it, so an image from another version of the stand-in is refused. */
#define STANDIN_IMAGE_MAGIC "stand-in " STANDIN_BUILD
#define STANDIN_HASH_SEED 0xcbf29ce484222325u

typedef struct {
    char magic[32];
    int32_t architecture;
    int32_t is_portable; /* As PTX is: it loads on later architectures too. */
    uint64_t bytes;
    uint64_t checksum;
} standin_image;

/* Extends an FNV-1a hash. */
uint64_t standin_hash(uint64_t hash, const void *data, size_t bytes);

#endif
