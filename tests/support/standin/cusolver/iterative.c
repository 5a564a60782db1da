/* Singular values and eigenvalues, by slow and short methods. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "problems.h"

enum {
    MAX_SWEEPS = 60,
    MAX_SHIFTS = 300,
};

static void replace(dense *matrix, dense other) {
    free(matrix->elements);
    matrix->elements = other.elements;
}

static double frobenius(dense a) {
    return standin_column_length((dense){a.elements, a.rows * a.columns, 1, false}, 0, 0);
}

static dense adjoint(dense a) {
    dense result = standin_dense(a.columns, a.rows, false);
    for (int64_t i = 0; i < a.rows * a.columns; i++) {
        AT(result, i / a.rows, i % a.rows) = conj(a.elements[i]);
    }
    return result;
}

static dense times(dense a, dense b) {
    dense result = standin_dense(a.rows, b.columns, false);
    for (int64_t column = 0; column < b.columns; column++) {
        for (int64_t i = 0; i < a.rows * a.columns; i++) {
            AT(result, i % a.rows, column) += a.elements[i] * AT(b, i / a.rows, column);
        }
    }
    return result;
}

static void shift(dense a, double complex amount) {
    for (int64_t i = 0; i < a.rows; i++) {
        AT(a, i, i) += amount;
    }
}

static void rotate(dense a, int64_t p, int64_t q, double cosine, double complex sine) {
    for (int64_t row = 0; row < a.rows; row++) {
        double complex left = AT(a, row, p);
        AT(a, row, p) = cosine * left - conj(sine) * AT(a, row, q);
        AT(a, row, q) = sine * left + cosine * AT(a, row, q);
    }
}

/* Makes two columns orthogonal, the longer one first. False if they were so already. */
static bool improve_pair(dense a, dense v, int64_t p, int64_t q, double noise) {
    double left = standin_column_length(a, p, 0);
    double right = standin_column_length(a, q, 0);
    double complex overlap = 0;
    for (int64_t row = 0; row < a.rows; row++) {
        overlap += conj(AT(a, row, p)) * AT(a, row, q);
    }
    if (left >= right && cabs(overlap) <= noise * left) {
        return false;
    }
    double angle = -atan2(2 * cabs(overlap), (left - right) * (left + right)) / 2;
    double complex sine = sin(angle) * (overlap == 0 ? 1 : overlap / cabs(overlap));
    rotate(a, p, q, cos(angle), sine);
    rotate(v, p, q, cos(angle), sine);
    return true;
}

/* One-sided Jacobi: multiplies `a` by the unitary result, so that its columns are orthogonal. */
static dense orthogonalize(dense a) {
    dense v = standin_dense(a.columns, a.columns, true);
    double noise = DBL_EPSILON * frobenius(a);
    bool has_changed = true;
    for (int sweep = 0; sweep < MAX_SWEEPS && has_changed; sweep++) {
        has_changed = false;
        for (int64_t p = 0; p < a.columns; p++) {
            for (int64_t q = p + 1; q < a.columns; q++) {
                has_changed |= improve_pair(a, v, p, q, noise);
            }
        }
    }
    return v;
}

/* The singular values of `ceiling` - a descend as the eigenvalues ascend. */
int standin_syev(dense *operands) {
    dense a = operands[0];
    for (int64_t column = 0; column < a.columns; column++) {
        for (int64_t row = column; row < a.rows; row++) {
            AT(a, row, column) = -AT(a, row, column);
            AT(a, column, row) = conj(AT(a, row, column));
        }
    }
    double ceiling = 1.25 * frobenius(a);
    shift(a, ceiling);
    dense vectors = orthogonalize(a);
    for (int64_t i = 0; i < a.columns; i++) {
        AT(operands[1], i, 0) = ceiling - standin_column_length(a, i, 0);
    }
    replace(&operands[0], vectors);
    return 0;
}

int standin_gesvdj(dense *operands) {
    dense a = operands[0];
    replace(&operands[3], orthogonalize(a));
    replace(&operands[2], standin_qr(a, operands[2].columns));
    dense u = operands[2];
    for (int64_t i = 0; i < operands[1].rows; i++) {
        AT(operands[1], i, 0) = cabs(AT(a, i, i));
        for (int64_t row = 0; i < u.columns && row < u.rows; row++) {
            AT(u, row, i) *= copysign(1, creal(AT(a, i, i)));
        }
    }
    return 0;
}

