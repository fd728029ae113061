"""Small users' formulations with known answers, one for each thing that a conic form can hold."""

import math
from dataclasses import dataclass, field
from typing import Any

import cvxpy as cp
import numpy as np
from support import blobs

import svmqp

QP_SOLVERS = ("osqp", "highs", "piqp")
CONIC_SOLVERS = ("clarabel", "scs", "ecos")


@dataclass(frozen=True)
class Written(svmqp.Formulation):
    """A formulation whose `build` is the given function of the data."""

    builder: Any

    def build(self, data):
        return self.builder(data)


def solve(builder, backend="clarabel", data=None, **settings):
    data = blobs() if data is None else data
    return svmqp.solve(Written(builder), data, backend=backend, **settings)


@dataclass(frozen=True)
class Known:
    """A problem in x, a vector of two, and its answer worked out by hand."""

    state: Any
    objective: float
    x: tuple
    multipliers: dict = field(default_factory=dict)
    attributes: dict = field(default_factory=dict)
    quadratic: bool = True

    def __call__(self, data=None):
        objective, constraints = self.state(cp.Variable(2, name="x", **self.attributes))
        return svmqp.Program(objective, **constraints)


def _distance(x):
    return cp.sum_squares(x - np.array([3, -1]))


KNOWN = {
    "equality": Known(
        lambda x: (cp.Minimize(_distance(x)), {"total": cp.sum(x) == 4}), 2, (4, 0), {"total": -2}
    ),
    "inequality": Known(
        lambda x: (cp.Minimize(_distance(x) + 5), {"cap": x <= 1}), 9, (1, -1), {"cap": (4, 0)}
    ),
    "maximise": Known(
        lambda x: (cp.Maximize(7 - _distance(x)), {"total": cp.sum(x) == 4, "cap": x[0] <= 3}),
        3,
        (3, 1),
        {"total": -4, "cap": 4},
    ),
    "linear": Known(
        lambda x: (cp.Minimize(x[0] + 3 * x[1]), {"total": cp.sum(x) == 2, "floor": x >= 0}),
        2,
        (2, 0),
        {"total": -1, "floor": (0, 2)},
    ),
    "nonneg": Known(
        lambda x: (cp.Minimize(_distance(x)), {}), 1, (3, 0), attributes={"nonneg": True}
    ),
    "bounds": Known(
        lambda x: (cp.Minimize(_distance(x)), {}), 2, (2, 0), attributes={"bounds": [0, 2]}
    ),
    "unconstrained": Known(
        lambda x: (cp.Minimize(cp.quad_form(x, np.array([[2, 1], [1, 2]])) - 6 * cp.sum(x)), {}),
        -6,
        (1, 1),
    ),
    "second-order": Known(
        lambda x: (cp.Maximize(3 * x[0] + 4 * x[1]), {"ball": cp.norm(x) <= 1}),
        5,
        (0.6, 0.8),
        {"ball": 5},
        quadratic=False,
    ),
    "exponential": Known(
        lambda x: (cp.Maximize(cp.log(x[0]) + 2 * cp.log(x[1])), {"total": cp.sum(x) == 3}),
        2 * math.log(2),
        (1, 2),
        {"total": 1},
        quadratic=False,
    ),
    "every cone": Known(
        lambda x: (
            cp.Minimize(cp.exp(-x[0]) + cp.norm(x)),
            {"level": x[1] == 0, "floor": x[0] >= 1},
        ),
        1 + 1 / math.e,
        (1, 0),
        {"level": 0, "floor": 1 - 1 / math.e},
        quadratic=False,
    ),
}


def textbook_dual(data, C=1.0):
    Phi, y = data.features, data.signs
    alpha = cp.Variable(len(y), name="alpha")
    objective = cp.sum(alpha) - cp.sum_squares(Phi.T @ cp.multiply(y, alpha)) / 2
    upper = alpha <= C if math.isfinite(C) else None
    return svmqp.Program(cp.Maximize(objective), b=y @ alpha == 0, lower=alpha >= 0, xi=upper)


def linear_model(data):
    """Variables w and b, and their decision values."""
    w, b = cp.Variable(data.features.shape[1], name="w"), cp.Variable(name="b")
    return w, data.features @ w + b


def least_deviations(data):
    _, f = linear_model(data)
    return svmqp.Program(cp.Minimize(cp.norm1(data.y - f)))


def logistic(data):
    _, f = linear_model(data)
    return svmqp.Program(cp.Minimize(cp.sum(cp.logistic(-cp.multiply(data.signs, f)))))


def hard_margin(penalty):
    def build(data):
        w, f = linear_model(data)
        return svmqp.Program(cp.Minimize(penalty(w)), margin=cp.multiply(data.signs, f) >= 1)

    return build
