"""Replace a form by its dual, for a problem that was itself written as a dual."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from svmqp.linalg.arrays import Floats, Indices
from svmqp.recognition.separable import NO_BLOCK, Separable, Step, canonical


@dataclass(frozen=True, eq=False)
class Dualise(Step):
    """Each multiplier becomes a variable, and each variable a term. The optimum changes sign.

    The new form minimises Σ (½ ridge u² − t·u) + Σ_j (q − Aᵀu)_j²/(2p_j) − constant, where the
    term of a variable with p = 0 is an equality. Its multiplier is −x_j. The finite bounds on u
    follow, as inequalities.
    """

    terms: Indices
    variables: Indices

    @classmethod
    def of(cls, form: Separable) -> Step:
        terms, variables = np.flatnonzero(form.live_terms), np.flatnonzero(form.live_variables)
        lower, upper = form.lower[terms], form.upper[terms]
        floors, ceilings = np.flatnonzero(np.isfinite(lower)), np.flatnonzero(np.isfinite(upper))
        identity = sparse.eye_array(len(terms), format="csr")
        rows = [form.A[terms][:, variables].T, identity[floors], identity[ceilings]]
        sizes = len(variables), len(floors), len(ceilings)
        after = Separable(
            A=canonical(sparse.vstack(rows, format="csr")),
            t=np.concatenate([form.q[variables], lower[floors], upper[ceilings]]),
            lower=np.repeat([-np.inf, 0, -np.inf], sizes),
            upper=np.repeat([np.inf, np.inf, 0], sizes),
            ridge=np.pad(form.p[variables], (0, len(floors) + len(ceilings))),
            block=np.full(sum(sizes), NO_BLOCK),
            position=np.arange(sum(sizes)),
            p=form.ridge[terms],
            q=-form.t[terms],
            protected=form.has_no_bounds[terms],
            constant=-form.constant,
        )
        return cls(form, after, terms, variables)

    def forward(self, x: Floats, u: Floats) -> tuple[Floats, Floats]:
        form, terms = self.before, self.terms
        x = np.where(form.live_variables, x, 0)
        # What is left of a term's residual is the multiplier of the bound that its u is at.
        left = (form.ridge * u - form.residuals(x))[terms]
        floors = np.maximum(left[np.isfinite(form.lower[terms])], 0)
        ceilings = np.minimum(left[np.isfinite(form.upper[terms])], 0)
        return u[terms], np.concatenate([-x[self.variables], floors, ceilings])

    def back(self, x: Floats, u: Floats) -> tuple[Floats, Floats]:
        form = self.before
        old_x, old_u = np.zeros(len(form.q)), np.zeros(len(form.t))
        old_x[self.variables] = -u[: len(self.variables)]
        old_u[self.terms] = x
        return old_x, np.clip(old_u, form.lower, form.upper)
