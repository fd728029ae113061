"""Few columns: run the interior-point method, where possible only on the terms that are in doubt.

The smoothed start shows which those are. The others are held at their bounds, and any that turn out
to be wrong are taken back.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from svmqp.backends.native.design_matrix import DesignMatrix
from svmqp.backends.native.feasibility import JUST_SHORT, can_absorb, excess
from svmqp.backends.native.mehrotra import Mehrotra
from svmqp.backends.native.optimality import violations
from svmqp.backends.native.problem import Iterate, Problem
from svmqp.backends.native.smoothed_start import few_terms, is_piecewise_linear, smoothed_start
from svmqp.backends.native.solve_limits import SolveLimits
from svmqp.linalg.arrays import Floats, least

_MAX_ITERATIONS = 200
#: The relative gap at which polishing takes over.
_HANDOVER = 1e-9
#: Polishing mends this many wrong terms for less than it costs to take them back.
_FEW_WRONG = 8
_MAX_ROUNDS = 4


def near_optimum(
    problem: Problem, design: DesignMatrix, limits: SolveLimits, start: Floats | None = None
) -> Iterate:
    """A point to polish, with each u on the bound that it is heading for. `start` guesses x."""
    few = few_terms(problem.size, design.width)
    if np.count_nonzero(is_piecewise_linear(problem.terms)) > 6 * few:
        found = _on_doubtful_terms(problem, design, limits, start)
        if found is not None:
            return found
    method = _on_all_terms(problem, design, JUST_SHORT)
    _run(method, limits, _HANDOVER, _least_value(problem))
    return Iterate(method.rounded_u(), method.w, method.z)


def interior_iterates(problem: Problem, limits: SolveLimits) -> Iterator[Iterate]:
    """The method's own points, ever nearer the optimum, for where polishing is dear or fails."""
    method = _on_all_terms(problem, problem.design, 1.0)
    for gap in (1e-8, 1e-9, 1e-11, 1e-13, 1e-15):
        converged = _run(method, limits, gap, _least_value(problem))
        yield Iterate(method.u.copy(), method.w, method.z, converged)
        if not converged:
            return


def _on_all_terms(problem: Problem, design: DesignMatrix, share_of_q: float) -> Mehrotra:
    held = np.concatenate([np.zeros(design.weights), -share_of_q * problem.terms.q])
    return Mehrotra(problem.terms, design, held, np.zeros(design.width), spread=1.0)


def _on_doubtful_terms(
    problem: Problem, design: DesignMatrix, limits: SolveLimits, start: Floats | None
) -> Iterate | None:
    terms, few = problem.terms, few_terms(problem.size, design.width)
    smoothed = smoothed_start(terms, design, problem.floor, limits, start)
    s = terms.target - smoothed.f
    to_kink = np.abs(s)
    doubtful = to_kink <= smoothed.width + 2 * np.abs(smoothed.moves)
    doubtful |= ~is_piecewise_linear(terms)
    parts = problem.groups or [slice(None)]
    for _ in range(_MAX_ROUNDS):
        few *= 2
        for part in parts:
            doubtful[part][least(to_kink[part], few // len(parts))] = True
        u = np.where(doubtful, 0, np.where(s > 0, terms.upper, terms.lower))
        chosen = np.flatnonzero(doubtful)
        near = terms.take(chosen)
        if not can_absorb(near, excess(terms, u)):
            continue
        held = design.transposed(u)
        held[design.weights :] -= JUST_SHORT * terms.q
        method = Mehrotra(near, design.take(chosen), held, smoothed.x, smoothed.width)
        _run(method, limits, _HANDOVER, _least_value(problem) + float(u @ s) / 100)
        u[chosen] = method.rounded_u()
        g = design.times(method.x)
        wrong = (violations(terms, u, g, np.zeros(len(terms.q))) > 0) & ~doubtful
        if wrong.sum() <= _FEW_WRONG or limits.overrun:
            return Iterate(u, method.w, method.z)
        if wrong.sum() <= 4 * few:
            doubtful |= wrong
    return None


def _least_value(problem: Problem) -> float:
    """The size to judge a gap against if the optimum is 0, as a ν form's may be."""
    return problem.floor * float(np.abs(problem.terms.q).max(initial=0)) / 100


def _run(method: Mehrotra, limits: SolveLimits, wanted: float, least_value: float) -> bool:
    """Iterate until the relative gap is `wanted`, and say whether it got there."""
    infeasibility, least_value = 1.0, abs(least_value) + 1e-30 * method.gap
    for _ in range(_MAX_ITERATIONS):
        if not limits.step():
            break
        step = method.advance()
        if step < 1e-10:
            break
        infeasibility *= max(1 - step, 1e-4)
        value = float(method.w @ method.w / 2 + np.abs(method.u) @ np.abs(method.s)) + least_value
        gap = method.gap / value if value else 0.0
        if gap <= wanted and (infeasibility <= 100 * wanted or 0 < gap <= wanted / 10):
            return True
    return False
