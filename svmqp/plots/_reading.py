"""What a plot needs to know of a solution, whichever formulation it solves."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from svmqp.core import validation
from svmqp.core.arrays import Floats, Mask, dense
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.kernels import Precomputed
from svmqp.core.solution import Solution, model_of
from svmqp.formulations import LABELS
from svmqp.plots._style import primed


@dataclass(frozen=True, eq=False)
class Reading:
    """A data set, and the solution on it if there is one. Arrays leave out rows of weight 0."""

    data: Dataset
    solution: Solution | None
    kept: Mask
    #: ±1 where the problem sees two classes, and None where it sees real targets.
    signs: Floats | None
    #: What f aims at: the label, or the middle of the tube.
    targets: Floats
    support: Mask
    #: With two classes, the problem asks for near ≤ y·f ≤ far.
    edges: tuple[float, float] | None = None
    half_width: float | None = None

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
                f"the data has {features:,} feature{'s' * (features > 1)} and {plot} draws "
                f"{width}; use plots.{other}."
            )
        return dense(self.data.X[self.kept])

    @property
    def title(self) -> str:
        if self.solution is None:
            return "Data"
        formulation = self.solution.formulation
        C, epsilon = getattr(formulation, "C", None), getattr(formulation, "epsilon", None)
        parts = []
        if isinstance(epsilon, float):
            # Near 1, what matters is the distance from 1.
            parts.append(
                f"ε = 1 − {1 - epsilon:.3g}" if 0.9999 < epsilon < 1 else f"ε = {epsilon:g}"
            )
        if isinstance(C, float | int):
            parts.append("no slack" if math.isinf(C) else f"C = {C:.4g}")
            if math.isfinite(C) and getattr(formulation, "slack", None) == "squared":
                parts.append("squared slack")
        name = primed(formulation.label)
        name = f"({name})" if formulation.label in LABELS else name
        name += f" with {', '.join(parts)}" * bool(parts)
        return name + ": not optimal" * (self.solution.status != "optimal")


def read(source: Solution | Dataset) -> Reading:
    if isinstance(source, Dataset):
        kept = source.sample_weight > 0
        signs = source.signs[kept] if source.class_names else None
        targets = source.targets[kept] if signs is None else signs
        return Reading(source, None, kept, signs, targets, np.zeros(len(targets), bool))
    validation.instance("solution", source, Solution, "the result of svmqp.solve")
    model_of(source)
    data, bare = source.data, read(source.data)
    kept, signs, targets = bare.kept, bare.signs, bare.targets
    own = source.formulation.targets(data)
    if own is not None and not np.array_equal(own[kept], targets):
        signs, targets = None, own[kept]  # a regressor on two values that are not ±1
    support = np.isin(np.flatnonzero(kept), source.support)
    if (band := source.formulation.band(data)) is None:
        return Reading(data, source, kept, signs, targets, support)

    lo, hi = band.lo[kept], band.hi[kept]
    edges = None if signs is None else (float(lo[signs > 0][0]), float(hi[signs > 0][0]))
    if not np.isfinite(hi - lo).all():
        return Reading(data, source, kept, signs, targets, support, edges)
    half_width = float(hi[0] - lo[0]) / 2
    return Reading(data, source, kept, signs, (lo + hi) / 2, support, edges, half_width)


def with_epsilons(regressors: Iterable[Solution]) -> list[tuple[float, Solution]]:
    """Each regressor with its ε, in the order given."""
    if not isinstance(regressors, Iterable):
        raise InputError(f"regressors is {type(regressors).__name__}; give a list of solutions.")
    pairs = []
    for solution in regressors:
        validation.instance("a regressor", solution, Solution, "the result of svmqp.solve")
        epsilon = getattr(solution.formulation, "epsilon", None)
        if epsilon is None:
            raise InputError(
                f"{solution.formulation.label} has no ε; give the classifier first, and then "
                "solutions of classifier.formulation.as_regression(epsilon)."
            )
        pairs.append((epsilon, solution))
    if not pairs:
        raise InputError("regressors is empty; give at least one solution.")
    return pairs


def span(values: Floats, padding: float = 0.08) -> tuple[float, float]:
    """Limits with some room around the values, even if these are all the same."""
    low, high = float(values.min()), float(values.max())
    room = padding * (high - low) or 0.1 * abs(low) or 1.0
    return low - room, high + room
