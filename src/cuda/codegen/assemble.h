/* From a plan to a program for the general kernels. */
#ifndef GA_CUDA_ASSEMBLE_H
#define GA_CUDA_ASSEMBLE_H

#include "cuda/codegen/schedule.h"
#include "cuda/codegen/typed_ops.h"
#include "cuda/kernels/program.h"

typedef struct {
    ga_program program;
    ga_op_set ops; /* the least that its kernel must have */
    ga_grid grid;
    double work; /* roughly, instructions of a GPU, over all threads */
} ga_general_launch;

/* It gives the bits of the variant on that grid. False for a plan that is past a program's limits.
 */
bool ga_assemble(const ga_plan *plan, const ga_variant *variant, const ga_grid *grid,
                 ga_general_launch *launch);

#endif
