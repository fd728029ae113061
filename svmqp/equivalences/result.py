"""The result of `atlas`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from svmqp.comparator.comparison import Verdict, worst
from svmqp.core.dataset import Dataset, describe_data
from svmqp.display.plain import plain
from svmqp.display.statement import symbol_for
from svmqp.display.summary import Displayed, Summary, figure
from svmqp.display.words import plural
from svmqp.equivalences.solver import Evidence
from svmqp.equivalences.statements import EQUIVALENCES, Equivalence

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = "number", "name", "statement", "source", "parameters", "verdict", "error", "reason"


@dataclass(frozen=True, eq=False)
class Atlas(Displayed):
    """The known equivalences, as they came out on one data set.

    Attributes
    ----------
    evidence : mapping
        For each equivalence that was checked, by its number: its `parameters`, `verdict`, `error`
        and `reason`, and the `comparisons` that they rest on.
    left_out : mapping
        For each of the others, the condition that the data or the kernel does not meet.
    """

    data: Dataset
    evidence: Mapping[int, Evidence]
    left_out: Mapping[int, str]

    @property
    def verdict(self) -> Verdict:
        """The worst of the verdicts; "inconclusive" if nothing could be checked."""
        if not self.evidence:
            return "inconclusive"
        return worst(found.verdict for found in self.evidence.values())

    @property
    def checked(self) -> list[tuple[Equivalence, Evidence]]:
        return [(e, self.evidence[e.number]) for e in EQUIVALENCES if e.number in self.evidence]

    def __repr__(self) -> str:
        return f"Atlas({self.verdict}: {self._title})"

    def to_frame(self) -> pd.DataFrame:
        """One row for each equivalence that was checked."""
        import pandas as pd

        return pd.DataFrame(self._records(), columns=_COLUMNS)

    def to_dict(self) -> dict[str, Any]:
        left_out = [
            {"number": e.number, "statement": e.statement, "reason": self.left_out[e.number]}
            for e in EQUIVALENCES
            if e.number in self.left_out
        ]
        values = {
            "verdict": self.verdict,
            "data": describe_data(self.data),
            "equivalences": self._records(),
            "left_out": left_out,
        }
        return plain(values)

    def summary(self) -> Summary:
        table = [("", "equivalence", "parameters", "verdict", "error")]
        notes = []
        for each, found in self.checked:
            number, settings = str(each.number), parameters_text(found.parameters)
            table.append((number, each.name, settings, found.verdict, figure(found.error)))
            if found.verdict != "holds":
                notes.append(f"{number}, {found.verdict}: {found.reason}.")
        return Summary(
            self.verdict,
            self._title,
            {"Data": describe_data(self.data)},
            table if self.evidence else (),
            notes + self._left_out_notes(),
            text_columns=4,
        )

    @property
    def _title(self) -> str:
        counts = Counter(found.verdict for found in self.evidence.values())
        parts = [f"{plural(len(self.evidence), 'equivalence')} checked"]
        if counts["fails"]:
            parts.append(plural(counts["fails"], "fails", "fail"))
        if counts["inconclusive"]:
            parts.append(f"{counts['inconclusive']} inconclusive")
        if self.left_out:
            parts.append(f"{len(self.left_out)} left out")
        return ", ".join(parts)

    def _left_out_notes(self) -> list[str]:
        """Those that are left out for the same reason share a note."""
        numbers: dict[str, list[str]] = {}
        for number, reason in self.left_out.items():
            numbers.setdefault(reason, []).append(str(number))
        return [f"Left out {', '.join(these)}: {reason}" for reason, these in numbers.items()]

    def _records(self) -> list[dict[str, Any]]:
        records = []
        for each, found in self.checked:
            stated = each.number, each.name, each.statement, each.source
            measured = dict(found.parameters), found.verdict, found.error, found.reason
            records.append(dict(zip(_COLUMNS, stated + measured, strict=True)))
        return records


def parameters_text(parameters: Mapping[str, float]) -> str:
    return ", ".join(f"{symbol_for(name)} {value:.3g}" for name, value in parameters.items())
