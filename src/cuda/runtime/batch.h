/* Launches that are held back, to reach the driver together. All of it needs the host's lock, and
 * keeps it. */
#ifndef GA_CUDA_BATCH_H
#define GA_CUDA_BATCH_H

#include "cuda/runtime/api.h"
#include "cuda/runtime/run.h"

#define GA_MAX_BATCH 16
#define GA_KNOWN_KERNELS 64
#define GA_KNOWN_SEQUENCES 64

typedef struct {
    ga_cuda_kernel *kernel;
    unsigned blocks_x;
    unsigned blocks_y;
    unsigned threads;
    int64_t parameter[GA_PARAMETER_WORDS];
} ga_packed_launch;

/* The kernels of a batch, and their graph once they have come often enough. */
typedef struct {
    ga_cuda_kernel *kernels[GA_MAX_BATCH]; /* NULL past the last */
    int64_t last_seen;
    int sightings;
    ga_cu_graph graph; /* the executable's nodes go by their names in it */
    ga_cu_node nodes[GA_MAX_BATCH];
    ga_cu_executable executable;
} ga_sequence;

typedef struct {
    int count;
    int64_t launches_since_wait;
    int64_t kernels_met;
    int64_t batches_sent;
    ga_cuda_kernel *kernels[GA_KNOWN_KERNELS]; /* the latest to have had a first launch */
    ga_sequence sequences[GA_KNOWN_SEQUENCES];
    ga_packed_launch launches[GA_MAX_BATCH];
} ga_batch;

/* Launches, now or before the GPU's next use. The GPU must not be activated. */
ga_status ga_launch_or_hold(ga_device *device, const ga_ready_launch *launch);

/* Part of activation. Returns the driver's code and records no error. What the driver has refused
 * stays held. */
int ga_send_batch(ga_device *device);

#endif
