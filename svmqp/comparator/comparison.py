"""Whether two solutions are the same solution under the map between their formulations."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from svmqp.comparator.carried import Crossing
from svmqp.comparator.mapped_solution import MappedSolution
from svmqp.comparator.measures import MappedPair, Measure
from svmqp.comparator.route import route_between
from svmqp.core import validation
from svmqp.core.dataset import Dataset
from svmqp.core.maps import Map
from svmqp.core.solution import Solution
from svmqp.display.summary import Displayed, Summary, figure
from svmqp.display.titles import with_parameters
from svmqp.display.words import listed
from svmqp.linalg.arrays import frozen
from svmqp.runner.advice import scale_or

if TYPE_CHECKING:
    import pandas as pd

Verdict: TypeAlias = Literal["holds", "fails", "inconclusive"]


@dataclass(frozen=True)
class Row:
    """One quantity: its relative `difference`, and the `bound` that solver error could explain."""

    quantity: str
    difference: float
    bound: float
    verdict: Verdict


@dataclass(frozen=True, eq=False)
class Comparison(Displayed):
    """The result of `compare`.

    Attributes
    ----------
    verdict : {"holds", "fails", "inconclusive"}
    reason : str
        With a remedy, where the verdict is inconclusive.
    rows : tuple of Row
        For "positions", the difference is the share of points proven to lie in different places.
    places : (ndarray, ndarray) or None
        For each side and point: "outside", "on" or "inside" a classifier's margin or a regressor's
        tube; "undecided" where the error bound cannot tell; "absent" for a weight of 0.
    map : Map
        From the first formulation to the second.
    """

    first: Solution
    second: Solution
    map: Map
    rtol: float
    verdict: Verdict
    reason: str
    rows: tuple[Row, ...] = ()
    places: tuple[NDArray[np.str_], NDArray[np.str_]] | None = None

    @property
    def error(self) -> float:
        """The largest relative difference."""
        return max((row.difference for row in self.rows), default=math.nan)

    def __repr__(self) -> str:
        return f"Comparison({self._title}: {self.verdict}; {self.reason})"

    def to_frame(self) -> pd.DataFrame:
        """One row for each quantity."""
        import pandas as pd

        return pd.DataFrame(map(asdict, self.rows), columns=[*Row.__annotations__])

    def summary(self) -> Summary:
        table: list[tuple[str, ...]]
        table = [(r.quantity, r.verdict, figure(r.difference), figure(r.bound)) for r in self.rows]
        if table:
            table.insert(0, ("quantity", "verdict", "difference", "error bound"))
        notes = [self.reason[0].upper() + self.reason[1:] + "."]
        for solution, places in zip((self.first, self.second), self.places or (), strict=False):
            notes.append(f"Points in {solution.formulation.label}: {count_places(places)}.")
        return Summary(self.verdict, self._title, {}, table, notes, text_columns=2)

    @property
    def _title(self) -> str:
        first, second = (
            f"{with_parameters(side.formulation.label, side.formulation)} on {side.backend}"
            for side in (self.first, self.second)
        )
        return f"{first}, against {second}"


def compare(
    first: Solution, second: Solution, rtol: float = 1e-5, *, via: Map | None = None
) -> Comparison:
    """Carry each solution to the other's formulation, and measure what differs.

    The verdict is "holds" if both are optimal and agree within `rtol`, "fails" if they differ by
    more than their error bounds allow, and "inconclusive" otherwise. Two different optima agree
    if each is optimal in the other's problem.

    Parameters
    ----------
    via : Map, optional
        The map from the first formulation to the second, in place of the one that is found. The
        two may then be solved on different data.

    Raises
    ------
    InputError
        If no map joins the two, with the reason. `match` needs no map.
    """
    for name, solution in (("first", first), ("second", second)):
        validation.instance(name, solution, Solution, "the result of svmqp.solve")
    rtol = validation.positive("rtol", rtol)
    route = route_between(first, second, via)
    if not (math.isfinite(first.objective) and math.isfinite(second.objective)):
        return Comparison(first, second, route, rtol, *_without_points(first, second, rtol))

    one, other = MappedSolution(first), MappedSolution(second)
    crossing = Crossing(one, other, route, rtol)
    if not (one.is_stated and other.is_stated and route.scale > 0 and crossing.only_rescales):
        return concluded(first, second, route, rtol, *crossing.measures())
    # Each w is now unique and each b's interval is known, so optimal sets can be held side by side.
    pair = MappedPair.of(one, other, route)
    source, target = (frozen(side.places(rtol)) for side in (pair.source, pair.target))
    places = (source, target) if pair.source.solution is first else (target, source)
    return replace(concluded(first, second, route, rtol, pair.measures()), places=places)


def concluded(
    first: Solution,
    second: Solution,
    route: Map,
    rtol: float,
    measures: Iterable[Measure],
    not_unique: Sequence[str] = (),
) -> Comparison:
    """Give each measure its verdict. The two are different optima in what `not_unique` names."""
    unreliable = why_unreliable(rtol, first, second)
    rows = tuple(_row(measure, rtol, trusted=not unreliable) for measure in measures)
    verdict, reason = _conclusion(rows, rtol, unreliable, not_unique, first.data)
    return Comparison(first, second, route, rtol, verdict, reason, rows)


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=("holds", "inconclusive", "fails").index, default="holds")


def decide(difference: float, bound: float, rtol: float, *, trusted: bool) -> Verdict:
    if difference <= rtol:
        return "holds" if trusted else "inconclusive"
    return "fails" if difference > bound else "inconclusive"


def why_unreliable(rtol: float, *solutions: Solution) -> str | None:
    """Why these solutions cannot confirm anything to `rtol`, if they cannot."""
    for solution in solutions:
        if solution.status != "optimal":
            return f"{solution.formulation.label} is not solved: {solution.reason}"
        if solution.gap > rtol:
            return (
                f"{_name(solution)} has a gap of {solution.gap:.1e}, above rtol; use a smaller tol"
            )
    return None


def count_places(places: NDArray[np.str_]) -> str:
    counts = {
        name: int((places == name).sum()) for name in ("outside", "on", "inside", "undecided")
    }
    return ", ".join(f"{n:,} {name}" for name, n in counts.items() if n or name != "undecided")


def _name(solution: Solution) -> str:
    return f"{solution.formulation.label} on {solution.backend}"


def _row(measure: Measure, rtol: float, trusted: bool) -> Row:
    name, difference, bound = measure
    allowed = 0.0 if name == "positions" else rtol  # these are proven, so one point is too many
    return Row(
        name, float(difference), float(bound), decide(difference, bound, allowed, trusted=trusted)
    )


def _conclusion(
    rows: tuple[Row, ...],
    rtol: float,
    unreliable: str | None,
    not_unique: Sequence[str],
    data: Dataset,
) -> tuple[Verdict, str]:
    verdict = worst(row.verdict for row in rows)
    if verdict == "fails":
        names = listed([row.quantity for row in rows if row.verdict == "fails"])
        return verdict, f"the solutions differ by more than their error bounds allow in {names}"
    if unreliable:
        return "inconclusive", unreliable
    if all(row.quantity == "objective" for row in rows):
        return "inconclusive", (
            "the map carries no variable to one that the other problem has, and equal objectives "
            "prove nothing; give the Map `names`"
        )
    row = max((row for row in rows if row.verdict == verdict), key=lambda row: row.difference)
    if verdict == "inconclusive":
        return verdict, (
            f"the difference in {row.quantity}, {figure(row.difference)}, is above rtol but could "
            f"be solver error; {scale_or(data, 'use a smaller tol')}"
        )
    if not_unique:
        return verdict, (
            f"each is optimal in the other's problem, within {rtol:g}, although they differ in "
            f"{listed(not_unique)}: the optimum need not be unique"
        )
    return verdict, f"the largest difference is {figure(row.difference)}, within {rtol:g}"


def _without_points(first: Solution, second: Solution, rtol: float) -> tuple[Verdict, str]:
    for one, other in ((first, second), (second, first)):
        if one.status in {"infeasible", "unbounded"} and other.status == "optimal":
            return "fails", f"{_name(other)} has an optimum but {_name(one)} is {one.status}"
    unreliable = why_unreliable(rtol, first, second)
    return "inconclusive", unreliable or "an objective is not finite; solve again"
