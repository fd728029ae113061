"""The test cases, the tolerances, and references that share no code with the package."""

import json
import math
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import svmqp
from svmqp import formulations as fm

ROOT = Path(__file__).resolve().parents[1]

#: How near to the right answer each backend must come when it reports "optimal".
TOLERANCE = {"native": 1e-12, "libsvm": 1e-6} | dict.fromkeys(
    ("osqp", "ecos", "clarabel", "scs", "highs", "piqp"), 1e-6
)


def backend_params(*names):
    return [
        pytest.param(
            name,
            marks=pytest.mark.skipif(
                name not in svmqp.backends.installed(), reason=f"{name} is not installed"
            ),
        )
        for name in names or svmqp.backends.NAMES
    ]


def _cases(name):
    return json.loads((ROOT / "tests" / "cases" / name).read_text())


EXACT = {c["name"]: c for c in _cases("exact.json") if c["params"]["problem"] in {"C", "R"}}
NU_EXACT = {c["name"]: c for c in _cases("exact.json") if c["name"] not in EXACT}
NU_TRAPS = {c["id"]: c for c in _cases("traps.json") if c["task"] == "nu-classification"}
TRAPS = {c["id"]: c for c in _cases("traps.json") if c["task"] in {"classification", "regression"}}


def floats(values):
    return np.vectorize(lambda text: float(Fraction(text)))(values)


def exact_problem(name):
    case = EXACT[name]
    params, kernel = case["params"], case["params"]["kernel"]
    if kernel["name"] == "poly":
        kernel = svmqp.Polynomial(*floats([kernel["degree"], kernel["gamma"], kernel["coef0"]]))
    else:
        kernel = svmqp.Linear()
    data = svmqp.Dataset(floats(case["X"]), floats(case["y"]), kernel, floats(params["weights"]))
    formulation = fm.get(
        params["problem"],
        C=math.inf if params["slack"] == "hard" else float(Fraction(params["C"])),
        epsilon=float(Fraction(params["eps"] or 0)),
        slack="squared" if params["slack"] == "squared" else "linear",
    )
    return formulation, data


def trap_problem(name):
    case = TRAPS[name]
    params = case["params"]
    kernel = {
        "linear": svmqp.Linear,
        "rbf": lambda: svmqp.RBF(params["gamma"]),
        "poly": lambda: svmqp.Polynomial(params["degree"], params["gamma"], params["coef0"]),
        "precomputed": svmqp.Precomputed,
    }[params["kernel"]]()
    y = np.reshape(case["y"], params.get("y_shape", -1))
    data = svmqp.Dataset(case["X"], y, kernel, params.get("sample_weight"))
    label = "C" if case["task"] == "classification" else "R"
    return fm.get(label, C=float(params["C"]), epsilon=params.get("epsilon")), data


def line(x, signs, **settings):
    return svmqp.Dataset(x, [1 if sign == "+" else -1 for sign in signs], **settings)


def blobs(rows=30, width=3, apart=1.5, seed=0, **settings):
    y = np.where(np.arange(rows) % 2, 1.0, -1.0)
    X = np.random.default_rng(seed).normal(size=(rows, width))
    X[:, 0] += apart * y / 2
    return svmqp.Dataset(X, y, **settings)


def rational_bounds(solution):
    """Bounds on the optimum of a soft (C) or (R) with the linear kernel, in exact arithmetic."""
    rational = np.vectorize(Fraction, otypes=[object])
    data, formulation = solution.data, solution.formulation
    X, y = rational(data.X), rational(data.y)
    cost, p = Fraction(formulation.C) * rational(data.sample_weight), formulation.power
    w, u = rational(solution.w), rational(solution.dual_coef)
    if formulation.label in {"C", "CD"}:
        assert (y * u >= 0).all()
        edge = y
    else:
        edge = y - np.sign(solution.dual_coef).astype(int) * Fraction(formulation.epsilon)

    def primal(b):
        f = X @ w + b
        miss = 1 - y * f if edge is y else abs(y - f) - Fraction(formulation.epsilon)
        return w @ w / 2 + cost @ np.maximum(miss, 0) ** p

    # b is rounded about an origin that may be far away, so take the best b near it.
    b, g = Fraction(solution.b), X @ w
    kinks = [k for k in edge - g if abs(k - b) <= 1e-9 * abs(b)]
    upper = min(map(primal, [b, *kinks]))

    u = np.clip(u, -cost, cost) if p == 1 else u
    plus, minus = u[u > 0].sum(), -u[u < 0].sum()
    if plus != minus:
        heavier = u > 0 if plus > minus else u < 0
        u[heavier] *= Fraction(min(plus, minus)) / max(plus, minus)
    v = X.T @ u
    H = sum(ui * ui / (4 * c) for ui, c in zip(u, cost, strict=True) if ui) if p == 2 else 0
    return float(u @ edge - v @ v / 2 - H), float(upper)
