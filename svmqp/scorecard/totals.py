"""Counts and typical errors, from a list of scores. A setting is a backend with a tolerance."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterable, Sequence
from typing import Any

from svmqp.scorecard.score import GRADES, QUANTITIES, Score


def grouped(scores: Iterable[Score], field: str) -> dict[Any, list[Score]]:
    """The scores by their value of `field`, in the order in which the values first come."""
    groups: dict[Any, list[Score]] = {}
    for score in scores:
        groups.setdefault(getattr(score, field), []).append(score)
    return groups


def count(scores: Iterable[Score], grade: str) -> int:
    return sum(score.result == grade for score in scores)


def settings(scores: Sequence[Score]) -> list[dict[str, Any]]:
    """A record of counts, errors and time for each setting."""
    return [
        {"backend": backend, "tol": tol, **_record(of_setting)}
        for backend, of_backend in grouped(scores, "backend").items()
        for tol, of_setting in grouped(of_backend, "tol").items()
    ]


def best_setting(scores: Sequence[Score]) -> tuple[float, int, int]:
    """Of one backend's tolerances, the loosest that solves the most; how many; and out of what."""
    by_tol = grouped(scores, "tol")
    best = max(by_tol, key=lambda tol: (count(by_tol[tol], "solved"), tol))
    return best, count(by_tol[best], "solved"), len(by_tol[best])


def loosest(scores: Sequence[Score]) -> dict[str, float | None]:
    """For each backend, the loosest tolerance at which it solves everything, or None."""
    found = {}
    for backend, of_backend in grouped(scores, "backend").items():
        tol, solved, total = best_setting(of_backend)
        found[backend] = tol if solved == total else None
    return found


def _record(scores: Sequence[Score]) -> dict[str, float]:
    """The errors leave out the solves that failed."""
    record: dict[str, float] = {grade: count(scores, grade) for grade in GRADES}
    answered = [score for score in scores if score.result != "failed"]
    for quantity in QUANTITIES:
        errors = [score.errors[quantity] for score in answered if quantity in score.errors]
        record[f"{quantity}_median"] = statistics.median(errors) if errors else math.nan
        record[f"{quantity}_worst"] = max(errors, default=math.nan)
    record["time_median"] = statistics.median(score.solve_time for score in scores)
    return record
