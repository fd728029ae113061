"""The two problems of LIBLINEAR that the catalogue lacks. A constant column in X stands for b."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from svmqp.core.dataset import Dataset
from svmqp.core.formulation import Formulation
from svmqp.core.program import Program
from svmqp.core.terms import NO_ROW, Terms
from svmqp.formulations import Classification, Regression
from svmqp.linalg.arrays import Floats


@dataclass(frozen=True)
class WithoutIntercept(Formulation):
    """(R) with b = 0."""

    original: Regression

    def build(self, data: Dataset) -> Program:
        program = self.original.build(data)
        no_intercept = program.variables["b"] == 0
        return Program(program.problem.objective, **program.constraints, no_intercept=no_intercept)

    def terms(self, data: Dataset) -> Terms:
        terms = self.original.terms(data)
        return replace(terms, E=np.zeros((len(terms), 0)), q=np.zeros(0), names=())

    def targets(self, data: Dataset) -> Floats:
        return self.original.targets(data)


@dataclass(frozen=True)
class L1Penalty(Formulation):
    """(C) with b = 0, and with ‖w‖₁ in place of ½‖w‖².

    ::

        minimise    ‖w‖₁ + Σ C_i ξ_i^p
        subject to  y_i w·φ_i ≥ 1 − ξ_i    [α_i]
                    ξ_i ≥ 0
    """

    original: Classification

    def build(self, data: Dataset) -> Program:
        import cvxpy as cp

        Phi, y, C = self.original._inputs(data, self.original.C)
        w, xi = cp.Variable(Phi.shape[1], name="w"), C.slack("xi")
        return Program(
            cp.Minimize(cp.norm1(w) + C.penalty(xi)), alpha=cp.multiply(y, Phi @ w) >= 1 - xi
        )

    def terms(self, data: Dataset) -> Terms:
        """The weights are in z. After the rows' terms comes one for each |w_j|."""
        margins = self.original.terms(data)
        Phi = data.features[margins.row]
        width = Phi.shape[1]

        def extended(values: Floats, value: float) -> Floats:
            return np.append(values, np.full(width, value))

        return Terms(
            row=np.full(len(margins) + width, NO_ROW),
            target=extended(margins.target, 0),
            offset=extended(margins.offset, 0),
            lower=extended(margins.lower, -1),
            upper=extended(margins.upper, 1),
            ridge=extended(margins.ridge, 0),
            weight=extended(margins.weight, 1),
            E=sparse.vstack([sparse.csr_array(Phi), sparse.eye_array(width)], format="csr"),
            q=np.zeros(width),
            names=tuple(f"w{j}" for j in range(width)),
        )

    def name_variables(
        self, data: Dataset, w: Floats | None, z: Floats, u: Floats
    ) -> Mapping[str, Any]:
        return {"w": z}

    def targets(self, data: Dataset) -> Floats:
        return data.signs
