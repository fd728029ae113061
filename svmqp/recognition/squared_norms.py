"""Write norm(x)**2 as sum_squares(x), since CVXPY makes a cone of the first.

Importing this module imports CVXPY, which is slow.
"""

from __future__ import annotations

import cvxpy as cp


def without_squared_norms(problem: cp.Problem) -> cp.Problem:
    """An equal problem on the same variables and constraints, or else this one."""
    (goal,) = problem.objective.args
    rewritten = _rewritten(goal)
    if rewritten is goal:
        return problem
    return cp.Problem(type(problem.objective)(rewritten), problem.constraints)


def _rewritten(node: cp.Expression) -> cp.Expression:
    if isinstance(node, cp.atoms.Power) and node.p.value == 2 and not node.p.parameters():
        (base,) = node.args
        if isinstance(base, cp.Pnorm) and base.p == 2 and base.shape == ():
            return cp.sum_squares(base.args[0])
    arguments = [_rewritten(argument) for argument in node.args]
    if all(new is old for new, old in zip(arguments, node.args, strict=True)):
        return node
    return node.copy(arguments)
