/* Checks a problem's memory, queues it, and moves its operands to an algorithm and back. */
#include "problems.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

size_t standin_type_bytes(int type) {
    static const size_t sizes[] = {
        [GA_CUDA_R_32F] = 4,  [GA_CUDA_R_64F] = 8, [GA_CUDA_C_32F] = 8,
        [GA_CUDA_C_64F] = 16, [GA_CUDA_R_32I] = 4, [TYPE_INT64] = 8,
    };
    return (size_t)type < COUNT_OF(sizes) ? sizes[type] : 0;
}

int standin_real_type(int type) {
    return type == GA_CUDA_C_32F ? GA_CUDA_R_32F : type == GA_CUDA_C_64F ? GA_CUDA_R_64F : type;
}

dense standin_dense(int64_t rows, int64_t columns, bool is_identity) {
    size_t bytes = (size_t)(rows * columns + 1) * sizeof(double complex);
    dense matrix = {standin_allocate(bytes), rows, columns, false};
    for (int64_t i = 0; i < rows && i < columns; i++) {
        AT(matrix, i, i) = is_identity;
    }
    return matrix;
}

dense standin_copy(dense matrix) {
    dense copy = standin_dense(matrix.rows, matrix.columns, false);
    memcpy(copy.elements, matrix.elements,
           (size_t)(matrix.rows * matrix.columns) * sizeof *copy.elements);
    return copy;
}

double standin_column_length(dense matrix, int64_t column, int64_t first_row) {
    double length = 0;
    for (int64_t row = first_row; row < matrix.rows; row++) {
        length = hypot(length, cabs(AT(matrix, row, column)));
    }
    return length;
}

#define EACH_TYPE(X)                                                                               \
    X(GA_CUDA_R_32F, float)                                                                        \
    X(GA_CUDA_R_64F, double)                                                                       \
    X(GA_CUDA_C_32F, float complex)                                                                \
    X(GA_CUDA_C_64F, double complex)                                                               \
    X(GA_CUDA_R_32I, int32_t)                                                                      \
    X(TYPE_INT64, int64_t)

static void exchange(int type, char *element, double complex *value, bool is_store) {
#define X(code, name)                                                                              \
    if (type == (code) && is_store) {                                                              \
        *(name *)element = (name)(*value);                                                         \
    } else if (type == (code)) {                                                                   \
        *value = *(name *)element;                                                                 \
    }
    EACH_TYPE(X)
#undef X
}

static void exchange_all(const operand *given, char *first, dense matrix, bool is_store) {
    int64_t bytes = (int64_t)standin_type_bytes(given->type);
    for (int64_t column = 0; column < given->columns; column++) {
        for (int64_t row = 0; row < given->rows; row++) {
            double complex poison = NAN;
            exchange(given->type, first + (column * given->leading + row) * bytes,
                     is_store && given->is_destroyed ? &poison : &AT(matrix, row, column),
                     is_store);
        }
    }
}

static size_t matrix_bytes(const operand *given) {
    return (size_t)(given->leading * given->columns) * standin_type_bytes(given->type);
}

/* NULL after a fault. */
static char *reach_matrix(const operand *given, int64_t index) {
    char *first = (char *)given->address + (size_t)index * matrix_bytes(given);
    if (given->is_listed) {
        char *const *entry = (char *const *)given->address + index;
        if (standin_reach(given->name, entry, sizeof *entry) == NULL) {
            return NULL;
        }
        first = *entry;
    }
    return standin_reach(given->name, first, matrix_bytes(given)) == NULL ? NULL : first;
}

static bool solve_one(const problem *wanted, int64_t index) {
    const operand *given = wanted->operands;
    char *firsts[MAX_OPERANDS] = {0};
    for (int i = 0; i < MAX_OPERANDS; i++) {
        firsts[i] = given[i].columns > 0 ? reach_matrix(&given[i], index) : NULL;
        if (given[i].columns > 0 && firsts[i] == NULL) {
            return false;
        }
    }
    dense matrices[MAX_OPERANDS];
    for (int i = 0; i < MAX_OPERANDS; i++) {
        matrices[i] = standin_dense(given[i].rows, given[i].columns, false);
        matrices[i].is_real = given[i].type == standin_real_type(given[i].type);
        exchange_all(&given[i], firsts[i], matrices[i], false);
    }
    int info = wanted->solve(matrices);
    for (int i = 0; i < MAX_OPERANDS; i++) {
        if (!given[i].is_constant) {
            exchange_all(&given[i], firsts[i], matrices[i], true);
        }
        free(matrices[i].elements);
    }
    if (wanted->infos != NULL && standin_reach("info", wanted->infos + index, sizeof info)) {
        wanted->infos[index] = info;
    }
    return true;
}

static void run_problem(void *payload) {
    const problem *wanted = payload;
    if (wanted->work_bytes > 0 &&
        standin_reach("the workspace", wanted->work, wanted->work_bytes)) {
        memset(wanted->work, POISON, wanted->work_bytes);
    }
    for (int64_t index = 0; index < wanted->batch; index++) {
        if (!solve_one(wanted, index)) {
            return;
        }
    }
}

static bool check_operand(const operand *given, int64_t batch, int device) {
    size_t element_bytes = standin_type_bytes(given->type);
    if (element_bytes == 0 || given->rows < 1 || given->columns < 0 ||
        given->leading < given->rows) {
        return standin_reject(
            false,
            "%s, of type %d, is %" PRId64 " x %" PRId64 " with a leading dimension of %" PRId64,
            given->name, given->type, given->rows, given->columns, given->leading);
    }
    size_t bytes = given->is_listed ? sizeof(void *) : matrix_bytes(given);
    return bytes == 0 ||
           standin_check_range(given->name, given->address, bytes * (size_t)batch, device);
}

bool standin_queue_problem(ga_cu_stream stream_handle, const problem *wanted) {
    stream *queue = standin_find_stream(stream_handle);
    if (queue == NULL) {
        return false;
    }
    for (int i = 0; i < MAX_OPERANDS && wanted->operands[i].name != NULL; i++) {
        if (!check_operand(&wanted->operands[i], wanted->batch, queue->device)) {
            return false;
        }
    }
    standin_enqueue(queue, run_problem, wanted, sizeof *wanted);
    return true;
}
