"""``svmqp solve`` and ``show``."""

from __future__ import annotations

from typing import Annotated

from typer import Argument, Context

import svmqp
from svmqp.cli import flags, terminal
from svmqp.cli.file_flags import File, FileFlags, require_file
from svmqp.cli.formulation_flags import Name, ParameterFlags

OptionalFile = Annotated[
    str | None, Argument(help="Data on which to work out the primal and the dual.")
]


def solve(
    formulation: Name,
    file: File,
    *,
    parameters: ParameterFlags,
    kernel: flags.KernelFlags,
    backend: flags.Backend = "auto",
    tol: flags.Tol = 1e-8,
    time_limit: flags.TimeLimit = None,
    reading: FileFlags,
    json: flags.Json = False,
) -> int:
    """Solve one formulation on a file, and check the answer."""
    with terminal.progress(f"solving {formulation}"):
        (problem,) = parameters.formulations([formulation])
        data = reading.load(file, kernel)
        solution = svmqp.solve(problem, data, backend=backend, tol=tol, time_limit=time_limit)
    terminal.write_result(solution, as_json=json)
    return 0 if solution.status == "optimal" else 3


def show(
    context: Context,
    formulation: Name,
    file: OptionalFile = None,
    *,
    parameters: ParameterFlags,
    kernel: flags.KernelFlags,
    reading: FileFlags,
) -> int:
    """Print a formulation's problem; with a data file, also its primal and dual in normal form."""
    if file is None:
        require_file(context)
    with terminal.progress(f"reading {formulation}"):
        (problem,) = parameters.formulations([formulation])
        statement = problem.statement()
        parts = [str(statement or problem.label)]
        if file is not None:
            terms = problem.terms(reading.load(file, kernel))
            parts.append(str(terms or "It is not a quadratic program, so it has no terms."))
        elif statement is None:
            parts.append("Its docstring states no problem. Add a data file to see its terms.")
    terminal.write("\n\n".join(parts))
    return 0
