/* A plan as the general kernels take it: instructions that work on numbered slots. */
#ifndef GA_KERNELS_PROGRAM_H
#define GA_KERNELS_PROGRAM_H

#include "parameters.h"

/* With these, a program is within the 4096 bytes that every driver passes to a kernel. */
#define GA_PROGRAM_DIMS 8
#define GA_PROGRAM_PASSES 4
#define GA_STATE_SLOTS 12
#define GA_PROGRAM_WORDS 916

/* A slot has 64 bits. Integers fill it by their sign, and a complex128 takes two. */
#define GA_SLOTS 64

/* Codes from GA_FIRST_OP_CODE on are typed ops. */
enum {
    GA_MOVE_CODE,
    GA_CONSTANT_CODE, /* the next two words */
    /* The next two words are an address, and one for each axis a stride in elements. */
    GA_INDEX_CODE,
    GA_LOAD_CODE,
    GA_STORE_CODE,         /* of the slot `result` */
    GA_MORE_OPERANDS_CODE, /* holds `first` and `second` for the op that follows */
    GA_FIRST_OP_CODE
};

/* A format is the logarithm of a size in bytes, or else GA_BOOL_FORMAT. */
enum {
    GA_WORD_FORMAT = 3,
    GA_PAIR_FORMAT = 4,
    GA_BOOL_FORMAT = 7,
    GA_SIGNED_FORMAT = 8, /* a flag */
};

typedef union {
    unsigned word;
    struct {
        unsigned code : 10;
        unsigned format : 4; /* of the result, to which it is then cut */
        unsigned result : 6;
        unsigned first : 6;
        unsigned second : 6;
    };
} ga_instruction;

/* The words from `first` up to `end`. */
typedef struct {
    short first;
    short end;
} ga_section;

/* A *state* has the running values of all reductions, in neighbouring slots. These instructions
 * count their slots from the start of one. */
typedef struct {
    ga_instruction combine;
    ga_instruction accumulate; /* with the excess as `first`, if it is not the same */
} ga_reducer;

/* The states at the start of the slots. */
enum {
    GA_TOTAL_STATE,
    GA_EXCESS_STATE,
    GA_TERM_STATE,
    GA_CHAIN_STATE,
    GA_KNOWN_STATE, /* the finished reductions, as the outer loop reads them */
    GA_TREE_STATES  /* then one for each level of a tree */
};

typedef struct {
    ga_section before; /* the outer values that the inner loop reads */
    ga_section term;   /* leaves the reductions' operands in GA_TERM_STATE */
    ga_section link;   /* goes on to fold them into GA_CHAIN_STATE */
    short first_reducer;
    short end_reducer;
    short first_slot; /* its part of a state */
    short end_slot;
} ga_pass;

/* Whose order of summation to follow. */
enum {
    GA_AS_MAP,
    GA_AS_REDUCE,
    GA_AS_ROWS,
    GA_AS_TILES,
};

typedef struct {
    int schedule;
    int outer_dims;
    int dims;
    int results;
    int terms;        /* of each result */
    int slot_shift;   /* as in ga_geometry */
    int lane_shift;   /* a group has 2 to this power terms */
    int unroll_shift; /* and a batch this many groups; a slab of tiles this many terms */
    int parts;        /* blocks that share a result */
    int runs_along_inner;
    int merges; /* this second launch joins what those have left at `partials` */
    int state_slots;
    int pass_count;
    long long partials;
    ga_extent extents[GA_PROGRAM_DIMS];
    unsigned long long identity[GA_STATE_SLOTS];
    ga_reducer reducers[GA_PROGRAM_PASSES];
    ga_pass passes[GA_PROGRAM_PASSES + 1]; /* the last of rows may only store */
    ga_section outer;
    unsigned words[GA_PROGRAM_WORDS];
} ga_program;

#endif
