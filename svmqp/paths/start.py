"""Turn a solver's answer into an exact optimum whose free terms are linearly independent.

1. Guess each term's state. The answer is then the exact optimum for slightly shifted targets.
2. Add the free terms to the system one by one. Singular steps remove those that are dependent.
3. Follow a short path that takes the shifts back to 0.
"""

from __future__ import annotations

import math

import numpy as np

from svmqp.core.terms import Terms
from svmqp.linalg.arrays import Floats
from svmqp.paths.homotopy import Homotopy
from svmqp.paths.limits import PathLimits
from svmqp.paths.parametric_problem import (
    AT_UPPER,
    FREE,
    TARGET,
    ParametricProblem,
    States,
    at_bounds,
    directions,
    ridge_by_row,
)
from svmqp.paths.systems import system_for
from svmqp.paths.tracked_rows import TrackedRows

#: A term with a residual this large is not free, whatever noise the solver left in its u.
_CLEAR_RESIDUAL = 1e-5


def exact_optimum(
    terms: Terms, rows: TrackedRows, u: Floats, f: Floats, limits: PathLimits
) -> Homotopy:
    """The optimum of `terms`, from a nearby u for each term and f for each training row."""
    target, direction = terms.target + terms.offset, directions(terms)
    states = _guess_states(terms, u, target - f[terms.row] - terms.ridge * u)
    u = np.where(states == FREE, u, at_bounds(states, terms.lower, terms.upper))
    ridge = ridge_by_row(terms, rows.training)

    coefficients = terms.by_row(u, rows.training)
    new_f = rows.kernel_times(coefficients)
    new_f += np.median(f[terms.row] - new_f[terms.row])  # the intercept
    new_f[: rows.training] += ridge * coefficients

    free = np.flatnonzero(states == FREE)
    free = free[np.argsort(terms.row[free])]
    independent = len(free) if ridge.any() else 0  # a ridge makes any terms independent
    homotopy = Homotopy(system_for(rows, ridge, terms.row[free[:independent]]), states, u, new_f)
    homotopy.follow(ParametricProblem(terms, np.zeros((3, len(terms))), end=0.0), 0.0)
    for term in free[independent:]:
        limits.count_step()
        homotopy.make_free(term, "recovery", int(direction[term]), either_way=True)

    _remove_residuals(homotopy, terms, limits)
    homotopy.changes.clear()
    homotopy.norms.clear()
    return homotopy


def _guess_states(terms: Terms, u: Floats, residual: Floats) -> States:
    direction, size, cost = directions(terms), np.abs(u), terms.upper - terms.lower
    slack = direction * residual
    at_cost = (size >= (1 - 1e-12) * cost) | ((slack > _CLEAR_RESIDUAL) & (size > cost / 2))
    at_zero = size <= 1e-14 * size.max()
    at_zero |= (slack < -_CLEAR_RESIDUAL) & (size < 1e-6 * size.max())
    return np.select([at_cost, at_zero], [direction, -direction], FREE).astype(np.int8)


def _remove_residuals(homotopy: Homotopy, terms: Terms, limits: PathLimits) -> None:
    """At s = −1 the targets are shifted to suit the point. At s = 0 they are the true ones."""
    states = homotopy.states
    residual = terms.target + terms.offset - homotopy.f[terms.row]
    allowed = np.sign(residual) == states
    rates = np.zeros((3, len(terms)))
    rates[TARGET] = np.where(allowed, 0.0, residual)

    excess = math.fsum(homotopy.u.tolist())
    homotopy.follow(ParametricProblem(terms, rates, end=0.0), -1.0, excess)
    if not len(homotopy.system.free):
        some_f_is_low = ((states == AT_UPPER) & (terms.upper > 0)).any()
        homotopy.move_intercept(1 if some_f_is_low else -1)
    while homotopy.step():
        limits.count_step()
