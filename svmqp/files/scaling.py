"""Bring features to a common scale, and remember how."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from scipy import sparse

from svmqp.core import limits
from svmqp.core.embedding import narrowed
from svmqp.core.errors import InputError
from svmqp.linalg.arrays import Floats, Matrix, dense

Scale: TypeAlias = Literal["none", "standard", "range"]


@dataclass(frozen=True)
class FeatureScaling:
    """Each of `features` becomes (x − centre) / size. The rest were constant, and become 0."""

    method: Literal["standard", "range"]
    features: tuple[int, ...]
    centres: tuple[float, ...]
    sizes: tuple[float, ...]

    def apply(self, X: Matrix) -> Matrix:
        """X scaled. It stays sparse only if most of its features become 0."""
        features = np.array(self.features, dtype=np.int32)
        # Halving first keeps the difference of two very large values finite.
        block = _block(X, features)
        block /= 2
        block -= np.array(self.centres) / 2
        with np.errstate(over="ignore"):
            block /= self.sizes
            block *= 2
        if not np.isfinite(block).all():
            row, j = np.argwhere(~np.isfinite(block))[0]
            raise InputError(
                f"row {row + 1:,}, feature {features[j] + 1:,} overflows when it is scaled; "
                "correct the value"
            )
        if len(features) == X.shape[1]:
            return block
        if sparse.issparse(X) and 2 * len(features) < X.shape[1]:
            kept = sparse.csr_array(block)
            return sparse.csr_array((kept.data, features[kept.indices], kept.indptr), shape=X.shape)
        result = np.zeros(X.shape)
        result[:, features] = block
        return result


def fit_scaling(X: Matrix, method: Scale) -> FeatureScaling | None:
    if method == "none":
        return None
    used = np.unique(X.indices) if sparse.issparse(X) else np.arange(X.shape[1])
    block = _block(X, used)
    low, high = block.min(axis=0), block.max(axis=0)
    # A power of two changes no digit, and keeps the sums from overflowing.
    unit = 2.0 ** np.frexp(np.maximum(-low, high) / 2)[1].clip(max=1023)
    block /= unit
    low, high = low / unit, high / unit
    if method == "standard":
        centres, sizes = block.mean(axis=0) * unit, block.std(axis=0) * unit
    else:
        centres, sizes = (low + high) / 2 * unit, (high - low) / 2 * unit
    varies = (high > low) & (sizes > 0)
    return FeatureScaling(method, *(tuple(v[varies].tolist()) for v in (used, centres, sizes)))


def _block(X: Matrix, features: np.ndarray) -> Floats:
    """A dense copy of some columns, in increasing order."""
    rows = X.shape[0]
    if not sparse.issparse(X):
        return np.asarray(X.take(features, axis=1))
    if rows * len(features) > limits.MAX_DENSE_CELLS:
        raise InputError(
            f"scaling would make {rows:,} × {len(features):,} cells dense (the limit is "
            f"{limits.MAX_DENSE_CELLS:,}); use `scale='none'`"
        )
    return dense(narrowed(X, features))
