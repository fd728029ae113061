"""The result of scoring."""

from __future__ import annotations

import math
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from svmqp.core.errors import InputError
from svmqp.core.versions import versions
from svmqp.display.plain import plain
from svmqp.display.summary import Displayed, Summary, figure
from svmqp.display.words import plural
from svmqp.scorecard import baseline, tables, totals
from svmqp.scorecard.baseline import BaselineCheck
from svmqp.scorecard.baseline_file import Baseline, require_replaceable
from svmqp.scorecard.grader import Entry, Grader
from svmqp.scorecard.score import ReferenceRow, Score, UnscoredCase

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Scorecard(Displayed):
    """The true errors of every formulation, backend and tolerance. `run` makes one.

    Attributes
    ----------
    unsupported : int
        How many combinations were left out because the backend cannot take the formulation.
    """

    _scores: tuple[Score, ...]
    _entries: tuple[Entry, ...]
    _grader: Grader
    _unscored: tuple[UnscoredCase, ...]
    unsupported: int = 0

    @property
    def accuracy(self) -> float:
        """The largest error that counts as solved."""
        return self._grader.accuracy

    def __repr__(self) -> str:
        return f"Scorecard({self._title})"

    def __str__(self) -> str:
        return "\n\n".join(part.text() for part in self._parts())

    def _repr_html_(self) -> str:
        return "".join(part.html() for part in self._parts())

    def to_frame(self) -> pd.DataFrame:
        """One row for each solve: its `result`, what the solver said, and its true errors."""
        import pandas as pd

        return pd.DataFrame(map(asdict, self._scores))

    def to_dict(self) -> dict[str, Any]:
        """Every case, the totals and the references, as plain values."""
        groups = totals.grouped(self._scores, "group")
        values = {
            "accuracy": self.accuracy,
            "options": dict(self._grader.options),
            "versions": versions(),
            "settings": totals.settings(self._scores),
            "loosest": self.loosest(),
            "loosest_by_group": {group: totals.loosest(rows) for group, rows in groups.items()},
            "unsupported": self.unsupported,
            "references": [row._asdict() for row in self._references],
            "cases": [asdict(score) for score in self._scores],
        }
        return plain(values)

    def loosest(self, group: str | None = None) -> dict[str, float | None]:
        """For each backend, the loosest tolerance that solves every case; None if none does.

        Parameters
        ----------
        group : str, optional
            Consider only this group of the suite, or this data set of your own.
        """
        groups = totals.grouped(self._scores, "group")
        if group is not None and group not in groups:
            raise InputError(f"group is {group!r}; choose from {', '.join(groups)}.")
        return totals.loosest(self._scores if group is None else groups[group])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Store the error levels as a baseline. A file that is not a baseline is never replaced.

        Every case is solved again with X changed in its last bits, and stored at its worst.
        """
        require_replaceable(path)
        repeats = self._grader.repeats(self._entries, self._scores)
        baseline.at_worst(repeats, self._references, self._grader.options).write(path)

    def against(
        self, path: str | os.PathLike[str], margin: float = baseline.MARGIN
    ) -> BaselineCheck:
        """Find the cases whose errors are more than `margin` times their level in a baseline.

        Such a case is solved again with X changed in its last bits, and is reported only if every
        repeat is over the limit. A case in the baseline is also reported if this run asked for it
        and could not score it: its problem has become infeasible, say, or its backend refuses it.

        Raises
        ------
        InputError
            If the file is not a baseline, shares no case with this run, or is of other problems.
        """
        stored = Baseline.read(path)
        return baseline.check(
            stored, self._scores, self._unscored, self._references, margin, self._repeats
        )

    def summary(self) -> Summary:
        facts = {
            "Accuracy": f"{self.accuracy:g} in the objective, w and a counts as solved",
            "References": self._about_references(),
        }
        if self._grader.options:
            facts["Options"] = ", ".join(
                f"{name}={value}" for name, value in self._grader.options.items()
            )
        if self.unsupported:
            facts["Left out"] = (
                f"{plural(self.unsupported, 'solve')} that the backend does not support"
            )
        table = tables.by_setting(self._scores)
        return Summary("measured", self._title, facts, table, [tables.SETTINGS_NOTE])

    @property
    def _references(self) -> list[ReferenceRow]:
        """One for each problem. All the entries of a problem share its reference."""
        problems = {entry.reference: entry.problem for entry in self._entries}
        rows = []
        for reference, problem in problems.items():
            objective, gap = reference.solution.objective, reference.solution.gap
            rows.append(
                ReferenceRow(problem.name, problem.label, objective, gap, reference.w_bound)
            )
        return rows

    def _about_references(self) -> str:
        sources = sorted({entry.reference.solution.backend for entry in self._entries})
        gap = max(row.gap for row in self._references)
        text = f"from {' and '.join(sources)}, with recomputed gaps up to {figure(gap)}"
        bounds = [row.w_bound for row in self._references if not math.isnan(row.w_bound)]
        if bounds:
            text += f" and w proven to within {figure(max(bounds))}"
        return text

    def _repeats(self, positions: Sequence[int]) -> list[list[Score]]:
        entries = [self._entries[i] for i in positions]
        return self._grader.repeats(entries, [self._scores[i] for i in positions])

    @property
    def _title(self) -> str:
        counts = Counter(score.result for score in self._scores)
        return (
            f"of {len(self._scores):,} solves, {counts['solved']:,} were right, "
            f"{counts['wrong']:,} said optimal but were wrong, and {counts['failed']:,} failed"
        )

    def _parts(self) -> list[Summary]:
        wanted = f"the loosest tolerance that gives an accuracy of {self.accuracy:g}"
        loosest = tables.loosest(self._scores)
        return [
            self.summary(),
            Summary("settings", wanted, table=loosest, notes=[tables.LOOSEST_NOTE]),
            Summary("formulations", tables.SHARES, table=tables.by_formulation(self._scores)),
        ]


def scores_of(card: Scorecard) -> tuple[Score, ...]:
    """For the plots and the report. The scores are not part of the public interface."""
    return card._scores
