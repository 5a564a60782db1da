/* The loops that we cannot borrow from NumPy. All choose between values. */
#ifndef GA_CPU_CHOOSE_H
#define GA_CPU_CHOOSE_H

#include "cpu/cpu.h"

/* On contiguous elements. The result overlaps no operand. */
void ga_cpu_where(const char *condition, const char *if_true, const char *if_false, char *result,
                  int64_t count, int itemsize);

/* Our own loop for an op, on contiguous operands, or NULL. Which of two zeros NumPy's fmax and fmin
 * choose depends on where they lie in the array, so it would depend on fusion. */
const ga_cpu_loop *ga_cpu_own_loop(ga_op op, ga_dtype dtype);

/* Contiguous values, each with the position that it came from. */
typedef struct {
    char *values;
    int64_t *positions;
} ga_cpu_candidates;

/* For argmin or argmax: challenger `i` replaces `best[i * best_step]` if it is more extreme, or is
 * as extreme and has the smaller position. Nothing is more extreme than a NaN. */
void ga_cpu_keep_best(ga_op op, ga_dtype dtype, ga_cpu_candidates best, int64_t best_step,
                      ga_cpu_candidates challengers, int64_t count);

#endif
