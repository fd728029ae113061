"""A dual active-set method on a few rows, with every other u held.

One row moves at a time: moving all violators at once diverges on real data. An entering row keeps
its turn until it is on its edge or at a bound, so the dual rises between any two choices and the
method cannot cycle.

The members, which are held on their edges, are kept affinely independent. With σ added to the
inner products within each group, that is plain independence, so K_BB + σ = RᵀR has a triangular
factor that one row can join or leave in O(|B|²).
"""

from __future__ import annotations

import math
from functools import partial
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from svmqp.linalg.arrays import EPS, Floats, Indices
from svmqp.linalg.jit import njit

DONE, PAUSED, RAY = range(3)

_Function = TypeVar("_Function")


class Working(NamedTuple):
    """The method's whole state. Its arrays change in place."""

    #: The rows' coordinates if there is a `w`, and otherwise their inner products.
    A: Floats
    #: The group of each row. Each group has its own intercept `b`, and its own `excess` in Σu.
    group: Indices
    lo: Floats
    hi: Floats
    lower: Floats
    upper: Floats
    tolerance: Floats
    u: Floats
    #: +1 while a row moves in [0, upper] against lo, and −1 in [lower, 0] against hi.
    side: Floats
    g: Floats
    b: Floats
    excess: Floats
    #: At a large C, Σ u_i φ_i cancels to a small w. Steps taken in w itself keep its digits.
    w: Floats
    #: Σ u_i φ_i − w, then a 0 for each group.
    lag: Floats
    root_sigma: float
    #: The first `size[0]` of these are the members.
    members: Indices
    size: Indices
    R: Floats
    #: On coordinates R comes from QR, which does not square their condition number.
    Qt: Floats
    #: The last direction: the change in each member's u, then in the entering row's.
    du: Floats
    db: Floats
    dw: Floats
    #: The last projection: a vector's part along the members, and the rest of it.
    along: Floats
    rest: Floats
    #: Three rows of scratch space, so that no step allocates.
    work: Floats


def _compiled(function: _Function, **options: Any) -> _Function:
    # Nothing here allocates, and counting references to so many arrays is slow to compile.
    options |= {"_nrt": False, "error_model": "numpy"}
    return cast(_Function, njit(**options)(function))


_entry = partial(_compiled, cache=True, nogil=True)
_inner = partial(_compiled, no_cpython_wrapper=True, no_cfunc_wrapper=True)
_fast = partial(_inner, fastmath=True)
#: A function is optimised again with each of its callers, so one with a single caller is inlined.
_once = partial(_inner, inline="always")


@_entry
def advance(s: Working, hard: bool, most: int, settling: bool) -> tuple[int, int]:
    """Take up to `most` steps: how it ended, and how many it took. `du` holds any ray."""
    steps, full_steps = 0, 0
    while settling and full_steps < 2:  # the second Newton step refines the first
        if steps >= most:
            return PAUSED, steps
        size = s.size[0]
        _newton(s)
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
        row, sign = _worst(s)
        if row < 0:
            break
        if steps >= most:
            return PAUSED, steps
        taken = _enter(s, row, sign, hard)
        steps += abs(taken)
        if taken < 0:
            return RAY, steps
    return DONE, steps


@_once
def _worst(s: Working) -> tuple[int, float]:
    """The row that violates most, or −1, and the way that its u should move."""
    member = s.work[0]
    _clear(member)
    for k in range(s.size[0]):
        member[s.members[k]] = 1.0
    row, sign, most = -1, 0.0, 0.0
    for i in range(len(s.u)):
        u, f = s.u[i], s.g[i] + s.b[s.group[i]]
        rising = (s.lo[i] if u >= 0 else s.hi[i]) - f if u < s.upper[i] else -np.inf
        falling = f - (s.hi[i] if u <= 0 else s.lo[i]) if u > s.lower[i] else -np.inf
        if max(rising, falling) - s.tolerance[i] > most and not member[i]:
            row, sign = i, 1.0 if rising >= falling else -1.0
            most = max(rising, falling) - s.tolerance[i]
    return row, sign


