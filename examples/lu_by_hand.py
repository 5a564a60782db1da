"""Gaussian elimination with partial pivoting, one element at a time."""

import gpuarr as np
from numpy.random import default_rng

n = 14
rng = default_rng(0)
matrix = np.array(rng.normal(size=(n, n)))
rhs = np.array(rng.normal(size=n))


def factor(a):
    a = a.copy()
    order = np.arange(len(a))
    swaps = 0
    for k in range(len(a) - 1):
        pivot = k + np.argmax(np.abs(a[k:, k]))
        if pivot != k:
            a[[k, pivot]] = a[[pivot, k]]
            order[k], order[pivot] = order[pivot], order[k]
            swaps += 1
        for i in range(k + 1, len(a)):
            a[i, k] /= a[k, k]
            for j in range(k + 1, len(a)):
                a[i, j] -= a[i, k] * a[k, j]
    return a, order, swaps


def substitute(lu, b):
    y = np.zeros_like(b)
    for i in range(len(b)):
        y[i] = b[i] - sum(lu[i, j] * y[j] for j in range(i))
    for i in reversed(range(len(b))):
        y[i] = (y[i] - np.dot(lu[i, i + 1 :], y[i + 1 :])) / lu[i, i]
    return y


lu, order, swaps = factor(matrix)
solution = substitute(lu, rhs[order])
lower = np.tril(lu, -1) + np.identity(n)
determinant = (-1) ** swaps * np.prod(np.diag(lu))
print("L U = P A:", np.allclose(lower @ np.triu(lu), matrix[order]))
print("agrees with solve:", np.allclose(solution, np.linalg.solve(matrix, rhs)))
print(f"determinant {determinant:.6g}, by the library {np.linalg.det(matrix):.6g}")
print("row order", order)
