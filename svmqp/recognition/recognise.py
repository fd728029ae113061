"""Recognise the `Terms` in a CVXPY problem, and carry points between the two."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

import numpy as np

from svmqp.core.conic import ConicPoint, ConicProblem
from svmqp.core.dataset import Dataset
from svmqp.core.program import Program
from svmqp.core.terms import Terms
from svmqp.linalg.arrays import Floats, Indices
from svmqp.recognition.data_rows import data_rows
from svmqp.recognition.duality import Dualise
from svmqp.recognition.layout import Layout
from svmqp.recognition.separable import Separable, Step
from svmqp.recognition.simplify import is_recognisable, separable_form, simplifying_steps
from svmqp.recognition.squares import SquareAsTerm

if TYPE_CHECKING:
    from svmqp.recognition.standard_form import StandardForm

_NO_COLUMNS = np.zeros(0, dtype=np.intp)


@dataclass(frozen=True, eq=False)
class Reduction:
    """The steps from a quadratic program's standard form to its terms."""

    conic: ConicProblem
    start: Separable
    steps: list[Step]
    layout: Layout

    @property
    def dualised(self) -> bool:
        """Whether the problem is the dual of the terms, as when a user writes the SVM's dual."""
        return any(isinstance(step, Dualise) for step in self.steps)

    @property
    def largest_constant(self) -> float:
        """Of the objective on the way. Its rounding stays, even where it is later cancelled."""
        forms = [self.start, *(step.after for step in self.steps)]
        return max(abs(form.constant) for form in forms)

    def forward(self, x: Floats, y: Floats) -> tuple[Floats, Floats, Floats]:
        """w, z and u of the terms, from a point of the standard form."""
        u = np.concatenate([-y, self.start.residuals(x)[len(y) :]])  # the rest have a ridge of 1
        for step in self.steps:
            x, u = step.forward(x, u)
        return self.layout.forward(x, u)

    def back(self, w: Floats, z: Floats, u: Floats) -> ConicPoint:
        """The reverse. Each variable that was removed is at its best, given the others."""
        x, u = self.layout.back(w, z, u)
        for step in reversed(self.steps):
            x, u = step.back(x, u)
        return ConicPoint(self.conic, x + 0.0, 0.0 - u[: len(self.conic.b)])


@dataclass(frozen=True, eq=False, kw_only=True)
class RecognisedTerms(Terms):
    """Terms that know the way back to the problem that they were found in."""

    reduction: Reduction
    #: Both are None if only the standard form is known.
    program: Program | None = None
    standard: StandardForm | None = None
    #: Whether the user's w is among the penalised variables, if there is one.
    bounds_w: bool = True

    def plain(self) -> Terms:
        """The terms alone, which hold nothing of CVXPY's."""
        return Terms(**_fields(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return _terms_of, (_fields(self),)


def recognise(
    program: Program, data: Dataset, label: str, cache: dict[Any, Any] | None = None
) -> RecognisedTerms | None:
    """The terms of a program that was built on `data`; None if it is not a quadratic program."""
    from svmqp.recognition.standard_form import standard_form_of  # imports CVXPY, which is slow

    program, standard = standard_form_of(program, label, cache)
    if standard is None or not is_recognisable(standard.conic):
        return None
    columns = standard.columns_of(program.variables)
    names = standard.names_of_blocks(program.constraints)
    reduction = _reduction(standard.conic, standard.sizes, columns, data)
    layout, dualised = reduction.layout, reduction.dualised
    arrays = _arrays(reduction, {} if dualised else columns, {} if dualised else names)
    if layout.rows is not None:
        arrays["weight"] = _weights(arrays, data)
    w = columns.get("w", layout.w)
    bounds_w = not dualised and len(w) > 0 and bool(np.isin(w, layout.w).all())
    return RecognisedTerms(**arrays, program=program, standard=standard, bounds_w=bounds_w)


def recognise_standard_form(conic: ConicProblem, sizes: list[int]) -> RecognisedTerms | None:
    """As `recognise`, with no names and no data. `sizes` holds each constraint's number of rows."""
    if not is_recognisable(conic):
        return None
    return RecognisedTerms(**_arrays(_reduction(conic, sizes, {}, None), {}, {}))


def _reduction(
    conic: ConicProblem, sizes: list[int], columns: Mapping[str, Indices], data: Dataset | None
) -> Reduction:
    w, b = columns.get("w", _NO_COLUMNS), columns.get("b", _NO_COLUMNS)
    protected = np.zeros(len(conic.q), dtype=bool)
    protected[w] = protected[b] = True
    start = separable_form(conic, sizes, protected)
    steps = simplifying_steps(start)
    form = steps[-1].after if steps else start
    if any(isinstance(step, Dualise) for step in steps):
        w, b = _NO_COLUMNS, _NO_COLUMNS

    intercept = int(b[0]) if len(b) == 1 else None
    penalised = np.flatnonzero(form.p > 0)
    rows = None if data is None else data_rows(form, data, w, intercept)
    if rows is not None and len(penalised) > len(w):
        steps.append(SquareAsTerm.of(form, np.setdiff1d(penalised, w)))
        form = steps[-1].after
        rows = rows.padded(len(form.t))
    layout = Layout.of(form, penalised if rows is None else w, rows, intercept)
    return Reduction(conic, start, steps, layout)


def _arrays(
    reduction: Reduction, columns: Mapping[str, Indices], names: Mapping[int, str]
) -> dict[str, Any]:
    layout = reduction.layout
    sign = -1 if reduction.conic.maximised != reduction.dualised else 1
    return layout.arrays() | {
        "weight": np.ones(len(layout.terms)),
        "names": _names_of(layout.z, columns),
        "blocks": layout.blocks(names),
        "scale": sign * layout.penalty,
        "reduction": reduction,
    }


def _names_of(z: Indices, columns: Mapping[str, Indices]) -> tuple[str, ...]:
    """The user's name for each of these variables, or z[i] for one that CVXPY brought in."""
    names = [f"z[{place}]" for place in range(len(z))]
    for name, own in columns.items():
        _, places, entries = np.intersect1d(z, own, return_indices=True)
        for place, entry in zip(places.tolist(), entries.tolist(), strict=True):
            names[place] = name if len(own) == 1 else f"{name}[{entry}]"
    return tuple(names)


def _weights(arrays: Mapping[str, Any], data: Dataset) -> Floats:
    """The rows' sample weights, if the costs follow them. Otherwise ones."""
    weight = np.append(data.sample_weight, 1.0)[arrays["row"]]
    ridge, ones = arrays["ridge"], np.ones(len(weight))
    cost = np.divide(1, ridge, out=arrays["upper"] - arrays["lower"], where=ridge > 0)
    priced = np.isfinite(cost) & (cost > 0)
    if not weight.all() or not priced.any():
        return ones
    spreads = [np.ptp(np.log(cost[priced] / each[priced])) for each in (weight, ones)]
    return weight if spreads[0] <= spreads[1] else ones


def _fields(terms: Terms) -> dict[str, Any]:
    return {field.name: getattr(terms, field.name) for field in fields(Terms)}


def _terms_of(arrays: dict[str, Any]) -> Terms:
    return Terms(**arrays)
