"""Counts and typical errors, from a list of scores."""

from __future__ import annotations

import math
import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from svmqp.scorecard.score import QUANTITIES, RESULTS, Score


def split(scores: Iterable[Score], field: str) -> dict[Any, list[Score]]:
    """The scores by their value of `field`, in the order in which the values first come."""
    groups: dict[Any, list[Score]] = {}
    for score in scores:
        groups.setdefault(getattr(score, field), []).append(score)
    return groups


def settings(scores: Sequence[Score]) -> list[dict[str, Any]]:
    """A record for each backend and tolerance. Its errors leave out the solves that failed."""
    records = []
    for backend, own in split(scores, "backend").items():
        for tol, rows in split(own, "tol").items():
            counts = Counter(score.result for score in rows)
            record: dict[str, Any] = {"backend": backend, "tol": tol}
            record.update((name, counts[name]) for name in RESULTS)
            answered = [score.errors for score in rows if score.result != "failed"]
            for name in QUANTITIES:
                errors = [errors[name] for errors in answered if name in errors] or [math.nan]
                record |= {
                    f"{name}_median": statistics.median(errors),
                    f"{name}_worst": max(errors),
                }
            record["time_median"] = statistics.median(score.solve_time for score in rows)
            records.append(record)
    return records


def best_setting(scores: Sequence[Score]) -> tuple[float, int, int]:
    """Of one backend's tolerances, the loosest that solves the most; how many; and out of what."""
    solved, tol, count = max(
        (sum(score.result == "solved" for score in rows), tol, len(rows))
        for tol, rows in split(scores, "tol").items()
    )
    return tol, solved, count


def loosest(scores: Sequence[Score]) -> dict[str, float | None]:
    """For each backend, the loosest tolerance at which it solves everything."""
    best = {name: best_setting(rows) for name, rows in split(scores, "backend").items()}
    return {name: tol if solved == count else None for name, (tol, solved, count) in best.items()}
