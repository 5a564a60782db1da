/* What the files of the stand-in cuBLAS share. */
#ifndef STANDIN_SESSION_H
#define STANDIN_SESSION_H

#include <complex.h>

#include "standin.h"

enum {
    STATUS_NOT_INITIALIZED = 1,
    STATUS_INVALID_VALUE = 7,
    STATUS_NOT_SUPPORTED = 15,
    OPERATION_CONJUGATE = 2,
};

/* What a handle stands for. */
typedef struct {
    ga_cu_stream stream;
    void *workspace;
    size_t workspace_bytes;
    bool lost_workspace;
    int math_mode;
} session;

/* NULL, with a violation, unless it is a handle of the current device. */
session *standin_find_session(ga_cublas_handle handle);

/* A batch of matrices, after any transposition. Steps are in elements. */
typedef struct {
    const char *name;
    char *first;
    int64_t rows, columns;
    int64_t row_step, column_step, batch_step;
    bool is_conjugated;
} matrices;

/* c = alpha * a @ b + beta * c */
typedef struct {
    int type;
    int64_t batch;
    double complex alpha, beta;
    matrices a, b, c;
    void *workspace;
    size_t workspace_bytes;
} product;

/* A product of bytes has an int32 result. */
static inline int standin_type_of(const product *wanted, const matrices *operand) {
    return wanted->type == GA_CUDA_R_8I && operand == &wanted->c ? GA_CUDA_R_32I : wanted->type;
}

typedef struct {
    char *start;
    size_t bytes;
} extent;

/* 0 for a type that the stand-in lacks. */
size_t standin_element_bytes(int type);
double complex standin_load_element(int type, const void *address);

/* From the lowest byte that the product touches in an operand to the highest. */
extent standin_extent_of(const product *wanted, const matrices *operand);

/* The payload is a product. */
void standin_run_product(void *payload);

#endif
