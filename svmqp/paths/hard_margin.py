"""The least C at which the soft margin is the hard one."""

from __future__ import annotations

import numpy as np
from scipy import optimize, sparse

from svmqp.core.dataset import Dataset
from svmqp.core.solution import Solution, model_of
from svmqp.linalg.arrays import Floats, Indices
from svmqp.paths.systems import system_for
from svmqp.paths.tracked_rows import TrackedRows

#: A row whose margin is within this of 1 may carry a multiplier.
_ON_MARGIN = 1e-9


def least_hard_cost(hard: Solution) -> float:
    """The least, over the hard margin's optimal α, of the largest α_i / weight_i.

    The other optima differ from this one by null vectors of the rows on the margin, so the minimum
    is a linear program in the coefficients of those vectors.
    """
    data, u = hard.data, hard.dual_coef
    assert u is not None
    margins = data.signs * model_of(hard).fitted
    solver_error = np.abs(margins[u != 0] - 1).min()
    on_margin = (u != 0) | (margins <= 1 + _ON_MARGIN + 4 * solver_error)
    rows = np.flatnonzero(on_margin & (data.sample_weight > 0))

    per_weight = data.signs[rows] / data.sample_weight[rows]
    ratios, null_vectors = per_weight * u[rows], _null_vectors(data, rows)
    largest = float(ratios.max())
    if not null_vectors.shape[1]:
        return largest
    return largest * _least_maximum(ratios / largest, per_weight[:, None] * null_vectors)


def _least_maximum(values: Floats, changes: Floats) -> float:
    """min m subject to 0 ≤ values + changes·x ≤ m. If the solver fails, x = 0 is still feasible."""
    A, ones = sparse.csr_array(changes), np.ones((len(values), 1))
    result = optimize.linprog(
        np.append(np.zeros(changes.shape[1]), 1.0),
        A_ub=sparse.block_array([[A, -ones], [-A, None]]),
        b_ub=np.concatenate([-values, values]),
        bounds=(None, None),
        options={"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10},
    )
    if result.success:
        values = values + A @ result.x[:-1]
    return float(values.max())


def _null_vectors(data: Dataset, rows: Indices) -> Floats:
    """Columns that span the v on these rows with Σ v_i = 0 and Σ v_i φ_i = 0."""
    system = system_for(TrackedRows(data), ridge=np.zeros(len(data)), free=rows[:0])
    vectors = []
    for position, row in enumerate(rows):
        dependence = system.add(row)
        if dependence is None:
            continue
        vector = np.zeros(len(rows))
        vector[np.searchsorted(rows, system.free)] = dependence.u
        vector[position] = 1
        vector[np.abs(vector) <= 1e-11 * np.abs(vector).max()] = 0
        vectors.append(vector)
        system.forget(row)
    return np.reshape(vectors, (-1, len(rows))).T
