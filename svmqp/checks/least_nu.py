"""ν_min, at and below which a ν classifier has w = 0."""

from __future__ import annotations

import itertools

import numpy as np
from scipy import sparse

from svmqp.core import limits
from svmqp.core.dataset import Dataset
from svmqp.core.feature_space import Coordinates
from svmqp.core.kernels import RBF
from svmqp.core.terms import Terms
from svmqp.linalg.arrays import Matrix, dense

#: The bound only goes into a message, so it is not worth a long wait.
_SECONDS = 20.0


def no_margin(nu: float, terms: Terms, data: Dataset, seconds: float = _SECONDS) -> str:
    """What to tell someone whose ν gave w = 0."""
    least = least_nu(terms, data, min(seconds, _SECONDS))
    up, down = terms.upper.sum(), -terms.lower.sum()
    most = 2 * min(up, down) / (up + down) if down else 1.0
    what = "classes overlap too much" if down else "origin lies among the points"
    problem = f"nu is {nu:g}, for which the {what}, so w = 0 and there is no classifier"
    if least is None:
        return f"{problem}; give a larger nu, up to {most:.12g}"
    if least >= most * (1 - 1e-9):
        return f"{problem}, as for every nu up to the limit of {most:.12g}; use another kernel"
    return f"{problem}; give {least:.6g} < nu ≤ {most:.12g}"


def least_nu(terms: Terms, data: Dataset, seconds: float = _SECONDS) -> float | None:
    """max Σα/S with w = 0 and α in its box. None if the linear program is too large or too slow."""
    from scipy.optimize import linprog

    kept, weight, space = terms.row, terms.weight, data.space
    signs, two_classes = np.where(terms.upper > 0, 1.0, -1.0), terms.lower.any()
    if isinstance(data.kernel, RBF):  # only copies of one point can cancel
        point = _numbered(data.X[kept])
        sides = (np.bincount(point, weight * (signs == sign)) for sign in (1, -1))
        return float(2 * np.minimum(*sides).sum() / weight.sum())
    if isinstance(space, Coordinates) and two_classes:
        Phi = space.points
    elif data.has_coordinates or len(data) <= limits.MAX_CVXPY_KERNEL_ROWS:
        Phi = data.features
    else:
        return None
    rows = sparse.csr_array(Phi[kept].T)
    if two_classes:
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
