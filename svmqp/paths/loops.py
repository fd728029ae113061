"""The compiled loops of a path's step."""

from __future__ import annotations

from svmqp.linalg import triangular
from svmqp.linalg.arrays import Floats, Indices
from svmqp.linalg.jit import njit
from svmqp.paths.parametric_problem import (
    AT_LOWER,
    AT_UPPER,
    FREE,
    LOWER,
    NO_TERM,
    TARGET,
    UPPER,
    States,
)

#: A term within this share of its limit is on it, so that rounding does not break ties.
_TIE = 2e-13
#: A multiplier that moves at less than this share of the fastest one's speed is at rest.
_AT_REST = 1e-11


@njit(cache=True)
def next_event(
    states: States, values: Floats, rates: Floats, row: Indices, partner: Indices,
    u: Floats, du: Floats, f: Floats, df: Floats, noise: float, remaining: float,
) -> tuple[float, int, int, float]:  # fmt: skip
    """The ratio test: how far (u, f) can move along (du, df) before a term must change its state.

    A free term does so when its u reaches a bound, and any other when its f reaches its target.
    The lowest row wins a tie. `noise` is the rounding error in df.

    Returns
    -------
    length, term, state
        The distance, at most `remaining`; the term, or `NO_TERM`; and its next state.
    drift
        The furthest that any f is from where its state says it is.
    """
    largest_u = fastest = drift = 0.0
    for r in range(len(states)):
        largest_u, fastest = max(largest_u, abs(u[r])), max(fastest, abs(du[r]))
        if states[r] == FREE and noise:  # its df should equal its target's rate
            noise = max(noise, 8 * abs(df[row[r]] - rates[TARGET, r]))

    length, first, next_state = remaining, NO_TERM, FREE
    for r in range(len(states)):
        i, other = row[r], partner[r]
        residual = values[TARGET, r] - f[i]
        if states[r] == FREE:
            drift = max(drift, abs(residual))
            lower, upper = values[LOWER, r], values[UPPER, r]
            tie, slowest = _TIE * min(upper - lower, largest_u), _AT_REST * fastest
            rise = _distance(upper - u[r], du[r] - rates[UPPER, r], tie, slowest, remaining)
            fall = _distance(u[r] - lower, rates[LOWER, r] - du[r], tie, slowest, remaining)
            distance, state = (rise, AT_UPPER) if rise < fall else (fall, AT_LOWER)
        elif other != NO_TERM and (states[other] == FREE or u[other] != 0):
            continue  # a row pushes only one way at a time, even in a tube of width 0
        else:
            room, speed = states[r] * residual, states[r] * (df[i] - rates[TARGET, r])
            drift = max(drift, -room)
            tie = _TIE * max(1.0, abs(f[i]))
            distance, state = _distance(room, speed, tie, noise, remaining), FREE
        if distance < length or (distance == length and first != NO_TERM and i < row[first]):
            length, first, next_state = distance, r, state
    return length, first, next_state, drift


@njit(inline="always")
def _distance(room: float, speed: float, tie: float, slowest: float, remaining: float) -> float:
    """room / speed, or `remaining` if by then the limit is passed by no more than rounding."""
    if speed > slowest and speed * remaining > max(room, 0.0) + 64 * tie:
        return room / speed if room > tie else 0.0
    return remaining


@njit(cache=True, fastmath={"reassoc", "contract"})
def norm_coefficients(
    row: Indices, ridge: Floats, u: Floats, du: Floats, f: Floats, df: Floats
) -> tuple[float, float, float]:
    """The coefficients of 1, τ and τ² in ‖w + τ·dw‖².

    Since Σu = 0, ‖w‖² is Σ u·f, once the ridge's share is taken out of f.
    """
    constant = linear = quadratic = 0.0
    for r in range(len(u)):
        g, dg = f[row[r]] - ridge[r] * u[r], df[row[r]] - ridge[r] * du[r]
        constant += u[r] * g
        linear += 2 * u[r] * dg
        quadratic += du[r] * dg
    return constant, linear, quadratic


@njit(cache=True)
def move(length: float, u: Floats, du: Floats, f: Floats, df: Floats) -> None:
    """u += length·du and f += length·df, with no temporary arrays."""
    for r in range(len(u)):
        u[r] += length * du[r]
    for i in range(len(f)):
        f[i] += length * df[i]


@njit(cache=True)
def eliminate_intercept(
    R: Floats, solved_ones: Floats, target: Floats, other_sum: float
) -> tuple[Floats, float]:
    """y = R⁻ᵀ(target − b) and b, such that the entries of R⁻¹y sum to −`other_sum`.

    `solved_ones` is R⁻ᵀ1, so that sum is `solved_ones`·y.
    """
    level, y = target[0], target.copy()
    for k in range(len(y)):
        y[k] -= level  # equal targets then give exactly y = 0
    triangular.solve_transposed(R, y)
    product = square = 0.0
    for k in range(len(y)):
        product += solved_ones[k] * y[k]
        square += solved_ones[k] ** 2
    b = (product + other_sum) / square
    for k in range(len(y)):
        y[k] -= b * solved_ones[k]
    return y, b + level


@njit(cache=True)
def add_rows(total: Floats, K: Floats, rows: Indices, weights: Floats) -> None:
    """total += weights @ K[rows], with no copy of the rows."""
    paired = len(rows) - len(rows) % 2
    for k in range(0, paired, 2):  # two rows at a time halves the passes over `total`
        first, second = K[rows[k]], K[rows[k + 1]]
        first_weight, second_weight = weights[k], weights[k + 1]
        for j in range(len(total)):
            total[j] += first_weight * first[j] + second_weight * second[j]
    for k in range(paired, len(rows)):
        row, weight = K[rows[k]], weights[k]
        for j in range(len(total)):
            total[j] += weight * row[j]
