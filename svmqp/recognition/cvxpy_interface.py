"""Everything that svmqp assumes about CVXPY beyond its documentation.

CVXPY documents `Problem.get_problem_data`, and that an instance of a solver's interface can be
passed as ``solver=``. It does not document the layout of the data, or of the "inverse data" that an
interface keeps for the way back. tests/recognition/test_cvxpy_interface.py pins each assumption.

Importing this module imports CVXPY, which is slow.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.reductions.cvx_attr2constr import CvxAttr2Constr
from cvxpy.reductions.solution import Solution
from cvxpy.reductions.solvers.conic_solvers.conic_solver import ConicSolver
from cvxpy.reductions.solvers.defines import SOLVER_MAP_CONIC, SOLVER_MAP_QP
from scipy import sparse

from svmqp.core.conic import ConeKind, ConicProblem
from svmqp.core.errors import InputError
from svmqp.linalg.arrays import Floats


class StandardFormInterface(ConicSolver):  # type: ignore[misc]
    """A solver's interface that receives the standard form, and solves nothing.

    To make a solver of it, override `name` and `solve_via_data`. The latter finds a `ConicProblem`
    in ``data["problem"]``, and the number of rows in each of its constraints in ``data["sizes"]``.
    It returns a dict with a CVXPY ``"status"``. If it has a point, it adds ``"x"``, ``"y"`` and the
    objective's ``"value"``. It may add statistics as ``"attr"``.
    """

    SUPPORTED_CONSTRAINTS: tuple[Any, ...] = (cp.Zero, cp.NonNeg, cp.SOC, cp.ExpCone)
    EXP_CONE_ORDER = (0, 1, 2)

    def name(self) -> str:
        return "SVMQP_STANDARD_FORM"

    def import_solver(self) -> None:
        """There is nothing to import."""

    def cite(self, data: Any) -> str:
        return ""

    def supports_quad_obj(self) -> bool:
        return True

    def apply(self, problem: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        data, inverse = super().apply(problem)
        data["problem"] = conic = read_problem(self, data, inverse)
        bounds = conic.b[conic.b != np.inf]
        if not all(
            np.isfinite(each).all() for each in (conic.P.data, conic.q, conic.A.data, bounds)
        ):
            raise InputError(
                "the problem has a coefficient that is NaN or infinite; give it finite numbers. "
                "Only the bound of an inequality may be infinite."
            )
        data["sizes"] = [constraint.size for constraint in _constraints(inverse)]
        return data, inverse

    def solve_via_data(self, *arguments: Any, **keywords: Any) -> dict[str, Any]:
        raise cp.SolverError(f"{self.name()} only reads a problem.")

    def invert(self, result: Mapping[str, Any], inverse: Any) -> Solution:
        status, attr = result["status"], result.get("attr", {})
        if "x" not in result:
            value = {cp.INFEASIBLE: np.inf, cp.UNBOUNDED: -np.inf}.get(status)
            return Solution(status, value, {}, {}, attr)
        multipliers, start = {}, 0
        for constraint in _constraints(inverse):
            block = result["y"][start : start + constraint.size]
            multipliers[constraint.id] = block[0] if constraint.size == 1 else block
            start += constraint.size
        variables = {inverse[self.VAR_ID]: result["x"]}
        return Solution(status, result["value"], variables, multipliers, attr)


def read_problem(interface: Any, data: Mapping[str, Any], inverse: Any) -> ConicProblem:
    """The problem in the `data` and `inverse` that CVXPY made for `interface`."""
    if "F" in data:  # a QP solver, such as OSQP
        q, blocks = data["q"], [(data["A"], data["b"]), (data["F"], data["G"])]
    elif "G" in data:  # a conic solver that takes the equalities apart, such as ECOS
        q, blocks = data["c"], [(data["A"], data["b"]), (data["G"], data["h"])]
    else:
        q, blocks = data["c"], [(data["A"], data["b"])]
    blocks = [(A, b) for A, b in blocks if A is not None]
    no_rows = sparse.csr_array((0, len(q)))
    A = sparse.vstack([no_rows, *(sparse.csr_array(A) for A, _ in blocks)], format="csr")
    b = np.concatenate([np.zeros(0), *(b for _, b in blocks)])

    dims = data["dims"]
    if dims.exp:  # solvers differ in the order of this cone's three rows
        order = np.arange(len(b))
        triples = order[len(b) - 3 * dims.exp :].reshape(-1, 3)
        triples[:] = triples[:, list(interface.EXP_CONE_ORDER)]
        A, b = A[order], b[order]
    P = sparse.csr_array(data.get("P", (len(q), len(q))))
    return ConicProblem(P, q, float(np.sum(inverse["offset"])), A, b, _cones(dims))


def read_point(interface: Any, result: Any, inverse: Any) -> tuple[Floats, Floats]:
    """The x and y of `read_problem`'s problem, from a solver's raw `result`."""
    solution = interface.invert(result, inverse)
    (x,) = solution.primal_vars.values()
    blocks = [np.ravel(solution.dual_vars[constraint.id]) for constraint in _constraints(inverse)]
    return np.ravel(x), np.concatenate([np.zeros(0), *blocks])


def unprojected(chain: Any, result: Mapping[str, Any], inverses: Any) -> Solution:
    """As ``chain.invert``, but a variable with bounds keeps its value even if that is outside."""
    solution: Any = result
    for reduction, inverse in reversed(list(zip(chain.reductions, inverses, strict=True))):
        values, solution = getattr(solution, "primal_vars", {}), reduction.invert(solution, inverse)
        if isinstance(reduction, CvxAttr2Constr) and inverse:
            stand_ins = inverse[0].items()
            solution.primal_vars |= {
                key: values[new.id] for key, new in stand_ins if new.id in values
            }
    return solution


def takes_squares(solver: str) -> bool:
    """Whether the named solver takes a quadratic objective as it is, and not as a cone."""
    conic = SOLVER_MAP_CONIC.get(solver)
    return solver in SOLVER_MAP_QP or (conic is not None and bool(conic.supports_quad_obj()))


def interface_for(solver: str, problem: cp.Problem) -> Any:
    """The named solver's interface, limited to what `ConicProblem` can hold.

    Bounds become rows, which have multipliers to check. This also keeps CVXPY from inferring wrong
    bounds for the likes of pos(X @ w), and so solving another problem. With no power cone on offer,
    CVXPY writes x**1.5 with second-order cones, as it would anyway, but gives no warning.
    """
    original = SOLVER_MAP_CONIC.get(solver)
    if solver in SOLVER_MAP_QP and (original is None or problem.is_qp()):
        original = SOLVER_MAP_QP[solver]
    if original is None:
        raise InputError(f"{solver.lower()} is not a solver for convex problems; use clarabel.")
    readable = StandardFormInterface.SUPPORTED_CONSTRAINTS

    class Limited(type(original)):  # type: ignore[misc]
        BOUNDED_VARIABLES = False
        SUPPORTED_CONSTRAINTS = tuple(c for c in original.SUPPORTED_CONSTRAINTS if c in readable)

        def name(self) -> str:
            return f"SVMQP_{solver}"  # CVXPY refuses an instance that has a built-in's name

    return Limited()


def _constraints(inverse: Any) -> list[Any]:
    """The standard form's constraints, in the order of its rows."""
    return [*inverse[ConicSolver.EQ_CONSTR], *inverse[ConicSolver.NEQ_CONSTR]]


def _cones(dims: Any) -> tuple[tuple[ConeKind, int], ...]:
    cones: list[tuple[ConeKind, int]] = [("zero", dims.zero), ("nonneg", dims.nonneg)]
    cones += [("soc", rows) for rows in dims.soc]
    cones += [("exp", 3) for _ in range(dims.exp)]
    return tuple(cones)
