/* How an operand of a product on tensor cores lies, once it is split. Host and device share this.
 *
 * Each strip of GA_SQUARE_SIDE rows or columns is a run of slabs along the depth. A slab is exactly
 * what the cores read from shared memory: for each part, a row of bfloat16 for each of the strip's.
 */
#ifndef GA_KERNELS_SPLIT_LAYOUT_H
#define GA_KERNELS_SPLIT_LAYOUT_H

enum {
    GA_SPLIT_PARTS = 3,
    GA_SQUARE_SIDE = 128,
    GA_SLAB_DEPTH = 32,
    GA_SLAB_BYTES = GA_SPLIT_PARTS * GA_SQUARE_SIDE * GA_SLAB_DEPTH * 2,
    GA_SPLIT_STAGES = 4, /* in shared memory, each with a slab of both operands */
    GA_STAGE_ALIGNMENT = 1024,
    GA_RANGES_BYTES = 24, /* of both operands: see splitting.cuh */
};

#endif
