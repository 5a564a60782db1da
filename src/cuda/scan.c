#include "cuda/routines.h"

static const ga_cuda_routine routines[] = {{0}};

const ga_routine_family ga_scan_family = {.routines = routines};
