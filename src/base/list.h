/* Circular lists whose links lie inside their members. */
#ifndef GA_CORE_LIST_H
#define GA_CORE_LIST_H

#include <stdbool.h>
#include <stddef.h>

/* The head of a list, or a member's link. An empty list and an unlisted link point to themselves.
 */
typedef struct ga_link {
    struct ga_link *next;
    struct ga_link *previous;
} ga_link;

#define GA_MEMBER(link, type, field) ((type *)((char *)(link)-offsetof(type, field)))

static inline void ga_link_init(ga_link *link) {
    link->next = link;
    link->previous = link;
}

static inline bool ga_link_is_alone(const ga_link *link) {
    return link->next == link;
}

static inline void ga_link_append(ga_link *list, ga_link *link) {
    link->next = list;
    link->previous = list->previous;
    list->previous->next = link;
    list->previous = link;
}

static inline void ga_link_remove(ga_link *link) {
    link->previous->next = link->next;
    link->next->previous = link->previous;
    ga_link_init(link);
}

#endif
