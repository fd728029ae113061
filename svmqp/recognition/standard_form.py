"""A CVXPY problem in standard form, and the way back to its own variables and constraints.

Importing this module imports CVXPY, which is slow.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from svmqp.core.conic import ConicPoint, ConicProblem
from svmqp.core.errors import InputError
from svmqp.core.program import Program
from svmqp.linalg.arrays import Floats, Indices
from svmqp.recognition.cvxpy_interface import (
    StandardFormInterface,
    read_point,
    read_problem,
    unprojected,
)
from svmqp.recognition.reuse import prepared
from svmqp.recognition.squared_norms import without_squared_norms


class UnknownCone(InputError):
    """The problem needs a cone that `ConicProblem` cannot hold."""


def _require_standard_form(problem: cp.Problem, label: str) -> None:
    """Raise `InputError` if `problem` cannot have a standard form, whichever the solver."""
    if not problem.variables():
        raise InputError(f"{label} has no variables; write it in terms of a cvxpy.Variable.")
    if problem.is_mixed_integer():
        raise InputError(f"{label} has integer variables; svmqp checks only convex problems.")
    for parameter in problem.parameters():
        if parameter.value is None:
            raise InputError(f"{label}'s parameter {parameter.name()} has no value; give it one.")
    for leaf in (*problem.constants(), *problem.parameters()):
        if np.isnan(leaf.value.data if sparse.issparse(leaf.value) else leaf.value).any():
            raise InputError(
                f"{label} has NaN in a constant of shape {leaf.shape}; give it only numbers."
            )


class Compilation:
    """What CVXPY makes of a problem for one solver.

    Parameters
    ----------
    solver : str or a solver's interface
    label : str
        The problem's name in messages.
    reusable : bool
        Whether CVXPY keeps its work, for the same problem with other values of its parameters.
        For one solve, it is cheaper to treat them as constants.

    Raises
    ------
    InputError
        If the problem is not convex.
    cvxpy.SolverError
        If the solver does not take the problem's cones.
    """

    def __init__(
        self, problem: cp.Problem, solver: Any, label: str, *, reusable: bool = False
    ) -> None:
        _require_standard_form(problem, label)
        self.problem = problem
        try:
            with np.errstate(all="ignore"):  # CVXPY multiplies 0 by ∞ as it infers bounds
                self.data, self.chain, self.inverse = problem.get_problem_data(
                    solver, ignore_dpp=not reusable, solver_opts={}
                )
        except cp.DCPError as error:
            raise InputError(f"{label} is not convex as written. {error}") from None

    @cached_property
    def conic(self) -> ConicProblem:
        """The problem as the solver sees it."""
        conic = self.data.get("problem") or read_problem(
            self.chain.solver, self.data, self.inverse[-1]
        )
        return replace(conic, maximised=isinstance(self.problem.objective, cp.Maximize))

    def solve(self, options: Mapping[str, Any]) -> Any:
        """Run the solver from a cold start, and return its raw result."""
        options = dict(options)
        verbose = bool(options.pop("verbose", False))
        with np.errstate(all="ignore"):
            return self.chain.solve_via_data(
                self.problem, self.data, warm_start=False, verbose=verbose, solver_opts=options
            )

    def invert(self, result: Any) -> Any:
        """A raw result in CVXPY's words: its `status`, and statistics in `attr`."""
        with np.errstate(all="ignore"):
            return self.chain.invert(result, self.inverse)

    def point(self, result: Any) -> ConicPoint:
        """The point in a solver's raw result."""
        return ConicPoint(self.conic, *read_point(self.chain.solver, result, self.inverse[-1]))

    def unpack(self, result: Any) -> None:
        """From a solver's raw result, set each variable's `value` and constraint's `dual_value`."""
        # Problem.unpack_results does the same, but warns if the solver doubts its own answer.
        with np.errstate(all="ignore"):
            self.problem.unpack(self.invert(result))


class StandardForm(Compilation):
    """The standard form of a problem, as `conic`, and the way back, with no solver involved.

    A quadratic objective stays quadratic, and the variables' bounds become rows.
    """

    def __init__(
        self,
        problem: cp.Problem,
        label: str = "the problem",
        *,
        interface: StandardFormInterface | None = None,
        reusable: bool = False,
    ) -> None:
        try:
            super().__init__(
                problem, interface or StandardFormInterface(), label, reusable=reusable
            )
        except cp.SolverError:
            raise UnknownCone(
                f"{label} needs a cone that svmqp cannot check; "
                "write it with linear, second-order and exponential cones."
            ) from None

    def restore(self, x: Floats, y: Floats) -> None:
        """From a point of `conic`, set each variable's `value` and constraint's `dual_value`."""
        self.unpack({"status": cp.OPTIMAL, "x": x, "y": y, "value": self.conic.value(x)})

    @property
    def sizes(self) -> list[int]:
        """The number of rows in each constraint of `conic`."""
        return list(self.data["sizes"])

    def columns_of(self, variables: Mapping[str, cp.Variable]) -> dict[str, Indices]:
        """The columns of `conic` that hold each variable."""
        values = self._indices.primal_vars
        return {
            name: np.ravel(values.get(variable.id, ()), order="F").astype(np.intp)
            for name, variable in variables.items()
        }

    def names_of_blocks(self, constraints: Mapping[str, cp.Constraint]) -> dict[int, str]:
        """Each constraint's name, by its place in `sizes`."""
        values = self._indices.dual_vars or {}
        places = {name: np.ravel(values.get(rule.id, ())) for name, rule in constraints.items()}
        return {int(abs(place[0])): name for name, place in places.items() if len(place)}

    @cached_property
    def _indices(self) -> Any:
        """CVXPY does not say where it put things, so send it the indices as if they were values."""
        x = np.arange(len(self.conic.q), dtype=np.float64)
        y = np.repeat(np.arange(len(self.sizes), dtype=np.float64), self.sizes)
        result = {"status": cp.OPTIMAL, "x": x, "y": y, "value": 0.0}
        return unprojected(self.chain, result, self.inverse)


def standard_form_of(
    program: Program, label: str, cache: dict[Any, Any] | None
) -> tuple[Program, StandardForm | None]:
    """The program that will receive the values, and its standard form if svmqp knows its cones."""

    def prepare(problem: cp.Problem) -> tuple[cp.Problem, StandardFormInterface]:
        return without_squared_norms(problem), StandardFormInterface()

    ready = prepared(program, prepare, "terms", cache)
    try:
        reusable = ready.parameters is not None
        standard = StandardForm(ready.problem, label, interface=ready.interface, reusable=reusable)
    except UnknownCone:
        return program, None
    return ready.program, standard
