"""Minimise ‖w‖₁ + ½Σ c_i max(1 − a_i·w, 0)², with a_i = y_i x_i, by shrinkage and subspace steps.

The scheme is that of Wen, Yin, Goldfarb and Zhang, with coordinate descent for the shrinkage.

1. Make a few passes of coordinate descent. They choose the weights that are not 0.
2. Find Newton's step on those weights, with their signs held, by conjugate gradients.
3. Halve the step until the objective falls. A weight that would change sign stops at 0.
4. Repeat until the optimality conditions hold.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from svmqp.backends.native import Native
from svmqp.core.backend import Answer, Task
from svmqp.estimators._linear_problems import L1Penalty
from svmqp.linalg.arrays import EPS, Floats, Indices, Matrix
from svmqp.linalg.jit import njit

_PASSES = 5
_MOST_ROUNDS = 2_000
#: The solver has stalled after this many rounds that lower neither objective nor violation.
_IDLE_ROUNDS = 10
_MOST_CG_STEPS = 200
#: With so few weights, Newton's step is found exactly, and again whenever one reaches 0.
#: Nearly parallel columns need both.
_FEW_WEIGHTS = 100
#: The share of its diagonal that is added to the Hessian, which may be singular.
_DAMPING = 1e-12


class L1Solver(Native):
    """The native backend for `L1Penalty`. Its answers are checked like any other's."""

    warm_starts = False

    def objection(self, task: Task) -> str | None:
        return None if isinstance(task.formulation, L1Penalty) else "it is not an L1Penalty"

    def answers(self, task: Task) -> Iterator[Answer]:
        terms, options = task.terms, dict(task.options or {})
        assert terms is not None
        rows = len(terms) - len(terms.q)
        Phi, y, cost = terms.E[:rows], terms.target[:rows], 1 / terms.ridge[:rows]
        # With each row scaled by √c, the loss is ½‖max(t − Aw, 0)‖².
        t = np.sqrt(cost)
        A = sparse.csc_array(sparse.diags_array(t * y) @ Phi)
        w, rounds, violation = np.zeros(len(terms.q)), 0, math.inf
        stopped = False
        for violation in _rounds(A, t, w):
            rounds += 1
            stopped = rounds >= options.get("max_iter", _MOST_ROUNDS) or task.seconds_left <= 0
            if stopped or violation <= min(task.tol, 1e-8) / 100:
                break

        u = y * t * np.maximum(t - A @ w, 0)
        u /= max(np.abs(Phi.T @ u).max(), 1.0)  # which makes it feasible
        yield Answer(
            u=np.append(u, -(Phi.T @ u)),
            z=w,
            status=f"a violation of {violation:.1e}",
            outcome="limit" if stopped else "solved",
            iterations=rounds,
            options=options,
        )


def _rounds(A: Matrix, t: Floats, w: Floats) -> Iterator[float]:
    """Improve w in place, and yield how far it is from the optimality conditions, until stalled."""
    curvature = np.asarray(A.power(2).sum(axis=0))
    starts, rows = A.indptr.astype(np.intp), A.indices.astype(np.intp)
    least_value, least_violation, idle = math.inf, math.inf, 0
    violations = _violations(A, t, w)
    while idle < _IDLE_ROUNDS:
        moving = np.flatnonzero((w != 0) | (violations > 0))
        _descend(starts, rows, A.data, curvature, moving, w, t - A @ w)
        while w.any():
            support = np.flatnonzero(w)
            w[support] = _newton_step(A[:, support], t, w[support])
            if len(support) > _FEW_WEIGHTS or w[support].all():
                break
        violations, value = _violations(A, t, w), _objective(A, t, w)
        violation = float(violations.max())
        improved = value < least_value * (1 - 16 * EPS) or violation < least_violation / 2
        idle = 0 if improved else idle + 1
        least_value, least_violation = min(value, least_value), min(violation, least_violation)
        yield violation


def _objective(A: Matrix, t: Floats, w: Floats) -> float:
    return float(np.abs(w).sum() + np.sum(np.maximum(t - A @ w, 0) ** 2) / 2)


def _violations(A: Matrix, t: Floats, w: Floats) -> Floats:
    """The loss must pull each weight with its sign, and one that is 0 by at most 1."""
    pull = A.T @ np.maximum(t - A @ w, 0)
    return np.asarray(np.where(w == 0, np.maximum(np.abs(pull) - 1, 0), np.abs(pull - np.sign(w))))


def _newton_step(A: Matrix, t: Floats, w: Floats) -> Floats:
    """Steps 2 and 3, for weights of which none is 0."""
    slack = np.maximum(t - A @ w, 0)
    active = sparse.csr_array(A)[slack > 0]
    transposed, diagonal = active.T, np.asarray(active.power(2).sum(axis=0))
    diagonal = np.where(diagonal > 0, diagonal, 1 / np.abs(w))
    descent = A.T @ slack - np.sign(w)

    def times(v: Floats) -> Floats:
        return np.asarray(transposed @ (active @ v) + _DAMPING * diagonal * v)

    hessian = LinearOperator((len(w), len(w)), times, dtype=np.float64)
    accuracy = float(np.clip(np.abs(descent).max(), 1e-4, 1e-2))
    if len(w) <= _FEW_WEIGHTS:
        accuracy = 1e-12
    jacobi = sparse.diags_array(1 / diagonal)
    # Where the optimum is not unique, chasing the gradient's rounding would drift among optima.
    noise = 4 * EPS * float(np.linalg.norm(abs(transposed) @ t[slack > 0]))
    step = cg(hessian, descent, rtol=accuracy, atol=noise, maxiter=_MOST_CG_STEPS, M=jacobi)[0]

    # Up to the first weight that reaches 0 the model is exact, so that length is always tried.
    first_zero = np.min(-w[step * w < 0] / step[step * w < 0], initial=1.0)
    lengths = sorted({*0.5 ** np.arange(50), first_zero}, reverse=True)
    allowed = _objective(A, t, w) * (1 + 4 * EPS)
    for length in lengths:
        moved = w + length * step
        moved[moved / w <= 4 * EPS] = 0
        if _objective(A, t, moved) <= allowed:
            return np.asarray(moved)
    return w


@njit(cache=True, nogil=True)
def _descend(
    starts: Indices,
    rows: Indices,
    values: Floats,
    curvature: Floats,
    columns: Indices,
    w: Floats,
    residual: Floats,
) -> None:
    """Step 1, in place. Each step minimises a quadratic that lies above the loss."""
    for _ in range(_PASSES):
        for j in columns:
            pull = 0.0
            for k in range(starts[j], starts[j + 1]):
                pull += values[k] * max(residual[rows[k]], 0.0)
            free = w[j] * curvature[j] + pull
            new = math.copysign(abs(free) - 1, free) / curvature[j] if abs(free) > 1 else 0.0
            if new != w[j]:
                for k in range(starts[j], starts[j + 1]):
                    residual[rows[k]] -= values[k] * (new - w[j])
                w[j] = new
