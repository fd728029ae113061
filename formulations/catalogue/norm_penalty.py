"""The robust classifier of Xu, Caramanis and Mannor."""

from __future__ import annotations

import math
from dataclasses import dataclass

from svmqp.core.dataset import Dataset
from svmqp.core.formulation import Formulation
from svmqp.core.maps import Map
from svmqp.core.program import Program
from svmqp.formulations._base import BuiltIn
from svmqp.formulations._pieces import hyperplane, parameter
from svmqp.formulations.classification import Classification
from svmqp.formulations.parameters import checked_cost, store


@dataclass(frozen=True)
class NormPenaltyClassification(BuiltIn):
    """The classifier that pays for ‖w‖ and not its square. It is a second-order cone program.

    ::

        minimise    penalty ‖w‖ + Σ s_i ξ_i
        subject to  y_i (w·φ_i + b) ≥ 1 − ξ_i    [α_i]
                    ξ_i ≥ 0

    Parameters
    ----------
    penalty : float
        The price of ‖w‖.
    """

    penalty: float = 1.0

    def __post_init__(self) -> None:
        store(self, penalty=checked_cost(self.penalty, hard=False, name="penalty"))

    def build(self, data: Dataset) -> Program:
        import cvxpy as cp

        Phi, y, costs = self._inputs(data, 1.0)
        w, b = hyperplane(Phi)
        xi = costs.slack("xi")
        return Program(
            cp.Minimize(parameter("penalty", self.penalty) * cp.norm(w) + costs.penalty(xi)),
            alpha=cp.multiply(y, Phi @ w + b) >= 1 - xi,
        )

    def terms(self, data: Dataset) -> None:
        """None, as it is not a quadratic program."""

    def map_to(self, other: Formulation, data: Dataset) -> Map | None:
        """To (C) at any cost. It carries optima to optima if (C)'s ‖w‖ is C × penalty."""
        if type(other) is not Classification or other.power != 1 or math.isinf(other.C):
            return None
        norm = other.C * self.penalty
        return Map(self, other, value_scale=other.C, value_shift=-(norm**2) / 2)
