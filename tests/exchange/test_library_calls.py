"""Everyday calls of other libraries give the same with our arrays, and leave the same in them."""

import importlib
import io
import re

import numpy as np
import pytest
from libraries import new_axes

import gpuarr as ga

MODULES = {
    "einops": "einops",
    "h5py": "h5py",
    "Image": "PIL.Image",
    "new_axes": "matplotlib",
    "pd": "pandas",
    "scipy": "scipy",
    "skimage": "skimage",
    "sklearn": "sklearn",
    "xr": "xarray",
}

CALLS = """
pd.DataFrame(np.ones((6, 2))).cumsum().iloc[mask, 0]
s = pd.Series(np.zeros(6)); s.loc[mask] = x[mask]; s
pd.Series(x, index=labels).loc[1]
pd.Series(x, copy=False).sort_values()
s = pd.Series(x); x += 1; s
pd.unique(labels)
pd.cut(x, 3).codes
pd.Index(np.arange(6)).delete(labels).get_indexer([4, 5])
[body.get_paths()[0].vertices for body in new_axes().violinplot(points)["bodies"]]
scipy.optimize.minimize(lambda p: p @ (p / 2 - x), x * 0, jac=lambda p: p - x, method="SLSQP").x
scipy.integrate.solve_ivp(lambda t, y: -x * y, (0, 1), x, method="LSODA").y[:, -1]
scipy.stats.skew(x); scipy.optimize.fmin_l_bfgs_b(lambda p: (p @ (p / 2 - x), p - x), x * 0)[0]
scipy.ndimage.binary_dilation(image > 200, output=image); image
out = xp.zeros((6, 6)); scipy.ndimage.distance_transform_edt(image > 99, distances=out); out
scipy.sparse.linalg.lobpcg(square @ square.T, square[:, :1])[0]
sklearn.preprocessing.scale(points)
sklearn.preprocessing.scale(points, copy=False)
sklearn.cross_decomposition.PLSRegression(1).fit(points, x).predict(points)
skimage.morphology.erosion(image, xp.ones((2, 2)))
skimage.morphology.remove_small_objects(image > 99)
skimage.util.view_as_windows(image, 2)
Image.fromarray(image.T)
picture = Image.fromarray(image); image += 1; picture
xr.DataArray(x)[mask]
file = h5py.File(io.BytesIO(), "w"); file["x"] = x; file["x"][mask]
einops.reduce(square, "(a 2) b -> b a", "max")
np.testing.assert_equal({"a": [points]}, {"a": [points.copy()]}); 0
np.ma.log(x - 0.5).filled(0)
""".strip().splitlines()

# The library's compiled code insists on NumPy's own type, and gets the array as it was given.
REFUSED = """
scipy.spatial.distance.cdist(points, points, out=square)
scipy.sparse.linalg.splu(scipy.sparse.csc_array(square)).solve(x)
np.random.default_rng(0).shuffle(points, axis=1)
np.random.default_rng(0).permuted(points, out=points)
""".strip().splitlines()


def run(call, xp):
    rng = np.random.RandomState(0)
    inputs = {
        "x": xp.array(rng.rand(6)),
        "mask": xp.array([True, False, True, True, False, False]),
        "labels": xp.array([1, 0, 2, 1, 1, 0]),
        "points": xp.array(rng.rand(6, 2)),
        "square": xp.array(rng.rand(6, 6)),
        "image": xp.array(rng.randint(0, 255, (6, 6), np.uint8)),
    }
    names = {n: pytest.importorskip(m) for n, m in MODULES.items() if re.search(rf"\b{n}\b", call)}
    for module in re.findall(r"scipy(?:\.\w+)+(?=\.\w+\()", call):
        importlib.import_module(module)
    names |= {"io": io, "new_axes": new_axes, "np": np, "xp": xp, **inputs}
    steps, _, last = call.rpartition("; ")
    exec(steps, names)
    return [np.array(value) for value in (eval(last, names), *inputs.values())]


@pytest.mark.filterwarnings("ignore:The problem size")
@pytest.mark.parametrize("call", CALLS)
def test_call(call):
    for got, want in zip(run(call, ga), run(call, np), strict=True):
        np.testing.assert_allclose(got, want, rtol=1e-6, atol=1e-9, strict=True)


@pytest.mark.filterwarnings("ignore:you are shuffling")
@pytest.mark.parametrize("call", REFUSED)
def test_a_call_that_leaves_no_way_raises(call):
    run(call, np)
    with pytest.raises((TypeError, NotImplementedError), match=r"ndarray|numpy array"):
        run(call, ga)
