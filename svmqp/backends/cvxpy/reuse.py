"""Compile a formulation's program for one solver, reusing earlier work where a sweep allows it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import cvxpy as cp

from svmqp.backends.cvxpy.structure import structure
from svmqp.core.backend import Task
from svmqp.core.errors import InputError
from svmqp.core.program import Program, program_of
from svmqp.recognition.cvxpy_interface import interface_for
from svmqp.recognition.standard_form import Compilation

#: How many structures a sweep holds at once. It runs the solves of one structure together.
_CACHE_SIZE = 8


@dataclass(frozen=True, eq=False)
class _Prepared:
    """What CVXPY must be given again, as the same objects, to reuse its own compilation."""

    program: Program
    parameters: list[cp.Parameter]
    problem: cp.Problem
    interface: Any


def compile_task(task: Task, solver: str) -> tuple[Program, Compilation]:
    """The program whose variables will receive the answer, and its compilation for `solver`."""
    program, label = program_of(task.formulation, task.data), task.formulation.label
    if task.cache is not None and program.problem.is_dpp():
        prepared, reusable = _from_cache(program, solver, task.cache), True
    else:
        prepared, reusable = _prepare(program, [], solver), False
    try:
        compilation = Compilation(prepared.problem, prepared.interface, label, reusable=reusable)
    except cp.SolverError:
        raise InputError(f"{solver.lower()} cannot take {label}; {_remedy(solver)}.") from None
    return prepared.program, compilation


def _prepare(program: Program, parameters: list[cp.Parameter], solver: str) -> _Prepared:
    problem = program.problem
    # The row 0 = 0 changes no answer. OSQP prints a line if no row is active, even when told to be
    # quiet, and SCS refuses a problem with no rows.
    if solver == "OSQP" or (solver == "SCS" and not problem.constraints):
        problem = cp.Problem(problem.objective, [*problem.constraints, cp.Constant(0) == 0])
    return _Prepared(program, parameters, problem, interface_for(solver, problem))


def _from_cache(program: Program, solver: str, cache: dict[Any, Any]) -> _Prepared:
    """An earlier program of the same structure, if there is one, with this program's numbers."""
    digest, parameters = structure(program)
    key = solver, digest
    prepared: _Prepared = cache.pop(key, None) or _prepare(program, parameters, solver)
    for earlier, current in zip(prepared.parameters, parameters, strict=True):
        earlier.value = current.value
    cache[key] = prepared  # inserted last, so the first key is the least recently used
    if len(cache) > _CACHE_SIZE:
        del cache[next(iter(cache))]
    return prepared


def _remedy(solver: str) -> str:
    cones = "linear, second-order and exponential cones"
    if solver == "CLARABEL":
        return f"svmqp cannot check a semidefinite or power cone, so write it with {cones}"
    return f"use clarabel, which takes {cones}"
