"""What a plot of the rows needs from a solution, whichever formulation it solves."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from svmqp.core import validation
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.kernels import Precomputed
from svmqp.core.solution import Solution, model_of
from svmqp.core.terms import Terms
from svmqp.display.words import plural
from svmqp.linalg.arrays import Floats, Mask, dense
from svmqp.plots._labels import solution_title
from svmqp.plots._row_loss import RowLoss, row_loss, terms_on_rows


@dataclass(frozen=True, eq=False)
class PlotData:
    """A data set, and the solution on it if there is one. Arrays leave out rows of weight 0.

    A problem sees two classes, which have `signs`; or real `targets`; or one class, with neither.
    """

    data: Dataset
    signs: Floats | None
    targets: Floats | None
    solution: Solution | None = None
    loss: RowLoss | None = None

    @property
    def kept(self) -> Mask:
        return self.data.sample_weight > 0

    @property
    def title(self) -> str:
        return "Data" if self.solution is None else solution_title(self.solution)

    @property
    def free_range(self) -> tuple[float, float] | None:
        """The values of y·f, of f − y, or with one class of f, at which a row costs nothing."""
        return self.loss.free_range if self.loss else None

    @property
    def has_tube(self) -> bool:
        """Whether the free range has two ends, with room between them."""
        low, high = self.free_range or (0.0, 0.0)
        return 0 < high - low < math.inf

    def coordinates(self, plot: str, width: int) -> Floats:
        """The points, for a plot that needs exactly `width` features."""
        features = self.data.X.shape[1]
        if isinstance(self.data.kernel, Precomputed):
            raise InputError(
                f"{plot} needs coordinates and a precomputed kernel has none; use plots.margins."
            )
        if features != width:
            other = {1: "fit", 2: "boundary"}.get(features, "margins")
            raise InputError(
                f"the data has {plural(features, 'feature')} and {plot} draws {width}; "
                f"use plots.{other}."
            )
        return dense(self.data.X[self.kept])


def of_data(data: Dataset) -> PlotData:
    kept = data.sample_weight > 0
    if data.class_names:
        return PlotData(data, data.signs[kept], None)
    return PlotData(data, None, data.targets[kept])


def of_solution(solution: Solution) -> PlotData:
    validation.instance("solution", solution, Solution, "the result of svmqp.solve")
    model_of(solution)  # raises, with the reason, if there is no f to draw
    terms = terms_on_rows(solution)
    shown = _with_labels(solution, terms)
    if terms is None:
        return shown
    rows = int(shown.kept.sum())
    signs = np.ones(rows) if shown.signs is None else shown.signs
    origins = np.zeros(rows) if shown.targets is None else shown.targets
    return replace(shown, loss=row_loss(solution, terms, signs, origins))


def _with_labels(solution: Solution, terms: Terms | None) -> PlotData:
    """The labels as the problem reads them. A regressor may take two values for real targets."""
    data = solution.data
    kept = data.sample_weight > 0
    if terms is not None and not terms.lower.any() and np.ptp(terms.target) == 0:
        return PlotData(data, None, None, solution)  # every row asks for the same: one class
    targets = solution.formulation.targets(data)
    if targets is None and terms is not None and _aims_at_y(terms, data):
        targets = data.targets
    if targets is None or (data.class_names and np.array_equal(targets[kept], data.signs[kept])):
        return replace(of_data(data), solution=solution)
    return PlotData(data, None, targets[kept], solution)


def _aims_at_y(terms: Terms, data: Dataset) -> bool:
    if data.y.dtype != np.float64:
        return False
    y = data.y[terms.row[terms.has_row]]
    return np.allclose(terms.target[terms.has_row], y, rtol=1e-12, atol=0)
