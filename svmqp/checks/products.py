"""Inner products with the training points, and how much rounding is in them."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from svmqp.core.arrays import EPS, Floats
from svmqp.core.space import Coordinates, Space, blocks


@dataclass(frozen=True, eq=False)
class Vector:
    """A vector v in feature space, with g_i = v·φ_i and the likely size of each g_i's rounding."""

    #: Coordinates, or coefficients of the points where the space has no coordinates.
    entries: Floats
    g: Floats
    noise: Floats
    explicit: bool

    def dot(self, other: Vector) -> float:
        return float(self.entries @ (other.entries if self.explicit else other.g))

    @property
    def squared_norm(self) -> float:
        return max(self.dot(self), 0.0)

    @property
    def squared_norm_noise(self) -> float:
        """uᵀKu cancels where u is large and w is not. Coordinates have no such error."""
        return 0.0 if self.explicit else float(np.linalg.norm(self.entries * self.noise))

    def __sub__(self, other: Vector) -> Vector:
        noise = self.noise + other.noise
        return Vector(self.entries - other.entries, self.g - other.g, noise, self.explicit)

    def __mul__(self, factor: float) -> Vector:
        return Vector(factor * self.entries, factor * self.g, factor * self.noise, self.explicit)


def vector(space: Space, entries: Floats) -> Vector:
    if not isinstance(space, Coordinates):
        return Vector(entries, *_kernel_product(space, entries), explicit=False)
    Phi = space.points
    if sparse.issparse(Phi):
        squares = Phi.power(2) @ entries**2
    else:
        squares = np.einsum("ij,ij,j->i", Phi, Phi, entries**2)
    return Vector(entries, Phi @ entries, EPS * np.sqrt(squares), explicit=True)


def combination(space: Space, u: Floats) -> Vector:
    """Σ u_i φ_i."""
    if not isinstance(space, Coordinates):
        return vector(space, u)
    rows = _alternating(u)
    return vector(space, space.points[rows].T @ u[rows])


def combination_noise(space: Space, u: Floats) -> float:
    """The likely length of the rounding error in Σ u_i φ_i."""
    return EPS * math.sqrt(space.diagonal @ u**2)


def _kernel_product(space: Space, u: Floats) -> tuple[Floats, Floats]:
    support = _alternating(u)
    g, squares = np.zeros(len(u)), np.zeros(len(u))
    if len(support):
        for rows in blocks(len(u), len(support)):
            terms = space.gram(rows, support)
            terms *= u[support]
            g[rows] = terms.sum(axis=1)
            squares[rows] = np.einsum("ij,ij->i", terms, terms)
    return g, EPS * np.sqrt(squares)


def _alternating(u: Floats) -> np.ndarray[tuple[int], np.dtype[np.intp]]:
    """The support, in an order that keeps partial sums of u small, and their rounding with them."""
    support = np.flatnonzero(u)
    signed = u[support]
    progress = np.where(signed > 0, np.cumsum(signed.clip(min=0)), -np.cumsum(signed.clip(max=0)))
    return support[np.argsort(progress, kind="stable")]
