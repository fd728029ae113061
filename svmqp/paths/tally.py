"""The error on held-out rows, all along a path."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from svmqp.checks.old.intercept import intercepts
from svmqp.core.band import Band
from svmqp.display.plain import plain
from svmqp.linalg.arrays import Floats, frozen
from svmqp.paths.held_out import ZERO, HeldOut, rounded
from svmqp.paths.line import Line, Piece

#: A stretch narrower than this share of its place is an artefact of rounding.
_SLIVER = 1e-7
#: Where b is an interval, its middle is followed through this many points of a piece.
_NODES = 33


@dataclass(frozen=True, eq=False)
class Validation:
    """The share of held-out rows, by weight, that sign(f) gets wrong. It is a step function.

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
        values = vars(self) | {
            name: getattr(self, name) for name in ("beats_classifier", "standard_error")
        }
        return plain(values)


class Tally:
    """Watches a walk, and notes each s at which a held-out row changes sides."""

    def __init__(self, held: HeldOut, line: Line, band: Band) -> None:
        self._held, self._line, self._band = held, line, band
        self._starts: list[Floats] = []
        self._errors: list[Floats] = []
        self.rows = len(held.share)
        #: The s up to which it has watched.
        self.reach = math.nan

    def __call__(self, piece: Piece) -> None:
        n, band = len(self._band.lo), self._band
        ends = (0.0, 0.0) if band.hard or band.power == 2 else self._play(piece, piece.length / 2)
        unique = ends[1] - ends[0] <= ZERO
        values = []
        for tau in np.linspace(0, piece.length, 2 if unique else _NODES).tolist():
            # The walk's b may be one optimum of many, and a Solution takes their middle.
            shift = 0.0 if unique else sum(self._play(piece, tau)) / 2
            values.append((piece.s + tau, piece.f[n:] + tau * piece.df[n:] + shift))
        if piece.s == 0 and not unique:  # f is proportional to C, and has no sign at 0
            values[0] = 0.0, values[1][1]
        for (s, f), (next_s, next_f) in pairwise(values):
            self._cross(s, f, next_s, next_f)
        self.reach = piece.s + piece.length

    def steps(self) -> tuple[Floats, Floats]:
        """The edges of the steps in s, and the error on each."""
        starts, errors = (np.concatenate([[], *parts]) for parts in (self._starts, self._errors))
        wide = np.diff(starts, append=self.reach) > _SLIVER * np.abs(starts)
        first, starts, errors = starts[:1], starts[wide], rounded(errors[wide])
        changes = np.diff(errors, prepend=-1) != 0
        return np.concatenate([first, starts[changes][1:], [self.reach]]), errors[changes]

    def _cross(self, s: float, f: Floats, next_s: float, next_f: Floats) -> None:
        held = self._held
        wrong = held.wrong(f)
        rows = np.flatnonzero(wrong != held.wrong(next_f))
        when = s + (next_s - s) * (f[rows] - ZERO) / (f[rows] - next_f[rows])
        order = np.argsort(when)
        gains = np.where(wrong[rows], -1, 1) * held.share[rows]
        self._starts.append(np.append(s, when[order]))
        self._errors.append(np.cumsum(np.append(held.share @ wrong, gains[order])))

    def _play(self, piece: Piece, tau: float) -> tuple[float, float]:
        """How far b can move down and up at no cost."""
        lo, hi, _ = self._line.at(piece.s + tau)
        f = piece.f[: len(lo)] + tau * piece.df[: len(lo)]
        return intercepts(Band(lo, hi, 1.0, self._band.weight, 1), f)


def summarised(
    edges: Floats, errors: Floats, widths: Floats, classifier_error: float | None, rows: int
) -> Validation:
    """`errors` must not be empty. `widths` ranks the steps that tie."""
    step = int(np.where(errors == errors.min(), widths, -1).argmax())
    best = float(edges[step] + edges[step + 1]) / 2
    return Validation(
        frozen(edges), frozen(errors), best, float(errors[step]), classifier_error, rows
    )
