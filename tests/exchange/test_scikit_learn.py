"""scikit-learn with array API dispatch gives NumPy's results, and leaves the data on the device."""

import pytest
from dispatch import failures_of

pytest.importorskip("sklearn", minversion="1.8")

SETUP = """
import sklearn
from sklearn import metrics
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import pairwise
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import cross_val_predict, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import LabelEncoder, MinMaxScaler, StandardScaler
sklearn.set_config(array_api_dispatch=True)
"""

ON_DEVICE = [
    "MinMaxScaler().fit_transform(X)",
    "LabelEncoder().fit_transform(3 * labels)",
    "make_pipeline(StandardScaler(), PCA(2, svd_solver='full')).fit_transform(X)",
    "cross_val_predict(Ridge(solver='svd'), X, y, cv=2)",
    "LinearDiscriminantAnalysis().fit(X, labels).predict_proba(X)",
    "LogisticRegression().fit(X, labels).predict_proba(X)",
    "GaussianMixture(2, init_params='random', random_state=0).fit(X).score_samples(X)",
    "train_test_split(X, y, random_state=0)",
    "pairwise.rbf_kernel(X, X[:7])",
    "metrics.r2_score(y, z)",
    "metrics.f1_score(labels, guesses, average='macro')",
    "metrics.roc_curve(labels > 0, z)",
]
THROUGH_HOST = ["metrics.confusion_matrix(labels, guesses)"]


@pytest.fixture(scope="module")
def failures():
    return failures_of(SETUP, ON_DEVICE, THROUGH_HOST)


@pytest.mark.parametrize("call", ON_DEVICE + THROUGH_HOST)
def test_agrees_with_numpy(call, failures):
    assert failures[call] is None, failures[call]
