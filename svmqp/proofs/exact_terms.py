"""A formulation's `Terms`, with their numbers as exact rationals.

The floats in `Terms` have been rounded: C × weight, C/(1 − ε), (R″)'s t, and any C or ε that was
given as a fraction. A proof about those floats would be about another problem. So only their
structure is read from `Terms`: each term's row, its direction and its names. The numbers are worked
out again, in rationals, from the user's own y, weights, C and ε. That needs the formulation's
formula, so only the paper's formulations are accepted, whatever terms another may have.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from flint import fmpq

from svmqp import formulations as fm
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.formulation import Formulation
from svmqp.core.terms import Block
from svmqp.linalg.arrays import Floats, Indices
from svmqp.proofs.rationals import ONE, ZERO, Rationals, rational, rationals, total, zeros

#: A float multiplier this close to a bound, relatively, is guessed to be on it.
_NEAR_BOUND = 1e-11

_Scaled = fm.ScaledRegression | fm.ScaledClassification
_Covered = fm.Classification | fm.Regression | fm.SignedRegression | _Scaled


@dataclass(frozen=True, eq=False)
class ExactTerms:
    """minimise ½‖w‖² + Σ_r cost_r max(miss_r, 0)^power, with miss_r = sign_r (target_r − f_row(r)).

    Every term is a hinge. Its `sign` is +1 if it pushes f up and −1 if it pushes f down, and its
    multiplier is α_r = sign_r u_r ≥ 0. If `hard`, no miss is allowed and `cost` plays no part.
    """

    #: The number of rows in the data.
    rows: int
    row: Indices
    sign: Indices
    target: Rationals
    cost: Rationals
    power: int
    hard: bool
    blocks: tuple[Block, ...]

    @property
    def has_upper_bounds(self) -> bool:
        """Whether the dual has α ≤ cost."""
        return self.power == 1 and not self.hard

    @property
    def is_classifier(self) -> bool:
        """Whether each row has one term, for a margin, and not the two of a tube."""
        return bool(np.bincount(self.row).max() == 1)

    def miss(self, f: Rationals) -> Rationals:
        """How far each term is on the wrong side of its target, given each row's f."""
        return np.asarray(self.sign * (self.target - f[self.row]))

    def coefficients(self, alpha: Rationals) -> Rationals:
        """Each row's coefficient u_i in w = Σ u_i φ_i."""
        u = zeros(self.rows)
        np.add.at(u, self.row, self.sign * alpha)
        return u

    def loss(self, miss: Rationals) -> fmpq:
        """The primal's value, but for its ½‖w‖²."""
        missed = miss > 0
        return total(self.cost[missed] * miss[missed] ** self.power)

    def gain(self, alpha: Rationals) -> fmpq:
        """The dual's value, but for its −½‖w‖²."""
        value = total(self.sign * self.target * alpha)
        if self.power == 2:
            value -= total(alpha * alpha / self.cost) / 4
        return value

    def is_dual_feasible(self, alpha: Rationals) -> bool:
        if (alpha < 0).any() or (self.has_upper_bounds and (alpha > self.cost).any()):
            return False
        return bool(total(self.sign * alpha) == 0)

    def repaired(self, u: Floats, *, snap: bool = False) -> Rationals:
        """A feasible α near the rows' coefficients u. With `snap`, near a bound counts as on it."""
        near = _NEAR_BOUND if snap else 0.0
        rough = np.maximum(self.sign * u[self.row], 0.0)
        alpha = rationals(np.where(rough > near * rough.max(), rough, 0.0))
        at_cost = np.zeros(len(alpha), dtype=bool)
        if self.has_upper_bounds:
            at_cost = alpha >= self.cost * rational(1 - near)
            alpha[at_cost] = self.cost[at_cost]

        # Make Σu = 0 by lowering the sign that has more: free multipliers first, largest first.
        imbalance = total(self.sign * alpha)
        heavier, excess = (1 if imbalance > 0 else -1), abs(imbalance)
        for r in np.lexsort((-rough, at_cost, self.sign != heavier)):
            if excess == 0:
                break
            taken = min(alpha[r], excess)
            alpha[r] -= taken
            excess -= taken
        return alpha


def exact_terms(
    formulation: Formulation, data: Dataset, weight: Rationals | None = None
) -> ExactTerms:
    """The terms of one of the paper's ten formulations, with linear or squared slack or none.

    In all of them a term's target is (y − sign·ε)/k, and its cost is C·weight/k^(2 − power). Here k
    is 1 − ε for (R″) and (C′), and otherwise 1. For (C), ε is 0.

    Parameters
    ----------
    weight : ndarray, optional
        The exact sample weights, if the data's are not. They must be 0 on the same rows.
    """
    primal = _covered_primal(formulation)
    terms, hard, power = primal.terms(data), math.isinf(primal.C), int(primal.power)
    C = ONE if hard else rational(primal.C)
    epsilon = ZERO if isinstance(primal, fm.Classification) else rational(primal.epsilon)
    k = 1 - epsilon if isinstance(primal, _Scaled) else ONE
    if weight is None:
        weight = rationals(data.sample_weight)

    # The bounds would not do for the signs, since C × weight can underflow to 0.
    sign = np.concatenate([block.sign for block in terms.blocks]).astype(np.intp)
    y = rationals(primal.targets(data)[terms.row])
    target = (y - sign.astype(object) * epsilon) / k
    cost = weight[terms.row] * (C / k ** (2 - power))
    return ExactTerms(len(data), terms.row, sign, target, cost, power, hard, terms.blocks)


def _covered_primal(formulation: Formulation) -> _Covered:
    """A subclass may state any problem at all, so the classes must match exactly."""
    primal = getattr(formulation, "primal", formulation)
    if not (
        isinstance(primal, _Covered)
        and type(primal) in _Covered.__args__
        and type(formulation) in (type(primal), type(primal.dual()))
    ):
        raise InputError(
            f"no proof covers {type(formulation).__name__}; give one of {' '.join(fm.LABELS)} from "
            "svmqp.formulations, and not a subclass. For any other, a solution's gap and w_error "
            "are bounds in floating point."
        )
    if primal.power not in (1, 2):
        raise InputError(
            f"slack is {primal.slack!r}, which no proof covers; give 'linear' or 'squared'."
        )
    return primal
