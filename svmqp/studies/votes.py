"""Whether the classifiers of several classes and their regressors predict alike."""

from __future__ import annotations

import math

import numpy as np

from svmqp import formulations as fm
from svmqp.comparator.comparison import Verdict, decide, why_unreliable
from svmqp.comparator.mapped_solution import MappedSolution
from svmqp.core.solution import Solution, has_model
from svmqp.linalg.arrays import Floats, Mask
from svmqp.multiclass import Predictor, Split, assemble, voting
from svmqp.studies.claim_tests import Outcome, not_tested


def same_votes(split: Split, *solutions: Solution, rtol: float) -> Outcome:
    """Compare the votes on every row. Each subproblem gives its classifier, then its regressor.

    A row whose votes differ is a tie if its decision values agree within `rtol`: at f = 0,
    rounding casts the vote. The error is the share of rows that differ and are not ties.
    """
    doubt = why_unreliable(rtol, *solutions)
    if not all(map(has_model, solutions)):
        return not_tested(doubt)
    data, svcs, svrs = split.data, solutions[::2], solutions[1::2]
    route = fm.find_map(svrs[0].formulation, svcs[0].formulation, svrs[0].data)
    classifiers = [MappedSolution(svc) for svc in svcs]
    regressors = [MappedSolution(svr, route) for svr in svrs]

    # These have a row for each point, and a column for each subproblem.
    kept, predictor = data.sample_weight > 0, assemble(split, svcs)
    shifts = list(map(_shift_to_nearest_intercept, classifiers, regressors))
    f_classifiers = predictor.decisions(data.X)[kept] + shifts
    f_regressors = assemble(split, svrs).decisions(data.X)[kept] * route.scale

    differ = _votes_differ(predictor, f_classifiers, f_regressors)
    size = np.maximum(np.abs(f_classifiers).max(axis=0), [each.unit for each in classifiers])
    differences = np.abs(f_regressors - f_classifiers)[differ] / size
    radius = math.sqrt(data.space.diagonal[kept].max())
    errors = _error_bounds(classifiers, radius) + _error_bounds(regressors, radius)
    verdict = decide(differences.max(initial=0), (errors / size).max(), rtol, trusted=not doubt)

    rows, wrong = len(differ), int((differences > rtol).any(axis=1).sum())
    reason = _reason(verdict, rows, wrong, ties=int(differ.sum()) - wrong)
    if verdict == "inconclusive" and doubt:
        reason = doubt
    return Outcome(verdict, wrong / rows, reason)


def _shift_to_nearest_intercept(classifier: MappedSolution, regressor: MappedSolution) -> float:
    """What takes the classifier to the optimal intercept that is nearest the regressor's."""
    low, high = map(classifier.leveled, classifier.solution.b_interval)
    return min(max(regressor.level, low), high) - classifier.level


def _votes_differ(predictor: Predictor, first: Floats, second: Floats) -> Mask:
    """The rows on which two sets of decision values give other votes, or another winner."""
    sides = predictor.sides
    other_winner = voting.winners(first, sides) != voting.winners(second, sides)
    other_votes = (voting.votes(first, sides) != voting.votes(second, sides)).any(axis=1)
    return np.asarray(other_winner | other_votes)


def _error_bounds(solutions: list[MappedSolution], radius: float) -> Floats:
    """For each solution, a bound on the error in f at any point within `radius` of the centre."""
    return np.array([each.w_error * radius + each.f_error[each.kept].max() for each in solutions])


def _reason(verdict: Verdict, rows: int, wrong: int, ties: int) -> str:
    if verdict == "holds":
        agree = f"the votes and predictions agree on all {rows - ties:,} rows"
        return f"{agree} that are not ties; rounding decides the other {ties:,}" if ties else agree
    differ = f"the votes or predictions differ on {wrong:,} of {rows:,} rows"
    if verdict == "fails":
        return differ
    return f"{differ}, which could be solver error; use a smaller tol"
