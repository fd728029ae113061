"""What a plot needs to know of a solution, whichever formulation it solves."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from svmqp.comparator.mapped_solution import MappedSolution
from svmqp.core import validation
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.kernels import Precomputed
from svmqp.core.solution import Solution, model_of
from svmqp.formulations import LABELS, NU_LABELS
from svmqp.linalg.arrays import Floats, Mask, dense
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
    #: With one class there are no targets, and the problem asks for f ≥ 0.
    one_class: bool = False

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
        if isinstance(nu := getattr(formulation, "nu", None), float):
            parts.append(f"ν = {nu:g}")
        if isinstance(C, float | int):
            parts.append("no slack" if math.isinf(C) else f"C = {C:.4g}")
            if (power := getattr(formulation, "power", 1)) != 1:
                parts.append("squared slack" if power == 2 else f"p = {power:g}")
        name = primed(formulation.label)
        name = f"({name})" if formulation.label in LABELS + NU_LABELS else name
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
    data, mapped = source.data, MappedSolution(source)
    kept = data.sample_weight > 0
    support = np.isin(np.flatnonzero(kept), source.support)
    if mapped.terms is not None and np.isinf(mapped.edges[1]).all():
        return Reading(data, source, kept, None, mapped.edges[0, kept], support, one_class=True)
    bare = read(data)
    signs, targets = bare.signs, bare.targets
    own = source.formulation.targets(data)
    if own is not None and not np.array_equal(own[kept], targets):
        signs, targets = None, own[kept]  # a regressor on two values that are not ±1
    if mapped.terms is None:
        return Reading(data, source, kept, signs, targets, support)

    lo, hi = mapped.edges[:, kept]
    edges = None if signs is None else (float(lo[signs > 0][0]), float(hi[signs > 0][0]))
    if not np.isfinite(hi - lo).all():
        if edges and edges[0] > 0:  # a ν classifier aims at ±ρ
            targets = targets * edges[0]
        return Reading(data, source, kept, signs, targets, support, edges)
    half_width = float(hi[0] - lo[0]) / 2
    return Reading(data, source, kept, signs, (lo + hi) / 2, support, edges, half_width)


def with_settings(
    classifier: Solution, regressors: Iterable[Solution]
) -> list[tuple[float, Solution]]:
    """Each regressor with its ε or, for a ν classifier, its C. On targets μ ± h it is over h."""
    if not isinstance(regressors, Iterable):
        raise InputError(f"regressors is {type(regressors).__name__}; give a list of solutions.")
    is_nu = hasattr(classifier.formulation, "nu")
    name, symbol = ("C", "C") if is_nu else ("epsilon", "ε")
    pairs = []
    for solution in regressors:
        validation.instance("a regressor", solution, Solution, "the result of svmqp.solve")
        formulation = solution.formulation
        setting = getattr(formulation, name, None)
        if setting is None or hasattr(formulation, "nu") != is_nu:
            lack = f"has no {symbol}" if setting is None else "is not this classifier's partner"
            raise InputError(
                f"{formulation.label} {lack}; give the classifier first, and then "
                f"solutions of classifier.formulation.as_regression({name})."
            )
        targets = formulation.targets(solution.data)
        h = 1 if targets is None else float(np.ptp(targets[solution.data.sample_weight > 0])) / 2
        pairs.append((setting / (h or 1), solution))
    if not pairs:
        raise InputError("regressors is empty; give at least one solution.")
    return pairs


def span(values: Floats, padding: float = 0.08) -> tuple[float, float]:
    """Limits with some room around the values, even if these are all the same."""
    low, high = float(values.min()), float(values.max())
    room = padding * (high - low) or 0.1 * abs(low) or 1.0
    return low - room, high + room
