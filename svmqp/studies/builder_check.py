"""Whether the CVXPY problem that a formulation builds is the problem that its terms state.

A formulation states its problem twice: as `Terms`, and through a builder that writes it in CVXPY.
Every answer is checked against the terms, so an answer to a wrong builder may only look
inaccurate, or may even be repaired into the right one. So the builder is tested directly:

- The terms' optimum must be feasible and complementary in the built problem, with the same value.
- If the terms are infeasible, their witness (a Farkas certificate) must prove the same of the
  built problem.

The built problem is only evaluated, never solved, so solver noise cannot raise a false alarm.
The symbols u, t, E, f and φ are those of `Terms`.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from svmqp.comparator.mapped_solution import MappedSolution
from svmqp.core.formulation import program_of
from svmqp.core.naming import named_multipliers
from svmqp.core.program import Program
from svmqp.core.solution import Solution, has_model, model_of
from svmqp.core.terms import Terms
from svmqp.display.summary import figure
from svmqp.linalg.arrays import EPS, Floats

#: A builder with a larger relative error is wrong, whatever tolerance the study was given.
_LARGEST_ERROR = 1e-4
#: The test is skipped above this relative duality gap, since a correct builder could then fail it.
_LARGEST_GAP = 1e-5
#: It is also skipped if the rounding error in f is more than this fraction of the margin.
_MOST_ROUNDING = 1e-6


@dataclass(frozen=True)
class BuilderCheck:
    """One built problem, held against its terms. `error` is NaN if it was not checked."""

    formulation: str
    verdict: Literal["agrees", "differs", "not checked"]
    error: float
    reason: str


def check_builder(solution: Solution) -> BuilderCheck:
    """Test the builder of a formulation with terms, given a checked solution of those terms."""
    formulation = solution.formulation
    if solution.status in {"infeasible", "unbounded"}:
        error = _error_on_witness(solution)
    elif reason := _why_not_checked(solution):
        return BuilderCheck(repr(formulation), "not checked", math.nan, reason)
    else:
        error = _error_at_optimum(solution)
    reason = f"{formulation.label} as built is off its own terms by {figure(error)}"
    return BuilderCheck(
        repr(formulation), "agrees" if error <= _LARGEST_ERROR else "differs", error, reason
    )


def _why_not_checked(solution: Solution) -> str | None:
    if not has_model(solution) or not solution.gap <= _LARGEST_GAP:
        return f"{solution.backend} found no optimum accurate enough to test with"
    data, model = solution.data, model_of(solution)
    f_as_built = data.features @ _weights(solution) + model.b
    rounding = np.abs(f_as_built - model.fitted)[data.sample_weight > 0].max()
    if rounding + EPS > _MOST_ROUNDING * _margin(solution):
        return "rounding in the built problem is too large, beside the margin, to test it"
    return None


def _error_at_optimum(optimum: Solution) -> float:
    """The largest relative miss in the value, in a constraint, or in complementary slackness."""
    program = program_of(optimum.formulation, optimum.data)
    values = _on_kept_rows(optimum, {**optimum.variables, **optimum.multipliers})
    _set_variables(program, values | {"w": _weights(optimum)})
    value_size, constraint_size = _sizes(optimum)

    misses = [abs(program.problem.objective.value - optimum.objective) / value_size]
    for name, constraint in program.constraints.items():
        misses.append(np.max(constraint.violation()) / constraint_size)
        misses.append(np.sum(np.abs(values[name] * constraint.expr.value)) / value_size)
    return float(np.max(misses))


def _error_on_witness(solution: Solution) -> float:
    """Farkas' lemma: a witness u has Eᵀu = 0 and Σ u_r φ_r = 0, while t·u is above 0."""
    formulation, data = solution.formulation, solution.data
    terms = formulation.terms(data)
    assert terms is not None
    assert solution.witness is not None
    u = terms.split(solution.witness)  # from one value for each row to one for each term
    program = program_of(formulation, data)
    if formulation.is_dual:
        return _error_along_ray(solution, program, terms, u)

    # Weighted by u, the constraints' violations must add up to t·u at every point. The sum is
    # affine, so it is enough to test one random point.
    t, Phi = terms.target + terms.offset, data.features
    w = np.random.default_rng(0).normal(size=Phi.shape[1])
    _set_variables(program, {"w": w / (np.abs(Phi @ w).max() or 1.0), "b": 1.0})
    multipliers = _on_kept_rows(solution, named_multipliers(terms, u, len(data)))
    total = sum(multipliers[name] @ each.expr.value for name, each in program.constraints.items())
    return float(abs(total - t @ u) / (np.abs(u) @ (1 + np.abs(t))))


def _error_along_ray(solution: Solution, dual: Program, terms: Terms, u: Floats) -> float:
    """Any multiple of the witness must be feasible in the dual, with the value t·u."""
    data, t = solution.data, terms.target + terms.offset
    # The dual's value is t·u − ½‖Σ u_r φ_r‖², and the second part should be 0. Scale u so that
    # the two parts could be equally large. Then an error in either one shows.
    norm_bound = np.abs(u) @ terms.by_term(np.sqrt(data.space.diagonal))  # Σ |u_r| ‖φ_r‖
    u = u * (np.abs(u) @ np.abs(t)) / (norm_bound**2 or 1.0)
    _set_variables(dual, _on_kept_rows(solution, named_multipliers(terms, u, len(data))))
    misses = [abs(dual.problem.objective.value - t @ u) / (np.abs(u) @ np.abs(t))]
    misses += [np.max(each.violation()) / np.abs(u).max() for each in dual.constraints.values()]
    return float(np.max(misses))


def _sizes(optimum: Solution) -> tuple[float, float]:
    """The divisors that make errors relative: one for the objective, one for the constraints."""
    margin = MappedSolution(optimum).unit
    if margin <= 0:  # w = 0 is optimal and the value is 0, so the misses are absolute
        return 1.0, 1.0
    assert optimum.dual_coef is not None
    largest_multiplier = float(np.abs(optimum.dual_coef).max())
    return abs(optimum.objective), largest_multiplier if optimum.formulation.is_dual else margin


def _margin(solution: Solution) -> float:
    """The margin, as the scale for errors in f. It is 1 if w = 0 is optimal and there is none."""
    margin = MappedSolution(solution).unit
    return margin if margin > 0 else 1.0


def _weights(solution: Solution) -> Floats:
    """w along the columns of `data.features`."""
    data = solution.data
    if data.has_coordinates:
        return model_of(solution).vector
    return np.asarray(data.features.T @ solution.dual_coef)


def _on_kept_rows(solution: Solution, values: Mapping[str, Any]) -> dict[str, Any]:
    """Every value except w, less the rows of weight 0, since a builder leaves those rows out."""
    kept = solution.data.sample_weight > 0
    return {
        name: value[kept] if np.ndim(value) else value
        for name, value in values.items()
        if name != "w"
    }


def _set_variables(program: Program, values: Mapping[str, Any]) -> None:
    for name, variable in program.variables.items():
        variable.value = variable.project(values[name])
