"""Newton's method on a smoothed loss, after Madsen and Nielsen's finite smoothing algorithm.

Each kink is rounded off over some width, by giving its term a ridge. A term is then "curved" if
its u lies inside its box. A pass sums the value and the gradient, and reduces the curved terms to a
triangular factor of the Hessian by QR. When the width narrows, the next point is extrapolated with
the same terms curved.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import linalg

from svmqp.distributed.chunks import Chunk, Chunks
from svmqp.distributed.problem import ChunkedProblem, TermRows, added
from svmqp.linalg.arrays import Floats, Indices

#: Terms are counted within these distances of being curved, in units of the width.
RADII = np.append(0, 2.0 ** np.arange(-40, 40, 0.5))
_NARROWING = 4
#: At the largest ν, the minimum is not attained. Shrinking q slightly makes it so.
_JUST_SHORT = 1 - 1e-9
#: The curvature that z is given, as a share of one term's, in case no term is curved.
_DAMPING = 1e-8


@dataclass(frozen=True, eq=False)
class SmoothedPoint:
    """x = (w, z), with the smoothing that gives every term a u there."""

    x: Floats
    width: float
    #: A constraint is smoothed as if this were the size of its box.
    stiffness: float

    def ridge(self, rows: TermRows) -> Floats:
        box = rows.upper - rows.lower
        box = np.where(np.isinf(box), self.stiffness * rows.weight, box)
        return np.where(rows.ridge > 0, rows.ridge, self.width / np.where(box > 0, box, 1))

    def multipliers(self, rows: TermRows) -> tuple[Floats, Floats]:
        """Each term's u, and how far its residual is from making it curved."""
        s, ridge = rows.t - rows.A @ self.x, self.ridge(rows)
        distance = np.maximum(ridge * rows.lower - s, s - ridge * rows.upper).clip(min=0)
        return np.clip(s / ridge, rows.lower, rows.upper), distance / self.width


class NewtonSums(NamedTuple):
    loss: float
    #: Aᵀu over all the terms, and over the curved ones.
    pull: Floats
    curved_pull: Floats
    #: Σ ridge·u² over the curved terms, and the part of it that is due to smoothing.
    curved_size: float
    bias: float
    #: Σ 1/ridge over all the terms.
    slopes: float
    #: The number of terms within each of `RADII`, and last the number of all.
    counts: Indices
    #: RᵀR is the Hessian of the loss.
    R: Floats


class SmoothedNewton:
    """The current `point`, its `sums`, and Newton's `direction` from it."""

    def __init__(self, chunks: Chunks, problem: ChunkedProblem, start: SmoothedPoint) -> None:
        self._chunks, self._problem, self._features = chunks, problem, len(problem.centre)
        self._prices = np.append(np.zeros(self._features), _JUST_SHORT * problem.outline.q)
        self._move_to(start)

    def step(self, direction: Floats) -> None:
        """Take the whole step if that lowers the value, and otherwise search along it."""
        start, value = self.point, self.value
        self._move_to(replace(start, x=start.x + direction))
        if self.value > value + 1e-13 * abs(value):
            self._move_to(
                replace(start, x=start.x + self._best_length(start, direction) * direction)
            )

    def narrow(self) -> None:
        gradient = self._gradient - (_NARROWING - 1) * self.sums.curved_pull
        x = self.point.x - self._solve(gradient, _NARROWING)
        self._move_to(replace(self.point, x=x, width=self.point.width / _NARROWING))

    def _move_to(self, point: SmoothedPoint) -> None:
        self.point = point
        self.sums = self._chunks.reduce(partial(_newton_sums, self._problem, point), _combined)
        w = point.x[: self._features]
        self.value = float(w @ w / 2 + self._prices @ point.x + self.sums.loss)
        self._gradient = self._prices - self.sums.pull
        self._gradient[: self._features] += w
        self.direction = -self._solve(self._gradient, 1)
        #: Twice what Newton's model expects the step to gain.
        self.decrement = -float(self._gradient @ self.direction)

    def _solve(self, gradient: Floats, steepening: float) -> Floats:
        """Solve with the Hessian, after the loss's curvature is multiplied by `steepening`."""
        penalty = np.full(len(gradient), _DAMPING * self.sums.slopes / self.sums.counts[-1])
        penalty[: self._features] = 1
        R = _triangular(np.vstack([np.sqrt(steepening) * self.sums.R, np.diag(np.sqrt(penalty))]))
        return np.asarray(linalg.cho_solve((R, False), gradient))

    def _best_length(self, start: SmoothedPoint, direction: Floats) -> float:
        """Where the derivative is 0. One pass brackets it, and a second divides the bracket."""
        w, dw = start.x[: self._features], direction[: self._features]
        lengths = np.append(0, 4.0 ** np.arange(-24, 1))
        for _ in range(2):
            along = partial(_loss_derivatives, self._problem, start, direction, lengths)
            derivatives = self._chunks.reduce(along, partial(np.sum, axis=0))
            derivatives += w @ dw + self._prices @ direction + lengths * (dw @ dw)
            root = float(np.interp(0, derivatives, lengths))
            above = np.searchsorted(derivatives, 0).clip(1, len(lengths) - 1)
            lengths = np.linspace(lengths[above - 1], lengths[above], len(lengths))
        return root


def _newton_sums(problem: ChunkedProblem, point: SmoothedPoint, chunk: Chunk) -> NewtonSums:
    rows = problem.rows(chunk)
    (u, distance), ridge = point.multipliers(rows), point.ridge(rows)
    curved = distance == 0
    A, squares = rows.A[curved], np.where(curved, u**2, 0)
    return NewtonSums(
        loss=float(u @ (rows.t - rows.A @ point.x - ridge * u / 2)),
        pull=u @ rows.A,
        curved_pull=u[curved] @ A,
        curved_size=float(ridge @ squares),
        bias=float((ridge - rows.ridge) @ squares),
        slopes=float(np.sum(1 / ridge)),
        counts=np.bincount(np.searchsorted(RADII, distance), minlength=len(RADII) + 1).cumsum(),
        R=_triangular(A / np.sqrt(ridge[curved, None])),
    )


def _combined(parts: Sequence[NewtonSums]) -> NewtonSums:
    R = _triangular(np.vstack([part.R for part in parts]))
    return added([part._replace(R=np.zeros(0)) for part in parts])._replace(R=R)


def _triangular(A: Floats) -> Floats:
    """R with RᵀR = AᵀA. Forming AᵀA would square the condition number."""
    return np.asarray(np.linalg.qr(A, mode="r"))


def _loss_derivatives(
    problem: ChunkedProblem, start: SmoothedPoint, direction: Floats, lengths: Floats, chunk: Chunk
) -> Floats:
    rows = problem.rows(chunk)
    s, df, ridge = rows.t - rows.A @ start.x, rows.A @ direction, start.ridge(rows)
    return np.array(
        [-df @ np.clip((s - length * df) / ridge, rows.lower, rows.upper) for length in lengths]
    )
