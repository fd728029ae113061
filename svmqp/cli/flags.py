"""The flags that commands share, and how their text becomes values."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from typer import Option

import svmqp
from svmqp.core.kernels import Gamma, Kernel

_PROBLEM, _KERNEL, _SOLVER = "Problem", "Kernel", "Solver"
BACKENDS = ", ".join(svmqp.backends.NAMES)


def flag(panel: str, text: str, *names: str, metavar: str | None = None, **more: Any) -> object:
    return Option(*names, help=text, rich_help_panel=panel, metavar=metavar, **more)


def _name_or_number(text: str) -> str | float:
    try:
        return float(text)
    except ValueError:
        return text


Cost = Annotated[
    float | None, flag(_PROBLEM, "The cost of slack: 1 by default, inf for hard.", "--C", "-C")
]
Epsilon = Annotated[float | None, flag(_PROBLEM, "The tube's half-width: 0.1 by default.")]
Epsilons = Annotated[
    list[str] | None,
    flag(
        _PROBLEM,
        "Values of ε, repeated or with commas. By default: below a, just above, nearer 1, and 1.",
        metavar="<floats>",
    ),
]
Slack = Annotated[Literal["linear", "squared"], flag(_PROBLEM, "How slack is penalised.")]
#: For the commands that can use a conic backend. The formulation checks the value.
AnySlack = Annotated[
    Any,
    flag(
        _PROBLEM,
        "How slack is penalised: linear (the default), squared, or any power p ≥ 1 on a conic "
        "backend.",
        metavar="<name|p>",
        parser=_name_or_number,
        show_default=False,
    ),
]
Multiclass = Annotated[
    Literal["ovo", "ovr"] | None,
    flag(_PROBLEM, "One against one (the default), or each class against the rest."),
]
Nu = Annotated[float | None, flag(_PROBLEM, "The ν of the ν forms, from 0 to 1.")]

KernelName = Literal["linear", "poly", "polynomial", "rbf", "precomputed"]

Backend = Annotated[str, flag(_SOLVER, f"auto, {BACKENDS}.", metavar="<name>")]
Backends = Annotated[
    list[str] | None,
    flag(
        _SOLVER,
        f"Any of {BACKENDS}, repeated or with commas. By default: osqp, ecos, clarabel and "
        "native, or ecos and clarabel for a slack power other than 1 and 2.",
        metavar="<names>",
    ),
]
Tol = Annotated[float, flag(_SOLVER, "The relative duality gap that counts as optimal.")]
TimeLimit = Annotated[float | None, flag(_SOLVER, "Seconds for each solve.")]

Json = Annotated[bool, Option("--json", help="Print one JSON object.")]

#: The exit code for each verdict.
EXIT_CODES = {"holds": 0, "fails": 1, "inconclusive": 3}


@dataclass(frozen=True)
class KernelFlags:
    kernel: Annotated[
        KernelName, flag(_KERNEL, "linear, poly, rbf or precomputed.", metavar="<name>")
    ] = "linear"
    gamma: Annotated[
        str | None,
        flag(
            _KERNEL,
            "For poly and rbf: a number, scale (the default), or auto (1 / features).",
            metavar="<float>",
        ),
    ] = None
    degree: Annotated[int | None, flag(_KERNEL, "For poly: 3 by default.")] = None
    coef0: Annotated[float | None, flag(_KERNEL, "For poly: 0 by default.")] = None

    def chosen(self, features: int = 1) -> Kernel:
        """The kernel for data with this many features, on which only a γ of auto depends."""
        self._refuse_unused()
        if self.kernel == "linear":
            return svmqp.Linear()
        if self.kernel == "precomputed":
            return svmqp.Precomputed()
        if self.kernel == "rbf":
            return svmqp.RBF(self._gamma(features))
        degree = 3 if self.degree is None else self.degree
        return svmqp.Polynomial(degree, self._gamma(features), self.coef0 or 0.0)

    def _gamma(self, features: int) -> Gamma:
        if self.gamma is None or self.gamma == "scale":
            return "scale"
        if self.gamma == "auto":
            return 1 / features
        return number("--gamma", self.gamma, "a number, scale or auto")

    def _refuse_unused(self) -> None:
        """A flag that the kernel has no use for is an error, so that it is not silently ignored."""
        polynomial = self.kernel.startswith("poly")
        for option, value, used, users in (
            ("--gamma", self.gamma, polynomial or self.kernel == "rbf", "rbf or --kernel poly"),
            ("--degree", self.degree, polynomial, "poly"),
            ("--coef0", self.coef0, polynomial, "poly"),
        ):
            if value is not None and not used:
                raise svmqp.InputError(
                    f"the {self.kernel} kernel has no {option}; add --kernel {users}."
                )


def split(values: list[str] | None) -> list[str] | None:
    """The items of a flag that may be repeated or given with commas."""
    return [item.strip() for value in values for item in value.split(",")] if values else None


def numbers(option: str, values: list[str] | None) -> list[float] | None:
    items = split(values)
    return None if items is None else [number(option, item) for item in items]


def number(option: str, text: str, wanted: str = "a number") -> float:
    try:
        return float(text)
    except ValueError:
        raise svmqp.InputError(f"{option} is {text!r}; give {wanted}.") from None


def name_and_value(option: str, text: str, example: str) -> tuple[str, str]:
    """The two sides of NAME=VALUE."""
    name, _, value = (part.strip() for part in text.partition("="))
    if not (name and value):
        raise svmqp.InputError(f"{option} is {text!r}; give NAME=VALUE, such as {example}.")
    return name, value
