"""Checks of the equivalences between two classifiers, and of those between the ν forms.

Each chooses parameters at which every part of its two problems is in use. It raises `InputError`
if the data or the kernel does not meet its condition.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from svmqp import formulations as fm
from svmqp.comparator.comparison import Comparison
from svmqp.comparator.nu import margin
from svmqp.comparator.threshold import NuThreshold, measure
from svmqp.core.dataset import Dataset
from svmqp.core.formulation import Formulation
from svmqp.core.program import Program
from svmqp.core.solution import model_of
from svmqp.equivalences.solver import Evidence, Solver, require_nonzero
from svmqp.formulations.nu_classification import largest_nu
from svmqp.linalg.arrays import Floats

#: The share of the rows that the enclosing ball may leave out.
_OUTLIERS = 0.2


def squared_is_hard_margin(solver: Solver) -> Evidence:
    squared = fm.Classification(solver.C, "squared")
    route = fm.squared_as_hard_margin(squared, solver.data)
    return Evidence.of(solver.compare_along(solver.solve(squared), route), C=solver.C)


def nu_is_nearest_points(solver: Solver) -> Evidence:
    nu = _nu_with_margin(solver)
    mu = 2 / (nu * float(solver.data.sample_weight.sum()))
    classifier = require_nonzero(solver.solve(fm.NuClassification(nu)))
    return Evidence.of(solver.compare(classifier, fm.ReducedHulls(mu)), nu=nu, mu=mu)


def ball_is_one_class(solver: Solver) -> Evidence:
    ball = fm.EnclosingBall(_OUTLIERS)
    route = ball.reduction(solver.data)
    return Evidence.of(solver.compare_along(solver.solve(ball), route), nu=ball.nu)


def two_classes_need_one_w(solver: Solver) -> Evidence:
    binary = solver.solve(fm.NoInterceptClassification(2 * solver.C))
    return Evidence.of(solver.compare(binary, fm.CrammerSinger(solver.C)), C=solver.C)


def norm_for_its_square(solver: Solver) -> Evidence:
    """C is lowered until some row has slack, since a hinge of 0 is the least under many bounds."""
    C, classifier = solver.C, require_nonzero(solver.classifier)
    while classifier.variables["xi"].max() < 0.01:
        C = float(np.abs(classifier.multipliers["alpha"]).sum()) / len(solver.data) / 2
        classifier = solver.solve(fm.Classification(C))
    norm = model_of(classifier).norm
    from_penalty = fm.NormPenaltyClassification(norm / C).map_to(
        classifier.formulation, solver.data
    )
    assert from_penalty is not None
    penalised = solver.compare_along(classifier, from_penalty.inverse())
    to_bound = fm.Map(
        classifier.formulation, NormBound(norm), value_scale=1 / C, value_shift=-(norm**2) / (2 * C)
    )
    bounded = solver.compare_along(classifier, to_bound)
    return Evidence.of(_one_way(penalised), _one_way(bounded), C=C, penalty=norm / C)


def nu_forms(solver: Solver) -> Evidence:
    nu = _nu_with_margin(solver)
    classifier = solver.solve(fm.NuClassification(nu))
    rho, threshold = margin(classifier), measure(classifier)
    assert isinstance(threshold, NuThreshold)
    C = 0.9 * threshold.C_star
    return Evidence.of(
        solver.compare(classifier, fm.Classification(1 / rho)),
        solver.compare(classifier, fm.NuRegression(nu, C)),
        nu=nu,
        rho=rho,
        C=C,
    )


@dataclass(frozen=True)
class NormBound(Formulation):
    """The least hinge loss with ‖w‖ ≤ radius."""

    radius: float

    def build(self, data: Dataset) -> Program:
        import cvxpy as cp

        w, b = cp.Variable(data.features.shape[1], name="w"), cp.Variable(name="b")
        hinge = cp.pos(1 - cp.multiply(data.signs, data.features @ w + b))
        return Program(cp.Minimize(data.sample_weight @ hinge), bound=cp.norm(w) <= self.radius)

    def terms(self, data: Dataset) -> None:
        """None, as it is not a quadratic program."""

    def targets(self, data: Dataset) -> Floats:
        return data.signs


def _nu_with_margin(solver: Solver) -> float:
    """A ν above the one that (C) amounts to, which is above every ν that gives w = 0."""
    alpha, data = require_nonzero(solver.classifier).multipliers["alpha"], solver.data
    own, most = float(alpha.sum() / (solver.C * data.sample_weight.sum())), largest_nu(data)
    return min(own + (most - own) / 4, most)


def _one_way(comparison: Comparison) -> Comparison:
    """Ask only whether the first solution is optimal for the second problem, which may have more.

    With no point on the margin, the norm penalty's optima fill a stretch of the ray through w.
    The carried objective is the second problem's own at the carried point, so it can decide.
    """
    verdicts = {row.quantity: row.verdict for row in comparison.rows}
    is_optimal_there = verdicts.get("objective") == "holds" and verdicts.get("forward") != "fails"
    if comparison.verdict == "holds" or not is_optimal_there:
        return comparison
    rows = tuple(row for row in comparison.rows if row.quantity == "objective")
    reason = f"the classifier's solution is optimal for {comparison.second.formulation.label}"
    return replace(comparison, verdict="holds", reason=reason, rows=rows)
