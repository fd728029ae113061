"""What the runner asks of a backend, and what it gets back."""

from __future__ import annotations

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from svmqp.core.band import Band
from svmqp.core.conic import ConicPoint, FarkasRay, UnboundedRay
from svmqp.core.dataset import Dataset
from svmqp.core.feature_space import Space
from svmqp.core.formulation import Formulation, author_of, overrides, recognised_terms
from svmqp.core.terms import Terms
from svmqp.linalg.arrays import Floats
from svmqp.linalg.jit import seconds_compiling


@dataclass(frozen=True, eq=False)
class Task:
    """One solve.

    Attributes
    ----------
    terms : Terms or None
        The formulation in normal form, if it has one.
    band : Band or None
        For the paper's formulations and the ν forms, the terms as lo ≤ f ≤ hi on each row.
    tol : float
        The relative gap that the runner will accept.
    deadline : float
        On the `time.perf_counter` clock; infinite if there is no limit.
    options : mapping or None
        Raw options for the solver. Where given, make one attempt, with these.
    start : ndarray or None
        Coefficients of the rows to start from, in this formulation's units.
    start_values : ndarray or None
        K times `start`, where that is known.
    cache : dict or None
        In a sweep, where a backend may keep work for later solves. No answer may depend on it.
    build_time : float
        The seconds that it took to find the terms.
    """

    formulation: Formulation
    data: Dataset
    band: Band | None
    tol: float
    deadline: float = math.inf
    options: Mapping[str, Any] | None = None
    start: Floats | None = None
    cache: dict[Any, Any] | None = None
    start_values: Floats | None = None
    terms: Terms | None = None
    build_time: float = 0.0
    _compiled_before: float = field(default_factory=seconds_compiling, repr=False)

    def __post_init__(self) -> None:
        if self.terms is None and self.band is not None:
            object.__setattr__(self, "terms", self.formulation.terms(self.data))
        if not self.data.is_semidefinite:
            sums_to_zero = self.terms is not None and self.terms.sums_to_zero
            self.data.require_convex(self.formulation.label, sums_to_zero)

    @classmethod
    def of(cls, formulation: Formulation, data: Dataset, tol: float, **settings: Any) -> Task:
        started = time.perf_counter()
        if overrides(formulation, "terms"):
            terms = formulation.terms(data)
        else:
            terms = recognised_terms(author_of(formulation), data, settings.get("cache"))
        band, seconds = formulation.band(data), time.perf_counter() - started
        return cls(formulation, data, band, tol, terms=terms, build_time=seconds, **settings)

    @cached_property
    def space(self) -> Space:
        """The points that the terms read."""
        return self.data.space if self.terms is None else self.terms.space(self.data)

    @property
    def seconds_left(self) -> float:
        """Until the deadline, which moves back by any time that is spent on compiling."""
        compiling = seconds_compiling() - self._compiled_before
        return self.deadline + compiling - time.perf_counter()


@dataclass(frozen=True, eq=False, kw_only=True)
class Answer:
    """A backend's claim, which the runner checks.

    Attributes
    ----------
    dual_coef : ndarray, optional
        Each row's coefficient in w. For a band, nothing else is required.
    u, z : ndarray, optional
        In place of `dual_coef`, the multiplier of each term; and the unpenalised variables.
    w : ndarray, optional
        The solver's own weights, where the data has explicit features.
    status : str
        The solver's own word for how it ended.
    outcome : {"solved", "limit", "infeasible", "failed"}
        What that word means. It chooses the reason given, and never makes a result optimal.
    """

    dual_coef: Floats | None = None
    u: Floats | None = None
    w: Floats | None = None
    z: Floats | None = None
    status: str = "solved"
    outcome: Literal["solved", "limit", "infeasible", "failed"] = "solved"
    iterations: int = 0
    options: Mapping[str, Any] = field(default_factory=dict)
    build_time: float = 0.0
    #: A direction along which the dual is claimed to rise for ever, by term or by row.
    ray: Floats | None = None
    #: The terms that u, w and z are a point of, if they are not the task's.
    terms: Terms | None = None
    #: For a formulation with no terms: its values by name, and the problem as the solver saw it.
    variables: Mapping[str, Any] = field(default_factory=dict)
    multipliers: Mapping[str, Any] = field(default_factory=dict)
    conic: ConicPoint | None = None
    #: In place of `conic`, a claim that this problem has no optimum.
    conic_ray: FarkasRay | UnboundedRay | None = None


class Backend(ABC):
    """A way to solve formulations. Pass an instance as `backend`.

    By default a backend takes only tasks that have a `band`. To take any formulation, override
    `objection`, read `task.terms`, and yield ``Answer(u=...)`` with a multiplier for each term.
    """

    @property
    def name(self) -> str:
        return type(self).__name__

    #: Whether `answers` makes use of `Task.start`.
    warm_starts = False
    #: Whether `answers` shares work among svmqp's own threads, which then take BLAS's place.
    _own_threads = False

    def objection(self, task: Task) -> str | None:
        """Why this backend cannot take the task, and what can; None if it can."""
        if task.band is None:
            return "it has no band form; use a CVXPY backend such as clarabel"
        return None

    def options_for(self, tol: float) -> dict[str, Any]:
        """The raw options that set the solver's own tolerances to `tol`, for a single attempt."""
        return {}

    @abstractmethod
    def answers(self, task: Task) -> Iterator[Answer]:
        """Yield better and better answers. The runner stops at the first that meets `task.tol`."""
