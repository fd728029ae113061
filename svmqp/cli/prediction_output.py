"""Predictions as text: lines for a pipe, or a CSV file that is safe to open in a spreadsheet."""

from __future__ import annotations

import csv
import io
import re
from dataclasses import dataclass
from typing import Any

from svmqp.display.summary import printable
from svmqp.files.table import Table
from svmqp.linalg.arrays import Floats
from svmqp.models import scores
from svmqp.models.model import (
    Model,
    class_names,
    decision_values,
    decisions,
    predictions,
    recipe_of,
)

_NUMBER = re.compile(r"[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?")
#: A cell also begins after a semicolon or a tab, for a spreadsheet that splits lines there.
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[-=+@－＝＋＠])""")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


@dataclass(frozen=True)
class PredictionOutput:
    """A label for each row, in the training file's spelling, and the score if there is one."""

    labels: list[str]
    score: dict[str, Any] | None
    #: The decision values, if they were asked for, and a name for each of their columns.
    values: Floats | None
    names: list[str]

    @classmethod
    def of(cls, model: Model, table: Table, *, with_values: bool) -> PredictionOutput:
        found = decisions(model, table)
        predicted = predictions(model, found)
        classes = class_names(model)
        labels = recipe_of(model).spell(predicted) if classes else [*map(repr, predicted.tolist())]
        score = None if table.y is None else scores.score(model.task, table.y, predicted)
        if not with_values:
            return cls(labels, score, None, [])
        values = decision_values(model, found)
        names = [f"decision {name}" for name in classes or []] if values.ndim > 1 else ["decision"]
        return cls(labels, score, values, names)

    def lines(self) -> str:
        """A line for each row, with any decision values after tabs."""
        plain = {name: _CONTROL.sub(lambda c: printable(c[0]), name) for name in set(self.labels)}
        return "\n".join("\t".join(row) for row in self._rows(plain))

    def csv(self) -> str:
        stream = io.StringIO()
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow(["prediction", *map(_not_a_formula, self.names)])
        writer.writerows(self._rows({name: _not_a_formula(name) for name in set(self.labels)}))
        return stream.getvalue()

    def _rows(self, spelling: dict[str, str]) -> list[list[str]]:
        rows = [[spelling[label]] for label in self.labels]
        if self.values is not None:
            for row, values in zip(rows, self.values.reshape(len(rows), -1).tolist(), strict=True):
                row += map(repr, values)
        return rows


def _not_a_formula(cell: str) -> str:
    """An apostrophe makes a spreadsheet show what follows as text. Numbers need none."""
    return cell if _NUMBER.fullmatch(cell) else _FORMULA.sub(r"\1'", cell)
