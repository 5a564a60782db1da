"""Needleman-Wunsch alignment of two DNA sequences: a dynamic programme and its traceback."""

import gpuarr as np
from numpy.random import default_rng

BASES = "ACGT"
GAP = -2
rng = default_rng(1)
first = np.array(rng.integers(0, 4, 30))
second = np.insert(np.delete(first, [4, 5, 17]), 20, [2, 2])
second[[1, 11]] = (second[[1, 11]] + 1) % 4

similarity = np.full((4, 4), -1)
np.fill_diagonal(similarity, 2)

score = np.zeros((len(first) + 1, len(second) + 1), dtype=int)
score[:, 0] = GAP * np.arange(len(first) + 1)
score[0, :] = GAP * np.arange(len(second) + 1)
for i, a in enumerate(first, start=1):
    for j, b in enumerate(second, start=1):
        match = score[i - 1, j - 1] + similarity[a, b]
        score[i, j] = max(match, score[i - 1, j] + GAP, score[i, j - 1] + GAP)

top, bottom = "", ""
i, j = len(first), len(second)
while i > 0 or j > 0:
    if i and j and score[i, j] == score[i - 1, j - 1] + similarity[first[i - 1], second[j - 1]]:
        i, j = i - 1, j - 1
        top, bottom = BASES[first[i]] + top, BASES[second[j]] + bottom
    elif i and score[i, j] == score[i - 1, j] + GAP:
        i -= 1
        top, bottom = BASES[first[i]] + top, "-" + bottom
    else:
        j -= 1
        top, bottom = "-" + top, BASES[second[j]] + bottom

bases, counts = np.unique(first, return_counts=True)
print(top, bottom, f"score {score[-1, -1]}", sep="\n")
print({BASES[base]: int(count) for base, count in zip(bases, counts)})
print("GC content", round(np.isin(first, [1, 2]).mean(), 3))
