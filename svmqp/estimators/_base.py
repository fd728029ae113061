"""What the five estimators share: their parameters, fitting, and the fitted attributes."""

from __future__ import annotations

import inspect
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from svmqp import multiclass
from svmqp.backends.native import Native
from svmqp.core import validation
from svmqp.core.backend import Backend
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError, NoMargin, Notice
from svmqp.core.formulation import Formulation
from svmqp.core.kernels import Linear, Precomputed
from svmqp.core.solution import Solution
from svmqp.estimators._kernels import kernel_of
from svmqp.linalg import threads
from svmqp.linalg.arrays import Floats, Matrix, frozen
from svmqp.multiclass import Split

_PARAMETERS = """\
kernel : {"rbf", "linear", "poly", "sigmoid", "precomputed"} or callable
    It must be positive semidefinite on the training rows, which "sigmoid" seldom is.
degree, gamma, coef0 : int; float, "scale" or "auto"; float
    As in scikit-learn, except that "scale" takes the variance with the rows' weights.
tol : float
    The relative duality gap to reach. A fit that misses it warns.
max_iter : int
    The most steps of the native solver for each subproblem; -1 leaves that to the solver.
cache_size : float
    Megabytes for rows of K in each native solve, if more than the solver's own 1,000.
shrinking, verbose
    Accepted, and without effect.
backend : str or Backend
    As for `svmqp.solve`.
warm_start : bool
    Start from the last fit, if it had the same number of rows and the same classes.
n_jobs : int, optional
    Threads for fitting and prediction; by default as many as BLAS is allowed.
time_limit : float, optional
    Seconds for the whole fit, after which the best model so far is kept, with a warning."""

_ATTRIBUTES = """\
support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_
    As in scikit-learn; `coef_` is for the linear kernel only.
n_iter_, fit_status_, shape_fit_, n_features_in_, feature_names_in_
    As in scikit-learn. `fit_status_` is 0 only if `gap_` is within `tol`.
gap_ : float
    The recomputed relative duality gap; the largest, if there are several subproblems.
solution_ : Solution or tuple of Solution
    The checked solution, or one for each subproblem."""

Slack: TypeAlias = Literal["linear", "squared"] | float

#: The megabytes that the native solver keeps for rows of K, unless it is given more.
_NATIVE_CACHE = 1_000.0

_Class = TypeVar("_Class", bound=type)


class MissedTolerance(Notice, ConvergenceWarning):  # type: ignore[misc]
    """A fit that is not shown to be optimal. Filters for either parent catch it."""


def documented(parameters: str = "", attributes: str = "") -> Callable[[_Class], _Class]:
    """Fill these parameters and attributes, then the shared ones, into an estimator's docstring."""

    def fill(cls: _Class) -> _Class:
        cls.__doc__ = (
            inspect.cleandoc(cls.__doc__ or "")
            .replace("{parameters}", f"{parameters}\n{_PARAMETERS}".lstrip())
            .replace("{attributes}", f"{attributes}\n{_ATTRIBUTES}".lstrip())
        )
        return cls

    return fill


