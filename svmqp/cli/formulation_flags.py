"""How every command names a formulation, and gives it its parameters.

A name is a class, or a label: the short name of a built-in formulation, such as C, or Rpp for R″.
"""

from __future__ import annotations

import ast
import contextlib
import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from typer import Argument

from svmqp import formulations as fm
from svmqp.cli import flags, terminal, user_code
from svmqp.core.errors import InputError
from svmqp.core.formulation import Formulation
from svmqp.display.words import listed, quoted

#: The parameters that have a flag of their own.
FLAGGED = "C", "epsilon", "nu", "slack"
NAME_HELP = "A label, such as C or Rpp; a class of svmqp.formulations; or FILE.py:CLASS."

Name = Annotated[str, Argument(help=NAME_HELP)]
Assignments = Annotated[
    list[str] | None,
    flags.flag("Problem", "Any other parameter; may be repeated.", "--set", metavar="<name=value>"),
]

_WORDS = {"true": True, "false": False, "none": None}


@dataclass(frozen=True)
class NamedFormulation:
    """A formulation that awaits its parameters. Call it with them, as keywords."""

    name: str
    make: Callable[..., Formulation]
    #: The signature of the formulation's class. It lists the keywords that `make` accepts.
    __signature__: inspect.Signature
    #: Whether the user named it by a label, rather than by its class.
    is_label: bool = False

    @property
    def parameters(self) -> list[str]:
        kinds = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY
        return [p.name for p in self.__signature__.parameters.values() if p.kind in kinds]

    def takes(self, name: str) -> bool:
        kinds = {parameter.kind for parameter in self.__signature__.parameters.values()}
        return name in self.parameters or inspect.Parameter.VAR_KEYWORD in kinds

    def missing(self, given: Collection[str]) -> list[str]:
        """The parameters that have no default, and are not among these."""
        defaults = {name: self.__signature__.parameters[name].default for name in self.parameters}
        required = [name for name in defaults if defaults[name] is inspect.Parameter.empty]
        return [name for name in required if name not in given]

    def __call__(self, **values: Any) -> Formulation:
        missing = self.missing(values)
        if missing:
            remedy = " ".join(flag_for(name) for name in missing)
            raise InputError(f"{self.name} needs a value for {listed(missing)}; add {remedy}.")
        return self.make(**values)


@dataclass(frozen=True)
class ParameterFlags:
    """One value for each of a formulation's parameters."""

    C: flags.Cost = None
    epsilon: flags.Epsilon = None
    nu: flags.Nu = None
    slack: flags.AnySlack = None
    assignments: Assignments = None

    def values(self) -> dict[str, Any]:
        given = {name: getattr(self, name) for name in FLAGGED}
        flagged = {name: [value] for name, value in given.items() if value is not None}
        return single(with_assignments(flagged, self.assignments))

    def formulations(self, names: Sequence[str]) -> list[Formulation]:
        """Each of the named formulations, built with the values that it accepts."""
        found, values = [find(name) for name in names], self.values()
        check_use(found, values)
        return [each(**used_by(each, values)) for each in found]


def find(text: str) -> NamedFormulation:
    """The formulation that a label, a class's name or FILE.py:CLASS stands for."""
    if ":" in text or text.endswith(".py"):
        file, name = (text, "") if text.endswith(".py") else text.rsplit(":", 1)
        return _of_class(name, user_code.formulation_class(file, name))
    exported = {name: getattr(fm, name) for name in fm.__all__}
    classes = {name: it for name, it in exported.items() if user_code.is_formulation_class(it)}
    for name, kind in classes.items():
        if name.lower() == text.lower():
            return _of_class(name, kind)
    try:
        example = fm.get(text)
    except InputError:
        raise InputError(
            f"there is no formulation {quoted(text)}; give FILE.py:CLASS, a label "
            f"({' '.join(fm.LABELS + fm.NU_LABELS)}, where a prime may be written p), "
            f"or one of {', '.join(classes)}."
        ) from None
    # A dual takes the parameters of its primal.
    primal = example.dual() if example.is_dual else example
    signature = inspect.signature(type(primal))
    return NamedFormulation(example.label, partial(fm.get, text), signature, is_label=True)


def _of_class(name: str, kind: type[Formulation]) -> NamedFormulation:
    if inspect.isabstract(kind):
        lacking = listed(sorted(kind.__abstractmethods__))
        raise InputError(f"{name} is not complete; give it the method {lacking}.")
    return NamedFormulation(name, kind, inspect.signature(kind))


def check_use(formulations: Sequence[NamedFormulation], values: Mapping[str, Any]) -> None:
    """Refuse a value that none of the formulations takes, so that it is not silently ignored.

    There is one exception, so that the same command line works with any label. If every
    formulation is named by a label, an unused --C, --epsilon or --nu only prints a note.
    """
    for name, value in values.items():
        if any(each.takes(name) for each in formulations):
            continue
        if name not in FLAGGED or not all(each.is_label for each in formulations):
            raise unknown_parameter(name, formulations)
        first = formulations[0]
        if name == "slack":
            # The ν formulations always have linear slack. This raises for any other kind.
            first.make(slack=value)
        else:
            terminal.note(f"{first.name} takes no {name}, so --{name} has no effect.")


def unknown_parameter(name: str, formulations: Sequence[NamedFormulation]) -> InputError:
    owner = " or ".join(each.name for each in formulations)
    parameters = [parameter for each in formulations for parameter in each.parameters]
    known = list(dict.fromkeys(parameters))  # in order, without repeats
    remedy = f"choose from {listed(known, 20)}" if known else "leave it out"
    return InputError(f"{quoted(name)} is not a parameter of {owner}; {remedy}.")


def used_by(formulation: NamedFormulation, values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if formulation.takes(name)}


def flag_for(name: str, value: str = "VALUE") -> str:
    """The flag that gives a parameter its value."""
    return f"--{name} {value}" if name in FLAGGED else f"--set {name}={value}"


def with_assignments(
    values: Mapping[str, list[Any]], assignments: Sequence[str] | None, flag: str = "--set"
) -> dict[str, list[Any]]:
    """A copy of `values`, with a list of values added for each NAME=VALUE.

    ``a=1,2`` gives two values. Text that starts with a bracket or a quote is one Python literal.
    """
    result = dict(values)
    for assignment in assignments or ():
        name, text = flags.name_and_value(flag, assignment, "tau=0.3")
        if name in result:
            raise InputError(f"{name} is given twice; give it once.")
        if text.startswith(("[", "(", "{", "'", '"')):
            result[name] = [_python_value(name, text)]
        else:
            result[name] = [plain_value(item.strip()) for item in text.split(",")]
    return result


def single(values: Mapping[str, list[Any]]) -> dict[str, Any]:
    """The one value of each parameter."""
    for name, items in values.items():
        if len(items) > 1:
            raise InputError(
                f"{name} has {len(items)} values; give one, or put a list in brackets."
            )
    return {name: items[0] for name, items in values.items()}


def plain_value(text: str) -> Any:
    """A whole number, a real one, true, false or none; failing those, the text itself."""
    for kind in (int, float):
        with contextlib.suppress(ValueError):
            return kind(text)
    return _WORDS.get(text.lower(), text)


def _python_value(name: str, text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (SyntaxError, TypeError, ValueError):
        raise InputError(
            f"{name} is {quoted(text)}; write a list as Python does, such as [1, 2]."
        ) from None
