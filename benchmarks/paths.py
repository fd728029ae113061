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
    for name, X, y in (_load_or_generate(name, folder) for name in SETS):
        for label, kernel in (("linear", svmqp.Linear()), ("RBF", svmqp.RBF())):
            title = f"{name}, {label}"
            ours = measure(partial(_whole_path, X, y, kernel))
            path = ours.result
            report.row(
                title, f"svmqp, {len(path.breakpoints)} breakpoints", ours, ours, path.at(0).gap
            )
            K = None if label == "linear" else path.data.kernel(X, X)
            ratios = [
                report.row(title, solver, _mean_cvxpy_time(solver, X, K, y, path.a), ours)
                for solver in SOLVERS
                if solver in cp.installed_solvers()
            ]
            costs[title] = 1 / min(ratios)
    report.say()
    for title, cost in costs.items():
        report.say(f"{title}: the path costs {cost:.1f} solves by the fastest CVXPY solver.")


def solve_with_cvxpy(
    solver: str, X: np.ndarray, K: np.ndarray | None, y: np.ndarray, epsilon: float
) -> None:
    """The primal for the linear kernel, and the dual on a given K for RBF."""
    cost = C * (1 - epsilon)
    # The primal's two slacks, or the dual's two multipliers.
    plain, star = cp.Variable(len(y), nonneg=True), cp.Variable(len(y), nonneg=True)
    if K is None:
        w, b = cp.Variable(X.shape[1]), cp.Variable()
        miss = y - X @ w - b
        objective = cp.Minimize(cp.sum_squares(w) / 2 + cost * cp.sum(plain + star))
        constraints = [miss <= epsilon + plain, -miss <= epsilon + star]
    else:
        u = plain - star
        gain = y @ u - epsilon * cp.sum(plain + star)
        objective = cp.Maximize(gain - cp.quad_form(u, K, assume_PSD=True) / 2)
        constraints = [plain <= cost, star <= cost, cp.sum(u) == 0]
    cp.Problem(objective, constraints).solve(solver)


def _whole_path(X: np.ndarray, y: np.ndarray, kernel: svmqp.Linear | svmqp.RBF) -> object:
    return epsilon_path(svmqp.Dataset(X, y, kernel), C)


def _mean_cvxpy_time(
    solver: str, X: np.ndarray, K: np.ndarray | None, y: np.ndarray, a: float
) -> Measurement:
    runs = [
        measure(partial(solve_with_cvxpy, solver, X, K, y, share * a)) for share in (0.1, 0.5, 0.9)
    ]
    return replace(runs[0], seconds=statistics.mean(run.seconds for run in runs))


def _load_or_generate(name: str, folder: Path) -> tuple[str, np.ndarray, np.ndarray]:
    file, rows, width = SETS[name]
    if not (folder / file).is_file():
        return f"like {name}", *sets.generated(rows, width)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", svmqp.Notice)
        data = svmqp.load(folder / file)
    return name, dense(data.X), data.y
