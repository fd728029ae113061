"""Tell whether a problem depends on the coordinates of w, and not only on inner products.

A kernel fixes the features only up to a rotation. So build the problem again on reflected features,
reflect w with them, and see whether the objective and the constraints keep their values.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping

import numpy as np

from svmqp.core.dataset import Dataset, with_features
from svmqp.core.program import Program
from svmqp.linalg.arrays import Floats

#: Values that differ by more than this share of the largest have changed.
_SAME = 1e-9


def depends_on_coordinates(build: Callable[[Dataset], Program], data: Dataset) -> bool:
    """True only if that is shown, which takes a variable with an entry for each feature."""
    program, Phi = build(data), data.features
    axes = _feature_axes(program, build, data)
    if not axes:
        return False
    normal = np.random.default_rng(0).normal(size=Phi.shape[1])
    normal /= np.linalg.norm(normal)
    reflected = build(with_features(data, Phi - 2 * np.outer(Phi @ normal, normal)))
    values = _values(program, normal, {})
    if _agree(values, _values(reflected, normal, axes)):
        return False
    # A builder that draws random numbers differs even from itself, which shows nothing.
    return _agree(values, _values(build(data), normal, {}))


def _feature_axes(
    program: Program, build: Callable[[Dataset], Program], data: Dataset
) -> dict[int, int]:
    """The axis that runs over the features, by the place of each variable that has one.

    Those are the axes that grow when a feature is added. The result is empty if the variables
    change in any other way, as when w and b are one vector.
    """
    width = data.features.shape[1]
    try:
        wider = build(with_features(data, np.pad(data.features, ((0, 0), (0, 1)))))
    except ValueError:  # the builder has a constant or a variable of a fixed width
        return {}
    before, after = program.problem.variables(), wider.problem.variables()
    if [variable.ndim for variable in before] != [variable.ndim for variable in after]:
        return {}
    axes = {}
    for place, (old, new) in enumerate(zip(before, after, strict=True)):
        for axis in np.flatnonzero(np.not_equal(old.shape, new.shape)).tolist():
            if old.shape[axis] != width or place in axes:
                return {}
            axes[place] = axis
    return axes


@np.errstate(all="ignore")
def _values(program: Program, normal: Floats, axes: Mapping[int, int]) -> list[Floats]:
    """The objective and each constraint at a seeded point, reflected along these axes."""
    import cvxpy as cp

    rng = np.random.default_rng(1)
    for place, variable in enumerate(program.problem.variables()):
        value = rng.uniform(0.1, 1, size=variable.shape)
        if place in axes:
            along = np.moveaxis(value, axes[place], -1)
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
