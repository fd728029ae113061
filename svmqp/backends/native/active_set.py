"""A dual active-set method, after Goldfarb and Idnani, on a few terms with every other u held.

The members are the terms that are held on their kinks, where t = f.

1. Take Newton steps until the members are on their kinks, and Eᵀu = q.
2. Choose the term that violates optimality most. Move its u, and the members' with it, until it is
   on its kink and becomes a member, or is at a bound. A member that reaches a bound leaves.
3. Repeat step 2. The dual rises between any two choices, so the method cannot cycle.

The members' vectors (φ, √σ E) are kept independent, for a σ of about ‖φ‖². So their inner products,
K + σEEᵀ, have a triangular factor R, which one term can join or leave in quadratic time.
"""

from __future__ import annotations

import math
from functools import partial
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from svmqp.linalg.arrays import EPS, Floats, Indices
from svmqp.linalg.jit import njit
from svmqp.linalg.triangular import (
    add_to,
    clear,
    dot,
    project_out,
    remove_column,
    solve,
    solve_transposed,
)

DONE, PAUSED, RAY = range(3)
#: A row of E counts as new if this share of its length is outside the span of the members' rows.
_INDEPENDENT = 1e-9

_Function = TypeVar("_Function")


class ActiveSet(NamedTuple):
    """The method's whole state. Its arrays change in place."""

    #: The terms' coordinates if there is a `w`, and otherwise their inner products.
    A: Floats
    E: Floats
    t: Floats
    lower: Floats
    upper: Floats
    tolerance: Floats
    u: Floats
    #: w·φ for each term.
    g: Floats
    z: Floats
    #: Eᵀu − q.
    excess: Floats
    #: At a large C, Σ u φ cancels to a small w. Steps taken in w itself keep its digits.
    w: Floats
    #: Σ u φ − w, then a 0 for each column of E.
    lag: Floats
    root_sigma: float
    #: The first `size[0]` of these are the members.
    members: Indices
    size: Indices
    R: Floats
    #: On coordinates R comes from QR, which does not square their condition number.
    Qt: Floats
    #: The last direction: the change in each member's u, then in the entering term's.
    du: Floats
    dz: Floats
    dw: Floats
    #: The last projection: a vector's part along the members, and the rest of it.
    along: Floats
    rest: Floats
    #: Scratch space, so that no step allocates: an orthonormal basis of the members' rows of E and
    #: a spare row; R⁻ᵀE in that basis; the factor of its inner products; and three plain vectors.
    span: Floats
    F: Floats
    schur: Floats
    short: Floats
    long: Floats


def _compiled(function: _Function, **options: Any) -> _Function:
    # Nothing here allocates, and counting references to so many arrays is slow to compile.
    options |= {"_nrt": False, "error_model": "numpy"}
    return cast(_Function, njit(**options)(function))


_entry = partial(_compiled, cache=True, nogil=True)
_inner = partial(_compiled, no_cpython_wrapper=True, no_cfunc_wrapper=True)
#: A function is optimised again with each of its callers, so one with a single caller is inlined.
_inlined = partial(_inner, inline="always")


@_entry
def advance(s: ActiveSet, constrained: bool, most: int, settling: bool) -> tuple[int, int]:
    """Take up to `most` steps, of step 1 if `settling` and else of step 2.

    Returns how it ended, and how many steps it took. `du` holds any ray.
    """
    steps, full_steps = 0, 0
    while settling and full_steps < 2:  # the second Newton step refines the first
        if steps >= most:
            return PAUSED, steps
        size = s.size[0]
        _newton_direction(s)
        step, blocker = _ratio_test(s, size)
        if step >= 1:
            step, blocker, full_steps = 1.0, -1, full_steps + 1
        _move(s, size, step, blocker)
        for j in range(len(s.lag)):
            s.lag[j] *= 1 - step
        if blocker >= 0:
            _remove(s, blocker)
            steps += 1
    while not settling:
        term, sign = _worst_violator(s)
        if term < 0:
            break
        if steps >= most:
            return PAUSED, steps
        taken, endless = _enter(s, term, sign, constrained)
        steps += taken
        if endless:
            return RAY, steps
    return DONE, steps


