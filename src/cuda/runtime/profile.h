/* What a profile needs of a GPU. */
#ifndef GA_CUDA_PROFILE_H
#define GA_CUDA_PROFILE_H

#include "core/profile.h"

extern const ga_timer_backend ga_cuda_timers;

/* The peak of a GPU's memory, in bytes a second; 0 if the driver does not tell. */
ga_status ga_cuda_read_bandwidth(int index, double *bandwidth);

#endif
