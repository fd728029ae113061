"""A formulation's terms on data in chunks. The solver and the check both read them from here."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np

from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.formulation import Formulation, overrides
from svmqp.core.terms import Terms
from svmqp.distributed.chunks import Chunk, Chunks
from svmqp.distributed.survey import Moments, moments, pooled
from svmqp.linalg.arrays import Floats, dense

#: Gives a chunk's y and weights in one subproblem. A row that takes no part has the weight 0.
Labelling: TypeAlias = Callable[[Chunk], tuple[Floats, Floats]]

_Sums = TypeVar("_Sums", bound=tuple[object, ...])


class TermRows(NamedTuple):
    """Terms with their coefficients written out: the residuals at x = (w, z) are t − Ax."""

    A: Floats
    t: Floats
    lower: Floats
    upper: Floats
    ridge: Floats
    weight: Floats


@dataclass(frozen=True, eq=False)
class ChunkedProblem:
    """What a worker needs to state the terms of its chunk.

    Attributes
    ----------
    totals : (2,) array
        The weight of all the rows with y ≤ 0, and with y > 0.
    outline : Terms
        The terms of two rows that have those weights. Their q is that of the whole problem.
    centre, level
        Subtracted from X and from the targets, if b can absorb that.
    unit : float
        The likely size of f: that of the targets, or if they are 0, what q gives it.
    spread : float
        The mean squared distance of the rows from their mean.
    """

    formulation: Formulation
    labelling: Labelling
    totals: Floats
    outline: Terms
    centre: Floats
    level: float
    unit: float
    spread: float

    @classmethod
    def of(
        cls,
        chunks: Chunks,
        formulation: Formulation,
        labelling: Labelling,
        totals: Floats,
        found: Moments,
    ) -> ChunkedProblem:
        """One pass finds the targets' mean and their size."""
        outline = _outline(formulation, totals)
        b = outline.intercept
        origin = np.zeros(len(found.centre))
        problem = cls(
            formulation, labelling, totals, outline, origin, 0.0, 1.0, found.spread or 1.0
        )
        targets = chunks.reduce(problem._target_moments, pooled)
        level, variance = float(targets.centre[0]), targets.spread
        if b and not outline.q[b.column] and np.array_equal(b.terms, outline.has_row):
            problem = replace(problem, centre=found.centre, level=level)
        else:
            variance += level**2
        unit = math.sqrt(variance) or float(np.abs(outline.q).sum()) * problem.spread or 1.0
        return replace(problem, unit=unit)

    def _target_moments(self, chunk: Chunk) -> Moments:
        rows = self.rows(chunk)
        return moments(rows.t[:, None], rows.weight)

    def rows(self, chunk: Chunk) -> TermRows:
        """The terms that read the chunk's rows."""
        y, weight = self.labelling(chunk)
        # Two more rows stand for the other chunks, so that the formulation sees both classes.
        others = np.maximum(self.totals - np.bincount(y > 0, weight, 2), 0)
        terms = _terms(self.formulation, np.append(y, [-1, 1]), np.append(weight, others))
        terms = terms.take(np.flatnonzero(terms.has_row & (terms.row < len(y))))
        return _written_out(terms, chunk.X[terms.row] - self.centre, self.level)

    def bounds(self) -> TermRows:
        """The terms that read no row, such as ε ≥ 0."""
        terms = self.outline.take(np.flatnonzero(~self.outline.has_row))
        return _written_out(terms, np.zeros((len(terms), len(self.centre))), 0.0)

    def intercept(self, x: Floats) -> float:
        """f at `centre`."""
        b = self.outline.intercept
        return 0.0 if b is None else b.sign * float(x[len(self.centre) + b.column]) + self.level

    def rounded(self, x: Floats) -> Floats:
        """x, with b as it is once `intercept` has rounded it."""
        x, b = x.copy(), self.outline.intercept
        if b is not None:
            x[len(self.centre) + b.column] = b.sign * (self.intercept(x) - self.level)
        return x


def added(parts: Sequence[_Sums]) -> _Sums:
    """Named tuples of sums, added field by field."""
    return type(parts[0])(*map(sum, zip(*parts, strict=True)))  # type: ignore[arg-type]


def _written_out(terms: Terms, points: Floats, level: float) -> TermRows:
    A, t = np.hstack([points, dense(terms.E)]), (terms.target - level) + terms.offset
    return TermRows(A, t, terms.lower, terms.upper, terms.ridge, terms.weight)


def _terms(formulation: Formulation, y: Floats, weight: Floats) -> Terms:
    """The terms do not depend on X, so the row numbers stand in for it."""
    terms = formulation.terms(Dataset(np.arange(len(y)), y, None, weight))
    assert terms is not None
    return terms


def _outline(formulation: Formulation, totals: Floats) -> Terms:
    """The terms of two rows. The same rows are stated twice over, to see that nothing changes."""
    y = np.array([-1.0, 1.0])
    if overrides(formulation, "terms") and not overrides(formulation, "decision_values"):
        once = _terms(formulation, y, totals)
        twice = _terms(formulation, np.tile(y, 2), np.tile(totals, 2))
        if _is_loss_on_rows(once) and _agree(once, twice):
            return once
    raise InputError(
        f"{formulation.label} does not state its terms as ½‖w‖² plus a linear or quadratic loss on "
        "each row, which Dask input needs; choose one that does, or fit on X.compute()."
    )


def _is_loss_on_rows(terms: Terms) -> bool:
    holds_zero = (terms.lower <= 0).all() and (terms.upper >= 0).all()
    return bool(terms.features is None and terms.has_row.any() and terms.power == 2 and holds_zero)


def _agree(once: Terms, twice: Terms) -> bool:
    """Whether each row's terms in `twice` are those of the row that it repeats."""
    for rows in ((0, 1), (2, 3)):
        first = _written_out(once, np.zeros((len(once), 0)), 0.0)
        second = _written_out(twice, np.zeros((len(twice), 0)), 0.0)
        for own, repeated in zip(first, second, strict=True):
            if not np.array_equal(own[once.has_row], repeated[np.isin(twice.row, rows)]):
                return False
    return True
