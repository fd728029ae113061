"""How a worker reads y. This is apart from the estimators, whose imports take 170 MB."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmqp.core import validation
from svmqp.distributed.chunks import Chunk
from svmqp.linalg.arrays import Floats, Indices


@dataclass(frozen=True, eq=False)
class TwoClasses:
    """A subproblem's labels and weights. For each of `labels`, it has a sign and a factor."""

    labels: NDArray[Any]
    signs: Floats
    factors: Floats

    def __call__(self, chunk: Chunk) -> tuple[Floats, Floats]:
        codes = np.searchsorted(self.labels, chunk.y.astype(self.labels.dtype))
        return self.signs[codes], self.factors[codes] * chunk.weight


def as_given(chunk: Chunk) -> tuple[Floats, Floats]:
    """A regression's targets and weights."""
    return validation.matrix("y", chunk.y)[:, 0], chunk.weight


def encoded_by_sign(y: NDArray[Any]) -> tuple[Floats, Indices]:
    """Real targets are surveyed only by their sign, which is all that `ChunkedProblem` needs."""
    return np.unique(np.sign(validation.matrix("y", y)[:, 0]), return_inverse=True)
