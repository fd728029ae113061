"""Where the estimators turn to Dask. It is imported only once some X comes from it."""

from __future__ import annotations

import copy
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils.validation import check_is_fitted

from svmqp.estimators._base import Estimator

_Estimator = TypeVar("_Estimator", bound=Estimator)
_Method = TypeVar("_Method", bound=Callable[..., Any])


def is_dask(X: Any) -> bool:
    """Whether X is a Dask array or data frame."""
    return hasattr(type(X), "to_delayed")


def fit_on_dask(estimator: _Estimator, X: Any, y: Any, sample_weight: Any) -> _Estimator:
    from svmqp.estimators._dask_fit import fit

    fit(estimator, X, y, sample_weight)
    return estimator


def lazy_on_dask(method: _Method) -> _Method:
    """Let a method that works row by row take a Dask X, and return a Dask array."""

    @wraps(method)
    def wrapper(self: Estimator, X: Any) -> Any:
        if not is_dask(X):
            return method(self, X)
        from svmqp.distributed.chunks import map_rows

        check_is_fitted(self)
        # The workers need no training data, and a later fit must not change what they compute.
        fitted = copy.copy(self)
        fitted._kept = None
        on_block = getattr(fitted, method.__name__)
        return map_rows(on_block, X, example=on_block(blank_row(X)))

    return cast(_Method, wrapper)


def blank_row(X: Any) -> Any:
    """One row of zeros in memory, with the columns of a Dask X."""
    row = np.zeros((1, *X.shape[1:]))
    if not hasattr(X, "columns"):
        return row
    import pandas as pd

    return pd.DataFrame(row, columns=X.columns)


class ScoredByAccuracy(ClassifierMixin):  # type: ignore[misc]
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the rows of X that are predicted as y."""
        y, predicted, sample_weight = map(_in_memory, (y, self.predict(X), sample_weight))
        return float(accuracy_score(y, predicted, sample_weight=sample_weight))


class ScoredByR2(RegressorMixin):  # type: ignore[misc]
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² of the predictions for X."""
        y, predicted, sample_weight = map(_in_memory, (y, self.predict(X), sample_weight))
        return float(r2_score(y, predicted, sample_weight=sample_weight))


def _in_memory(column: Any) -> Any:
    """scikit-learn's metrics would compute it several times, and refuse chunks of unknown size."""
    return column.compute() if is_dask(column) else column
