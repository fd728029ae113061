"""Checks of the equivalences between a classifier and a regressor, or two regressors.

Each chooses parameters at which every part of its two problems is in use. It raises `InputError`
if the data or the kernel does not meet its condition.
"""

from __future__ import annotations

import numpy as np
from scipy.sparse.linalg import lsqr

from svmqp import formulations as fm
from svmqp.comparator.threshold import measure
from svmqp.core.errors import InputError
from svmqp.core.solution import Solution
from svmqp.equivalences.solver import Evidence, Solver
from svmqp.formulations.catalogue.weight_terms import require_linear

#: The shifts h that are tried in turn, as multiples of the targets' deviation.
_SHIFTS = 1.5 ** np.arange(-2, 25)


def theorem(solver: Solver) -> Evidence:
    epsilon = _just_above_threshold(solver.classifier)
    regressor = fm.Classification(solver.C).as_regression(epsilon)
    return Evidence.of(solver.compare(solver.classifier, regressor), C=solver.C, epsilon=epsilon)


def huber_theorem(solver: Solver) -> Evidence:
    """δ is below some slack of the classifier with δ = ∞, so that the loss's linear part counts."""
    slack = solver.solve(fm.Classification(solver.C / 2, "squared")).variables["xi"]
    delta = float(slack.max()) / 2
    if delta == 0:
        raise InputError("no row has any slack, even with a squared loss; lower C.")
    huber = fm.HuberClassification(solver.C, delta)
    classifier = solver.solve(huber)
    epsilon = _just_above_threshold(classifier)
    comparison = solver.compare(classifier, huber.as_regression(epsilon))
    return Evidence.of(comparison, C=solver.C, delta=delta, epsilon=epsilon)


def least_squares_is_ridge(solver: Solver) -> Evidence:
    classifier = solver.solve(fm.LeastSquaresClassification(solver.C))
    ridge = fm.Regression(solver.C, epsilon=0, slack="squared")
    return Evidence.of(solver.compare(classifier, ridge), C=solver.C)


def pinball_ends(solver: Solver) -> Evidence:
    C = solver.C
    return Evidence.of(
        solver.compare(solver.classifier, fm.PinballClassification(C, tau=0)),
        solver.compare(solver.solve(fm.PinballClassification(C, tau=1)), fm.Regression(C, 0)),
        C=C,
    )


def median_has_no_tube(solver: Solver) -> Evidence:
    median = solver.solve(fm.QuantileRegression(2 * solver.C, tau=0.5))
    return Evidence.of(solver.compare(median, fm.Regression(solver.C, epsilon=0)), C=solver.C)


def converse(solver: Solver) -> Evidence:
    """The first h with δh > 1 gives a narrow tube, and so leaves points outside it."""
    data = solver.data
    deviation = float(data.targets[data.sample_weight > 0].std())
    if deviation == 0:
        raise InputError("it needs targets that vary, and these are all the same.")
    for h in (deviation * _SHIFTS).tolist():
        classifier = solver.solve(fm.Classification(solver.C), fm.shifted_copies(data, h))
        if classifier.variables["w"][-1] * h > 1.01:
            break
    route = fm.classifier_as_regression(classifier, data, h)
    assert isinstance(route.target, fm.Regression)
    comparison = solver.compare_along(classifier, route)
    return Evidence.of(comparison, C=solver.C, h=h, epsilon=route.target.epsilon)


def elastic_net_is_classifier(solver: Solver) -> Evidence:
    """The radius is half of ridge regression's ‖w‖₁, so that the bound binds."""
    data, ridge = solver.data, 1 / (2 * solver.C)
    require_linear("the elastic net", data)
    root = np.sqrt(data.sample_weight)
    unbounded = lsqr(data.features * root[:, None], data.targets * root, damp=np.sqrt(ridge))[0]
    radius = float(np.abs(unbounded).sum()) / 2
    if radius == 0:
        raise InputError("it needs a bound on ‖w‖₁ that binds, and ridge regression has w = 0.")
    net = fm.ElasticNetRegression(radius, ridge)
    route = net.reduction(data)
    return Evidence.of(solver.compare_along(solver.solve(net), route), radius=radius, ridge=ridge)


def _just_above_threshold(classifier: Solution) -> float:
    a = measure(classifier).a
    return a + (1 - a) / 10
