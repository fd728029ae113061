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
from svmqp.display.words import duration, plural
from svmqp.linalg.arrays import Floats, frozen
from svmqp.paths.held_out_error import Validation
from svmqp.paths.limits import PathLimitError
from svmqp.paths.parametric_problem import FREE, directions, terms_of
from svmqp.paths.record import Cause, PathRecord
from svmqp.runner.advice import scale_or
from svmqp.runner.solve import solve
from svmqp.runner.verify import verify

if TYPE_CHECKING:
    import pandas as pd

#: A display lists this many events from each end of a long path.
_EVENTS_SHOWN = 6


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
    _record: PathRecord

    #: The parameter's name in frames and JSON, and its symbol.
    parameter: ClassVar[str]
    symbol: ClassVar[str]

    def __post_init__(self) -> None:
        """A path is complete only if its last point passes the check."""
        record = self._record
        if record.status != "complete" or not len(self.breakpoints):
            return
        end = self._point_on_path(float(self.breakpoints[-1]))
        if end is not None and end.status == "optimal":
            record.reason = f"the gap at its end, {figure(end.gap)}, is within {self.tol:g}"
        else:
            record.status = "inaccurate"
            gap = figure(end.gap if end else math.inf)
            record.reason = f"the gap at its end is {gap}, above the tol of {self.tol:g}"

    @property
    def status(self) -> str:
        """One of "complete", "inaccurate" (its end fails the check), "limit" and "failed"."""
        return self._record.status

    @property
    def reason(self) -> str:
        """Why the path has its status, and the remedy if it is not complete."""
        if self.status in {"inaccurate", "failed"}:
            return f"{self._record.reason}; {self._remedy}"
        return self._record.reason

    @property
    def recoveries(self) -> int:
        """How many fresh solves it took to get past drift or cycling."""
        return self._record.recoveries

    @cached_property
    def breakpoints(self) -> Floats:
        """Where the events happen, in the order travelled, and where the path ends."""
        record = self._record
        s = np.unique([record.start, *(change.s for change in record.changes), record.end])
        return frozen(self._valid(self._value_of(s[np.isfinite(s)])))

    @cached_property
    def events(self) -> tuple[Event, ...]:
        """Every move of a row from one place to another, in order."""
        # The terms have the same rows and directions at every value, so any will do.
        terms = terms_of(self._formulation_at(0.5), self.data)
        rows, direction = terms.row.tolist(), directions(terms).tolist()
        is_near = (directions(terms) == self.data.signs[terms.row]).tolist()
        squared = bool(terms.ridge.any())

        changes = self._record.changes
        values = self._value_of(np.array([change.s for change in changes])).tolist()
        events = []
        for value, (_, term, old, new, cause) in zip(values, changes, strict=True):
            before = _place(old, direction[term], is_near[term], squared)
            after = _place(new, direction[term], is_near[term], squared)
            events.append(Event(value, rows[term], before, after, cause))
        return tuple(events)

    def at(self, value: float) -> Solution:
        """The checked solution at one value of the parameter.

        It is the path's own point, with the `backend` "path". Only if that fails its check, or the
        path stopped short of `value`, is it a fresh solve, and `backend` then says so.
        """
        own = self._point_on_path(value)
        if own is not None and own.status in {"optimal", "infeasible"}:
            return own
        formulation = self._formulation_at(value)
        fresh = solve(formulation, self.data, tol=self.tol, time_limit=self.time_limit)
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
        s = np.array([self._s_of(value) for value in values.ravel().tolist()])
        reached = self._reaches(values.ravel().astype(float))
        norms = np.where(reached, self._record.squared_norms(s), np.nan)
        return np.asarray(self.diameter**2 * norms).reshape(values.shape)

    def to_frame(self) -> pd.DataFrame:
        """The events, one to a row."""
        import pandas as pd

        return pd.DataFrame(list(self.events), columns=[self.parameter, *Event._fields[1:]])

    def to_dict(self) -> dict[str, Any]:
        """The path as numbers, words and arrays."""
        names = "parameter", "status", "reason", "steps", "recoveries", "seconds", "diameter"
        keys = self.parameter, *Event._fields[1:]
        values = {
            "rows": self.data.X.shape[0],
            "features": self.data.X.shape[1],
            "classes": self.data.class_names,
            **{name: getattr(self, name) for name in names},
            **self._own_fields(),
            "breakpoints": self.breakpoints,
            "radius_margin": self.radius_margin(),
            "events": [dict(zip(keys, event, strict=True)) for event in self.events],
            "validation": self.validation and self.validation.to_dict(),
        }
        return plain(values)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.status}: {self._extent()})"

    def summary(self) -> Summary:
        title, facts = self._title_and_facts()
        facts = {"Data": describe_data(self.data), "Path": self._extent(), **facts}
        capacity = self.radius_margin()
        if len(capacity) and np.isfinite(capacity).all():
            ends = [
                f"{capacity[i]:.5g} at {self.symbol} = {self.breakpoints[i]:.6g}"
                for i in sorted({0, len(capacity) - 1})
            ]
            facts["Radius-margin"] = f"{', '.join(ends)} (D = {self.diameter:.5g})"
        notes = [] if self.status == "complete" else [self.reason]
        found = self.validation
        if found:
            facts["Held out"] = f"on {plural(found.rows, 'row')}, {self._describe_held_out(found)}"
            notes.append(
                f"The least error was picked on the same rows that measure it, so "
                f"it is optimistic. Its standard error is {100 * found.standard_error:.1f} points."
            )
        steps = plural(self.steps, "step")
        recoveries = plural(self.recoveries, "recovery", "recoveries")
        facts["Work"] = f"{steps}, {recoveries} by fresh solve, {duration(self.seconds)}"
        return Summary(self.status, title, facts, self._table(), notes, text_columns=2)

    def _table(self) -> list[list[str]]:
        events = self.events
        long = len(events) > 2 * _EVENTS_SHOWN + 1
        rows = [
            [f"{e.before} → {e.after}", e.cause, str(e.row), f"{e.value:.6g}"]
            for e in (events[:_EVENTS_SHOWN] + events[-_EVENTS_SHOWN:] if long else events)
        ]
        if long:
            rows.insert(_EVENTS_SHOWN, [f"… {len(events) - 2 * _EVENTS_SHOWN:,} more", "", "", ""])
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

    def _point_on_path(self, value: float) -> Solution | None:
        """The path's own point or witness, once checked. None if it has neither."""
        from svmqp.paths.rebuild import solution_from_states

        s, record = self._s_of(value), self._record
        task = Task.of(self._formulation_at(value), self.data, self.tol)
        if self._reaches(value):
            try:
                return solution_from_states(task, record.states_at(min(s, record.end)))
            except PathLimitError:
                return None
        if record.ray is None:
            return None
        answer = Answer(ray=record.ray, status="met no bound", outcome="infeasible")
        return verify(task, "path", answer)

    # What each kind of path supplies. A "value" is one of ε or C, and s is what the record holds.

    @abstractmethod
    def _s_of(self, value: float) -> float:
        """Raises `InputError` for a value that the path does not cover."""

    @abstractmethod
    def _value_of(self, s: Floats) -> Floats: ...

    @cached_property
    def _remedy(self) -> str:
        """For a path that rounding errors have spoiled."""
        return scale_or(self.data, "lower C", "raise tol")

    def _valid(self, values: Floats) -> Floats:
        """Those values at which there is a formulation."""
        return values

    @abstractmethod
    def _reaches(self, values: Any) -> Any:
        """Whether the path got as far as each value."""

    @abstractmethod
    def _formulation_at(self, value: float) -> Formulation: ...

    @abstractmethod
    def _own_fields(self) -> dict[str, Any]:
        """Further entries for `to_dict`."""

    @abstractmethod
    def _title_and_facts(self) -> tuple[str, dict[str, str]]: ...

    @abstractmethod
    def _describe_held_out(self, found: Validation) -> str: ...


def _place(state: int, direction: int, is_near: bool, squared: bool) -> str:
    """Where a row is, given the state of the term for its near edge or for its far edge."""
    if state == -direction:  # u is 0
        return "inside"
    if state == FREE and not squared:  # a squared hinge is free wherever it has slack
        return "near edge" if is_near else "far edge"
    return "short" if is_near else "beyond"
