/* The write barrier: keeping pending readers right when the memory that they read changes. */
#ifndef GA_CORE_BARRIER_H
#define GA_CORE_BARRIER_H

#include "core/graph.h"

#define GA_SURVEY_BATCH 64

/* One way to save the readers: its whole price in bytes, and the first nodes to compute. */
typedef struct {
    int64_t price;
    int count;
    ga_node *nodes[GA_SURVEY_BATCH];
} ga_remedy;

/* Who still needs the old contents of some regions. Nodes marked `settled` do not. */
typedef struct {
    ga_remedy evaluate; /* the held values that depend on it */
    ga_remedy snapshot; /* the loads through which they do */
    bool crowded;       /* the buffer has so many readers that leaving it costs less than asking */
} ga_survey;

/* No regions stand for the whole buffer. */
void ga_survey_readers(ga_buffer *buffer, int count, const ga_region *regions, ga_survey *survey);

static inline bool ga_survey_is_clear(const ga_survey *survey) {
    return survey->snapshot.count == 0 && !survey->crowded;
}

/* Whether a new buffer of this price is the cheapest way out. */
bool ga_survey_favours_moving(const ga_survey *survey, int64_t price);

/* Takes the cheapest step toward a clear survey of a buffer. Survey again afterwards. */
ga_status ga_save_readers(ga_buffer *buffer, bool is_shared, const ga_survey *survey);

/* Leaves no pending value that reads this region of an array's buffer. */
ga_status ga_clear_readers(const ga_array *array, const ga_region *region);

/* The same for the whole buffer. */
ga_status ga_detach_readers(const ga_array *array);

/* Computes the held, unexpanded values that read an orphan. For expanded ones it snapshots the
 * parts that they read, if those are smaller. */
ga_status ga_dismiss_readers(ga_buffer *buffer);

#endif
