"""Whether two solutions are the same solution under the map between their formulations."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from svmqp.comparator import nu
from svmqp.comparator.mapped_solution import MappedSolution
from svmqp.comparator.measures import MappedPair, Measure
from svmqp.core import validation
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.maps import Map, find_map
from svmqp.core.solution import Solution
from svmqp.display.summary import Displayed, Summary, figure
from svmqp.linalg.arrays import frozen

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
        table = [(r.quantity, r.verdict, figure(r.difference), figure(r.bound)) for r in self.rows]
        if table:
            table.insert(0, ("quantity", "verdict", "difference", "error bound"))
        notes = [self.reason[0].upper() + self.reason[1:] + "."]
        for solution, places in zip((self.first, self.second), self.places or (), strict=False):
            notes.append(f"Points in {solution.formulation.label}: {count_places(places)}.")
        return Summary(self.verdict, self._title, {}, table, notes, text_columns=2)

    @property
    def _title(self) -> str:
        return " against ".join(_name(solution) for solution in (self.first, self.second))


def compare(
    first: Solution, second: Solution, rtol: float = 1e-5, *, via: Map | None = None
) -> Comparison:
    """Carry one solution to the other's formulation, and measure what differs.

    The verdict is "holds" if both are optimal and agree within `rtol`, "fails" if they differ by
    more than their error bounds allow, and "inconclusive" otherwise.

    Parameters
    ----------
    via : Map, optional
        The map from the first formulation to the second, in place of the one that is found.

    Raises
    ------
    InputError
        If no map joins the two, with the reason.
    """
    for name, solution in (("first", first), ("second", second)):
        validation.instance(name, solution, Solution, "the result of svmqp.solve")
    rtol = validation.positive("rtol", rtol)
    if via is not None:
        validation.instance("via", via, Map, "fm.Map(source, target)")
    data = _common_data(first, second)
    route = (
        via or nu.link(first, second, data) or find_map(first.formulation, second.formulation, data)
    )
    unreliable = why_unreliable(rtol, first, second)
    if not (math.isfinite(first.objective) and math.isfinite(second.objective)):
        return Comparison(first, second, route, rtol, *_without_points(first, second, unreliable))

    pair = _pair(first, second, route)
    rows = [_row(measure, rtol, trusted=not unreliable) for measure in pair.measures()]
    places = None
    if pair.source.terms is not None and pair.target.terms is not None:
        apart = np.abs(pair.source.pushes() - pair.target.pushes())[pair.target.kept] > 0
        rows.append(
            _row(Measure("positions", float(apart.mean()), 0.0), 0.0, trusted=not unreliable)
        )
        source, target = (frozen(side.places(rtol)) for side in (pair.source, pair.target))
        places = (source, target) if pair.source.solution is first else (target, source)
    verdict = worst(row.verdict for row in rows)
    reason = _reason(verdict, rows, rtol, unreliable)
    return Comparison(first, second, route, rtol, verdict, reason, tuple(rows), places)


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
    return Row(*measure, decide(measure.difference, measure.bound, rtol, trusted=trusted))


def _pair(first: Solution, second: Solution, route: Map) -> MappedPair:
    """Carry in the direction in which the multipliers are sure to be feasible."""
    if _dual_restriction(first) < _dual_restriction(second):
        first, second, route = second, first, route.inverse()
    return MappedPair(MappedSolution(first, route), MappedSolution(second), route)


def _dual_restriction(solution: Solution) -> tuple[float, float]:
    """How confined the multipliers are: first by the number of equalities, then by tube width.

    A ν form's fit the plain form and a classifier's fit a regressor, but not the reverse.
    """
    own = MappedSolution(solution)
    if own.terms is None:
        return math.inf, math.inf
    lo, hi = own.edges
    return len(own.terms.names), float((hi - lo).min()) / (abs(own.unit) or 1)


def _reason(verdict: Verdict, rows: list[Row], rtol: float, unreliable: str | None) -> str:
    row = max((row for row in rows if row.verdict == verdict), key=lambda row: row.difference)
    if verdict == "holds":
        return f"the largest difference is {figure(row.difference)}, within {rtol:g}"
    if verdict == "fails":
        names = ", ".join(row.quantity for row in rows if row.verdict == "fails")
        return f"the solutions differ by more than their error bounds allow in {names}"
    return unreliable or (
        f"the difference in {row.quantity}, {figure(row.difference)}, is above rtol but could be "
        "solver error; use a smaller tol, or scale the features"
    )


def _without_points(
    first: Solution, second: Solution, unreliable: str | None
) -> tuple[Verdict, str]:
    for one, other in ((first, second), (second, first)):
        if one.status in {"infeasible", "unbounded"} and other.status == "optimal":
            return "fails", f"{_name(other)} has an optimum but {_name(one)} is {one.status}"
    return "inconclusive", unreliable or "an objective is not finite; solve again"


def _common_data(first: Solution, second: Solution) -> Dataset:
    if what := first.data.difference(second.data):
        raise InputError(
            f"the solutions are on data with different {what}; solve both on the same."
        )
    kept = first.data.sample_weight > 0
    left, right = _labels(first)[kept], _labels(second)[kept]
    if np.array_equal(left, right):
        return first.data if np.array_equal(first.data.y[kept], left) else second.data
    if any(len(np.unique(y)) != 2 for y in (left, right)) or not np.array_equal(
        left == left.max(), right == right.max()
    ):
        raise InputError("the solutions are on data with different labels; solve both on the same.")
    # A formulation that reads only the signs is the same problem on the other's targets, μ ± h.
    for one, own, other in ((first, left, second), (second, right, first)):
        targets = one.formulation.targets(other.data)
        if targets is not None and np.array_equal(targets[kept], own):
            return other.data
    raise InputError("the two are on different targets; solve both on data.signed().")


def _labels(solution: Solution) -> NDArray[np.generic]:
    data = solution.data
    targets = solution.formulation.targets(data)
    return targets if targets is not None else data.signs if data.class_names else data.y
