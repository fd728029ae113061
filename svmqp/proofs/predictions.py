"""What every optimum predicts, beside what the estimator does."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmqp.core import validation
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.kernels import Precomputed
from svmqp.linalg.arrays import Floats, Mask, dense, frozen
from svmqp.proofs.fit_bounds import FitBounds
from svmqp.proofs.kernels import Gram, gram_at, is_matrix_kernel
from svmqp.proofs.rationals import down, rational, rationals, up


@dataclass(frozen=True, eq=False)
class PredictionBounds:
    """Where X is None, it stands for the training rows, on which the estimator gave `fitted`."""

    estimator: Any
    data: Dataset
    parts: Sequence[FitBounds]
    fitted: NDArray[Any]

    def bounds(self, X: Any, diagonal: Any) -> tuple[Floats, Floats]:
        """On the decision values, with a column for each part."""
        if diagonal is not None and (X is None or not isinstance(self.data.kernel, Precomputed)):
            raise InputError("diagonal is only for new rows of a precomputed kernel; leave it out.")
        return self._on_training if X is None else self._bounds(self._gram(X, diagonal))

    def changes(self, X: Any, diagonal: Any, atol: float | None) -> tuple[Mask, Mask]:
        """Which predictions could change, and which must."""
        lower, upper = self.bounds(X, diagonal)
        own = self.fitted if X is None else predicted(self.estimator, X)
        if self.parts[0].fit.classes is None:
            atol = self.estimator.tol if atol is None else atol
            room = rational(validation.positive("atol", atol))
            low, high = (rationals(ends[:, 0]) - rationals(own) for ends in (lower, upper))
            return (low < -room) | (high > room), (low > room) | (high < -room)
        if atol is not None:
            raise InputError(f"atol is {atol!r}, but a classifier predicts labels; leave it out.")
        possible, chosen = (
            self._possible_winners(lower, upper),
            own[:, None] == self.estimator.classes_,
        )
        return (possible & ~chosen).any(axis=1), ~(possible & chosen).any(axis=1)

    @cached_property
    def _on_training(self) -> tuple[Floats, Floats]:
        return self._bounds(None)

    def _bounds(self, points: Gram | None) -> tuple[Floats, Floats]:
        ends = [part.optimum.decision_values(points) for part in self.parts]
        lower = np.array([[down(value) for value in column] for column, _ in ends]).T
        upper = np.array([[up(value) for value in column] for _, column in ends]).T
        return frozen(lower), frozen(upper)

    def _possible_winners(self, lower: Floats, upper: Floats) -> Mask:
        """For each row and class, whether the class may win the vote at some optimum."""
        count = len(self.estimator.classes_)
        fewest = np.zeros((len(lower), count))  # the votes that each class is sure to get
        most = fewest + count - 1  # and those that it may get
        for part, low, high in zip(self.parts, lower.T, upper.T, strict=True):
            assert part.fit.classes is not None
            positive, negative = part.fit.classes
            fewest[:, positive] += low > 0
            most[:, negative] -= low > 0
            fewest[:, negative] += high < 0
            most[:, positive] -= high < 0
        # A tie goes to the earlier class. With break_ties it may go to any of them.
        head_start = 0 if self.estimator.break_ties else -np.arange(count) / count
        return np.asarray(most + head_start >= (fewest + head_start).max(axis=1, keepdims=True))

    def _gram(self, X: Any, diagonal: Any) -> Gram:
        data, names = self.data, getattr(self.estimator, "feature_names_in_", ())
        points = validation.points("X", X, data.X.shape[1], tuple(names))
        kernel, rows = data.kernel, points.shape[0]
        if not rows:
            raise InputError(f"X has shape {points.shape}; give at least one row.")
        if isinstance(kernel, Precomputed):
            lengths = None if diagonal is None else dense(validation.matrix("diagonal", diagonal))
            if lengths is None or lengths.shape != (rows, 1) or (lengths < 0).any():
                raise InputError(
                    f"with a precomputed kernel, new rows need their own K(x, x); "
                    f"give these {rows} values, each at least 0, as diagonal."
                )
            return gram_at(data, points, lengths.ravel())
        if not is_matrix_kernel(data):
            return gram_at(data, points)
        own = [dense(kernel(points[[i]], points[[i]])).item() for i in range(rows)]
        across = validation.matrix("K", kernel(points, data.X))
        return gram_at(data, across, validation.matrix("K", own).ravel())


def predicted(estimator: Any, X: Any) -> NDArray[Any]:
    try:
        return np.asarray(estimator.predict(X))
    except (ValueError, TypeError) as error:
        raise InputError(
            f"the estimator cannot predict on this X ({str(error).splitlines()[0].rstrip('.:')}); "
            "give it in the form that fit had."
        ) from None
