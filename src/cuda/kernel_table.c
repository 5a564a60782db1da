/* A hash table of kernels, keyed on the bytes of a variant and of a plan's steps. */
#include "cuda/kernel_table.h"

#include <stdlib.h>
#include <string.h>

#include "cuda/generate.h"

/* Even an hour of nothing but compiling would leave the chains short. */
#define BUCKET_BITS 12

typedef struct entry {
    struct entry *next;
    const ga_device *device;
    ga_cuda_kernel *kernel;
    uint64_t hash;
    ga_variant variant;
    int step_count;
    ga_step steps[];
} entry;

/* Guarded by the host's lock. */
static entry *buckets[1 << BUCKET_BITS];

static uint64_t mix(uint64_t hash, const void *data, size_t bytes) {
    const char *next = data;
    for (; bytes >= sizeof(uint64_t); bytes -= sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, next, sizeof word);
        hash = ((hash << 23 | hash >> 41) ^ word) * UINT64_C(0x9e3779b97f4a7c15);
        next += sizeof word;
    }
    return hash;
}

static size_t step_bytes(const ga_plan *plan) {
    return sizeof(ga_step) * (size_t)plan->step_count;
}

static bool matches(const entry *candidate, const ga_plan *plan, const ga_variant *variant) {
    return candidate->step_count == plan->step_count &&
           memcmp(&candidate->variant, variant, ga_variant_bytes(variant)) == 0 &&
           memcmp(candidate->steps, plan->steps, step_bytes(plan)) == 0;
}

static ga_status build_kernel(ga_device *device, const ga_plan *plan, const ga_variant *variant,
                              ga_cuda_kernel **kernel) {
    ga_text source = {0};
    ga_generate_source(plan, variant, &source);
    ga_status status = ga_text_status(&source);
    if (status == GA_OK) {
        status = ga_cuda_load_kernel(device, source.data, ga_kernel_name(variant), kernel);
    }
    free(source.data);
    return status;
}

static ga_status report_compile(const ga_plan *plan) {
    uint64_t dtypes_by_op[GA_VIEW][GA_OP_COUNT] = {{0}};
    for (int index = 0; index < plan->step_count; index++) {
        const ga_step *step = &plan->steps[index];
        /* Each form of index arranges the same few ops anew, which is no sign of a loop. */
        if (step->kind == GA_APPLY && ga_op_uses_table(step->op)) {
            return GA_OK;
        }
        dtypes_by_op[step->kind][step->op] |= UINT64_C(1) << step->dtype;
    }
    return ga_host.note_compile(mix(1, dtypes_by_op, sizeof dtypes_by_op),
                                mix(0, plan->steps, step_bytes(plan)));
}

uint64_t ga_hash_structure(const ga_plan *plan, const ga_variant *variant) {
    return mix(mix(0, plan->steps, step_bytes(plan)), variant, ga_variant_bytes(variant));
}

ga_status ga_find_kernel(ga_device *device, const ga_plan *plan, const ga_variant *variant,
                         ga_cuda_kernel **kernel) {
    uint64_t hash = ga_hash_structure(plan, variant);
    entry **bucket = &buckets[hash >> (64 - BUCKET_BITS)];
    for (const entry *candidate = *bucket; candidate != NULL; candidate = candidate->next) {
        if (candidate->hash == hash && candidate->device == device &&
            matches(candidate, plan, variant)) {
            *kernel = candidate->kernel;
            return GA_OK;
        }
    }
    int64_t compiles = ga_stats.compiles;
    entry *added = ga_allocate(sizeof *added + step_bytes(plan));
    ga_status status = added ? build_kernel(device, plan, variant, kernel) : GA_MEMORY_ERROR;
    if (status != GA_OK) {
        free(added);
        return status;
    }
    *added = (entry){*bucket, device, *kernel, hash, .step_count = plan->step_count};
    memcpy(&added->variant, variant, ga_variant_bytes(variant));
    memcpy(added->steps, plan->steps, step_bytes(plan));
    *bucket = added;
    return ga_stats.compiles == compiles ? GA_OK : report_compile(plan);
}
