"""The rows that a path tracks: the training rows, and after them any that are held out."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from scipy import sparse

from svmqp.core.arrays import Floats, Indices, Matrix, dense
from svmqp.core.dataset import Dataset
from svmqp.core.space import Coordinates, blocks

#: Sparse features with fewer cells than this are quicker to use dense.
_SMALL = 100_000


class Points:
    def __init__(self, data: Dataset, held_out: Matrix | None = None) -> None:
        self.space, self._held_out = data.space, held_out
        self.training = len(data)
        self.count = len(data) + (0 if held_out is None else held_out.shape[0])
        lengths = self.space.diagonal[data.sample_weight > 0]
        #: The largest squared length, and a typical one, that are not 0.
        self.largest = float(lengths.max()) or 1.0
        self.typical = max(float(lengths.mean()), 1e-8 * self.largest)
        #: The number of coordinates, if there are any.
        self.width = self.space.points.shape[1] if isinstance(self.space, Coordinates) else None

    @cached_property
    def features(self) -> Matrix:
        Phi = self.space.points
        if self._held_out is not None:
            parts = [Phi, self.space.embed(self._held_out)]
            if not any(map(sparse.issparse, parts)):
                return np.vstack(parts)
            Phi = sparse.vstack([sparse.csr_array(part) for part in parts], format="csr")
        return dense(Phi) if Phi.shape[0] * Phi.shape[1] <= _SMALL else Phi

    def kernel(self, rows: Indices) -> Floats:
        """K between these training rows and every row."""
        K = np.empty((len(rows), self.count))
        for cut in blocks(len(rows), self.count) if len(rows) else ():
            if self.width is not None:
                K[cut] = dense(self.features @ self.features[rows[cut]].T).T
            else:
                K[cut, : self.training] = self.space.gram(slice(None), rows[cut]).T
        if self.width is None and self._held_out is not None:
            for position, row in enumerate(rows):
                unit = (np.arange(self.training) == row).astype(float)
                K[position, self.training :] = self.space.evaluate(unit, self._held_out)
        return K

    def values(self, u: Floats) -> Floats:
        """Σ u_i K(x_i, ·) at every row."""
        if self.width is not None:
            return np.asarray(self.features @ (u @ self.space.points))
        support, total = np.flatnonzero(u), np.zeros(self.count)
        for cut in blocks(len(support), self.training) if len(support) else ():
            total[: self.training] += self.space.gram(slice(None), support[cut]) @ u[support[cut]]
        if self._held_out is not None:
            total[self.training :] = self.space.evaluate(u, self._held_out)
        return total
