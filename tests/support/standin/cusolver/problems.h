/* What the stand-in cuSOLVER shares with cuBLAS's batched routines: queueing a problem, and the
 * textbook algorithms that solve it in double complex numbers. */
#ifndef STANDIN_PROBLEMS_H
#define STANDIN_PROBLEMS_H

#include <complex.h>

#include "cuda/routines/api_cusolver.h"
#include "standin.h"

enum {
    MAX_OPERANDS = 4,
    TYPE_INT64 = 24,
};

typedef struct {
    double complex *elements;
    int64_t rows, columns;
    bool is_real;
} dense;

#define AT(matrix, row, column) ((matrix).elements[(column) * (matrix).rows + (row)])

/* Takes a problem's operands in their order, and returns its `info`. */
typedef int algorithm(dense *operands);

/* A column-major matrix for each problem of a batch. One with no columns is absent. */
typedef struct {
    const char *name;
    int type;
    const void *address;
    int64_t rows, columns, leading;
    bool is_listed; /* `address` holds a list of addresses */
    bool is_constant;
    bool is_destroyed;
} operand;

/* An operand's first fields. */
#define MATRIX(variable, element, height, width, step)                                             \
#variable, (element), (variable), (height), (width), .leading = (step)
#define VECTOR(name, type, length) MATRIX(name, type, length, 1, length)

typedef struct {
    algorithm *solve;
    operand operands[MAX_OPERANDS];
    int64_t batch;
    int *infos; /* on the device, or NULL */
    void *work;
    size_t work_bytes;
} problem;

/* problems.c */

size_t standin_type_bytes(int type);
int standin_real_type(int type);

/* False, with a violation, if the problem is invalid. */
bool standin_queue_problem(ga_cu_stream stream_handle, const problem *wanted);

/* Zeros, with ones on the diagonal if asked. Free its elements. */
dense standin_dense(int64_t rows, int64_t columns, bool is_identity);
dense standin_copy(dense matrix);
double standin_column_length(dense matrix, int64_t column, int64_t first_row);

/* direct.c */

algorithm standin_getrf; /* a, pivots */
algorithm standin_getrs; /* factors, pivots, b */
algorithm standin_potrf; /* a */
algorithm standin_geqrf; /* a, tau */
algorithm standin_orgqr; /* reflectors, tau */

/* Overwrites `a` with R, and returns the first columns of Q. */
dense standin_qr(dense a, int64_t columns);

/* iterative.c */

algorithm standin_syev;   /* a, values */
algorithm standin_gesvd;  /* a, values, u, vh */
algorithm standin_gesvdj; /* a, values, u, v */
algorithm standin_geev;   /* a, values, vectors */

#endif
