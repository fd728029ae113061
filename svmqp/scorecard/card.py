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
from svmqp.display.summary import Displayed, Summary, figure
from svmqp.scorecard import baseline, tables, tally
from svmqp.scorecard.baseline import BaselineCheck
from svmqp.scorecard.baseline_file import Baseline, require_replaceable
from svmqp.scorecard.score import ReferenceRow, Score
from svmqp.scorecard.trial import Entry, Trial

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
    _trial: Trial
    unsupported: int = 0

    @property
    def accuracy(self) -> float:
        """The largest error that counts as solved."""
        return self._trial.accuracy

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
        """What ``svmqp scorecard --json`` prints."""
        groups = tally.split(self._scores, "group")
        return {
            "accuracy": self.accuracy,
            "options": dict(self._trial.options),
            "versions": versions(),
            "settings": tally.settings(self._scores),
            "loosest": self.loosest(),
            "loosest_by_group": {group: tally.loosest(rows) for group, rows in groups.items()},
            "unsupported": self.unsupported,
            "references": [row._asdict() for row in self._references],
            "cases": [asdict(score) for score in self._scores],
        }

    def loosest(self, group: str | None = None) -> dict[str, float | None]:
        """For each backend, the loosest tolerance that solves every case; None if none does.

        Parameters
        ----------
        group : str, optional
            Consider only this group of the suite, or this data set of your own.
        """
        groups = tally.split(self._scores, "group")
        if group is not None and group not in groups:
            raise InputError(f"group is {group!r}; choose from {', '.join(groups)}.")
        return tally.loosest(self._scores if group is None else groups[group])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Store the error levels as a baseline. A file that is not a baseline is never replaced.

        Every case is solved again with X changed in its last bits, and stored at its worst.
        """
        require_replaceable(path)
        samples = self._samples(range(len(self._scores)))
        baseline.of(samples, self._references, self._trial.options).write(path)

    def against(
        self, path: str | os.PathLike[str], margin: float = baseline.MARGIN
    ) -> BaselineCheck:
        """Find the cases whose errors are more than `margin` times their level in a baseline.

        Such a case is solved again with X changed in its last bits, and must stay that bad.

        Raises
        ------
        InputError
            If the file is not a baseline, shares no case with this run, or is of other problems.
        """
        stored = Baseline.read(path)
        return baseline.check(self._scores, self._references, stored, margin, self._samples)

    def summary(self) -> Summary:
        gap = max(row.gap for row in self._references)
        bounds = [row.w_bound for row in self._references if not math.isnan(row.w_bound)]
        sources = sorted({entry.reference.solution.backend for entry in self._entries})
        facts = {
            "Accuracy": f"{self.accuracy:g} in the objective, w and a counts as solved",
            "References": f"from {' and '.join(sources)}, with recomputed gaps up to {figure(gap)}"
            + (f" and w proven to within {figure(max(bounds))}" if bounds else ""),
        }
        if self._trial.options:
            facts["Options"] = ", ".join(
                f"{name}={value}" for name, value in self._trial.options.items()
            )
        if self.unsupported:
            facts["Left out"] = f"{self.unsupported:,} solves that their backend does not support"
        table = tables.by_setting(self._scores)
        return Summary("measured", self._title, facts, table, [tables.SETTINGS_NOTE])

    @property
    def _references(self) -> list[ReferenceRow]:
        return [
            ReferenceRow(p.name, p.label, r.solution.objective, r.solution.gap, r.w_bound)
            for r, p in {entry.reference: entry.problem for entry in self._entries}.items()
        ]

    def _samples(self, rows: Sequence[int]) -> list[list[Score]]:
        return self._trial.samples(
            [self._entries[i] for i in rows], [self._scores[i] for i in rows]
        )

    @property
    def _title(self) -> str:
        counts = Counter(score.result for score in self._scores)
        return (
            f"of {len(self._scores):,} solves, {counts['solved']:,} were right, "
            f"{counts['wrong']:,} said optimal but were wrong, and {counts['failed']:,} failed"
        )

    def _parts(self) -> list[Summary]:
        wanted = f"the loosest tolerance that gives an accuracy of {self.accuracy:g}"
        loosest, shares = tables.loosest(self._scores), tables.by_formulation(self._scores)
        return [
            self.summary(),
            Summary("settings", wanted, table=loosest, notes=[tables.LOOSEST_NOTE]),
            Summary("formulations", tables.SHARES, {}, shares),
        ]


def scores_of(card: Scorecard) -> tuple[Score, ...]:
    return card._scores
