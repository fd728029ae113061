import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import pairwise
from support import blobs

import svmqp
from svmqp import formulations as fm
from svmqp.core import limits
from svmqp.core.dataset import without_weights

X4 = [[0.0], [1.0], [3.0], [4.0]]


@pytest.mark.parametrize(
    "y",
    [
        [0, 0, 1, 1],
        [False, False, True, True],
        ["no", "no", "yes", "yes"],
        ["-1", "-1", "+1", "+1"],
        ["9", "9", "10", "10"],
        [[2], [2], [7], [7]],
        pd.Series(["a", "a", "b", "b"], dtype="category"),
        pd.DataFrame({"y": pd.array([3, 3, 4, 4], dtype="Int64")}),
    ],
)
def test_the_later_label_is_positive(y):
    solution = svmqp.solve(fm.Classification(), svmqp.Dataset(X4, y))
    assert (solution.w[0], solution.b) == pytest.approx((1, -2))


def test_regression_takes_y_as_given():
    data, formulation = svmqp.Dataset(X4, [0, 0, 10, 10]), fm.Regression(C=100, epsilon=0)
    assert svmqp.solve(formulation, data).decision_function([[2]]) == pytest.approx(5)
    assert svmqp.solve(formulation, data.signed()).decision_function([[2]]) == pytest.approx(0)
    assert data.signed().class_names == ("0", "10")


def test_the_callers_arrays_are_neither_kept_nor_changed():
    X, y = np.array(X4), np.array([-1.0, -1, 1, 1])
    data = svmqp.Dataset(X, y)
    X[:], y[:] = 0, 0
    assert svmqp.solve(fm.Classification(), data).objective == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("kernel", "reference"),
    [
        (svmqp.Linear(), pairwise.linear_kernel),
        (svmqp.RBF(0.05), lambda A, B: pairwise.rbf_kernel(A, B, gamma=0.05)),
        (svmqp.Polynomial(2, 0.1, 1), lambda A, B: pairwise.polynomial_kernel(A, B, 2, 0.1, 1)),
        (svmqp.Polynomial(3, 0.1, 0), lambda A, B: pairwise.polynomial_kernel(A, B, 3, 0.1, 0)),
        (svmqp.Polynomial(9, 0.02, 1), lambda A, B: pairwise.polynomial_kernel(A, B, 9, 0.02, 1)),
    ],
)
@pytest.mark.parametrize("width", [3, 20])
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_matrix])
def test_a_kernel_is_the_same_however_it_is_given(kernel, reference, width, store):
    X, new, y = blobs(width=width).X, blobs(width=width, seed=1).X, blobs().y
    X = np.where(np.abs(X) > 0.8, X, 0) + 2 * (np.arange(width) == 1)
    K = reference(X, X)
    forms = [
        (svmqp.Dataset(store(X), y, kernel), store(new)),
        (svmqp.Dataset(store(X), y, kernel), new),
        (svmqp.Dataset(X, y, kernel), store(new)),
        (svmqp.Dataset(store(X), y, reference), new),
        (svmqp.Dataset(store(K), y, svmqp.Precomputed()), reference(new, X)),
    ]
    for data, points in forms:
        solution = svmqp.solve(fm.Classification(), data)
        expected = reference(new, X) @ solution.dual_coef + solution.b
        np.testing.assert_allclose(solution.decision_function(points), expected, atol=1e-9)
        Phi = data.features
        np.testing.assert_allclose(svmqp.Linear()(Phi, Phi), K, atol=1e-11 * K.max())
    values = [svmqp.solve(fm.Classification(), data).objective for data, _ in forms]
    np.testing.assert_allclose(values, values[0], rtol=1e-11)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_rbf_keeps_its_digits_for_close_points_far_from_the_mean(store):
    X = blobs(width=20).X * 0.1 + 1e6 * (np.arange(30) % 3 == 0)[:, None]
    expected = np.exp(-((X[:, None] - X) ** 2).sum(axis=2))
    np.testing.assert_allclose(svmqp.RBF(1.0)(store(X), store(X)), expected, atol=1e-14)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_gamma_scale_is_scikit_learns(store):
    X = blobs().X.clip(min=0)
    data = svmqp.Dataset(store(X), blobs().y, svmqp.RBF())
    assert data.kernel.gamma == pytest.approx(1 / (3 * X.var()))


