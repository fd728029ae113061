"""Inner products with the training points, and how much rounding is in them."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from svmqp.core.feature_space import Coordinates, InnerProducts, Space, blocks, tiles
from svmqp.linalg import threads
from svmqp.linalg.arrays import EPS, Floats, Indices, rows_of, squared

#: So few entries of K are not worth cutting up.
_ONE_TILE = 20_000
#: How many columns of K are taken at once.
_STRIP = 512


@dataclass(frozen=True, eq=False)
class Vector:
    """A vector v in feature space, with g_i = v·φ_i and the likely size of each g_i's rounding."""

    #: Coordinates, or coefficients of the points where the space has no coordinates.
    entries: Floats
    g: Floats
    noise: Floats
    explicit: bool
    #: Where some g are known only roughly, a bound on the error of each: 0 for a g that has full
    #: precision, and ∞ for one that is not computed yet. None if all have full precision.
    error: Floats | None = None

    @cached_property
    def squared_norm(self) -> float:
        return max(float(self.entries @ (self.entries if self.explicit else self.g)), 0.0)

    @cached_property
    def squared_norm_noise(self) -> float:
        """uᵀKu cancels where u is large and w is not. Coordinates have no such error."""
        if self.explicit:
            return 0.0
        below_zero = max(-float(self.entries @ self.g), 0.0)  # which can only be rounding
        return float(np.linalg.norm(self.entries * self.noise)) + below_zero

    def distance(self, other: Vector) -> float:
        step = self.entries - other.entries
        return math.sqrt(max(float(step @ (step if self.explicit else self.g - other.g)), 0.0))

    def __mul__(self, factor: float) -> Vector:
        entries, g, noise = factor * self.entries, factor * self.g, factor * self.noise
        error = None if self.error is None else factor * self.error
        return Vector(entries, g, noise, self.explicit, error)


