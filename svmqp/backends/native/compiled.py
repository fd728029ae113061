"""The inner loops. Each is short, so control returns to Python for Ctrl-C and the time limit."""

from __future__ import annotations

import math

import numpy as np
from numba import njit

from svmqp.core.arrays import Floats


@njit(cache=True)
def smo(
    K: Floats,
    g: Floats,
    u: Floats,
    lo: Floats,
    hi: Floats,
    lower: Floats,
    upper: Floats,
    tolerance: float,
    max_steps: int,
) -> int:
    """Second-order SMO on one block. Updates g and u in place, and returns the steps taken."""
    size = len(u)
    diagonal = np.diag(K).copy()
    flat = 1e-15 * diagonal.max() + 1e-300
    # The edge that pulls on a row if its u rises, and if it falls; infinite where it cannot move.
    rising = np.where(u < upper, np.where(u >= 0, lo, hi), -np.inf)
    falling = np.where(u > lower, np.where(u <= 0, hi, lo), np.inf)
    for step in range(max_steps):
        i, pull = -1, -np.inf
        for k in range(size):
            if rising[k] - g[k] > pull:
                i, pull = k, rising[k] - g[k]
        j, best, worst = -1, 0.0, 0.0
        for k in range(size):
            slope = pull - (falling[k] - g[k])
            if slope > 0:
                worst = max(worst, slope)
                gain = slope * slope / max(diagonal[i] + diagonal[k] - 2 * K[i, k], flat)
                if gain > best:
                    j, best = k, gain
        if worst <= tolerance or j < 0:
            return step
        top = upper[i] if u[i] >= 0 else 0.0
        bottom = lower[j] if u[j] <= 0 else 0.0
        curvature = max(diagonal[i] + diagonal[j] - 2 * K[i, j], flat)
        move = min((pull - falling[j] + g[j]) / curvature, top - u[i], u[j] - bottom)
        u[i] = top if move == top - u[i] else u[i] + move
        u[j] = bottom if move == u[j] - bottom else u[j] - move
        for k in (i, j):
            rising[k] = (lo[k] if u[k] >= 0 else hi[k]) if u[k] < upper[k] else -np.inf
            falling[k] = (hi[k] if u[k] <= 0 else lo[k]) if u[k] > lower[k] else np.inf
        for k in range(size):
            g[k] += move * (K[i, k] - K[j, k])
    return max_steps


@njit(cache=True)
def accumulate(K: Floats, u: Floats, total: Floats, carry: Floats, squares: Floats) -> None:
    """Add Σ_j u_j K[j] to `total`, with Kahan's `carry`, and the terms' squares to `squares`."""
    for j in range(K.shape[0]):
        for i in range(K.shape[1]):
            term = u[j] * K[j, i]
            squares[i] += term * term
            term += carry[i]
            new = total[i] + term
            carry[i] = term - (new - total[i])
            total[i] = new


@njit(cache=True, fastmath=True)
def add_rows(K: Floats, rows: np.ndarray[tuple[int], np.dtype[np.intp]], u: Floats) -> Floats:
    """Σ_j u_j K[rows_j], without gathering the rows."""
    total = np.zeros(K.shape[1])
    for j in range(len(rows)):
        row, weight = K[rows[j]], u[j]
        for i in range(len(total)):
            total[i] += weight * row[i]
    return total


@njit(cache=True, fastmath=True)
def solve_transposed(R: Floats, b: Floats) -> Floats:
    """x with Rᵀx = b, for the leading upper triangle of R."""
    x, size = b.copy(), len(b)
    for i in range(size):
        x[i] /= R[i, i]
        row, rest, value = R[i, i + 1 : size], x[i + 1 :], x[i]
        for k in range(len(rest)):
            rest[k] -= value * row[k]
    return x


@njit(cache=True, fastmath=True)
def solve_upper(R: Floats, b: Floats) -> Floats:
    """x with Rx = b, for the leading upper triangle of R."""
    x, size = b.copy(), len(b)
    for i in range(size - 1, -1, -1):
        row, rest, total = R[i, i + 1 : size], x[i + 1 :], 0.0
        for k in range(len(rest)):
            total += row[k] * rest[k]
        x[i] = (x[i] - total) / R[i, i]
    return x


@njit(cache=True)
def delete_column(R: Floats, Qt: Floats, size: int, column: int) -> None:
    """Remove a column from the product QR, and rotate R back to triangular form."""
    for i in range(size):
        for k in range(max(column, i - 1), size - 1):
            R[i, k] = R[i, k + 1]
    for i in range(column, size - 1):
        length = math.hypot(R[i, i], R[i + 1, i])
        cos, sin = R[i, i] / length, R[i + 1, i] / length
        for top, bottom in ((R[i, i : size - 1], R[i + 1, i : size - 1]), (Qt[i, :], Qt[i + 1, :])):
            for k in range(len(top)):
                top[k], bottom[k] = cos * top[k] + sin * bottom[k], cos * bottom[k] - sin * top[k]
