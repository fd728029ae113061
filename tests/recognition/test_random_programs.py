"""Seeded quadratic programs with no SVM in them, against Clarabel on its own."""

import cvxpy as cp
import numpy as np
import pytest
from conic_problems import solve


def random_program(seed):
    """Whole coefficients, for odd seeds, give ties, parallel rows and optima of exactly 0."""
    rng = np.random.default_rng(seed)
    x = cp.Variable(rng.integers(1, 7), nonneg=bool(rng.random() < 0.25))

    def numbers(*shape):
        values = rng.integers(-2, 3, shape) if seed % 2 else rng.normal(size=shape)
        return values * (rng.random(shape) < 0.7) * 1.0

    def affine():
        rows = rng.integers(1, 7)
        return numbers(rows, x.size) @ x - numbers(rows)

    root = numbers(x.size + 1, x.size)
    costs = [
        numbers(x.size) @ x,
        cp.sum_squares(x),
        cp.norm1(x),
        cp.quad_form(x, root.T @ root, assume_PSD=True),
        cp.sum_squares(affine()),
        cp.sum_squares(cp.pos(affine())),
        cp.norm1(affine()),
        cp.max(affine()),
        cp.sum(cp.huber(affine(), 0.7)),
        cp.sum(cp.huber(cp.pos(affine()))),
        cp.sum(cp.pos(cp.abs(affine()) - 0.5)),
    ]
    rules = [affine() <= 1, cp.abs(affine()) <= 2, cp.norm1(x) <= 2, cp.sum(x) == 1, x >= -1]
    cost = sum(costs[i] for i in rng.choice(len(costs), 3, replace=False))
    chosen = [rules[i] for i in rng.choice(len(rules), rng.integers(3), replace=False)]
    return cp.Problem(cp.Minimize(cost) if seed % 3 else cp.Maximize(-cost), chosen)


@pytest.mark.parametrize("seed", range(32))
def test_the_status_and_the_value_are_right(seed):
    right = random_program(seed)
    right.solve("CLARABEL")
    solution = solve(lambda data: random_program(seed), "auto")
    assert solution.status == right.status, solution.reason
    assert solution.objective == pytest.approx(right.value, rel=1e-6, abs=1e-7)
