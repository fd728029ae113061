"""OneClassSVM."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import OutlierMixin

from svmqp import formulations as fm
from svmqp import multiclass
from svmqp.core.formulation import Formulation
from svmqp.estimators._base import Estimator, documented, weights
from svmqp.linalg.arrays import Floats, Indices
from svmqp.multiclass.predictor import ON_BOUNDARY


@documented()
@dataclass(kw_only=True, repr=False, eq=False)
class OneClassSVM(OutlierMixin, Estimator):  # type: ignore[misc]
    """Outlier detection, by the hyperplane that best parts the data from the origin.

    Parameters
    ----------
    nu : float
        At most this share of the training weight is called outlying. In (0, 1].
    {parameters}

    Attributes
    ----------
    offset_ : (1,) array
        ρ, with ``decision_function = score_samples − offset_``.
    {attributes}
    """

    nu: float = 0.5

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Solve for the rows of X; y is ignored. A weight of 2 is two copies of the row."""
        X = self._begin(X)
        data = self._dataset(X, np.ones(X.shape[0]), weights(sample_weight, X.shape[0]))
        self._fit(multiclass.split(data, None))
        return self

    @property
    def offset_(self) -> Floats:
        return -self.intercept_

    def decision_function(self, X: Any) -> Floats:
        """f(x) for each row of X: negative for an outlier, and 0 on the boundary."""
        f = self._decisions(X)[:, 0]
        return np.where(np.abs(f) <= ON_BOUNDARY * np.abs(self.offset_), 0.0, f)

    def score_samples(self, X: Any) -> Floats:
        """w·φ(x) for each row of X: the lower, the more unusual."""
        return np.asarray(self.decision_function(X) + self.offset_)

    def predict(self, X: Any) -> Indices:
        """−1 for each row of X that is an outlier, and +1 for the others."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def _formulation(self) -> Formulation:
        return fm.OneClass(self.nu)