@_once
def _enter(s: Working, row: int, sign: float, hard: bool) -> int:
    """Move u_row until it is on its edge or at a bound. The steps, negated if it never stops."""
    s.side[row] = sign if s.u[row] == 0 else math.copysign(1.0, s.u[row])
    steps = 0
    while True:
        size, steps = s.size[0], steps + 1
        s.members[size] = row
        pivot, floor = _project(s, row)
        if _company(s, s.group[row]) == 0:
            _add(s, max(pivot, floor))
            s.b[s.group[row]] += _residual(s, row)
            return steps
        curvature, length = _direction(s, row, sign)
        curvature += max(pivot, floor * length) ** 2
        dependent = pivot <= floor * length or size == len(s.R)
        if dependent and len(s.w):
            _clear(s.dw)
            _clear(s.db)
        slope, violation = 0.0, sign * _residual(s, row)
        for k in range(size + 1):
            slope += s.du[k] * _residual(s, s.members[k])
        if not min(slope, violation) > (length if dependent else 0.5) * s.tolerance[row]:
            s.tolerance[row] = max(2 * violation, s.tolerance[row])  # it is only rounding
            return steps
        room, blocker = _ratio_test(s, size + 1)
        if hard and dependent and room == np.inf:
            return -steps
        if violation / curvature < room:
            room, blocker = violation / curvature, -1
        _move(s, size + 1, room, blocker)
        if blocker < 0:
            _add(s, max(pivot, floor))
        if blocker < 0 or blocker == size:
            return steps
        _remove(s, blocker)


@_once
def _newton(s: Working) -> None:
    """The step that puts the members on their edges, and takes `excess` off each group's Σu."""
    y = s.work[0, : s.size[0]]
    for k in range(len(y)):
        y[k] = _residual(s, s.members[k])
    _solve_transposed(s.R, y)
    _clear(s.rest)
    _add_to(s.rest, 1.0, s.lag)
    _split(s.Qt, s.along[: len(y)], s.rest)
    _complete(s, y, 1.0, s.excess[0], s.excess[-1])
    _add_to(s.db, -(s.root_sigma**2), s.excess)


@_once
def _direction(s: Working, row: int, sign: float) -> tuple[float, float]:
    """Let u_row move by `sign` while the members stay on their edges.

    Returns the curvature that comes of keeping Σu, and the length of the change in u.
    """
    y = s.work[0, : s.size[0]]
    _clear(y)
    _complete(s, y, sign, sign * (s.group[row] == 0), sign * s.group[row])
    s.du[len(y)] = sign
    return _dot(y, y), math.sqrt(_dot(s.du[: len(y) + 1], s.du))


@_inner
def _complete(s: Working, y: Floats, pushed: float, first_excess: float, excess: float) -> None:
    """Set du, db and dw, where `pushed` times the last projection is added to w from outside.

    y is w's step along the members. It changes by the least that lets du take away the excesses.
    """
    size = len(y)
    first, second = s.work[1, :size], s.work[2, :size]
    for k in range(size):
        second[k] = s.group[s.members[k]]
        first[k] = 1 - second[k]
    _solve_transposed(s.R, first)
    if len(s.b) == 2:
        _solve_transposed(s.R, second)
    _add_to(y, -pushed, s.along)
    a, c, d = _dot(first, first), _dot(first, second), _dot(second, second)
    p, q = (_dot(first, y) + first_excess) * (a > 0), (_dot(second, y) + excess) * (d > 0)
    a, d = a if a else 1.0, d if d else 1.0
    s.db[-1] = other = (q - c * p / a) / max(d - c * c / a, EPS * d)
    s.db[0] = (p - c * other) / a
    _add_to(y, -s.db[0], first)
    _add_to(y, -other, second)
    for i in range(size - 1, -1, -1):
        s.du[i] = (y[i] - _dot(s.R[i, i + 1 : size], s.du[i + 1 :])) / s.R[i, i]
    _add_to(y, pushed, s.along)
    _clear(s.dw)
    for k in range(size):
        _add_to(s.dw, y[k], s.Qt[k])
    _add_to(s.dw, pushed, s.rest)


@_inner
def _residual(s: Working, row: int) -> float:
    edge: float = s.lo[row] if s.side[row] > 0 else s.hi[row]
    return float(edge - s.g[row] - s.b[s.group[row]])


@_once
def _company(s: Working, group: int) -> int:
    """How many members the group has."""
    count = 0
    for k in range(s.size[0]):
        count += s.group[s.members[k]] == group
    return count


@_inner
def _ends(s: Working, row: int) -> tuple[float, float]:
    return (0.0, s.upper[row]) if s.side[row] > 0 else (s.lower[row], 0.0)


