"""Let scikit-learn read and set a formulation's own parameters, as ``formulation__C``."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from typing import Any, Self

from sklearn.base import BaseEstimator

from svmqp.core import validation
from svmqp.core.errors import InputError
from svmqp.core.formulation import Formulation
from svmqp.display.words import listed

_PREFIX = "formulation__"


class GivenFormulation(BaseEstimator):  # type: ignore[misc]
    """An estimator that takes its formulation as a parameter, and never changes that object."""

    formulation: Formulation

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The estimator's parameters, and with `deep` those of its formulation too."""
        parameters: dict[str, Any] = super().get_params(deep=deep)
        if deep and isinstance(self.formulation, Formulation):
            own = _parameters(self.formulation)
            parameters |= {_PREFIX + name: value for name, value in own.items()}
        return parameters

    def set_params(self, **parameters: Any) -> Self:
        """Set parameters. One named ``formulation__C`` makes a new formulation with that C."""
        nested = [name for name in parameters if name.startswith(_PREFIX)]
        changes = {name.removeprefix(_PREFIX): parameters.pop(name) for name in nested}
        super().set_params(**parameters)
        if changes:
            self.formulation = _rebuilt(self._formulation(), changes)
        return self

    def _formulation(self) -> Formulation:
        validation.instance("formulation", self.formulation, Formulation, "fm.Classification(C=1)")
        return self.formulation


def _argument_names(formulation: Formulation) -> list[str]:
    arguments = inspect.signature(type(formulation)).parameters.values()
    return [
        each.name for each in arguments if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]


def _parameters(formulation: Formulation) -> dict[str, Any]:
    """The constructor's arguments that it keeps under their own names, as a dataclass does."""
    kept = [name for name in _argument_names(formulation) if hasattr(formulation, name)]
    parameters = {name: getattr(formulation, name) for name in kept}
    for name in kept:
        if isinstance(parameters[name], Formulation):  # as a dual holds its primal
            inner = _parameters(parameters[name])
            parameters |= {f"{name}__{key}": value for key, value in inner.items()}
    return parameters


def _rebuilt(formulation: Formulation, changes: Mapping[str, Any]) -> Formulation:
    """A new formulation from the constructor, so that its checks and derived values are redone."""
    kind, names = type(formulation), _argument_names(formulation)
    known = _parameters(formulation)
    for name in changes:
        if name not in known and name not in names:
            remedy = f"choose from {listed(names)}" if names else "give its class an __init__"
            raise InputError(f"{kind.__name__} has no parameter {name!r}; {remedy}.")
    arguments = {}
    for name in names:
        if name not in changes and name not in known:
            raise InputError(
                f"{kind.__name__} does not keep its argument {name!r}, so it cannot be made again "
                f"with other parameters; set self.{name} = {name} in its __init__."
            )
        arguments[name] = changes[name] if name in changes else known[name]
        prefix = f"{name}__"
        inner = {
            key.removeprefix(prefix): changes[key] for key in changes if key.startswith(prefix)
        }
        if inner:
            arguments[name] = _rebuilt(arguments[name], inner)
    return kind(**arguments)
