"""``svmqp solve`` and ``show``."""

from __future__ import annotations

from typing import Annotated, Any

from typer import Argument

import svmqp
from svmqp import formulations as fm
from svmqp.cli import flags, terminal
from svmqp.cli.file_flags import File, FileFlags

FormulationLabel = Annotated[
    str,
    Argument(
        metavar="LABEL", help=f"{' '.join(fm.LABELS + fm.NU_LABELS)}. A prime may be p, as in Rpp."
    ),
]


def solve(
    formulation: FormulationLabel,
    file: File,
    C: flags.Cost = None,
    epsilon: flags.Epsilon = None,
    nu: flags.Nu = None,
    slack: flags.AnySlack = "linear",
    *,
    kernel: flags.KernelFlags,
    backend: flags.Backend = "auto",
    tol: flags.Tol = 1e-8,
    time_limit: flags.TimeLimit = None,
    reading: FileFlags,
    json: flags.Json = False,
) -> int:
    """Solve one formulation on a file, and check the answer."""
    problem = _formulation(formulation, C, epsilon, nu, slack)
    with terminal.progress(f"solving {problem.label}"):
        data = reading.load(file, kernel.chosen())
        solution = svmqp.solve(problem, data, backend=backend, tol=tol, time_limit=time_limit)
    terminal.write_result(solution, as_json=json)
    return 0 if solution.status == "optimal" else 3


def show(
    formulation: FormulationLabel,
    C: flags.Cost = None,
    epsilon: flags.Epsilon = None,
    nu: flags.Nu = None,
    slack: flags.AnySlack = "linear",
) -> int:
    """Print a formulation's problem."""
    terminal.write(str(_formulation(formulation, C, epsilon, nu, slack).statement()))
    return 0


def _formulation(
    label: str, C: float | None, epsilon: float | None, nu: float | None, slack: Any
) -> svmqp.Formulation:
    given = {"C": C, "epsilon": epsilon, "nu": nu}
    values = {name: value for name, value in given.items() if value is not None}
    problem = fm.get(label, slack=slack, **values)
    for name in values:
        if not hasattr(problem, name):
            terminal.say(
                f"svmqp: note: {problem.label} takes no {name}, so --{name} has no effect."
            )
    return problem
