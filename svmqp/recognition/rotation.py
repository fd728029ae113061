"""Tell whether a problem depends on the coordinates of w, and not only on inner products.

A kernel fixes the features only up to a rotation. So build the problem again on reflected features,
reflect w with them, and see whether the objective and the constraints keep their values.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection

import numpy as np

from svmqp.core.dataset import Dataset, with_features
from svmqp.core.program import Program
from svmqp.linalg.arrays import Floats

#: Values that differ by more than this share of the largest have changed.
_SAME = 1e-9
#: Other variables as wide as w may be vectors in feature space too. This many are tried both ways.
_MOST_DOUBTFUL = 6


def depends_on_coordinates(build: Callable[[Dataset], Program], data: Dataset) -> bool:
    """True only if that is shown, which takes a variable named w."""
    program = build(data)
    Phi, w = data.features, program.variables.get("w")
    width = Phi.shape[1]
    if w is None or width not in w.shape:
        return False
    normal = np.random.default_rng(0).normal(size=width)
    normal /= np.linalg.norm(normal)
    reflected = build(with_features(data, Phi - 2 * np.outer(Phi @ normal, normal)))

    variables = program.problem.variables()
    wide = [place for place, variable in enumerate(variables) if width in variable.shape]
    certain = [place for place in wide if variables[place] is w]
    doubtful = [place for place in wide if place not in certain]
    if len(doubtful) > _MOST_DOUBTFUL:
        return False
    values = _values(program, normal, ())
    for count in range(len(doubtful) + 1):
        for chosen in itertools.combinations(doubtful, count):
            if _agree(values, _values(reflected, normal, (*certain, *chosen))):
                return False
    # A builder that draws random numbers differs even from itself, which shows nothing.
    return _agree(values, _values(build(data), normal, ()))


@np.errstate(all="ignore")
def _values(program: Program, normal: Floats, reflected: Collection[int]) -> list[Floats]:
    """The objective and each constraint at a seeded point, with these variables reflected."""
    import cvxpy as cp

    rng = np.random.default_rng(1)
    for place, variable in enumerate(program.problem.variables()):
        value = rng.uniform(0.1, 1, size=variable.shape)
        if place in reflected:
            along = np.moveaxis(value, variable.shape.index(len(normal)), -1)
            along -= 2 * np.multiply.outer(along @ normal, normal)
        variable.value = variable.project(value)
    values = [program.problem.objective.value]
    for constraint in program.problem.constraints:
        if isinstance(constraint, cp.constraints.Inequality | cp.NonNeg):
            values.append(constraint.expr.value)
        elif isinstance(constraint, cp.constraints.Equality):  # its residual may turn with w
            values.append(np.linalg.norm(np.ravel(constraint.expr.value)))
        else:
            values += [np.linalg.norm(np.ravel(part.value)) for part in constraint.args]
    return [np.nan_to_num(np.ravel(value), posinf=0, neginf=0) for value in values]


def _agree(first: list[Floats], second: list[Floats]) -> bool:
    if [len(each) for each in first] != [len(each) for each in second]:
        return False
    return all(
        np.allclose(one, other, rtol=0, atol=_SAME * np.abs(one).max(initial=0))
        for one, other in zip(first, second, strict=True)
    )
