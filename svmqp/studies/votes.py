"""Whether the classifiers of several classes and their regressors predict alike."""

from __future__ import annotations

import math

import numpy as np

from svmqp import formulations as fm
from svmqp.comparator.comparison import decide, why_unreliable
from svmqp.comparator.mapped_solution import MappedSolution
from svmqp.core.solution import Solution, has_model
from svmqp.multiclass import Split, assemble, voting
from svmqp.studies.claim_tests import Finding


def same_votes(parts: Split, *solutions: Solution, rtol: float) -> Finding:
    """Each subproblem's classifier and then its regressor, polled on every row of the data.

    A row whose votes differ is a tie if its decision values agree within `rtol`: at f = 0,
    rounding casts the vote. The error is the share of rows that differ and are not ties.
    """
    doubt = why_unreliable(rtol, *solutions)
    if not all(map(has_model, solutions)):
        return Finding("inconclusive", math.nan, doubt or "there is no point to check")
    data, svcs, svrs = parts.data, solutions[::2], solutions[1::2]
    route = fm.find_map(svrs[0].formulation, svcs[0].formulation, svrs[0].data)
    pairs = [
        (MappedSolution(svc), MappedSolution(svr, route))
        for svc, svr in zip(svcs, svrs, strict=True)
    ]
    kept, predictor = data.sample_weight > 0, assemble(parts, svcs)
    classifiers = predictor.decisions(data.X)[kept] + [_towards(*pair) for pair in pairs]
    regressors = assemble(parts, svrs).decisions(data.X)[kept]

    both, sides = (classifiers, regressors), predictor.sides
    differ = np.not_equal(*(voting.winners(f, sides) for f in both))
    differ |= np.not_equal(*(voting.votes(f, sides) for f in both)).any(axis=1)
    spread = np.maximum(np.abs(classifiers).max(axis=0), [svc.unit for svc, _ in pairs])
    apart = np.abs(regressors * route.scale - classifiers)[differ] / spread
    radius = math.sqrt(data.space.diagonal[kept].max())
    bounds = [sum(s.w_error * radius + s.f_error[s.kept].max() for s in pair) for pair in pairs]
    verdict = decide(apart.max(initial=0), (bounds / spread).max(), rtol, trusted=not doubt)

    wrong = int((apart > rtol).any(axis=1).sum())
    rows, ties = len(differ), int(differ.sum()) - wrong
    if verdict == "holds":
        reason = f"the votes and predictions agree on all {rows - ties:,} rows"
        reason += f" that are not ties; rounding decides the other {ties:,}" * bool(ties)
    else:
        reason = f"the votes or predictions differ on {wrong:,} of {rows:,} rows"
        if verdict == "inconclusive":
            reason = doubt or f"{reason}, which could be solver error; use a smaller tol"
    return Finding(verdict, wrong / rows, reason)


def _towards(classifier: MappedSolution, regressor: MappedSolution) -> float:
    """What takes the classifier to the optimal intercept that is nearest the regressor's."""
    low, high = map(classifier.leveled, classifier.solution.b_interval)
    return min(max(regressor.level, low), high) - classifier.level
