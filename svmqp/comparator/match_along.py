"""Find the values of one parameter at which `match` succeeds.

1. Search at eleven values, each time starting from the match at the one before.
2. Try each miss again from the match after it.
3. Bisect between each match and the miss beside it.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from svmqp.comparator.family import Family, Trial, described
from svmqp.comparator.match import (
    DESCENT_SOLVES,
    NO_PROOF,
    Match,
    accepts,
    frame_of,
    judged,
    maker_and_ranges,
)
from svmqp.comparator.search import Search, SearchRange, grid_sizes
from svmqp.core import validation
from svmqp.core.backend import Backend
from svmqp.core.errors import InputError
from svmqp.core.formulation import Formulation
from svmqp.core.solution import Solution
from svmqp.display.summary import Displayed, Summary, figure
from svmqp.display.words import listed, plural
from svmqp.runner.progress import Callback, reporter

if TYPE_CHECKING:
    import pandas as pd

    from svmqp.comparator.comparison import Verdict

_VALUES = 11
#: Each end of an interval is found to 2⁻¹⁰ of the scan's step, which is 1e-4 of the range.
_BISECTIONS = 10


@dataclass(frozen=True, eq=False)
class MatchAlong(Displayed):
    """The result of `match_along`.

    Attributes
    ----------
    name : str
        The parameter that was varied.
    matches : tuple of Match
        One for each value that was tried, in rising order.
    """

    name: str
    matches: tuple[Match, ...]

    @property
    def intervals(self) -> list[tuple[float, float]]:
        """Where a match was found, in rising order. Each end is itself a match."""
        found = []
        for holds, run in itertools.groupby(self.matches, lambda each: each.verdict == "holds"):
            values = [each.parameters[self.name] for each in run]
            if holds:
                found.append((values[0], values[-1]))
        return found

    @property
    def verdict(self) -> Verdict:
        """Either "holds", if there is a match at some value, or else "inconclusive"."""
        return "holds" if self.intervals else "inconclusive"

    @property
    def solves(self) -> int:
        return sum(each.solves for each in self.matches)

    @property
    def reason(self) -> str:
        if not self.intervals:
            nearest = min(self.matches, key=lambda each: each.distance)
            return (
                f"no match was found. The nearest miss is at {described(nearest.parameters)}, "
                f"where the distance is {figure(nearest.distance)}. {NO_PROOF}"
            )
        spans = [f"from {low:.5g} to {high:.5g}" for low, high in self.intervals]
        reason = f"a match was found for {self.name} {listed(spans)}"
        if any(each.verdict != "holds" for each in self.matches):
            reason += f", and none elsewhere. {NO_PROOF}"
        return reason

    def __repr__(self) -> str:
        return f"MatchAlong({self.name}: {self.verdict}; intervals {self.intervals})"

    def to_frame(self) -> pd.DataFrame:
        """The parameters, the scale, the distance and the verdict, for each value tried."""
        return frame_of(self.matches)

    def to_dict(self) -> dict[str, Any]:
        """What was found, as JSON can hold it."""
        return {
            "name": self.name,
            "verdict": self.verdict,
            "reason": self.reason,
            "intervals": [list(interval) for interval in self.intervals],
            "solves": self.solves,
            "matches": [each.to_dict() for each in self.matches],
        }

    def summary(self) -> Summary:
        table = [["verdict", *self.matches[0].parameters, "scale", "distance"]]
        for each in self.matches:
            values = [*each.parameters.values(), each.scale]
            cells = [f"{value:.6g}" if math.isfinite(value) else "-" for value in values]
            table.append([each.verdict, *cells, figure(each.distance)])
        notes = [self.reason[0].upper() + self.reason[1:] + "."]
        explained = [each for each in self.matches if each.explanation]
        if explained:
            last = explained[-1]
            notes.append(f"At {described(last.parameters)}: {last.explanation}")
        title = f"{self.matches[0].given.formulation.label}, matched along {self.name}"
        facts = {"Search": f"{plural(len(self.matches), 'value')}, {plural(self.solves, 'solve')}"}
        return Summary(self.verdict, title, facts, table, notes)


def match_along(
    solution: Solution,
    formulation: Callable[..., Formulation],
    name: str,
    span: tuple[float, float],
    /,
    *,
    backend: str | Backend = "auto",
    tol: float = 1e-10,
    rtol: float = 1e-5,
    progress: bool | Callback | None = None,
    **parameters: Any,
) -> MatchAlong:
    """Find the values of the parameter `name`, within `span`, at which `match` succeeds.

    The other arguments are those of `match`. An interval that is narrower than a tenth of the span
    may be missed.

    Examples
    --------
    ``match_along(svc, fm.Regression, "epsilon", (0, 0.99), C=(1e-4, 1e3))``
    """
    validation.instance("name", name, str, "'epsilon'")
    if name in parameters:
        raise InputError(f"{name} is given twice; leave it out of the keywords.")
    SearchRange.of(name, span)
    make, (along, *ranges) = maker_and_ranges(solution, formulation, {name: span, **parameters})
    tol, rtol = validation.positive("tol", tol), validation.positive("rtol", rtol)
    with reporter(progress) as report:
        family = Family(solution, make, backend, tol, report)
        matches = _Walk(family, along, ranges, rtol).matches()
        family.finish()
    return MatchAlong(name, matches)


class _Walk:
    """The searches at positions from 0 to 1 along one range."""

    def __init__(
        self, family: Family, along: SearchRange, ranges: Sequence[SearchRange], rtol: float
    ) -> None:
        self._family, self._along, self._ranges, self._rtol = family, along, ranges, rtol
        self._results: dict[float, Match] = {}
        self._hits: dict[float, Trial] = {}

    def matches(self) -> tuple[Match, ...]:
        each_search = math.prod(grid_sizes(self._ranges)) + DESCENT_SOLVES if self._ranges else 1
        self._family.expected_solves = (_VALUES + _BISECTIONS // 2) * each_search

        positions = np.linspace(0, 1, _VALUES).tolist()
        neighbours = list(itertools.pairwise(positions))
        self._search(0.0, None, scan=True)
        for before, position in neighbours:
            self._search(position, self._hits.get(before), scan=True)
        for position, after in reversed(neighbours):
            if after in self._hits and position not in self._hits:
                self._search(position, self._hits[after], scan=False)
        for left, right in neighbours:
            if left in self._hits and right not in self._hits:
                self._bisect(left, right)
            elif right in self._hits and left not in self._hits:
                self._bisect(right, left)
        return tuple(self._results[position] for position in sorted(self._results))

    def _bisect(self, hit: float, miss: float) -> None:
        for step in range(_BISECTIONS):
            middle = (hit + miss) / 2
            # After the first step the last match is so close that no scan could start nearer.
            self._search(middle, self._hits[hit], scan=step == 0)
            if middle in self._hits:
                hit = middle
            else:
                miss = middle

    def _search(self, position: float, guess: Trial | None, *, scan: bool) -> None:
        family, given, earlier = self._family, self._family.given, self._results.get(position)
        solves_before = family.solves - (earlier.solves if earlier else 0)
        fixed = {self._along.name: self._along.value(position)}
        search = Search(family, self._ranges, fixed, partial(accepts, given, self._rtol))
        trial = search.best(guess, scan=scan)
        solves = family.solves - solves_before
        result = judged(given, trial, self._rtol, solves, searched=bool(self._ranges))
        if result.verdict == "holds":
            self._hits[position] = trial
        elif earlier is not None and earlier.distance < result.distance:
            result = replace(earlier, solves=solves)
        self._results[position] = result
