"""OneClassSVM."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import OutlierMixin

from svmqp import formulations as fm
from svmqp import multiclass
from svmqp.core.errors import Notice
from svmqp.core.formulation import Formulation
from svmqp.core.solution import Solution, model_of
from svmqp.display.words import plural
from svmqp.estimators._base import documented, weights
from svmqp.estimators._boundary import with_exact_zeros
from svmqp.estimators._dask import fit_on_dask, is_dask, lazy_on_dask
from svmqp.estimators._kernel_estimator import ATTRIBUTES, PARAMETERS, KernelEstimator
from svmqp.linalg.arrays import Floats, Indices
from svmqp.multiclass.predictor import ON_BOUNDARY

#: If ν stands for fewer rows than this, it is no surprise that none is an outlier.
_FEW_ROWS = 5
#: Up to here, ν is usually meant as the share of outliers to find.
_SMALL_NU = 0.25


@documented(PARAMETERS, ATTRIBUTES)
@dataclass(kw_only=True, repr=False, eq=False)
class OneClassSVM(OutlierMixin, KernelEstimator):  # type: ignore[misc]
    """Outlier detection, by the hyperplane that best parts the data from the origin.

    A row on the boundary is an inlier, and a decision value within 1e-11 × `offset_` of 0 is 0.
    With a small ν and a large γ, the boundary can pass through all the unusual rows. A notice then
    says to lower γ or raise ν.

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
        if is_dask(X):
            return fit_on_dask(self, X, 1.0, sample_weight)
        X = self._begin(X)
        data = self._dataset(X, np.ones(X.shape[0]), weights(sample_weight, X.shape[0]))
        (solution,) = self._fit(multiclass.split(data, None))
        if solution.status == "optimal":
            self._warn_if_few_outliers(solution)
        return self

    @property
    def offset_(self) -> Floats:
        return -self.intercept_

    @lazy_on_dask
    def decision_function(self, X: Any) -> Floats:
        """f(x) for each row of X: negative for an outlier, and 0 on the boundary."""
        return with_exact_zeros(self._decisions(X)[:, 0], self._resolution)

    @lazy_on_dask
    def score_samples(self, X: Any) -> Floats:
        """w·φ(x) for each row of X: the lower, the more unusual."""
        return np.asarray(self.decision_function(X) + self.offset_)

    @lazy_on_dask
    def predict(self, X: Any) -> Indices:
        """−1 for each row of X that is an outlier, and +1 for the others."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def _formulation(self) -> Formulation:
        return fm.OneClass(self.nu)

    @property
    def _resolution(self) -> float:
        return ON_BOUNDARY * abs(float(self.offset_[0]))

    def _warn_if_few_outliers(self, solution: Solution) -> None:
        """ν bounds the rows outside and on the boundary together, and nearly all can be on it."""
        f, weight = model_of(solution).roughly_fitted, solution.data.sample_weight
        expected_rows = self.nu * np.count_nonzero(weight)
        outside = weight @ (f < -self._resolution) / weight.sum()
        if expected_rows < _FEW_ROWS or self.nu > _SMALL_NU or outside > self.nu / 4:
            return
        on_boundary = int(np.sum(f[solution.support] >= -self._resolution))
        message = (
            f"nu is {self.nu:g}, but {outside:.1%} of the training rows are outliers: the boundary "
            f"passes through {plural(on_boundary, 'row')}, and those count as inliers. To leave "
            "the unusual ones outside, lower gamma or raise nu."
        )
        warnings.warn(message, Notice, stacklevel=3)
