"""Formulations as a user might write them, with only `build`."""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np

import svmqp


def plane(data, w="w", b="b"):
    return cp.Variable(data.features.shape[1], name=w), cp.Variable(name=b)


@dataclass(frozen=True)
class Hinge(svmqp.Formulation):
    C: float

    def build(self, data):
        (w, b), xi = plane(data), cp.Variable(len(data), name="xi", nonneg=True)
        return svmqp.Program(
            cp.Minimize(cp.sum_squares(w) / 2 + self.C * cp.sum(xi)),
            margin=cp.multiply(data.signs, data.features @ w + b) >= 1 - xi,
        )


@dataclass(frozen=True)
class Tube(svmqp.Formulation):
    C: float
    epsilon: float

    def build(self, data):
        (w, b), y = plane(data), data.signs
        xi, xi_star = (cp.Variable(len(y), name=name, nonneg=True) for name in ("xi", "xi_star"))
        f = data.features @ w + b
        return svmqp.Program(
            cp.Minimize(cp.sum_squares(w) / 2 + self.C * cp.sum(xi + xi_star)),
            below=y - f <= self.epsilon + xi,
            above=f - y <= self.epsilon + xi_star,
        )


@dataclass(frozen=True)
class NuHinge(svmqp.Formulation):
    nu: float

    def build(self, data):
        (w, b), rho = plane(data), cp.Variable(name="rho")
        loss = cp.sum(cp.pos(rho - cp.multiply(data.signs, data.features @ w + b)))
        return svmqp.Program(cp.Minimize(cp.sum_squares(w) / 2 - self.nu * len(data) * rho + loss))


@dataclass(frozen=True)
class Margins(svmqp.Formulation):
    """penalty(w) + C·Σ loss(y·f), for f = w_sign·w·φ + b_sign·b."""

    C: float = 1.0
    w_sign: int = 1
    b_sign: int = 1
    names: tuple = ("w", "b")
    penalty: str = "ridge"
    loss: str = "hinge"

    def build(self, data):
        w, b = plane(data, *self.names)
        m = cp.multiply(data.signs, self.w_sign * (data.features @ w) + self.b_sign * b)
        penalties = {
            "none": 0,
            "ridge": cp.sum_squares(w) / 2,
            "l1": cp.norm1(w),
            "norm": cp.norm2(w),
        }
        losses = {
            "hinge": cp.pos(1 - m),
            "wide": cp.pos(2 - m),
            "huber": cp.huber(cp.pos(1 - m), 0.5),
            "logistic": cp.logistic(-m),
        }
        cost = self.C * cp.sum(losses[self.loss])
        return svmqp.Program(cp.Minimize(penalties[self.penalty] + cost))


class MinusB(Margins):
    """Says how it predicts, for use with ``b_sign=-1``."""

    def decision_values(self, variables, features):
        return features @ variables["w"] - variables["b"]


def noisy_classes(seed, rows=40, features=5, kernel=None):
    random = np.random.default_rng(seed)
    y = np.resize([1.0, -1.0], rows)
    X = random.normal(size=(rows, features)) + 0.8 * y[:, None] / features**0.5 + 0.5
    return svmqp.Dataset(X, y, kernel)