def vector(space: Space, entries: Floats) -> Vector:
    from svmqp.checks.compiled import add_products

    if not isinstance(space, Coordinates):
        return _kernel_product(space, entries)
    Phi = space.points
    if sparse.issparse(Phi):
        g, squares = Phi @ entries, squared(Phi) @ entries**2
    else:
        g, squares = np.zeros(len(Phi)), np.zeros(len(Phi))
        threads.each(
            lambda rows: add_products(Phi[rows], entries, g[rows], squares[rows]),
            blocks(len(Phi), Phi.shape[1] // 16),
            Phi.size,
        )
    return Vector(entries, g, EPS * np.sqrt(squares), explicit=True)


def combination(space: Space, u: Floats, total: float = 0.0) -> Vector:
    """Σ u_i φ_i. Where the points are centred, Σu must be `total`."""
    if not isinstance(space, Coordinates):
        return vector(space, u)
    Phi, rows = space.points, _alternating(u)
    parts = blocks(len(rows), 1 if sparse.issparse(Phi) else Phi.shape[1])
    sums = threads.each(
        lambda i: rows_of(Phi, rows[i]).T.dot(u[rows[i]]), parts, len(rows) * Phi.shape[1]
    )
    return vector(space, np.sum(sums, axis=0) + total * space.origin)


def combination_noise(space: Space, u: Floats) -> float:
    """The likely length of the rounding error in Σ u_i φ_i."""
    return EPS * math.sqrt(space.diagonal @ u**2)


def at_origin(space: Space, w: Vector) -> float:
    """The intercept in the centred space, less the intercept about the true origin."""
    return 0.0 if space.origin is None else float(space.origin @ w.entries)


def on_support(space: InnerProducts, u: Floats) -> Vector:
    """Σ u_i φ_i, with g only where u is not 0. K is symmetric, so each tile serves twice."""
    from svmqp.checks.compiled import add_products, column_products

    support = _alternating(u)
    weights, cost = u[support], space.entry_cost

    def strip(columns: slice) -> Floats:
        """What these columns add to the rows from theirs on, and what their mirror image adds."""
        first, end = columns.start, min(columns.stop, len(support))
        tile, own = space.against(support[columns]), np.zeros((2, len(support)))

        def add(cut: slice) -> Floats:
            rows = slice(first + cut.start, first + cut.stop)
            K = np.ascontiguousarray(tile(support[rows]))
            add_products(K, weights[columns], own[0, rows], own[1, rows])
            beyond = slice(max(end - rows.start, 0), None)
            return column_products(K[beyond], weights[rows][beyond])

        height = len(support) - first
        cuts = tiles(height, end - first, cost)[0]
        own[:, columns] += sum(threads.each(add, cuts, height * (end - first) * cost))
        return own

    g, squares = np.zeros((2, len(u)))
    # The square at the top of each strip is computed whole, so a small support gets narrow strips.
    width = min(max(len(support) // 8, _STRIP // 4), _STRIP)
    g[support], squares[support] = _sum_of_strips(strip, len(support), len(support), width, cost)
    noise = EPS * np.sqrt(squares) * space.entry_rounding
    return Vector(u, g, noise, explicit=False, error=np.where(u == 0, np.inf, 0))


def recomputed(space: InnerProducts, v: Vector, rows: Indices) -> Vector:
    """v with g computed in full precision on these rows."""
    from svmqp.checks.compiled import add_products

    assert v.error is not None
    support, cost = _alternating(v.entries), space.entry_cost

    def strip(columns: slice) -> Floats:
        tile, own = space.against(support[columns]), np.zeros((2, len(rows)))
        weights = v.entries[support[columns]]

        def add(cut: slice) -> None:
            add_products(np.ascontiguousarray(tile(rows[cut])), weights, own[0, cut], own[1, cut])

        threads.each(add, tiles(len(rows), len(weights), cost)[0], len(rows) * len(weights) * cost)
        return own

    g, noise, error = v.g.copy(), v.noise.copy(), v.error.copy()
    g[rows], squares = _sum_of_strips(strip, len(rows), len(support), _STRIP, cost)
    noise[rows] = EPS * np.sqrt(squares) * np.broadcast_to(space.entry_rounding, len(g))[rows]
    error[rows] = 0
    return Vector(v.entries, g, noise, explicit=False, error=error if error.any() else None)


def _sum_of_strips(
    strip: Callable[[slice], Floats], rows: int, columns: int, width: int, cost: int
) -> Floats:
    """Cut the columns of K into strips, and add up what `strip` gives for each."""
    sums = np.zeros((2, rows))
    if not rows:
        return sums
    strips = [slice(start, start + width) for start in range(0, columns, width)]
    # With many strips, each thread takes whole ones, and so seldom waits for another.
    at_once = 1 if len(strips) < 4 * threads.count() else max(2**22 // rows, threads.count())
    for start in range(0, len(strips), at_once):
        sums += sum(threads.each(strip, strips[start : start + at_once], rows * columns * cost))
    return sums


def _kernel_product(space: InnerProducts, u: Floats) -> Vector:
    from svmqp.checks.compiled import add_products

    if not 0 < len(u) * np.count_nonzero(u) <= _ONE_TILE:
        return recomputed(space, on_support(space, u), np.flatnonzero(u == 0))
    support = _alternating(u)
    K, (g, squares) = space.gram(slice(None), support), np.zeros((2, len(u)))
    add_products(np.ascontiguousarray(K), u[support], g, squares)
    return Vector(u, g, EPS * np.sqrt(squares) * space.entry_rounding, explicit=False)


def _alternating(u: Floats) -> Indices:
    """The support, in an order that keeps partial sums of u small, and their rounding with them."""
    support = np.flatnonzero(u != 0)
    signed = u[support]
    progress = np.where(signed > 0, np.maximum(signed, 0).cumsum(), np.maximum(-signed, 0).cumsum())
    return support[np.argsort(progress, kind="stable")]
