"""The least C at which the soft margin is the hard one."""

from __future__ import annotations

import numpy as np
from scipy import optimize, sparse

from svmqp.core.dataset import Dataset
from svmqp.core.solution import Solution, model_of
from svmqp.linalg.arrays import Floats, Indices
from svmqp.paths.points import Points
from svmqp.paths.systems import system_for

#: A row whose margin is within this of 1 may carry a multiplier.
_ON_MARGIN = 1e-9


def least_hard_cost(hard: Solution) -> float:
    """min over the hard margin's optimal α of max α_i/s_i.

    The other optima differ from this one by null vectors of the rows on the margin, so the minimum
    is a linear program in the weights of those vectors.
    """
    data, u = hard.data, hard.dual_coef
    assert u is not None
    margins = data.signs * model_of(hard).fitted
    reach = 1 + _ON_MARGIN + 4 * np.abs(margins[u != 0] - 1).min()
    rows = np.flatnonzero((data.sample_weight > 0) & ((u != 0) | (margins <= reach)))
    per_weight = data.signs[rows] / data.sample_weight[rows]
    ratios, null = per_weight * u[rows], _null_vectors(data, rows)
    most = float(ratios.max())
    if not null.shape[1]:
        return most
    change, ones = sparse.csr_array(per_weight[:, None] * null), np.ones((len(rows), 1))
    result = optimize.linprog(  # 0 ≤ ratios/most + change·v ≤ share
        np.append(np.zeros(null.shape[1]), 1.0),
        A_ub=sparse.block_array([[change, -ones], [-change, None]]),
        b_ub=np.concatenate([-ratios, ratios]) / most,
        bounds=(None, None),
        options={"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10},
    )
    # Any one α gives a C that is enough.
    return most * float((ratios / most + change @ result.x[:-1]).max()) if result.success else most


def _null_vectors(data: Dataset, rows: Indices) -> Floats:
    """Columns that span the v on these rows with Σ v_i = 0 and Σ v_i φ_i = 0."""
    system, vectors = system_for(Points(data), np.zeros(len(data)), rows[:0]), []
    for position, row in enumerate(rows):
        if (null := system.add(row)) is not None:
            vector = np.zeros(len(rows))
            vector[np.searchsorted(rows, system.members)], vector[position] = null.u, 1
            vectors.append(np.where(np.abs(vector) > 1e-11 * np.abs(vector).max(), vector, 0))
            system.release(row)
    return np.reshape(vectors, (-1, len(rows))).T
