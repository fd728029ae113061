"""The error on held-out rows, all along a path."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from svmqp.checks.intercept import best_shifts
from svmqp.core.terms import Terms
from svmqp.display.plain import plain
from svmqp.linalg.arrays import Floats, frozen
from svmqp.paths.held_out import ZERO, HeldOut, rounded_error
from svmqp.paths.parametric_problem import TARGET, ParametricProblem

if TYPE_CHECKING:
    from svmqp.paths.homotopy import PathPiece

#: A step narrower than this share of its s is an artefact of rounding.
_NARROWEST_STEP = 1e-7
#: Where b is an interval, its middle is found at this many points of a piece.
_POINTS_PER_PIECE = 33


@dataclass(frozen=True, eq=False)
class Validation:
    """The share of held-out rows, by weight, that sign(f) gets wrong. It is a step function.

    The steps are exact wherever b is unique. Where b is an interval, its middle is used, as in a
    `Solution`, and is followed through a grid of points on each piece of the path.

    Attributes
    ----------
    edges, errors : ndarray
        The error is ``errors[i]`` between ``edges[i]`` and ``edges[i + 1]``, in the path's order.
    best, best_error : float
        The middle of the widest step with the least error, and that error.
    classifier_error : float or None
        On a path in ε, the classifier's error, which is the regressor's from a on.
    rows : int
        How many rows were held out.
    """

    edges: Floats
    errors: Floats
    best: float
    best_error: float
    classifier_error: float | None
    rows: int

    @property
    def beats_classifier(self) -> bool:
        """Whether some ε below a has a lower error than the classifier."""
        return self.classifier_error is not None and self.best_error < self.classifier_error

    @property
    def standard_error(self) -> float:
        """Of `best_error`, after Agresti and Coull, so that it is not 0 where no row is wrong."""
        share = (self.best_error * self.rows + 2) / (self.rows + 4)
        return math.sqrt(share * (1 - share) / (self.rows + 4))

    def to_dict(self) -> dict[str, Any]:
        derived = {"beats_classifier": self.beats_classifier, "standard_error": self.standard_error}
        return plain(vars(self) | derived)


class HeldOutErrors:
    """Given each piece of a path in turn, finds each s at which a held-out f changes its sign.

    `terms` are the problem's at any s where the costs are not 0. Their targets are not read, and a
    common factor in the costs does not affect which b is best.
    """

    def __init__(self, held_out: HeldOut, problem: ParametricProblem, terms: Terms) -> None:
        self._held_out, self._problem, self._terms = held_out, problem, terms
        self._linear_slack = not (terms.hard or terms.ridge.any())
        self._starts: list[Floats] = []
        self._errors: list[Floats] = []
        self.rows = len(held_out.share)
        #: The s at which the last piece ended.
        self.end = math.nan

    def add_piece(self, piece: PathPiece) -> None:
        unique = self._b_is_unique(piece)
        f, df = piece.f[-self.rows :], piece.df[-self.rows :]
        points = []
        for tau in np.linspace(0, piece.length, 2 if unique else _POINTS_PER_PIECE).tolist():
            # The path's b may be one optimum of many, and a Solution takes their middle.
            shift = 0.0 if unique else sum(self._optimal_shifts(piece, tau)) / 2
            points.append((piece.s + tau, f + tau * df + shift))
        if piece.s == 0 and not unique:  # f is proportional to C, and has no sign at 0
            points[0] = 0.0, points[1][1]
        for (s, values), (next_s, next_values) in pairwise(points):
            self._add_crossings(s, values, next_s, next_values)
        self.end = piece.s + piece.length

    def steps(self) -> tuple[Floats, Floats]:
        """The edges of the steps in s, and the error on each."""
        starts, errors = np.concatenate([[], *self._starts]), np.concatenate([[], *self._errors])
        first = starts[:1]
        wide = np.diff(starts, append=self.end) > _NARROWEST_STEP * np.abs(starts)
        starts, errors = starts[wide], rounded_error(errors[wide])
        differs = np.diff(errors, prepend=-1) != 0
        return np.concatenate([first, starts[differs][1:], [self.end]]), errors[differs]

    def _add_crossings(self, s: float, f: Floats, next_s: float, next_f: Floats) -> None:
        """Note the error at s, and after each change of sign on the line from f to `next_f`."""
        held_out = self._held_out
        wrong = held_out.wrong(f)
        rows = np.flatnonzero(wrong != held_out.wrong(next_f))
        crossings = s + (next_s - s) * (f[rows] - ZERO) / (f[rows] - next_f[rows])
        changes = np.where(wrong[rows], -1, 1) * held_out.share[rows]
        order = np.argsort(crossings)
        self._starts.append(np.append(s, crossings[order]))
        self._errors.append(np.cumsum(np.append(held_out.share @ wrong, changes[order])))

    def _b_is_unique(self, piece: PathPiece) -> bool:
        """At the middle of the piece. With squared slack or none, it always is."""
        if not self._linear_slack:
            return True
        tau = piece.length / 2
        _, lower, upper = self._problem.values_at(piece.s + tau)
        u = piece.u + tau * piece.du
        if (np.minimum(u - lower, upper - u) > 1e-6 * (upper - lower)).any():
            return True  # a u that is strictly inside its bounds holds f on its target
        low, high = self._optimal_shifts(piece, tau)
        return high - low <= ZERO

    def _optimal_shifts(self, piece: PathPiece, tau: float) -> tuple[float, float]:
        """How far b can move down and up at no cost."""
        target = self._problem.values_at(piece.s + tau)[TARGET]
        f = piece.f + tau * piece.df
        return best_shifts(self._terms, target - f[self._terms.row])


def validation_of(
    edges: Floats, errors: Floats, widths: Floats, classifier_error: float | None, rows: int
) -> Validation:
    """`errors` must not be empty. Among the steps with the least error, the widest is best."""
    step = int(np.where(errors == errors.min(), widths, -1).argmax())
    best = float(edges[step] + edges[step + 1]) / 2
    return Validation(
        frozen(edges), frozen(errors), best, float(errors[step]), classifier_error, rows
    )
