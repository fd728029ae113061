"""(νC), the classifier whose margin ρ is a variable, and its dual."""

from __future__ import annotations

from dataclasses import dataclass

from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.loss import Loss
from svmqp.core.program import Program
from svmqp.core.terms import Terms
from svmqp.formulations._base import Dual, Nu, WithBand
from svmqp.formulations._pieces import hyperplane, scalar
from svmqp.formulations.nu_regression import NuRegression

#: The largest ν is accepted as a message prints it, to twelve digits.
_PRINTED = 1e-11


def largest_nu(data: Dataset) -> float:
    """Twice the smaller class's share of the weight."""
    weight, y = data.sample_weight, data.signs
    return float(2 * min(weight[y > 0].sum(), weight[y < 0].sum()) / weight.sum())


@dataclass(frozen=True)
class NuClassification(Nu, WithBand):
    """(νC): the ν classifier, in LIBSVM's scaling. scikit-learn's ``NuSVC`` returns f/ρ.

    ::

        minimise    ½‖w‖² − νSρ + Σ s_i ξ_i
        subject to  y_i (w·φ_i + b) ≥ ρ − ξ_i    [α_i]
                    ξ_i ≥ 0

    Parameters
    ----------
    nu : float
        At most this share of the weight is inside the margin, and at least this share is support.
        It cannot exceed twice the smaller class's share.
    """

    nu: float = 0.5

    _label = "nuC"

    def build(self, data: Dataset) -> Program:
        import cvxpy as cp

        Phi, y, costs = self._inputs(data, 1.0)
        w, b = hyperplane(Phi)
        rho, xi = scalar("rho"), costs.slack("xi")
        return Program(
            cp.Minimize(cp.sum_squares(w) / 2 - costs.total(self.nu) * rho + costs.penalty(xi)),
            alpha=cp.multiply(y, Phi @ w + b) >= rho - xi,
        )

    def terms(self, data: Dataset) -> Terms:
        y, S, most = data.signs, data.sample_weight.sum(), largest_nu(data)
        if self.nu > most * (1 + _PRINTED):
            raise InputError(
                f"nu is {self.nu:.15g}, but it must be at most {most:.12g}, twice the "
                f"smaller class's share of the weight; give nu ≤ {most:.12g}."
            )
        margin = Loss.hinge(
            y, 0, 1, variables={"b": 1, "rho": -y}, multipliers=("alpha",), slacks=("xi",)
        )
        return Terms.of(data, margin, prices={"rho": -min(self.nu, most) * S})

    def dual(self) -> NuClassificationDual:
        return NuClassificationDual(self)

    def as_regression(self, C: float) -> NuRegression:
        """The ν theorem's partner, which has this solution times C for every C up to C*."""
        return NuRegression(self.nu, C)


class NuClassificationDual(Dual[NuClassification]):
    """(νCD): the dual of the ν classifier.

    ::

        maximise    −½‖Σ y_i α_i φ_i‖²
        subject to  Σ y_i α_i = 0    [b]
                    Σ α_i = νS       [ρ]
                    α_i ≤ s_i        [ξ_i]
                    α_i ≥ 0
    """

    _label = "nuCD"

    def build(self, data: Dataset) -> Program:
        import cvxpy as cp

        Phi, y, costs = self.primal._inputs(data, 1.0)
        alpha = costs.multiplier("alpha")
        w = Phi.T @ cp.multiply(y, alpha)
        return Program(
            cp.Maximize(-cp.sum_squares(w) / 2),
            b=y @ alpha == 0,
            rho=costs.total(self.primal.nu) == cp.sum(alpha),
            xi=costs.box(alpha),
        )
