"""What all the estimators share: solving a formulation, and reporting how well that went."""

from __future__ import annotations

import inspect
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from svmqp import multiclass
from svmqp.backends.native import Native
from svmqp.core import validation
from svmqp.core.backend import Backend
from svmqp.core.errors import InputError, Notice
from svmqp.core.formulation import Formulation
from svmqp.core.solution import Solution
from svmqp.estimators import _pickling
from svmqp.linalg.arrays import Floats
from svmqp.multiclass import Predictor, Split
from svmqp.multiclass.all_classes import one_function_each, takes_all_classes
from svmqp.runner.advice import scale_or

_PARAMETERS = """\
tol : float
    The relative duality gap to reach. A fit that misses it warns.
backend : str or Backend
    As for `svmqp.solve`.
warm_start : bool
    Start from the last fit, if it had the same number of rows and the same classes.
n_jobs : int, optional
    Threads for fitting and prediction; by default as many as BLAS is allowed.
time_limit : float, optional
    Seconds for the whole fit, after which the best model so far is kept, with a warning.
keep_data : bool
    With False, the fitted estimator and its pickle keep only what prediction needs, and so
    have no `solution_`. The fit then needs no copy of X."""

_ATTRIBUTES = """\
n_iter_, fit_status_, n_features_in_, feature_names_in_
    As in scikit-learn. `fit_status_` is 0 only if `gap_` is within `tol`.
gap_ : float
    The recomputed relative duality gap; the largest, if there are several subproblems.
solution_ : Solution or tuple of Solution
    The checked solution, or one for each subproblem."""

_Class = TypeVar("_Class", bound=type)


class MissedTolerance(Notice, ConvergenceWarning):  # type: ignore[misc]
    """A fit that is not shown to be optimal. Filters for either parent catch it."""


class DataNotKept(InputError, AttributeError):
    """Something needs the training data. As an `AttributeError`, it lets `hasattr` say no."""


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