def test_a_rank_deficient_kernel_is_factored_to_its_rank():
    X = blobs().X
    assert svmqp.Dataset(X @ X.T, blobs().y, svmqp.Precomputed()).features.shape == (30, 3)


def test_a_kernel_matrix_too_big_to_form_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_KERNEL_ROWS", 10)
    monkeypatch.setattr(limits, "MAX_CVXPY_KERNEL_ROWS", 10)
    with pytest.raises(svmqp.InputError, match=r"30 × 30 kernel matrix.*native"):
        svmqp.solve(fm.Classification(), blobs(kernel=svmqp.RBF()), backend="clarabel")


Y4 = [-1, -1, 1, 1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[0], [np.nan], [3], [4]], Y4), r"X\[1, 0\] is nan"),
        ((sparse.csr_array([[0, 1], [0, 0], [np.inf, 0], [1, 1]]), Y4), r"X\[2, 0\] is inf"),
        (([["a"], ["b"], ["c"], ["d"]], Y4), "X is not an array of real numbers"),
        (([[0], [1, 2], [3], [4]], Y4), "rows of equal length"),
        ((np.ones((4, 1)) * 1j, Y4), "complex"),
        ((np.ones((4, 1, 1)), Y4), r"X has shape \(4, 1, 1\)"),
        ((np.ones((0, 2)), []), "at least one row"),
        ((X4, [1, -1]), r"y has shape \(2,\) but X has 4 rows"),
        ((X4, [1, np.nan, 1, -1]), r"y\[1\] is nan"),
        ((X4, ["a", None, "b", "b"]), r"y\[1\] is None"),
        ((X4, [1, 1, 1, 1]), r"only one class \(1\)"),
        ((X4, [1, 2, 3, 3]), r"3 different values \(1, 2, 3\).*positive"),
        ((X4, Y4, None, [1, 1, 0, 0]), "only one class with a positive weight"),
        ((X4, Y4, None, [1, -2, 1, 1]), r"sample_weight\[1\] is -2"),
        ((X4, Y4, None, [0, 0, 0, 0]), "every sample_weight is 0"),
        ((X4, Y4, "rbf"), r"kernel is 'rbf'; give svmqp.Linear\(\)"),
        ((X4, Y4, svmqp.RBF), "kernel is <class"),
        ((X4, Y4, svmqp.Precomputed()), r"shape \(4, 1\); give the square"),
        ((np.triu(np.ones((4, 4))), Y4, svmqp.Precomputed()), r"not symmetric: K\[0, 1\]"),
        ((X4, Y4, lambda A, B: np.tanh(A @ B.T - 1)), "<lambda> is indefinite"),
        ((X4, Y4, lambda a, b: 1.0), r"returned shape \(\), not \(4, 4\)"),
        ((X4, Y4, svmqp.Polynomial(2, 1, -1)), "polynomial kernel.*is indefinite"),
        ((np.multiply(X4, 1e200), Y4), "overflows.*scale the features"),
        ((np.multiply(X4, 1e3), Y4, svmqp.Polynomial(200, 1)), "overflows"),
    ],
)
def test_bad_data_is_named(arguments, message):
    with pytest.raises(svmqp.InputError, match=message):
        svmqp.solve(fm.Classification(), svmqp.Dataset(*arguments))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: svmqp.RBF(0), "gamma is 0"),
        (lambda: svmqp.RBF("auto"), "gamma is 'auto'"),
        (lambda: svmqp.Polynomial(2.5), "degree is 2.5"),
        (lambda: svmqp.solve(fm.Regression(), svmqp.Dataset(X4, [*"aabb"])), r"data\.signed\(\)"),
        (
            lambda: svmqp.solve(fm.Classification, blobs()),
            "formulation is the class Classification",
        ),
        (lambda: svmqp.solve(fm.Classification(), (X4, Y4)), "data is tuple"),
        (lambda: svmqp.solve(fm.Classification(), blobs(), backend="x"), "backend is 'x'; choose"),
        (lambda: svmqp.solve(fm.Classification(), blobs(), tol=0), "tol is 0"),
        (lambda: svmqp.solve(fm.Classification(), blobs(), time_limit=-1), "time_limit is -1"),
        (lambda: svmqp.solve(fm.Classification(), blobs()).decision_function(X4), "has 1 columns"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(svmqp.InputError, match=message):
        call()


def test_a_kernel_computed_in_single_precision_is_mended_with_a_notice():
    X = np.random.default_rng(0).normal(size=(60, 3))
    y, single = X[:, 0] + X[:, 1] ** 2 > 1, X.astype(np.float32)
    with pytest.warns(svmqp.Notice, match="single precision.*added to its diagonal"):
        data = svmqp.Dataset(single @ single.T, y, svmqp.Precomputed())
    rough, exact = (
        svmqp.solve(svmqp.formulations.Classification(), d) for d in (data, svmqp.Dataset(X, y))
    )
    assert (rough.status, rough.objective) == ("optimal", pytest.approx(exact.objective, rel=1e-4))
    with pytest.raises(svmqp.InputError, match="indefinite"):
        svmqp.Dataset(
            single @ single.T - np.eye(60, dtype=np.float32) / 100, y, svmqp.Precomputed()
        )


def test_a_kernel_saved_as_short_decimals_is_mended_with_a_notice():
    x = np.linspace(0, 1, 50)
    K = np.exp(-(np.subtract.outer(x, x) ** 2))
    with pytest.warns(svmqp.Notice, match="short decimals"):
        svmqp.Dataset(K.round(6), x > 0.5, svmqp.Precomputed())
    with pytest.raises(svmqp.InputError, match="indefinite"):
        svmqp.Dataset(K - 1e-6 * np.eye(50), x > 0.5, svmqp.Precomputed())


def test_a_kernel_function_gets_arrays_that_it_may_write_to():
    def kernel(A, B):
        A *= 2
        return A @ B.T

    data = svmqp.Dataset([1, 2, 4], [0, 0, 1], kernel)
    assert (data.X.ravel().tolist(), data.space.diagonal.tolist()) == ([1, 2, 4], [2, 8, 32])


def test_without_a_copy_x_is_shared_checked_and_left_writable():
    X = np.arange(8.0).reshape(4, 2)
    data = svmqp.Dataset(X, [0, 0, 1, 1], copy=False)
    assert np.shares_memory(data.X, X)
    assert (X.flags.writeable, data.X.flags.writeable) == (True, False)
    assert not np.shares_memory(svmqp.Dataset(X, [0, 0, 1, 1]).X, X)
    with pytest.raises(svmqp.InputError, match=r"X\[0, 0\] is nan"):
        svmqp.Dataset(X * np.nan, [0, 0, 1, 1], copy=False)


def test_the_linear_kernel_centres_no_copy_of_x_until_one_is_needed():
    X = np.random.default_rng(0).normal(size=(2000, 200)) + 100
    tracemalloc.start()
    data = svmqp.Dataset(X, X[:, 0] > 100, copy=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2
    np.testing.assert_allclose(data.space.points, X - X.mean(axis=0), atol=1e-10)


@pytest.mark.parametrize(
    "twin", [svmqp.Dataset.signed, lambda data: data.with_weights(np.arange(4.0)), without_weights]
)
def test_twins_share_a_space_that_was_not_yet_built(twin):
    data = svmqp.Dataset(X4, Y4, sample_weight=[5, 1, 1, 1])
    assert twin(data).space is data.space
    assert data.space.origin == pytest.approx([1])


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_overflow_is_refused_at_once_and_is_measured_from_the_centre(store):
    for size in (1e75, 1e200):
        with pytest.raises(svmqp.InputError, match="overflows"):
            svmqp.Dataset(store(np.multiply(X4, size)), Y4)
    assert svmqp.Dataset(store(np.full((4, 1), 2.0**300)), Y4).space.diagonal.max() == 0
