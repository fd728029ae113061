"""The arguments of the sweeps whose checkpoints are in tests/formats. They must never change."""

import math
from dataclasses import dataclass

import cvxpy as cp
import numpy as np
from scipy import sparse

import svmqp
from svmqp import formulations as fm
from svmqp.backends import Answer, Backend, CvxpyBackend

X = np.array([[0, 1], [1, 0], [2, 2], [4, 3], [6, 2], [7, 5.0]])
SIGNS = [-1, -1, -1, 1, 1, 1]
DATA = svmqp.Dataset(X, SIGNS)


@dataclass(frozen=True)
class OwnDataclass(svmqp.Formulation):
    C: float

    def build(self, data):
        w, b = cp.Variable(data.features.shape[1], name="w"), cp.Variable(name="b")
        loss = cp.sum(cp.pos(1 - cp.multiply(data.signs, data.features @ w + b)))
        return svmqp.Program(cp.Minimize(cp.sum_squares(w) / 2 + self.C * loss))


class OwnPlainClass(svmqp.Formulation):
    def __init__(self, penalties):
        self.penalties = np.array(penalties)

    def build(self, data):
        w = cp.Variable(data.features.shape[1], name="w")
        return cp.Problem(cp.Minimize(cp.norm(data.features @ w - data.y) + self.penalties @ w**2))


@dataclass(frozen=True)
class OwnSubclass(fm.Classification):
    note: str = "mine"


@dataclass(frozen=True)
class OwnBackend(Backend):
    size: float

    def answers(self, task):
        yield Answer(dual_coef=self.size * task.data.signs)


def own_kernel(A, B):
    return (1 + A @ B.T) ** 2


def _papers(C, slack):
    return [fm.get(label, C=C, epsilon=0.75, slack=slack) for label in fm.LABELS]


#: By the end of the file's name.
SWEEPS = {
    "linear-slack": {"formulations": _papers(0.5, "linear"), "data": DATA},
    "squared-slack": {"formulations": _papers(0.5, "squared"), "data": DATA},
    "hard-margin": {"formulations": _papers(math.inf, "linear"), "data": DATA},
    "slack-power": {
        "formulations": [fm.Classification(2, 1.5), fm.Regression(2, 0.25, 3)],
        "data": DATA,
        "tols": 1e-6,
    },
    "nu": {"formulations": [fm.get(label, C=2, nu=0.4) for label in fm.NU_LABELS], "data": DATA},
    "own-formulations": {
        "formulations": [OwnDataclass(2), OwnPlainClass([1, 2]), OwnSubclass(2)],
        "data": DATA,
        "tols": 1e-6,
    },
    "kernels": {
        "formulations": fm.Classification(),
        "data": {
            "sparse": svmqp.Dataset(sparse.csr_array(X), SIGNS),
            "weighted": svmqp.Dataset(X, SIGNS, sample_weight=[1, 2, 0, 1, 0.5, 1]),
            "named classes": svmqp.Dataset(X, ["no"] * 3 + ["yes"] * 3),
            "polynomial": svmqp.Dataset(X, SIGNS, svmqp.Polynomial(2, 0.5, 1)),
            "rbf": svmqp.Dataset(X, SIGNS, svmqp.RBF()),
            "precomputed": svmqp.Dataset(X @ X.T, SIGNS, svmqp.Precomputed()),
            "function": svmqp.Dataset(X, SIGNS, own_kernel),
        },
    },
    "backends": {
        "formulations": fm.Classification(),
        "data": DATA,
        "backends": [
            *("native", "libsvm", "clarabel", "osqp", "scs", "highs"),
            CvxpyBackend("SCS", relative=("eps_rel",), absolute=("eps_abs",)),
            OwnBackend(0.01),
        ],
        "tols": 1e-4,
    },
    "settings": {
        "formulations": [fm.Classification(1), fm.Classification(2)],
        "data": DATA,
        "backends": "native",
        "tols": [1e-4, 1e-8],
        "time_limit": None,
        "options": {"max_iter": 1000},
        "warm_start": True,
    },
}
