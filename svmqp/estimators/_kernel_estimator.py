"""What the estimators that take a kernel share: LIBSVM's parameters and fitted attributes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from svmqp import multiclass
from svmqp.core import validation
from svmqp.core.backend import Backend
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.kernels import Kernel, Linear, Precomputed, checked_values, is_users
from svmqp.core.solution import Solution
from svmqp.estimators import _nonconvex
from svmqp.estimators._base import Estimator
from svmqp.estimators._boundary import margin_of
from svmqp.estimators._kernels import UncheckedDataset, kernel_of, row_count
from svmqp.linalg import threads
from svmqp.linalg.arrays import Floats, Matrix, frozen
from svmqp.multiclass import Predictor, Split

PARAMETERS = """\
kernel : {"rbf", "linear", "poly", "sigmoid", "precomputed"} or callable
    A callable gets X as it was given. If the kernel is indefinite, as "sigmoid" usually is,
    the fit is only a stationary point: it warns, and `gap_` is NaN.
degree, gamma, coef0 : int; float, "scale" or "auto"; float
    As in scikit-learn, except that "scale" takes the variance with the rows' weights.
max_iter : int
    The most steps of the native solver for each subproblem; -1 leaves that to the solver.
cache_size : float
    Megabytes for rows of K in each native solve, if more than the solver's own 1,000.
shrinking, verbose
    Accepted, and without effect."""

ATTRIBUTES = """\
support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_, shape_fit_
    As in scikit-learn; `coef_` is for the linear kernel only."""

#: The megabytes that the native solver keeps for rows of K, unless it is given more.
_NATIVE_CACHE = 1_000.0


@dataclass(kw_only=True, repr=False, eq=False)
class KernelEstimator(Estimator):
    kernel: str | Kernel | Callable[[Any, Any], Any] = "rbf"
    degree: int = 3
    gamma: float | str = "scale"
    coef0: float = 0.0
    tol: float = 1e-8
    shrinking: bool = True
    cache_size: float = 200
    verbose: bool | int = False
    max_iter: int = -1
    backend: str | Backend = "auto"
    warm_start: bool = False
    n_jobs: int | None = None
    time_limit: float | None = None
    keep_data: bool = True

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel in ("precomputed", Precomputed())
        return tags

    @property
    def coef_(self) -> Matrix:
        """The weights of the linear kernel, in one row for each subproblem."""
        check_is_fitted(self)
        if self._predictor.weights is None or not isinstance(self._predictor.kernel, Linear):
            raise AttributeError("coef_ is only available when using a linear kernel")
        w = self._predictor.weights
        return self._like_input(w.copy() if sparse.issparse(w) else frozen(w.view()))

    def _begin(self, *arrays: Any) -> Any:
        """With a user's kernel, X may hold anything. If not numbers, its row numbers stand in."""
        X, *labels = arrays
        self._users_kernel: tuple[Any, Any] | None = None
        if not is_users(self.kernel):
            return super()._begin(*arrays)
        self._users_kernel = self.kernel, X.copy() if hasattr(X, "copy") else X
        try:
            return super()._begin(*arrays)
        except (InputError, TypeError):
            checked = super()._begin(np.arange(row_count(X))[:, None], *labels)
            del self.n_features_in_
            return checked

    def _dataset(self, X: Matrix, y: Any, weight: Floats) -> Dataset:
        columns = getattr(self, "feature_names_in_", None)
        if self._users_kernel is None:
            kernel = kernel_of(self.kernel, self.degree, self.gamma, self.coef0, X, weight)
            return UncheckedDataset(X, y, kernel, weight, columns, copy=self.keep_data)
        function, given = self._users_kernel
        if hasattr(self, "n_features_in_"):
            return UncheckedDataset(X, y, function, weight, columns, given)
        K = self._against_training(given)
        return UncheckedDataset(K, y, Precomputed(), weight, None)

    def _against_training(self, X: Any) -> Floats:
        """The user's kernel between X and the training rows, both as they were given."""
        assert self._users_kernel is not None
        function, given = self._users_kernel
        return checked_values(function, function(X, given), (row_count(X), row_count(given)))

    def _solve(
        self, parts: Split, start: Sequence[Solution] | None, time_limit: float | None
    ) -> Sequence[Solution]:
        formulation = self._formulation()
        if _nonconvex.is_convex(formulation, parts):
            return super()._solve(parts, start, time_limit)
        steps = self._native_options().get("max_iter")
        return _nonconvex.solve_each(formulation, parts, self.tol, steps, time_limit)

    def _assemble(self, parts: Split, solutions: Sequence[Solution]) -> Predictor:
        if parts.classes is None or not np.isnan(multiclass.results_of(solutions)[0].gap):
            return super()._assemble(parts, solutions)
        # At a mere stationary point, a ν classifier's margin can be negative.
        margins = np.array([margin_of(solution) for solution in solutions])
        return multiclass.assemble(parts, solutions).scaled(1 / margins)

    def _set_attributes(self, parts: Split, predictor: Predictor, steps: list[int]) -> None:
        self.n_iter_ = steps[0] if parts.scheme is None else np.array(steps)
        self.shape_fit_ = parts.data.X.shape
        self.support_ = predictor.support.astype(np.int32)
        self.n_support_ = predictor.support_counts.astype(np.int32)
        precomputed = isinstance(predictor.kernel, Precomputed)
        vectors = np.empty((0, 0)) if precomputed else predictor.support_vectors
        self.support_vectors_ = self._like_input(vectors)
        self.dual_coef_ = self._like_input(predictor.coefficients)
        self.intercept_ = predictor.b

    def _decisions(self, X: Any) -> Floats:
        check_is_fitted(self)
        predictor = self._predictor
        if self._users_kernel is None:
            X = X if self._is_plainly_valid(X) else self._validated(X, reset=False)
        else:
            if hasattr(self, "n_features_in_"):
                self._validated(X, reset=False, skip_check_array=True)
            X, predictor = self._against_training(X), predictor.precomputed(self.shape_fit_[0])
        with threads.limited(validation.n_jobs(self.n_jobs)):
            return predictor.decisions(X)

    def _is_plainly_valid(self, X: Any) -> bool:
        """Whether X is one good row, for which validation would take longer than prediction."""
        if type(X) is not np.ndarray or X.dtype != np.float64 or hasattr(self, "feature_names_in_"):
            return False
        return X.shape == (1, self.n_features_in_) and bool(np.isfinite(X).all())

    def _like_input(self, matrix: Matrix) -> Matrix:
        """Sparse if the training data was, as scikit-learn's attributes are."""
        return matrix if self._sparse_type is None else self._sparse_type(matrix)

    def _native_options(self) -> dict[str, float]:
        options = super()._native_options()
        if validation.positive("cache_size", self.cache_size) > _NATIVE_CACHE:
            options["cache_mb"] = self.cache_size
        return options
