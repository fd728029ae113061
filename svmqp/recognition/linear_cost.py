"""A rule that hands a linear cost on w and b to the losses that it was summed from."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from svmqp.linalg.arrays import Floats
from svmqp.recognition.separable import NO_BLOCK, Separable, Step

#: A cost counts as handed over when this share of it is left, which is the rounding of a long sum.
_LEFT_OVER = 1e-14


@dataclass(frozen=True, eq=False)
class LinearCost(Step):
    """If q = Aᵀδ, then u − δ serves as u, with no q. So ½|r| + (τ − ½)r becomes one loss.

    δ is sought in proportion to the widths of the boxes, with one factor for each constraint.
    """

    delta: Floats

    @classmethod
    def find(cls, form: Separable) -> Step | None:
        width = np.nan_to_num(form.upper - form.lower, posinf=0) * (form.length > 1)
        if not ((form.q != 0) & form.protected & (form.p > 0)).any() or not width.any():
            return None
        _, block = np.unique(np.where(width > 0, form.block, NO_BLOCK), return_inverse=True)
        patterns = sparse.csr_array((width, (np.arange(len(width)), block)))
        A, q = form.A[:, form.protected], form.q[form.protected]
        size = abs(A).T @ width
        size[size == 0] = 1
        factors = np.linalg.lstsq((A.T @ patterns).toarray() / size[:, None], q / size)[0]
        delta = patterns @ factors
        left = form.q - delta @ form.A
        if (np.abs(left[form.protected]) > _LEFT_OVER * (np.abs(delta) @ abs(A))).any():
            return None
        after = replace(
            form,
            t=form.t - form.ridge * delta,
            lower=form.lower - delta,
            upper=form.upper - delta,
            q=np.where(form.protected, 0, left),
            constant=form.constant + float(delta @ (form.t - form.ridge * delta / 2)),
        )
        return cls(form, after, delta)

    def forward(self, x: Floats, u: Floats) -> tuple[Floats, Floats]:
        return x, u - self.delta

    def back(self, x: Floats, u: Floats) -> tuple[Floats, Floats]:
        return x, np.clip(u + self.delta, self.before.lower, self.before.upper)
