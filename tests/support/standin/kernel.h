/* What a compiled kernel and the driver know of each other. Both C and C++ include it. */
#ifndef STANDIN_KERNEL_H
#define STANDIN_KERNEL_H

#define STANDIN_WARP 32
#define STANDIN_MAX_PARAMETERS 64

typedef struct {
    unsigned x, y, z;
} standin_triple;

typedef struct {
    standin_triple thread, block, block_size, grid_size;
} standin_position;

/* A module exports one of these for each kernel, as standin_kernel_<name>. */
typedef struct {
    void (*call)(void **parameters);
    unsigned max_threads;
    const char *image; /* Code and constants reach from here to `shared`. */
    char *shared;      /* The module's zero-filled data, which is its __shared__ variables. */
    char *shared_end;
    unsigned parameter_count;
    struct {
        unsigned bytes, alignment;
    } parameters[STANDIN_MAX_PARAMETERS];
} standin_kernel;

void standin_sync_block(const char *file, int line);
void standin_sync_warp(unsigned mask);
void standin_fence(void);

/* Meets the lanes of `mask`, and returns the value that the lane `source` brought. */
unsigned long long standin_shuffle(unsigned mask, unsigned long long value, unsigned source);

/* Checks an atomic update. Threads switch only where they synchronise, so any update is atomic. */
void standin_check_atomic(void *address, unsigned bytes);

#endif
