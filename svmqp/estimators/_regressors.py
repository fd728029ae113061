"""The regressors that take a kernel."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

from svmqp import formulations as fm
from svmqp import multiclass
from svmqp.core import validation
from svmqp.core.formulation import Formulation
from svmqp.estimators._base import documented, weights
from svmqp.estimators._dask import ScoredByR2, fit_on_dask, is_dask, lazy_on_dask
from svmqp.estimators._given_formulation import GivenFormulation
from svmqp.estimators._kernel_estimator import ATTRIBUTES, PARAMETERS, KernelEstimator
from svmqp.formulations.parameters import Slack
from svmqp.linalg.arrays import Floats


class Regressor(ScoredByR2, KernelEstimator):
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
        """f(x) for each row of X. With a precomputed kernel, X is K(new, training)."""
        return self._decisions(X)[:, 0]


@documented(PARAMETERS, ATTRIBUTES)
@dataclass(repr=False, eq=False)
class FormulationRegressor(GivenFormulation, Regressor):
    """Any formulation for real targets, as a regressor.

    Parameters
    ----------
    formulation : Formulation
        Its own parameters are reached as ``formulation__C``, in `set_params` and so in a grid
        search.
    {parameters}

    Attributes
    ----------
    {attributes}
    """

    formulation: Formulation


@documented(PARAMETERS, ATTRIBUTES)
@dataclass(kw_only=True, repr=False, eq=False)
class SVR(Regressor):
    """Support vector regression: the formulation (R).

    Parameters
    ----------
    C : float
        The cost of slack. With ``math.inf``, every point must lie in the tube.
    epsilon : float
        The tube's half-width.
    slack : {"linear", "squared"}
    {parameters}

    Attributes
    ----------
    {attributes}
    """

    C: float = 1.0
    epsilon: float = 0.1
    slack: Slack = "linear"

    def _formulation(self) -> Formulation:
        return fm.Regression(self.C, self.epsilon, self.slack)


@documented(PARAMETERS, ATTRIBUTES)
@dataclass(kw_only=True, repr=False, eq=False)
class NuSVR(Regressor):
    """Support vector regression that finds its own ε, in ``solution_.variables["epsilon"]``.

    Parameters
    ----------
    nu : float
        At most this share of the weight lies outside the tube. In (0, 1].
    C : float
        The cost of slack.
    {parameters}

    Attributes
    ----------
    {attributes}
    """

    nu: float = 0.5
    C: float = 1.0

    def _formulation(self) -> Formulation:
        return fm.NuRegression(self.nu, self.C)
