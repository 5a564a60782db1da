/* The address space of device and pinned memory, and who may touch which bytes. Device memory is
 * inaccessible except to the running work, so the host crashes on it as it would on a GPU's.
 * Addresses advance through a large arena, which keeps freed ones invalid for a long time. Only
 * regions in use are mapped, since even a reservation counts against `ulimit -v`. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "standin.h"

enum {
    GAP = 64 * 1024, /* A multiple of every page size. */
    OWNERS = HOST + 1,
};

static const char *const owner_names[OWNERS] = {"device 0's", "device 1's", "pinned"};

static char *arenas; /* One for each owner, end to end. */
static size_t arena_bytes;
static size_t cursors[OWNERS];
static region **regions; /* By address. */
static size_t region_count;
static region **open_regions;
static size_t open_count;

static size_t span_of(size_t bytes) {
    return round_up(bytes, (size_t)getpagesize());
}

/* How many regions start at or before the address. */
static size_t rank_of(const char *address) {
    size_t low = 0;
    size_t high = region_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (regions[middle]->start <= address) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

/* The first free place at or after the offset, or NULL. */
static char *find_room(int owner, size_t offset, size_t bytes) {
    char *arena = arenas + (size_t)owner * arena_bytes;
    char *start = arena + offset + GAP;
    size_t needed = span_of(bytes) + GAP;
    size_t rank = rank_of(start);
    for (size_t i = rank > 0 ? rank - 1 : 0; i < region_count; i++) {
        if (start + needed <= regions[i]->start) {
            break;
        }
        char *after = regions[i]->start + span_of(regions[i]->bytes) + GAP;
        start = after > start ? after : start;
    }
    return start + needed <= arena + arena_bytes ? start : NULL;
}

/* Fails if the process has no address space left, or something else has taken the place. */
static bool map_poisoned(region *memory) {
    size_t span = span_of(memory->bytes);
    void *mapped = mmap(memory->start, span, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    memory->is_mapped = mapped == memory->start;
    if (memory->is_mapped) {
        memset(memory->start, POISON, memory->bytes);
    } else if (mapped != MAP_FAILED) {
        munmap(mapped, span);
    }
    return memory->is_mapped;
}

static bool make_accessible(region *memory) {
    memory->is_open = memory->is_mapped ? mprotect(memory->start, span_of(memory->bytes),
                                                   PROT_READ | PROT_WRITE) == 0
                                        : map_poisoned(memory);
    return memory->is_open;
}

/* The arenas end halfway up to the first stack, whatever the width of addresses. Linux places
 * nothing there unasked, and neither does AddressSanitizer. */
__attribute__((constructor)) static void place_arenas(void) {
    size_t top = getauxval(AT_RANDOM); /* It points into that stack. */
    arena_bytes = round_up(top / 32, GAP);
    arenas = (char *)((16 - OWNERS) * arena_bytes);
}

region *standin_map(int owner, size_t bytes) {
    if (bytes >= arena_bytes) {
        return NULL;
    }
    char *start = find_room(owner, cursors[owner], bytes);
    start = start != NULL ? start : find_room(owner, 0, bytes);
    if (start == NULL) {
        return NULL;
    }
    region *memory = standin_allocate(sizeof *memory);
    *memory = (region){.start = start, .bytes = bytes, .owner = owner};
    if (owner == HOST && !make_accessible(memory)) {
        free(memory);
        return NULL;
    }
    cursors[owner] = (size_t)(start - arenas) % arena_bytes + span_of(bytes);
    size_t rank = rank_of(start);
    regions = standin_grow(regions, region_count + 1, sizeof(region *));
    memmove(regions + rank + 1, regions + rank, (region_count++ - rank) * sizeof(region *));
    regions[rank] = memory;
    return memory;
}

void standin_unmap(region *memory) {
    if (memory->is_mapped) {
        munmap(memory->start, span_of(memory->bytes));
    }
    size_t rank = rank_of(memory->start);
    memmove(regions + rank - 1, regions + rank, (region_count-- - rank) * sizeof(region *));
    free(memory->death);
    free(memory);
}

int standin_owner_of(const void *address) {
    uintptr_t arena = ((uintptr_t)address - (uintptr_t)arenas) / arena_bytes;
    return arena < OWNERS ? (int)arena : NO_DEVICE;
}

region *standin_region_at(const void *address) {
    size_t rank = rank_of(address);
    return rank > 0 && regions[rank - 1]->start == address ? regions[rank - 1] : NULL;
}

/* The region whose bytes, or half of the gaps around them, hold the address. */
static region *region_near(const char *address) {
    size_t rank = standin_owner_of(address) == NO_DEVICE ? 0 : rank_of(address + GAP / 2);
    region *memory = rank > 0 ? regions[rank - 1] : NULL;
    return memory != NULL && address < memory->start + memory->bytes + GAP / 2 ? memory : NULL;
}

const region *standin_region_around(const void *address) {
    size_t rank = rank_of(address);
    const region *memory = rank > 0 ? regions[rank - 1] : NULL;
    return memory != NULL && (const char *)address < memory->start + memory->bytes ? memory : NULL;
}

typedef struct {
    char text[160];
} complaint;

/* The region of `owner` that holds all the bytes. If there is none, says why. */
static region *locate(const char *address, size_t bytes, int owner, complaint *why) {
    int actual = standin_owner_of(address);
    region *memory = region_near(address);
    if (actual == NO_DEVICE) {
        snprintf(why->text, sizeof why->text, "is not %s memory", owner_names[owner]);
    } else if (actual != owner) {
        snprintf(why->text, sizeof why->text, "is %s memory, not %s", owner_names[actual],
                 owner_names[owner]);
    } else if (memory == NULL) {
        snprintf(why->text, sizeof why->text, "is freed or was never allocated");
    } else if (address < memory->start || bytes > memory->bytes ||
               (size_t)(address - memory->start) > memory->bytes - bytes) {
        snprintf(why->text, sizeof why->text,
                 "is out of bounds, at offset %td of an allocation of %zu bytes",
                 address - memory->start, memory->bytes);
    } else {
        return memory;
    }
    return NULL;
}

bool standin_check_range(const char *what, const void *address, size_t bytes, int owner) {
    complaint why;
    const region *memory = locate(address, bytes, owner, &why);
    if (memory != NULL && memory->death == NULL) {
        return true;
    }
    standin_reject(0, "%s (%zu bytes at %p) %s", what, bytes, address,
                   memory == NULL ? why.text : "is freed");
    return false;
}

static const char *ordering_problem(const region *memory, const work *user) {
    int index = user->stream->index;
    if (memory->birth_stream != NULL && user->end.of[memory->birth_stream->index] < memory->birth) {
        return "is not ordered after its allocation";
    }
    if (memory->death != NULL && memory->death->of[index] < user->end.of[index]) {
        return "is not ordered before the memory is freed";
    }
    return NULL;
}

static int usual_owner(const void *address) {
    return standin_owner_of(address) == HOST ? HOST : standin_running_work()->stream->device;
}

static region *check_use(const char *what, const void *address, size_t bytes, int owner) {
    const work *user = standin_running_work();
    if (standin_sticky_error(user->stream->device) != 0) {
        return NULL;
    }
    complaint why;
    region *memory = locate(address, bytes, owner, &why);
    const char *problem = memory == NULL ? why.text : ordering_problem(memory, user);
    if (problem != NULL) {
        standin_fault(GA_CUDA_ERROR_ILLEGAL_ADDRESS, "%s (%zu bytes at %p) %s", what, bytes,
                      address, problem);
        return NULL;
    }
    return memory;
}

region *standin_check_use(const char *what, const void *address, size_t bytes) {
    return check_use(what, address, bytes, usual_owner(address));
}

static region *open_region(region *memory) {
    if (memory == NULL || memory->is_open) {
        return memory;
    }
    if (!make_accessible(memory)) {
        standin_fault(GA_CUDA_ERROR_LAUNCH_FAILED, "the host has no memory for the stand-in");
        return NULL;
    }
    open_regions = standin_grow(open_regions, open_count + 1, sizeof(region *));
    open_regions[open_count++] = memory;
    return memory;
}

region *standin_reach(const char *what, const void *address, size_t bytes) {
    return open_region(standin_check_use(what, address, bytes));
}

region *standin_reach_peer(const char *what, const void *address, size_t bytes) {
    return open_region(check_use(what, address, bytes, standin_owner_of(address)));
}

void standin_close_regions(void) {
    for (; open_count > 0; open_count--) {
        region *memory = open_regions[open_count - 1];
        mprotect(memory->start, span_of(memory->bytes), PROT_NONE);
        memory->is_open = false;
    }
}

void standin_total_regions(bool pinned, int64_t *count, int64_t *bytes) {
    *count = 0;
    *bytes = 0;
    for (size_t i = 0; i < region_count; i++) {
        if ((regions[i]->owner == HOST) == pinned && regions[i]->death == NULL) {
            *count += 1;
            *bytes += (int64_t)regions[i]->bytes;
        }
    }
}
