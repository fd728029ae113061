"""LinearSVR."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

from svmqp import formulations as fm
from svmqp import multiclass
from svmqp.core import validation
from svmqp.core.formulation import Formulation
from svmqp.estimators._base import documented, weights
from svmqp.estimators._dask import ScoredByR2, fit_on_dask, is_dask, lazy_on_dask
from svmqp.estimators._linear_estimator import ATTRIBUTES, PARAMETERS, LinearEstimator
from svmqp.estimators._linear_problems import WithoutIntercept
from svmqp.linalg.arrays import Floats
from svmqp.multiclass import Predictor, Split

_POWERS = {"epsilon_insensitive": 1, "squared_epsilon_insensitive": 2}


@documented(PARAMETERS, ATTRIBUTES)
@dataclass(kw_only=True, repr=False, eq=False)
class LinearSVR(ScoredByR2, LinearEstimator):
    """Linear support vector regression with a penalised intercept, as in LIBLINEAR.

    Parameters
    ----------
    epsilon : float
        The tube's half-width.
    loss : {"epsilon_insensitive", "squared_epsilon_insensitive"}
    {parameters}

    Attributes
    ----------
    {attributes}
    """

    epsilon: float = 0.0
    loss: str = "epsilon_insensitive"

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solve for the rows of X and the targets y. A weight of 2 is two copies of the row."""
        if is_dask(X):
            return fit_on_dask(self, X, y, sample_weight)
        X, y = self._begin(X, y)
        y = validation.matrix("y", y)  # which reads numbers held as text or as objects
        self._fit(multiclass.split(self._dataset(X, y, weights(sample_weight, len(y))), None))
        return self

    @lazy_on_dask
    def predict(self, X: Any) -> Floats:
        """X·`coef_` + `intercept_` for each row of X."""
        return self._decisions(X).ravel()

    def _formulation(self) -> Formulation:
        power = _POWERS[validation.choice("loss", self.loss, _POWERS)]
        return WithoutIntercept(fm.Regression(self.C, self.epsilon, power))

    def _set_attributes(self, parts: Split, predictor: Predictor, steps: list[int]) -> None:
        super()._set_attributes(parts, predictor, steps)
        self.coef_ = self.coef_[0]
