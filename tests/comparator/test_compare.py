import dataclasses
import math

import numpy as np
import pytest
from support import backend_params, blobs, exact_problem, line

import svmqp
from svmqp import formulations as fm

SVC = fm.Classification(C=5)


def pair(data, epsilon, classifier=SVC, **settings):
    regressor = classifier.as_regression(epsilon)
    return svmqp.solve(classifier, data, **settings), svmqp.solve(regressor, data, **settings)


@pytest.mark.parametrize("kernel", [None, svmqp.RBF(0.3)])
@pytest.mark.parametrize(
    "classifier", [SVC, fm.Classification(5, "squared"), fm.Classification(math.inf)]
)
def test_the_theorem_holds_above_a_and_fails_well_below(classifier, kernel):
    data = blobs(apart=6, kernel=kernel)
    a = svmqp.threshold(svmqp.solve(classifier, data)).a
    for epsilon, verdict in ((a, "holds"), (0.999999, "holds"), (a / 2, "fails")):
        first, second = pair(data, epsilon, classifier)
        assert svmqp.compare(first, second).verdict == verdict
        assert svmqp.compare(second, first).verdict == verdict


def test_every_quantity_has_a_row():
    result = svmqp.compare(*pair(blobs(), 0.9))
    names = ["w", "decision values", "b", "slacks", "multipliers", "objective", "positions"]
    assert result.to_frame()["quantity"].tolist() == names
    assert result.error < 1e-12


def scaled(values, name):
    return {**values, name: values[name] * 1.01}


@pytest.mark.parametrize(
    ("quantity", "change"),
    [
        ("w", lambda s: {"w": s.w * 1.01}),
        ("b", lambda s: {"b": s.b + 0.01}),
        ("b", lambda s: {"b": s.b + 0.01, "b_interval": (s.b + 0.01,) * 2}),
        ("objective", lambda s: {"objective": s.objective * 1.001}),
        ("slacks", lambda s: {"variables": scaled(s.variables, "xi")}),
        (
            "multipliers",
            lambda s: {"multipliers": scaled(s.multipliers, next(iter(s.multipliers)))},
        ),
        ("multipliers", lambda s: {"dual_coef": s.dual_coef[::-1]}),
    ],
)
@pytest.mark.parametrize("side", [0, 1])
def test_a_corrupted_solution_fails(quantity, change, side):
    solutions = list(pair(blobs(), 0.9))
    solutions[side] = dataclasses.replace(solutions[side], **change(solutions[side]))
    result = svmqp.compare(*solutions)
    assert result.verdict == "fails"
    failing = {row.quantity for row in result.rows if row.verdict == "fails"}
    # Multipliers are judged by their value, against the objective.
    assert (
        {quantity} <= failing <= {quantity, "multipliers" if quantity == "objective" else quantity}
    )


class ForgetsToRescale(fm.ScaledRegression):
    """(R″) with the cost C where it needs C/(1 − ε)."""

    def build(self, data):
        return fm.ScaledRegression(self.C * (1 - self.epsilon), self.epsilon).build(data)


@pytest.mark.parametrize("kernel", [None, svmqp.RBF(0.3)])
def test_a_wrong_builder_fails(kernel):
    data = blobs(kernel=kernel)
    wrong = svmqp.solve(ForgetsToRescale(C=0.5, epsilon=0.9), data)
    assert (wrong.status, wrong.backend) == ("optimal", "native")
    assert svmqp.compare(svmqp.solve(SVC, data), wrong).verdict == "fails"


@pytest.mark.parametrize("backend", backend_params("osqp", "ecos", "clarabel", "scs", "libsvm"))
@pytest.mark.parametrize("seed", range(3))
def test_solver_noise_never_fails(backend, seed):
    data = blobs(seed=seed, kernel=svmqp.RBF(0.3) if seed == 2 else None)
    classifier = svmqp.solve(SVC, data)
    limit = "max_iters" if backend in {"ecos", "scs"} else "max_iter"
    verdicts = set()
    for epsilon in (0.9, 0.9999, 0.999999):
        for formulation in (SVC.as_regression(epsilon), SVC.as_regression(epsilon).dual()):
            for settings in ({"tol": 1e-2}, {"options": {}}, {"options": {limit: 4}}):
                noisy = svmqp.solve(formulation, data, backend=backend, **settings)
                result = svmqp.compare(classifier, noisy)
                verdicts.add(result.verdict)
                assert result.verdict == "holds" or "use " in result.reason
    assert "inconclusive" in verdicts
    assert "fails" not in verdicts


