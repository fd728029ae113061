"""The inner loops of the checks."""

from __future__ import annotations

import numpy as np

from svmqp.linalg.arrays import Floats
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


@njit(cache=True, error_model="numpy")
def row_terms(
    lo: Floats, hi: Floats, cost: Floats, p: float, u: Floats, f: Floats, noise: Floats
) -> tuple[float, float]:
    """Σ loss_i(f_i), and Σ of loss_i + u_i (f_i − e_i) + H(u_i) at the worse of f_i ± noise_i."""
    loss = total = 0.0
    for i in range(len(f)):
        row = lo[i], hi[i], cost[i], p, u[i]
        loss += _loss(lo[i], hi[i], cost[i], p, f[i])
        total += max(_term(*row, f[i] - noise[i]), _term(*row, f[i] + noise[i]))
    return loss, total


@njit(error_model="numpy")
def _loss(lo: float, hi: float, cost: float, p: float, f: float) -> float:
    miss = max(lo - f, f - hi, 0.0)
    return cost * (miss if p == 1 else miss * miss if p == 2 else miss**p)


@njit(error_model="numpy")
def _term(lo: float, hi: float, cost: float, p: float, u: float, f: float) -> float:
    loss = _loss(lo, hi, cost, p, f)
    if u == 0:
        return loss
    H = 0.0 if p == 1 else u * u / (4 * cost)
    if p != 1 and p != 2:
        H = (p - 1) * cost * (abs(u) / (p * cost)) ** (p / (p - 1))
    return loss + u * (f - (lo if u > 0 else hi)) + H
