"""Hold one of an estimator's answers against an enclosure of the optimum."""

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
from svmqp.proofs.fitted import Fit, mismatch
from svmqp.proofs.kernels import Gram, is_table
from svmqp.proofs.rationals import (
    ZERO,
    floats,
    rational,
    rationals,
    root_above,
    root_below,
)
from svmqp.proofs.vector import Vector
from svmqp.runner.solve import solve


@dataclass(frozen=True, eq=False)
class Inspection:
    """Bounds on the estimator's objective and on its ‖w − w*‖, and on the optimum."""

    fit: Fit
    optimum: Enclosure
    objective: tuple[fmpq, fmpq]
    distance: tuple[fmpq, fmpq]


def inspect(estimator: Any, fit: Fit, data: Dataset, gram: Gram, seconds: float) -> Inspection:
    """The estimator's own gap could only bound its error from above. A better point does both."""
    edges, u = fit.edges, rationals(fit.u)
    optimum = enclose(edges, gram, data.space, *_better(fit, data, seconds))
    assert isinstance(optimum, Enclosure)
    step = gram.vector(u - optimum.u)
    own = optimum.v.plus(u - optimum.u, step)
    _require_same_problem(estimator, fit, data, gram, own)

    miss = edges.miss(own.g + rational(fit.b))
    least, most = (
        (own.square + side * own.doubt) / 2 + edges.penalty(miss + side * own.blur)
        for side in (-1, 1)
    )
    nearest = max(root_below(step.square - step.doubt) - optimum.radius, ZERO)
    farthest = root_above(step.square + step.doubt) + optimum.radius
    return Inspection(fit, optimum, (max(least, ZERO), most), (nearest, farthest))


def _better(fit: Fit, data: Dataset, seconds: float) -> tuple[Floats, Floats | None]:
    """Coefficients and weights from the native solver. Nothing depends on their being right."""
    rows = np.flatnonzero(fit.weight)
    kernel = Precomputed() if is_table(data) else data.kernel
    points = data.space.gram(rows, rows) if is_table(data) else data.X[rows]
    part = Dataset(points, fit.y[rows], kernel, fit.weight[rows])
    solution = solve(fit.formulation, part, tol=1e-13, time_limit=seconds)
    if solution.dual_coef is None:
        return fit.u, None
    u = np.zeros(len(data))
    u[rows] = solution.dual_coef
    return u, solution.w


def _require_same_problem(estimator: Any, fit: Fit, data: Dataset, gram: Gram, own: Vector) -> None:
    """LIBSVM keeps to its box, and if it converged, it met the KKT conditions as it saw them."""
    edges = fit.edges
    alpha, cost = np.maximum(edges.sign * fit.u[edges.row], 0), floats(edges.cost)
    if (alpha > cost * (1 + 1e-9)).any() or fit.u[fit.weight == 0].any():
        raise mismatch("a coefficient is larger than C times its row's weight")
    if estimator.fit_status_ != 0:
        return
    miss, lengths = floats(edges.miss(own.g + rational(fit.b))), np.sqrt(abs(floats(gram.diagonal)))
    sizes = lengths[edges.row] * (lengths @ abs(fit.u)) + abs(fit.b) + 1
    rounding = _kernel_error(data) * sizes
    broken = np.maximum(miss * (alpha < cost * (1 - 1e-9)), -miss * (alpha > 0))
    worst = (broken - rounding).argmax()
    if broken[worst] > 2 * estimator.tol + rounding[worst]:
        raise mismatch(
            f"row {edges.row[worst]} misses its optimality condition by {broken[worst]:.2g}, "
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
