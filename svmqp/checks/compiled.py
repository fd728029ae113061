"""The inner loops of the checks."""

from __future__ import annotations

import numpy as np

from svmqp.linalg.arrays import Floats, Indices
from svmqp.linalg.jit import njit

_RUN = 128


@njit(cache=True, nogil=True, fastmath=True)
def add_products(matrix: Floats, vector: Floats, total: Floats, squares: Floats) -> None:
    """Add matrix @ vector to `total`, and the squares of its terms to `squares`.

    Terms are summed in short runs, which keeps the partial sums and their rounding small.
    """
    for i in range(matrix.shape[0]):
        for start in range(0, len(vector), _RUN):
            row, weights = matrix[i, start : start + _RUN], vector[start : start + _RUN]
            run = run_squares = 0.0
            for j in range(len(row)):
                term = row[j] * weights[j]
                run += term
                run_squares += term * term
            total[i] += run
            squares[i] += run_squares


@njit(cache=True, nogil=True, fastmath=True)
def column_products(matrix: Floats, vector: Floats) -> Floats:
    """vector @ matrix, above the sums of its terms' squares."""
    sums = np.zeros((2, matrix.shape[1]))
    total, squares = sums[0], sums[1]
    for i in range(len(vector)):
        row, weight = matrix[i], vector[i]
        for j in range(len(row)):
            total[j] += weight * row[j]
            squares[j] += (weight * row[j]) ** 2
    return sums


@njit(cache=True)
def equality_residuals(E: Floats, u: Floats, q: Floats) -> Floats:
    """Three rows: Eᵀu − q by compensated summation, Σ|its terms|, and Σ of their squares."""
    sums = np.zeros((3, len(q)))
    for j in range(len(q)):
        total, lost, size, squares = -q[j], 0.0, abs(q[j]), q[j] * q[j]
        for r in range(len(u)):
            term = E[r, j] * u[r]
            new = total + term
            part = new - total
            lost += (total - (new - part)) + (term - part)
            total = new
            size += abs(term)
            squares += term * term
        sums[0, j], sums[1, j], sums[2, j] = total + lost, size, squares
    return sums


@njit(cache=True, error_model="numpy")
def term_sums(
    row: Indices, rows: int, lower: Floats, upper: Floats, ridge: Floats, power: float,
    penalty: float, u: Floats, s: Floats, noise: Floats,
) -> tuple[float, float, float]:  # fmt: skip
    """The loss, the terms' share of P − D, and the largest violation of a constraint.

    The share is taken at the worse of s ± noise. Terms that read the same row have the same error
    in w·φ, so they take the same sign. A violated constraint adds nothing to the loss, and is
    charged to the share at `penalty` for each unit.
    """
    loss = share = violation = 0.0
    rise = np.zeros(rows)  # how much more each row's share is at s + noise than at s − noise
    for r in range(len(s)):
        low, high, rho = lower[r], upper[r], ridge[r]
        pushed = high if s[r] > 0 else low
        if rho == 0 and np.isinf(pushed):
            violation = max(violation, abs(s[r]))
        else:
            loss += _share(low, high, rho, power, 0.0, s[r])
        if rho == 0:
            low = -penalty if low == -np.inf else low
            high = penalty if high == np.inf else high
        below = _share(low, high, rho, power, u[r], s[r] - noise[r])
        above = _share(low, high, rho, power, u[r], s[r] + noise[r])
        if row[r] < 0:
            share += max(below, above)
        else:
            share += below
            rise[row[r]] += above - below
    for each in rise:
        if each > 0 or np.isnan(each):
            share += each
    return loss, share, violation


@njit(error_model="numpy")
def _share(lower: float, upper: float, ridge: float, power: float, u: float, s: float) -> float:
    """L(s) − u·s + L*(u), where L* is the conjugate. At u = 0 it is the loss itself."""
    if ridge == 0:
        return ((upper if s > 0 else lower) - u) * s
    if power == 2:
        best = min(max(s / ridge, lower), upper)
        return (best - u) * (s - ridge * (best + u) / 2)
    best = min(max(np.sign(s) * abs(s) ** (power - 1) / ridge, lower), upper)
    exponent = power / (power - 1)
    rise = abs(ridge * best) ** exponent - abs(ridge * u) ** exponent
    return float((best - u) * s - rise / (exponent * ridge))
