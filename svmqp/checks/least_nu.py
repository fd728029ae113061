"""ν_min, at and below which a ν classifier has w = 0."""

from __future__ import annotations

import itertools

import numpy as np
from scipy import sparse

from svmqp.core import limits
from svmqp.core.band import NuBand
from svmqp.core.dataset import Dataset
from svmqp.core.feature_space import Coordinates
from svmqp.core.kernels import RBF
from svmqp.linalg.arrays import Matrix, dense

#: The bound only goes into a message, so it is not worth a long wait.
_SECONDS = 20.0


def no_margin(band: NuBand, data: Dataset, seconds: float = _SECONDS) -> str:
    """What to tell someone whose ν gave w = 0."""
    least, most = least_nu(band, data, min(seconds, _SECONDS)), band.most_nu
    what = "origin lies among the points" if band.one_sided else "classes overlap too much"
    problem = f"nu is {band.nu:g}, for which the {what}, so w = 0 and there is no classifier"
    if least is None:
        return f"{problem}; give a larger nu, up to {most:.12g}"
    if least >= most * (1 - 1e-9):
        return f"{problem}, as for every nu up to the limit of {most:.12g}; use another kernel"
    return f"{problem}; give {least:.6g} < nu ≤ {most:.12g}"


def least_nu(band: NuBand, data: Dataset, seconds: float = _SECONDS) -> float | None:
    """max Σα/S with w = 0 and α in its box. None if the linear program is too large or too slow."""
    from scipy.optimize import linprog

    kept, space = np.flatnonzero(band.weight), data.space
    weight, signs = band.weight[kept], np.where(np.isfinite(band.lo[kept]), 1.0, -1.0)
    if isinstance(data.kernel, RBF):  # only copies of one point can cancel
        point = _numbered(data.X[kept])
        sides = (np.bincount(point, weight * (signs == sign)) for sign in (1, -1))
        return float(2 * np.minimum(*sides).sum() / weight.sum())
    if isinstance(space, Coordinates) and not band.one_sided:
        Phi = space.points
    elif data.has_coordinates or len(data) <= limits.MAX_CVXPY_KERNEL_ROWS:
        Phi = data.features
    else:
        return None
    rows = sparse.csr_array(Phi[kept].T)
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


def _numbered(X: Matrix) -> list[int]:
    """A number for each row, which only its copies share. Sparse rows stay sparse."""
    rows, seen = sparse.csr_array(X), dict[tuple[bytes, bytes], int]()
    cuts = itertools.starmap(slice, itertools.pairwise(rows.indptr))
    keys = ((rows.indices[cut].tobytes(), rows.data[cut].tobytes()) for cut in cuts)
    return [seen.setdefault(key, len(seen)) for key in keys]
