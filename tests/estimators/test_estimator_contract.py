"""The estimators behave as scikit-learn's do, alone and inside its tools."""

import inspect
import pickle
import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
from fitted import KINDS, clusters, problem, values
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import svmqp
from svmqp.estimators import SVC, SVR, NuSVC, OneClassSVM

each_kind = pytest.mark.parametrize("kind", KINDS)


#: These weight the classes so unevenly that no classifier exists at ν = 0.5. Each is given with a ν
#: that its data allows, or None: class weights of 1000 and 0.0001 leave no useful one.
NEED_ANOTHER_NU = {
    "check_sample_weight_equivalence_on_dense_data": 0.3,
    "check_sample_weight_equivalence_on_sparse_data": 0.3,
    "check_class_weight_classifiers": None,
}


@estimator_checks.parametrize_with_checks([kind() for kind in KINDS])
def test_scikit_learns_checks(estimator, check):
    if isinstance(estimator, NuSVC) and check.func.__name__ in NEED_ANOTHER_NU:
        with pytest.raises(svmqp.InputError, match="must be at most"):
            check(estimator)
        if nu := NEED_ANOTHER_NU[check.func.__name__]:
            check(NuSVC(nu=nu))
    else:
        check(estimator)


@estimator_checks.parametrize_with_checks([SVC(kernel="precomputed")])
@pytest.mark.filterwarnings("ignore:.*single precision")
def test_scikit_learns_checks_on_a_kernel_matrix(estimator, check):
    if check.func.__name__ in {"check_estimators_dtypes", "check_positive_only_tag_during_fit"}:
        with warnings.catch_warnings():  # they give an indefinite matrix
            warnings.filterwarnings("ignore", ".*is indefinite")
            check(estimator)
    else:
        check(estimator)


@each_kind
def test_column_names_are_kept_and_checked(kind):
    estimator_checks.check_dataframe_column_names_consistency(kind.__name__, kind())


@each_kind
def test_takes_every_parameter_of_scikit_learn_with_its_default(kind):
    theirs, ours = getattr(svm, kind.__name__)().get_params(), kind().get_params()
    assert {name for name in theirs if ours[name] != theirs[name]} <= {"tol", "probability"}
    assert not hasattr(kind(**theirs).fit(*problem(kind)), "predict_proba")
    assert [name for name in ours if name not in inspect.getdoc(kind)] == []


@each_kind
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    "settings",
    [{}, {"kernel": "linear"}, {"kernel": "poly", "degree": 2, "gamma": "auto", "coef0": 1}],
    ids=["rbf", "linear", "poly"],
)
def test_agrees_with_scikit_learn(kind, classes, settings):
    (X, y), new = problem(kind, classes, rows=61), clusters(seed=1)[0]
    if kind in {SVC, NuSVC}:
        settings = settings | {"decision_function_shape": "ovo"}
    ours = kind(**settings).fit(X, y)
    theirs = getattr(svm, kind.__name__)(tol=1e-8, **settings).fit(X, y)
    sign = -1 if kind in {SVC, NuSVC} and classes > 2 else 1
    assert ours.gap_ <= 1e-8
    assert_allclose(values(ours, new), sign * values(theirs, new), atol=1e-4, rtol=1e-5)
    for name in ("support_", "n_support_", "support_vectors_", "shape_fit_", "fit_status_"):
        assert_array_equal(getattr(ours, name), getattr(theirs, name), strict=True)
    assert np.shape(ours.n_iter_) == np.shape(theirs.n_iter_)
    for name in ("dual_coef_", "intercept_", "coef_", "offset_"):
        assert hasattr(ours, name) == hasattr(theirs, name)
        if hasattr(ours, name):
            assert_allclose(getattr(ours, name), sign * getattr(theirs, name), atol=1e-3)


@each_kind
@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
@pytest.mark.parametrize("container", [sparse.csr_matrix, sparse.csc_array])
def test_sparse_input_with_long_indices_gives_the_dense_model(kind, kernel, container):
    X, y = problem(kind, width=6)
    X[np.abs(X) < 0.8] = 0
    S = container(X)
    S.indices, S.indptr = S.indices.astype(np.int64), S.indptr.astype(np.int64)
    from_sparse, from_dense = kind(kernel=kernel).fit(S, y), kind(kernel=kernel).fit(X, y)
    for model, points in ((from_sparse, S), (from_sparse, X), (from_dense, S)):
        assert_allclose(values(model, points), values(from_dense, X), atol=1e-7)
    assert_allclose(from_sparse.dual_coef_.toarray(), from_dense.dual_coef_, atol=1e-6)
    assert_array_equal(from_sparse.support_vectors_.toarray(), from_dense.support_vectors_)


