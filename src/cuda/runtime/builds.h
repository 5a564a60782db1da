/* Compiling on background threads. They touch neither the driver nor the host's interpreter. */
#ifndef GA_CUDA_BUILDS_H
#define GA_CUDA_BUILDS_H

#include "cuda/runtime/compiler.h"

/* In the order in which they are taken up. */
typedef enum {
    GA_FOR_EVERY_PLAN, /* a general kernel that is wanted now */
    GA_FOR_ONE_PLAN,
    GA_JUST_IN_CASE,
} ga_urgency;

typedef struct ga_build ga_build;

/* Whether the queue has room, and whether there are processors to spare for guesses. */
bool ga_can_start_build(ga_urgency urgency);
bool ga_has_spare_processors(void);

/* Queues the compile of a source, which it takes over, for the cache in `folder`. NULL if that is
 * not possible, which costs only speed. A build is never freed. */
ga_build *ga_start_build(const ga_compiler *compiler, char *source, const char *folder,
                         ga_urgency urgency);

/* Moves a build that is still queued forward. */
void ga_hurry_build(ga_build *build, ga_urgency urgency);

bool ga_has_build_ended(const ga_build *build);

/* What a build leaves. The receiver frees both. Neither is there if it never ran. */
typedef struct {
    ga_image image;
    char *failure;
} ga_build_outcome;

/* Waits for a build that is running, or withdraws one that is queued. Only the first call gets the
 * outcome. It needs no lock. */
ga_build_outcome ga_end_build(ga_build *build);

/* Waits up to this long for the queue to empty, and says whether it has. It needs no lock. */
bool ga_await_builds(int milliseconds);

/* Those that have run, and yet left nothing in the cache. */
int ga_count_unkept_builds(void);

/* For the end of the process, at which NVRTC must be idle. */
void ga_stop_builds(void);

#endif
