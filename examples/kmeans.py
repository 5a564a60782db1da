"""k-means with k-means++ seeding, then each cluster's shape and a nearest-neighbour check."""

import gpuarr as np
from numpy.random import default_rng

k = 4
rng = default_rng(4)
points = np.vstack([rng.normal(rng.uniform(-5, 5, 3), 1.2, (150, 3)) for _ in range(k)])

centers = points[[0]]
while len(centers) < k:
    nearest = np.min([np.sum((points - center) ** 2, axis=1) for center in centers], axis=0)
    chosen = np.searchsorted(np.cumsum(nearest / nearest.sum()), rng.random())
    centers = np.append(centers, points[chosen][np.newaxis], axis=0)

labels = np.full(len(points), -1)
rounds = 0
while True:
    distances = np.linalg.norm(points[:, None, :] - centers[None, :, :], axis=2)
    previous, labels = labels, np.argmin(distances, axis=1)
    if np.array_equal(labels, previous):
        break
    centers = np.array([points[labels == j].mean(axis=0) for j in range(k)])
    rounds += 1

inertia = np.sum(np.take_along_axis(distances, labels[:, None], axis=1) ** 2)
spreads = np.sqrt([np.linalg.eigvalsh(np.cov(points[labels == j].T)) for j in range(k)])

squares = np.einsum("ij,ij->i", points, points)
separation = np.add.outer(squares, squares) - 2 * points @ points.T
separation[np.diag_indices_from(separation)] = np.inf
neighbours = np.sort(np.argpartition(separation, 5, axis=1)[:, :5], axis=1)
agreement = (labels[neighbours] == labels[:, None]).mean()

print(f"{rounds} rounds, inertia {inertia:.2f}, {agreement:.1%} of neighbours share a cluster")
for j in np.lexsort(centers.T):
    print(np.sum(labels == j), "points at", centers[j].round(2), "spread", np.round(spreads[j], 2))
