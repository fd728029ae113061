"""Pickles, boundaries, and results that would surprise a user of scikit-learn."""

import copy
import pickle
import tracemalloc

import numpy as np
import pytest
from fitted import KINDS, clusters, problem, values
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm
from sklearn.exceptions import NotFittedError

import svmqp
from svmqp.estimators import SVC, NuSVC, OneClassSVM


@pytest.mark.parametrize("width", [2**16, 2**20])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_pickle_does_not_grow_with_the_empty_columns(kernel, width):
    rng, y = np.random.default_rng(0), np.arange(40) % 4
    X = sparse.csr_array((np.ones(200), (np.arange(200) % 40, rng.choice(width, 200))), (40, width))
    model = SVC(kernel=kernel).fit(X, y)
    expected, stored = model.decision_function(X), pickle.dumps(model)
    assert len(stored) < 200_000
    for twin in (pickle.loads(stored), copy.copy(model)):
        assert_array_equal(twin.decision_function(X), expected)
        assert_array_equal(twin.solution_[0].w, model.solution_[0].w)
        assert_allclose(twin.set_params(warm_start=True).fit(X, y).decision_function(X), expected)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_without_the_data_a_pickle_holds_no_row_but_the_support(kind, kernel):
    X, y = problem(kind, rows=200)
    model = kind(kernel=kernel, keep_data=False).fit(X, y)
    stored = pickle.dumps(model)
    assert [i for i, row in enumerate(X) if row.tobytes() in stored] == sorted(model.support_)
    assert len(stored) < 1.5 * len(
        pickle.dumps(getattr(svm, kind.__name__)(kernel=kernel).fit(X, y))
    )
    assert_array_equal(values(pickle.loads(stored), X), values(kind(kernel=kernel).fit(X, y), X))
    assert not hasattr(model, "solution_")
    with pytest.raises(svmqp.InputError, match="keep_data=True"):
        svmqp.models.Model.from_estimator(model)


@pytest.mark.parametrize("kind", [SVC, NuSVC])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
@pytest.mark.parametrize("seed", range(3))
def test_a_point_on_the_boundary_goes_to_the_earlier_class(kind, kernel, container, seed):
    rng = np.random.default_rng(seed)
    half = rng.normal(size=(15, 2)) + np.array([2, 0])
    X, y = np.vstack([half, half[:, ::-1]]), np.repeat(["a", "b"], 15)
    mirror = np.repeat(rng.normal(size=(20, 1)), 2, axis=1)
    model = kind(kernel=kernel).fit(container(X), y)
    assert not model.decision_function(mirror).any()
    assert set(model.predict(mirror)) == {"a"}


@pytest.mark.parametrize("multiclass", ["ovo", "ovr"])
@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_a_point_equally_near_every_class_goes_to_the_first(multiclass, container):
    model = SVC(kernel="linear", multiclass=multiclass).fit(container(0.7 * np.eye(5)), range(5))
    assert not model.predict(np.outer(np.linspace(0.1, 3, 20), np.ones(5))).any()


def test_a_tiny_cost_is_not_taken_for_a_boundary():
    X, y = clusters(2)
    model = SVC(C=1e-12, kernel="linear").fit(X, y)
    assert_array_equal(model.predict(X), SVC(C=1e-6, kernel="linear").fit(X, y).predict(X))


def test_weights_that_sum_to_one_give_useful_probabilities():
    X, y = np.r_[np.linspace(-3, -2, 10), np.linspace(2, 3, 10)][:, None], np.repeat([0, 1], 10)
    shared = SVC(C=20, probability=True).fit(X, y, np.full(20, 1 / 20))
    assert_allclose(shared.predict_proba(X), SVC(probability=True).fit(X, y).predict_proba(X), 1e-5)
    assert shared.predict_proba(X)[y == 1, 1].min() > 0.85


def test_probabilities_asked_for_after_the_fit_are_not_fitted():
    X, y = clusters()
    with pytest.raises(NotFittedError, match="probability=False") as caught:
        SVC().fit(X, y).set_params(probability=True).predict_proba(X)
    assert isinstance(caught.value, svmqp.InputError)


def test_outliers_that_hold_up_the_boundary_get_a_notice_whose_remedies_work():
    X = np.random.default_rng(0).normal(size=(500, 20))
    X[:10] *= 5
    with pytest.warns(svmqp.Notice, match="0.0% .* are outliers.*lower gamma or raise nu"):
        OneClassSVM(nu=0.02).fit(X)
    assert (OneClassSVM(nu=0.1).fit_predict(X)[:10] == -1).all()
    assert (OneClassSVM(nu=0.02, gamma=1e-4).fit_predict(X)[:10] == -1).sum() >= 5


def test_a_negative_weight_is_an_error():
    with pytest.raises(svmqp.InputError, match=r"sample_weight\[1\] is -1"):
        SVC().fit(np.eye(3), [0, 1, 1], [1, -1, 1])


@pytest.mark.parametrize("keep_data", [True, False])
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
def test_a_model_does_not_depend_on_the_callers_array_after_the_fit(kernel, keep_data):
    X, y = np.random.default_rng(0).normal(size=(40, 30)), np.arange(40) % 2
    new = X.copy()
    model = SVC(kernel=kernel, C=1e-3, keep_data=keep_data).fit(X, y)
    before = model.decision_function(new)
    X[:] = 0
    np.testing.assert_array_equal(model.decision_function(new), before)
    np.testing.assert_array_equal(model.support_vectors_, new[model.support_])


def test_a_fit_that_keeps_no_data_makes_no_copy_of_it():
    def peak(keep_data):
        tracemalloc.start()
        SVC(kernel="linear", keep_data=keep_data).fit(X, X[:, 0] > 0)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    X = np.random.default_rng(0).normal(size=(10_000, 50))
    SVC(kernel="linear").fit(X, X[:, 0] > 0)  # which loads the compiled code
    assert peak(False) < peak(True) - 0.9 * X.nbytes
