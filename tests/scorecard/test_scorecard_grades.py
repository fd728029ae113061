"""What a scorecard measures."""

import math
from dataclasses import dataclass
from functools import partial

import cvxpy as cp
import numpy as np
import pytest
from matplotlib.figure import Figure
from support import backend_params
from sweep_fakes import Hinge, blobs

import svmqp
from svmqp import formulations as fm
from svmqp import scorecard
from svmqp.backends import Answer, Backend
from svmqp.backends.cvxpy.backend import says_optimal
from svmqp.plots.accuracy import accuracy

run = partial(scorecard.run, isolate=False)

#: At C = 1, w = 1 and b = 0, so that the objective is 1/2, m = 3 and a = 1/2.
LINE = svmqp.Dataset([-1, 1, 3], [-1, 1, 1])


@dataclass(frozen=True)
class Stretches(Backend):
    """Gives the optimum of LINE with w too long by the tolerance, and says what it is told to."""

    says: str = "solved"

    def answers(self, task):
        w = task.band.unit * np.array([1 + task.tol])
        yield Answer(dual_coef=task.band.unit * np.array([-0.5, 0.5, 0]), w=w, status=self.says)


class Silent(Backend):
    def answers(self, task):
        yield Answer(status="gave up", outcome="failed")


@pytest.mark.parametrize("epsilon", [None, 0.9])
def test_errors_are_the_true_ones(epsilon):
    classifier = fm.Classification(1)
    formulation = classifier if epsilon is None else classifier.as_regression(epsilon)
    row = run(LINE, formulation, backends=Stretches(), tols=0.1).to_frame().iloc[0]
    assert row.w_error == pytest.approx(0.1)
    assert row.objective_error == pytest.approx(1.1**2 - 1)
    m = 3 * 1.1 + 0.1  # b is free up to 0.1
    assert row.a_error == pytest.approx((m - 1) / (m + 1) - 0.5)


@pytest.mark.parametrize(
    ("backend", "results", "loosest"),
    [
        (Stretches("solved"), ["wrong", "solved", "solved"], 1e-4),
        (Stretches("solved inaccurate"), ["failed", "solved", "solved"], 1e-4),
        (Silent(), ["failed"] * 3, None),
    ],
)
def test_a_wrong_claim_is_told_from_an_honest_failure(backend, results, loosest):
    card = run(LINE, fm.Classification(), backends=backend, tols=[1e-6, 1e-2, 1e-4])
    assert list(card.to_frame().result) == results
    assert card.loosest() == {backend.name: loosest}
    accuracy(card, "a", Figure().subplots()).figure.canvas.draw()


def test_the_loosest_setting_follows_the_accuracy():
    card = run(LINE, fm.Classification(), backends=Stretches(), tols=[1e-2, 1e-4], accuracy=0.05)
    assert card.loosest("data") == {"Stretches": 1e-2}
    with pytest.raises(svmqp.InputError, match="choose from data"):
        card.loosest("degenerate")


def test_every_solvers_claim_is_recognised(svm_backend):
    solution = svmqp.solve(fm.Classification(), LINE, backend=svm_backend, tol=1e-4)
    assert says_optimal(solution.backend_status)


def test_the_suites_references_are_far_better_than_what_they_judge():
    card = run(suite="full", backends=Silent(), tols=1)
    for reference in card.to_dict()["references"]:
        assert reference["gap"] < 1e-12, reference
        assert reference["w_bound"] < card.accuracy / 10, reference
    frame = card.to_frame()
    assert len(frame) == len(scorecard.cases("full")) * len(fm.LABELS)
    assert set(frame.group) == {case.group for case in scorecard.cases("quick")}


def test_as_written_r_goes_wrong_near_one_and_its_scaled_form_does_not():
    frame = run(backends="clarabel", tols=1e-6).to_frame().set_index(["problem", "formulation"])
    assert frame.result["epsilon-0.9999", "R"] == "wrong"
    assert frame.result["epsilon-0.9999", "R''"] == "solved"


def test_a_users_own_formulations_are_scored_where_they_can_run():
    card = run(blobs(), [Hinge(1), Hinge(2)], backends=["osqp", Silent()], tols=1e-8)
    frame = card.to_frame()
    assert list(frame.formulation) == ["Hinge(C=1)", "Hinge(C=2)"]
    assert list(frame.result) == ["solved", "solved"]
    assert card.unsupported == 2


def test_any_two_labels_are_classes_and_real_targets_have_no_a():
    named = svmqp.Dataset([-1, 1, 3], ["no", "yes", "yes"])
    assert set(run(named, backends="native").to_frame().result) == {"solved"}
    with pytest.warns(svmqp.Notice, match="as a regression"):
        frame = run(svmqp.Dataset([0, 1, 2], [0, 2, 3]), backends="native").to_frame()
    assert set(frame.formulation) == {"R", "RD"}
    assert frame.a_error.isna().all()


def test_a_problem_with_no_good_reference_is_not_scored():
    hard = fm.Classification(math.inf)
    with pytest.warns(svmqp.Notice, match="C on mixed cannot be scored.*not separable"):
        card = run({"line": LINE, "mixed": blobs()}, hard, backends="native")
    assert set(card.to_frame().problem) == {"line"}
    with pytest.raises(svmqp.InputError, match="too large to judge an accuracy of 1e-20"):
        run(blobs(), backends="native", accuracy=1e-20)
    with pytest.warns(svmqp.Notice, match="prove w less closely"):
        run(blobs(), backends="native", accuracy=1e-9)


def test_the_plot_shows_what_was_measured():
    card = run(LINE, fm.Classification(), backends=[Stretches(), Silent()], tols=[1e-2, 1e-4])
    ax = Figure().subplots()
    assert accuracy(card, ax=ax) is ax
    (line,) = (line for line in ax.lines if line.get_label() == "Stretches")
    assert line.get_ydata() == pytest.approx([1e-2, 1e-4])
    assert [text.get_text() for text in ax.texts] == ["1", "1"]
    with pytest.raises(svmqp.InputError, match="choose from objective, w, a"):
        accuracy(card, "b")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"suite": "long"}, "choose from quick, full"),
        ({"C": 2}, "built-in problems have their own C"),
        ({"backends": "auto"}, "choose from osqp"),
        ({"backends": [Silent(), Silent()]}, "two backends are called Silent"),
        ({"formulations": [Hinge(1), Hinge(1)]}, "give each once"),
        ({"data": LINE, "slack": "squared", "backends": "libsvm"}, "nothing to score"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(svmqp.InputError, match=message):
        run(**arguments)


class SparseHinge(svmqp.Formulation):
    def build(self, data):
        w, b = cp.Variable(data.features.shape[1], name="w"), cp.Variable(name="b")
        loss = cp.sum(cp.pos(1 - cp.multiply(data.signs, data.features @ w + b)))
        return svmqp.Program(cp.Minimize(cp.norm1(w) + loss))


@pytest.mark.parametrize("backend", backend_params("highs"))
def test_another_optimal_w_is_not_wrong(backend):
    repeated = svmqp.Dataset(
        np.repeat([[-2.0], [-1.0], [0.5], [1.0], [3.0]], 2, 1), [0, 0, 1, 1, 1]
    )
    frame = run(repeated, SparseHinge(), backends=[backend, "clarabel"], tols=1e-9).to_frame()
    assert frame.w_error.max() > 0.1
    assert frame.result.tolist() == ["solved", "solved"]
