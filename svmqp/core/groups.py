"""Find out whether the unpenalised variables only give each group of terms its own intercept."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from svmqp.linalg.arrays import Floats, Indices, Mask, Matrix

NO_GROUP = -1
#: With more variables than this, the search is not worth making.
_MOST_GROUPS = 8


@dataclass(frozen=True, eq=False)
class Groups:
    """As many groups of terms as there are variables z, where a group's terms share a row of E.

    Each group then has its own intercept, `basis` @ z, and Eᵀu = q fixes the sum of its u. (C) and
    (R) have one group. The ν forms have two: the terms that push up, and those that push down.
    """

    #: Each term's group, or `NO_GROUP`.
    label: Indices
    #: The groups' rows of E. It is invertible.
    basis: Floats

    def __len__(self) -> int:
        return len(self.basis)

    @cached_property
    def inverse(self) -> Floats:
        if len(self) == 1:  # the usual case, for which LAPACK's overhead counts
            return 1 / self.basis
        return np.asarray(np.linalg.inv(self.basis), dtype=np.float64)

    def members(self, group: int) -> Indices:
        return np.flatnonzero(self.label == group)

    def variables(self, intercepts: Floats | list[float]) -> Floats:
        """The z that gives the groups these intercepts."""
        return self.inverse @ intercepts

    def totals(self, q: Floats) -> Floats:
        """The sum of u in each group, if the terms in no group add nothing to Eᵀu = q."""
        return q @ self.inverse


def groups_of(E: Matrix, among: Mask) -> Groups | None:
    """The groups that these terms form, if they form any. One whose row of E is 0 needs none."""
    count = E.shape[1]
    if sparse.issparse(E) or count > _MOST_GROUPS:
        return None
    label, basis = np.full(len(E), NO_GROUP), np.zeros((count, count))
    left = among & ~_equal_rows(E, np.zeros(count))
    for group in range(count):
        if not left.any():
            return None
        basis[group] = E[left.argmax()]
        members = _equal_rows(E, basis[group])
        label[members] = group
        left &= ~members
    if left.any() or (count > 1 and np.linalg.matrix_rank(basis) < count):
        return None
    return Groups(label, basis)


def _equal_rows(E: Floats, row: Floats) -> Mask:
    equal = np.ones(len(E), dtype=bool)
    for column, value in zip(E.T, row, strict=True):  # far faster than all(axis=1) on few columns
        equal &= column == value
    return equal
