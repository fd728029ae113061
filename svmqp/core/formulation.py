"""What every formulation is: something that builds a CVXPY problem from data."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from svmqp.display.statement import Statement, statement_of

if TYPE_CHECKING:
    from svmqp.core.band import Band, Symbols
    from svmqp.core.dataset import Dataset
    from svmqp.core.maps import Map
    from svmqp.core.program import Program
    from svmqp.linalg.arrays import Floats


class Formulation(ABC):
    """A convex program over a `Dataset`. A subclass needs only `build`.

    Call the weights ``w`` and the intercept ``b``, and the `Solution` can predict. Add `reduction`,
    and `compare` can hold it against other formulations.
    """

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        # An inherited band describes the parent's problem; native would solve that one instead.
        inherited = super(cls, cls).build  # type: ignore[misc]
        replaces = cls.build is not inherited and not hasattr(inherited, "__isabstractmethod__")
        if replaces and "band" not in vars(cls):
            cls.band = Formulation.band  # type: ignore[method-assign]

    @property
    def label(self) -> str:
        """The name in reports."""
        return type(self).__name__

    @property
    def is_dual(self) -> bool:
        return False

    def statement(self) -> Statement | None:
        """The problem in mathematics: the ``::`` block of the class's docstring, if it has one."""
        return statement_of(self)

    def _repr_latex_(self) -> str | None:
        statement = self.statement()
        return statement.latex() if statement else None

    @abstractmethod
    def build(self, data: Dataset) -> Program:
        """State the problem, with `data.features` in the place of X."""

    def band(self, data: Dataset) -> Band | None:
        """The same problem in normal form, if it has one. It goes with `symbols`."""
        return None

    def symbols(self, data: Dataset) -> Symbols | None:
        """The names of the band's slacks and multipliers."""
        return None

    def targets(self, data: Dataset) -> Floats | None:
        """The numbers that the problem reads from `data.y`, if it can say."""
        return None

    def reduction(self, data: Dataset) -> Map | None:
        """The map one step towards (C), if there is one. Raise `InputError` to say why not."""
        return None