@_inlined
def _worst_violator(s: ActiveSet) -> tuple[int, float]:
    """The term that violates most, or −1, and the way that its u should move."""
    is_member = s.long
    clear(is_member)
    for k in range(s.size[0]):
        is_member[s.members[k]] = 1.0
    term, sign, most = -1, 0.0, 0.0
    for r in range(len(s.u)):
        residual = s.t[r] - s.g[r]
        for j in range(len(s.z)):
            residual -= s.E[r, j] * s.z[j]
        can_move = s.u[r] < s.upper[r] if residual > 0 else s.u[r] > s.lower[r]
        if can_move and abs(residual) - s.tolerance[r] > most and not is_member[r]:
            term, sign, most = r, math.copysign(1.0, residual), abs(residual) - s.tolerance[r]
    return term, sign


@_inlined
def _enter(s: ActiveSet, term: int, sign: float, constrained: bool) -> tuple[int, bool]:
    """Move this u until it is on its kink or at a bound. The steps, and if it never stops."""
    steps = 0
    while True:
        size, steps = s.size[0], steps + 1
        s.members[size] = term
        pivot, floor = _project(s, term)
        rank = _find_span(s)
        if _extends_span(s, rank, term):  # Eᵀu = q holds its u still, but z can move instead
            add_to(s.z, _residual(s, term) / dot(s.E[term], s.span[rank]), s.span[rank])
            _add(s, max(pivot, floor))
            return steps, False
        curvature, length = _entering_direction(s, rank, term, sign)
        curvature += max(pivot, floor * length) ** 2
        dependent = pivot <= floor * length or size == len(s.R)
        if dependent and len(s.w):
            clear(s.dw)
            clear(s.dz)
        slope, violation = 0.0, sign * _residual(s, term)
        for k in range(size + 1):
            slope += s.du[k] * _residual(s, s.members[k])
        if not min(slope, violation) > (length if dependent else 0.5) * s.tolerance[term]:
            s.tolerance[term] = max(2 * violation, s.tolerance[term])  # it is only rounding
            return steps, False
        room, blocker = _ratio_test(s, size + 1)
        if constrained and dependent and room == np.inf:
            return steps, True
        if violation / curvature < room:
            room, blocker = violation / curvature, -1
        _move(s, size + 1, room, blocker)
        if blocker < 0:
            _add(s, max(pivot, floor))
        if blocker < 0 or blocker == size:
            return steps, False
        _remove(s, blocker)


@_inlined
def _newton_direction(s: ActiveSet) -> None:
    """The step that puts the members on their kinks, and takes away the excess."""
    y = s.long[: s.size[0]]
    for k in range(len(y)):
        y[k] = _residual(s, s.members[k])
    solve_transposed(s.R, y)
    clear(s.rest)
    add_to(s.rest, 1.0, s.lag)
    project_out(s.Qt, s.along[: len(y)], s.rest)
    rank = _find_span(s)
    _complete(s, rank, y, 1.0, s.excess)
    for j in range(rank):
        add_to(s.dz, -(s.root_sigma**2) * dot(s.excess, s.span[j]), s.span[j])


@_inlined
def _entering_direction(s: ActiveSet, rank: int, term: int, sign: float) -> tuple[float, float]:
    """Let this term's u move by `sign` while the members stay on their kinks.

    Returns the curvature that comes of keeping Eᵀu, and the length of the change in u.
    """
    y = s.long[: s.size[0]]
    clear(y)
    _complete(s, rank, y, sign, s.E[term])
    s.du[len(y)] = sign
    return dot(y, y), math.sqrt(dot(s.du[: len(y) + 1], s.du))


@_inner
def _complete(s: ActiveSet, rank: int, y: Floats, pushed: float, excess: Floats) -> None:
    """Set du, dz and dw, where `pushed` times the last projection is added to w from outside.

    y is w's step along the members. It changes by the least that lets du take `pushed` times
    `excess` off Eᵀu.
    """
    size, multipliers = len(y), s.short[:rank]
    add_to(y, -pushed, s.along)
    for j in range(rank):
        column = s.F[j, :size]
        for k in range(size):
            column[k] = dot(s.span[j], s.E[s.members[k]])
        solve_transposed(s.R, column)
        multipliers[j] = dot(column, y) + pushed * dot(excess, s.span[j])
        # The next column of the Cholesky factor of FFᵀ.
        above = s.schur[j, :j]
        for i in range(j):
            above[i] = dot(column, s.F[i])
        solve_transposed(s.schur, above)
        for i in range(j):
            s.schur[i, j] = above[i]
        square = dot(column, column)
        s.schur[j, j] = math.sqrt(max(square - dot(above, above), EPS * square))
    solve_transposed(s.schur, multipliers)
    solve(s.schur, multipliers)
    clear(s.dz)
    for j in range(rank):
        add_to(y, -multipliers[j], s.F[j])
        add_to(s.dz, multipliers[j], s.span[j])

    du = s.du[:size]
    clear(du)
    add_to(du, 1.0, y)
    solve(s.R, du)
    add_to(y, pushed, s.along)
    clear(s.dw)
    for k in range(size):
        add_to(s.dw, y[k], s.Qt[k])
    add_to(s.dw, pushed, s.rest)


