"""Changes of variables between formulations, and the search for one."""

from __future__ import annotations

import itertools
import math
import numbers
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, Protocol

import numpy as np

from svmqp.core import validation
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.formulation import DerivedDual, Formulation

Values = Mapping[str, Any]

#: Parameters worked out by hand, such as C·(1 − ε), need only match to this relative difference.
MATCH = 1e-9
_LONGEST_CHAIN = 100


class Valued(Protocol):
    """A `Point` or a `Solution`."""

    @property
    def variables(self) -> Values: ...
    @property
    def multipliers(self) -> Values: ...
    @property
    def objective(self) -> float: ...


@dataclass(frozen=True, eq=False)
class Point:
    """A formulation's variables and multipliers, by name, and its objective value."""

    variables: Values
    multipliers: Values
    objective: float


@dataclass(frozen=True, eq=False)
class Map:
    """A substitution that rescales and renames. Override `forward` and `backward` for any other.

    An override that cannot carry the objective gives NaN for it. `then` composes two maps, and
    `inverse` reverses one.

    Parameters
    ----------
    source, target : Formulation
    scale : float
        The target's w, b and slacks over the source's.
    value_scale : float, optional
        The target's objective over the source's; ``scale**2`` by default.
    names : mapping
        The target's name for each of the source's that differs.
    shift, value_shift : float
        Added to b, and to the objective, after the scaling.
    data : (Dataset, Dataset), optional
        The source's data and the target's, where they differ.
    """

    source: Formulation
    target: Formulation
    scale: float = 1.0
    value_scale: float = math.nan
    names: Mapping[str, str] = field(default_factory=dict)
    shift: float = field(default=0.0, kw_only=True)
    value_shift: float = field(default=0.0, kw_only=True)
    data: tuple[Dataset, Dataset] | None = field(default=None, kw_only=True)
    #: The relative difference between parameters that the map takes to be equal.
    mismatch: float = field(default=0.0, kw_only=True)

    def __post_init__(self) -> None:
        if isinstance(self.value_scale, float) and math.isnan(self.value_scale):
            object.__setattr__(self, "value_scale", validation.number("scale", self.scale) ** 2)
        for name in ("scale", "value_scale"):
            value = validation.number(name, getattr(self, name))
            if value == 0 or math.isinf(value):
                raise InputError(f"{name} is {value:g}, which has no inverse; give another.")

    def __repr__(self) -> str:
        return f"Map({self.source.label} → {self.target.label}, scale={self.scale:g})"

    def forward(self, point: Valued) -> Point:
        """Carry a point or a solution of `source` to `target`."""
        return _rescaled(point, self, self.names)

    def backward(self, point: Valued) -> Point:
        """Carry a point or a solution of `target` to `source`."""
        names = {new: old for old, new in self.names.items()}
        return _rescaled(point, self.inverse(), names)

    def inverse(self) -> Map:
        scales = 1 / self.scale, 1 / self.value_scale
        return _Derived(
            self.target,
            self.source,
            *scales,
            shift=-self.shift / self.scale,
            value_shift=-self.value_shift / self.value_scale,
            data=(self.data[1], self.data[0]) if self.data else None,
            mismatch=self.mismatch,
            forwards=(self.backward,),
            backwards=(self.forward,),
        )

    def then(self, other: Map) -> Map:
        """This map followed by `other`."""
        mismatch = _mismatch(self.target, other.source)
        if mismatch > MATCH:
            raise InputError(
                f"the first map ends at {self.target!r} but the second starts at "
                f"{other.source!r}; take the second from first.target.reduction(data)."
            )
        data = self.data or other.data
        if self.data and other.data:
            data = self.data[0], other.data[1]
        return _Derived(
            self.source,
            other.target,
            self.scale * other.scale,
            self.value_scale * other.value_scale,
            shift=self.shift * other.scale + other.shift,
            value_shift=self.value_shift * other.value_scale + other.value_shift,
            data=data,
            mismatch=self.mismatch + mismatch + other.mismatch,
            forwards=(self.forward, other.forward),
            backwards=(other.backward, self.backward),
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class _Derived(Map):
    forwards: tuple[Callable[[Valued], Point], ...]
    backwards: tuple[Callable[[Valued], Point], ...]

    def forward(self, point: Valued) -> Point:
        return _through(self.forwards, point)

    def backward(self, point: Valued) -> Point:
        return _through(self.backwards, point)


class Duality(Map):
    """One problem's variables are the other's multipliers, and the optimal values are equal."""

    def forward(self, point: Valued) -> Point:
        return Point(point.multipliers, point.variables, point.objective)

    backward = forward


def find_map(
    source: Formulation, target: Formulation, data: Dataset, *, target_data: Dataset | None = None
) -> Map:
    """The map from `source` to `target`, through the first formulation that both reduce to.

    Both are on `data`, unless `target_data` is given.

    Raises
    ------
    InputError
        If there is none, with the reason.
    """
    target_data = data if target_data is None else target_data
    (left, why_left), (right, why_right) = descents(source, data), descents(target, target_data)
    for down in left:
        for up in right:
            if same_formulation(down.target, up.target) and same_data(
                _data_after(down, data), _data_after(up, target_data)
            ):
                return down.then(up.inverse())
    for down, up in itertools.product(left, right):
        between = _data_after(down, data)
        if same_data(between, _data_after(up, target_data)):
            link = _direct_map(down.target, up.target, between)
            if link is not None:
                return down.then(link).then(up.inverse())
    ends = left[-1].target, right[-1].target
    if type(ends[0]) is type(ends[1]):
        reason = f"they reduce to {ends[0]!r} and {ends[1]!r}. Give them matching costs and slack"
        reason += ", as Classification.as_regression(epsilon) does."
        if data.y.dtype.kind == "f" and not _signed(data):
            reason += " The targets are not −1 and +1: solve on data.signed(), or pass h to it."
    else:
        reason = (
            why_left
            or why_right
            or f"they reduce to {ends[0].label} and {ends[1].label}. "
            "Give your formulation a reduction method, or pass compare a Map as via."
        )
    raise InputError(f"no map joins {source!r} and {target!r}: {reason}")


def _direct_map(first: Formulation, second: Formulation, data: Dataset) -> Map | None:
    """The map from the first to the second, if the `map_to` of either knows one."""
    ahead: Map | None = first.map_to(second, data)
    if ahead is not None:
        return ahead
    back: Map | None = second.map_to(first, data)
    return None if back is None else back.inverse()


def same_formulation(first: Formulation, second: Formulation) -> bool:
    return _mismatch(first, second) <= MATCH


def same_data(first: Dataset, second: Dataset) -> bool:
    return first is second or (not first.difference(second) and np.array_equal(first.y, second.y))


def _data_after(route: Map, data: Dataset) -> Dataset:
    return route.data[1] if route.data else data


def _signed(data: Dataset) -> bool:
    return set(data.y[data.sample_weight > 0].tolist()) == {-1, 1}


def descents(formulation: Formulation, data: Dataset) -> tuple[list[Map], str | None]:
    """The maps from `formulation` to itself and to all it reduces to, and why they stop early."""
    maps = [Map(formulation, formulation)]
    try:
        while (step := _reduction(maps[-1].target, _data_after(maps[-1], data))) is not None:
            validation.instance("the reduction", step, Map, "fm.Map(self, target)")
            maps.append(maps[-1].then(step))
            if len(maps) > _LONGEST_CHAIN:
                raise InputError(f"the reductions of {formulation.label} go round in a circle.")
    except InputError as error:
        return maps, str(error)
    return maps, None


def _reduction(formulation: Formulation, data: Dataset) -> Map | None:
    if isinstance(formulation, DerivedDual):
        return Duality(formulation, formulation.primal)
    step: Map | None = formulation.reduction(data)
    return step


def _through(steps: tuple[Callable[[Valued], Point], ...], point: Valued) -> Point:
    result = steps[0](point)
    return _through(steps[1:], result) if steps[1:] else result


def _rescaled(point: Valued, by: Map, names: Mapping[str, str]) -> Point:
    def carry(values: Values, factor: float) -> dict[str, Any]:
        return {names.get(name, name): value * factor for name, value in values.items()}

    variables = carry(point.variables, by.scale)
    if by.shift and "b" in variables:
        variables["b"] = variables["b"] + by.shift
    # Negating the objective, to maximise it, leaves the multipliers as they are.
    multipliers = carry(point.multipliers, abs(by.value_scale) / by.scale)
    return Point(variables, multipliers, point.objective * by.value_scale + by.value_shift)


def _mismatch(first: object, second: object) -> float:
    """The largest relative difference between the parameters of two formulations."""
    if first is second:
        return 0.0
    if isinstance(first, numbers.Real) and isinstance(second, numbers.Real):
        a, b = float(first), float(second)
        return 0.0 if a == b else abs(a - b) / min(max(abs(a), abs(b)), 1e308)
    if type(first) is not type(second):
        return math.inf
    if isinstance(first, Formulation):
        first, second = list(_parameters(first)), list(_parameters(second))
    if isinstance(first, list | tuple) and isinstance(second, list | tuple):
        if len(first) != len(second):
            return math.inf
        return max(map(_mismatch, first, second), default=0.0)
    if isinstance(first, str | np.ndarray):
        return 0.0 if np.array_equal(first, np.asarray(second)) else math.inf
    return math.inf


def _parameters(formulation: object) -> Iterator[object]:
    if is_dataclass(formulation):
        return (getattr(formulation, item.name) for item in fields(formulation))
    return iter(vars(formulation).values())
