"""The CVXPY problem that a solver is given for a task, and how its point is read back.

Importing this module imports CVXPY, which is slow.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, NamedTuple

from svmqp.core.backend import Answer, Task
from svmqp.core.conic import ConicPoint, ConicProblem
from svmqp.core.formulation import DerivedDual, program_of
from svmqp.core.naming import gives_u, u_from_names
from svmqp.core.program import Program
from svmqp.core.terms import Terms
from svmqp.linalg.arrays import Floats
from svmqp.recognition.cvxpy_interface import takes_squares
from svmqp.recognition.programs import ConicDual, StandardProgram, TermsDual
from svmqp.recognition.recognise import RecognisedTerms, recognise
from svmqp.recognition.standard_form import Compilation, StandardForm


class Solved(NamedTuple):
    """A program that holds a solver's point. In a sweep it may be an earlier one like it."""

    program: Program
    compilation: Compilation
    raw: Any


class Posed(ABC):
    program: Program
    #: The standard form in which to look for rays, if it is not the one that the solver sees.
    conic: ConicProblem | None = None

    @abstractmethod
    def read(self, answer: Answer, solved: Solved) -> Answer:
        """The answer with the point that the checks need."""


def pose(task: Task, solver: str) -> Posed:
    formulation, data, terms = task.formulation, task.data, task.terms
    if isinstance(formulation, DerivedDual):
        if terms is not None:
            return _AsDualOfTerms(task, terms)
        return _AsConicDual(program_of(formulation.primal, data), formulation.primal.label)
    if isinstance(terms, RecognisedTerms):
        return _InStandardForm(task, terms, solver)
    program = program_of(formulation, data)
    if terms is None:
        return _AsConic(program)
    names = program.variables if formulation.is_dual else program.constraints
    if terms.features is None and terms.groups is not None and gives_u(terms, names):
        return _WithNamedMultipliers(task, terms, program)
    # Nothing ties this builder to the terms that were stated, so check it in those that it has.
    recognised = recognise(program, data, formulation.label)
    return _AsConic(program) if recognised is None else _InStandardForm(task, recognised, solver)


class _AsConic(Posed):
    """The builder's problem, to be checked in the standard form that the solver saw."""

    def __init__(self, program: Program) -> None:
        self.program = program

    def read(self, answer: Answer, solved: Solved) -> Answer:
        return _with_conic(answer, solved.program, solved.compilation.point(solved.raw))


class _WithNamedMultipliers(Posed):
    """The builder's problem, whose names give the multipliers of the stated terms."""

    def __init__(self, task: Task, terms: Terms, program: Program) -> None:
        self._task, self._terms, self.program = task, terms, program

    def read(self, answer: Answer, solved: Solved) -> Answer:
        task, terms = self._task, self._terms
        variables, multipliers = solved.program.values()
        u = u_from_names(terms, variables if task.formulation.is_dual else multipliers)
        w = _usable_w(task, terms, variables.get("w"))
        if terms.rows_determine_u:  # summing by row drops the parts that only cancel
            return replace(answer, dual_coef=terms.by_row(u, len(task.data)), w=w)
        return replace(answer, u=u, w=w)


class _InStandardForm(Posed):
    """The builder's problem as CVXPY reduced it, from which a point can be carried to the terms."""

    def __init__(self, task: Task, terms: RecognisedTerms, solver: str) -> None:
        self._task, self._terms = task, terms
        self._standard = StandardProgram(terms.reduction.conic, factored=not takes_squares(solver))
        self.program = self._standard.program

    def read(self, answer: Answer, solved: Solved) -> Answer:
        terms, point = self._terms, self._standard.point(solved.program)
        assert terms.standard is not None
        assert terms.program is not None
        terms.standard.restore(point.x, point.y)
        w, z, u = terms.reduction.forward(point.x, point.y)
        answer = _with_conic(answer, terms.program, point)
        return replace(answer, terms=terms, u=u, w=_usable_w(self._task, terms, w), z=z)


class _AsDualOfTerms(Posed):
    def __init__(self, task: Task, terms: Terms) -> None:
        self._task, self._terms, self._dual = task, terms, TermsDual(terms, task.data)
        self.program = self._dual.program

    def read(self, answer: Answer, solved: Solved) -> Answer:
        w, z, u = self._dual.point(solved.program)
        return replace(answer, u=u, w=_usable_w(self._task, self._terms, w), z=z)


class _AsConicDual(Posed):
    """The dual of a standard form. Its point is also one of the primal, and is checked there."""

    def __init__(self, primal: Program, label: str) -> None:
        self._primal, self._standard = primal, StandardForm(primal.problem, label)
        self._dual = ConicDual(self._standard.conic)
        self.program, self.conic = self._dual.program, self._standard.conic

    def read(self, answer: Answer, solved: Solved) -> Answer:
        point = self._dual.point(solved.program)
        self._standard.restore(point.x, point.y)
        return _with_conic(answer, self._primal, point)


def _with_conic(answer: Answer, program: Program, point: ConicPoint) -> Answer:
    variables, multipliers = program.values()
    return replace(answer, variables=variables, multipliers=multipliers, conic=point)


def _usable_w(task: Task, terms: Terms, w: Floats | None) -> Floats | None:
    """Weights along a factor of K are not a vector of the space that the checks use."""
    return w if terms.features is not None or task.data.has_coordinates else None
