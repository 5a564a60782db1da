/* The fixed part of a kernel's parameter, which the host writes and the device reads. */
#ifndef GA_KERNELS_PARAMETERS_H
#define GA_KERNELS_PARAMETERS_H

/* The usual size of a block. A generated kernel defines its own. */
#ifndef GA_BLOCK_SHIFT
#define GA_BLOCK_SHIFT 8
#endif
#define GA_BLOCK_THREADS (1 << GA_BLOCK_SHIFT)

/* A tile has this many rows and columns, and is padded in shared memory to spread the banks. */
#define GA_TILE_SIDE 64
#define GA_TILE_PITCH (GA_TILE_SIDE + 4)

/* A thread takes a *group* of neighbours at a time, along one axis: the vector axis. */
typedef struct {
    long long outer_groups;
    long long inner_groups;
    long long length; /* of the vector axis, in elements */
    long long rows;   /* the extents of the axes that tiles cover */
    long long columns;
    long long slot_shift; /* 2 to this power threads of a block share a group of results */
    long long partials;   /* scratch memory, where several blocks share one too */
    long long counters;
} ga_geometry;

/* The groups along an axis, and the means to divide a 31-bit number by their count. */
typedef struct {
    long long groups;
    unsigned multiplier;
    unsigned shift;
} ga_extent;

/* A tiled scan's workspace is zeroed 64-bit words: a ticket counter, and then planes of entries. */
#define GA_SCAN_PLANES 4

/* See core/scan.h. */
typedef struct {
    long long source;
    long long starts;
    long long result;
    long long rows;
    long long columns;
    long long length;
    long long folds; /* the elements, over `length` */
    /* For tiles alone: */
    long long workspace;
    long long tile_rows;
    long long column_shift; /* a tile has up to 2 to this power columns, at most a warp's threads */
    long long strips;       /* tiles side by side */
    long long levels;       /* of the tree; 0 if no fold leaves its tile */
    long long radix_shift;
    long long entries; /* of the tree, over all levels and columns */
    long long pause;   /* nanoseconds between looks at an entry */
} ga_scan_parameter;

#endif
