"""What LinearSVC and LinearSVR share: LIBLINEAR's intercept, and prediction from `coef_`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from svmqp import multiclass
from svmqp.core import validation
from svmqp.core.backend import Backend
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.solution import Solution
from svmqp.estimators._base import Estimator
from svmqp.linalg import threads
from svmqp.linalg.arrays import Floats, Matrix, dense
from svmqp.multiclass import Predictor, Split

PARAMETERS = """\
C : float
    The cost of the loss.
fit_intercept, intercept_scaling : bool, float
    As in scikit-learn, X gains a column that holds `intercept_scaling`. Its weight is penalised
    like any other, and is the last entry of ``solution_.w``.
max_iter : int
    Below 1,000, the most steps of the native solver. From there up, the solver sets the limit.
dual, random_state, verbose
    Accepted, and without effect."""

ATTRIBUTES = """\
coef_, intercept_
    As in scikit-learn. Prediction reads them, so they may be changed."""

#: scikit-learn's default. People raise it so that LIBLINEAR converges, and not to set a limit.
_USUAL_MAX_ITER = 1_000


@dataclass(kw_only=True, repr=False, eq=False)
class LinearEstimator(Estimator):
    dual: bool | Literal["auto"] = "auto"
    tol: float = 1e-8
    C: float = 1.0
    fit_intercept: bool = True
    intercept_scaling: float = 1.0
    verbose: bool | int = 0
    random_state: Any = None
    max_iter: int = _USUAL_MAX_ITER
    backend: str | Backend = "auto"
    warm_start: bool = False
    n_jobs: int | None = None
    time_limit: float | None = None
    keep_data: bool = True

    def sparsify(self) -> Self:
        """Make `coef_` a sparse matrix."""
        check_is_fitted(self)
        self.coef_: Matrix = sparse.csr_matrix(self.coef_)
        return self

    def densify(self) -> Self:
        """Make `coef_` an array again."""
        check_is_fitted(self)
        self.coef_ = dense(self.coef_)
        return self

    @property
    def _parts(self) -> Split:
        """With the data as it was given, without the constant column."""
        parts = super()._parts
        X, names = parts.data.X[:, : self.n_features_in_], getattr(self, "feature_names_in_", None)
        data = Dataset(X, parts.data.y, None, parts.data.sample_weight, feature_names=names)
        return replace(parts, data=data)

    def _dataset(self, X: Matrix, y: Any, weight: Floats) -> Dataset:
        if self.fit_intercept not in (True, False):
            raise InputError(f"fit_intercept is {self.fit_intercept!r}; give True or False.")
        if self.dual not in (True, False, "auto"):
            raise InputError(f"dual is {self.dual!r}; give True, False or 'auto'.")
        if self.fit_intercept:
            scaling = validation.positive("intercept_scaling", self.intercept_scaling)
            column = np.full((X.shape[0], 1), scaling)
            if sparse.issparse(X):
                X = sparse.hstack([X, sparse.csr_array(column)], format="csr")
            else:
                X = np.hstack([X, column])
        return Dataset(X, y, None, weight, copy=self.keep_data and not self.fit_intercept)

    def _assemble(self, parts: Split, solutions: Sequence[Solution]) -> Predictor:
        """A predictor for X as it was given, in which the last weight has become the intercept."""
        predictor, width = multiclass.assemble(parts, solutions), self.n_features_in_
        assert predictor.weights is not None
        intercepts = np.zeros(len(predictor.intercepts))
        if self.fit_intercept:
            intercepts = self.intercept_scaling * dense(predictor.weights[:, [width]]).ravel()
        return replace(
            predictor,
            weights=predictor.weights[:, :width].copy(),
            intercepts=intercepts,
            centre=np.zeros(width),
            support=predictor.support[:0].copy(),
            support_counts=np.zeros_like(predictor.support_counts),
            support_vectors=predictor.support_vectors[:0, :width].copy(),
            coefficients=predictor.coefficients[:, :0].copy(),
        )

    def _set_attributes(self, parts: Split, predictor: Predictor, steps: list[int]) -> None:
        self.n_iter_ = max(steps)
        self.coef_ = dense(predictor.weights)
        self.intercept_ = predictor.intercepts if self.fit_intercept else 0.0

    def _decisions(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = self._validated(X, reset=False)
        with threads.limited(validation.n_jobs(self.n_jobs)):
            return np.asarray(dense(X @ self.coef_.T) + self.intercept_)

    def _native_options(self) -> dict[str, float]:
        if validation.number("max_iter", self.max_iter) >= _USUAL_MAX_ITER:
            return {}
        return super()._native_options()
