"""The rows that a path tracks: the training rows, and after them any that are held out."""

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
_SMALL = 100_000


class Points:
    def __init__(self, data: Dataset, held: HeldOut | None = None) -> None:
        self.space, self._held = data.space, held
        self._damping: Floats | float = 1.0
        if held and held.beyond is not None and isinstance(data.kernel, RBF):
            self._damping = np.exp(-gamma_of(data.kernel) * held.beyond)
        self.training = len(data)
        self.count = len(data) + (held.X.shape[0] if held else 0)
        lengths = self.space.diagonal[data.sample_weight > 0]
        #: The largest squared length, and a typical one, that are not 0.
        self.largest = float(lengths.max()) or 1.0
        self.typical = max(float(lengths.mean()), 1e-8 * self.largest)
        #: The number of coordinates, if there are any.
        self.width = self.space.points.shape[1] if isinstance(self.space, Coordinates) else None

    @cached_property
    def features(self) -> Matrix:
        """The space's `points`, and the held-out rows as it would hold them."""
        Phi = self.space.points
        if self._held:
            parts = [Phi, self.space.embed(self._held.X)]
            if not any(map(sparse.issparse, parts)):
                return np.vstack(parts)
            Phi = sparse.vstack([sparse.csr_array(part) for part in parts], format="csr")
        small = self.width is not None and Phi.shape[0] * Phi.shape[1] <= _SMALL
        return dense(Phi) if small else Phi

    def kernel(self, rows: Indices) -> Floats:
        """K between these training rows and every row."""
        K = np.empty((len(rows), self.count))
        for cut in blocks(len(rows), self.count) if len(rows) else ():
            K[cut] = self._block(rows[cut])
        K[:, self.training :] *= self._damping
        return K

    def values(self, u: Floats) -> Floats:
        """Σ u_i K(x_i, ·) at every row."""
        if self.width is not None:
            return np.asarray(self.features @ (u @ self.space.points))
        support, total = np.flatnonzero(u), np.zeros(self.count)
        for cut in blocks(len(support), self.count):
            total += u[support[cut]] @ self.kernel(support[cut])
        return total

    @cached_property
    def _block(self) -> Callable[[Indices], Floats]:
        space = self.space
        if isinstance(space, Coordinates):
            features = self.features
            return lambda rows: dense(features @ features[rows].T).T
        if (K := space.matrix) is None:
            return replace(space, points=self.features).against(np.arange(self.count))
        # The checked matrix may have been mended, so the kernel itself serves only held-out rows.
        if not self._held:
            return lambda rows: K[rows]
        X, kernel = self._held.X, space.kernel
        if isinstance(kernel, Precomputed):
            return lambda rows: np.hstack([K[rows], dense(X[:, rows]).T])
        return lambda rows: np.hstack([K[rows], kernel_values(kernel, space.points[rows], X)])
