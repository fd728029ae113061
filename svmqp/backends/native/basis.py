"""The rows that the active-set method holds on their edges, and a factor that tracks them.

The basis is kept affinely independent. With σ added to every inner product, that is plain
independence, so K_BB + σ = RᵀR has a triangular factor that one row can join or leave in O(|B|²).
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from svmqp.backends.native import compiled
from svmqp.core.arrays import EPS, Floats, Indices, Matrix, dense, squared_norms


@dataclass(frozen=True, eq=False)
class Direction:
    """A change in the coefficients of some rows, with the changes in b and w that go with it."""

    rows: Indices
    du: Floats
    db: float
    dw: Floats | None = None
    #: The share of the mismatch between w and Σ u_i φ_i that a unit step removes.
    repairs: float = 0.0
    curvature: float = 0.0
    #: Whether the entering row is, to working precision, an affine combination of the basis.
    dependent: bool = False


@dataclass(frozen=True, eq=False)
class _Projection:
    """A row split into its part along the basis and the rest."""

    along: Floats
    pivot: float
    rest: Floats
    #: The length below which `pivot` is rounding.
    floor: float


class Basis(ABC):
    """The factor, and the values `g` of the working rows under the current w."""

    g: Floats

    def __init__(self, members: Indices, R: Floats, Qt: Floats, sigma: float, most: int) -> None:
        self.members, self._sigma = members, sigma
        self._R, self._Qt = np.zeros((most, most)), np.zeros((most, Qt.shape[1]))
        self._R[: len(R), : len(R)], self._Qt[: len(R)] = R, Qt

    def newton(self, residual: Floats, excess: float) -> Direction:
        """The step that adds `residual` to the members' f and takes `excess` off Σu."""
        ones = compiled.solve_transposed(self._R, np.ones(len(residual)))
        y = compiled.solve_transposed(self._R, residual)
        along, across = self._mismatch()
        shift = float(ones @ (y - along) + excess) / float(ones @ ones) if len(ones) else 0.0
        y -= shift * ones
        du = compiled.solve_upper(self._R, y - along)
        return Direction(self.members, du, shift - self._sigma * excess, self._dw(y, across), 1.0)

    def entering(self, row: int, sign: float) -> Direction:
        """The direction in which u_row moves by `sign` and the members stay on their edges."""
        ones = compiled.solve_transposed(self._R, np.ones(len(self.members)))
        part = self._project(row)
        shift = (1 - float(ones @ part.along)) / float(ones @ ones)
        du = np.append(compiled.solve_upper(self._R, -part.along - shift * ones), 1.0)
        floor = part.floor * float(np.linalg.norm(du))
        dependent = part.pivot <= floor or len(self.members) == len(self._R)
        curvature = max(part.pivot, floor) ** 2 + shift**2 * float(ones @ ones)
        dw = self._dw(-shift * ones, part.rest)
        if dependent and dw is not None:
            dw, shift = np.zeros_like(dw), 0.0
        return Direction(
            rows=np.append(self.members, row),
            du=sign * du,
            db=sign * shift,
            dw=None if dw is None else sign * dw,
            curvature=curvature,
            dependent=dependent,
        )

    def add(self, row: int) -> None:
        size, part = len(self.members), self._project(row)
        if size < len(self._R):
            pivot = max(part.pivot, part.floor)
            self._R[:size, size], self._R[size, size] = part.along, pivot
            self._Qt[size] = part.rest / pivot
            self.members = np.append(self.members, row)

    def remove(self, position: int) -> None:
        compiled.delete_column(self._R, self._Qt, len(self.members), position)
        self.members = np.delete(self.members, position)

    @abstractmethod
    def move(self, direction: Direction, step: float) -> None:
        """Bring `g` up to date with a step."""

    @abstractmethod
    def _project(self, row: int) -> _Projection: ...

    @abstractmethod
    def _mismatch(self) -> tuple[Floats | float, Floats]:
        """Σ u_i φ_i − w, along the basis and across it."""

    @abstractmethod
    def _dw(self, along: Floats, across: Floats) -> Floats | None: ...


