"""Inputs on which solvers, LIBSVM or scikit-learn go wrong or mislead."""

import numpy as np
import pytest
from support import TOLERANCE, TRAPS, backend_params, trap_problem

import svmqp

SOLVABLE = [name for name, case in TRAPS.items() if "error" not in case["expected"]]


def assert_right(solution, expected, tolerance):
    f = np.array(expected["decision_train"])
    assert solution.objective == pytest.approx(
        expected["objective"], rel=tolerance, abs=1e-300
    ) or (expected["objective"] == 0 and abs(solution.objective) <= 1e-8)
    np.testing.assert_allclose(
        solution.decision_function(solution.data.X), f, rtol=0, atol=tolerance * np.abs(f).max()
    )


@pytest.mark.parametrize("name", SOLVABLE)
def test_auto_is_right(name):
    formulation, data = trap_problem(name)
    solution, expected = svmqp.solve(formulation, data), TRAPS[name]["expected"]
    assert solution.status == "optimal"
    assert_right(solution, expected, 1e-10)
    for key in ("w", "b", "b_interval"):
        if key in expected:
            np.testing.assert_allclose(getattr(solution, key), expected[key], rtol=1e-9, atol=1e-9)
    if "dual_coef" in expected and name != "hard-margin-false-infeasible":  # not unique there
        np.testing.assert_allclose(solution.dual_coef, expected["dual_coef"], rtol=1e-7)
        assert len(solution.support) == expected["n_support"]
    if "gamma" in expected:
        assert data.kernel.gamma == pytest.approx(expected["gamma"], rel=1e-14)


@pytest.mark.parametrize("dual", [False, True], ids=["primal", "dual"])
@pytest.mark.parametrize("backend", backend_params())
@pytest.mark.parametrize("name", SOLVABLE)
def test_no_backend_is_optimal_and_wrong(name, backend, dual):
    formulation, data = trap_problem(name)
    formulation = formulation.dual() if dual else formulation
    if backend == "libsvm" and np.inf == formulation.C:
        with pytest.raises(svmqp.InputError, match="no hard margin"):
            svmqp.solve(formulation, data, backend=backend)
        return
    solution = svmqp.solve(formulation, data, backend=backend)
    if solution.status == "optimal":
        assert_right(solution, TRAPS[name]["expected"], max(TOLERANCE[backend], 1e-10))
    else:
        assert solution.status in {"inaccurate", "limit", "failed"}
        assert backend in solution.reason


def test_an_indefinite_kernel_is_refused_by_name():
    with pytest.raises(svmqp.InputError, match=r"indefinite.*least eigenvalue is -4\.72015"):
        trap_problem("indefinite-kernel")


@pytest.mark.parametrize("backend", backend_params("native", "osqp", "ecos", "clarabel", "highs"))
def test_overlapping_classes_come_with_their_common_point(backend):
    formulation, data = trap_problem("hard-margin-nonseparable")
    expected = TRAPS["hard-margin-nonseparable"]["expected"]
    primal = svmqp.solve(formulation, data, backend=backend)
    assert (primal.status, primal.backend) == ("infeasible", backend)
    assert "not separable" in primal.reason
    np.testing.assert_allclose(np.abs(primal.witness), expected["hull_weights"])
    np.testing.assert_allclose(primal.witness.clip(min=0) @ data.X, expected["common_point"])
    assert svmqp.solve(formulation.dual(), data, backend=backend).status == "unbounded"
    with pytest.raises(svmqp.InputError, match="not separable"):
        svmqp.threshold(primal)


def test_a_start_at_the_optimum_needs_no_work():
    formulation, data = trap_problem("warm-start-ignored")
    cold = svmqp.solve(formulation, data)
    warm = svmqp.solve(formulation, data, start=cold)
    assert (warm.status, warm.iterations) == ("optimal", 0)
    assert cold.iterations > 5
    with pytest.warns(svmqp.Notice, match="start is ignored"):
        svmqp.solve(formulation, data, backend="clarabel", start=cold)
