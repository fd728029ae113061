"""Terms for a penalty or a bound on the weights one by one, such as ‖w‖₁.

Such a term reads no row of the data. With a ridge on w, it reads a row of the identity, which is
added to the features. With none, nothing is penalised, and the weights join z.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.kernels import Linear, describe
from svmqp.core.terms import NO_ROW, Terms
from svmqp.linalg.arrays import Floats, Matrix, dense

#: A matrix with fewer entries than this, or with over a quarter of them in use, is kept dense.
_SMALL = 100_000


def require_linear(label: str, data: Dataset) -> None:
    if not isinstance(data.kernel, Linear):
        raise InputError(
            f"{label} depends on the coordinates of w, which the {describe(data.kernel)} does not "
            "fix; use the linear kernel."
        )


def with_terms_on_weights(
    terms: Terms,
    data: Dataset,
    *,
    on_w: Matrix,
    target: Floats | float = 0.0,
    lower: float,
    upper: float,
    on_new: Matrix | None = None,
    new_names: Sequence[str] = (),
) -> Terms:
    """The terms, and then one for each entry of f = `on_w` @ w + `on_new` @ (new variables)."""
    count, Phi = on_w.shape[0], data.features
    if on_new is None:
        on_new = sparse.csr_array((count, 0))
    more = {"target": target, "offset": 0, "lower": lower, "upper": upper, "ridge": 0, "weight": 1}
    arrays: dict[str, Any] = {
        name: np.concatenate([getattr(terms, name), np.broadcast_to(value, count)])
        for name, value in more.items()
    }
    features = sparse.vstack([sparse.csr_array(Phi), on_w], format="csr")
    return replace(
        terms,
        **arrays,
        row=np.concatenate([terms.row, Phi.shape[0] + np.arange(count)]),
        features=_stored(features),
        E=_stored(sparse.block_diag([sparse.csr_array(terms.E), on_new], format="csr")),
        q=np.append(terms.q, np.zeros(len(new_names))),
        names=(*terms.names, *new_names),
    )


def without_ridge(terms: Terms) -> Terms:
    """The terms less ½‖w‖². The weights are then the last entries of z."""
    assert terms.features is not None
    Phi = sparse.csr_array(terms.features)[terms.row]
    return replace(
        terms,
        row=np.full(len(terms), NO_ROW),
        features=None,
        E=_stored(sparse.hstack([sparse.csr_array(terms.E), Phi], format="csr")),
        q=np.append(terms.q, np.zeros(Phi.shape[1])),
        names=(*terms.names, *(f"w_{j}" for j in range(Phi.shape[1]))),
    )


def _stored(matrix: sparse.csr_array) -> Matrix:
    size = matrix.shape[0] * matrix.shape[1]
    return dense(matrix) if size < max(_SMALL, 4 * matrix.nnz) else matrix
