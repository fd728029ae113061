"""The one-class machine, which parts the data from the origin, and its dual."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from svmqp.core.dataset import Dataset
from svmqp.core.loss import Loss
from svmqp.core.program import Program
from svmqp.core.terms import Terms
from svmqp.formulations._base import Dual, Nu, WithBand
from svmqp.formulations._pieces import hyperplane, scalar
from svmqp.linalg.arrays import Floats


@dataclass(frozen=True)
class OneClass(Nu, WithBand):
    """The one-class machine. It makes no use of y, and f = w·φ − ρ is negative on outliers.

    ::

        minimise    ½‖w‖² − νSρ + Σ s_i ξ_i
        subject to  w·φ_i ≥ ρ − ξ_i    [α_i]
                    ξ_i ≥ 0

    Parameters
    ----------
    nu : float
        At most this share of the weight is outliers, and at least this share is support.
    """

    nu: float = 0.5

    _label = "O"

    def build(self, data: Dataset) -> Program:
        import cvxpy as cp

        Phi, _, costs = self._inputs(data, 1.0)
        w, _ = hyperplane(Phi)
        rho, xi = scalar("rho"), costs.slack("xi")
        return Program(
            cp.Minimize(cp.sum_squares(w) / 2 - costs.total(self.nu) * rho + costs.penalty(xi)),
            alpha=Phi @ w >= rho - xi,
        )

    def terms(self, data: Dataset) -> Terms:
        margin = Loss.hinge(1, 0, 1, variables={"rho": -1}, multipliers=("alpha",), slacks=("xi",))
        return Terms.of(data, margin, prices={"rho": -self.nu * data.sample_weight.sum()})

    def targets(self, data: Dataset) -> Floats:
        return np.ones(len(data))

    def dual(self) -> OneClassDual:
        return OneClassDual(self)


class OneClassDual(Dual[OneClass]):
    """The dual of the one-class machine.

    ::

        maximise    −½‖Σ α_i φ_i‖²
        subject to  Σ α_i = νS    [ρ]
                    α_i ≤ s_i     [ξ_i]
                    α_i ≥ 0
    """

    _label = "OD"

    def build(self, data: Dataset) -> Program:
        import cvxpy as cp

        Phi, _, costs = self.primal._inputs(data, 1.0)
        alpha = costs.multiplier("alpha")
        return Program(
            cp.Maximize(-cp.sum_squares(Phi.T @ alpha) / 2),
            rho=costs.total(self.primal.nu) == cp.sum(alpha),
            xi=costs.box(alpha),
        )
