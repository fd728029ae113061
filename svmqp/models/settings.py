"""What to train, and the candidates that a search chooses from."""

from __future__ import annotations

import itertools
import math
import numbers
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from svmqp import formulations as fm
from svmqp.core import validation
from svmqp.core.backend import Backend
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.formulation import Formulation
from svmqp.core.kernels import RBF, Kernel, Linear, Polynomial, gamma_of
from svmqp.linalg.arrays import Matrix
from svmqp.models import scores, tasks
from svmqp.models.predictor_record import kernel_record
from svmqp.models.tasks import Task
from svmqp.multiclass import SCHEMES, Scheme
from svmqp.multiclass.labels import ClassWeight

#: What a search tries, as powers of two. γ is in units of "scale". For a regression, ε and C are
#: in units of the labels' standard deviation (but C has no unit if the slack is squared).
_GAMMAS, _EPSILONS = (-4, -2, 0, 2, 4), (-5, -3, -1)
_COSTS = {"classification": (-3, 0, 3, 6, 9), "regression": (-2, 0, 2, 4, 6)}
_LINEAR_COSTS = -10, -8, -6, -4, -2, 0, 2, 4, 6


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The arguments of `train`, checked as far as they can be with no data.

    An empty sequence stands for an argument that was not given.
    """

    kernels: Sequence[Kernel]
    task: Task | None = None
    C: Sequence[float] = ()
    epsilon: Sequence[float] = ()
    nu: Sequence[float] = ()
    slack: Literal["linear", "squared"] = "linear"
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
        lists = {"C": self.C, "epsilon": self.epsilon, "nu": self.nu, "gamma": self.kernels}
        for name, values in lists.items():
            if len(values) > 1 and not self.search:
                raise InputError(
                    f"`{name}=...` has {len(values)} values; give one, or add `search=True`."
                )
        if self.nu and (self.epsilon or self.slack != "linear"):
            unused = "`epsilon=...`" if self.epsilon else f"`slack={self.slack!r}`"
            raise InputError(f"the ν forms have no {unused}; leave out that or `nu=...`.")

    @property
    def folds(self) -> int | None:
        return 5 if self.cv is None and self.search else self.cv

    def task_for(self, y: NDArray[Any]) -> Task:
        """The task that is given, or implied by another argument, or inferred from the labels.

        An argument that the task has no use for is an error, so that it is not silently ignored.
        """
        implied: dict[str, Task] = {}
        if self.epsilon:
            implied["epsilon"] = "regression"
        if self.multiclass:
            implied["multiclass"] = "classification"
        if self.class_weight:
            implied["class_weight"] = "classification"
        task = self.task or next(iter(implied.values()), None) or tasks.inferred(y)
        for name, needed in implied.items():
            if needed != task:
                raise InputError(f"`{name}=...` is for {needed}, not {task}; leave it out.")
        if task == "classification" and self.nu and self.C:
            raise InputError(
                "in a classifier, `nu=...` takes the place of `C=...`; give one of them."
            )
        return task

    def formulations(self, task: Task, y: NDArray[Any]) -> list[Formulation]:
        """From the simplest model to the most flexible, which is how a search breaks ties."""
        spread = 1.0
        if task == "regression":
            spread = scores.root_mean_square(y - y.mean()) or 1.0
        costs, epsilons = self.C or [1.0], self.epsilon or [0.1]
        if self.search:
            powers = _LINEAR_COSTS if isinstance(self.kernels[0], Linear) else _COSTS[task]
            costs = self.C or _powers_of_two(spread if self.slack == "linear" else 1, powers)
            epsilons = self.epsilon or _powers_of_two(spread, _EPSILONS)
        costs = _ordered("C", costs)
        if self.nu and task == "classification":
            return [fm.NuClassification(nu) for nu in _ordered("nu", self.nu)[::-1]]
        if self.nu:
            pairs = itertools.product(_ordered("nu", self.nu), costs)
            return [fm.NuRegression(nu, C) for nu, C in pairs]
        if task == "classification":
            return [fm.Classification(C, self.slack) for C in costs]
        pairs = itertools.product(_ordered("epsilon", epsilons)[::-1], costs)
        return [fm.Regression(C, epsilon, self.slack) for epsilon, C in pairs]

    def kernels_for(self, X: Matrix) -> list[Kernel]:
        """In a search, a lone γ of "scale" becomes a range of values around it."""
        first = self.kernels[0]
        if not (self.search and isinstance(first, RBF | Polynomial)):
            return [*self.kernels]
        kernels: list[Any] = [*self.kernels]
        if any(kernel.gamma == "scale" for kernel in kernels):
            resolved: Any = Dataset(X, np.zeros(X.shape[0]), RBF()).kernel
            scale = gamma_of(resolved)
            if len(kernels) == 1:
                return [replace(first, gamma=gamma) for gamma in _powers_of_two(scale, _GAMMAS)]
            kernels = [replace(k, gamma=scale) if k.gamma == "scale" else k for k in kernels]
        return sorted(dict.fromkeys(kernels), key=gamma_of)


def _powers_of_two(unit: float, powers: Sequence[int]) -> list[float]:
    """`unit`, rounded to a power of two, times 2 to each power. Such numbers print exactly."""
    return [2.0 ** min(round(math.log2(unit)) + power, 1023) for power in powers]


def _ordered(name: str, values: Sequence[float]) -> list[float]:
    return sorted({validation.number(name, value) for value in values})
