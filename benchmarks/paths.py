"""The whole path in ε, against single CVXPY solves of (R)."""

from __future__ import annotations

import statistics
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path

import cvxpy as cp
import numpy as np
import report
import sets
from measure import Measurement, measure

import svmqp
from svmqp.linalg.arrays import dense
from svmqp.paths import epsilon_path

#: Each set's file, rows and features.
SETS = {"heart_scale": ("heart_scale", 270, 13), "sonar": ("sonar.csv", 208, 60)}
SOLVERS = "PIQP", "CLARABEL", "ECOS", "OSQP"
C = 1.0


def paths(folder: Path) -> None:
    """Ours runs from arrays to a checked path. A peer's time is its mean over three ε below a."""
    costs = {}
    report.heading(f"The whole path in ε against one solve of (R), C = {C:g}")
    for name, X, y in (_public(name, folder) for name in SETS):
        for label, kernel in (("linear", svmqp.Linear()), ("RBF", svmqp.RBF())):
            title = f"{name}, {label}"
            ours = measure(partial(_ours, X, y, kernel))
            path = ours.result
            report.row(
                title, f"svmqp, {len(path.breakpoints)} breakpoints", ours, ours, path.at(0).gap
            )
            K = None if label == "linear" else path.data.kernel(X, X)
            ratios = [
                report.row(title, solver, _theirs(solver, X, K, y, path.a), ours)
                for solver in SOLVERS
                if solver in cp.installed_solvers()
            ]
            costs[title] = 1 / min(ratios)
    report.say()
    for title, cost in costs.items():
        report.say(f"{title}: the path costs {cost:.1f} solves by the fastest CVXPY solver.")


def by_hand(
    solver: str, X: np.ndarray, K: np.ndarray | None, y: np.ndarray, epsilon: float
) -> None:
    """The primal for the linear kernel, and the dual on a given K for RBF."""
    cost, (plain, star) = C * (1 - epsilon), (cp.Variable(len(y), nonneg=True) for _ in range(2))
    if K is None:
        w, b = cp.Variable(X.shape[1]), cp.Variable()
        miss = y - X @ w - b
        objective = cp.Minimize(cp.sum_squares(w) / 2 + cost * cp.sum(plain + star))
        rules = [miss <= epsilon + plain, -miss <= epsilon + star]
    else:
        u = plain - star
        gain = y @ u - epsilon * cp.sum(plain + star)
        objective = cp.Maximize(gain - cp.quad_form(u, K, assume_PSD=True) / 2)
        rules = [plain <= cost, star <= cost, cp.sum(u) == 0]
    cp.Problem(objective, rules).solve(solver)


def _ours(X: np.ndarray, y: np.ndarray, kernel: svmqp.Linear | svmqp.RBF) -> object:
    return epsilon_path(svmqp.Dataset(X, y, kernel), C)


def _theirs(
    solver: str, X: np.ndarray, K: np.ndarray | None, y: np.ndarray, a: float
) -> Measurement:
    runs = [measure(partial(by_hand, solver, X, K, y, share * a)) for share in (0.1, 0.5, 0.9)]
    return replace(runs[0], seconds=statistics.mean(run.seconds for run in runs))


def _public(name: str, folder: Path) -> tuple[str, np.ndarray, np.ndarray]:
    file, rows, width = SETS[name]
    if not (folder / file).is_file():
        return f"like {name}", *sets.generated(rows, width)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", svmqp.Notice)
        data = svmqp.load(folder / file)
    return name, dense(data.X), data.y
