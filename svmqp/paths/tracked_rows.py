"""The rows whose f a path keeps up to date: the training rows, and then any held-out rows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse

from svmqp.core.dataset import Dataset
from svmqp.core.feature_space import Coordinates, blocks
from svmqp.core.kernels import RBF, Precomputed, gamma_of, kernel_values
from svmqp.linalg.arrays import Floats, Indices, Matrix, dense
from svmqp.paths.held_out import HeldOut

#: Sparse features with fewer cells than this are quicker to use dense.
_MAX_DENSE_CELLS = 100_000


class TrackedRows:
    """Their features, and their kernel with the training rows.

    Attributes
    ----------
    training, count : int
        The number of training rows, and of all rows.
    largest, typical : float
        The largest ‖φ‖² of a training row, and a typical one. Neither is 0.
    width : int or None
        The number of coordinates, if the points have any.
    """

    def __init__(self, data: Dataset, held_out: HeldOut | None = None) -> None:
        self.space, self._held_out = data.space, held_out
        self.training = len(data)
        self.count = len(data) + (held_out.X.shape[0] if held_out else 0)
        squared_lengths = self.space.diagonal[data.sample_weight > 0]
        self.largest = float(squared_lengths.max()) or 1.0
        self.typical = max(float(squared_lengths.mean()), 1e-8 * self.largest)
        self.width = self.space.points.shape[1] if isinstance(self.space, Coordinates) else None

        # Features that only held-out rows have add to their distance from every training row.
        self._held_out_factor: Floats | float = 1.0
        if held_out and held_out.beyond is not None and isinstance(data.kernel, RBF):
            self._held_out_factor = np.exp(-gamma_of(data.kernel) * held_out.beyond)

    @cached_property
    def features(self) -> Matrix:
        """The space's `points`, and below them the held-out rows in the same coordinates."""
        Phi = self.space.points
        if self._held_out:
            parts = [Phi, self.space.embed(self._held_out.X)]
            if not any(map(sparse.issparse, parts)):
                return np.vstack(parts)
            Phi = sparse.vstack([sparse.csr_array(part) for part in parts], format="csr")
        small = self.width is not None and Phi.shape[0] * Phi.shape[1] <= _MAX_DENSE_CELLS
        return dense(Phi) if small or not sparse.issparse(Phi) else sparse.csr_array(Phi)

    def extended(self, row: int, last: float) -> Floats:
        """One row's features, with the entry `last` after them."""
        Phi = self.features
        vector = np.zeros(Phi.shape[1] + 1)
        if isinstance(Phi, np.ndarray):
            vector[:-1] = Phi[row]
        else:  # SciPy's own indexing would take longer than the rest of a step
            stored = slice(Phi.indptr[row], Phi.indptr[row + 1])
            vector[Phi.indices[stored]] = Phi.data[stored]
        vector[-1] = last
        return vector

    def kernel(self, rows: Indices) -> Floats:
        """K between these training rows and every row."""
        K = np.empty((len(rows), self.count))
        if len(rows):
            for block in blocks(len(rows), self.count):
                K[block] = self._kernel_function(rows[block])
        K[:, self.training :] *= self._held_out_factor
        return K

    def kernel_times(self, u: Floats) -> Floats:
        """Σ u_i K(x_i, ·) at every row."""
        if self.width is not None:
            return np.asarray(self.features @ (u @ self.space.points))
        support, total = np.flatnonzero(u), np.zeros(self.count)
        for block in blocks(len(support), self.count):
            total += u[support[block]] @ self.kernel(support[block])
        return total

    @cached_property
    def _kernel_function(self) -> Callable[[Indices], Floats]:
        space = self.space
        if isinstance(space, Coordinates):
            features = self.features
            return lambda rows: dense(features @ features[rows].T).T
        K = space.matrix
        if K is None:
            return replace(space, points=self.features).against(np.arange(self.count))
        # The space may have raised K's diagonal, so the kernel itself serves only held-out rows.
        if not self._held_out:
            return lambda rows: K[rows]
        X, kernel = self._held_out.X, space.kernel

        def held_out(rows: Indices) -> Floats:
            if isinstance(kernel, Precomputed):
                values = dense(X[:, rows]).T
            else:
                values = kernel_values(kernel, space.points[rows], X)
            return values if space.origin is None else values - space.origin[rows, None]

        return lambda rows: np.hstack([K[rows], held_out(rows)])
