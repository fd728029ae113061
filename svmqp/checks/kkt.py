"""How far a point is from the optimality (KKT) conditions of a problem in standard conic form.

Each residual is measured against the terms that make it up, row by row and column by column. This
is the componentwise backward error of Oettli and Prager (1964), and it does not change with the
units of a variable, a constraint or the objective.

1. Move y into the dual cones, and the slack b − Ax into the cones.
2. Primal: compare the slack's move with |A||x| + |b|.
3. Dual: compare the gradient Px + q + Aᵀy with |P||x| + |q| + |A|ᵀ|y|.
4. Gap: compare slack·y, plus what the two residuals are worth at this point, with the objective.

Where every term should be 0, as in x ≥ 0 at x = −1e-13, the terms are only the solver's noise. So
steps 2 and 3 also allow for the typical size of each row and variable; see `_typical_sizes`.

The result is evidence and not a bound, since neither x nor y need be exactly feasible.
"""

from __future__ import annotations

import math

import numpy as np

from svmqp.checks import cones
from svmqp.core.conic import ConicPoint, ConicProblem
from svmqp.linalg.arrays import Floats, Indices, Mask

#: A row is active if its multiplier times its terms is at least this share of the objective.
_ACTIVE = 1e-6
#: How many times sizes pass from rows to variables and back.
_PASSES = 4


@np.errstate(all="ignore")
def residual(point: ConicPoint) -> tuple[float, float]:
    """The user's objective, and the worst of the relative gap and the two relative residuals."""
    objective = point.problem.value(point.x)
    return -objective if point.problem.maximised else objective, max(_errors(point))


def infeasibility(point: ConicPoint, enough: float) -> float:
    """The relative primal residual, or a quick bound on it if that is within `enough`."""
    problem, x = cones.without_infinite_bounds(point.problem), point.x
    slack = problem.b - problem.A @ x
    row_terms = abs(problem.A) @ np.abs(x) + np.abs(problem.b)
    bound = worst_ratio(slack - cones.into_cones(problem, slack), row_terms)
    return bound if bound <= enough else _errors(point)[1]


@np.errstate(all="ignore")
def _errors(point: ConicPoint) -> tuple[float, float, float]:
    """The relative gap, primal residual and dual residual."""
    problem, x = cones.without_infinite_bounds(point.problem), point.x
    P, q, A, b = problem.P, problem.q, problem.A, problem.b
    objective = problem.value(x)
    if q.any() or P.count_nonzero():
        y = cones.into_dual_cones(problem, point.y)
    else:
        y = np.zeros(len(b))  # exactly optimal for a constant objective

    slack = cones.into_cones(problem, b - A @ x)
    violation = np.abs(b - A @ x - slack)
    gradient = np.abs(P @ x + q + A.T @ y)
    gap = abs(slack @ y) + gradient @ np.abs(x) + violation @ np.abs(y)

    block, scale = cones.blocks(problem), abs(objective)
    row_terms = cones.largest_in_block(block, abs(A) @ np.abs(x) + np.abs(b))
    column_terms = abs(P) @ np.abs(x) + np.abs(q) + abs(A).T @ np.abs(y)
    active = cones.largest_in_block(block, y) * row_terms > _ACTIVE * scale
    has_constant = cones.largest_in_block(block, b) > 0
    row_size, variable_size = _typical_sizes(problem, x, row_terms, [active, has_constant])
    row_allowance = np.where(has_constant, 0, np.nan_to_num(row_size))
    # The slope at which a variable would change the objective by its whole value: over the
    # variable's typical size, or before its own square stops it.
    column_allowance = np.nan_to_num(scale / variable_size) + np.sqrt(scale * np.abs(P.diagonal()))

    return (
        worst_ratio(np.array([gap]), np.array([scale])),
        worst_ratio(violation, row_terms + row_allowance),
        worst_ratio(gradient, column_terms + column_allowance),
    )


@np.errstate(all="ignore")
def worst_ratio(errors: Floats, sizes: Floats) -> float:
    """The largest |error| / size. No error is 0 at any size, and NaN is infinitely bad."""
    ratios = np.where(errors == 0, 0, np.abs(errors) / sizes)
    worst = float(ratios.max(initial=0))
    return math.inf if math.isnan(worst) else worst


def _typical_sizes(
    problem: ConicProblem, x: Floats, row_terms: Floats, starts: list[Mask]
) -> tuple[Floats, Floats]:
    """A size for each row and each variable, in its own units; NaN where nothing suggests one.

    The rows of the first mask in `starts` have the size of their terms. A variable's size is what
    it takes to change such rows by that much, and another row's size is what such variables put
    into it, each as a median. Rows that this does not reach start again from the next mask.
    A row is never smaller than what x does put into it, as most of its entries may be rounding.
    """
    entries = abs(problem.A).tocoo()
    entries.eliminate_zeros()
    row, column, weight = entries.row, entries.col, entries.data
    block, actual = cones.blocks(problem), entries @ np.abs(x)
    row_size, variable_size = np.full(len(block), np.nan), np.full(len(problem.q), np.nan)
    for start in starts:
        row_size = np.where(np.isnan(row_size) & start, row_terms, row_size)
        for _ in range(_PASSES):
            variable_size = _fill_with_medians(variable_size, column, row_size[row] / weight)
            row_size = _fill_with_medians(row_size, row, variable_size[column] * weight)
            row_size = np.maximum(row_size, actual)
    return row_size, variable_size


def _fill_with_medians(sizes: Floats, owner: Indices, estimates: Floats) -> Floats:
    """Replace each NaN in `sizes` by the median of the known estimates that it owns, if any."""
    useful = np.isnan(sizes)[owner] & ~np.isnan(estimates)
    owner, estimates = owner[useful], estimates[useful]
    order = np.lexsort((estimates, owner))
    owners, first, count = np.unique(owner[order], return_index=True, return_counts=True)
    filled = sizes.copy()
    filled[owners] = estimates[order][first + count // 2]
    return filled