class Estimator(BaseEstimator, ABC):  # type: ignore[misc]
    """A formulation behind scikit-learn's interface.

    Each subclass is a dataclass, whose fields are its constructor's arguments and include these.
    """

    tol: float
    max_iter: int
    backend: str | Backend
    warm_start: bool
    n_jobs: int | None
    time_limit: float | None
    keep_data: bool
    _predictor: Predictor

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_predictor")

    def __getstate__(self) -> dict[str, Any]:
        state: dict[str, Any] = super().__getstate__()
        return _pickling.packed(state) if state.get("_sparse_type") else state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(_pickling.unpacked(state) if state.get("_sparse_type") else state)

    @property
    def solution_(self) -> Solution | Sequence[Solution]:
        """The checked solution, or one for each subproblem."""
        solutions = self._solutions
        return solutions[0] if len(solutions) == 1 else tuple(solutions)

    @property
    def _parts(self) -> Split:
        return self._training()[0]

    @property
    def _solutions(self) -> Sequence[Solution]:
        return self._training()[1]

    def _training(self) -> tuple[Split, Sequence[Solution]]:
        check_is_fitted(self)
        if self._kept is None:
            raise DataNotKept(
                f"this {type(self).__name__} has neither its training data nor its solution; "
                "fit it on data in memory, with `keep_data=True`."
            )
        return self._kept

    @abstractmethod
    def _formulation(self) -> Formulation: ...

    @abstractmethod
    def _set_attributes(self, parts: Split, predictor: Predictor, steps: list[int]) -> None:
        """Set the fitted attributes that scikit-learn's estimator of this kind has."""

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

    def _solve(
        self, parts: Split, start: Sequence[Solution] | None, time_limit: float | None
    ) -> Sequence[Solution]:
        formulation = self._formulation()
        if parts.classes is not None and takes_all_classes(formulation, parts.data):
            parts = multiclass.split(parts.data, None)
        backend, options = self._backend_with_options(formulation, parts)
        return multiclass.solve_each(
            formulation,
            parts,
            backend=backend,
            tol=self.tol,
            time_limit=time_limit,
            n_jobs=self.n_jobs,
            start=start,
            options=options,
        )

    def _assemble(self, parts: Split, solutions: Sequence[Solution]) -> Predictor:
        return multiclass.assemble_with_unit_margin(parts, solutions)

    def _fit(self, parts: Split) -> Sequence[Solution]:
        """Solve, and set the fitted attributes. Returns a solution for each decision function."""
        solutions = self._solve(parts, self._start(parts), self.time_limit)
        results = multiclass.results_of(solutions)
        functions = one_function_each(parts, solutions)
        predictor = self._assemble(parts, functions)
        # scikit-learn's contract counts an answer that needed no step as one iteration.
        self._set_attributes(parts, predictor, [max(each.iterations, 1) for each in results])
        self._predictor = predictor
        self._kept: tuple[Split, Sequence[Solution]] | None = None
        if self.keep_data:
            self._kept = parts, solutions
        self.gap_ = max(each.gap for each in results)
        self.fit_status_ = int(any(each.status != "optimal" for each in results))
        if self.fit_status_:
            warnings.warn(self._why_not_optimal(solutions), MissedTolerance, stacklevel=3)
        return functions

    def _backend(self) -> str | Backend:
        return self.backend

    def _native_options(self) -> dict[str, float]:
        """The parameters that are raw options of the native solver."""
        if self.max_iter == -1:
            return {}
        return {"max_iter": validation.positive("max_iter", self.max_iter)}

    def _backend_with_options(
        self, formulation: Formulation, parts: Split
    ) -> tuple[str | Backend, dict[str, float] | None]:
        """The options are the native solver's, so with them "auto" must not choose another."""
        backend, options = self._backend(), self._native_options()
        if not options:
            return backend, None
        chosen = multiclass.chosen_backend(formulation, parts, backend)
        if isinstance(chosen, Native):
            return chosen, options
        if "max_iter" in options:
            raise InputError(
                f"max_iter is {self.max_iter}, and counts the native solver's steps only; "
                "with another backend, give time_limit instead."
            )
        return backend, None

    def _start(self, parts: Split) -> Sequence[Solution] | None:
        """The last fit's solutions, if `warm_start` is set and they are for the same labels."""
        kept = getattr(self, "_kept", None)
        if not self.warm_start or kept is None:
            return None
        last, solutions = kept
        same = last.scheme == parts.scheme and np.array_equal(last.codes, parts.codes)
        return solutions if same else None

    def _why_not_optimal(self, solutions: Sequence[Solution]) -> str:
        missed = [solution for solution in solutions if solution.status != "optimal"]
        worst = max(missed, key=lambda solution: solution.gap)
        head = f"{type(self).__name__} is not optimal"
        if len(solutions) > 1:
            head += f" in {len(missed)} of {len(solutions)} subproblems"
        if worst.status != "limit" or np.isnan(worst.gap):
            reason = worst.reason
        else:
            limits = {
                "time_limit": self.time_limit is not None,
                "max_iter": "max_iter" in self._native_options(),
            }
            given = [name for name, is_set in limits.items() if is_set] or ["tol"]
            remedy = scale_or(worst.data, f"raise {' or '.join(given)}")
            reason = f"it stopped with a gap of {worst.gap:.1e}, above {worst.tol:g}; {remedy}"
        # The advice names an argument of `svmqp.load`, which the estimators lack.
        return f"{head}: {reason}.".replace("`scale='standard'`", "StandardScaler")


def weights(sample_weight: Any, rows: int) -> Floats:
    """One weight for each row, from an array, a number or None."""
    if sample_weight is None:
        return np.ones(rows)
    given = np.full(rows, sample_weight) if np.isscalar(sample_weight) else np.array(sample_weight)
    if (given == 0).all():  # in the words that scikit-learn's checks look for
        raise InputError("every sample_weight is zero; give some rows a positive weight.")
    return validation.weights(given, rows)