class GramBasis(Basis):
    """Cholesky on inner products. Only g is kept."""

    def __init__(self, K: Floats, g: Floats, candidates: Indices) -> None:
        self._K, self.g = K, g
        sigma = float(np.median(K.diagonal())) or float(K.diagonal().max()) or 1.0
        R = np.zeros((0, 0))
        if len(candidates):
            block = compiled.gathered(K, candidates, candidates)
            block += sigma
            R, kept = _independent_factor(block)
            candidates = candidates[kept]
        super().__init__(candidates, R, np.zeros((len(R), 0)), sigma, len(K))

    def move(self, direction: Direction, step: float) -> None:
        self.g += compiled.add_rows(self._K, direction.rows, step * direction.du)

    def _project(self, row: int) -> _Projection:
        along = compiled.solve_transposed(self._R, self._K[row, self.members] + self._sigma)
        length = self._K[row, row] + self._sigma
        pivot = math.sqrt(max(length - along @ along, 0))
        return _Projection(along, pivot, np.zeros(0), math.sqrt(EPS * length))

    def _mismatch(self) -> tuple[float, Floats]:
        return 0.0, np.zeros(0)

    def _dw(self, along: Floats, across: Floats) -> None:
        return None


class FeatureBasis(Basis):
    """QR on coordinates, which does not square their condition number. w is a variable of its own.

    At a large C, Σ u_i φ_i cancels to a small w. Steps taken in w itself keep its digits.
    """

    def __init__(self, Phi: Matrix, w: Floats, mismatch: Floats, candidates: Indices) -> None:
        self._Phi, self.w, self._lag = Phi, w, np.append(mismatch, 0)
        self.g = Phi @ w
        norms = squared_norms(Phi)
        self._root = math.sqrt(float(np.median(norms)) or float(norms.max()) or 1.0)
        R, Qt = np.zeros((0, 0)), np.zeros((0, len(w) + 1))
        if len(candidates):
            Q, R, order = linalg.qr(self._extended(candidates).T, mode="economic", pivoting=True)
            rank = np.count_nonzero(np.abs(R.diagonal()) > 1e-11 * abs(R[0, 0]))
            R, Qt, candidates = R[:rank, :rank], Q.T[:rank], candidates[order[:rank]]
        super().__init__(candidates, R, Qt, self._root**2, min(Phi.shape[0], len(w) + 1))

    def move(self, direction: Direction, step: float) -> None:
        assert direction.dw is not None
        self.w = self.w + step * direction.dw
        self._lag *= 1 - step * direction.repairs
        self.g = self._Phi @ self.w

    def _extended(self, rows: Indices) -> Floats:
        return np.column_stack([dense(self._Phi[rows]), np.full(len(rows), self._root)])

    def _split(self, vector: Floats) -> tuple[Floats, Floats]:
        Qt = self._Qt[: len(self.members)]
        along = Qt @ vector
        rest = vector - along @ Qt
        again = Qt @ rest  # a second pass makes Gram-Schmidt orthogonal to rounding
        return along + again, rest - again @ Qt

    def _project(self, row: int) -> _Projection:
        vector = self._extended(np.array([row]))[0]
        along, rest = self._split(vector)
        floor = 8 * EPS * float(np.linalg.norm(vector))
        return _Projection(along, float(np.linalg.norm(rest)), rest, floor)

    def _mismatch(self) -> tuple[Floats, Floats]:
        return self._split(self._lag)

    def _dw(self, along: Floats, across: Floats) -> Floats:
        return (along @ self._Qt[: len(along)] + across)[:-1]


def _independent_factor(K: Floats) -> tuple[Floats, Indices]:
    """R with RᵀR = K on rows that are clearly independent, and those rows."""
    tolerance = 1e-12 * K.diagonal().max()
    L, failed = linalg.lapack.dpotrf(K.T, lower=True, clean=False)  # faster, where it is enough
    if not failed and L.diagonal().min() ** 2 > 1e3 * tolerance:
        return L.T, np.arange(len(K))
    L, order, rank, _ = linalg.lapack.dpstrf(K.T, lower=True, tol=tolerance, overwrite_a=True)
    return L[:rank, :rank].T, order[:rank] - 1


def with_ridge(Phi: Matrix, ridge: Floats) -> Matrix:
    """Features whose inner products are those of `Phi` plus diag(ridge)."""
    if sparse.issparse(Phi):
        return sparse.hstack([Phi, sparse.diags_array(np.sqrt(ridge))], format="csr")
    return np.hstack([Phi, np.diag(np.sqrt(ridge))])
