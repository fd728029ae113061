"""Whether a formulation's CVXPY problem is the problem that its band describes.

An answer to a wrong builder only looks inaccurate, since it is judged against the band. So the
band's checked optimum is put into the built problem, where it must be feasible, complementary and
of the same value. No solver takes part, so solver noise cannot raise a false alarm.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from svmqp.comparator.mapped_solution import MappedSolution
from svmqp.core.program import program_of
from svmqp.core.solution import Solution, model_of

#: The built problem must reproduce f this well, in units of the margin, for the test to count.
_FAITHFUL = 1e-7


def builder_error(optimum: Solution) -> float:
    """The largest relative miss; 0 where rounding in the built problem would hide one."""
    formulation, data = optimum.formulation, optimum.data
    own = MappedSolution(optimum)
    if (
        optimum.status != "optimal"
        or optimum.dual_coef is None
        or own.terms is None
        or own.unit <= 0
    ):
        return 0.0
    Phi, u, kept = data.features, optimum.dual_coef, data.sample_weight > 0
    model = model_of(optimum)
    w = model.vector if data.has_coordinates else Phi.T @ u
    if np.abs(Phi @ w + model.b - model.fitted)[kept].max() > _FAITHFUL * own.unit:
        return 0.0

    def named(values: Mapping[str, Any]) -> dict[str, Any]:
        others = {name: value for name, value in values.items() if name != "w"}
        by_row = {name: value[kept] for name, value in others.items() if np.ndim(value)}
        return others | by_row | {"w": w}

    program = program_of(formulation, data)
    variables, multipliers = named(optimum.variables), named(optimum.multipliers)
    for name, variable in program.variables.items():
        variable.value = variable.project(variables[name])
    size = np.abs(u).max() if formulation.is_dual else own.unit
    misses = [abs(program.problem.objective.value / optimum.objective - 1)]
    for name, rule in program.constraints.items():
        misses.append(np.max(rule.violation()) / size)
        misses.append(np.sum(np.abs(multipliers[name] * rule.expr.value)) / abs(optimum.objective))
    return float(max(misses))
