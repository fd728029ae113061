"""The form in which a quadratic program is simplified: a cost on each variable, plus terms."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from svmqp.linalg.arrays import Floats, Indices, Mask

#: The `block` of a term that stands for no constraint.
NO_BLOCK = -1
PER_TERM = "t", "lower", "upper", "ridge", "block", "position"


@dataclass(frozen=True, eq=False, kw_only=True)
class Separable:
    """Minimise constant + Σ_j (½ p_j x_j² + q_j x_j) + Σ_r L_r(t_r − A_r·x).

    L_r is a `Loss`, with its `lower`, `upper` and `ridge`. At an optimum, p·x + q = Aᵀu. A variable
    or a term that is removed keeps its place with zeros in it, so that no index ever changes.

    Attributes
    ----------
    A : sparse array
        With sorted indices, and no stored zeros.
    block, position : ndarray
        Which constraint of the standard form each term comes from, and which of its rows.
    protected : ndarray
        The variables that no rule may remove, such as w and b.
    """

    A: sparse.csr_array
    t: Floats
    lower: Floats
    upper: Floats
    ridge: Floats
    block: Indices
    position: Indices
    p: Floats
    q: Floats
    protected: Mask
    constant: float

    @cached_property
    def length(self) -> Indices:
        """How many variables each term has."""
        return np.asarray(np.diff(self.A.indptr), dtype=np.intp)

    @cached_property
    def uses(self) -> Indices:
        """How many terms each variable is in."""
        return np.asarray(np.diff(self._columns.indptr), dtype=np.intp)

    @cached_property
    def live_terms(self) -> Mask:
        return np.asarray((self.lower != 0) | (self.upper != 0))

    @cached_property
    def live_variables(self) -> Mask:
        return np.asarray((self.uses > 0) | (self.p > 0) | (self.q != 0) | self.protected)

    @cached_property
    def has_no_bounds(self) -> Mask:
        """The equalities and the squares."""
        return np.asarray(np.isinf(self.lower) & np.isinf(self.upper))

    @cached_property
    def _columns(self) -> sparse.csc_array:
        return self.A.tocsc()

    def entries(self, variables: Indices, count: int) -> tuple[Indices, Floats]:
        """For variables in `count` terms, those terms and the coefficients, one column for each."""
        columns = self._columns
        places = columns.indptr[variables] + np.arange(count)[:, None]
        return columns.indices[places].astype(np.intp), columns.data[places]

    def residuals(self, x: Floats) -> Floats:
        return np.asarray(self.t - self.A @ x)

    def copied(self, *names: str) -> list[Any]:
        return [getattr(self, name).copy() for name in names]

    def without_variables(self, variables: Indices) -> Separable:
        kept = np.ones(len(self.q), dtype=bool)
        kept[variables] = False
        A = _with_entries(self.A, kept[self.A.indices])
        return replace(self, A=A, p=self.p * kept, q=self.q * kept)

    def without_terms(self, terms: Indices) -> Separable:
        kept = np.ones(len(self.t), dtype=bool)
        kept[terms] = False
        A = self.A
        if self.length[terms].any():
            A = _with_entries(A, np.repeat(kept, self.length))
        t, lower, upper, ridge = np.where(kept, [self.t, self.lower, self.upper, self.ridge], 0)
        return replace(self, A=A, t=t, lower=lower, upper=upper, ridge=ridge)


@dataclass(frozen=True, eq=False)
class Step:
    """A change from one form to another with the same optimum, and the way there and back."""

    before: Separable
    after: Separable

    def forward(self, x: Floats, u: Floats) -> tuple[Floats, Floats]:
        """A point of `after` from one of `before`. Entries of what was removed mean nothing."""
        return x, u

    def back(self, x: Floats, u: Floats) -> tuple[Floats, Floats]:
        """The reverse, for a point that is 0 on what was removed. It may overwrite x and u."""
        raise NotImplementedError


def best_multipliers(form: Separable, terms: Indices, s: Floats) -> Floats:
    """For each of these terms, a u that attains its loss at the residual s."""
    lower, upper, ridge = form.lower[terms], form.upper[terms], form.ridge[terms]
    unbounded = np.divide(s, ridge, out=np.where(s > 0, np.inf, -np.inf), where=ridge > 0)
    return np.clip(unbounded, lower, upper)


def disjoint(terms: Indices, count: int) -> Mask:
    """Choose among the columns of `terms` so that none of the `count` terms is in two of them.

    Each term goes to the column with the highest priority. The priorities are shuffled, so that a
    chain of variables loses a share of its links in each pass, and not only one.
    """
    if np.bincount(terms.ravel(), minlength=1).max() <= 1:
        return np.ones(terms.shape[1], dtype=bool)
    priority = np.random.default_rng(0).permutation(terms.shape[1])
    highest = np.zeros(count, dtype=np.intp)
    for row in terms:
        np.maximum.at(highest, row, priority)
    return np.asarray((highest[terms] == priority).all(axis=0))


def canonical(matrix: Any) -> sparse.csr_array:
    """The matrix as `Separable` holds it. A CSR matrix is changed in place."""
    matrix = sparse.csr_array(matrix)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def _with_entries(A: sparse.csr_array, kept: Mask) -> sparse.csr_array:
    result = sparse.csr_array((A.data * kept, A.indices.copy(), A.indptr.copy()), shape=A.shape)
    result.eliminate_zeros()
    return result
