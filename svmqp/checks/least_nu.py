"""ν_min, at and below which a ν classifier has w = 0."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from svmqp.core.arrays import dense
from svmqp.core.band import NuBand
from svmqp.core.dataset import Dataset
from svmqp.core.kernels import RBF
from svmqp.core.space import Coordinates

#: The bound only goes into a message, so it is not worth a long wait.
_SECONDS = 20.0


def no_margin(band: NuBand, data: Dataset, seconds: float = _SECONDS) -> str:
    """What to tell someone whose ν gave w = 0."""
    least, most = least_nu(band, data, min(seconds, _SECONDS)), band.most_nu
    what = "origin lies among the points" if band.one_sided else "classes overlap too much"
    problem = f"nu is {band.nu:g}, for which the {what}, so w = 0 and there is no classifier"
    if least is None:
        return f"{problem}; give a larger nu, up to {most:.6g}"
    if least >= most * (1 - 1e-9):
        return f"{problem}, as for every nu up to the limit of {most:.6g}; use another kernel"
    return f"{problem}; give {least:.6g} < nu ≤ {most:.6g}"


def least_nu(band: NuBand, data: Dataset, seconds: float = _SECONDS) -> float | None:
    """max Σα/S with w = 0 and α in its box. None if the linear program is not solved in time."""
    from scipy.optimize import linprog

    weight, space = band.weight, data.space
    signs = np.where(np.isfinite(band.lo), 1.0, -1.0)
    if isinstance(data.kernel, RBF):  # only copies of one point can cancel
        point = np.unique(dense(data.X), axis=0, return_inverse=True)[1].ravel()
        sides = (np.bincount(point, weight * (signs == sign)) for sign in (1, -1))
        return float(2 * np.minimum(*sides).sum() / weight.sum())
    centred = isinstance(space, Coordinates) and not band.one_sided
    rows = sparse.csr_array((space.points if centred else data.features).T)
    if not band.one_sided:
        rows = sparse.vstack([rows, np.ones((1, len(weight)))], format="csr")
    size = dense(abs(rows).max(axis=1)).ravel()
    A = sparse.diags_array(1 / size[size > 0]) @ rows[size > 0] @ sparse.diags_array(signs)
    share = weight / weight.max()
    found = linprog(
        -np.ones(len(weight)),
        A_eq=A,
        b_eq=np.zeros(A.shape[0]),
        bounds=np.column_stack([0 * share, share]),
        options={"time_limit": max(seconds, 1.0)},
    )
    return float(-found.fun / share.sum()) if found.success else None
