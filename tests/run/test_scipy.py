"""Under `run`, the user's code gets gpuarr.scipy for SciPy."""

import pytest
from running import assert_passes, python, run
from support import ROOT


def test_every_spelling_of_the_import(tmp_path):
    assert_passes(
        tmp_path,
        """
        import importlib, sys
        import scipy, scipy.sparse.linalg, scipy.spatial.distance as distance
        from scipy import ndimage, optimize
        from scipy.signal import butter, sosfilt
        from scipy.special import *
        import gpuarr.scipy as ours

        assert ndimage.label is ours.ndimage.label and sosfilt is ours.signal.sosfilt
        assert scipy.sparse.linalg.cg is ours.sparse.linalg.cg and j1 is ours.special.j1
        assert distance.cdist is ours.spatial.distance.cdist and scipy.fft.dct is ours.fft.dct
        assert importlib.import_module("scipy.ndimage") is ndimage is scipy.ndimage
        theirs = sys.modules["scipy"]
        assert optimize is theirs.optimize and butter is theirs.signal.butter
        assert theirs.ndimage.label is not ndimage.label
        assert scipy.__version__ == theirs.__version__
        """,
    )


def test_a_compiled_class_that_names_no_module_gets_numpys_arrays(tmp_path):
    assert_passes(
        tmp_path,
        """
        import numpy as np
        from scipy import sparse
        from scipy.sparse.linalg import SuperLU, factorized, splu

        for size in 3, 20_000:
            matrix = 2 * sparse.identity(size, format="csc")
            assert type(splu(matrix)) is SuperLU
            assert splu(matrix).solve(np.ones(size)).sum() == size / 2
            assert factorized(matrix)(np.ones(size)).sum() == size / 2
        """,
    )


def test_our_functions_and_matrices_go_to_libraries(tmp_path):
    assert_passes(
        tmp_path,
        """
        import copy, pickle
        import numpy as np
        from scipy import integrate, ndimage, sparse, special
        from scipy.sparse.linalg import spsolve
        from sklearn.preprocessing import normalize

        assert abs(integrate.quad(special.j1, 0, 2)[0] - (1 - special.j0(2))) < 1e-12
        matrix = sparse.diags(np.arange(1.0, 20_001)).tocsr()
        assert np.allclose(spsolve(matrix, matrix @ np.ones(20_000)), 1)
        scaled = normalize(matrix)
        assert isinstance(scaled, sparse.csr_matrix) and sparse.issparse(matrix)
        assert (scaled @ matrix - matrix).count_nonzero() == 0
        for value in matrix, ndimage.label, special.erf, sparse.csr_matrix, sparse.kron:
            assert b"gpuarr" not in pickle.dumps(value)
        assert (pickle.loads(pickle.dumps(matrix)) != matrix).nnz == 0
        assert copy.copy(matrix).data is matrix.data and is_ours(copy.deepcopy(matrix).data)
        assert str(type(matrix)) == "<class 'scipy.sparse._csr.csr_matrix'>"

        for size in 3, 20_000:
            values, places = ga.asnumpy(np.ones(size)), np.arange(size + 1)
            made = sparse.csr_array((values, places[:-1], places))
            given = sparse.eye_array(size, format="csr")
            given.data = values
            assert made.sum() == given.sum() == size
            values[0] = 2
            assert made.sum() == given.sum() == size + 1
            del values, given
            assert is_ours(made.data)
        """,
    )


@pytest.mark.parametrize("name", ["count_cells", "heat_plate"])
def test_the_examples_print_what_they_do_on_scipy(tmp_path, name):
    words = ROOT / f"examples/{name}.py", 140
    ours, theirs = run(tmp_path, *words), python(tmp_path, *words)
    assert (ours.returncode, ours.stderr) == (0, "")
    assert ours.stdout.partition("took")[0] == theirs.stdout.partition("took")[0] != ""
