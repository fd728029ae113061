"""(νR), the regressor whose ε is a variable, and its dual."""

from __future__ import annotations

from dataclasses import dataclass

from svmqp.core.dataset import Dataset
from svmqp.core.loss import Loss
from svmqp.core.maps import Map
from svmqp.core.program import Program
from svmqp.core.terms import Terms
from svmqp.formulations._base import Dual, Nu, WithBand
from svmqp.formulations._pieces import hyperplane, scalar
from svmqp.formulations.maps import NuTheorem, two_targets
from svmqp.formulations.parameters import checked_cost
from svmqp.linalg.arrays import Floats


@dataclass(frozen=True)
class NuRegression(Nu, WithBand):
    """(νR): the ν regressor, on y as given, in LIBSVM's scaling.

    ::

        minimise    ½‖w‖² + C (ν S ε + Σ s_i (ξ_i + ξ*_i))
        subject to  y_i − (w·φ_i + b) ≤ ε + ξ_i     [λ_i]
                    (w·φ_i + b) − y_i ≤ ε + ξ*_i    [λ*_i]
                    ε, ξ_i, ξ*_i ≥ 0

    Parameters
    ----------
    nu : float
        At most this share of the weight is outside the tube.
    C : float
        The cost of slack, which must be finite.
    """

    nu: float = 0.5
    C: float = 1.0

    _label = "nuR"

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "C", checked_cost(self.C, hard=False))

    def build(self, data: Dataset) -> Program:
        import cvxpy as cp

        Phi, y, costs = self._inputs(data, self.C)
        w, b = hyperplane(Phi)
        epsilon, xi, xi_star = (
            scalar("epsilon", nonneg=True),
            costs.slack("xi"),
            costs.slack("xi_star"),
        )
        f = Phi @ w + b
        return Program(
            cp.Minimize(
                cp.sum_squares(w) / 2 + costs.total(self.nu) * epsilon + costs.penalty(xi, xi_star)
            ),
            lam=y - f <= epsilon + xi,
            lam_star=f - y <= epsilon + xi_star,
        )

    def terms(self, data: Dataset) -> Terms:
        y, C, S = data.targets, self.C, data.sample_weight.sum()
        below = Loss.hinge(
            1, y, C, variables={"b": 1, "epsilon": 1}, multipliers=("lam",), slacks=("xi",)
        )
        above = Loss.hinge(
            -1,
            y,
            C,
            variables={"b": 1, "epsilon": -1},
            multipliers=("lam_star",),
            slacks=("xi_star",),
        )
        prices = {"epsilon": C * self.nu * S}
        return Terms.of(data, below, above, prices=prices, nonnegative=["epsilon"])

    def targets(self, data: Dataset) -> Floats:
        return data.targets

    def dual(self) -> NuRegressionDual:
        return NuRegressionDual(self)

    def reduction(self, data: Dataset) -> Map:
        from svmqp.formulations.nu_classification import NuClassification

        (mu, h), C = two_targets(data), self.C
        return NuTheorem(
            self,
            NuClassification(self.nu),
            scale=1 / C,
            shift=-mu / C,
            value_shift=-h * self.nu * float(data.sample_weight.sum()) / C,
            y=data.signs,
            h=h,
        )


class NuRegressionDual(Dual[NuRegression]):
    """(νRD): the dual of the ν regressor.

    ::

        maximise    Σ y_i (λ_i − λ*_i) − ½‖Σ (λ_i − λ*_i) φ_i‖²
        subject to  Σ (λ_i − λ*_i) = 0        [b]
                    Σ (λ_i + λ*_i) ≤ C ν S    [ε]
                    λ_i, λ*_i ≤ C s_i         [ξ_i, ξ*_i]
                    λ_i, λ*_i ≥ 0
    """

    _label = "nuRD"

    def build(self, data: Dataset) -> Program:
        import cvxpy as cp

        Phi, y, costs = self.primal._inputs(data, self.primal.C)
        lam, lam_star = costs.multiplier("lam"), costs.multiplier("lam_star")
        w = Phi.T @ (lam - lam_star)
        return Program(
            cp.Maximize(y @ (lam - lam_star) - cp.sum_squares(w) / 2),
            b=cp.sum(lam - lam_star) == 0,
            epsilon=cp.sum(lam + lam_star) <= costs.total(self.primal.nu),
            xi=costs.box(lam),
            xi_star=costs.box(lam_star),
        )
