"""Small degenerate problems, and a KKT check in `Fraction`s that shares nothing with svmqp."""

import math
from fractions import Fraction

import numpy as np
from hypothesis import strategies as st
from scipy import sparse

import svmqp
from svmqp import formulations as fm

exactly = np.vectorize(Fraction, otypes=[object])


@st.composite
def problems(draw):
    """Points on a tiny grid, so that repeats, ties and singular kernels are the rule."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    rows, width = random.integers(2, 9), random.integers(1, 4)
    X = random.integers(-2, 3, (rows, width)).astype(float)
    y = np.append([-1, 1], random.choice([-1, 1], rows - 2))
    weight = np.append([1, 1], random.choice([0, 1, 1, 1, 2, 0.3], rows - 2))
    label = random.choice(fm.LABELS)
    if label in {"R", "RD"} and random.random() < 0.7:
        y = random.integers(-3, 4, rows) / random.choice([1, 10])
    points, kernel = [
        (X, svmqp.Linear()),
        (sparse.csr_array(X), svmqp.Linear()),
        (X + 1000, svmqp.Linear()),
        (X, svmqp.Polynomial(2, 1, 1)),
        (sparse.csr_array(X), svmqp.Polynomial(3, 0.3, 0)),
        (X @ X.T, svmqp.Precomputed()),
    ][random.integers(6)]
    formulation = fm.get(
        label,
        C=random.choice([0.01, 0.25, 1, 7, 1e6, math.inf, math.inf]),
        epsilon=random.choice([0, 0.1, 0.5, 0.75, 0.999]),
        slack=str(random.choice(["linear", "squared"])),
    )
    return formulation, svmqp.Dataset(points, y, kernel, weight)


def kernel_matrix(data):
    X, kernel = exactly(data.X.toarray() if sparse.issparse(data.X) else data.X), data.kernel
    if isinstance(kernel, svmqp.Polynomial):
        return (Fraction(kernel.gamma) * (X @ X.T) + Fraction(kernel.coef0)) ** kernel.degree
    return X if isinstance(kernel, svmqp.Precomputed) else X @ X.T


def band(formulation, data):
    """(row, lo, hi, cost) for each row that counts."""
    label = formulation.label.replace("D", "")
    epsilon = 0 if label == "C" else Fraction(formulation.epsilon)
    C = Fraction(formulation.C) if math.isfinite(formulation.C) else math.inf
    if label in {"R''", "C'", "C''"} and formulation.slack == "linear":
        C /= 1 - epsilon
    for i in np.flatnonzero(data.sample_weight):
        y = Fraction(data.y[i])
        if label in {"R", "R'"}:
            lo, hi = y - epsilon, y + epsilon
        else:
            far = (1 + epsilon) / (1 - epsilon) if label == "R''" else math.inf
            lo, hi = sorted([y, y * far])
        yield i, lo, hi, C * Fraction(data.sample_weight[i])


def assert_exactly_right(exact):
    formulation, data = exact.formulation, exact.data
    K, rows = kernel_matrix(data), list(band(formulation, data))
    u = exact.dual_coef if exact.witness is None else exact.witness
    assert u.sum() == 0
    assert not u[data.sample_weight == 0].any()
    if exact.witness is not None:
        assert math.isinf(formulation.C)
        assert not (K @ u).any()
        assert sum(u[i] * (lo if u[i] > 0 else hi) for i, lo, hi, _ in rows if u[i]) > 0
        return
    power = 2 if formulation.slack == "squared" and math.isfinite(formulation.C) else 1
    for b in exact.b_interval:
        f, loss = K @ u + b, 0
        for i, lo, hi, cost in rows:
            slack = max(lo - f[i], 0) - max(f[i] - hi, 0)
            loss += cost * abs(slack) ** power if slack else 0
            if power == 2:
                assert u[i] == 2 * cost * slack
            elif slack:
                assert u[i] == (cost if slack > 0 else -cost)
            else:
                assert u[i] >= -cost if f[i] == hi else u[i] >= 0
                assert u[i] <= cost if f[i] == lo else u[i] <= 0
        assert exact.objective == u @ K @ u / 2 + loss