int standin_gesvd(dense *operands) {
    int info = standin_gesvdj(operands);
    replace(&operands[3], adjoint(operands[3]));
    return info;
}

/* The eigenvalue of the 2 x 2 block that ends at `last`, nearer to its last element. */
static double complex wilkinson_shift(dense t, int64_t last) {
    double complex half = (AT(t, last - 1, last - 1) - AT(t, last, last)) / 2;
    double complex root = csqrt(half * half + AT(t, last, last - 1) * AT(t, last - 1, last));
    return AT(t, last, last) + (cabs(half + root) < cabs(half - root) ? half + root : half - root);
}

/* One step of the QR iteration on the rows and columns up to `last`. */
static void iterate(dense *t, dense *basis, int64_t last) {
    dense block = standin_dense(t->rows, t->rows, true);
    for (int64_t i = 0; i < (last + 1) * (last + 1); i++) {
        AT(block, i % (last + 1), i / (last + 1)) = AT(*t, i % (last + 1), i / (last + 1));
    }
    shift(block, -wilkinson_shift(*t, last));
    dense q = standin_qr(block, t->rows);
    dense inverse = adjoint(q);
    replace(t, times(*t, q));
    replace(t, times(inverse, *t));
    replace(basis, times(*basis, q));
    free(block.elements);
    free(q.elements);
    free(inverse.elements);
}

static bool triangularize(dense *t, dense *basis, double noise) {
    for (int64_t last = t->rows - 1, shifts = 0; last > 0; shifts++) {
        bool is_done = true;
        for (int64_t column = 0; column < last; column++) {
            is_done &= cabs(AT(*t, last, column)) <= noise;
        }
        if (is_done) {
            last--;
            shifts = 0;
        } else if (shifts == MAX_SHIFTS) {
            return false;
        } else {
            iterate(t, basis, last);
        }
    }
    return true;
}

static dense triangular_vectors(dense t, double noise) {
    dense x = standin_dense(t.rows, t.rows, true);
    for (int64_t column = 0; column < t.rows; column++) {
        for (int64_t row = column - 1; row >= 0; row--) {
            for (int64_t i = row + 1; i <= column; i++) {
                AT(x, row, column) += AT(t, row, i) * AT(x, i, column);
            }
            double complex gap = AT(t, column, column) - AT(t, row, row);
            AT(x, row, column) /= cabs(gap) > noise ? gap : noise;
        }
    }
    return x;
}

/* Stores a vector with length 1 and its largest element real, times a factor. */
static void store_vector(dense target, int64_t place, dense vectors, int64_t column,
                         double complex factor) {
    double complex largest = 0;
    for (int64_t row = 0; row < vectors.rows; row++) {
        largest =
            cabs(AT(vectors, row, column)) > cabs(largest) ? AT(vectors, row, column) : largest;
    }
    factor *= conj(largest) / cabs(largest) / standin_column_length(vectors, column, 0);
    for (int64_t row = 0; place < target.columns && row < vectors.rows; row++) {
        AT(target, row, place) = AT(vectors, row, column) * factor;
    }
}

/* A real matrix keeps only the real parts of its vectors, so a conjugate pair takes two columns. */
int standin_geev(dense *operands) {
    dense *t = &operands[0];
    double noise = DBL_EPSILON * frobenius(*t) + DBL_MIN;
    dense vectors = standin_dense(t->rows, t->rows, true);
    bool has_converged = triangularize(t, &vectors, noise);
    dense x = triangular_vectors(*t, noise);
    replace(&vectors, times(vectors, x));
    int64_t place = 0;
    for (int64_t i = 0; i < t->rows && place < t->rows; i++) {
        double complex value = AT(*t, i, i);
        bool is_pair = t->is_real && fabs(cimag(value)) > 1e4 * noise;
        if (!is_pair) {
            AT(operands[1], place, 0) = t->is_real ? creal(value) : value;
            store_vector(operands[2], place++, vectors, i, 1);
        } else if (cimag(value) > 0) {
            AT(operands[1], place, 0) = value;
            store_vector(operands[2], place++, vectors, i, 1);
            AT(operands[1], place, 0) = conj(value);
            store_vector(operands[2], place++, vectors, i, -I);
        }
    }
    free(x.elements);
    free(vectors.elements);
    return !has_converged;
}
