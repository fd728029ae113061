"""A formulation's band in rationals, worked out from its parameters and not from rounded edges."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import fmpq

from svmqp import formulations as fm
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.formulation import Formulation
from svmqp.formulations._base import Dual
from svmqp.linalg.arrays import Floats, Indices
from svmqp.proofs.rationals import (
    ONE,
    ZERO,
    Rationals,
    ascending,
    rational,
    rationals,
    total,
    zeros,
)

#: A float multiplier this close to a bound, relatively, is guessed to be on it.
_SNAP = 1e-11
_Covered = (
    fm.Classification
    | fm.Regression
    | fm.SignedRegression
    | fm.ScaledRegression
    | fm.ScaledClassification
)


@dataclass(frozen=True, eq=False)
class Edges:
    """min ½‖w‖² + Σ_k cost_k (miss_k)₊^power, where miss_k = sign_k (level_k − f[row_k]).

    There is one k for each finite edge of each row of positive weight: `sign` is +1 for a lower
    edge and −1 for an upper one. Its multiplier is α_k ≥ 0, and u_i = Σ sign_k α_k over row i's
    edges. If `hard`, no miss is allowed and `cost` plays no part.
    """

    size: int
    row: Indices
    sign: Indices
    level: Rationals
    cost: Rationals
    power: int
    hard: bool

    @property
    def capped(self) -> bool:
        """Whether α ≤ cost."""
        return self.power == 1 and not self.hard

    @property
    def one_sided(self) -> bool:
        """Whether this is a classifier's margin and not a tube."""
        return bool(np.bincount(self.row).max() == 1)

    def miss(self, f: Rationals) -> Rationals:
        return np.asarray(self.sign * (self.level - f[self.row]))

    def by_row(self, values: Rationals) -> Rationals:
        """Σ sign_k values_k for each row, which takes α to u."""
        result = zeros(self.size)
        np.add.at(result, self.row, self.sign * values)
        return result

    def penalty(self, miss: Rationals) -> fmpq:
        missed = miss > 0
        return total(self.cost[missed] * miss[missed] ** self.power)

    def gain(self, alpha: Rationals) -> fmpq:
        """The dual's value, but for its term −½‖w‖²."""
        H = total(alpha * alpha / self.cost) / 4 if self.power == 2 else ZERO
        return total(self.sign * self.level * alpha) - H

    def admits(self, alpha: Rationals) -> bool:
        """Whether α is feasible in the dual."""
        boxed = (alpha >= 0).all() and (not self.capped or (alpha <= self.cost).all())
        return bool(boxed and total(self.sign * alpha) == 0)

    def repaired(self, u: Floats, *, tidy: bool = False) -> Rationals:
        """A feasible α near the coefficients u. If `tidy`, near a bound counts as on it."""
        snap = _SNAP if tidy else 0.0
        rough = np.maximum(self.sign * u[self.row], 0.0)
        alpha = rationals(np.where(rough > snap * rough.max(), rough, 0.0))
        full = np.zeros(len(alpha), dtype=bool)
        if self.capped:
            full = alpha >= self.cost * rational(1 - snap)
            alpha[full] = self.cost[full]
        # The heavier sign gives up the excess, first where that takes nothing off a bound.
        excess = total(self.sign * alpha)
        heavier, excess = 1 if excess > 0 else -1, abs(excess)
        for k in np.lexsort((-rough, full, self.sign != heavier)):
            if excess == 0:
                break
            taken = min(alpha[k], excess)
            alpha[k], excess = alpha[k] - taken, excess - taken
        return alpha

    def intercepts(self, g: Rationals) -> tuple[fmpq, fmpq]:
        """The ends of the interval of best b for f = g + b. Neither rises when any g_i does.

        If no b meets a hard band, the first is above the second.
        """
        kinks, lower = self.level - g[self.row], self.sign > 0
        low, high = kinks[lower].max(), kinks[~lower].min()
        if self.hard or low <= high:
            return low, high
        order = ascending(kinks)
        pull = self.cost[lower].sum()
        if self.power == 1:
            passed = np.cumsum(self.cost[order])
            return kinks[order[(passed >= pull).argmax()]], kinks[order[(passed > pull).argmax()]]
        # Just past each kink, the loss has the derivative 2 (weight · b − moment).
        change = (self.sign * self.cost)[order]
        weight = pull - np.cumsum(change)
        moment = (self.cost * kinks)[lower].sum() - np.cumsum(change * kinks[order])
        last = np.flatnonzero(weight * kinks[order] <= moment)[-1]
        root = moment[last] / weight[last]
        return root, root

    def largest_margins(self, g: Rationals, error: Rationals) -> tuple[fmpq, fmpq]:
        """The most that a classifier's m_min and m_max can be, if g is off by up to `error`.

        With the error negated, the least.
        """
        reach: Any = self.sign * g[self.row] + error[self.row]
        positive, negative = reach[self.sign > 0].max(), reach[self.sign < 0].max()
        raised, lowered = self.intercepts(g - error), self.intercepts(g + error)
        m_min = max(positive + raised[0], negative - lowered[1], (positive + negative) / 2)
        return m_min, max(positive + raised[1], negative - lowered[0])


