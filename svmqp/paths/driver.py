"""Run the homotopy to the path's end within its limits, and restart it where it breaks down.

It breaks down if rounding makes some f drift from where its state says it is, or if tied rows
cycle. A "recovery" then solves the problem afresh, a little further on, and continues from there.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator

import numpy as np

from svmqp.checks.witness import witness
from svmqp.core.dataset import Dataset
from svmqp.core.formulation import Formulation
from svmqp.core.solution import Solution, model_of
from svmqp.core.terms import Terms
from svmqp.paths.held_out import HeldOut
from svmqp.paths.homotopy import BreakdownError, Homotopy, PathPiece, UnboundedStepError
from svmqp.paths.limits import PathLimitError, PathLimits
from svmqp.paths.parametric_problem import FREE, ParametricProblem, terms_of
from svmqp.paths.record import PathRecord, StateChange
from svmqp.paths.start import exact_optimum
from svmqp.paths.tracked_rows import TrackedRows

#: A recovery skips one of these shares of s, and the next one if it soon breaks down again.
_SKIPS = 1e-8, 1e-6, 1e-4, 1e-3, 1e-2
#: Events this close, relative to s, share a breakpoint.
_SAME_BREAKPOINT = 1e-11


class PathDriver:
    """Fills in a `record` of the path of `problem`.

    `formulation_at(s)` is for fresh solves. It must be the problem at s, but for the scale of f.
    """

    def __init__(
        self,
        problem: ParametricProblem,
        formulation_at: Callable[[float], Formulation],
        data: Dataset,
        limits: PathLimits,
        held_out: HeldOut | None,
    ) -> None:
        self._problem, self._formulation_at = problem, formulation_at
        self._data, self._limits = data, limits
        self._rows = TrackedRows(data, held_out)
        self.record = PathRecord()

    @contextlib.contextmanager
    def recording_failure(self) -> Iterator[None]:
        """Whatever stops the path becomes the record's status."""
        try:
            yield
        except PathLimitError as error:
            self.record.status, self.record.reason = "limit", str(error)
        except (BreakdownError, np.linalg.LinAlgError) as error:
            self.record.status, self.record.reason = "failed", str(error)

    def start_from(self, solution: Solution, terms: Terms) -> Homotopy:
        """The exact optimum of `terms`, from a solver's answer to the same problem."""
        self._limits.check_time()
        if solution.dual_coef is None:
            raise BreakdownError("a fresh solve found no point")
        scale = terms_of(solution.formulation, self._data).unit
        u, f = terms.split(solution.dual_coef / scale), model_of(solution).fitted / scale
        return exact_optimum(terms, self._rows, u, f, self._limits)

    def run(
        self, homotopy: Homotopy, s: float, on_piece: Callable[[PathPiece], None] | None = None
    ) -> None:
        """Follow the problem from s to its end, or to where no f meets its constraints."""
        record = self.record
        record.start, record.end, record.states = s, s, homotopy.states.copy()
        skip, restarted_at = 0, -math.inf
        while True:
            homotopy.follow(self._problem, record.end)
            homotopy.on_piece = on_piece
            try:
                while homotopy.step():
                    self._limits.count_step()
                return
            except BreakdownError as error:
                breakdown = error
            finally:
                self._save_log(homotopy)

            if isinstance(breakdown, UnboundedStepError) and math.isfinite(self._problem.end):
                terms = self._problem.terms_at(self._problem.end)
                if witness(terms, self._data.space, breakdown.ray) is not None:
                    record.ray = breakdown.ray
                    return
            soon = record.end - restarted_at <= 10 * _SKIPS[skip] * abs(record.end)
            homotopy, skip = self._recover(skip + 1 if soon else 0, breakdown)
            restarted_at = record.end

    def _save_log(self, homotopy: Homotopy) -> None:
        """Copy it to the record, with one s for the events that only rounding keeps apart."""
        record, shared = self.record, self.record.end
        for change in homotopy.changes:
            s = change.s
            if s - shared > _SAME_BREAKPOINT * abs(s):
                at_end = homotopy.s - s <= _SAME_BREAKPOINT * abs(s)
                shared = homotopy.s if at_end else s
            record.changes.append(change if s == shared else change._replace(s=shared))
        record.norms += homotopy.norms
        record.end = homotopy.s

    def _recover(self, first_skip: int, breakdown: Exception) -> tuple[Homotopy, int]:
        """The optimum a little further on, from the first fresh solve that gives one."""
        record = self.record
        scale = abs(record.end) or 1 / (self._rows.largest * self._data.sample_weight.sum())
        for skip in range(first_skip, len(_SKIPS)):
            s = min(record.end + _SKIPS[skip] * scale, self._problem.end)
            record.recoveries += 1
            solution = self._limits.solve(self._formulation_at(s), self._data)
            try:
                homotopy = self.start_from(solution, self._problem.terms_at(s))
            except (BreakdownError, np.linalg.LinAlgError):
                continue
            self._save_jump(s, homotopy)
            return homotopy, skip
        raise BreakdownError(f"{breakdown}, and fresh solves did not help")

    def _save_jump(self, s: float, homotopy: Homotopy) -> None:
        """Record the states at s. A row leaves one edge before it reaches the other."""
        old, new = self.record.states_at(s), homotopy.states
        pushing = (new == FREE) | (homotopy.u != 0)
        changed = np.flatnonzero(old != new).tolist()
        for term in sorted(changed, key=lambda term: pushing[term]):
            change = StateChange(s, term, int(old[term]), int(new[term]), "recovery")
            self.record.changes.append(change)
        self.record.end = s
