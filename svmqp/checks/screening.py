"""Spare the check most of its work on an RBF kernel, by showing cheaply that rows have no loss.

A row outside the support adds nothing to the gap, as long as it is on the side of its kink that has
no loss. Single precision is enough to show that for most rows, and is three times as fast.

1. Compute v·φ on the support in double precision, and on the other rows in single precision, with
   a worst-case bound on the error.
2. Find the optimal intercepts. Recompute in double precision each row that may then have a loss.
3. Repeat step 2 until there is no such row.

The gap is charged for the errors that remain, so it is a bound whichever rows are recomputed.
"""

from __future__ import annotations

import numpy as np

from svmqp.checks import products, single_precision
from svmqp.checks.intercept import optimal_intercepts
from svmqp.checks.products import Vector
from svmqp.checks.targets import centred_targets
from svmqp.core.feature_space import InnerProducts, Space
from svmqp.core.terms import Terms
from svmqp.linalg.arrays import Floats, Indices, is_dense_enough

#: With fewer entries of K outside the support, screening saves less than it costs.
_FEW_ENTRIES = 400_000
#: If the error, were K all ones, would be more than this share of the margin, then most rows would
#: be left in doubt.
_LARGEST_SHARE = 0.6
#: The most cells in a dense copy of the support.
_MAX_CELLS = 1e8


def screened(terms: Terms, space: Space, u: Floats) -> Vector | None:
    """Σ u_i φ_i, known only roughly on rows that have no loss. None if that would save nothing."""
    if not isinstance(space, InnerProducts) or space.rbf is None or terms.groups is None:
        return None
    support, others = np.flatnonzero(u != 0), np.flatnonzero(u == 0)
    if len(support) * len(others) < _FEW_ENTRIES:
        return None
    if not is_dense_enough(space.points) or len(support) * space.points.shape[1] > _MAX_CELLS:
        return None
    errors = single_precision.exponent_errors(space.rbf)
    if errors.max() > single_precision.LARGEST_ERROR:
        return None

    v = products.on_support(space, u)
    # In a ν form, the margin is a variable of about the size of f.
    margin = terms.unit if terms.unit > 0 else np.abs(v.g[support]).mean()
    typical_error = (single_precision.LEAST_ERROR + 2 * errors.mean()) * np.abs(u).sum()
    if typical_error > _LARGEST_SHARE * margin:
        return products.recomputed(space, v, others)
    assert v.error is not None
    v.g[others], v.error[others] = single_precision.product(space.rbf, u, others)
    while v.error is not None and len(rows := _doubtful_rows(terms, v)):
        v = products.recomputed(space, v, rows)
    return v


def _doubtful_rows(terms: Terms, v: Vector) -> Indices:
    """The rows known only roughly that may have a loss, at any of the optimal intercepts."""
    assert terms.groups is not None
    assert v.error is not None
    s = centred_targets(terms)[0] - terms.by_term(v.g)
    optima = optimal_intercepts(terms, s)
    # A term in no group has the label −1, and the intercept 0.
    low, high = (np.append(end, 0)[terms.groups.label] for end in (optima.low, optima.high))
    error = terms.by_term(v.error)
    reach = 1.25 * error  # a little more, since the check may still nudge w and b
    may_be_low = (terms.upper != 0) & (s - low >= -reach)
    may_be_high = (terms.lower != 0) & (s - high <= reach)
    return np.unique(terms.row[(may_be_low | may_be_high) & (error > 0)])
