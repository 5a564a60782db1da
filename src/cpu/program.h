/* A program: a plan made ready for the interpreter, with its loops found and its memory laid out.
 */
#ifndef GA_CPU_PROGRAM_H
#define GA_CPU_PROGRAM_H

#include "cpu/reducer.h"

/* What the interpreter knows of one step. */
typedef struct {
    ga_cpu_values values; /* for the current block */
    ga_cpu_values spread; /* the same values at each inner position */
    const ga_cpu_loop *loop;
    const ga_access *direct_store; /* may be computed straight into, where that is contiguous */
    int last_use;                  /* the last step to read it; 0 if nothing does */
    int use_count;
    int spread_slot;       /* for `spread` */
    int slot;              /* its temporary block; 0 is spare, for use within one step */
    bool needs_contiguous; /* a reader cannot take a stride of 0 */
    bool needs_spreading;  /* an outer value that the inner loop reads */
    bool needs_copy;       /* a load that a store could overwrite before it is read */
} ga_cpu_task;

/* Start from all zeros but for `loops`. It serves one plan after another, and keeps its scratch
 * memory between them. */
typedef struct {
    const ga_cpu_loops *loops;
    const ga_plan *plan;
    ga_cpu_block block;
    char *scratch;
    int64_t scratch_bytes;
    char *slots;
    int64_t slot_bytes;
    int reducer_count;
    /* If set, it is asked every few blocks whether to give the plan up. */
    bool (*must_stop)(void *context);
    void *context;
    unsigned blocks_run;
    ga_cpu_reducer reducers[GA_PLAN_MAX_REDUCTIONS];
    ga_cpu_task tasks[GA_PLAN_MAX_STEPS];
} ga_cpu_program;

static inline char *ga_cpu_slot(const ga_cpu_program *program, int slot) {
    return program->slots + slot * program->slot_bytes;
}

/* Whether a step's loop gives the same bits whatever its strides, and in place. NumPy's other loops
 * switch between vector and scalar code, or take short cuts, that round differently. */
bool ga_cpu_is_exact(const ga_plan *plan, const ga_step *step);

/* Runs a plan that is little more than one call of a loop, without preparing it; else false. */
bool ga_cpu_run_directly(const ga_cpu_loops *loops, const ga_plan *plan);

/* Does all that can fail. */
ga_status ga_cpu_prepare(ga_cpu_program *program, const ga_plan *plan);

/* The last part of preparing, once the uses of all values are known. */
ga_status ga_cpu_lay_out(ga_cpu_program *program);

/* Runs the prepared plan; false if it was given up. Does not need the host's lock. */
bool ga_cpu_interpret(ga_cpu_program *program);

void ga_cpu_free_scratch(ga_cpu_program *program);

#endif
