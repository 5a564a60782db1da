/* Computes a queued product, in double precision. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "session.h"

size_t standin_element_bytes(int type) {
    static const size_t sizes[] = {
        [GA_CUDA_R_16F] = 2,  [GA_CUDA_R_32F] = 4, [GA_CUDA_R_64F] = 8, [GA_CUDA_C_32F] = 8,
        [GA_CUDA_C_64F] = 16, [GA_CUDA_R_8I] = 1,  [GA_CUDA_R_32I] = 4,
    };
    return (size_t)type < COUNT_OF(sizes) ? sizes[type] : 0;
}

static double from_half(uint16_t bits) {
    int exponent = bits >> 10 & 31;
    int fraction = bits & 1023;
    double size = exponent == 0 ? ldexp(fraction, -24) : ldexp(fraction + 1024, exponent - 25);
    if (exponent == 31) {
        size = fraction == 0 ? INFINITY : NAN;
    }
    return bits >> 15 != 0 ? -size : size;
}

static uint16_t to_half(double value) {
    int sign = signbit(value) ? 0x8000 : 0;
    double size = fabs(value);
    if (!(size < 0x1p16)) {
        return (uint16_t)(sign | (isnan(value) ? 0x7e00 : 0x7c00));
    }
    int exponent = size < 0x1p-14 ? -14 : ilogb(size);
    /* The significand's leading bit, and any carry from rounding it, add to the exponent. */
    return (uint16_t)(sign | (((exponent + 14) << 10) + (int)rint(ldexp(size, 10 - exponent))));
}

double complex standin_load_element(int type, const void *address) {
    switch (type) {
    case GA_CUDA_R_8I:
        return *(const int8_t *)address;
    case GA_CUDA_R_32I:
        return *(const int32_t *)address;
    case GA_CUDA_R_16F:
        return from_half(*(const uint16_t *)address);
    case GA_CUDA_R_32F:
        return *(const float *)address;
    case GA_CUDA_R_64F:
        return *(const double *)address;
    case GA_CUDA_C_32F:
        return *(const float complex *)address;
    default:
        return *(const double complex *)address;
    }
}

static void store_element(int type, void *address, double complex value) {
    switch (type) {
    case GA_CUDA_R_32I:
        /* Nothing promises that tensor cores wrap, so this saturates. */
        *(int32_t *)address = (int32_t)fmax(INT32_MIN, fmin(INT32_MAX, creal(value)));
        break;
    case GA_CUDA_R_16F:
        *(uint16_t *)address = to_half(creal(value));
        break;
    case GA_CUDA_R_32F:
        *(float *)address = (float)creal(value);
        break;
    case GA_CUDA_R_64F:
        *(double *)address = creal(value);
        break;
    case GA_CUDA_C_32F:
        *(float complex *)address = (float complex)value;
        break;
    default:
        *(double complex *)address = value;
    }
}

extent standin_extent_of(const product *wanted, const matrices *operand) {
    const int64_t counts[] = {operand->rows, operand->columns, wanted->batch};
    const int64_t steps[] = {operand->row_step, operand->column_step, operand->batch_step};
    int64_t size = (int64_t)standin_element_bytes(standin_type_of(wanted, operand));
    extent used = {operand->first, (size_t)size};
    for (size_t axis = 0; axis < COUNT_OF(counts); axis++) {
        if (counts[axis] == 0) {
            return (extent){0};
        }
        int64_t reach = (counts[axis] - 1) * steps[axis] * size;
        used.start += reach < 0 ? reach : 0;
        used.bytes += (size_t)llabs(reach);
    }
    return used;
}

static char *element_at(const product *wanted, const matrices *operand, int64_t index, int64_t row,
                        int64_t column) {
    int64_t offset =
        index * operand->batch_step + row * operand->row_step + column * operand->column_step;
    return operand->first +
           offset * (int64_t)standin_element_bytes(standin_type_of(wanted, operand));
}

/* One matrix of the batch, by rows. */
static double complex *unpack(const product *wanted, const matrices *operand, int64_t index) {
    size_t count = (size_t)(operand->rows * operand->columns);
    double complex *values = standin_allocate(count * sizeof *values);
    for (int64_t row = 0; row < operand->rows; row++) {
        for (int64_t column = 0; column < operand->columns; column++) {
            double complex value = standin_load_element(
                standin_type_of(wanted, operand), element_at(wanted, operand, index, row, column));
            values[row * operand->columns + column] = operand->is_conjugated ? conj(value) : value;
        }
    }
    return values;
}

/* Real types leave the imaginary parts out, where an infinity would make a NaN. */
static inline double complex times(bool is_complex, double complex x, double complex y) {
    if (!is_complex) {
        return creal(x) * creal(y);
    }
    return __builtin_complex(creal(x) * creal(y) - cimag(x) * cimag(y),
                             creal(x) * cimag(y) + cimag(x) * creal(y));
}

static void multiply(const product *wanted, int64_t index) {
    bool is_complex = wanted->type == GA_CUDA_C_32F || wanted->type == GA_CUDA_C_64F;
    int result_type = standin_type_of(wanted, &wanted->c);
    int64_t depth = wanted->a.columns;
    int64_t columns = wanted->c.columns;
    double complex *a = unpack(wanted, &wanted->a, index);
    double complex *b = unpack(wanted, &wanted->b, index);
    double complex *sums = standin_allocate((size_t)columns * sizeof *sums);
    for (int64_t row = 0; row < wanted->c.rows; row++) {
        memset(sums, 0, (size_t)columns * sizeof *sums);
        for (int64_t step = 0; step < depth; step++) {
            for (int64_t column = 0; column < columns; column++) {
                sums[column] +=
                    times(is_complex, a[row * depth + step], b[step * columns + column]);
            }
        }
        for (int64_t column = 0; column < columns; column++) {
            char *target = element_at(wanted, &wanted->c, index, row, column);
            double complex value = times(is_complex, wanted->alpha, sums[column]);
            if (wanted->beta != 0) {
                value += times(is_complex, wanted->beta, standin_load_element(result_type, target));
            }
            store_element(result_type, target, value);
        }
    }
    free(a);
    free(b);
    free(sums);
}

/* Done first, this makes a result that overlaps an operand come out wrong. */
static void poison_result(const product *wanted) {
    for (int64_t index = 0; index < wanted->batch; index++) {
        for (int64_t column = 0; column < wanted->c.columns; column++) {
            for (int64_t row = 0; row < wanted->c.rows; row++) {
                memset(element_at(wanted, &wanted->c, index, row, column), POISON,
                       standin_element_bytes(standin_type_of(wanted, &wanted->c)));
            }
        }
    }
}

static bool reach(const product *wanted, const matrices *operand) {
    extent used = standin_extent_of(wanted, operand);
    return used.bytes == 0 || standin_reach(operand->name, used.start, used.bytes) != NULL;
}

void standin_run_product(void *payload) {
    const product *wanted = payload;
    if (wanted->workspace_bytes > 0) {
        standin_check_use("the workspace", wanted->workspace, wanted->workspace_bytes);
    }
    if (!reach(wanted, &wanted->a) || !reach(wanted, &wanted->b) || !reach(wanted, &wanted->c)) {
        return;
    }
    if (wanted->beta == 0) {
        poison_result(wanted);
    }
    for (int64_t index = 0; index < wanted->batch; index++) {
        multiply(wanted, index);
    }
}