@_inner
def _find_span(s: ActiveSet) -> int:
    """Fill `span` from the members' rows of E, and return their rank."""
    rank = 0
    for k in range(s.size[0]):
        if rank == len(s.z):
            break
        rank += _extends_span(s, rank, s.members[k])
    return rank


@_inner
def _extends_span(s: ActiveSet, rank: int, term: int) -> bool:
    """Whether this term's row of E is new. If so, the new direction is left in `span[rank]`."""
    if rank == len(s.z):
        return False
    row, rest = s.E[term], s.span[rank]
    clear(rest)
    add_to(rest, 1.0, row)
    project_out(s.span, s.short[:rank], rest)
    length = math.sqrt(dot(rest, rest))
    if length <= _INDEPENDENT * math.sqrt(dot(row, row)):
        return False
    for j in range(len(rest)):
        rest[j] /= length
    return True


@_inner
def _residual(s: ActiveSet, term: int) -> float:
    return float(s.t[term] - s.g[term] - dot(s.z, s.E[term]))


@_inner
def _ratio_test(s: ActiveSet, count: int) -> tuple[float, int]:
    """The longest step that keeps every moving u in its box, and the one that stops it."""
    largest = 0.0
    for k in range(count):
        largest = max(largest, abs(s.du[k]))
    step, blocker = np.inf, 0
    for k in range(count):
        term = s.members[k]
        if abs(s.du[k]) > 64 * EPS * largest:
            room = ((s.upper[term] if s.du[k] > 0 else s.lower[term]) - s.u[term]) / s.du[k]
            if room < step:
                step, blocker = room, k
    return max(step, 0.0), blocker


@_inner
def _move(s: ActiveSet, count: int, step: float, blocker: int) -> None:
    change = s.long[: 0 if len(s.w) else len(s.g)]
    clear(change)
    for k in range(count):
        term = s.members[k]
        u = min(max(s.u[term] + step * s.du[k], s.lower[term]), s.upper[term])
        if k == blocker:
            u = s.upper[term] if s.du[k] > 0 else s.lower[term]
        add_to(s.excess, u - s.u[term], s.E[term])
        s.u[term] = u
        add_to(change, step * s.du[k], s.A[term])
    add_to(s.z, step, s.dz)
    add_to(s.w, step, s.dw)
    for r in range(len(s.g)):
        s.g[r] = dot(s.w, s.A[r]) if len(s.w) else s.g[r] + change[r]


@_inlined
def _project(s: ActiveSet, term: int) -> tuple[float, float]:
    """Project a term on the members: the length of the rest, and the length that is rounding."""
    along, rest, sigma, row = s.along[: s.size[0]], s.rest, s.root_sigma**2, s.E[term]
    if len(s.w):
        clear(rest)
        add_to(rest[: len(s.w)], 1.0, s.A[term])
        add_to(rest[len(s.w) :], s.root_sigma, row)
        floor = 8 * EPS * math.sqrt(dot(rest, rest))
        project_out(s.Qt, along, rest)
        return math.sqrt(dot(rest, rest)), floor
    for k in range(len(along)):
        along[k] = s.A[term, s.members[k]] + sigma * dot(row, s.E[s.members[k]])
    solve_transposed(s.R, along)
    square = s.A[term, term] + sigma * dot(row, row)
    return math.sqrt(max(square - dot(along, along), 0.0)), math.sqrt(EPS * square)


@_inner
def _add(s: ActiveSet, pivot: float) -> None:
    """Make the term that was last projected a member."""
    size = s.size[0]
    if size < len(s.R):
        for k in range(size):
            s.R[k, size] = s.along[k]
        for j in range(len(s.rest)):
            s.Qt[size, j] = s.rest[j] / pivot
        s.R[size, size], s.size[0] = pivot, size + 1


@_inner
def _remove(s: ActiveSet, position: int) -> None:
    size = s.size[0]
    remove_column(s.R, s.Qt, size, position)
    for k in range(position, size - 1):
        s.members[k] = s.members[k + 1]
    s.size[0] = size - 1
