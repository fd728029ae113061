"""Write a simplified form as `Terms`, and carry points between the two."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from svmqp.core.terms import NO_ROW, Block
from svmqp.linalg.arrays import EPS, Floats, Indices, Mask, Matrix
from svmqp.recognition.data_rows import DataRows
from svmqp.recognition.parallel_rows import divided_rows, leading_entries
from svmqp.recognition.separable import Separable

#: A matrix with up to this many columns is held dense, however many of its entries are 0.
_NARROW = 64


@dataclass(frozen=True, eq=False)
class Layout:
    """Where each variable and term of `form` goes, and in what units.

    The penalised variables become w, each measured from the point where its own cost is least. The
    others become z. The objective is divided by the least penalty, so that ‖w − w*‖ bounds the
    error in the user's own variables.

    Attributes
    ----------
    w, z, terms : ndarray
        Their indices in `form`. If nothing is penalised, the terms' w is one idle coordinate.
    rows : DataRows or None
        If None, the terms have `features` of their own.
    b : int or None
        The variable that the user calls b.
    """

    form: Separable
    w: Indices
    z: Indices
    terms: Indices
    rows: DataRows | None
    b: int | None

    @classmethod
    def of(cls, form: Separable, w: Indices, rows: DataRows | None, b: int | None) -> Layout:
        z = np.flatnonzero(form.live_variables & (form.p == 0))
        terms = np.flatnonzero(form.live_terms)
        return cls(form, w, z, terms if len(terms) else np.array([0]), rows, b)  # an empty term

    @cached_property
    def penalty(self) -> float:
        return float(self.form.p[self.w].min()) if len(self.w) else 1.0

    def forward(self, x: Floats, u: Floats) -> tuple[Floats, Floats, Floats]:
        """w, z and u of the terms, from a point of the form."""
        w = (x[self.w] - self._origin) * self._stretch if len(self.w) else np.zeros(1)
        return w, x[self.z], u[self.terms] * self._multiple / self.penalty

    def back(self, w: Floats, z: Floats, u: Floats) -> tuple[Floats, Floats]:
        form = self.form
        x, form_u = np.zeros(len(form.q)), np.zeros(len(form.t))
        x[self.w], x[self.z] = self._origin + w[: len(self.w)] / self._stretch, z
        form_u[self.terms] = u * self.penalty / self._multiple
        return x, np.clip(form_u, form.lower, form.upper)

    def arrays(self) -> dict[str, Any]:
        """The fields of `Terms` that are numbers."""
        form, terms, k, penalty = self.form, self.terms, self._multiple, self.penalty
        t = form.t[terms] - self._on_w @ self._origin
        bounds = np.stack([form.lower[terms], form.upper[terms]]) * (k / penalty) + 0.0
        row, features = self._points()
        return {
            "row": row,
            "target": t / k + 0.0,
            "offset": np.zeros(len(terms)),
            "lower": bounds.min(axis=0),
            "upper": bounds.max(axis=0),
            "ridge": form.ridge[terms] * penalty / k / k,
            "E": _dense_if_cheap(divided_rows(self._on_z, k)),
            "q": form.q[self.z] / penalty,
            "constant": self._constant / penalty,
            "features": features,
        }

    def blocks(self, names: Mapping[int, str]) -> tuple[Block, ...]:
        """A block for each run of terms from one constraint, under that constraint's name."""
        block = self.form.block[self.terms]
        starts = np.flatnonzero(np.diff(block, prepend=np.inf)).tolist()
        blocks, unused = [], dict(names)
        for start, stop in zip(starts, [*starts[1:], len(block)], strict=False):
            span, name = slice(start, stop), unused.pop(int(block[start]), None)
            sign = -np.sign(self._multiple[span])  # CVXPY's multiplier is −u in the form
            blocks.append(Block(span, () if name is None else (name,), sign=sign))
        return tuple(blocks)

    @cached_property
    def _origin(self) -> Floats:
        return -self.form.q[self.w] / self.form.p[self.w]

    @cached_property
    def _stretch(self) -> Floats:
        return np.sqrt(self.form.p[self.w] / self.penalty)

    @property
    def _constant(self) -> float:
        """With the cost of w at its origin, which cancels the constant of a completed square."""
        constant = self.form.constant + float(self.form.q[self.w] @ self._origin) / 2
        return constant if abs(constant) > 8 * EPS * abs(self.form.constant) else 0.0

    @cached_property
    def _live_rows(self) -> sparse.csr_array:
        return self.form.A[self.terms]

    @cached_property
    def _on_w(self) -> sparse.csr_array:
        return self._live_rows[:, self.w]

    @cached_property
    def _on_z(self) -> sparse.csr_array:
        return self._live_rows[:, self.z]

    @cached_property
    def _multiple(self) -> Floats:
        """What each term is divided by: so that it reads a row, or its intercept has coefficient 1.

        Failing those, a constraint's largest coefficient becomes 1, as does a lone variable's.
        """
        form, terms, A = self.form, self.terms, self._live_rows
        length = form.length[terms]
        k = np.where(length == 1, leading_entries(A), 1.0)
        is_constraint = (form.ridge == 0)[terms] & np.isinf(form.upper - form.lower)[terms]
        constraints = np.flatnonzero(is_constraint & (length > 1))
        if len(constraints):
            rows = A[constraints]
            k[constraints] = np.maximum.reduceat(np.abs(rows.data), rows.indptr[:-1])
        if self.rows is not None:
            return np.where(self.rows.row[terms] == NO_ROW, k, self.rows.multiple[terms])
        return np.where(self._intercept == 0, k, self._intercept)

    @cached_property
    def _intercept(self) -> Floats:
        """Each term's coefficient on b, or else on the most used z, if they are all of one size."""
        if not len(self.z):
            return np.zeros(len(self.terms))
        named = np.flatnonzero(self.z == self.b)
        column = named[0] if len(named) else self.form.uses[self.z].argmax()
        values: Floats = self._on_z @ (np.arange(len(self.z)) == column).astype(np.float64)
        sizes = np.abs(values[values != 0])
        return values if (sizes == sizes[:1]).all() else np.zeros(len(values))

    def _points(self) -> tuple[Indices, Matrix | None]:
        """Each term's row, and the features that it is a row of, unless they are the data's."""
        if self.rows is not None:
            return self.rows.row[self.terms], None
        has_row: Mask = np.diff(self._on_w.indptr) > 0
        if not has_row.any():
            return np.full(len(self.terms), NO_ROW), np.zeros((1, len(self.w) or 1))
        has_row |= self._intercept != 0
        features = divided_rows(self._on_w, self._multiple)
        if (self._stretch != 1).any():
            features.data /= self._stretch[features.indices]
        features = _dense_if_cheap(features if has_row.all() else features[has_row])
        return np.where(has_row, np.cumsum(has_row) - 1, NO_ROW), features


def _dense_if_cheap(matrix: sparse.csr_array) -> Matrix:
    height, width = matrix.shape
    return matrix.toarray() if width <= _NARROW or 4 * matrix.nnz >= height * width else matrix
