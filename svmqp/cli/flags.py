"""The flags that commands share, and how their text becomes values."""

from __future__ import annotations

from typing import Annotated, Literal

from typer import Option

import svmqp
from svmqp.core.kernels import Gamma as GammaValue
from svmqp.core.kernels import Kernel as KernelValue

_PROBLEM, _KERNEL, _SOLVER, _FILE = "Problem", "Kernel", "Solver", "File"
BACKENDS = ", ".join(svmqp.backends.NAMES)


def _flag(panel: str, text: str, *names: str, metavar: str | None = None) -> object:
    return Option(*names, help=text, rich_help_panel=panel, metavar=metavar)


Cost = Annotated[
    float | None, _flag(_PROBLEM, "The cost of slack: 1 by default, inf for hard.", "--C", "-C")
]
Epsilon = Annotated[float | None, _flag(_PROBLEM, "The tube's half-width: 0.1 by default.")]
Epsilons = Annotated[
    list[str] | None,
    _flag(
        _PROBLEM,
        "Values of ε, repeated or with commas. By default: below a, just above, nearer 1, and 1.",
        metavar="<floats>",
    ),
]
Slack = Annotated[Literal["linear", "squared"], _flag(_PROBLEM, "How slack is penalised.")]

KernelName = Literal["linear", "poly", "polynomial", "rbf", "precomputed"]
Kernel = Annotated[
    KernelName, _flag(_KERNEL, "linear, poly, rbf or precomputed.", metavar="<name>")
]
Gamma = Annotated[
    str | None,
    _flag(_KERNEL, "For poly and rbf: a number, or scale (the default).", metavar="<float>"),
]
Degree = Annotated[int | None, _flag(_KERNEL, "For poly: 3 by default.")]
Coef0 = Annotated[float | None, _flag(_KERNEL, "For poly: 0 by default.")]

Backend = Annotated[str, _flag(_SOLVER, f"auto, {BACKENDS}.", metavar="<name>")]
Backends = Annotated[
    list[str] | None,
    _flag(
        _SOLVER,
        f"Any of {BACKENDS}, repeated or with commas. By default: osqp, ecos, clarabel and native.",
        metavar="<names>",
    ),
]
Tol = Annotated[float, _flag(_SOLVER, "The relative duality gap that counts as optimal.")]
TimeLimit = Annotated[float | None, _flag(_SOLVER, "Seconds for each solve.")]

Label = Annotated[
    str | None, _flag(_FILE, "The label's column, by name or position from 1: the last by default.")
]
Positive = Annotated[str | None, _flag(_FILE, "The class that is +1, against all the others.")]
Drop = Annotated[list[str] | None, _flag(_FILE, "A column to leave out; may be repeated.")]
Missing = Annotated[
    Literal["error", "drop", "mean"], _flag(_FILE, "What to do with missing cells.")
]
Scale = Annotated[Literal["none", "standard", "range"], _flag(_FILE, "How to scale each feature.")]

Json = Annotated[bool, Option("--json", help="Print one JSON object.")]


def kernel_of(
    name: KernelName, gamma: str | None, degree: int | None, coef0: float | None
) -> KernelValue:
    """A flag that the kernel has no use for is an error: it would otherwise be ignored unseen."""
    polynomial = name.startswith("poly")
    for flag, value, used, users in (
        ("--gamma", gamma, polynomial or name == "rbf", "rbf or --kernel poly"),
        ("--degree", degree, polynomial, "poly"),
        ("--coef0", coef0, polynomial, "poly"),
    ):
        if value is not None and not used:
            raise svmqp.InputError(f"the {name} kernel has no {flag}; add --kernel {users}.")
    width: GammaValue = "scale" if gamma is None or gamma == "scale" else number("--gamma", gamma)
    if polynomial:
        return svmqp.Polynomial(3 if degree is None else degree, width, coef0 or 0.0)
    if name == "rbf":
        return svmqp.RBF(width)
    return svmqp.Linear() if name == "linear" else svmqp.Precomputed()


def split(values: list[str] | None) -> list[str] | None:
    """The items of a flag that may be repeated or given with commas."""
    return [item.strip() for value in values for item in value.split(",")] if values else None


def numbers(flag: str, values: list[str] | None) -> list[float] | None:
    items = split(values)
    return None if items is None else [number(flag, item) for item in items]


def number(flag: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise svmqp.InputError(f"{flag} is {text!r}; give a number.") from None