@dataclass(kw_only=True, repr=False, eq=False)
class Estimator(BaseEstimator, ABC):  # type: ignore[misc]
    """A formulation behind scikit-learn's interface. The fields are the constructor's arguments."""

    kernel: str | Callable[[Any, Any], Any] = "rbf"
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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_predictor")

    @property
    def coef_(self) -> Matrix:
        """The weights of the linear kernel, in one row for each subproblem."""
        check_is_fitted(self)
        if self._predictor.weights is None or not isinstance(self._predictor.kernel, Linear):
            raise AttributeError("coef_ is only available when using a linear kernel")
        w = self._predictor.weights
        return self._like_input(w.copy() if sparse.issparse(w) else frozen(w.view()))

    @abstractmethod
    def _formulation(self) -> Formulation: ...

    def _validated(self, *arrays: Any, **settings: Any) -> Any:
        """X, or X and y, by scikit-learn's rules and with its record of the features' names."""
        try:
            return validate_data(self, *arrays, accept_sparse="csr", dtype=np.float64, **settings)
        except ValueError as error:
            raise InputError(str(error)) from None

    def _begin(self, *arrays: Any) -> Any:
        """Validate training data. Until `_fit` succeeds, there is no model to predict with."""
        if hasattr(self, "_predictor"):
            del self._predictor
        checked = self._validated(*arrays)
        X = checked if len(arrays) == 1 else checked[0]
        self._sparse_type = type(X) if sparse.issparse(X) else None
        return checked

    def _dataset(self, X: Matrix, y: Any, weight: Floats) -> Dataset:
        kernel = kernel_of(self.kernel, self.degree, self.gamma, self.coef0, X, weight)
        columns = getattr(self, "feature_names_in_", None)
        return Dataset(X, y, kernel, weight, feature_names=columns)

    def _solve(
        self, parts: Split, start: Sequence[Solution] | None, time_limit: float | None
    ) -> tuple[Solution, ...]:
        formulation = self._formulation()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", NoMargin)  # here it becomes an error
            return multiclass.solve_each(
                formulation,
                parts,
                backend=self.backend,
                tol=self.tol,
                time_limit=time_limit,
                n_jobs=self.n_jobs,
                start=start,
                options=self._options(formulation, parts),
            )

    def _fit(self, parts: Split) -> None:
        solutions = self._solve(parts, self._start(parts), self.time_limit)
        predictor = multiclass.assemble_with_unit_margin(parts, solutions)
        self._predictor, self._parts, self._solutions = predictor, parts, solutions
        self.solution_ = solutions[0] if len(solutions) == 1 else solutions
        self.gap_ = max(solution.gap for solution in solutions)
        self.fit_status_ = int(any(solution.status != "optimal" for solution in solutions))
        # scikit-learn's contract counts an answer that needed no step as one iteration.
        steps = np.array([max(solution.iterations, 1) for solution in solutions])
        self.n_iter_ = int(steps[0]) if parts.scheme is None else steps
        self.shape_fit_ = parts.data.X.shape
        self.support_ = predictor.support.astype(np.int32)
        self.n_support_ = predictor.support_counts.astype(np.int32)
        precomputed = isinstance(predictor.kernel, Precomputed)
        vectors = np.empty((0, 0)) if precomputed else predictor.support_vectors
        self.support_vectors_ = self._like_input(vectors)
        self.dual_coef_ = self._like_input(predictor.coefficients)
        self.intercept_ = predictor.b
        if self.fit_status_:
            warnings.warn(self._why_not_optimal(), MissedTolerance, stacklevel=3)

    def _decisions(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = self._validated(X, reset=False)
        with threads.limited(validation.n_jobs(self.n_jobs)):
            return self._predictor.decisions(X)

    def _like_input(self, matrix: Matrix) -> Matrix:
        """Sparse if the training data was, as scikit-learn's attributes are."""
        return matrix if self._sparse_type is None else self._sparse_type(matrix)

    def _options(self, formulation: Formulation, parts: Split) -> dict[str, float] | None:
        """`cache_size` and `max_iter` as raw options, which only the native solver has."""
        options = {}
        if validation.positive("cache_size", self.cache_size) > _NATIVE_CACHE:
            options["cache_mb"] = self.cache_size
        if self.max_iter != -1:
            options["max_iter"] = validation.positive("max_iter", self.max_iter)
        if isinstance(multiclass.chosen_backend(formulation, parts, self.backend), Native):
            return options
        if "max_iter" in options:
            raise InputError(
                f"max_iter is {self.max_iter}, and counts the native solver's steps only; "
                "with another backend, give time_limit instead."
            )
        return None

    def _start(self, parts: Split) -> Sequence[Solution] | None:
        """The last fit's solutions, if `warm_start` is set and they are for the same labels."""
        if not (self.warm_start and hasattr(self, "_parts")):
            return None
        same = self._parts.scheme == parts.scheme and np.array_equal(self._parts.codes, parts.codes)
        return self._solutions if same else None

    def _why_not_optimal(self) -> str:
        missed = [solution for solution in self._solutions if solution.status != "optimal"]
        worst = max(missed, key=lambda solution: solution.gap)
        head = f"{type(self).__name__} is not optimal"
        if len(self._solutions) > 1:
            head += f" in {len(missed)} of {len(self._solutions)} subproblems"
        if worst.status != "limit":
            # The advice names an argument of `svmqp.load`, which the estimators lack.
            reason = worst.reason.replace("`scale='standard'`", "StandardScaler")
            return f"{head}: {reason}."
        remedy = "scale the features (StandardScaler)"
        limits = {"time_limit": self.time_limit is not None, "max_iter": self.max_iter != -1}
        given = [name for name, is_set in limits.items() if is_set]
        if given:
            remedy = f"raise {' or '.join(given)}, or {remedy}"
        return f"{head}: it stopped with a gap of {worst.gap:.1e}, above {worst.tol:g}; {remedy}."


def weights(sample_weight: Any, rows: int) -> Floats:
    """One weight for each row, from an array, a number or None."""
    if sample_weight is None:
        return np.ones(rows)
    given = np.full(rows, sample_weight) if np.isscalar(sample_weight) else np.array(sample_weight)
    if (given == 0).all():  # in the words that scikit-learn's checks look for
        raise InputError("every sample_weight is zero; give some rows a positive weight.")
    return validation.weights(given, rows)
