"""What the built-in formulations have in common: their parameters, labels and duals."""

from __future__ import annotations

import math
from abc import abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Generic, TypeVar

from svmqp.core import validation
from svmqp.core.band import Band, Symbols
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.formulation import Formulation
from svmqp.core.maps import Duality, Map
from svmqp.core.terms import Terms
from svmqp.formulations._pieces import Costs
from svmqp.formulations.parameters import (
    LEAST_NU,
    Slack,
    checked_cost,
    checked_epsilon,
    checked_slack,
    power_of,
)
from svmqp.linalg.arrays import Floats, Matrix


class BuiltIn(Formulation):
    """A primal that comes with its dual. Each is a frozen dataclass."""

    _label: ClassVar[str]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "_label" not in vars(cls):
            cls._label = cls.__name__

    @property
    def label(self) -> str:
        return self._label

    @property
    def power(self) -> float:
        """The power p to which slacks are raised."""
        return 1

    def targets(self, data: Dataset) -> Floats:
        return data.signs

    def _inputs(self, data: Dataset, cost: float) -> tuple[Matrix, Floats, Costs]:
        """Φ, y and the costs, for the rows of positive weight."""
        Phi, y, weight = data.features, self.targets(data), data.sample_weight
        if not weight.all():
            Phi, y, weight = Phi[weight > 0], y[weight > 0], weight[weight > 0]
        return Phi, y, Costs(cost, weight, self.power)


class WithBand(BuiltIn):
    """A primal whose terms are hinges, so that a user's backend can see them as a band."""

    @abstractmethod
    def terms(self, data: Dataset) -> Terms: ...

    def band(self, data: Dataset) -> Band:
        C = getattr(self, "scaled_cost", getattr(self, "C", 1.0))
        return Band(partial(self.terms, data), C, data.sample_weight, self.power)

    def symbols(self, data: Dataset) -> Symbols:
        return Symbols.of(self.terms(data), len(data))


class Nu(BuiltIn):
    """A ν form, in which the margin or the tube's width is a variable."""

    nu: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "nu", validation.number("nu", self.nu))
        if not LEAST_NU <= self.nu <= 1:
            least = f"{LEAST_NU:g} ≤" if 0 < self.nu < LEAST_NU else "0 <"
            raise InputError(f"nu is {self.nu:.15g}; give {least} nu ≤ 1.")


class Primal(WithBand):
    """A primal of the paper, with a cost `C` and a kind of `slack`."""

    C: float
    slack: Slack

    def __post_init__(self) -> None:
        object.__setattr__(self, "C", checked_cost(self.C, hard=True))
        object.__setattr__(self, "slack", checked_slack(self.slack))

    @property
    def power(self) -> float:
        return 1 if math.isinf(self.C) else power_of(self.slack)


class Scaled(Primal):
    """A primal that has been divided through by 1 − ε."""

    epsilon: float

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "epsilon", checked_epsilon(self.epsilon, below=1))

    @property
    def scaled_cost(self) -> float:
        """C″: C (1 − ε)^(p − 2), which is C / (1 − ε) for linear slack and C for squared."""
        return float(self.C / (1 - self.epsilon) ** (2 - self.power))


_Primal = TypeVar("_Primal", bound=BuiltIn)


@dataclass(frozen=True, repr=False)
class Dual(Formulation, Generic[_Primal]):
    """The dual of `primal`, whose parameters it shares."""

    primal: _Primal
    _label: ClassVar[str]

    def __repr__(self) -> str:
        return f"{self.primal!r}.dual()"

    def __getattr__(self, name: str) -> Any:
        if name in {"C", "epsilon", "nu", "slack", "power"}:
            return getattr(self.primal, name)
        raise AttributeError(name)

    @property
    def label(self) -> str:
        return self._label

    @property
    def is_dual(self) -> bool:
        return True

    def dual(self) -> _Primal:
        return self.primal

    def band(self, data: Dataset) -> Band | None:
        return self.primal.band(data)

    def terms(self, data: Dataset) -> Terms | None:
        return self.primal.terms(data)

    def symbols(self, data: Dataset) -> Symbols | None:
        return self.primal.symbols(data)

    def targets(self, data: Dataset) -> Floats:
        return self.primal.targets(data)

    def reduction(self, data: Dataset) -> Map:
        return Duality(self, self.primal)
