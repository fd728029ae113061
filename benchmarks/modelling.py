"""Models written in CVXPY, on `NativeSolver` and on its peers, with building counted."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import cvxpy as cp
import numpy as np
import report
import sets
from measure import measure

import svmqp
from svmqp.recognition.cvxpy_interface import interface_for

MODELS = "hinge", "squared hinge", "quantile", "Huber", "elastic net", "fairness"
TAU, L1, UNFAIRNESS = 0.3, 10.0, 0.01
#: ReHLine has no free intercept, so it gets a constant feature of this size.
INTERCEPT_FEATURE = 10.0


def covariance(X: Any) -> Any:
    """That of each feature with a sensitive attribute, for which the first one's sign stands."""
    attribute = np.sign(X[:, 0])
    return (attribute - attribute.mean()) @ X / len(X)


def build(model: str, X: Any, y: Any) -> tuple[cp.Problem, cp.Variable, cp.Variable]:
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    f = X @ w + b
    objective, constraints = cp.sum_squares(w) / 2, []
    if model == "quantile":
        objective += cp.sum(cp.maximum(TAU * (y - f), (TAU - 1) * (y - f)))
    elif model == "Huber":
        objective += cp.sum(cp.huber(y - f, 1)) / 2
    elif model == "squared hinge":
        objective += cp.sum_squares(cp.pos(1 - cp.multiply(y, f)))
    else:
        objective += cp.sum(cp.pos(1 - cp.multiply(y, f)))
    if model == "elastic net":
        objective += L1 * cp.norm1(w)
    if model == "fairness":
        constraints.append(cp.abs(covariance(X) @ w) <= UNFAIRNESS)
    return cp.Problem(cp.Minimize(objective), constraints), w, b


def through_cvxpy(solver: Any, model: str, X: Any, y: Any) -> tuple[Any, Any]:
    problem, w, b = build(model, X, y)
    if solver == "PIQP":  # CVXPY would give it wrong bounds for pos(), and so another problem
        solver = interface_for(solver, problem)
    problem.solve(solver=solver)
    return w.value, b.value


def by_rehline(model: str, X: Any, y: Any) -> tuple[Any, Any]:
    """The same losses, as sums of ReLU(u·f + v) and of rectified Huber functions of s·f + t."""
    from rehline import ReHLine_solver

    one, none = np.ones(len(y)), np.empty((0, len(y)))
    arrays: dict[str, Any] = {"U": np.array([-y]), "V": np.array([one])}
    if model == "quantile":
        arrays = {"U": np.outer([-TAU, 1 - TAU], one), "V": np.outer([TAU, TAU - 1], y)}
    elif model == "Huber":
        S, T = np.array([-one, one]), np.array([y, -y])
        arrays = {"U": none, "V": none, "S": S, "T": T, "Tau": np.array([one, one])}
    elif model == "squared hinge":
        S, T = np.sqrt(2) * arrays["U"], np.sqrt(2) * arrays["V"]
        arrays = {"U": none, "V": none, "S": S, "T": T, "Tau": np.array([np.inf * one])}
    elif model == "elastic net":
        arrays["rho"] = np.append(np.full(X.shape[1], L1), 0)
    elif model == "fairness":
        row = np.append(covariance(X), 0)
        arrays |= {"A": np.array([row, -row]), "b": np.full(2, UNFAIRNESS)}
    design = np.column_stack([X, INTERCEPT_FEATURE * one])
    beta = ReHLine_solver(design, verbose=0, **arrays).beta
    return beta[:-1], INTERCEPT_FEATURE * beta[-1]


def value(model: str, X: Any, y: Any, point: tuple[Any, Any]) -> float:
    problem, w, b = build(model, X, y)
    w.value, b.value = point
    return float(problem.objective.value)


def modelling(folder: Path) -> None:
    report.heading("Models written in CVXPY, in CPU time. The gap is the distance from our value")
    peers: dict[str, Callable[..., Any]] = {
        name: partial(through_cvxpy, name)
        for name in ("CLARABEL", "PIQP")
        if name in cp.installed_solvers()
    }
    if find_spec("rehline"):
        peers["ReHLine"] = by_rehline
    ratios: dict[str, list[float]] = {name: [] for name in peers}
    for name, X, y in (sets.public(name, folder) for name in ("spambase", "magic04")):
        for model in MODELS:
            title, native = f"{name}, {model}", svmqp.NativeSolver()
            through_cvxpy(native, model, X, y)  # so that no timed run loads compiled code
            ours = measure(partial(through_cvxpy, native, model, X, y), time.process_time)
            report.row(title, "NativeSolver", ours, ours)
            best = value(model, X, y, ours.result)
            for peer, run in peers.items():
                theirs = measure(partial(run, model, X, y), time.process_time)
                distance = abs(value(model, X, y, theirs.result) / best - 1)
                ratios[peer].append(report.row(title, peer, theirs, ours, distance))
    for peer, found in ratios.items():
        report.mean(peer, found)
