"""Walk a whole path within its budget, and recover by a fresh solve where the walk is lost."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator

import numpy as np

from svmqp.checks.old.witness import witness
from svmqp.core.band import Band
from svmqp.core.dataset import Dataset
from svmqp.core.formulation import Formulation
from svmqp.core.solution import Solution, model_of
from svmqp.paths.budget import Budget, LimitError
from svmqp.paths.held_out import HeldOut
from svmqp.paths.line import Line, Watcher, band_of, limits, ridge
from svmqp.paths.points import Points
from svmqp.paths.record import Record
from svmqp.paths.start import settled
from svmqp.paths.walker import LostError, RayError, Walker

#: A recovery skips one of these shares of s, and the next one if the walk is soon lost again.
_SKIPS = 1e-8, 1e-6, 1e-4, 1e-3, 1e-2
#: Events this close, relative to s, share a breakpoint.
_SAME = 1e-11


class Tracer:
    """`problem` gives the formulation at each s. Its band, in its own unit, is the line's."""

    def __init__(
        self,
        data: Dataset,
        problem: Callable[[float], Formulation],
        budget: Budget,
        held: HeldOut | None,
    ) -> None:
        self._data, self._problem, self._budget = data, problem, budget
        self._points, self.record = Points(data, held), Record()

    @contextlib.contextmanager
    def guarded(self) -> Iterator[None]:
        """Whatever stops the walk becomes the record's status."""
        try:
            yield
        except LimitError as error:
            self.record.status, self.record.reason = "limit", str(error)
        except (LostError, np.linalg.LinAlgError) as error:
            self.record.status = "failed"
            self.record.reason = f"{error}; scale the features (--scale standard) or lower C"

    def settle(self, solution: Solution) -> Walker:
        """A walker at a solver's answer, made exact."""
        self._budget.check_clock()
        if solution.dual_coef is None:
            raise LostError("a fresh solve found no point")
        band = band_of(solution.formulation, self._data)
        u, f = solution.dual_coef / band.unit, model_of(solution).fitted / band.unit
        return settled(self._points, limits(band) / band.unit, ridge(band), u, f, self._budget.tick)

    def walk(self, walker: Walker, line: Line, s: float, watcher: Watcher | None = None) -> None:
        """Follow the line from s to its end, or to where no f meets it."""
        record, level, resumed = self.record, 0, -math.inf
        record.start, record.end, record.states = s, s, walker.states.copy()
        while True:
            walker.follow(line, s)
            walker.watcher = watcher
            try:
                self._run(walker)
                return
            except LostError as error:
                if isinstance(error, RayError) and witness(
                    self._band(line.end), self._data.space, error.ray
                ) is not None:  # fmt: skip
                    record.ray = error.ray
                    return
                soon = record.end - resumed <= 10 * _SKIPS[level] * abs(record.end)
                level = level + 1 if soon else 0
                walker, level = self._recovered(line, level, error)
                s = resumed = record.end

    def _run(self, walker: Walker) -> None:
        record = self.record
        try:
            while walker.step():
                self._budget.tick()
        finally:
            last = record.end
            for s, row, before, after, cause in walker.moves:
                if s - last > _SAME * abs(s):
                    last = s if walker.s - s > _SAME * abs(s) else walker.s
                record.moves.append((last, row, before, after, cause))
            record.norms += walker.norms
            record.end = walker.s

    def _recovered(self, line: Line, first: int, error: Exception) -> tuple[Walker, int]:
        """A walker a little further on, from the first fresh solve that gives one."""
        record = self.record
        scale = abs(record.end) or 1 / (self._points.largest * self._data.sample_weight.sum())
        for level in range(first, len(_SKIPS)):
            s = min(record.end + _SKIPS[level] * scale, line.end)
            record.recoveries += 1
            try:
                walker = self.settle(self._budget.solve(self._problem(s), self._data))
            except (LostError, np.linalg.LinAlgError):
                continue
            old, new = record.states_at(s), walker.states
            changed = np.flatnonzero(old != new).tolist()
            record.moves += [(s, row, int(old[row]), int(new[row]), "recovery") for row in changed]
            record.end = s
            return walker, level
        raise LostError(f"{error}, and fresh solves did not help")

    def _band(self, s: float) -> Band:
        return band_of(self._problem(s), self._data)
