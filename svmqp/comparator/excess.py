"""How far a point that was carried into a problem is from feasible and optimal there.

The excess is the larger of the point's relative violation and the share by which its objective is
worse than that of the problem's own solution. Variables that were not carried take their best
values.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from svmqp import backends
from svmqp.checks import products
from svmqp.checks.intercept import optimal_intercepts
from svmqp.checks.pair import Pair
from svmqp.checks.repair import repaired
from svmqp.comparator.mapped_solution import MappedSolution
from svmqp.core.backend import Task
from svmqp.core.dataset import Dataset
from svmqp.core.formulation import Formulation, program_of
from svmqp.core.maps import Values
from svmqp.core.naming import gives_u, u_from_names
from svmqp.core.program import Program
from svmqp.core.solution import has_model
from svmqp.core.terms import Terms
from svmqp.runner.solve import run

if TYPE_CHECKING:
    import cvxpy as cp

#: The gap to which the variables that were not carried are found.
_TOL = 1e-8


def excess(own: MappedSolution, carried: Values, enough: float) -> float | None:
    """None if the problem has none of the carried names, and NaN if the excess cannot be found.

    An excess below `enough` is not worth lowering with a better choice of the other variables.
    """
    if own.terms is not None and own.is_stated:
        found = _in_terms(own, own.terms, carried)
        if found is not None:
            return found
    return _in_program(own, carried, enough)


def carried_w(data: Dataset, carried: Values) -> products.Vector | None:
    """The carried w as a vector of the data's space, if it has an entry for each feature."""
    if "w" not in carried:
        return None
    w = np.ravel(carried["w"]).astype(np.float64)
    if len(w) != data.features.shape[1]:
        return None
    return products.vector(data.space, data.vector(w))


def _in_terms(own: MappedSolution, terms: Terms, carried: Values) -> float | None:
    """Test w by its primal value, or else the multipliers by their dual value. Then test b."""
    data = own.solution.data
    optimum, size = own.solution.objective / terms.scale, own.value_size / abs(terms.scale)
    space, w = terms.space(data), carried_w(data, carried)
    if w is not None:
        pair, w = Pair(terms, space, np.zeros(len(terms))), products.vector(space, w.entries)
    elif gives_u(terms, _with_one_for_each_row(carried, data)):
        u = u_from_names(terms, carried)
        feasible = repaired(terms, u)
        if feasible is None:
            return math.inf
        pair = Pair(terms, space, feasible)
        moved = float(np.abs(u - feasible).max() / (np.abs(u).max() or 1))
        short = (optimum - pair.dual_value) / size
        return max(moved, short, _at_best_intercepts(pair, pair.v, carried)[2])
    else:
        return None
    value, violation, b_miss = _at_best_intercepts(pair, w, carried)
    return max((value - optimum) / size, violation, b_miss)


def _with_one_for_each_row(values: Values, data: Dataset) -> Values:
    sizes = len(data), np.count_nonzero(data.sample_weight)
    return {name: value for name, value in values.items() if np.size(value) in sizes}


def _at_best_intercepts(
    pair: Pair, w: products.Vector, carried: Values
) -> tuple[float, float, float]:
    """The value and the violation, and the carried b's relative distance from an optimal one."""
    intercept = pair.terms.intercept
    optima = optimal_intercepts(pair.terms, pair.residuals_without_z(w))
    point = pair.at(w, optima.z)
    if intercept is None or np.size(carried.get("b", ())) != 1:
        return point.value, point.violation, 0.0
    below, above = optima.leeway(intercept.column)
    offset = intercept.sign * float(np.sum(carried["b"])) - point.z[intercept.column]
    spread = max(pair.terms.unit, float(np.abs(w.g).max())) or 1.0
    return point.value, point.violation, max(offset - above, -offset - below, 0.0) / spread


def _in_program(own: MappedSolution, carried: Values, enough: float) -> float | None:
    solution = own.solution
    program = program_of(solution.formulation, solution.data)
    given = {
        name: np.reshape(carried[name], variable.shape)
        for name, variable in program.variables.items()
        if name in carried and np.size(carried[name]) == variable.size
    }
    if not given:
        return None
    if len(given) == len(program.variables):
        found = _with_fixed(own, program, given)
        if found <= enough:
            return found
    if has_model(solution) and "w" in given:
        # Two problems may well give the name `xi` to different slacks.
        given = {name: value for name, value in given.items() if name in {"w", "b"}}
    return _with_fixed(own, program, given)


def _with_fixed(own: MappedSolution, program: Program, given: Values) -> float:
    """The excess with these variables fixed, and the others at their best."""
    import cvxpy as cp

    misses, fixed = [0.0], {}
    for name, value in given.items():
        variable = program.variables[name]
        variable.value = fixed[name] = variable.project(value)  # onto its own bounds, such as ≥ 0
        misses.append(np.abs(variable.value - value).max() / (np.abs(value).max() or 1))
    undecided = []
    for constraint in program.problem.constraints:
        if all(variable.name() in fixed for variable in constraint.variables()):
            misses.append(_relative_violation(constraint))
        else:
            undecided.append(constraint)

    objective = program.problem.objective
    if len(fixed) == len(program.variables):
        with np.errstate(all="ignore"):
            value = float(objective.value)
        if math.isnan(value):  # the point is outside the objective's domain
            return math.inf
    else:
        equalities = [program.variables[name] == value for name, value in fixed.items()]
        rest = _Built(Program(objective, undecided, equalities))
        best = run(Task.of(rest, own.solution.data, _TOL), backends.get("clarabel"))
        if best.status != "optimal":
            return math.inf if best.status == "infeasible" else math.nan
        value = best.objective
    worse = own.solution.objective - value
    if isinstance(objective, cp.Minimize):
        worse = -worse
    return float(max(worse / own.value_size, *misses))


def _relative_violation(constraint: cp.Constraint) -> float:
    """Against the size of the constraint's terms, which may cancel, as in Σ y_i α_i = 0."""
    violation = float(np.max(constraint.violation()))
    if violation == 0:
        return 0.0
    size = 0.0
    sides: list[Any] = constraint.args
    for side in sides:
        size = max(size, float(np.abs(side.value).max()))
        for variable, slopes in side.grad.items():
            if slopes is not None:
                steepest = abs(slopes).sum(axis=0).max() if np.ndim(slopes) else abs(slopes)
                size = max(size, float(steepest * np.abs(variable.value).max()))
    return violation / size if math.isfinite(violation) and size else math.inf


@dataclass(frozen=True, eq=False)
class _Built(Formulation):
    """A problem that is already built."""

    program: Program

    def build(self, data: Dataset) -> Program:
        return self.program

    def terms(self, data: Dataset) -> None:
        return None
