"""One suite that every backend passes."""

import dataclasses
import math
import pickle

import numpy as np
import pytest
from scipy import sparse
from support import backend_params, blobs

import svmqp
from svmqp import formulations as fm

pytestmark = pytest.mark.parametrize("backend", backend_params())

WEIGHTS = np.resize([1.0, 2.0, 0.0, 0.5, 1.0], 30)
#: An option that stops each backend long before it is done.
ONE_STEP = {"ecos": "max_iters", "scs": "max_iters", "highs": "qp_iteration_limit"}
#: Loose enough for every solver, and LIBSVM's single-precision kernel, on well-scaled data.
TOL = 1e-6


def assert_matches_native(formulation, data, backend):
    solution = svmqp.solve(formulation, data, backend=backend, tol=TOL)
    reference = svmqp.solve(formulation, data, tol=1e-13)
    assert (solution.status, reference.status) == ("optimal", "optimal"), solution.reason
    assert solution.backend == backend
    assert solution.objective == pytest.approx(reference.objective, rel=TOL)
    reach = (solution.w_error + reference.w_error) * math.sqrt(data.space.diagonal.max())
    difference = solution.decision_function(data.X) - reference.decision_function(data.X)
    assert np.abs(difference).max() <= min(2 * reach, 1e-3)
    assert set(reference.support) <= set(solution.support)
    assert solution.variables.keys() == reference.variables.keys()
    assert solution.multipliers.keys() == reference.multipliers.keys()
    assert not solution.dual_coef[data.sample_weight == 0].any()


@pytest.mark.parametrize("slack", ["linear", "squared"])
@pytest.mark.parametrize("label", fm.LABELS)
def test_every_formulation(backend, label, slack):
    formulation = fm.get(label, C=0.8, epsilon=0.2, slack=slack)
    data = blobs(sample_weight=WEIGHTS)
    if backend == "libsvm" and slack == "squared":
        with pytest.raises(svmqp.InputError, match="no squared slack; use the native backend"):
            svmqp.solve(formulation, data, backend=backend)
    else:
        assert_matches_native(formulation, data, backend)


def laplacian(A, B):
    return np.exp(-np.abs(A[:, None] - B).sum(axis=2) / 3)


@pytest.mark.parametrize("label", ["C", "RD"])
@pytest.mark.parametrize("kind", ["rbf", "polynomial", "wide", "callable", "rank-3", "sparse"])
def test_every_kind_of_data(backend, label, kind):
    X, y = blobs().X, blobs().y
    X, kernel = {
        "rbf": (X, svmqp.RBF(0.5)),
        "polynomial": (X, svmqp.Polynomial(2, 0.5, 1)),
        "wide": (blobs(width=8).X, svmqp.Polynomial(2, 0.1, 1)),
        "callable": (X, laplacian),
        "rank-3": (X @ X.T, svmqp.Precomputed()),
        "sparse": (sparse.coo_matrix(X * (np.abs(X) > 0.7)), None),
    }[kind]
    assert_matches_native(
        fm.get(label, C=1, epsilon=0.3), svmqp.Dataset(X, y, kernel, WEIGHTS), backend
    )


def test_real_targets(backend):
    X = blobs().X
    data = svmqp.Dataset(X, X @ [1, -2, 0.5] + np.sin(np.arange(30)) + 7)
    assert_matches_native(fm.Regression(C=2, epsilon=0.4), data, backend)


def test_hard_margin(backend):
    formulation, data = fm.Classification(C=math.inf), blobs(apart=8)
    if backend == "libsvm":
        with pytest.raises(svmqp.InputError, match="no hard margin"):
            svmqp.solve(formulation, data, backend=backend)
        return
    assert_matches_native(formulation, data, backend)
    solution = svmqp.solve(formulation, data, backend=backend)
    assert (data.y * solution.decision_function(data.X)).min() >= 1 - 1e-15


def test_a_stopped_solver_is_never_optimal(backend):
    data, options = blobs(), {ONE_STEP.get(backend, "max_iter"): 1}
    solution = svmqp.solve(fm.Classification(), data, backend=backend, options=options)
    reference = svmqp.solve(fm.Classification(), data)
    assert solution.status == "limit"
    assert solution.gap > 1e-3
    assert np.linalg.norm(solution.w - reference.w) <= solution.w_error
    assert svmqp.solve(fm.Classification(), data, backend=backend, tol=TOL).status == "optimal"


def test_a_time_limit_that_has_passed_ends_the_solve(backend):
    data = blobs(rows=400, width=12, apart=0.5)
    solution = svmqp.solve(fm.Classification(C=1e4), data, backend=backend, time_limit=1e-9)
    assert solution.status == "limit"
    assert "time" in solution.reason


def test_an_unknown_option_is_an_error(backend):
    with pytest.raises(svmqp.InputError, match="no_such_option"):
        svmqp.solve(fm.Classification(), blobs(), backend=backend, options={"no_such_option": 1})


def test_nothing_is_printed(backend, capfd):
    for formulation in (fm.Classification(), fm.Regression(epsilon=2), fm.get("RD''")):
        svmqp.solve(formulation, blobs(), backend=backend)
    assert capfd.readouterr() == ("", "")


def test_a_solution_is_immutable_and_survives_pickling(backend):
    original = svmqp.solve(fm.Classification(), blobs(kernel=svmqp.RBF()), backend=backend)
    copy = pickle.loads(pickle.dumps(original))
    for solution in (original, copy):
        with pytest.raises(dataclasses.FrozenInstanceError):
            solution.objective = 0
        with pytest.raises(TypeError):
            solution.variables["b"] = 0
        for array in (solution.dual_coef, solution.variables["xi"], solution.multipliers["alpha"]):
            with pytest.raises(ValueError, match="read-only"):
                array[0] = 1
    X = original.data.X
    np.testing.assert_array_equal(copy.decision_function(X), original.decision_function(X))
    assert original.timings.keys() == {"build", "solve", "check"}
