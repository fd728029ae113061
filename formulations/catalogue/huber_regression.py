"""The regressor with Huber's loss outside its tube."""

from __future__ import annotations

from dataclasses import dataclass

from svmqp.core.dataset import Dataset
from svmqp.core.loss import Loss
from svmqp.core.maps import Map
from svmqp.core.program import Program
from svmqp.core.terms import Terms
from svmqp.formulations._base import BuiltIn
from svmqp.formulations._pieces import hyperplane, parameter
from svmqp.formulations.catalogue.huber_classification import HuberClassification
from svmqp.formulations.catalogue.maps import KeepNearEdge
from svmqp.formulations.maps import two_targets
from svmqp.formulations.parameters import checked_cost, checked_epsilon, store
from svmqp.linalg.arrays import Floats


@dataclass(frozen=True)
class HuberRegression(BuiltIn):
    """The regressor whose loss is quadratic just outside the tube, and linear further out.

    ::

        minimise    ½‖w‖² + C Σ s_i (H_δ(ξ_i) + H_δ(ξ*_i))
        subject to  y_i − (w·φ_i + b) ≤ ε + ξ_i     [λ_i]
                    (w·φ_i + b) − y_i ≤ ε + ξ*_i    [λ*_i]
                    ξ_i, ξ*_i ≥ 0
        where       H_δ(ξ) = ½ξ² for ξ ≤ δ, else δ(ξ − ½δ)

    Parameters
    ----------
    C : float
        The cost of slack.
    epsilon : float
        The tube's half-width. At 0 this is Huber's own regression, with a ridge.
    delta : float
        The slack at which the loss turns linear.
    """

    C: float = 1.0
    epsilon: float = 0.1
    delta: float = 1.0

    def __post_init__(self) -> None:
        store(
            self,
            C=checked_cost(self.C, hard=False),
            epsilon=checked_epsilon(self.epsilon),
            delta=checked_cost(self.delta, hard=False, name="delta"),
        )

    def build(self, data: Dataset) -> Program:
        import cvxpy as cp

        Phi, y, costs = self._inputs(data, self.C)
        epsilon = parameter("epsilon", self.epsilon)
        w, b = hyperplane(Phi)
        xi, xi_star = costs.slack("xi"), costs.slack("xi_star")
        f = Phi @ w + b
        loss = costs.penalty(cp.huber(xi, self.delta) / 2, cp.huber(xi_star, self.delta) / 2)
        return Program(
            cp.Minimize(cp.sum_squares(w) / 2 + loss),
            lam=y - f <= epsilon + xi,
            lam_star=f - y <= epsilon + xi_star,
        )

    def terms(self, data: Dataset) -> Terms:
        y, slope, ridge = data.targets, self.C * self.delta, 1 / self.C
        below = Loss(y, 0, slope, ridge, offset=-self.epsilon, multipliers=("lam",), slacks=("xi",))
        above = Loss(
            y,
            -slope,
            0,
            ridge,
            offset=self.epsilon,
            sign=-1,
            multipliers=("lam_star",),
            slacks=("xi_star",),
        )
        return Terms.of(data, below, above)

    def targets(self, data: Dataset) -> Floats:
        return data.targets

    def reduction(self, data: Dataset) -> Map:
        """The paper's theorem, for this loss. It carries optima to optima from ε = a on."""
        mu, h = two_targets(data)
        k = h - checked_epsilon(self.epsilon, below=h)
        classifier = HuberClassification(self.C, self.delta / k)
        return KeepNearEdge(self, classifier, scale=1 / k, shift=-mu / k, y=data.signs)
