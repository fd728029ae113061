"""Bound how far one of an estimator's answers is from the optimum."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import fmpq

from svmqp.core.dataset import Dataset
from svmqp.core.kernels import RBF, Precomputed, gamma_of
from svmqp.linalg.arrays import EPS, Floats, squared_norms
from svmqp.proofs.enclosure import Enclosure, enclose
from svmqp.proofs.fitted import EstimatorFit, mismatch
from svmqp.proofs.kernels import Gram, is_matrix_kernel
from svmqp.proofs.rationals import (
    ZERO,
    floats,
    rational,
    rationals,
    root_above,
    root_below,
)
from svmqp.proofs.vector import BoundedVector
from svmqp.runner.solve import solve


@dataclass(frozen=True, eq=False)
class FitBounds:
    """Bounds on the estimator's objective and on its ‖w − w*‖, and on the optimum."""

    fit: EstimatorFit
    optimum: Enclosure
    objective: tuple[fmpq, fmpq]
    distance: tuple[fmpq, fmpq]


def bound_fit(
    estimator: Any, fit: EstimatorFit, data: Dataset, gram: Gram, seconds: float
) -> FitBounds:
    """Enclose the optimum by a fresh, accurate solve, and evaluate the estimator's answer exactly.

    The estimator's own gap could bound its error only from above.
    """
    terms, u = fit.terms, rationals(fit.u)
    optimum = enclose(terms, gram, data.space, *_solve_again(fit, data, seconds))
    assert isinstance(optimum, Enclosure)
    step = gram.vector(u - optimum.u)
    own = optimum.v.plus(u - optimum.u, step)
    _require_same_problem(estimator, fit, data, gram, own)

    miss = terms.miss(own.g + rational(fit.b))
    least = own.square_below / 2 + terms.loss(miss - own.g_error)
    most = own.square_above / 2 + terms.loss(miss + own.g_error)
    nearest = max(root_below(step.square_below) - optimum.radius, ZERO)
    farthest = root_above(step.square_above) + optimum.radius
    return FitBounds(fit, optimum, (max(least, ZERO), most), (nearest, farthest))


def _solve_again(fit: EstimatorFit, data: Dataset, seconds: float) -> tuple[Floats, Floats | None]:
    """Coefficients and weights from the native solver. Nothing depends on their being right."""
    rows = np.flatnonzero(fit.weight)
    kernel = Precomputed() if is_matrix_kernel(data) else data.kernel
    points = data.space.gram(rows, rows) if is_matrix_kernel(data) else data.X[rows]
    part = Dataset(points, fit.y[rows], kernel, fit.weight[rows])
    solution = solve(fit.formulation, part, tol=1e-13, time_limit=seconds)
    if solution.dual_coef is None:
        return fit.u, None
    u = np.zeros(len(data))
    u[rows] = solution.dual_coef
    return u, solution.w


def _require_same_problem(
    estimator: Any, fit: EstimatorFit, data: Dataset, gram: Gram, own: BoundedVector
) -> None:
    """LIBSVM keeps to its box, and if it converged, it met the KKT conditions as it saw them."""
    terms = fit.terms
    alpha, cost = np.maximum(terms.sign * fit.u[terms.row], 0), floats(terms.cost)
    if (alpha > cost * (1 + 1e-9)).any() or fit.u[fit.weight == 0].any():
        raise mismatch("a coefficient is larger than C times its row's weight")
    if estimator.fit_status_ != 0:
        return
    miss = floats(terms.miss(own.g + rational(fit.b)))
    lengths = np.sqrt(abs(floats(gram.diagonal)))
    size_of_f = lengths[terms.row] * (lengths @ abs(fit.u)) + abs(fit.b) + 1
    rounding = _kernel_error(data) * size_of_f
    # A multiplier below its cost needs miss ≤ 0, and one above 0 needs miss ≥ 0.
    below_cost = alpha < cost * (1 - 1e-9)
    violation = np.maximum(np.where(below_cost, miss, 0), np.where(alpha > 0, -miss, 0))
    worst = (violation - rounding).argmax()
    if violation[worst] > 2 * estimator.tol + rounding[worst]:
        raise mismatch(
            f"row {terms.row[worst]} misses its optimality condition by {violation[worst]:.2g}, "
            f"which its tol of {estimator.tol:g} cannot explain"
        )


def _kernel_error(data: Dataset) -> float:
    """The most that LIBSVM's K may be off, relatively.

    It keeps K in float32. Its RBF takes ‖x‖² + ‖x′‖² − 2x·x′, which cancels far from the origin.
    """
    exponent = 0.0
    if isinstance(data.kernel, RBF):
        exponent = gamma_of(data.kernel) * float(squared_norms(data.X).max())
    return 1e-6 + math.expm1(min(4 * EPS * (data.X.shape[1] + 2) * exponent, 100))
