"""The classifiers that take a kernel."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if

from svmqp import formulations as fm
from svmqp import multiclass
from svmqp.core import validation
from svmqp.core.errors import InputError
from svmqp.core.formulation import Formulation
from svmqp.core.solution import Solution
from svmqp.estimators import _boundary, _labels
from svmqp.estimators._base import MissedTolerance, documented, weights
from svmqp.estimators._dask import ScoredByAccuracy, fit_on_dask, is_dask, lazy_on_dask
from svmqp.estimators._given_formulation import GivenFormulation
from svmqp.estimators._kernel_estimator import ATTRIBUTES, PARAMETERS, KernelEstimator
from svmqp.formulations.parameters import Slack
from svmqp.linalg.arrays import Floats
from svmqp.linalg.jit import clock
from svmqp.multiclass import Predictor, Scheme, Split, probability, voting
from svmqp.multiclass.all_classes import one_function_each, takes_all_classes
from svmqp.multiclass.labels import ClassWeight

_PARAMETERS = f"""\
multiclass : {{"ovo", "ovr"}}
    One subproblem for each pair of classes, or for each class against the rest.
class_weight : dict or "balanced", optional
    Multiplies the weight of each class's rows.
decision_function_shape : {{"ovr", "ovo"}}
    Whether `decision_function` has a column for each class or for each pair.
probability : bool
    Also fit `predict_proba`, by Platt's method on five folds.
random_state : int or RandomState, optional
    Assigns the rows to those folds. With None they are the same every time.
break_ties : bool
    Accepted, and without effect: a tied vote always goes to the larger summed margin.
{PARAMETERS}"""

_ATTRIBUTES = f"""\
classes_, class_weight_
    The labels that have some weight, in sort order, and the multiplier of each.
{ATTRIBUTES}"""


class NoProbabilities(InputError, NotFittedError):  # type: ignore[misc]
    """`probability` was set after the fit."""


def _has_probabilities(classifier: Classifier) -> bool:
    if not classifier._wants_probabilities:
        raise AttributeError("predict_proba needs probability=True, or CalibratedClassifierCV")
    return True


@dataclass(kw_only=True, repr=False, eq=False)
class Classifier(ScoredByAccuracy, KernelEstimator):
    multiclass: Scheme = "ovo"
    class_weight: ClassWeight = None
    decision_function_shape: Literal["ovr", "ovo"] = "ovr"
    probability: bool = False
    random_state: Any = None
    break_ties: bool = False

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solve for the rows of X and the labels y. A weight of 2 is two copies of the row."""
        if is_dask(X):
            return fit_on_dask(self, X, y, sample_weight)
        X, y = self._begin(X, y)
        deadline = clock() + validation.time_limit(self.time_limit)
        validation.choice("multiclass", self.multiclass, multiclass.SCHEMES)
        self._by_pair()  # which checks decision_function_shape
        weight = weights(sample_weight, len(y))
        labels, codes, factors, kept = _labels.classes_of(y, weight, self.class_weight)
        data = self._dataset(X, codes, weight * factors[codes])
        scheme = "ovr" if takes_all_classes(self._formulation(), data) else self.multiclass
        parts = multiclass.split(data, scheme, names=list(map(str, labels[kept])))
        self.classes_, self.class_weight_ = labels[kept], factors[kept]
        self._sigmoids = None
        self._resolution = _boundary.resolution_of(self._fit(parts))
        if self._wants_probabilities:
            self._sigmoids = self._calibrate(parts, weight, deadline)
        return self

    @lazy_on_dask
    def decision_function(self, X: Any) -> Floats:
        """Scores for the rows of X.

        Returns
        -------
        ndarray
            For two classes f(x), positive for the later one. For more, a column for each class,
            of which `predict` takes the largest. With ``decision_function_shape="ovo"``, a column
            for each pair (0, 1), (0, 2), …, positive for the later class of the pair.
        """
        decisions = self._decisions(X)
        if len(self.classes_) == 2:
            return decisions[:, 0]
        return decisions if self._by_pair() else self._scores(decisions)

    @lazy_on_dask
    def predict(self, X: Any) -> NDArray[Any]:
        """The class of each row of X. With a precomputed kernel, X is K(new, training)."""
        winners = self._scores(self._decisions(X)).argmax(axis=1)
        return np.asarray(self.classes_.take(winners))

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    @lazy_on_dask
    def predict_proba(self, X: Any) -> Floats:
        """For each row of X, the probability of each of `classes_`."""
        decisions = self._decisions(X)
        if self._sigmoids is None:
            raise NoProbabilities(
                "predict_proba is not available when fitted with probability=False; fit again."
            )
        return probability.of_classes(decisions, self._sigmoids, self._predictor.sides)

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    @lazy_on_dask
    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of `predict_proba`."""
        return np.asarray(np.log(self.predict_proba(X)))

    @property
    def _wants_probabilities(self) -> bool:
        # scikit-learn's own default is the word "deprecated", which get_params() may bring here.
        return bool(self.probability) and not isinstance(self.probability, str)

    def _decisions(self, X: Any) -> Floats:
        return _boundary.with_exact_zeros(super()._decisions(X), self._resolution)

    def _scores(self, decisions: Floats) -> Floats:
        scores = voting.scores(decisions, self._predictor.sides)
        return _boundary.with_exact_ties(scores, self._resolution)

    def _by_pair(self) -> bool:
        """Whether `decision_function` has a column for each pair of classes."""
        shape = self.decision_function_shape
        by_pair = validation.choice("decision_function_shape", shape, multiclass.SCHEMES) == "ovo"
        if by_pair and self.multiclass == "ovr":
            raise InputError(
                "decision_function_shape is 'ovo', but multiclass='ovr' solves no pairs; "
                "set both to the same."
            )
        return by_pair

    def _calibrate(self, parts: Split, weight: Floats, deadline: float) -> Floats:
        """The slope and offset of each subproblem's sigmoid, for `predict_proba`."""
        stopped: list[bool] = []

        def refit(fold: Split) -> Predictor:
            solutions = self._solve(fold, None, max(deadline - clock(), 1e-9))
            stopped.extend(each.status == "limit" for each in multiclass.results_of(solutions))
            return self._assemble(fold, one_function_each(fold, solutions))

        rng = check_random_state(0 if self.random_state is None else self.random_state)
        sigmoids = probability.sigmoids(parts, self._predictor, weight, refit, rng)
        if any(stopped):
            message = "the fits behind predict_proba were cut short; raise time_limit or max_iter."
            warnings.warn(message, MissedTolerance, stacklevel=3)
        return sigmoids


