"""The nearest points of two reduced convex hulls: Bennett and Bredensteiner; Crisp and Burges."""

from __future__ import annotations

from dataclasses import dataclass, replace

from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.loss import Loss
from svmqp.core.maps import Duality, Map
from svmqp.core.program import Program
from svmqp.core.terms import Terms
from svmqp.formulations._base import BuiltIn, Dual
from svmqp.formulations._pieces import hyperplane, scalar
from svmqp.formulations.catalogue.maps import NegateValue
from svmqp.formulations.nu_classification import NuClassification, largest_nu
from svmqp.formulations.parameters import checked_cost, store

#: The least μ is accepted as a message prints it, to twelve digits.
_PRINTED = 1e-11


@dataclass(frozen=True)
class ReducedHulls(BuiltIn):
    """The nearest points of the classes' convex hulls, where no row may have a share above μ.

    ::

        minimise    ½‖Σ y_i c_i φ_i‖²
        subject to  Σ y_i c_i = 0    [b]
                    Σ c_i = 2        [ρ]
                    c_i ≤ μ s_i      [ξ_i]
                    c_i ≥ 0

    The two equalities make Σ c_i = 1 in each class. Like an SVM's dual, it has a variable for each
    row, and its multipliers hold the classifier. w is the difference of the two points. b is the
    ν classifier's, which is not that of the plane halfway between them.

    Parameters
    ----------
    mu : float
        At least 1 over the smaller class's weight. At 1, with no weights, the hulls are whole.
    """

    mu: float = 1.0

    def __post_init__(self) -> None:
        store(self, mu=checked_cost(self.mu, hard=False, name="mu"))

    @property
    def is_dual(self) -> bool:
        return True

    def build(self, data: Dataset) -> Program:
        import cvxpy as cp

        Phi, y, mu = self._inputs(data, self.mu)
        c = mu.multiplier("c")
        return Program(
            cp.Minimize(cp.sum_squares(Phi.T @ cp.multiply(y, c)) / 2),
            b=y @ c == 0,
            rho=2 - cp.sum(c) == 0,
            xi=mu.box(c),
        )

    def terms(self, data: Dataset) -> Terms:
        y, least = data.signs, 2 / (largest_nu(data) * data.sample_weight.sum())
        if self.mu < least * (1 - _PRINTED):
            raise InputError(
                f"mu is {self.mu:.15g}, which leaves the smaller class's hull empty; "
                f"give mu ≥ {least:.12g}, which is 1 over that class's weight."
            )
        variables, mu = {"b": 1, "rho": -y}, max(self.mu, least)
        margin = Loss.hinge(y, 0, mu, variables=variables, multipliers=("c",), slacks=("xi",))
        return replace(Terms.of(data, margin, prices={"rho": -2}), scale=-1.0)

    def dual(self) -> WidestSlab:
        """Written out, because a derived dual is that of the terms, and so this problem again."""
        return WidestSlab(self)

    def reduction(self, data: Dataset) -> Map:
        """It is the ν classifier's dual at ν = 2/(μS), with α = c/μ."""
        slab = self.dual()
        classifier = NuClassification(min(2 / (self.mu * data.sample_weight.sum()), 1.0))
        to_classifier = NegateValue(slab, classifier, 1 / self.mu, -1 / self.mu**2, {"c": "alpha"})
        return Duality(self, slab).then(to_classifier)


class WidestSlab(Dual[ReducedHulls]):
    """The dual of the nearest points: the widest slab between the two reduced hulls.

    ::

        maximise    2ρ − ½‖w‖² − μ Σ s_i ξ_i
        subject to  y_i (w·φ_i + b) ≥ ρ − ξ_i    [c_i]
                    ξ_i ≥ 0
    """

    _label = "ReducedHulls.dual()"

    @property
    def is_dual(self) -> bool:
        return False

    def build(self, data: Dataset) -> Program:
        import cvxpy as cp

        Phi, y, mu = self.primal._inputs(data, self.primal.mu)
        w, b = hyperplane(Phi)
        rho, xi = scalar("rho"), mu.slack("xi")
        return Program(
            cp.Maximize(2 * rho - cp.sum_squares(w) / 2 - mu.penalty(xi)),
            c=cp.multiply(y, Phi @ w + b) >= rho - xi,
        )
