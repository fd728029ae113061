"""What the two paths have in common: their events, their points and their display."""

from __future__ import annotations

import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from svmqp.core.backend import Answer, Task
from svmqp.core.dataset import Dataset, describe_data
from svmqp.core.formulation import Formulation
from svmqp.core.solution import Solution
from svmqp.display.plain import plain
from svmqp.display.summary import Displayed, Summary, figure
from svmqp.linalg.arrays import Floats, frozen
from svmqp.paths.budget import LimitError
from svmqp.paths.line import Cause, band_of
from svmqp.paths.record import Record
from svmqp.paths.tally import Validation
from svmqp.runner.solve import solve
from svmqp.runner.verify import verify

if TYPE_CHECKING:
    import pandas as pd

#: A display lists this many events from each end of a long path.
_SHOWN = 6


class Event(NamedTuple):
    """At `value` of ε or C, the input `row` (from 0) moves from one place to another.

    By its margin z, a row is "short" (z < 1), on the "near edge" (z = 1), "inside", on the
    "far edge" (z = t) or "beyond". The `cause` is an ordinary "step"; a "singular" step, in which
    only multipliers move; or a "recovery" by a fresh solve.
    """

    value: float
    row: int
    before: str
    after: str
    cause: Cause


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class SolutionPath(Displayed):
    """The optimum as one parameter moves. It is affine from each breakpoint to the next.

    Attributes
    ----------
    data : Dataset
        The training data, with its classes coded as ±1.
    diameter : float
        D, the diameter of the smallest ball that holds the points in feature space.
    validation : Validation or None
        The error on the held-out rows, if there were any.
    steps, seconds
        What the path cost.
    """

    data: Dataset
    diameter: float
    validation: Validation | None
    tol: float
    time_limit: float | None
    steps: int
    seconds: float
    _record: Record

    #: The parameter's name in frames and JSON, and its symbol.
    parameter: ClassVar[str]
    symbol: ClassVar[str]

    def __post_init__(self) -> None:
        record = self._record
        if record.status == "complete" and len(self.breakpoints):
            end = self._own(float(self.breakpoints[-1]))
            if end is not None and end.status == "optimal":
                record.reason = f"the gap at its end, {figure(end.gap)}, is within {self.tol:g}"
            else:
                record.status = "inaccurate"
                record.reason = (
                    f"the gap at its end is {figure(end.gap if end else math.inf)}, above "
                    f"{self.tol:g}; scale the features (--scale standard), lower C or raise tol"
                )

    @property
    def status(self) -> str:
        """One of "complete", "inaccurate" (its end fails the check), "limit" and "failed"."""
        return self._record.status

    @property
    def reason(self) -> str:
        """Why the path has its status, and the remedy if it is not complete."""
        return self._record.reason

    @property
    def recoveries(self) -> int:
        """How many fresh solves it took to get past drift or cycling."""
        return self._record.recoveries

    @cached_property
    def breakpoints(self) -> Floats:
        """Where the events happen, in the order travelled, and where the path ends."""
        record = self._record
        s = np.unique([record.start, *(move[0] for move in record.moves), record.end])
        return frozen(self._listed(self._value(s[np.isfinite(s)])))

    @cached_property
    def events(self) -> tuple[Event, ...]:
        """Every move of a row from one place to another, in order."""
        moves, signs, places = self._record.moves, self.data.signs.astype(int), self._places()
        values = self._value(np.array([move[0] for move in moves])).tolist()
        events = (
            Event(value, int(row), places[2 + signs[row] * old], places[2 + signs[row] * new], why)
            for value, (_, row, old, new, why) in zip(values, moves, strict=True)
        )
        return tuple(event for event in events if event.before != event.after)

    def at(self, value: float) -> Solution:
        """The checked solution at one value of the parameter.

        It is the path's own point, with the `backend` "path". Only if that fails its check, or the
        path stopped short of `value`, is it a fresh solve, and `backend` then says so.
        """
        own = self._own(value)
        if own is not None and own.status in {"optimal", "infeasible"}:
            return own
        fresh = solve(self._problem(value), self.data, tol=self.tol, time_limit=self.time_limit)
        why = "the path has no point here" if own is None else "the path's point failed its check"
        return replace(fresh, backend=f"{fresh.backend} ({why})")

    def radius_margin(self, values: Any = None) -> Floats:
        """D²‖w‖²/(1 − ε)², with ε = 0 for a classifier. NaN where the path has no point.

        Parameters
        ----------
        values : array of float, optional
            Values of the parameter; the breakpoints by default.
        """
        values = self.breakpoints if values is None else np.asarray(values, dtype=object)
        s = np.array([self._position(value) for value in values.ravel().tolist()])
        norms = np.where(
            self._reaches(values.ravel().astype(float)), self._record.squared_norms(s), np.nan
        )
        return np.asarray(self.diameter**2 * norms).reshape(values.shape)

    def to_frame(self) -> pd.DataFrame:
        """The events, one to a row."""
        import pandas as pd

        return pd.DataFrame(list(self.events), columns=[self.parameter, *Event._fields[1:]])

    def to_dict(self) -> dict[str, Any]:
        """The path as numbers, words and arrays."""
        names = "parameter status reason steps recoveries seconds diameter"
        keys = self.parameter, *Event._fields[1:]
        values = {
            "rows": self.data.X.shape[0],
            "features": self.data.X.shape[1],
            "classes": self.data.class_names,
            **{name: getattr(self, name) for name in names.split()},
            **self._particulars(),
            "breakpoints": self.breakpoints,
            "radius_margin": self.radius_margin(),
            "events": [dict(zip(keys, event, strict=True)) for event in self.events],
            "validation": self.validation and self.validation.to_dict(),
        }
        return plain(values)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.status}: {self._extent()})"

    def summary(self) -> Summary:
        title, facts = self._headline()
        facts = {"Data": describe_data(self.data), "Path": self._extent(), **facts}
        if len(ends := self.radius_margin()) and np.isfinite(ends).all():
            places = dict.fromkeys((0, len(ends) - 1))
            said = [f"{ends[i]:.5g} at {self.symbol} = {self.breakpoints[i]:.6g}" for i in places]
            facts["Radius-margin"] = f"{', '.join(said)} (D = {self.diameter:.5g})"
        notes = [] if self.status == "complete" else [self.reason]
        if found := self.validation:
            facts["Held out"] = f"on {found.rows:,} rows, {self._held_out(found)}"
            notes.append(
                f"The least error was picked on the same rows that measure it, so "
                f"it is optimistic. Its standard error is {100 * found.standard_error:.1f} points."
            )
        recoveries = f"{self.recoveries} recover{'y' if self.recoveries == 1 else 'ies'}"
        facts["Work"] = f"{self.steps:,} steps, {recoveries} by fresh solve, {self.seconds:.2g} s"
        return Summary(self.status, title, facts, self._table(), notes, text_columns=2)

    def _table(self) -> list[list[str]]:
        events = self.events
        long = len(events) > 2 * _SHOWN + 1
        rows = [
            [f"{e.before} → {e.after}", e.cause, str(e.row), f"{e.value:.6g}"]
            for e in (events[:_SHOWN] + events[-_SHOWN:] if long else events)
        ]
        if long:
            rows.insert(_SHOWN, [f"… {len(events) - 2 * _SHOWN:,} more", "", "", ""])
        return [["Event", "Cause", "Row (from 0)", self.symbol], *rows] if rows else []

    def _extent(self) -> str:
        points = self.breakpoints
        if not len(points):
            return "no breakpoints"
        if len(points) == 1:
            return f"1 breakpoint, at {self.symbol} = {points[0]:.6g}"
        return (
            f"{len(points):,} breakpoints, from {self.symbol} = {points[0]:.6g} to {points[-1]:.6g}"
        )

    def _own(self, value: float) -> Solution | None:
        """The judge's word on the path's own point, if it has one."""
        from svmqp.paths.rebuild import rebuilt

        s, problem, record = self._position(value), self._problem(value), self._record
        task = Task(problem, self.data, band_of(problem, self.data), self.tol)
        if not self._reaches(value):
            ray = Answer(ray=record.ray, status="met no bound", outcome="infeasible")
            return None if record.ray is None else verify(task, "path", ray)
        try:
            return rebuilt(task, record.states_at(min(s, record.end)))
        except LimitError:
            return None

    def _places(self) -> tuple[str, ...]:
        """A name for each state, by rising margin."""
        return "short", "near edge", "inside", "far edge", "beyond"

    def _listed(self, values: Floats) -> Floats:
        return values

    @abstractmethod
    def _reaches(self, values: Any) -> Any:
        """Whether the walk got as far as each value."""

    @abstractmethod
    def _problem(self, value: float) -> Formulation: ...

    @abstractmethod
    def _position(self, value: float) -> float:
        """The s of a value. It raises `InputError` for one that the path does not cover."""

    @abstractmethod
    def _value(self, s: Floats) -> Floats: ...

    @abstractmethod
    def _particulars(self) -> dict[str, Any]: ...

    @abstractmethod
    def _headline(self) -> tuple[str, dict[str, str]]: ...

    @abstractmethod
    def _held_out(self, found: Validation) -> str: ...
