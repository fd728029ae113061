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
    most_probable,
    predictions,
    probabilities,
    recipe_of,
)

#: What a one-class model predicts outside and inside its boundary.
_ONE_CLASS = ["-1", "1"]
_NUMBER = re.compile(r"[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?")
#: A cell also begins after a semicolon or a tab, for a spreadsheet that splits lines there.
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[-=+@－＝＋＠])""")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


@dataclass(frozen=True)
class PredictionOutput:
    """A label for each row, in the training file's spelling, and the score if there is one."""

    labels: list[str]
    score: dict[str, Any] | None
    #: The classes that the columns of `probabilities`, or of many `values`, are for.
    classes: list[str]
    #: These two are None unless they were asked for.
    probabilities: Floats | None
    values: Floats | None

    @classmethod
    def of(
        cls, model: Model, table: Table, *, with_values: bool, with_probabilities: bool
    ) -> PredictionOutput:
        found, classes = decisions(model, table), class_names(model)
        chances = probabilities(model, found) if with_probabilities else None
        if classes and chances is not None:
            predicted = most_probable(model, chances)
        else:
            predicted = predictions(model, found)
        labels = recipe_of(model).spell(predicted) if classes else [*map(repr, predicted.tolist())]
        score = None if table.y is None else scores.score(model.task, table.y, predicted)
        values = decision_values(model, found) if with_values else None
        return cls(labels, score, classes or _ONE_CLASS, chances, values)

    def to_dict(self) -> dict[str, Any]:
        result: dict[str, Any] = {"predictions": self.labels, "score": self.score}
        if self.probabilities is not None:
            result |= {"classes": self.classes, "probabilities": self.probabilities}
        if self.values is not None:
            result["decision_values"] = self.values
        return result

    def lines(self) -> str:
        """A line for each row, with any probabilities and decision values after tabs."""
        plain = {name: _CONTROL.sub(lambda c: printable(c[0]), name) for name in set(self.labels)}
        return "\n".join("\t".join(row) for row in self._rows(plain))

    def csv(self) -> str:
        stream = io.StringIO()
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow(["prediction", *map(_not_a_formula, self._columns())])
        writer.writerows(self._rows({name: _not_a_formula(name) for name in set(self.labels)}))
        return stream.getvalue()

    def _columns(self) -> dict[str, Floats]:
        """The columns after the label, by their headings."""
        columns = {}
        for word, numbers in (("probability", self.probabilities), ("decision", self.values)):
            if numbers is not None and numbers.ndim == 1:
                columns[word] = numbers
            elif numbers is not None:
                headings = [f"{word} {name}" for name in self.classes]
                columns.update(zip(headings, numbers.T, strict=True))
        return columns

    def _rows(self, spelling: dict[str, str]) -> list[list[str]]:
        rows = [[spelling[label]] for label in self.labels]
        for column in self._columns().values():
            for row, value in zip(rows, column.tolist(), strict=True):
                row.append(repr(value))
        return rows


def _not_a_formula(cell: str) -> str:
    """An apostrophe makes a spreadsheet show what follows as text. Numbers need none."""
    return cell if _NUMBER.fullmatch(cell) else _FORMULA.sub(r"\1'", cell)
