"""What every formulation is: something that builds a CVXPY problem from data."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

from svmqp.core.errors import InputError
from svmqp.display.statement import Statement, statement_of

if TYPE_CHECKING:
    from svmqp.core.band import Band, Symbols
    from svmqp.core.dataset import Dataset
    from svmqp.core.program import Program
    from svmqp.core.terms import Terms
    from svmqp.linalg.arrays import Floats


class Formulation(ABC):
    """A convex program over a `Dataset`. A subclass needs only `build`.

    Call the weights ``w`` and the intercept ``b``, and the `Solution` can predict. Add `reduction`,
    and `compare` can hold it against other formulations.
    """

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        # What a parent says about its own problem is not true of a problem that replaces it.
        builders = [
            kind for kind in cls.__mro__ if "build" in vars(kind) and kind is not Formulation
        ]
        if len(builders) < 2:
            return
        newer = cls.__mro__[: cls.__mro__.index(builders[1])]
        for name in ("terms", "band", "symbols", "dual", "as_regression"):
            if hasattr(cls, name) and not any(name in vars(kind) for kind in newer):
                setattr(cls, name, getattr(Formulation, name, _refuse_partner))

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

    def terms(self, data: Dataset) -> Terms | None:
        """The same problem in normal form, which the native backend solves at any size."""
        return None

    def dual(self) -> Formulation:
        """The Lagrangian dual, as a formulation with the same optimal value."""
        raise InputError(
            f"{self.label} has a builder of its own, and no dual; give it a dual method."
        )

    def band(self, data: Dataset) -> Band | None:
        """For a backend's use, the terms as lo ≤ f ≤ hi. Only the built-in forms have one."""
        return None

    def symbols(self, data: Dataset) -> Symbols | None:
        """The names of the band's slacks and multipliers."""
        return None

    def targets(self, data: Dataset) -> Floats | None:
        """The numbers that the problem reads from `data.y`, if it can say."""
        return None

    def reduction(self, data: Dataset) -> Any:
        """A `Map` to an equivalent formulation, or None. Raise `InputError` to say why not.

        `compare` follows these maps from both sides, until the two chains meet.
        """
        return None


def _refuse_partner(formulation: Formulation, *_: object, **__: object) -> Formulation:
    raise InputError(
        f"{formulation.label} has a builder of its own, so its parent's regressor is not its "
        "partner; give it an as_regression method."
    )
