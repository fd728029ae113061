"""A user's backend, written on `task.band` as the first release documented it, keeps working."""

import math

import cvxpy as cp
import numpy as np
import pytest

import svmqp
from svmqp import formulations as fm
from svmqp.backends import Answer, Backend

X = [[0, 1], [1, 0], [2, 2], [4, 3], [6, 2], [7, 5]]
SIGNS = np.array([-1, -1, -1, 1, 1, 1])
WEIGHTS = np.array([1, 2, 0, 1, 0.5, 1])
DATA = svmqp.Dataset(X, SIGNS, sample_weight=WEIGHTS)
INF = math.inf


class OnTheBand(Backend):
    """min ½‖w‖² + Σ cost·(distance of f from [lo, hi])^power, with u from the multipliers."""

    def answers(self, task):
        self.band = band = task.band
        Phi = task.data.features
        w, b = cp.Variable(Phi.shape[1]), cp.Variable()
        objective, sides = cp.sum_squares(w) / 2, []
        for sign, edge in ((1, band.lo), (-1, band.hi)):
            rows = np.flatnonzero(np.isfinite(edge))
            slack = 0
            if not band.hard:
                slack = cp.Variable(len(rows), nonneg=True)
                objective += band.cost[rows] @ slack**band.power
            sides.append((sign, rows, sign * (Phi[rows] @ w + b - edge[rows]) + slack >= 0))
        problem = cp.Problem(cp.Minimize(objective), [rule for _, _, rule in sides])
        problem.solve(cp.CLARABEL)
        u = np.zeros(len(task.data))
        for sign, rows, rule in sides:
            u[rows] += sign * rule.dual_value
        yield Answer(dual_coef=u, w=w.value)


@pytest.mark.parametrize(("C", "slack"), [(0.1, "linear"), (0.1, "squared"), (INF, "linear")])
@pytest.mark.parametrize("label", fm.LABELS)
def test_it_solves_each_of_the_papers_formulations(label, C, slack):
    formulation = fm.get(label, C=C, epsilon=0.75, slack=slack)
    mine = svmqp.solve(formulation, DATA, backend=OnTheBand(), tol=1e-6)
    assert (mine.status, mine.backend) == ("optimal", "OnTheBand")
    assert mine.objective == pytest.approx(svmqp.solve(formulation, DATA).objective, rel=1e-6)


CLASSIFIER_EDGES = [-INF, -INF, -INF, 1, 1, 1], [-1, -1, INF, INF, INF, INF]
TUBE_EDGES = [-1.25, -1.25, -INF, 0.75, 0.75, 0.75], [-0.75, -0.75, INF, 1.25, 1.25, 1.25]


@pytest.mark.parametrize(
    ("formulation", "edges", "C", "power"),
    [
        (fm.Classification(3), CLASSIFIER_EDGES, 3, 1),
        (fm.Classification(3, "squared").dual(), CLASSIFIER_EDGES, 3, 2),
        (fm.Classification(3, 1.5), CLASSIFIER_EDGES, 3, 1.5),
        (fm.Classification(INF), CLASSIFIER_EDGES, INF, 1),
        (fm.Regression(3, 0.25), TUBE_EDGES, 3, 1),
    ],
    ids=["linear", "squared dual", "power", "hard", "tube"],
)
def test_the_band_holds_the_same_numbers(formulation, edges, C, power):
    backend = OnTheBand()
    svmqp.solve(formulation, DATA, backend=backend, tol=1e-4)
    band = backend.band
    assert (band.lo.tolist(), band.hi.tolist()) == edges
    assert (band.C, band.power, band.hard) == (C, power, math.isinf(C))
    assert band.weight.tolist() == WEIGHTS.tolist()
    assert band.cost.tolist() == [C * weight if weight else 0 for weight in WEIGHTS]


def test_it_is_not_asked_to_solve_a_problem_that_has_no_band():
    class Conic(svmqp.Formulation):
        def build(self, data):
            w = cp.Variable(2, name="w")
            return svmqp.Program(cp.Minimize(cp.norm(data.features @ w - data.y)))

    with pytest.raises(svmqp.InputError, match="OnTheBand cannot solve"):
        svmqp.solve(Conic(), DATA, backend=OnTheBand())
