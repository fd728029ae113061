"""Set the active-set method up on some rows, and run it in short bursts."""

from __future__ import annotations

import math

import numpy as np
from scipy.linalg import lapack

from svmqp.backends.native.active_set import PAUSED, RAY, Working, advance
from svmqp.backends.native.box import Box
from svmqp.backends.native.solve_limits import SolveLimits
from svmqp.linalg import loops, threads
from svmqp.linalg.arrays import Floats, Indices, squared_norms

#: Multiplications between two looks at the clock.
_BURST = 2e8


def on_inner_products(K: Floats, g: Floats, box: Box, u: Floats) -> Working:
    """The state with as many of the free rows as are independent for its members."""
    sigma, members = _typical(K.diagonal()), np.flatnonzero(box.free(u))
    R = np.zeros((0, 0))
    if len(members):
        block = loops.gathered(K, members, members)
        for part in box[members].parts:
            block[part, part] += sigma
        R, kept = _independent_cholesky(block)
        members = members[kept]
    nothing = np.zeros(0)
    return _working(K, g, box, u, nothing, nothing, sigma, members, R, np.zeros((len(R), 0)))


def on_coordinates(Phi: Floats, w: Floats, mismatch: Floats, box: Box, u: Floats) -> Working:
    """Likewise, where w is a variable of its own, and `mismatch` is Σ u_i φ_i − w."""
    sigma, members = _typical(squared_norms(Phi)), np.flatnonzero(box.free(u))
    lag = np.append(mismatch, np.zeros(len(box.parts)))
    R, Qt = np.zeros((0, 0)), np.zeros((0, len(lag)))
    if len(members):
        extended = np.zeros((len(members), len(lag)))
        extended[:, : len(w)] = Phi[members]
        extended[np.arange(len(members)), len(w) + box.group[members]] = math.sqrt(sigma)
        R, Qt, kept = _independent_qr(extended)
        members = members[kept]
    return _working(Phi, Phi @ w, box, u, w.copy(), lag, sigma, members, R, Qt)


def optimise(state: Working, hard: bool, limits: SolveLimits, steps: int) -> Floats | None:
    """Change `state` in place, in about `steps` at most. Returns a ray, if it finds one."""
    burst, last = 1 + int(_BURST / (state.A.size + 4 * state.R.size)), limits.iterations + steps
    for settling in (True, False, True):
        ending = PAUSED
        while ending == PAUSED and not limits.overrun:
            limit = limits.max_iterations if settling else min(last, limits.max_iterations)
            if limits.iterations >= limit:
                break
            ending, taken = advance(state, hard, min(burst, limit - limits.iterations), settling)
            limits.iterations += taken
        if ending == RAY:
            ray, moving = np.zeros(len(state.u)), state.size[0] + 1
            ray[state.members[:moving]] = state.du[:moving]
            return ray
    return None


def _working(
    A: Floats, g: Floats, box: Box, u: Floats, w: Floats, lag: Floats,
    sigma: float, members: Indices, R: Floats, Qt: Floats,
) -> Working:  # fmt: skip
    most, size, groups = min(len(A), len(lag) or len(A)), len(members), len(box.parts)
    state = Working(
        A=A, group=box.group, lo=box.lo, hi=box.hi, lower=box.lower, upper=box.upper,
        tolerance=np.zeros(len(u)), u=u, side=np.sign(u), g=g,
        b=np.zeros(groups), excess=np.zeros(groups), w=w, lag=lag, root_sigma=math.sqrt(sigma),
        members=np.zeros(most + 1, dtype=np.intp), size=np.array([size], dtype=np.intp),
        R=np.zeros((most, most)), Qt=np.zeros((most, len(lag))),
        du=np.zeros(most + 1), db=np.zeros(groups), dw=np.zeros(len(w)),
        along=np.zeros(most), rest=np.zeros(len(lag)), work=np.zeros((3, len(u))),
    )  # fmt: skip
    state.members[:size], state.R[:size, :size], state.Qt[:size] = members, R, Qt
    # Where σ is tiny, a step that had to find the whole of b would spill its rounding into w.
    state.b[state.group[members]] = (np.where(u > 0, box.lo, box.hi) - g)[members]
    return state


def _typical(diagonal: Floats) -> float:
    middle = np.partition(diagonal, len(diagonal) // 2)[len(diagonal) // 2]
    return float(middle) or float(diagonal.max()) or 1.0


def _independent_cholesky(K: Floats) -> tuple[Floats, Indices]:
    """R with RᵀR = K on rows that are clearly independent, and those rows."""
    tolerance = 1e-12 * K.diagonal().max()
    with threads.lent(len(K) ** 3 / 3):
        L, failed = lapack.dpotrf(K.T, lower=True, clean=False)  # faster, where it is enough
    if not failed and L.diagonal().min() ** 2 > 1e3 * tolerance:
        return L.T, np.arange(len(K))
    L, order, rank, _ = lapack.dpstrf(K.T, lower=True, tol=tolerance, overwrite_a=True)
    return L[:rank, :rank].T, order[:rank] - 1


def _independent_qr(rows: Floats) -> tuple[Floats, Floats, Indices]:
    """R and Qᵀ with RᵀQᵀ = the rows that are clearly independent, and those rows."""
    work = 64 * (len(rows) + 1)
    packed, order, tau, *_ = lapack.dgeqp3(rows.T, lwork=work, overwrite_a=True)
    rank = np.count_nonzero(np.abs(packed.diagonal()) > 1e-11 * abs(packed[0, 0]))
    Q = lapack.dorgqr(packed[:, :rank], tau[:rank], lwork=work)[0]
    return packed[:rank, :rank], Q.T, order[:rank] - 1
