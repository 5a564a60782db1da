/* A hash table of loaded kernels. */
#include "cuda/runtime/kernel_table.h"

#include <string.h>

/* Even an hour of nothing but compiling would leave the chains short. */
#define BUCKET_BITS 12

typedef struct entry {
    struct entry *next; /* in its bucket */
    ga_kernel_key key;
    uint64_t hash;
    void *kernel;
    _Alignas(uint64_t) char bytes[];
} entry;

static entry *buckets[1 << BUCKET_BITS];

static uint64_t hash_bytes(uint64_t hash, const void *data, size_t bytes) {
    const char *next = data;
    for (; bytes >= sizeof(uint64_t); bytes -= sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, next, sizeof word);
        hash = ((hash << 23 | hash >> 41) ^ word) * UINT64_C(0x9e3779b97f4a7c15);
        next += sizeof word;
    }
    return hash;
}

uint64_t ga_hash_key(const ga_kernel_key *key) {
    return hash_bytes(hash_bytes(0, key->parts[0], key->bytes[0]), key->parts[1], key->bytes[1]);
}

static bool are_equal(const ga_kernel_key *first, const ga_kernel_key *second) {
    bool is_equal = first->device == second->device && first->family == second->family &&
                    first->is_for_build == second->is_for_build;
    for (int i = 0; i < 2 && is_equal; i++) {
        size_t bytes = first->bytes[i];
        is_equal = bytes == second->bytes[i] &&
                   (bytes == 0 || memcmp(first->parts[i], second->parts[i], bytes) == 0);
    }
    return is_equal;
}

void *ga_look_up_kernel(const ga_kernel_key *key) {
    uint64_t hash = ga_hash_key(key);
    const entry *found = buckets[hash >> (64 - BUCKET_BITS)];
    while (found != NULL && (found->hash != hash || !are_equal(&found->key, key))) {
        found = found->next;
    }
    return found == NULL ? NULL : found->kernel;
}

ga_status ga_keep_kernel(const ga_kernel_key *key, void *kernel) {
    entry *added = ga_allocate(sizeof *added + key->bytes[0] + key->bytes[1]);
    if (added == NULL) {
        return GA_MEMORY_ERROR;
    }
    uint64_t hash = ga_hash_key(key);
    entry **bucket = &buckets[hash >> (64 - BUCKET_BITS)];
    *added = (entry){*bucket, *key, hash, kernel};
    for (int i = 0; i < 2 && key->bytes[i] > 0; i++) {
        added->key.parts[i] =
            memcpy(added->bytes + i * key->bytes[0], key->parts[i], key->bytes[i]);
    }
    *bucket = added;
    return GA_OK;
}
