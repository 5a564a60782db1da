/* What the files of the generator share. Each function appends to `text`. */
#ifndef GA_CUDA_GENERATE_PARTS_H
#define GA_CUDA_GENERATE_PARTS_H

#include "cuda/codegen/generate.h"

void ga_write_flag(const char *name, bool value, ga_text *text);

/* ---- generate_state.c ---- */

/* The State struct, and the functions that start and combine one. */
void ga_write_state(const ga_plan *plan, ga_text *text);

typedef void (*ga_reduction_writer)(const ga_plan *plan, int index, ga_text *text);

void ga_write_for_reductions(const ga_plan *plan, const char *opening, ga_reduction_writer write,
                             const char *closing, ga_text *text);

/* The first sets a lane of `parts` to a reduction's term. The second folds the term into `part`,
 * and contracts a product that feeds a float sum directly. */
void ga_write_part(const ga_plan *plan, int index, ga_text *text);
void ga_write_folding(const ga_plan *plan, int index, ga_text *text);

/* ---- generate_steps.c ---- */

void ga_write_loads(const ga_plan *plan, ga_level level, ga_text *text);

/* Leaves the loop over lanes open. */
void ga_write_steps(const ga_plan *plan, ga_level level, ga_text *text);

/* All that lies between the loads and the stores. */
void ga_write_body(const ga_plan *plan, ga_level level, ga_text *text);

/* `variant` may be NULL for the inner loop. */
void ga_write_stores(const ga_plan *plan, const ga_variant *variant, ga_level level, ga_text *text);

/* ---- generate_words.c ---- */

bool ga_works_on_words(const ga_plan *plan, const ga_variant *variant);
void ga_write_words(const ga_plan *plan, ga_text *text);

/* ---- generate_passes.c ---- */

/* Each function has the code of every pass, and the compiler drops what its own does not use. */
void ga_write_passes(const ga_plan *plan, const ga_variant *variant, ga_text *text);

#endif
