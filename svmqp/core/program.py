"""What a formulation builds: a CVXPY problem with named constraints."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from svmqp.core.errors import InputError

if TYPE_CHECKING:
    import cvxpy as cp


@dataclass(frozen=True, init=False, eq=False)
class Program:
    """A CVXPY problem whose constraints are named after their multipliers.

    Parameters
    ----------
    objective : cvxpy.Minimize or cvxpy.Maximize
    *unnamed : cvxpy.Constraint, or a list of them
        Each is named by its CVXPY label, or else ``constraint_0``, ``constraint_1`` and so on.
    **constraints : cvxpy.Constraint, a list of them, or None
        A list ``box=[...]`` gives ``box_0``, ``box_1`` and so on. None leaves the constraint out.
    """

    problem: cp.Problem
    constraints: Mapping[str, cp.Constraint]

    def __init__(
        self,
        objective: cp.Minimize | cp.Maximize,
        /,
        *unnamed: cp.Constraint | Sequence[cp.Constraint],
        **constraints: cp.Constraint | Sequence[cp.Constraint] | None,
    ) -> None:
        import cvxpy as cp

        if not isinstance(objective, cp.Minimize | cp.Maximize):
            raise InputError(
                f"the objective is of type {type(objective).__name__}; "
                "wrap it in cvxpy.Minimize or cvxpy.Maximize."
            )
        named = {}
        for name, constraint in _with_names(unnamed, constraints):
            if not isinstance(constraint, cp.Constraint):
                raise InputError(
                    f"{name} is of type {type(constraint).__name__}; "
                    "give a CVXPY constraint, such as w >= 0, or a list of them."
                )
            if name in named:
                raise InputError(f"two constraints are named {name!r}; rename one of them.")
            named[name] = constraint
        object.__setattr__(self, "problem", cp.Problem(objective, list(named.values())))
        object.__setattr__(self, "constraints", named)

    @property
    def variables(self) -> Mapping[str, cp.Variable]:
        return {variable.name(): variable for variable in self.problem.variables()}

    def values(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The variables' values and the constraints' multipliers, by name."""
        variables = {name: variable.value for name, variable in self.variables.items()}
        return variables, {name: rule.dual_value for name, rule in self.constraints.items()}


def as_program(built: Any, label: str) -> Program:
    """What `build` returned, which may also be a `cvxpy.Problem` or (objective, constraints)."""
    import cvxpy as cp

    if isinstance(built, Program):
        return built
    if isinstance(built, cp.Problem):
        return Program(built.objective, built.constraints)
    if isinstance(built, tuple) and len(built) == 2:
        return Program(*built)
    raise InputError(
        f"{label}.build returned {type(built).__name__}; "
        "return svmqp.Program(objective, name=constraint, ...)."
    )


def _with_names(unnamed: Sequence[Any], named: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    constraints = _flatten(unnamed)
    labels = [getattr(constraint, "label", None) for constraint in constraints]
    for i, (label, constraint) in enumerate(zip(labels, constraints, strict=True)):
        if not label:
            yield f"constraint_{i}", constraint
        elif labels.count(label) > 1:
            yield f"{label}_{i}", constraint
        else:
            yield label, constraint
    for name, given in named.items():
        if isinstance(given, list | tuple):
            for i, constraint in enumerate(_flatten(given)):
                yield f"{name}_{i}", constraint
        elif given is not None:
            yield name, given


def _flatten(items: Sequence[Any]) -> list[Any]:
    flat = []
    for item in items:
        if isinstance(item, list | tuple):
            flat += _flatten(item)
        elif item is not None:
            flat.append(item)
    return flat