@pytest.mark.parametrize("tol", [1e-8, 10])
def test_two_wrong_answers_that_agree_do_not_hold(tol):
    wrong = svmqp.solve(SVC, blobs(), backend="clarabel", tol=tol, options={"max_iter": 3})
    assert svmqp.compare(wrong, wrong).verdict == "inconclusive"


@pytest.mark.parametrize(("epsilon", "verdict"), [(0.19, "fails"), (0.2, "holds"), (0.3, "holds")])
def test_from_a_min_overlapping_intercepts_hold(epsilon, verdict):
    classifier, data = exact_problem("two_thresholds")
    assert svmqp.compare(*pair(data, epsilon, classifier)).verdict == verdict


def test_multipliers_that_differ_but_are_both_optimal_hold():
    data = svmqp.Dataset([[x, z] for x in (-1, 1) for z in (0, 1, 2)], [-1] * 3 + [1] * 3)
    first = svmqp.solve(SVC, data)
    second = svmqp.solve(SVC.as_regression(0.5).dual(), data, backend="libsvm")
    assert np.abs(first.dual_coef - second.dual_coef / 0.5).max() > 0.01
    assert svmqp.compare(first, second).verdict == "holds"


def test_regressors_at_two_widths_and_on_real_targets():
    _, near = pair(blobs(), 0.9)
    assert svmqp.compare(near, pair(blobs(), 0.99)[1]).verdict == "holds"
    data, R = svmqp.Dataset(blobs().X, np.arange(30.0)), fm.Regression(2, 1.5)
    dual = svmqp.solve(R.dual(), data, backend="clarabel")
    assert svmqp.compare(svmqp.solve(R, data), dual).verdict == "holds"


def test_each_point_has_its_place():
    result = svmqp.compare(*pair(svmqp.load("paper-nonseparable"), 0.5))
    assert result.places[0].tolist() == ["outside", "on", *["inside"] * 6, "on"]
    assert result.places[1].tolist() == ["inside", "on", *["outside"] * 6, "on"]


def test_a_loose_solution_leaves_places_undecided():
    first, second = pair(svmqp.load("paper-nonseparable"), 0.5, backend="clarabel", tol=1e-1)
    assert svmqp.compare(first, second).places[0][1] == "undecided"


def test_a_cost_worked_out_by_hand_matches():
    first = svmqp.solve(SVC, blobs())
    assert (
        svmqp.compare(first, svmqp.solve(fm.Regression(5e-6, 0.999999), blobs())).verdict == "holds"
    )


ZERO_ONE = svmqp.Dataset(blobs().X, blobs().y > 0)


@pytest.mark.parametrize(
    ("formulation", "data", "message"),
    [
        (fm.Regression(5, 0.9), blobs(), r"Classification\(C=50.*as_regression"),
        (fm.Regression(5, 0.9, "squared"), blobs(), "slack='squared'"),
        (fm.Regression(5, 1), blobs(), "from 1 on w = 0"),
        (fm.Regression(0.5, 0.9), ZERO_ONE, r"data\.signed\(\)"),
        (SVC, blobs(seed=1), "different points"),
        (SVC, blobs(kernel=svmqp.RBF()), "different kernels"),
        (SVC, blobs(sample_weight=np.full(30, 2)), "different weights"),
        (SVC, svmqp.Dataset(blobs().X, -blobs().y), "different labels"),
    ],
)
def test_where_there_is_no_map_it_says_why(formulation, data, message):
    with pytest.raises(svmqp.InputError, match=message):
        svmqp.compare(svmqp.solve(SVC, blobs()), svmqp.solve(formulation, data))


def test_a_classifier_on_any_labels_meets_a_regressor_on_their_signs():
    regressor = svmqp.solve(SVC.as_regression(0.9), ZERO_ONE.signed())
    assert svmqp.compare(svmqp.solve(SVC, ZERO_ONE), regressor).verdict == "holds"


def test_a_row_of_weight_zero_does_not_set_the_threshold():
    data = line([-1, 1, 2, 50], "-+++", sample_weight=[1, 1, 1, 0])
    assert svmqp.threshold(svmqp.solve(SVC, data)).a == pytest.approx(1 / 3)


def test_threshold_refuses_a_regressor_and_warns_of_a_poor_solution():
    classifier, regressor = pair(blobs(), 0.9)
    with pytest.raises(svmqp.InputError, match="R is not a built-in classifier"):
        svmqp.threshold(regressor)
    poor = svmqp.solve(SVC, blobs(), backend="clarabel", options={"max_iter": 4})
    with pytest.warns(svmqp.Notice, match="a may be off by"):
        found = svmqp.threshold(poor)
    assert abs(found.a - svmqp.threshold(classifier).a) <= found.a_error
