"""Formulations with free parameters, each solved and held against one given solution."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.linalg import norm

from svmqp.comparator.mapped_solution import MappedSolution
from svmqp.core import validation
from svmqp.core.backend import Backend, Task
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.formulation import Formulation
from svmqp.core.solution import Solution, has_model, model_of
from svmqp.linalg.arrays import Floats
from svmqp.runner.progress import Callback
from svmqp.runner.solve import backend_for, run, started_from

#: Further than any two directions can be apart.
_FAR = 10.0


@dataclass(frozen=True, eq=False)
class Trial:
    """One solve. `differences` are all 0 where its f is `scale` times the given solution's."""

    parameters: Mapping[str, float]
    #: None where the formulation refuses these parameters.
    solution: Solution | None
    differences: Floats
    #: Those in w, in the rows' coefficients and in the margin. All are 0 if the terms are the same.
    term_differences: Floats
    #: NaN where there is no f, or it is constant.
    scale: float = math.nan

    @property
    def distance(self) -> float:
        return float(norm(self.differences))

    @property
    def angle(self) -> float:
        """The part of the distance that is due to w. The last difference is due to b."""
        return float(norm(self.differences[:-1]))


class Family:
    """Makes a formulation from parameters, solves it, and measures it against `given`."""

    def __init__(
        self,
        given: Solution,
        make: Callable[..., Formulation],
        backend: str | Backend,
        tol: float,
        report: Callback,
    ) -> None:
        self.given, self._make, self._backend, self._tol = given, make, backend, tol
        self._data, self._report = _data_for_others(given), report
        self._direction, self._size, self._levels = _shape(given)
        self._unit = MappedSolution(given).unit
        if not self._size:
            raise InputError(
                f"the solution of {given.formulation.label} has a constant f, which matches "
                "anything with w = 0; give one whose w is not 0."
            )
        self.solves = 0
        #: A guess at the number of solves in all, for the progress report.
        self.expected_solves = 1
        self._first_refusal: InputError | None = None

    def trial(self, parameters: Mapping[str, float], start: Solution | None) -> Trial:
        try:
            solution = self._solve(parameters, start)
        except InputError as error:  # a range may reach past what is allowed, as for ν
            self._first_refusal = self._first_refusal or error
            return self._without_f(parameters, None)
        if not has_model(solution):
            if solution.status == "optimal":
                model_of(solution)  # raises, since no other parameters would give it an f either
            return self._without_f(parameters, solution)
        direction, size, levels = _shape(solution)
        if not size:
            return self._without_f(parameters, solution)
        sign = math.copysign(1, direction @ self._direction)
        low, high = np.sort(sign * levels)
        apart = max(low - self._levels[1], 0) - max(self._levels[0] - high, 0)
        turn, scale = sign * direction - self._direction, sign * size / self._size
        in_terms = np.append(turn, self._term_differences(solution, scale))
        return Trial(parameters, solution, np.append(turn, np.arctan(apart)), in_terms, scale)

    def _without_f(self, parameters: Mapping[str, float], solution: Solution | None) -> Trial:
        in_f = np.append(np.zeros(len(self._direction)), _FAR)
        return Trial(parameters, solution, in_f, np.append(np.zeros(len(self._data)), in_f))

    def _term_differences(self, solution: Solution, scale: float) -> Floats:
        """In the rows' coefficients and in the margin. Each is 0 unless both solutions have it."""
        coefficients, margin = np.zeros(len(self._data)), 0.0
        own, given = solution.dual_coef, self.given.dual_coef
        if own is not None and given is not None:
            coefficients = (own / scale - given) / np.hypot(norm(own / scale), norm(given))
        unit = MappedSolution(solution).unit
        if unit > 0 and self._unit > 0:
            margin = math.atan(math.log(unit / abs(scale) / self._unit))
        return np.append(coefficients, margin)

    def finish(self) -> None:
        """End the progress report. If every trial was refused, raise the first reason."""
        if self._first_refusal is not None and not self.solves:
            raise self._first_refusal
        self._report(self.solves, self.solves, "done")

    def _solve(self, parameters: Mapping[str, float], start: Solution | None) -> Solution:
        formulation = self._make(**parameters)
        validation.instance("what was made", formulation, Formulation, "fm.Regression(C, 0.9)")
        task = Task.of(formulation, self._data, self._tol)
        solver = backend_for(task, self._backend)
        if start is not None and solver.warm_starts:
            task = started_from(start, task)
        solution = run(task, solver, automatic=self._backend == "auto")
        self.solves += 1
        total = max(self.expected_solves, self.solves + 1)
        self._report(self.solves, total, described(parameters))
        return solution


def described(parameters: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} = {value:.8g}" for name, value in parameters.items())


def _data_for_others(given: Solution) -> Dataset:
    """A classifier reads two classes as ±1, and so must a regressor that is to match it."""
    data = given.data
    targets = given.formulation.targets(data)
    if targets is not None and data.class_names and np.array_equal(targets, data.signs):
        return data.signed()
    return data


def _shape(solution: Solution) -> tuple[Floats, float, Floats]:
    """f less its mean, as a unit vector; its root mean square; and the optimal means over that.

    The size is 0 where f is constant, to within the solution's error.
    """
    model, data = model_of(solution), solution.data
    f = model.fitted[data.sample_weight > 0]
    size = float(f.std())
    if size <= 1e-14 * np.abs(f).max() or solution.witness is not None:
        return np.zeros(len(f)), 0.0, np.zeros(2)
    levels = f.mean() + np.subtract(solution.b_interval, model.b)
    return (f - f.mean()) / (size * math.sqrt(len(f))), size, levels / size
