"""The error levels that a baseline stores, and what counts as worse than them."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from svmqp.core import validation
from svmqp.core.errors import InputError
from svmqp.core.versions import versions
from svmqp.display.plain import plain
from svmqp.display.summary import Displayed, Summary, figure, printable
from svmqp.display.words import plural
from svmqp.scorecard.baseline_file import Baseline, Levels
from svmqp.scorecard.score import ReferenceRow, Score, UnscoredCase, tol_text

MARGIN = 10.0

#: No level is stored below these, where a reference's own error could be what is measured.
_FLOORS = {"objective": 1e-9, "w": 1e-6, "a": 1e-6}
#: Optima that differ by more than this, relatively, are those of different problems.
_SAME_OPTIMUM = 1e-4
#: How many characters of a solver's status fit in the table.
_STATUS_WIDTH = 32


class WorseCase(NamedTuple):
    """A case that got worse, with the quantity that grew the most."""

    problem: str
    formulation: str
    backend: str
    tol: float
    quantity: str
    level: float
    error: float
    backend_status: str


@dataclass(frozen=True, repr=False)
class BaselineCheck(Displayed):
    """The result of `Scorecard.against`.

    Attributes
    ----------
    regressions : tuple
        A named tuple for each case that got worse: `problem`, `formulation`, `backend`, `tol`, the
        `quantity` that grew the most, its stored `level`, its `error` now, and `backend_status`.
        If the case can no longer be scored, the error is infinite and the status says why.
    compared, new, not_run : int
        How many cases are in both, only in this run, and only in the baseline.
    changed_versions : mapping
        The packages whose version differs, each with the old and the new.
    """

    regressions: tuple[WorseCase, ...]
    margin: float
    compared: int
    new: int
    not_run: int
    changed_versions: Mapping[str, tuple[str, str]]

    @property
    def verdict(self) -> str:
        """Either "holds" or "fails"."""
        return "fails" if self.regressions else "holds"

    def __repr__(self) -> str:
        return f"BaselineCheck({self.verdict}: {self.summary().title})"

    def to_dict(self) -> dict[str, Any]:
        """The verdict and the attributes, as plain values."""
        regressions = [case._asdict() for case in self.regressions]
        values = {"verdict": self.verdict, **vars(self), "regressions": regressions}
        return plain(values)

    def summary(self) -> Summary:
        count = f"{len(self.regressions):,}" if self.regressions else "none"
        title = f"{count} of {plural(self.compared, 'case')} got worse than the baseline"
        header = ["problem", "formulation", "backend", "it said", "error in", "tol", "level", "now"]
        table = [header, *map(_table_row, self.regressions)] if self.regressions else []
        cut_short = {
            printable(f"{case.formulation} on {case.problem}: {case.backend_status}.")
            for case in self.regressions
            if len(case.backend_status) > _STATUS_WIDTH
        }
        return Summary(self.verdict, title, self._facts(), table, sorted(cut_short), text_columns=5)

    def _facts(self) -> dict[str, str]:
        facts = {"Margin": f"{self.margin:g} times the stored level, under every rounding tried"}
        not_compared = []
        if self.new:
            not_compared.append(f"{plural(self.new, 'case')} that the baseline lacks")
        if self.not_run:
            not_compared.append(f"{plural(self.not_run, 'case')} that this run did not ask for")
        if not_compared:
            facts["Not compared"] = ", and ".join(not_compared)
        if self.changed_versions:
            facts["Versions"] = ", ".join(
                f"{name} {old} → {new}" for name, (old, new) in self.changed_versions.items()
            )
        return facts


def checked_margin(margin: float) -> float:
    if validation.positive("margin", margin) < 1:
        raise InputError(f"margin is {margin:g}; give a factor of 1 or more.")
    return float(margin)


def at_worst(
    repeats: Sequence[Sequence[Score]],
    references: Sequence[ReferenceRow],
    options: Mapping[str, Any],
) -> Baseline:
    """A baseline that has each case at the worst of its repeats."""
    optima = {_problem_key(row): float(f"{row.objective:.6g}") for row in references}
    cases = {_case_key(scores[0]): _levels(scores) for scores in repeats}
    return Baseline(optima, cases, versions(), options)


def check(
    stored: Baseline,
    scores: Sequence[Score],
    unscored: Sequence[UnscoredCase],
    references: Sequence[ReferenceRow],
    margin: float,
    repeat: Callable[[list[int]], Sequence[Sequence[Score]]],
) -> BaselineCheck:
    """Find the cases of a run that are worse than `stored`.

    A score that looks worse is solved again under other roundings, by `repeat` of its position.
    It is reported only if every repeat is over the limit. An `unscored` case is worse if it had a
    point when the baseline was saved.
    """
    margin = checked_margin(margin)
    _require_same_problems(references, stored)
    known = [i for i, score in enumerate(scores) if _case_key(score) in stored.cases]
    lost = [case for case in unscored if _case_key(case) in stored.cases]
    compared = len(known) + len(lost)
    if not compared:
        raise InputError(
            f"{stored.name} has none of this run's cases, such as {_case_key(scores[0])!r}; "
            "give the files, backends and tolerances that it was saved with."
        )
    suspects = [i for i in known if _grown_error([scores[i]], stored, margin)]
    found = [_grown_error(repeats, stored, margin) for repeats in repeat(suspects)]
    found += [_lost_point(case, stored) for case in lost]
    return BaselineCheck(
        regressions=tuple(case for case in found if case is not None),
        margin=margin,
        compared=compared,
        new=len(scores) - len(known),
        not_run=len(stored.cases) - compared,
        changed_versions={
            name: (stored.versions[name], version)
            for name, version in versions().items()
            if name in stored.versions and stored.versions[name] != version
        },
    )


def _levels(repeats: Sequence[Score]) -> Levels:
    """An error below the tolerance asked for is luck, so no level is below the tolerance."""
    first = repeats[0]
    levels = {}
    for quantity in first.errors:
        worst = max(score.errors.get(quantity, math.inf) for score in repeats)
        worst = max(worst, first.tol, _FLOORS[quantity])
        levels[quantity] = math.ceil(math.log10(worst) - 1e-12) if worst < 1e300 else None
    return levels


def _stored_errors(case: Score | UnscoredCase, stored: Baseline) -> dict[str, float]:
    """The bound on each of the case's errors. There are none if it had no point."""
    levels = stored.cases[_case_key(case)]
    return {quantity: 10.0**level for quantity, level in levels.items() if level is not None}