@documented(_PARAMETERS, _ATTRIBUTES)
@dataclass(repr=False, eq=False)
class FormulationClassifier(GivenFormulation, Classifier):
    """Any formulation, as a classifier for any number of classes.

    Parameters
    ----------
    formulation : Formulation
        It is solved for each subproblem, with the labels ±1. It is solved once for all the classes
        if its `targets` has more than two values and its `decision_values` has a column for each,
        as in `CrammerSinger`. Sample and class weights reach it together, in
        ``data.sample_weight``. Its own parameters are reached as ``formulation__C``, in
        `set_params` and so in a grid search.
    {parameters}

    Attributes
    ----------
    {attributes}
    """

    formulation: Formulation


@documented(_PARAMETERS, _ATTRIBUTES)
@dataclass(kw_only=True, repr=False, eq=False)
class SVC(Classifier):
    """The support vector classifier: the formulation (C).

    Parameters
    ----------
    C : float
        The cost of slack. ``math.inf`` is the hard margin.
    slack : {"linear", "squared"}
    {parameters}

    Attributes
    ----------
    {attributes}
    """

    C: float = 1.0
    slack: Slack = "linear"

    def _formulation(self) -> Formulation:
        return fm.Classification(self.C, self.slack)


@documented(_PARAMETERS, _ATTRIBUTES)
@dataclass(kw_only=True, repr=False, eq=False)
class NuSVC(Classifier):
    """The classifier with ν in place of C. It predicts with f/ρ; `solution_` holds f itself.

    Parameters
    ----------
    nu : float
        At most this share of the weight falls short of the margin. A value that is too large for
        the smaller class, or so small that w = 0, raises `InputError` with the valid range.
    {parameters}

    Attributes
    ----------
    {attributes}
    """

    nu: float = 0.5

    def _formulation(self) -> Formulation:
        return fm.NuClassification(self.nu)

    def _solve(
        self, parts: Split, start: Sequence[Solution] | None, time_limit: float | None
    ) -> Sequence[Solution]:
        # The most lopsided subproblem has the least upper limit on ν, so it is the one to report.
        formulation = self._formulation()
        tightest = max(
            parts.subproblems,
            key=lambda part: abs(np.average(part.data.y, weights=part.data.sample_weight)),
        )
        with multiclass.naming(parts, tightest):
            formulation.terms(tightest.data)
        return super()._solve(parts, start, time_limit)