@each_kind
@pytest.mark.parametrize("given", ["precomputed", "callable"])
def test_a_kernel_of_ones_own_gives_the_built_in_model(kind, given):
    def kernel(A, B):
        return (A @ B.T / 3 + 1) ** 3

    (X, y), new = problem(kind), clusters(seed=1)[0]
    expected = values(kind(kernel="poly", gamma="auto", coef0=1).fit(X, y), new)
    if given == "callable":
        found = values(kind(kernel=kernel).fit(X, y), new)
    else:
        found = values(kind(kernel="precomputed").fit(kernel(X, X), y), kernel(new, X))
    assert_allclose(found, expected, atol=1e-7)


def test_cross_validation_cuts_a_precomputed_kernel_both_ways():
    X, y = clusters()
    expected = cross_val_score(SVC(kernel="linear"), X, y, cv=3)
    assert_array_equal(cross_val_score(SVC(kernel="precomputed"), X @ X.T, y, cv=3), expected)


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["10", "9", "b"]),
        np.array([b"a", b"b", b"c"]),
        np.array([False, True]),
        np.array([2**62, 2**62 + 1, 2**62 + 2]),
        np.array([-1.0, 0.0, 7.0], dtype=np.float32),
        np.array([1, 2, 3], dtype=object),
        np.array(["2001-01-01", "2002-01-01"], dtype="datetime64[D]"),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_labels_keep_their_type(labels):
    X, y = clusters(len(labels))
    model = SVC().fit(X, labels[y])
    assert_array_equal(model.classes_, labels, strict=True)
    assert_array_equal(model.predict(X), labels[SVC().fit(X, y).predict(X)], strict=True)


@pytest.mark.parametrize("dtype", ["category", "string"])
def test_takes_a_frame_and_a_series(dtype):
    X, y = clusters()
    frame, labels = pd.DataFrame(X, columns=[*"abc"]), np.array([*"xyz"])
    model = SVC().fit(frame, pd.Series(labels[y], dtype=dtype))
    assert model.predict(frame).tolist() == labels[SVC().fit(X, y).predict(X)].tolist()


@each_kind
def test_survives_pickle_and_clone(kind):
    X, y = problem(kind)
    model = kind(kernel="poly").fit(X, y)
    copy = pickle.loads(pickle.dumps(model))
    assert_array_equal(values(copy, X), values(model, X))
    assert_array_equal(values(clone(copy).fit(X, y), X), values(model, X))


def search(kind, **settings):
    name = kind.__name__.lower()
    grid = {f"{name}__C": [0.1, 10], f"{name}__gamma": [0.01, 1]}
    pipeline = make_pipeline(StandardScaler(), kind(tol=1e-8))
    return GridSearchCV(pipeline, grid, cv=3, **settings)


@pytest.mark.parametrize("kind", [SVC, SVR])
def test_a_search_over_a_pipeline_scores_as_scikit_learns_does(kind):
    ours, theirs = (search(k).fit(*problem(kind)) for k in (kind, getattr(svm, kind.__name__)))
    assert ours.best_params_ == theirs.best_params_
    assert ours.best_score_ == pytest.approx(theirs.best_score_, abs=1e-4)


def test_a_search_runs_on_dask():
    distributed = pytest.importorskip("distributed")
    X, y = clusters()
    cluster = distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=2,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )
    with cluster, distributed.Client(cluster), joblib.parallel_config(backend="dask"):
        found = search(SVC, n_jobs=2).fit(X, y).cv_results_["mean_test_score"]
    assert_array_equal(found, search(SVC).fit(X, y).cv_results_["mean_test_score"])


@pytest.mark.parametrize("classes", [2, 3])
def test_calibrates_as_scikit_learns_does(classes):
    X, y = clusters(classes)
    ours, theirs = (
        CalibratedClassifierCV(kind(tol=1e-8), ensemble=False).fit(X, y) for kind in (SVC, svm.SVC)
    )
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-4)


@pytest.mark.parametrize("nu", [0.02, 0.1, 0.5])
def test_rows_on_the_boundary_are_not_outliers(nu):
    X, _ = clusters(rows=200)
    model = OneClassSVM(nu=nu).fit(X)
    assert_array_equal(model.predict(X) < 0, model.solution_.decision_function(X) < -1e-9)
    assert np.mean(model.predict(X) < 0) <= nu
