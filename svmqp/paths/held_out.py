"""The error on held-out rows, all along a path."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from svmqp.checks.intercept import intercepts
from svmqp.core import validation
from svmqp.core.arrays import Floats, Mask, Matrix, frozen
from svmqp.core.band import Band
from svmqp.core.dataset import Dataset, label_name, sorted_labels
from svmqp.core.errors import InputError
from svmqp.paths.line import Line, Piece

#: A decision value this near 0 counts as 0, which predicts the class −1.
_ZERO = 1e-9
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
        """The binomial standard error of `best_error`."""
        return math.sqrt(self.best_error * (1 - self.best_error) / self.rows)

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"beats_classifier": self.beats_classifier}


@dataclass(frozen=True, eq=False)
class HeldOut:
    X: Matrix
    positive: Mask
    #: Each row's share of the weight.
    share: Floats
    #: Each row's squared length in features that the training rows lack, if it has any.
    beyond: Floats | None = None

    def wrong(self, f: Floats) -> Mask:
        return np.asarray((f > _ZERO) != self.positive)

    def error(self, f: Floats) -> float:
        return float(_rounded(self.share @ self.wrong(f)))


def checked(held_out: Any, data: Dataset) -> HeldOut | None:
    """The held-out rows, with their labels read as the training data's."""
    if held_out is None or isinstance(held_out, HeldOut):
        return held_out
    if isinstance(held_out, Dataset):
        X, y, weight = held_out.X, held_out.y, held_out.sample_weight
        names = {held_out.class_names, data.class_names} - {None, ("-1", "1")}
        if len(names) > 1:
            raise InputError(
                f"held_out has the classes {held_out.class_names} and the training data "
                f"{data.class_names}; give rows with the same labels."
            )
        if held_out.class_names == data.class_names:  # even if only one of the two is coded as ±1
            y, data = held_out.signs, data.signed()
    elif isinstance(held_out, tuple | list) and len(held_out) == 2:
        X = validation.matrix("held_out X", held_out[0])
        y, weight = validation.labels(held_out[1], X.shape[0]), np.ones(X.shape[0])
    else:
        raise InputError(f"held_out is {type(held_out).__name__}; give a Dataset or a pair (X, y).")
    if X.shape[1] != data.X.shape[1] or not X.shape[0]:
        raise InputError(
            f"held_out has shape {X.shape} and the training data {data.X.shape[1]} columns; "
            "give at least one row, with the same features in the same order."
        )
    kept = np.flatnonzero(weight)
    signs = signs_like(y[kept], data.y[data.sample_weight > 0], data.class_names)
    return HeldOut(X[kept], signs > 0, weight[kept] / weight.sum())


def signs_like(y: Any, training: Any, names: tuple[str, str] | None = None) -> Floats:
    """Labels as ±1, given the training labels, and the `names` by which their classes also go."""
    own = tuple(map(label_name, sorted_labels(training)))
    labels, index = np.unique(y, return_inverse=True)
    given = [label_name(label) for label in labels.tolist()]
    for known in (own, names or own):
        if set(given) <= set(known):
            return np.array([1.0 if name == known[1] else -1.0 for name in given])[index]
    strange = next(name for name in given if name not in own)
    raise InputError(f"a held-out label is {strange!r}; give only {own[0]!r} and {own[1]!r}.")


def split(data: Dataset, share: float, seed: int) -> tuple[Dataset, tuple[Matrix, Any]]:
    """Hold out a share of each class. Those rows stay in the data with a weight of 0."""
    if not 0 < share < 1:
        raise InputError(f"the share to hold out is {share:g}; give a number between 0 and 1.")
    if seed < 0:
        raise InputError(f"the seed is {seed}; give a whole number of 0 or more.")
    rng, held = np.random.default_rng(seed), np.zeros(len(data), bool)
    for sign in (-1, 1):
        rows = rng.permutation(np.flatnonzero((data.signs == sign) & (data.sample_weight > 0)))
        held[rows[: min(round(share * len(rows)), len(rows) - 1)]] = True
    if not held.any():
        raise InputError(f"a share of {share:g} holds out none of {len(data)} rows; give more.")
    weight = data.sample_weight * ~held
    rest = Dataset(data.X, data.y, data.kernel, weight, class_names=data.class_names)
    return rest, (data.X[np.flatnonzero(held)], data.y[held])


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
        unique = ends[1] - ends[0] <= _ZERO
        values = []
        for tau in np.linspace(0, piece.length, 2 if unique else _NODES):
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
        first, starts, errors = starts[:1], starts[wide], _rounded(errors[wide])
        changes = np.diff(errors, prepend=-1) != 0
        return np.concatenate([first, starts[changes][1:], [self.reach]]), errors[changes]

    def _cross(self, s: float, f: Floats, next_s: float, next_f: Floats) -> None:
        held = self._held
        wrong = held.wrong(f)
        rows = np.flatnonzero(wrong != held.wrong(next_f))
        when = s + (next_s - s) * (f[rows] - _ZERO) / (f[rows] - next_f[rows])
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


def _rounded(error: Any) -> Any:
    """So that equal errors compare equal, in whatever order their rows were added."""
    return np.round(error, 12) + 0.0
