"""The duality gap on all the rows, from sums over the chunks. It shares nothing with the solver.

For any x = (w, z), and any u in its box, with v = Σ u_r φ_r and s = t − f,

    P − D = ½‖w − v‖² + Σ_r [ L_r(s_r) − u_r s_r + ½ ridge_r u_r² ] + z·(q − Eᵀu).

D is a lower bound on the optimum only if Eᵀu = q, so a u that misses by more than the rounding of a
long sum gives no bound. As in `checks.pair`, each s is taken at the worse end of its rounding.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from svmqp.distributed.problem import TermRows, added
from svmqp.linalg.arrays import EPS, Floats, max_where

#: Eᵀu may miss q by this share of the sizes that were added.
_ROUNDING = 1e-12


class GapSums(NamedTuple):
    loss: float
    #: The terms' share of P − D.
    difference: float
    #: Aᵀu, and |A|ᵀ|u|.
    pull: Floats
    pull_size: Floats
    #: The largest miss of a constraint.
    violation: float


def gap_sums(rows: TermRows, x: Floats, u: Floats) -> GapSums:
    u, sizes = np.clip(u, rows.lower, rows.upper), np.abs(rows.A)
    s = rows.t - rows.A @ x
    noise = EPS / 2 * (sizes @ np.abs(x))
    is_constraint = (rows.ridge == 0) & np.isinf(rows.upper - rows.lower)
    is_missed = is_constraint & np.isinf(np.where(s > 0, rows.upper, rows.lower))
    shares = [
        _loss(rows, u, end) - u * end + rows.ridge * u**2 / 2 for end in (s - noise, s + noise)
    ]
    return GapSums(
        loss=float(_loss(rows, u, s).sum()),
        difference=float(np.maximum(*shares).sum()),
        pull=u @ rows.A,
        pull_size=np.abs(u) @ sizes,
        violation=max_where(np.abs(s), is_missed, 0),
    )


def combined(parts: Sequence[GapSums]) -> GapSums:
    return added(parts)._replace(violation=max(part.violation for part in parts))


def relative_gap(sums: GapSums, x: Floats, q: Floats, unit: float) -> float:
    """(P − D) / |P|, or the largest miss of a constraint as a share of `unit`, if that is more."""
    features = len(x) - len(q)
    w, z = x[:features], x[features:]
    excess = np.abs(sums.pull[features:] - q)
    if (excess > _ROUNDING * (sums.pull_size[features:] + np.abs(q))).any():
        return math.inf
    drift = np.linalg.norm(w - sums.pull[:features])
    drift += EPS * np.linalg.norm(sums.pull_size[:features])
    difference = drift**2 / 2 + max(sums.difference, 0.0) + np.abs(z) @ excess
    value = w @ w / 2 + q @ z + sums.loss
    return float(max(difference / (abs(value) or 1.0), sums.violation / unit))


def _loss(rows: TermRows, u: Floats, s: Floats) -> Floats:
    """L(s). A constraint that is missed is charged twice its own u."""
    best = np.where(s > 0, rows.upper, rows.lower)
    curved = rows.ridge > 0
    best[curved] = np.clip(s[curved] / rows.ridge[curved], rows.lower[curved], rows.upper[curved])
    best = np.where(np.isinf(best), 2 * np.abs(u) * np.sign(s), best)
    return np.asarray(best * s - rows.ridge * best**2 / 2)