def _grown_error(repeats: Sequence[Score], stored: Baseline, margin: float) -> WorseCase | None:
    first = repeats[0]
    bounds = _stored_errors(first, stored)
    growth = {
        quantity: min(score.errors.get(quantity, math.inf) for score in repeats) / bound
        for quantity, bound in bounds.items()
        if quantity in first.errors
    }
    if max(growth.values(), default=0) <= margin:
        return None
    worst = max(growth, key=lambda quantity: growth[quantity])
    names = first.problem, first.formulation, first.backend, first.tol
    return WorseCase(*names, worst, bounds[worst], first.errors[worst], first.backend_status)


def _lost_point(case: UnscoredCase, stored: Baseline) -> WorseCase | None:
    bounds = _stored_errors(case, stored)
    if "objective" not in bounds:
        return None
    names = case.problem, case.formulation, case.backend, case.tol
    return WorseCase(*names, "objective", bounds["objective"], math.inf, case.reason)


def _require_same_problems(references: Sequence[ReferenceRow], stored: Baseline) -> None:
    for row in references:
        old = stored.optima.get(_problem_key(row), row.objective)
        if not math.isclose(old, row.objective, rel_tol=_SAME_OPTIMUM):
            raise InputError(
                f"the optimum of {row.formulation} on {row.problem} is {row.objective:.6g}, but "
                f"{old:.6g} in {stored.name}; give the data and parameters that it was saved with, "
                "or save a new baseline."
            )


def _table_row(case: WorseCase) -> list[str]:
    words = case.problem, case.formulation, case.backend, case.backend_status[:_STATUS_WIDTH]
    now = f"{case.error:.1e}" if math.isfinite(case.error) else "no point"
    return [*map(printable, words), case.quantity, tol_text(case.tol), figure(case.level), now]


def _problem_key(row: ReferenceRow | Score | UnscoredCase) -> str:
    return f"{row.problem} | {row.formulation}"


def _case_key(case: Score | UnscoredCase) -> str:
    return f"{_problem_key(case)} | {case.backend} | {tol_text(case.tol)}"
