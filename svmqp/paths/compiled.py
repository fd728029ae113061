"""The inner loops of a path. A factor R is upper triangular, in the corner of a larger array."""

from __future__ import annotations

import math

import numpy as np

from svmqp.linalg.arrays import Floats, Indices
from svmqp.linalg.jit import njit
from svmqp.paths.line import States

#: A row within this share of its bound is on it, so that ties are ties.
_TIE = 2e-13
#: A multiplier that moves at less than this share of the fastest is at rest.
_AT_REST = 1e-11


@njit(cache=True)
def forward(R: Floats, right: Floats) -> Floats:
    """R⁻ᵀ right."""
    x = right.copy()
    for i in range(len(x)):
        x[i] /= R[i, i]
        known, tail, row = x[i], x[i + 1 :], R[i, i + 1 : len(x)]
        for j in range(len(tail)):
            tail[j] -= known * row[j]
    return x


@njit(cache=True, fastmath={"reassoc", "contract"})
def backward(R: Floats, right: Floats) -> Floats:
    """R⁻¹ right."""
    x = right.copy()
    for i in range(len(x) - 1, -1, -1):
        total, tail, row = 0.0, x[i + 1 :], R[i, i + 1 : len(x)]
        for j in range(len(tail)):
            total += row[j] * tail[j]
        x[i] = (x[i] - total) / R[i, i]
    return x


@njit(cache=True)
def rotate(top: Floats, bottom: Floats, cos: float, sin: float) -> None:
    for j in range(len(top)):
        top[j], bottom[j] = cos * top[j] + sin * bottom[j], cos * bottom[j] - sin * top[j]


@njit(cache=True)
def drop_column(R: Floats, Qt: Floats, size: int, position: int) -> None:
    """Take a column out of QR, and make R triangular again by Givens rotations."""
    for i in range(size):
        row = R[i, max(position, i - 1) : size]
        for j in range(len(row) - 1):
            row[j] = row[j + 1]
    for i in range(position, size - 1):
        length = math.hypot(R[i, i], R[i + 1, i])
        cos, sin = R[i, i] / length, R[i + 1, i] / length
        rotate(R[i, i : size - 1], R[i + 1, i : size - 1], cos, sin)
        rotate(Qt[i], Qt[i + 1], cos, sin)


@njit(cache=True)
def add_square(R: Floats, x: Floats) -> None:
    """RᵀR += xxᵀ. It overwrites x."""
    for i in range(len(x)):
        length = math.hypot(R[i, i], x[i])
        rotate(R[i, i:], x[i:], R[i, i] / length, x[i] / length)


@njit(cache=True)
def subtract_square(R: Floats, x: Floats) -> bool:
    """RᵀR −= xxᵀ, unless that would cancel six digits. Says whether it did so."""
    p = forward(R, x)
    left = 1 - (p * p).sum()
    if left < 1e-6:
        return False
    length, spill = math.sqrt(left), np.zeros(len(x))
    for i in range(len(x) - 1, -1, -1):
        longer = math.hypot(length, p[i])
        rotate(spill[i:], R[i, i:], length / longer, p[i] / longer)
        length = longer
    return True


@njit(cache=True)
def add_rows(total: Floats, K: Floats, rows: Indices, weights: Floats) -> None:
    """total += weights @ K[rows], with no copy of the rows."""
    for k in range(len(rows)):
        row, weight = K[rows[k]], weights[k]
        for j in range(len(total)):
            total[j] += weight * row[j]


@njit(cache=True)
def next_event(
    states: States, now: Floats, rates: Floats, u: Floats, du: Floats, f: Floats, df: Floats,
    noise: float, remaining: float,
) -> tuple[float, int, int, float]:  # fmt: skip
    """The ratio test: how far to go, the row that stops it (or −1), and that row's next state.

    The lowest row wins a tie. A row that would miss its bound only by rounding at the end of the
    line stops nothing. The last result is the furthest that any f is from where its state says.
    """
    largest_u = fastest = 0.0
    for i in range(len(states)):
        largest_u, fastest = max(largest_u, abs(u[i])), max(fastest, abs(du[i]))
        if abs(states[i]) == 1 and noise:  # a member shows how far rounding moves a row on an edge
            noise = max(noise, 8 * abs(df[i] - rates[(states[i] + 1) // 2, i]))
    length, row, following, drift = remaining, -1, 0, 0.0
    for i in range(len(states)):
        state = states[i]
        for way in (-1, 1):  # towards a lower state, then a higher
            if abs(state + way) > 2:
                continue
            if abs(state) == 1:
                edge = (state + 1) // 2
                drift = max(drift, abs(f[i] - now[edge, i]))
                room, speed = -state * u[i], state * du[i]
                if way == state:
                    room, speed = now[2, i] - room, -speed - rates[2, i]
                tie, still = _TIE * min(now[2, i], largest_u), _AT_REST * fastest
            else:
                edge = (state + way + 1) // 2
                room, speed = way * (now[edge, i] - f[i]), way * (df[i] - rates[edge, i])
                drift = max(drift, -room)
                tie, still = _TIE * max(1.0, abs(f[i])), noise
            if speed > still and speed * remaining > max(room, 0.0) + 64 * tie:
                reach = room / speed if room > tie else 0.0
                if reach < length:
                    length, row, following = reach, i, state + way
    return length, row, following, drift
