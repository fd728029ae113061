"""LinearSVC."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from svmqp import formulations as fm
from svmqp import multiclass
from svmqp.core import validation
from svmqp.core.backend import Backend
from svmqp.core.errors import InputError
from svmqp.core.formulation import Formulation
from svmqp.estimators import _boundary, _labels
from svmqp.estimators._base import documented, weights
from svmqp.estimators._dask import ScoredByAccuracy, fit_on_dask, is_dask, lazy_on_dask
from svmqp.estimators._l1_solver import L1Solver
from svmqp.estimators._linear_estimator import ATTRIBUTES, PARAMETERS, LinearEstimator
from svmqp.estimators._linear_problems import L1Penalty
from svmqp.formulations.parameters import checked_cost
from svmqp.linalg.arrays import Floats
from svmqp.multiclass import Split
from svmqp.multiclass.labels import ClassWeight

_POWERS = {"hinge": 1, "squared_hinge": 2}


@documented(PARAMETERS, ATTRIBUTES)
@dataclass(repr=False, eq=False)
class LinearSVC(ScoredByAccuracy, LinearEstimator):
    """The linear classifier with a penalised intercept, as in LIBLINEAR.

    Parameters
    ----------
    penalty : {"l2", "l1"}
        ½‖w‖², or ‖w‖₁, which sets many weights to exactly 0.
    loss : {"squared_hinge", "hinge"}
    multi_class : {"ovr", "crammer_singer"}
        Each class against the rest, or one problem for all, with its own penalty and loss.
    class_weight : dict or "balanced", optional
        Multiplies the weight of each class's rows, except where they are among "the rest".
    {parameters}

    Attributes
    ----------
    classes_
        The labels that have some weight, in sort order.
    {attributes}
    """

    penalty: str = "l2"
    loss: str = "squared_hinge"
    _: KW_ONLY
    multi_class: str = "ovr"
    class_weight: ClassWeight = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solve for the rows of X and the labels y. A weight of 2 is two copies of the row."""
        if is_dask(X):
            return fit_on_dask(self, X, y, sample_weight)
        X, y = self._begin(X, y)
        weight = weights(sample_weight, len(y))
        labels, codes, factors, kept = _labels.classes_of(y, weight, self.class_weight)
        data = self._dataset(X, codes, weight * factors[codes])
        parts = multiclass.split(data, "ovr", names=list(map(str, labels[kept])))
        if kept.sum() > 2 and self.multi_class == "ovr" and self.class_weight is not None:
            parts = _with_the_rest_unweighted(parts, weight * kept[codes])
        self.classes_ = labels[kept]
        self._resolution = _boundary.resolution_of(self._fit(parts))
        return self

    @lazy_on_dask
    def decision_function(self, X: Any) -> Floats:
        """For two classes f(x), positive for the later one. For more, a column for each class."""
        decisions = self._decisions(X)
        if decisions.shape[1] == 1:
            return _boundary.with_exact_zeros(decisions[:, 0], self._resolution)
        return _boundary.with_exact_ties(decisions, self._resolution)

    @lazy_on_dask
    def predict(self, X: Any) -> NDArray[Any]:
        """The class of each row of X."""
        scores = self.decision_function(X)
        winners = (scores > 0).astype(np.intp) if scores.ndim == 1 else scores.argmax(axis=1)
        return np.asarray(self.classes_[winners])

    def _formulation(self) -> Formulation:
        penalty = validation.choice("penalty", self.penalty, ("l2", "l1"))
        power = _POWERS[validation.choice("loss", self.loss, _POWERS)]
        if validation.choice("multi_class", self.multi_class, ("ovr", "crammer_singer")) != "ovr":
            return fm.CrammerSinger(self.C)
        if penalty == "l2":
            return fm.NoInterceptClassification(self.C, power)
        if power == 1:
            raise InputError(
                "loss is 'hinge', and penalty='l1' takes only 'squared_hinge'; for the hinge, use "
                "FormulationClassifier(ElasticNetClassification(l2=0), kernel='linear')."
            )
        return L1Penalty(fm.Classification(checked_cost(self.C, hard=False), power))

    def _backend(self) -> str | Backend:
        if isinstance(self._formulation(), L1Penalty) and self.backend in ("auto", "native"):
            return L1Solver()
        return self.backend


def _with_the_rest_unweighted(parts: Split, weight: Floats) -> Split:
    """LIBLINEAR applies a class's weight only in that class's own subproblem."""
    subproblems = []
    for subproblem in parts.subproblems:
        data = subproblem.data
        own = np.where(data.y > 0, data.sample_weight, weight)
        subproblems.append(replace(subproblem, data=data.with_weights(own)))
    return replace(parts, subproblems=tuple(subproblems))