@_inner
def _ratio_test(s: Working, count: int) -> tuple[float, int]:
    """The longest step that keeps every moving u in its range, and the one that stops it."""
    largest, in_second = 0.0, 0
    for k in range(count):
        largest, in_second = max(largest, abs(s.du[k])), in_second + s.group[s.members[k]]
    step, blocker = np.inf, 0
    for k in range(count):
        row = s.members[k]
        alone = (in_second if s.group[row] else count - in_second) == 1  # Σu holds it still
        if abs(s.du[k]) > 64 * EPS * largest and not alone:
            bottom, top = _ends(s, row)
            room = ((top if s.du[k] > 0 else bottom) - s.u[row]) / s.du[k]
            if room < step:
                step, blocker = room, k
    return max(step, 0.0), blocker


@_inner
def _move(s: Working, count: int, step: float, blocker: int) -> None:
    change = s.work[0, : 0 if len(s.w) else len(s.g)]
    _clear(change)
    for k in range(count):
        row = s.members[k]
        bottom, top = _ends(s, row)
        u = min(max(s.u[row] + step * s.du[k], bottom), top)
        if k == blocker:
            u = top if s.du[k] > 0 else bottom
        s.excess[s.group[row]] += u - s.u[row]
        s.u[row] = u
        _add_to(change, step * s.du[k], s.A[row])
    _add_to(s.b, step, s.db)
    _add_to(s.w, step, s.dw)
    for i in range(len(s.g)):
        s.g[i] = _dot(s.w, s.A[i]) if len(s.w) else s.g[i] + change[i]


@_once
def _project(s: Working, row: int) -> tuple[float, float]:
    """Project a row on the members: the length of the rest, and the length that is rounding."""
    along, rest, sigma = s.along[: s.size[0]], s.rest, s.root_sigma**2
    if len(s.w):
        _clear(rest)
        _add_to(rest[: len(s.w)], 1.0, s.A[row])
        rest[len(s.w) + s.group[row]] = s.root_sigma
        floor = 8 * EPS * math.sqrt(_dot(rest, rest))
        _split(s.Qt, along, rest)
        return math.sqrt(_dot(rest, rest)), floor
    for k in range(len(along)):
        along[k] = s.A[row, s.members[k]] + sigma * (s.group[s.members[k]] == s.group[row])
    _solve_transposed(s.R, along)
    length = s.A[row, row] + sigma
    return math.sqrt(max(length - _dot(along, along), 0.0)), math.sqrt(EPS * length)


@_inner
def _split(Qt: Floats, along: Floats, vector: Floats) -> None:
    """Take the members' directions out of `vector`, and put how much of each it had in `along`."""
    _clear(along)
    for _ in range(2):  # a second pass makes Gram-Schmidt orthogonal to rounding
        for k in range(len(along)):
            part = _dot(vector, Qt[k])
            _add_to(vector, -part, Qt[k])
            along[k] += part


@_inner
def _add(s: Working, pivot: float) -> None:
    size = s.size[0]
    if size < len(s.R):
        for k in range(size):
            s.R[k, size] = s.along[k]
        for j in range(len(s.rest)):
            s.Qt[size, j] = s.rest[j] / pivot
        s.R[size, size], s.size[0] = pivot, size + 1


@_inner
def _remove(s: Working, position: int) -> None:
    """Take a column out of the product QR, and rotate R back to triangular form."""
    R, last = s.R, s.size[0] - 1
    for i in range(last + 1):
        for k in range(max(position, i - 1), last):
            R[i, k] = R[i, k + 1]
    for i in range(position, last):
        length = math.hypot(R[i, i], R[i + 1, i])
        cos, sin = R[i, i] / length, R[i + 1, i] / length
        _rotate(R[i, i:last], R[i + 1, i:last], cos, sin)
        _rotate(s.Qt[i], s.Qt[i + 1], cos, sin)
        s.members[i] = s.members[i + 1]
    s.size[0] = last


@_fast
def _rotate(top: Floats, bottom: Floats, cos: float, sin: float) -> None:
    for k in range(len(top)):
        top[k], bottom[k] = cos * top[k] + sin * bottom[k], cos * bottom[k] - sin * top[k]


@_inner
def _solve_transposed(R: Floats, x: Floats) -> None:
    """x = R⁻ᵀx, for the leading upper triangle of R."""
    for i in range(len(x)):
        x[i] /= R[i, i]
        _add_to(x[i + 1 :], -x[i], R[i, i + 1 :])


@_fast
def _clear(values: Floats) -> None:
    for i in range(len(values)):
        values[i] = 0.0


@_fast
def _dot(first: Floats, second: Floats) -> float:
    """Over the length of the first."""
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@_fast
def _add_to(target: Floats, factor: float, source: Floats) -> None:
    """Over the length of the target."""
    for i in range(len(target)):
        target[i] += factor * source[i]
