/* LU, Cholesky and QR, with LAPACK's conventions. */
#include <math.h>
#include <stdlib.h>

#include "problems.h"

static void swap_rows(dense a, int64_t one, int64_t other) {
    for (int64_t column = 0; column < a.columns; column++) {
        double complex kept = AT(a, one, column);
        AT(a, one, column) = AT(a, other, column);
        AT(a, other, column) = kept;
    }
}

static void subtract_row(dense a, int64_t row, double complex factor, int64_t source,
                         int64_t first_column) {
    for (int64_t column = first_column; column < a.columns; column++) {
        AT(a, row, column) -= factor * AT(a, source, column);
    }
}

int standin_getrf(dense *operands) {
    dense a = operands[0];
    int info = 0;
    for (int64_t step = 0; step < operands[1].rows; step++) {
        int64_t pivot = step;
        for (int64_t row = step; row < a.rows; row++) {
            pivot = cabs(AT(a, row, step)) > cabs(AT(a, pivot, step)) ? row : pivot;
        }
        AT(operands[1], step, 0) = (double)pivot + 1;
        swap_rows(a, step, pivot);
        if (AT(a, step, step) == 0) {
            info = info == 0 ? (int)step + 1 : info;
            continue;
        }
        for (int64_t row = step + 1; row < a.rows; row++) {
            AT(a, row, step) /= AT(a, step, step);
            subtract_row(a, row, AT(a, row, step), step, step + 1);
        }
    }
    return info;
}

int standin_getrs(dense *operands) {
    dense factors = operands[0];
    dense b = operands[2];
    for (int64_t row = 0; row < b.rows; row++) {
        int64_t pivot = (int64_t)creal(AT(operands[1], row, 0)) - 1;
        if (pivot < row || pivot >= b.rows) {
            standin_fault(0, "the pivots did not come from getrf");
            return 0;
        }
        swap_rows(b, row, pivot);
        for (int64_t source = 0; source < row; source++) {
            subtract_row(b, row, AT(factors, row, source), source, 0);
        }
    }
    for (int64_t row = b.rows - 1; row >= 0; row--) {
        for (int64_t source = row + 1; source < b.rows; source++) {
            subtract_row(b, row, AT(factors, row, source), source, 0);
        }
        for (int64_t column = 0; column < b.columns; column++) {
            AT(b, row, column) /= AT(factors, row, row);
        }
    }
    return 0;
}

int standin_potrf(dense *operands) {
    dense a = operands[0];
    for (int64_t step = 0; step < a.rows; step++) {
        double root = sqrt(creal(AT(a, step, step)));
        if (!(root > 0)) {
            return (int)step + 1;
        }
        AT(a, step, step) = root;
        for (int64_t row = step + 1; row < a.rows; row++) {
            AT(a, row, step) /= root;
            AT(a, step, row) = NAN; /* potrfBatched may use the other triangle as a workspace. */
            for (int64_t column = step + 1; column <= row; column++) {
                AT(a, row, column) -= AT(a, row, step) * conj(AT(a, column, step));
            }
        }
    }
    return 0;
}

/* Applies I - tau v v' to some columns. v is 1 at `step`, and then that column of `packed`. */
static void reflect(dense target, int64_t first_column, dense packed, int64_t step,
                    double complex tau) {
    for (int64_t column = first_column; column < target.columns; column++) {
        double complex weight = AT(target, step, column);
        for (int64_t row = step + 1; row < target.rows; row++) {
            weight += conj(AT(packed, row, step)) * AT(target, row, column);
        }
        AT(target, step, column) -= tau * weight;
        for (int64_t row = step + 1; row < target.rows; row++) {
            AT(target, row, column) -= tau * weight * AT(packed, row, step);
        }
    }
}

int standin_geqrf(dense *operands) {
    dense a = operands[0];
    dense tau = operands[1];
    for (int64_t step = 0; step < tau.rows; step++) {
        double complex head = AT(a, step, step);
        AT(tau, step, 0) = 0;
        if (cimag(head) == 0 && standin_column_length(a, step, step + 1) == 0) {
            continue;
        }
        double image = -copysign(standin_column_length(a, step, step), creal(head));
        AT(tau, step, 0) = (image - head) / image;
        AT(a, step, step) = image;
        for (int64_t row = step + 1; row < a.rows; row++) {
            AT(a, row, step) /= head - image;
        }
        reflect(a, step + 1, a, step, conj(AT(tau, step, 0)));
    }
    return 0;
}

static dense form_q(dense packed, dense tau, int64_t columns) {
    dense q = standin_dense(packed.rows, columns, true);
    for (int64_t step = tau.rows - 1; step >= 0; step--) {
        reflect(q, 0, packed, step, AT(tau, step, 0));
    }
    return q;
}

int standin_orgqr(dense *operands) {
    dense q = form_q(operands[0], operands[1], operands[0].columns);
    free(operands[0].elements);
    operands[0] = q;
    return 0;
}

dense standin_qr(dense a, int64_t columns) {
    dense tau = standin_dense(a.rows < a.columns ? a.rows : a.columns, 1, false);
    standin_geqrf((dense[]){a, tau});
    dense q = form_q(a, tau, columns);
    free(tau.elements);
    for (int64_t column = 0; column < a.columns; column++) {
        for (int64_t row = column + 1; row < a.rows; row++) {
            AT(a, row, column) = 0;
        }
    }
    return q;
}
