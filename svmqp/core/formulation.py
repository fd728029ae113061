"""What every formulation is: something that builds a CVXPY problem from data."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from svmqp.core import limits
from svmqp.core.errors import InputError
from svmqp.core.kernels import Linear, describe
from svmqp.core.program import Program, as_program
from svmqp.display.statement import Statement, statement_of
from svmqp.recognition.recognise import recognise
from svmqp.recognition.rotation import depends_on_coordinates

if TYPE_CHECKING:
    from svmqp.core.band import Band, Symbols
    from svmqp.core.dataset import Dataset
    from svmqp.core.terms import Terms
    from svmqp.linalg.arrays import Floats, Matrix


class Formulation(ABC):
    """A convex program over a `Dataset`. A subclass needs only `build`.

    Call the weights ``w`` and the intercept ``b``, and the `Solution` can predict. Add `reduction`,
    and `compare` can hold it against other formulations.

    A subclass that overrides its parent's `build` states another problem. So it does not inherit
    the parent's `terms` or `dual`, and these are derived from the new `build`. It keeps the
    parent's `reduction`, which `compare` tests: the verdict is "fails" if the map no longer holds.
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
        for name in ("terms", "name_variables", "band", "symbols", "dual", "as_regression"):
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
        """The same problem in normal form; None if it is not a quadratic or linear program.

        By default the terms are recognised in what `build` returns. State them with `Terms.of`, and
        the native backend needs neither CVXPY nor a factor of the kernel, at any size.
        """
        return recognised_terms(self, data)

    def name_variables(
        self, data: Dataset, w: Floats | None, z: Floats, u: Floats
    ) -> Mapping[str, Any] | None:
        """The builder's variables by name, at a point of the terms that you state.

        Override this if they are not simply w and `Terms.names`, as when the weights lie in z.
        `w` is along `Terms.features`. If there are none, it is `Solution.w`.
        """
        return None

    def decision_values(self, variables: Mapping[str, Any], features: Matrix) -> Floats:
        """f for each row of `features`, which stands for X as in `build`. By default, w·φ + b.

        If f is linear in φ, a model file can hold it without this code.
        """
        return np.asarray(features @ np.ravel(variables["w"]) + np.sum(variables.get("b", 0.0)))

    def diagonal_coefficient(self, data: Dataset) -> float:
        """The multiple of K(x, x) that predictions add to f, as for a distance from a centre."""
        return 0.0

    def dual(self) -> Formulation:
        """The Lagrangian dual, as a formulation with the same optimal value."""
        return DerivedDual(self)

    def band(self, data: Dataset) -> Band | None:
        """For a user's backend, the terms as lo ≤ f ≤ hi. Only the paper's and ν forms have one."""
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

    def map_to(self, other: Formulation, data: Dataset) -> Any:
        """A `Map` to `other`, or None. `compare` tries this where the two chains do not meet.

        It is for an equivalence whose parameters only a solution can tell, and so no `reduction`.
        """
        return None


@dataclass(frozen=True, repr=False)
class DerivedDual(Formulation):
    """The dual of `primal`'s terms, or if it has none, of its standard conic form.

    A solution's variables are the primal's multipliers, together with the builder's own: ``u`` for
    terms, and ``y`` for a standard form. Its multipliers are the primal's variables.
    """

    primal: Formulation

    def __repr__(self) -> str:
        return f"{self.primal!r}.dual()"

    @property
    def label(self) -> str:
        return f"{self.primal.label}.dual()"

    @property
    def is_dual(self) -> bool:
        return True

    def build(self, data: Dataset) -> Program:
        from svmqp.recognition.programs import ConicDual, TermsDual  # these import CVXPY
        from svmqp.recognition.standard_form import StandardForm

        terms = self.terms(data)
        if terms is not None:
            return TermsDual(terms, data).program
        problem = program_of(self.primal, data).problem
        return ConicDual(StandardForm(problem, self.primal.label).conic).program

    def terms(self, data: Dataset) -> Terms | None:
        return self.primal.terms(data)

    def dual(self) -> Formulation:
        return self.primal

    def targets(self, data: Dataset) -> Floats | None:
        return self.primal.targets(data)


def recognised_terms(
    formulation: Formulation, data: Dataset, cache: dict[Any, Any] | None = None
) -> Terms | None:
    """The terms in the formulation's builder. In a sweep, `cache` keeps CVXPY's work."""
    if data.X.size > limits.MAX_CVXPY_ENTRIES and isinstance(data.kernel, Linear):
        raise InputError(
            f"X has {data.X.size:,} entries, and CVXPY's limit is {limits.MAX_CVXPY_ENTRIES:,}; "
            f"give {formulation.label} a terms method."
        )
    build = partial(program_of, formulation)
    terms = recognise(build(data), data, formulation.label, cache)
    reads_rows = terms is not None and terms.features is None
    if (
        not reads_rows
        and not isinstance(data.kernel, Linear)
        and depends_on_coordinates(build, data)
    ):
        raise InputError(
            f"{formulation.label} depends on the coordinates of w, as ‖w‖₁ or w ≥ 0 does, and the "
            f"{describe(data.kernel)} gives them no meaning; use the linear kernel."
        )
    return terms


def author_of(formulation: Formulation) -> Formulation:
    """The formulation whose methods describe the problem: for a derived dual, its primal."""
    return formulation.primal if isinstance(formulation, DerivedDual) else formulation


def overrides(formulation: Formulation, method: str) -> bool:
    return getattr(type(author_of(formulation)), method) is not getattr(Formulation, method)


def program_of(formulation: Formulation, data: Dataset) -> Program:
    """Call `build`, and accept anything that it may return."""
    return as_program(formulation.build(data), formulation.label)


def _refuse_partner(formulation: Formulation, *_: object, **__: object) -> Formulation:
    raise InputError(
        f"{formulation.label} has a builder of its own, so its parent's regressor is not its "
        "partner; give it an as_regression method."
    )
