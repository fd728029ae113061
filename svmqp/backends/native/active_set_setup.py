"""Set the active-set method up on some terms, and run it in short bursts."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.linalg import cho_solve, lapack

from svmqp.backends.native.active_set import PAUSED, RAY, ActiveSet, advance
from svmqp.backends.native.optimality import is_free
from svmqp.backends.native.solve_limits import SolveLimits
from svmqp.core.terms import Terms
from svmqp.linalg import loops, threads
from svmqp.linalg.arrays import Floats, Indices, dense, squared_norms

#: Multiplications between two looks at the clock.
_BURST = 2e8


def on_inner_products(terms: Terms, K: Floats, g: Floats, u: Floats) -> ActiveSet:
    """The state with as many of the free terms as are independent for its members."""
    sigma, members = _typical(K.diagonal()), np.flatnonzero(is_free(terms, u))
    R = np.zeros((0, 0))
    if len(members):
        R, kept = _independent_cholesky(partial(_inner_products, terms, K, members, sigma))
        members = members[kept]
    nothing = np.zeros(0)
    return _state(terms, K, g, u, nothing, nothing, sigma, members, R, np.zeros((len(R), 0)))


def on_coordinates(terms: Terms, Phi: Floats, w: Floats, lag: Floats, u: Floats) -> ActiveSet:
    """Likewise, where w is a variable of its own, and `lag` is Σ u φ − w."""
    sigma, members = _typical(squared_norms(Phi)), np.flatnonzero(is_free(terms, u))
    lag = np.append(lag, np.zeros(len(terms.q)))
    R, Qt = np.zeros((0, 0)), np.zeros((0, len(lag)))
    if len(members):
        extended = np.hstack([Phi[members], math.sqrt(sigma) * dense(terms.E[members])])
        R, Qt, kept = _independent_qr(extended)
        members = members[kept]
    return _state(terms, Phi, Phi @ w, u, w.copy(), lag, sigma, members, R, Qt)


def optimise(state: ActiveSet, constrained: bool, limits: SolveLimits, steps: int) -> Floats | None:
    """Change `state` in place, in about `steps` at most. Returns a ray, if it finds one."""
    work = state.A.size + (3 + len(state.z)) * state.R.size
    burst, last = 1 + int(_BURST / work), limits.iterations + steps
    for settling in (True, False, True):
        ending = PAUSED
        while ending == PAUSED and not limits.overrun:
            most = limits.max_iterations if settling else min(last, limits.max_iterations)
            if limits.iterations >= most:
                break
            ending, taken = advance(
                state, constrained, min(burst, most - limits.iterations), settling
            )
            limits.iterations += taken
        if ending == RAY:
            return _ray(state)
    return None


def _ray(state: ActiveSet) -> Floats:
    """The last direction. On inner products it takes a step of iterative refinement to cancel."""
    size = state.size[0]
    members, ray = state.members[:size], np.zeros(len(state.u))
    ray[state.members[: size + 1]] = state.du[: size + 1]
    if size and not len(state.w):
        left = state.A[members] @ ray + state.root_sigma**2 * state.E[members] @ (ray @ state.E)
        ray[members] -= cho_solve((state.R[:size, :size], False), left, check_finite=False)
    return ray


def _state(
    terms: Terms, A: Floats, g: Floats, u: Floats, w: Floats, lag: Floats,
    sigma: float, members: Indices, R: Floats, Qt: Floats,
) -> ActiveSet:  # fmt: skip
    most, size, columns = min(len(A), len(lag) or len(A)), len(members), len(terms.q)
    state = ActiveSet(
        A=A, E=np.ascontiguousarray(dense(terms.E)), t=terms.target,
        lower=terms.lower, upper=terms.upper, tolerance=np.zeros(len(u)), u=u, g=g,
        z=np.zeros(columns), excess=np.zeros(columns), w=w, lag=lag, root_sigma=math.sqrt(sigma),
        members=np.zeros(most + 1, dtype=np.intp), size=np.array([size], dtype=np.intp),
        R=np.zeros((most, most)), Qt=np.zeros((most, len(lag))),
        du=np.zeros(most + 1), dz=np.zeros(columns), dw=np.zeros(len(w)),
        along=np.zeros(most), rest=np.zeros(len(lag)),
        span=np.zeros((columns, columns)), F=np.zeros((columns, most)),
        schur=np.zeros((columns, columns)), short=np.zeros(columns), long=np.zeros(len(u)),
    )  # fmt: skip
    state.members[:size], state.R[:size, :size], state.Qt[:size] = members, R, Qt
    return state


def _typical(diagonal: Floats) -> float:
    middle = np.partition(diagonal, len(diagonal) // 2)[len(diagonal) // 2]
    return float(middle) or float(diagonal.max()) or 1.0


def _inner_products(terms: Terms, K: Floats, members: Indices, sigma: float) -> Floats:
    """K + σEEᵀ on the members."""
    block = loops.gathered(K, members, members)
    for column in dense(terms.E[members]).T:
        if column.min() == column.max():  # the intercept's, which needs no product
            block += sigma * column[0] ** 2
        else:
            block += np.outer(sigma * column, column)
    return block


def _independent_cholesky(matrix: Callable[[], Floats]) -> tuple[Floats, Indices]:
    """R with RᵀR = `matrix` on rows that are clearly independent, and those rows.

    The matrix is factored in place, so it is made again if the first attempt fails.
    """
    K = matrix()
    tolerance = 1e-12 * K.diagonal().max()
    with threads.lent(len(K) ** 3 / 3):
        L, failed = lapack.dpotrf(K.T, lower=True, clean=False, overwrite_a=True)
    if not failed and L.diagonal().min() ** 2 > 1e3 * tolerance:
        return L.T, np.arange(len(K))
    # Pivoting is slower, but finds the rows to leave out.
    L, order, rank, _ = lapack.dpstrf(matrix().T, lower=True, tol=tolerance, overwrite_a=True)
    return L[:rank, :rank].T, order[:rank] - 1


def _independent_qr(rows: Floats) -> tuple[Floats, Floats, Indices]:
    """R and Qᵀ with RᵀQᵀ = the rows that are clearly independent, and those rows."""
    work = 64 * (len(rows) + 1)
    packed, order, tau, *_ = lapack.dgeqp3(rows.T, lwork=work, overwrite_a=True)
    rank = np.count_nonzero(np.abs(packed.diagonal()) > 1e-11 * abs(packed[0, 0]))
    Q = lapack.dorgqr(packed[:, :rank], tau[:rank], lwork=work)[0]
    return packed[:rank, :rank], Q.T, order[:rank] - 1
