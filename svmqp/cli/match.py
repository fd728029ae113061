"""``svmqp match``."""

from __future__ import annotations

from functools import partial
from typing import Annotated, Any

from typer import Argument

import svmqp
from svmqp.cli import flags, formulation_flags, terminal
from svmqp.cli.file_flags import File, FileFlags
from svmqp.cli.flags import flag
from svmqp.cli.formulation_flags import NAME_HELP, NamedFormulation, ParameterFlags

_SECOND = "Second formulation"
_RANGE = "<name=low:high>"

First = Annotated[str, Argument(help=f"The formulation to solve. {NAME_HELP}")]
Second = Annotated[str, Argument(help="The formulation in which to look for that solution.")]
Find = Annotated[
    list[str] | None,
    flag(_SECOND, "A parameter to search for; may be repeated.", metavar=_RANGE),
]
Along = Annotated[
    str | None,
    flag(_SECOND, "Find the values of this one for which there is a match.", metavar=_RANGE),
]
OwnValues = Annotated[
    list[str] | None,
    flag(
        _SECOND,
        "A value for the second alone; may be repeated. The other flags go to both.",
        "--second",
        metavar="<name=value>",
    ),
]


def match(
    first: First,
    second: Second,
    file: File,
    *,
    parameters: ParameterFlags,
    find: Find = None,
    along: Along = None,
    own_values: OwnValues = None,
    kernel: flags.KernelFlags,
    backend: flags.Backend = "auto",
    tol: flags.Tol = 1e-10,
    reading: FileFlags,
    json: flags.Json = False,
) -> int:
    """Find the parameters and the scale at which two formulations give the same model."""
    ranges = [_range("--find", text) for text in find or ()]
    line = [] if along is None else [_range("--along", along)]
    searched = [name for name, _ in (*ranges, *line)]
    with terminal.progress(f"solving {first}") as progress:
        given, other = formulation_flags.find(first), formulation_flags.find(second)
        shared = parameters.values()
        fixed = _fixed_values(given, other, shared, own_values, searched)
        problem = given(**formulation_flags.used_by(given, shared))
        solution = svmqp.solve(problem, reading.load(file, kernel), backend=backend, tol=tol)
        make = partial(other, **fixed)
        settings: dict[str, Any] = {"backend": backend, "tol": tol, "progress": progress}
        settings.update(ranges)
        result: Any
        if line:
            result = svmqp.match_along(solution, make, *line[0], **settings)
        else:
            result = svmqp.match(solution, make, **settings)
    terminal.write_result(result, as_json=json)
    return flags.EXIT_CODES[result.verdict]


def _range(option: str, text: str) -> tuple[str, tuple[float, float]]:
    name, ends = flags.name_and_value(option, text, "C=1e-4:1e3")
    low, colon, high = ends.partition(":")
    if not colon:
        raise svmqp.InputError(f"{option} is {text!r}; give a range, such as {name}=0.01:100.")
    return name, (
        flags.number(f"the start of {text}", low),
        flags.number(f"the end of {text}", high),
    )


def _fixed_values(
    first: NamedFormulation,
    second: NamedFormulation,
    shared: dict[str, Any],
    own_values: list[str] | None,
    searched: list[str],
) -> dict[str, Any]:
    """The second's parameters that are not searched for. Every value must have some use."""
    own = formulation_flags.single(formulation_flags.with_assignments({}, own_values, "--second"))
    names = [*own, *searched]
    for name in names:
        if names.count(name) > 1:
            raise svmqp.InputError(f"{name} is given twice for {second.name}; give it once.")
        if not second.takes(name):
            raise formulation_flags.unknown_parameter(name, [second])
    for name, value in shared.items():
        formulation_flags.check_use([first] if name in names else [first, second], {name: value})
    inherited = formulation_flags.used_by(second, shared)
    fixed = {name: value for name, value in inherited.items() if name not in searched} | own
    missing = second.missing([*fixed, *searched])
    if missing:
        name = missing[0]
        raise svmqp.InputError(
            f"{second.name} needs a value for {name}; add --second {name}=VALUE, or search for it "
            f"with --find {name}=LOW:HIGH."
        )
    return fixed
