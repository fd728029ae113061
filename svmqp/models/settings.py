"""The arguments of `train`, checked."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from svmqp.core import validation
from svmqp.core.backend import Backend
from svmqp.core.errors import InputError
from svmqp.core.formulation import Formulation
from svmqp.core.kernels import Kernel
from svmqp.models import tasks
from svmqp.models.predictor_record import kernel_record
from svmqp.models.tasks import Task
from svmqp.multiclass import SCHEMES, Scheme
from svmqp.multiclass.labels import ClassWeight


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The arguments of `train`, checked as far as they can be with no data.

    Attributes
    ----------
    formulation : callable, optional
        Makes a formulation from keywords. By default, the task and `nu` choose a built-in one.
    parameters : mapping
        The values to try for each of the formulation's parameters that was given.
    """

    kernels: Sequence[Kernel]
    formulation: Callable[..., Formulation] | None = None
    parameters: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    task: Task | None = None
    probability: bool = False
    multiclass: Scheme | None = None
    class_weight: ClassWeight = None
    cv: int | None = None
    search: bool = False
    seed: int = 0
    backend: str | Backend = "auto"
    tol: float = 1e-8
    time_limit: float | None = None
    n_jobs: int | None = None

    def __post_init__(self) -> None:
        if self.task is not None:
            validation.choice("task", self.task, ["classification", "regression"])
        if self.multiclass is not None:
            validation.choice("multiclass", self.multiclass, SCHEMES)
        if self.n_jobs is not None:
            validation.n_jobs(self.n_jobs)
        for name, value, least in (("cv", self.folds, 2), ("seed", self.seed, 0)):
            if value is not None and not (isinstance(value, numbers.Integral) and value >= least):
                raise InputError(f"`{name}=...` is {value!r}; give a whole number from {least}.")
        validation.positive("tol", self.tol)
        validation.time_limit(self.time_limit)
        if len({kernel_record(kernel)["name"] for kernel in self.kernels}) > 1:
            raise InputError("the kernels are of different kinds; search one kind at a time.")
        for name, values in (*self.parameters.items(), ("gamma", self.kernels)):
            if len(values) > 1 and not self.search:
                raise InputError(
                    f"{name} has {len(values)} values; give one, or add `search=True`."
                )
        if self.formulation is None:
            self._check_built_in()

    def _check_built_in(self) -> None:
        given = self.parameters
        for name in given:
            if name not in ("C", "epsilon", "nu", "slack"):
                raise InputError(
                    f"(C) and (R) have no parameter {name!r}; name a `formulation=...`."
                )
        slack = given.get("slack", ["linear"])[0]
        if "nu" in given and ("epsilon" in given or slack != "linear"):
            unused = "`epsilon=...`" if "epsilon" in given else f"`slack={slack!r}`"
            raise InputError(f"the ν forms have no {unused}; leave out that or `nu=...`.")

    @property
    def folds(self) -> int | None:
        return 5 if self.cv is None and self.search else self.cv

    def task_for(self, y: NDArray[Any], stated: Task | None) -> Task:
        """The task that is given, `stated` by the formulation, implied by an argument, or inferred.

        An argument that the task has no use for is an error, so that it is not silently ignored.
        """
        implied: dict[str, Task] = {}
        if self.formulation is None and "epsilon" in self.parameters:
            implied["epsilon"] = "regression"
        if self.multiclass:
            implied["multiclass"] = "classification"
        if self.class_weight:
            implied["class_weight"] = "classification"
        if self.probability:
            implied["probability"] = "classification"
        task = self.task or stated or next(iter(implied.values()), None) or tasks.inferred(y)
        for name, needed in implied.items():
            if needed != task:
                raise InputError(f"`{name}=...` is for {needed}, not {task}; leave it out.")
        nu_and_C = self.formulation is None and {"nu", "C"} <= self.parameters.keys()
        if task == "classification" and nu_and_C:
            raise InputError(
                "in a classifier, `nu=...` takes the place of `C=...`; give one of them."
            )
        if task == "one-class" and self.folds:
            raise InputError(
                "a one-class model has no labels to score; leave out `cv=...` and `search=True`."
            )
        return task
