"""CVXPY problems that are written from arrays: a standard form, its dual, and the dual of terms.

Each class holds its `program`, and reads the point out of a solved program of that structure.
Importing this module imports CVXPY, which is slow.
"""

from __future__ import annotations

from collections.abc import Iterator

import cvxpy as cp
import numpy as np
from scipy import sparse

from svmqp.core.conic import ConicPoint, ConicProblem
from svmqp.core.dataset import Dataset
from svmqp.core.program import Program
from svmqp.core.terms import Terms
from svmqp.linalg.arrays import Floats, Matrix
from svmqp.recognition.simplify import split_squares

#: Solvers scale a problem themselves, but only by factors of up to about 2 to this power.
_ORDINARY_EXPONENT = 13


class StandardProgram:
    """A quadratic program's standard form, so that any solver's point is in its coordinates.

    With `factored`, the objective is a sum of squares, for a solver that turns it into a cone.
    """

    def __init__(self, conic: ConicProblem, *, factored: bool) -> None:
        self._conic, x = conic, cp.Variable(len(conic.q), name="x")
        self._units = np.where(conic.P.diagonal() == 0, _units(conic.A), 1)
        is_equality = np.arange(len(conic.b)) < conic.rows_in("zero")
        self._equal, self._at_most = is_equality, ~is_equality & np.isfinite(conic.b)
        A, b, q = conic.A @ sparse.diags_array(self._units), conic.b, conic.q * self._units
        self.program = Program(
            cp.Minimize(_half_square(conic.P, x, factored=factored) + q @ x + conic.offset),
            equal=A[self._equal] @ x == b[self._equal] if self._equal.any() else None,
            at_most=A[self._at_most] @ x <= b[self._at_most] if self._at_most.any() else None,
        )

    def point(self, solved: Program) -> ConicPoint:
        variables, multipliers = solved.values()
        y = np.zeros(len(self._conic.b))
        y[self._equal] = multipliers.get("equal", 0)
        y[self._at_most] = multipliers.get("at_most", 0)
        return ConicPoint(self._conic, self._units * variables["x"], y)


class ConicDual:
    """Maximise offset − b·y − ½xᵀPx, with Px + q + Aᵀy = 0 and y in the dual cones.

    For P = FᵀF, the variable v stands for Fx.
    """

    def __init__(self, conic: ConicProblem) -> None:
        self._conic, y = conic, cp.Variable(len(conic.b), name="y")
        finite, F = np.isfinite(conic.b), _factor(conic.P)
        value = conic.offset - np.where(finite, conic.b, 0) @ y
        gradient = conic.q + conic.A.T @ y
        if F.shape[0]:
            v = cp.Variable(F.shape[0], name="v")
            value, gradient = value - cp.sum_squares(v) / 2, gradient + F.T @ v
        self.program = Program(
            cp.Minimize(-value) if conic.maximised else cp.Maximize(value),
            x=-gradient == 0,
            cone=list(_in_dual_cones(conic, y)),
            unbounded=None if finite.all() else y[~finite] == 0,
        )

    def point(self, solved: Program) -> ConicPoint:
        x = np.ravel(solved.constraints["x"].dual_value)
        return ConicPoint(self._conic, x, np.ravel(solved.variables["y"].value))


class TermsDual:
    """The dual in the docstring of `Terms`, in the formulation's units. v stands for Σ u φ."""

    def __init__(self, terms: Terms, data: Dataset) -> None:
        self._terms, u = terms, cp.Variable(len(terms), name="u")
        self._units, read = _units(terms.E), np.flatnonzero(terms.has_row)
        value = terms.constant + (terms.target + terms.offset) @ u - _conjugates(terms, u)
        combination = None
        if len(read):
            Phi = data.features if terms.features is None else terms.features
            v = cp.Variable(Phi.shape[1], name="v")
            value, combination = (
                value - cp.sum_squares(v) / 2,
                Phi[terms.row[read]].T @ u[read] == v,
            )
        floors, ceilings = np.isfinite(terms.lower), np.isfinite(terms.upper)
        sense = cp.Maximize if terms.scale > 0 else cp.Minimize
        self.program = Program(
            sense(terms.scale * value),
            w=combination,
            z=(terms.E @ sparse.diags_array(self._units)).T @ u == terms.q * self._units
            if len(terms.q)
            else None,
            lower=u[floors] >= terms.lower[floors] if floors.any() else None,
            upper=u[ceilings] <= terms.upper[ceilings] if ceilings.any() else None,
        )

    def point(self, solved: Program) -> tuple[Floats | None, Floats | None, Floats]:
        """w, z and u. The first two are the multipliers of the equalities."""
        constraints, scale = solved.constraints, abs(self._terms.scale)
        w, z = (
            np.ravel(constraints[name].dual_value) / scale if name in constraints else None
            for name in ("w", "z")
        )
        return w, None if z is None else self._units * z, np.ravel(solved.variables["u"].value)


def _units(matrix: Matrix) -> Floats:
    """For each column in extreme units, the power of 2 that brings it to size 1; otherwise 1."""
    entries, size = sparse.coo_array(matrix), np.zeros(matrix.shape[1])
    np.maximum.at(size, entries.col, np.abs(entries.data))
    _, exponent = np.frexp(size)
    return np.where(np.abs(exponent) > _ORDINARY_EXPONENT, np.ldexp(1.0, -exponent), 1.0)


def _conjugates(terms: Terms, u: cp.Variable) -> cp.Expression | float:
    """½Σ ridge·u², or what takes its place for another power."""
    curved = np.flatnonzero(terms.ridge)
    if not len(curved):
        return 0.0
    ridge = terms.ridge[curved]
    if terms.power == 2:
        return ridge @ cp.square(u[curved]) / 2
    exponent = terms.power / (terms.power - 1)
    return (1 / (exponent * ridge)) @ cp.power(cp.abs(cp.multiply(ridge, u[curved])), exponent)


def _in_dual_cones(conic: ConicProblem, y: cp.Variable) -> Iterator[cp.Constraint]:
    """The inequalities' cones are their own duals, but for the exponential."""
    start = conic.rows_in("zero")
    if conic.rows_in("nonneg"):
        yield y[start : start + conic.rows_in("nonneg")] >= 0
    sizes = np.array([rows for kind, rows in conic.cones if kind == "soc"], dtype=np.intp)
    starts = start + conic.rows_in("nonneg") + np.cumsum(sizes) - sizes
    for size in np.unique(sizes).tolist():
        rows = starts[sizes == size] + np.arange(size)[:, None]
        yield cp.SOC(y[rows[0]], y[rows[1:]], axis=0)
    if conic.rows_in("exp"):
        first, second, third = np.arange(len(conic.b))[-conic.rows_in("exp") :].reshape(-1, 3).T
        yield cp.ExpCone(y[first] - y[second], -y[first], y[third])


def _half_square(P: sparse.csr_array, x: cp.Variable, *, factored: bool) -> cp.Expression | float:
    if not P.count_nonzero():
        return 0.0
    if factored:
        return cp.sum_squares(_factor(P) @ x) / 2
    return cp.quad_form(x, sparse.csc_array(P), assume_PSD=True) / 2


def _factor(P: sparse.csr_array) -> sparse.csr_array:
    """F with P = FᵀF."""
    p, coupled = split_squares(P, np.zeros(P.shape[0], dtype=bool))
    diagonal = sparse.diags_array(np.sqrt(np.maximum(p, 0)), format="csr")[p > 0]
    return sparse.vstack([diagonal, coupled], format="csr")
