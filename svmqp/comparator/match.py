"""Find the parameters and the scale at which another formulation has a given solution."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from svmqp.comparator.comparison import Comparison, Verdict, compare, concluded
from svmqp.comparator.explanation import explanation
from svmqp.comparator.family import Family, Trial, described
from svmqp.comparator.measures import Measure
from svmqp.comparator.search import Search, SearchRange, grid_sizes
from svmqp.core import validation
from svmqp.core.backend import Backend
from svmqp.core.errors import InputError
from svmqp.core.formulation import Formulation, overrides
from svmqp.core.maps import Map, Point, Valued
from svmqp.core.solution import Solution
from svmqp.display.summary import Displayed, Summary, figure
from svmqp.runner.progress import Callback, reporter

if TYPE_CHECKING:
    import pandas as pd

NO_PROOF = "A search that finds nothing is no proof that there is no match"
#: About how many solves Gauss–Newton needs, after the scan.
DESCENT_SOLVES = 20


@dataclass(frozen=True, eq=False)
class Match(Displayed):
    """The result of `match`. Where none was found, it describes the nearest miss.

    Attributes
    ----------
    verdict : {"holds", "fails", "inconclusive"}
        A search that finds nothing is inconclusive. Only a formulation that is given whole fails.
    parameters : mapping
        The value of each parameter that was searched for.
    scale : float
        The second decision function over the first.
    distance : float
        How far the second is from a multiple of the first, as a share of its spread.
    solution : Solution or None
        The second formulation's, at `parameters`. None if it refuses them.
    comparison : Comparison or None
        Of the two solutions at that scale. None if the second has no f, or a constant one.
    explanation : str or None
        Which terms are the same after scaling and which are idle, where that explains the match.
    solves : int
    """

    verdict: Verdict
    reason: str
    parameters: Mapping[str, float]
    scale: float
    distance: float
    given: Solution
    solution: Solution | None
    comparison: Comparison | None
    explanation: str | None
    solves: int

    def __repr__(self) -> str:
        values = described({**self.parameters, "scale": self.scale})
        return f"Match({self._title}: {self.verdict}; {values})"

    def to_dict(self) -> dict[str, Any]:
        """What was found, as JSON can hold it."""
        return {
            "first": self.given.formulation.label,
            "second": self.solution.formulation.label if self.solution else None,
            "verdict": self.verdict,
            "reason": self.reason,
            "parameters": dict(self.parameters),
            "scale": self.scale if math.isfinite(self.scale) else None,
            "distance": self.distance if math.isfinite(self.distance) else None,
            "explanation": self.explanation,
            "solves": self.solves,
        }

    def to_frame(self) -> pd.DataFrame:
        """One row: the parameters, the scale, the distance and the verdict."""
        return frame_of([self])

    def summary(self) -> Summary:
        values = {**self.parameters, "Scale": self.scale}
        facts = {name: f"{value:.8g}" for name, value in values.items() if math.isfinite(value)}
        facts["Solves"] = f"{self.solves:,}"
        notes = [self.reason[0].upper() + self.reason[1:] + "."]
        if self.explanation:
            notes.append(self.explanation)
        table = self.comparison.summary().table if self.comparison else ()
        return Summary(self.verdict, self._title, facts, table, notes, text_columns=2)

    @property
    def _title(self) -> str:
        second = self.solution.formulation.label if self.solution else "nothing"
        return f"{self.given.formulation.label} against {second}"


def match(
    solution: Solution,
    formulation: Formulation | Callable[..., Formulation],
    /,
    *,
    backend: str | Backend = "auto",
    tol: float = 1e-10,
    rtol: float = 1e-5,
    progress: bool | Callback | None = None,
    **parameters: Any,
) -> Match:
    """Find where another formulation's decision function is a multiple of this solution's.

    It needs no map. Both problems are on the solution's data.

    Parameters
    ----------
    formulation : Formulation, or a class or function that makes one from keywords
    backend, tol
        For each solve, as in `solve`.
    rtol : float
        As in `compare`, which gives the verdict.
    progress : bool or callable, optional
        As in `sweep`. The total is an estimate.
    **parameters
        A pair ``(low, high)`` is a range to search. Any other value is passed on as it is.

    Examples
    --------
    ``match(svc, lambda C: fm.Regression(C, 0.9), C=(1e-4, 1e3))``
    """
    make, ranges = maker_and_ranges(solution, formulation, parameters)
    tol, rtol = validation.positive("tol", tol), validation.positive("rtol", rtol)
    with reporter(progress) as report:
        family = Family(solution, make, backend, tol, report)
        family.expected_solves = math.prod(grid_sizes(ranges)) + DESCENT_SOLVES
        trial = Search(family, ranges, {}, partial(accepts, solution, rtol)).best()
        family.finish()
    return judged(solution, trial, rtol, family.solves, searched=bool(ranges))


def maker_and_ranges(
    solution: Solution, formulation: Any, parameters: Mapping[str, Any]
) -> tuple[Callable[..., Formulation], list[SearchRange]]:
    """A function from the free parameters to a formulation, and the ranges of those."""
    validation.instance("solution", solution, Solution, "the result of svmqp.solve")
    if isinstance(formulation, Formulation):
        if parameters:
            raise InputError(
                f"{formulation!r} has no free parameters; give its class, or a function such as "
                "lambda C: fm.Regression(C, 0.9)."
            )
        return lambda: formulation, []
    if not callable(formulation):
        raise InputError(
            f"formulation is {type(formulation).__name__}; give a Formulation, or a function "
            "that makes one."
        )
    try:
        inspect.signature(formulation).bind(**parameters)
    except TypeError as error:
        raise InputError(
            f"the formulation cannot be made from {list(parameters)}: {error}. Give a range "
            "(low, high) or a value for each of its parameters."
        ) from None
    free = {name: value for name, value in parameters.items() if isinstance(value, tuple | list)}
    fixed = {name: value for name, value in parameters.items() if name not in free}
    return partial(formulation, **fixed), [SearchRange.of(*item) for item in free.items()]


def accepts(given: Solution, rtol: float, trial: Trial) -> bool:
    """Whether a search can stop here."""
    if trial.distance > rtol:
        return False
    comparison = _compared(given, trial, rtol)
    return comparison is not None and comparison.error <= rtol


def judged(given: Solution, trial: Trial, rtol: float, solves: int, *, searched: bool) -> Match:
    comparison, second = _compared(given, trial, rtol), trial.solution
    verdict: Verdict
    if comparison is not None:
        verdict, reason = comparison.verdict, comparison.reason
    elif second is None:
        verdict, reason = "inconclusive", "the formulation refuses these parameters"
    elif second.status == "optimal":
        verdict, reason = "fails", f"{second.formulation.label} has w = 0"
    else:
        verdict = "fails" if second.status in {"infeasible", "unbounded"} else "inconclusive"
        reason = f"{second.formulation.label} is not solved: {second.reason}"

    distance = math.inf if comparison is None else trial.distance
    if verdict == "holds" and second and _differ_in_direction(given, second, trial, rtol):
        verdict, reason = "inconclusive", "they agree only as both w are tiny against the margin"
    if searched and verdict != "holds" and (verdict == "fails" or distance > rtol):
        verdict = "inconclusive"
        reason = (
            f"no match was found. At the nearest miss, {described(trial.parameters)}, the distance "
            f"is {figure(distance)}, and {reason}. {NO_PROOF}; try wider ranges, or more parameters"
        )
    why = explanation(given, second, trial.scale, rtol) if second and verdict == "holds" else None
    return Match(
        verdict=verdict,
        reason=reason,
        parameters=dict(trial.parameters),
        scale=trial.scale,
        distance=distance,
        given=given,
        solution=second,
        comparison=comparison,
        explanation=why,
        solves=solves,
    )


def _differ_in_direction(given: Solution, second: Solution, trial: Trial, rtol: float) -> bool:
    is_unique = math.isfinite(given.w_error) and math.isfinite(second.w_error)
    return is_unique and trial.angle > 10 * rtol


def frame_of(matches: Sequence[Match]) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame(
        {**each.parameters, "scale": each.scale, "distance": each.distance, "verdict": each.verdict}
        for each in matches
    )


def _compared(given: Solution, trial: Trial, rtol: float) -> Comparison | None:
    if trial.solution is None or math.isnan(trial.scale):
        return None
    route = _ScaleFunction(given.formulation, trial.solution.formulation, trial.scale)
    if overrides(route.source, "decision_values") or overrides(route.target, "decision_values"):
        # Nothing says which variables would give the other's f, so f alone can be compared.
        measure = Measure("decision values", trial.distance, math.inf)
        return concluded(given, trial.solution, route, rtol, [measure])
    return compare(given, trial.solution, rtol, via=route)


class _ScaleFunction(Map):
    """Carries w and b alone. Nothing is known of the other variables, or of the objective."""

    def forward(self, point: Valued) -> Point:
        return _function_only(super().forward(point))

    def backward(self, point: Valued) -> Point:
        return _function_only(super().backward(point))


def _function_only(point: Point) -> Point:
    named = {**point.multipliers, **point.variables}
    return Point({name: named[name] for name in ("w", "b") if name in named}, {}, math.nan)
