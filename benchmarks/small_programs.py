"""Programs of small arrays and long loops, where the cost of a call decides."""

import numpy as np
from workloads import Workload, many, rand

PROGRAMS: list[Workload] = []


def program(group, inputs):
    return lambda f: PROGRAMS.append(Workload(f.__name__, group, inputs, f, compilable=False))


def labels(n, high):
    return np.random.default_rng(2).integers(0, high, n)


def wave(xp, start, steps):
    before, now, after = start * 1, start * 1, xp.zeros_like(start)
    for _ in range(steps):
        after[1:-1, 1:-1] = 2 * now[1:-1, 1:-1] - before[1:-1, 1:-1]
        after[1:-1, 1:-1] += 0.2 * (
            now[2:, 1:-1] + now[:-2, 1:-1] + now[1:-1, 2:] + now[1:-1, :-2] - 4 * now[1:-1, 1:-1]
        )
        after[0, :] = after[1, :]
        after[-1, :] = after[-2, :]
        after[:, 0] = 0
        after[:, -1] = 0
        after *= 0.999
        before, now, after = now, after, before
    return now


@program("small", many(1, 64, 64))
def wave_small(xp, start):
    return wave(xp, start, 1000)


@program("small", many(1, 400, 400))
def wave_middling(xp, start):
    return wave(xp, start, 300)


@program("small", lambda: (rand(3),))
def three_vectors(xp, r):
    v = xp.asarray([0.0, 0.7, 0.1])
    for _ in range(2000):
        v = v - 0.001 * r / xp.linalg.norm(r) ** 3
        r = r + 0.001 * v
    return r


@program("small", lambda: (labels(120, 4), labels(240, 4)[120:]))
def edit_distance(xp, a, b):
    table = xp.zeros((121, 121), xp.int64)
    table[0], table[:, 0] = xp.arange(121), xp.arange(121)
    for i in range(1, 121):
        for j in range(1, 121):
            table[i, j] = min(
                table[i - 1, j] + 1,
                table[i, j - 1] + 1,
                table[i - 1, j - 1] + (a[i - 1] != b[j - 1]),
            )
    return table


@program("small", lambda: (rand(4, 4) / 4.2, rand(2, 4), rand(500, 2)))
def kalman_filter(xp, f, h, seen):
    x, p, eye = xp.zeros(4), xp.eye(4), xp.eye(4)
    for z in seen:
        x, p = f @ x, f @ p @ f.T + 0.01 * eye
        gain = p @ h.T @ xp.linalg.inv(h @ p @ h.T + 0.1 * eye[:2, :2])
        x, p = x + gain @ (z - h @ x), (eye - gain @ h) @ p
    return x


@program("small", lambda: (rand(150, 150),))
def gauss_with_pivoting(xp, start):
    a = start * 1
    for k in range(149):
        best = k + int(xp.argmax(xp.abs(a[k:, k])))
        a[[k, best]] = a[[best, k]]
        for i in range(k + 1, min(k + 40, 150)):
            a[i, k:] -= a[i, k] / a[k, k] * a[k, k:]
    return a


@program("small", lambda: (rand(20_000), rand(1000, skip=5), rand(1000, skip=9)))
def metropolis(xp, data, moves, luck):
    def log_likelihood(mu):
        return -0.5 * xp.sum((data - mu) ** 2)

    chain, mu = xp.zeros(1000), 0.9
    now = log_likelihood(mu)
    for i in range(1000):
        proposal = mu + 0.03 * (moves[i] - 1)
        then = log_likelihood(proposal)
        if xp.log(luck[i] - 0.5) < then - now:
            mu, now = proposal, then
        chain[i] = mu
    return chain


@program("loops", lambda: (labels(40, 30) + 1, rand(40)))
def knapsack(xp, weights, values):
    best = xp.zeros(301)
    for weight, value in zip(weights, values):
        for room in range(300, weight - 1, -1):
            best[room] = max(best[room], best[room - weight] + value)
    return best


@program("loops", lambda: (labels(30_000, 256).astype("u1"),))
def adler_checksum(xp, data):
    low, high = 1, 0
    for byte in data:
        low = (low + int(byte)) % 65521
        high = (high + low) % 65521
    return xp.asarray([low, high])


def sparse_matrix():
    starts = np.concatenate([[0], np.cumsum(labels(2000, 20) + 1)])
    return starts, labels(starts[-1], 2000), rand(starts[-1]), rand(2000)


@program("loops", sparse_matrix)
def sparse_product_by_rows(xp, starts, columns, values, x):
    y = xp.zeros(len(starts) - 1)
    for row in range(len(y)):
        span = slice(starts[row], starts[row + 1])
        y[row] = values[span] @ x[columns[span]]
    return y


@program("loops", many(1, 40, 40))
def gauss_seidel(xp, start):
    u = start.copy()
    for _ in range(8):
        for i in range(1, 39):
            for j in range(1, 39):
                u[i, j] = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])
    return u


@program("loops", lambda: (rand(200, 200) @ rand(200, 200).T + 200 * np.eye(200),))
def cholesky_by_columns(xp, a):
    lower = xp.zeros_like(a)
    for j in range(len(a)):
        lower[j, j] = xp.sqrt(a[j, j] - xp.dot(lower[j, :j], lower[j, :j]))
        lower[j + 1 :, j] = (a[j + 1 :, j] - lower[j + 1 :, :j] @ lower[j, :j]) / lower[j, j]
    return lower


@program("loops", lambda: (np.log(rand(8, 8)), np.log(rand(8, 5, skip=1)), labels(1500, 5)))
def viterbi(xp, transition, emission, seen):
    score, origin = xp.zeros(8), xp.zeros((len(seen), 8), xp.int64)
    for t, symbol in enumerate(seen):
        candidates = score[:, None] + transition
        origin[t] = candidates.argmax(axis=0)
        score = candidates.max(axis=0) + emission[:, symbol]
    path = xp.zeros(len(seen), xp.int64)
    path[-1] = score.argmax()
    for t in range(len(seen) - 1, 0, -1):
        path[t - 1] = origin[t, path[t]]
    return path


@program("loops", many(1, 300, 300))
def dijkstra(xp, lengths):
    distance, done = xp.full(300, xp.inf), xp.zeros(300, bool)
    distance[0] = 0
    for _ in range(300):
        nearest = xp.argmin(xp.where(done, xp.inf, distance))
        done[nearest] = True
        distance = xp.minimum(distance, distance[nearest] + lengths[nearest] ** 8)
    return distance


@program("loops", many(1, 300))
def insertion_sort(xp, values):
    a = values.copy()
    for i in range(1, len(a)):
        key, j = a[i], i
        while j > 0 and a[j - 1] > key:
            a[j] = a[j - 1]
            j -= 1
        a[j] = key
    return a


@program("loops", lambda: (labels(8000, 50_000).reshape(-1, 2),))
def union_find(xp, edges):
    parent = xp.arange(50_000)

    def root(i):
        while parent[i] != i:
            parent[i] = parent[parent[i]]
            i = parent[i]
        return i

    for first, second in edges:
        parent[root(first)] = root(second)
    return parent


@program("loops", lambda: (rand(1500, 20) - 1, np.sign(rand(1500, skip=50) - 1)))
def perceptron(xp, samples, signs):
    w = xp.zeros(20)
    for _ in range(3):
        for x, sign in zip(samples, signs):
            if sign * xp.dot(w, x) <= 0:
                w += 0.1 * sign * x
    return w
