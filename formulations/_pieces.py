"""The variables and terms that the formulations are built of.

CVXPY is imported only to build, so that a native solve does not pay for it.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from svmqp.linalg.arrays import Floats, Matrix

if TYPE_CHECKING:
    import cvxpy as cp


@dataclass(frozen=True, eq=False)
class Costs:
    """The costs C_i = C·s_i, and the terms that they put into a primal or a dual.

    Each number that depends on C is one CVXPY parameter, which keeps the problems DPP.
    """

    C: float
    s: Floats
    power: float

    def slack(self, name: str) -> cp.Expression:
        """A variable ξ ≥ 0, or the constant 0 if the margin is hard."""
        import cvxpy as cp

        return cp.Constant(0) if math.isinf(self.C) else self.multiplier(name)

    def multiplier(self, name: str) -> cp.Expression:
        import cvxpy as cp

        return cp.Variable(len(self.s), name=name, nonneg=True)

    def penalty(self, *slacks: cp.Expression) -> cp.Expression | float:
        """Σ C_i ξ_i^p, summed over the slacks."""
        if math.isinf(self.C):
            return 0
        terms = [self.s @ raised(xi, self.power) for xi in slacks]
        return parameter("C", self.C) * sum(terms)

    def H(self, *multipliers: cp.Expression) -> cp.Expression | float:
        """Σ (p − 1) C_i (α_i / pC_i)^(p/(p − 1)), summed over the multipliers: Σ α_i² / 4C_i for
        squared slack, and 0 for linear."""
        p = self.power
        if p == 1:
            return 0
        if p == 2:
            terms = [(1 / self.s) @ alpha**2 for alpha in multipliers]
            return parameter("1/4C", 1 / (4 * self.C)) * sum(terms)
        cost = self.C * self.s  # the power's argument must be near 1, so C cannot be factored out
        return sum(
            (p - 1) * cost @ raised(alpha / (p * cost), p / (p - 1)) for alpha in multipliers
        )

    def total(self, nu: float) -> cp.Expression:
        """CνS, where S is the sum of the weights."""
        return parameter("C nu S", self.C * nu * self.s.sum())

    def box(self, multiplier: cp.Expression) -> cp.Constraint | None:
        """α_i ≤ C_i for linear slack. Otherwise no constraint."""
        if self.power != 1 or math.isinf(self.C):
            return None
        return multiplier <= parameter(f"C[{multiplier.name()}]", self.C) * self.s


def raised(x: cp.Expression, p: float) -> cp.Expression:
    """x^p. CVXPY rounds 1/p to a fraction, and fails if that is 0, ½ or 1 and 1/p is not."""
    import cvxpy as cp

    if p in (1, 2):
        return x if p == 1 else x**2
    nearness = max(p, 1 / (p - 1), 1 / abs(p - 2))
    return cp.power(x, p, max_denom=1024 * math.ceil(nearness / 100))


def parameter(name: str, value: float) -> cp.Expression:
    import cvxpy as cp

    return cp.Parameter(name=name, value=value, nonneg=True)


def hyperplane(Phi: Matrix) -> tuple[cp.Variable, cp.Variable]:
    """The variables w and b."""
    import cvxpy as cp

    return cp.Variable(Phi.shape[1], name="w"), cp.Variable(name="b")


def scalar(name: str, nonneg: bool = False) -> cp.Variable:
    import cvxpy as cp

    return cp.Variable(name=name, nonneg=nonneg)
