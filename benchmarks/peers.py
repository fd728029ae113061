"""One problem, and each contender's way of solving it. Peers run at their default tolerances."""

from __future__ import annotations

import importlib.util
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import cvxpy as cp
import numpy as np
from measure import Given
from scipy import sparse
from sklearn import svm
from sklearn.metrics.pairwise import rbf_kernel

import svmqp
from svmqp import formulations as fm
from svmqp.backends import Answer

TOL = 1e-10
#: The seconds after which a CVXPY solver that has a clock is stopped.
PATIENCE = 30.0


@dataclass(frozen=True)
class Job:
    name: str
    X: Any
    y: Any
    C: float = 1.0
    gamma: float | None = None
    epsilon: float | None = None

    @property
    def formulation(self) -> svmqp.Formulation:
        return fm.get("C" if self.epsilon is None else "R", C=self.C, epsilon=self.epsilon)

    def data(self) -> svmqp.Dataset:
        return svmqp.Dataset(self.X, self.y, svmqp.RBF(self.gamma) if self.gamma else None)

    def gap(self, answer: Answer, ours: svmqp.Solution) -> float:
        """LinearSVC has no multipliers, so its w is held against ours."""
        if answer.dual_coef is None and answer.w is not None:
            answer = Answer(dual_coef=ours.dual_coef, w=answer.w)
        return svmqp.solve(self.formulation, ours.data, backend=Given(answer)).gap


def ours(job: Job, form: svmqp.Formulation | None = None, **settings: Any) -> svmqp.Solution:
    """The whole public call, from arrays to a checked solution."""
    return svmqp.solve(form or job.formulation, job.data(), tol=TOL, **settings)


def estimator(job: Job, module: Any = svm) -> Any:
    kernel = {"kernel": "rbf", "gamma": job.gamma} if job.gamma else {"kernel": "linear"}
    if job.epsilon is None:
        return module.SVC(C=job.C, cache_size=2000, **kernel).fit(job.X, job.y)
    return module.SVR(C=job.C, epsilon=job.epsilon, cache_size=2000, **kernel).fit(job.X, job.y)


def libsvm(job: Job, module: Any = svm) -> Answer:
    fitted, u = estimator(job, module), np.zeros(len(job.y))
    coefficients = fitted.dual_coef_
    u[fitted.support_] = np.ravel(
        coefficients.toarray() if sparse.issparse(coefficients) else coefficients
    )
    return Answer(dual_coef=u)


def intelex(job: Job) -> Answer:
    return libsvm(job, importlib.import_module("sklearnex.svm"))


def linear_svc(job: Job) -> Answer:
    return Answer(w=svm.LinearSVC(C=job.C, loss="hinge", random_state=0).fit(job.X, job.y).coef_)


def by_hand(solver: str, job: Job) -> Answer:
    """The primal for the linear kernel and the dual for RBF, as people write them."""
    X, y = job.X, job.y
    options: dict[str, Any] = {"time_limit": PATIENCE} if solver == "CLARABEL" else {}
    if job.gamma:
        alpha, Q = cp.Variable(len(y)), rbf_kernel(X, gamma=job.gamma) * np.outer(y, y)
        objective = cp.Maximize(cp.sum(alpha) - cp.quad_form(alpha, Q, assume_PSD=True) / 2)
        cp.Problem(objective, [alpha >= 0, alpha <= job.C, y @ alpha == 0]).solve(solver, **options)
        return Answer(dual_coef=y * alpha.value)
    w, b, xi = cp.Variable(X.shape[1]), cp.Variable(), cp.Variable(len(y), nonneg=True)
    margin = cp.multiply(y, X @ w + b) >= 1 - xi
    problem = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + job.C * cp.sum(xi)), [margin])
    problem.solve(solver, **options)
    return Answer(dual_coef=y * margin.dual_value, w=w.value)


def our_sweep(job: Job, epsilons: list[float]) -> Any:
    """In this process, as the peers are: an isolated sweep first starts an interpreter."""
    classifier = fm.Classification(job.C)
    problems = [classifier, *map(classifier.as_regression, epsilons)]
    return svmqp.sweep(problems, job.data(), tols=TOL, warm_start=True, isolate=False)


def svr_loop(job: Job, epsilons: list[float]) -> None:
    estimator(job)
    for value in epsilons:
        estimator(replace(job, C=job.C * (1 - value), epsilon=value))


def cvxpy_loop(solver: str, job: Job, epsilons: list[float]) -> None:
    """The classifier, then one parametrised regression solved at each ε."""
    by_hand(solver, job)
    C, epsilon = cp.Parameter(nonneg=True), cp.Parameter(nonneg=True)
    w, b = cp.Variable(job.X.shape[1]), cp.Variable()
    xi, xi_star = (cp.Variable(len(job.y), nonneg=True) for _ in range(2))
    miss = job.y - job.X @ w - b
    problem = cp.Problem(
        cp.Minimize(cp.sum_squares(w) / 2 + C * cp.sum(xi + xi_star)),
        [miss <= epsilon + xi, -miss <= epsilon + xi_star],
    )
    for value in epsilons:
        C.value, epsilon.value = job.C * (1 - value), value
        problem.solve(solver)


def available(*names: str) -> dict[str, Callable[[Job], Answer]]:
    """Those of the named peers that are installed."""
    peers: dict[str, Callable[[Job], Answer]] = {"LIBSVM": libsvm, "LinearSVC": linear_svc}
    peers |= {solver: partial(by_hand, solver) for solver in cp.installed_solvers()}
    if importlib.util.find_spec("sklearnex"):
        peers["intelex"] = intelex
    return {name: peers[name] for name in names if name in peers}
