"""Support vector data description, of Tax and Duin."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.kernels import RBF, Precomputed, describe
from svmqp.core.loss import Loss
from svmqp.core.maps import Map
from svmqp.core.program import Program
from svmqp.core.terms import Terms
from svmqp.formulations._base import Nu
from svmqp.formulations._pieces import hyperplane
from svmqp.formulations.catalogue.maps import InterceptAsMargin
from svmqp.formulations.one_class import OneClass
from svmqp.linalg.arrays import Floats

#: Rows that were scaled to one length have squared norms within this share of each other.
_SAME_LENGTH = 1e-14


@dataclass(frozen=True)
class EnclosingBall(Nu):
    """The smallest ball around most of the points. It makes no use of y.

    ::

        minimise    R² + (2/νS) Σ s_i ξ_i
        subject to  ‖φ_i − w‖² ≤ R² + 2ξ_i    [α_i]
                    ξ_i ≥ 0

    w is the centre, and f = ½(R² − ‖φ − w‖²) is negative outside. The problem is a quadratic
    program in w and b = ½(R² − ‖w‖² − κ). For a kernel whose K(x, x) is always κ, as the RBF
    kernel's is, f = w·φ + b. For any other, κ is 0 and f = w·φ + b − ½K(x, x).

    Parameters
    ----------
    nu : float
        At most this share of the weight is outside, and at least this share is support.
    """

    nu: float = 0.5

    def build(self, data: Dataset) -> Program:
        import cvxpy as cp

        Phi, _, cost = self._inputs(data, 2 / (self.nu * data.sample_weight.sum()))
        kappa, rest = _split_diagonal(data)
        w, b = hyperplane(Phi)
        xi = cost.slack("xi")
        return Program(
            cp.Minimize(cp.sum_squares(w) + 2 * b + kappa + cost.penalty(xi)),
            alpha=Phi @ w + b - rest[data.sample_weight > 0] / 2 >= -xi,
        )

    def terms(self, data: Dataset) -> Terms:
        kappa, rest = _split_diagonal(data)
        cost = 1 / (self.nu * data.sample_weight.sum())
        inside = Loss.hinge(1, rest / 2, cost, multipliers=("alpha",), slacks=("xi",))
        return replace(Terms.of(data, inside, prices={"b": 1}), constant=kappa / 2, scale=2.0)

    def targets(self, data: Dataset) -> Floats:
        return np.ones(len(data))

    def diagonal_coefficient(self, data: Dataset) -> float:
        return -0.5 if _split_diagonal(data)[1].any() else 0.0

    def reduction(self, data: Dataset) -> Map:
        """Where K(x, x) is constant, the one-class machine's w is νS times the centre."""
        constant, (kappa, _) = _constant_diagonal(data), _split_diagonal(data)
        if constant is None:
            raise InputError(
                f"K(x, x) is not constant with the {describe(data.kernel)}; use the RBF kernel, or "
                "scale each row to length 1."
            )
        total = self.nu * float(data.sample_weight.sum())
        value_scale = total**2 / 2
        return InterceptAsMargin(
            self,
            OneClass(self.nu),
            scale=total,
            shift=total * (kappa - constant) / 2,
            value_scale=value_scale,
            value_shift=-constant * value_scale,
        )


def _constant_diagonal(data: Dataset) -> float | None:
    """K(x, x), if every row has the same."""
    diagonal = data.uncentred_space.diagonal[data.sample_weight > 0]
    return float(diagonal.mean()) if np.ptp(diagonal) <= _SAME_LENGTH * diagonal.max() else None


def _split_diagonal(data: Dataset) -> tuple[float, Floats]:
    """κ, and each row's K(x, x) − κ.

    A precomputed kernel gives no K(x, x) for new points, which are taken to be like its rows.
    """
    constant = _constant_diagonal(data)
    if constant is not None and isinstance(data.kernel, RBF | Precomputed):
        return constant, np.zeros(len(data))
    return 0.0, data.uncentred_space.diagonal
