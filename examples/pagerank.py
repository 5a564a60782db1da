"""PageRank, link distances and connected components of a sparse graph held as a list of edges."""

import gpuarr as np
from numpy.random import default_rng

pages, damping = 3000, 0.85
rng = default_rng(7)
links = np.stack([rng.integers(0, pages, 9000), pages * rng.random(9000) ** 3], axis=1)
links = links.astype(np.int64)
links = np.unique(links[links[:, 0] != links[:, 1]], axis=0)
source, target = links.T

out_degree = np.bincount(source, minlength=pages)
dangling = out_degree == 0
with np.errstate(divide="ignore"):
    share = np.where(dangling, 0, 1 / out_degree)

rank = np.ones(pages) / pages
rounds, change = 0, np.inf
while change > 1e-8:
    inflow = np.bincount(target, weights=(rank * share)[source], minlength=pages)
    updated = (1 - damping) / pages + damping * (inflow + rank[dangling].sum() / pages)
    change = float(np.linalg.norm(updated - rank, 1))
    rank = updated
    rounds += 1
leaders = np.argsort(-rank)[:5]

clicks = np.full(pages, -1)
frontier = leaders[:1]
while frontier.size:
    clicks[frontier] = clicks.max() + 1
    frontier = np.setdiff1d(source[np.isin(target, frontier)], np.flatnonzero(clicks >= 0))

component = np.arange(pages)
while np.any(component[source] != component[target]):
    np.minimum.at(component, source, component[target])
    np.minimum.at(component, target, component[source])
    component = component[component]

starts = np.r_[0, np.cumsum(out_degree)[:-1]]
best_link = np.maximum.reduceat(rank[target], starts[~dangling])

print(f"{rounds} rounds; leaders {leaders} hold {rank[leaders].sum():.2%} of the rank")
print("pages by clicks to the leader:", np.bincount(clicks[clicks >= 0]))
print(f"{len(np.unique(component))} components; a page's best link ranks {best_link.mean():.5f}")
