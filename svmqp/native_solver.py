"""The native backend as a solver for any quadratic or linear program in CVXPY.

Importing this module imports CVXPY, which is slow.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import cvxpy as cp

from svmqp import backends
from svmqp.core import validation
from svmqp.core.dataset import Dataset
from svmqp.core.formulation import Formulation
from svmqp.core.program import Program
from svmqp.core.solution import Solution
from svmqp.core.terms import Terms
from svmqp.recognition.cvxpy_interface import StandardFormInterface
from svmqp.recognition.programs import StandardProgram
from svmqp.recognition.recognise import RecognisedTerms, recognise_standard_form
from svmqp.runner.solve import solve

#: Past this order, each step of the native backend would take seconds.
_MOST_DENSE = 5_000
_STATUSES = {
    "optimal": cp.OPTIMAL,
    "inaccurate": cp.OPTIMAL_INACCURATE,
    "limit": cp.USER_LIMIT,
    "infeasible": cp.INFEASIBLE,
    "unbounded": cp.UNBOUNDED,
}


class NativeSolver(StandardFormInterface):
    """Pass an instance to CVXPY: ``problem.solve(solver=svmqp.NativeSolver())``.

    It is made for problems that come down to a sum of losses on few variables. The status is
    "optimal" only if the recomputed duality gap is within `tol`. The solver's
    ``extra_stats`` hold that ``"gap"``, and the ``"reason"`` why the solve ended.

    Parameters
    ----------
    tol : float
        The relative duality gap to reach.
    time_limit : float, optional
        Seconds, after which the best point so far is returned.

    Notes
    -----
    Both can also be given to `Problem.solve`, as can the native backend's ``max_iter``. A problem
    that it cannot take raises `cvxpy.SolverError`, which names a solver that can.
    """

    SUPPORTED_CONSTRAINTS = (cp.Zero, cp.NonNeg)
    #: CVXPY's own refusal of integer variables would come before `can_solve`, and name no solver.
    MIP_CAPABLE = True

    def __init__(self, tol: float = 1e-8, time_limit: float | None = None) -> None:
        super().__init__()
        validation.time_limit(time_limit)
        self.tol, self.time_limit = validation.positive("tol", tol), time_limit

    def __repr__(self) -> str:
        return f"NativeSolver(tol={self.tol:g}, time_limit={self.time_limit})"

    def name(self) -> str:
        return "SVMQP"

    def can_solve(self, problem_form: Any) -> bool:
        if problem_form.is_mixed_integer():
            raise cp.SolverError("NativeSolver takes no integer variables; use HIGHS or SCIP.")
        if not super().can_solve(problem_form):
            raise cp.SolverError(
                "NativeSolver takes only quadratic and linear programs, and this problem needs "
                "another cone; use CLARABEL. If it has norm(x)**2, write sum_squares(x)."
            )
        return True

    def solve_via_data(
        self,
        data: dict[str, Any],
        warm_start: bool = False,
        verbose: bool = False,
        solver_opts: dict[str, Any] | None = None,
        solver_cache: Any = None,
    ) -> dict[str, Any]:
        terms = recognise_standard_form(data["problem"], data["sizes"])
        if terms is None or backends.dense_order(terms) > _MOST_DENSE:
            raise cp.SolverError(
                "NativeSolver needs a problem that comes down to few variables, and this one is a "
                "large sparse program; use CLARABEL."
            )
        options = dict(solver_opts or {})
        options.pop("use_quad_obj", None)  # which is for CVXPY
        tol, time_limit = options.pop("tol", self.tol), options.pop("time_limit", self.time_limit)
        unused = Dataset([0.0], [0.0])  # the terms have features of their own
        settings = {"tol": tol, "time_limit": time_limit, "options": options or None}
        return _result(solve(_StandardProblem(terms), unused, backend="native", **settings))


@dataclass(frozen=True)
class _StandardProblem(Formulation):
    """A standard form whose terms are known. Its variable is x, and its multiplier y."""

    recognised: RecognisedTerms

    def build(self, data: Dataset) -> Program:
        return StandardProgram(self.recognised.reduction.conic, factored=False).program

    def terms(self, data: Dataset) -> Terms:
        return self.recognised


def _result(solution: Solution) -> dict[str, Any]:
    """The solution as `StandardFormInterface.invert` takes it."""
    if not solution.variables and solution.witness is None:
        raise cp.SolverError(f"NativeSolver found no point: {solution.reason}; or use CLARABEL.")
    statistics = {
        cp.settings.SOLVE_TIME: sum(solution.timings.values()),
        cp.settings.NUM_ITERS: solution.iterations,
        cp.settings.EXTRA_STATS: {"gap": solution.gap, "reason": solution.reason},
    }
    point = {**solution.variables, **solution.multipliers}
    return {
        "status": _STATUSES[solution.status],
        "value": solution.objective,
        "attr": statistics,
        **point,
    }