def threshold_of(m: fmpq) -> fmpq:
    """a = max(0, (m − 1)/(m + 1))."""
    return (m - 1) / (m + 1) if m > 1 else ZERO


def edges_of(formulation: Formulation, data: Dataset) -> Edges:
    """Raises `InputError` unless it is one of the paper's ten, with linear or squared slack."""
    primal = _covered(formulation)
    hard = math.isinf(primal.C)
    if primal.power not in (1, 2):
        raise InputError(
            f"slack is {primal.slack!r}, which no proof covers; give 'linear' or 'squared'."
        )
    C, power = ONE if hard else rational(primal.C), int(primal.power)
    epsilon = ZERO if isinstance(primal, fm.Classification) else rational(primal.epsilon)
    cost = C * rationals(data.sample_weight)
    if isinstance(primal, fm.Regression):
        return tube(data.targets, epsilon, cost, power, hard)
    if isinstance(primal, fm.SignedRegression):
        return tube(data.signs, epsilon, cost, power, hard)
    k = 1 - epsilon
    if power == 1:
        cost = cost / k
    if isinstance(primal, fm.ScaledRegression):  # 1 ≤ z ≤ t is |z − 1/k| ≤ ε/k
        return tube(data.signs, epsilon, cost, power, hard, divisor=k)
    return margin(data.signs, cost, power, hard)


def margin(y: Floats, cost: Rationals, power: int = 1, hard: bool = False) -> Edges:
    """y·f ≥ 1, for the rows of positive cost."""
    row = np.flatnonzero(cost > 0)
    return Edges(len(y), row, y[row].astype(np.intp), rationals(y[row]), cost[row], power, hard)


def tube(
    y: Floats,
    epsilon: fmpq,
    cost: Rationals,
    power: int = 1,
    hard: bool = False,
    divisor: fmpq = ONE,
) -> Edges:
    """|divisor·f − y| ≤ ε, for the rows of positive cost."""
    row = np.repeat(np.flatnonzero(cost > 0), 2)
    sign = np.tile(np.array([1, -1], dtype=np.intp), len(row) // 2)
    level = (rationals(y[row]) - sign.astype(object) * epsilon) / divisor
    return Edges(len(y), row, sign, level, cost[row], power, hard)


def _covered(formulation: Formulation) -> _Covered:
    """The primal. A subclass may state any problem at all, so the classes must match exactly."""
    primal = formulation.primal if isinstance(formulation, Dual) else formulation
    if (
        isinstance(primal, _Covered)
        and type(primal) in _Covered.__args__
        and type(formulation) in (type(primal), type(primal.dual()))
    ):
        return primal
    raise InputError(
        f"no proof covers {type(formulation).__name__}; give one of "
        f"{' '.join(fm.LABELS)} from svmqp.formulations, and not a subclass."
    )
