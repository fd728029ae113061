"""A piecewise linear or quadratic loss on each row, from which `Terms` are put together."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, TypeAlias

import numpy as np

from svmqp.linalg.arrays import Floats

#: One number for all the rows, or one for each.
PerRow: TypeAlias = Floats | float


@dataclass(frozen=True, eq=False)
class Loss:
    """L(s) = max over lower ≤ u ≤ upper of u·s − ½ ridge u², on each row's residual s = t − f.

    ==========================  ============  ======  ======
    Loss                        lower         upper   ridge
    ==========================  ============  ======  ======
    C·max(s, 0)                 0             C       0
    C·max(s, 0)²                0             inf     1/(2C)
    The constraint f ≥ t        0             inf     0
    C·s²                        −inf          inf     1/(2C)
    C·max(τs, (τ − 1)s)         C(τ − 1)      Cτ      0
    C·Huber_δ(s)                −Cδ           Cδ      1/C
    ==========================  ============  ======  ======

    Parameters
    ----------
    target, offset : float or array
        t = target + offset. Give y ± ε in two parts, since adding them would round away a small ε.
    lower, upper, ridge : float or array
        For a row of weight 1.
    variables : mapping
        The coefficient of each unpenalised variable in f = w·φ + .... By default there is one, the
        intercept ``b``.
    multipliers, slacks : tuple of str
        What the builder calls u and s. Two names are those of the positive and the negative part.
    sign : float or array
        The names stand for sign·u and sign·s.
    power : float
        With a ridge, the loss grows as |s|^power / (power × ridge).
    """

    target: PerRow
    lower: PerRow
    upper: PerRow
    ridge: PerRow = 0.0
    _: KW_ONLY
    offset: PerRow = 0.0
    variables: Mapping[str, PerRow] = field(default_factory=lambda: {"b": 1.0})
    multipliers: tuple[str, ...] = ()
    slacks: tuple[str, ...] = ()
    sign: PerRow = 1.0
    power: float = 2.0

    @classmethod
    def hinge(cls, sign: PerRow, target: PerRow, C: float, power: float = 1, **rest: Any) -> Loss:
        """C·max(sign·(t − f), 0)^power. With C infinite, the constraint sign·f ≥ sign·t."""
        if math.isinf(C):
            bound = math.inf
            rest["slacks"] = ()
        elif power == 1:
            bound = C
        else:
            bound = math.inf
            rest |= {"ridge": 1 / (power * C), "power": power}
        pushes_up = np.greater(sign, 0)
        lower, upper = np.where(pushes_up, 0.0, -bound), np.where(pushes_up, bound, 0.0)
        return cls(target, lower, upper, sign=sign, **rest)
