"""Let CVXPY reuse its compilation of a program that differs only in its parameters' values."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cvxpy as cp

from svmqp.core.program import Program
from svmqp.recognition.structure import structure

#: How many structures a sweep holds at once. It runs the solves of one structure together.
_CACHE_SIZE = 8


@dataclass(frozen=True, eq=False)
class Prepared:
    """What CVXPY must be given again, as the same objects, to reuse its own compilation."""

    #: The program whose variables will receive the answer.
    program: Program
    problem: cp.Problem
    interface: Any
    #: None if the compilation is not to be kept.
    parameters: list[cp.Parameter] | None = None


def prepared(
    program: Program,
    prepare: Callable[[cp.Problem], tuple[cp.Problem, Any]],
    purpose: str,
    cache: dict[Any, Any] | None,
) -> Prepared:
    """An earlier program of the same structure with this one's numbers, or else this one.

    `prepare` gives the problem to compile, and the solver's interface to compile it for.
    """
    if cache is None or not program.problem.is_dpp():
        return Prepared(program, *prepare(program.problem))
    digest, parameters = structure(program)
    key = purpose, digest
    found = cache.pop(key, None) or Prepared(program, *prepare(program.problem), parameters)
    for earlier, current in zip(found.parameters or (), parameters, strict=True):
        earlier.value = current.value
    cache[key] = found  # inserted last, so the first key is the least recently used
    if len(cache) > _CACHE_SIZE:
        del cache[next(iter(cache))]
    return found
