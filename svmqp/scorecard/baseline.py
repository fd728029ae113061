"""Error levels, and what counts as worse than them."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from svmqp.core import validation
from svmqp.core.errors import InputError
from svmqp.core.versions import versions
from svmqp.display.summary import Displayed, Summary, figure, printable
from svmqp.scorecard.baseline_file import Baseline, Levels
from svmqp.scorecard.score import ReferenceRow, Score, tol_text

MARGIN = 10.0

#: No level is stored below these, where a reference's own error could be what is measured.
_FLOORS = {"objective": 1e-9, "w": 1e-6, "a": 1e-6}
#: Optima that differ by more than this, relatively, are those of different problems.
_SAME_OPTIMUM = 1e-4


class Regression(NamedTuple):
    """A case that got worse, by the quantity that grew the most."""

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
    compared, new, not_run : int
        How many cases are in both, only in this run, and only in the baseline.
    changed_versions : mapping
        The packages whose version differs, each with the old and the new.
    """

    regressions: tuple[Regression, ...]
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
        """Plain values, as under "baseline" in ``svmqp scorecard --json``."""
        regressions = [row._asdict() for row in self.regressions]
        return {"verdict": self.verdict, **vars(self), "regressions": regressions}

    def summary(self) -> Summary:
        count = f"{len(self.regressions):,}" if self.regressions else "none"
        title = f"{count} of {self.compared:,} cases got worse than the baseline"
        facts = {"Margin": f"{self.margin:g} times the stored level, under every rounding tried"}
        apart = {"cases that the baseline lacks": self.new, "cases that were not run": self.not_run}
        if any(apart.values()):
            facts["Not compared"] = ", and ".join(f"{n:,} {what}" for what, n in apart.items() if n)
        if self.changed_versions:
            changes = (
                f"{name} {old} → {new}" for name, (old, new) in self.changed_versions.items()
            )
            facts["Versions"] = ", ".join(changes)
        rows = [
            [
                *map(printable, (r.problem, r.formulation, r.backend, r.backend_status[:32])),
                *(r.quantity, tol_text(r.tol), figure(r.level)),
                f"{r.error:.1e}" if math.isfinite(r.error) else "no point",
            ]
            for r in self.regressions
        ]
        header = ["problem", "formulation", "backend", "it said", "error in", "tol", "level", "now"]
        return Summary(self.verdict, title, facts, [header, *rows] if rows else (), text_columns=5)


def checked_margin(margin: float) -> float:
    if validation.positive("margin", margin) < 1:
        raise InputError(f"margin is {margin:g}; give a factor of 1 or more.")
    return float(margin)


def of(
    samples: Sequence[Sequence[Score]],
    references: Sequence[ReferenceRow],
    options: Mapping[str, Any],
) -> Baseline:
    """A baseline with each case at its worst over the roundings."""
    optima = {_problem_key(row): float(f"{row.objective:.6g}") for row in references}
    cases = {_key(scores[0]): _levels(scores) for scores in samples}
    return Baseline(optima, cases, versions(), options)


def check(
    scores: Sequence[Score],
    references: Sequence[ReferenceRow],
    stored: Baseline,
    margin: float,
    resample: Callable[[list[int]], Sequence[Sequence[Score]]],
) -> BaselineCheck:
    """A case is worse only if it stays so at its best over the roundings that `resample` tries."""
    margin = checked_margin(margin)
    _require_same_problems(references, stored)
    levels = {i: stored.cases[_key(s)] for i, s in enumerate(scores) if _key(s) in stored.cases}
    if not levels:
        raise InputError(
            f"{stored.name} has none of this run's cases, such as {_key(scores[0])!r}; "
            "give the files, backends and tolerances that it was saved with."
        )
    suspects = [i for i in levels if _regression([scores[i]], levels[i], margin)]
    found = (
        _regression(samples, levels[i], margin)
        for i, samples in zip(suspects, resample(suspects), strict=True)
    )
    changed = {
        name: (stored.versions[name], version)
        for name, version in versions().items()
        if stored.versions.get(name, version) != version
    }
    counts = len(levels), len(scores) - len(levels), len(stored.cases) - len(levels)
    return BaselineCheck(tuple(filter(None, found)), margin, *counts, changed)


def _levels(samples: Sequence[Score]) -> Levels:
    """An error below the tolerance asked for is luck, such as a polish that happened to work."""
    levels = {}
    for name in samples[0].errors:
        errors = (score.errors.get(name, math.inf) for score in samples)
        worst = max(*errors, samples[0].tol, _FLOORS[name])
        levels[name] = math.ceil(math.log10(worst) - 1e-12) if worst < 1e300 else None
    return levels


def _regression(samples: Sequence[Score], levels: Levels, margin: float) -> Regression | None:
    first = samples[0]
    stored = {q: 10.0**n for q, n in levels.items() if n is not None and q in first.errors}
    growth = {q: min(s.errors.get(q, math.inf) for s in samples) / stored[q] for q in stored}
    if max(growth.values(), default=0) <= margin:
        return None
    name = max(growth, key=growth.__getitem__)
    case = first.problem, first.formulation, first.backend, first.tol
    return Regression(*case, name, stored[name], first.errors[name], first.backend_status)


def _require_same_problems(references: Sequence[ReferenceRow], stored: Baseline) -> None:
    for row in references:
        old = stored.optima.get(_problem_key(row), row.objective)
        if not math.isclose(old, row.objective, rel_tol=_SAME_OPTIMUM):
            raise InputError(
                f"the optimum of {row.formulation} on {row.problem} is {row.objective:.6g}, but "
                f"{old:.6g} in {stored.name}; give the data and parameters that it was saved with, "
                "or save a new baseline."
            )


def _problem_key(row: ReferenceRow | Score) -> str:
    return f"{row.problem} | {row.formulation}"


def _key(score: Score) -> str:
    return f"{_problem_key(score)} | {score.backend} | {tol_text(score.tol)}"
