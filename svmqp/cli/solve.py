"""``svmqp solve`` and ``show``."""

from __future__ import annotations

from typing import Annotated

from typer import Argument

import svmqp
from svmqp import formulations as fm
from svmqp.cli import flags, terminal
from svmqp.cli.file_flags import File, FileFlags

FormulationLabel = Annotated[
    str, Argument(metavar="LABEL", help=f"{' '.join(fm.LABELS)}. A prime may be p, as in Rpp.")
]


def solve(
    formulation: FormulationLabel,
    file: File,
    C: flags.Cost = None,
    epsilon: flags.Epsilon = None,
    slack: flags.Slack = "linear",
    *,
    kernel: flags.KernelFlags,
    backend: flags.Backend = "auto",
    tol: flags.Tol = 1e-8,
    time_limit: flags.TimeLimit = None,
    reading: FileFlags,
    json: flags.Json = False,
) -> int:
    """Solve one formulation on a file, and check the answer."""
    problem = _formulation(formulation, C, epsilon, slack)
    with terminal.progress(f"solving {problem.label}"):
        data = reading.load(file, kernel.chosen())
        solution = svmqp.solve(problem, data, backend=backend, tol=tol, time_limit=time_limit)
    terminal.write_json(solution.to_dict()) if json else terminal.write(str(solution))
    return 0 if solution.status == "optimal" else 3


def show(
    formulation: FormulationLabel,
    C: flags.Cost = None,
    epsilon: flags.Epsilon = None,
    slack: flags.Slack = "linear",
) -> int:
    """Print a formulation's problem."""
    terminal.write(str(_formulation(formulation, C, epsilon, slack).statement()))
    return 0


def _formulation(
    label: str, C: float | None, epsilon: float | None, slack: flags.Slack
) -> svmqp.Formulation:
    problem = fm.get(label, C=1.0 if C is None else C, epsilon=epsilon, slack=slack)
    if epsilon is not None and not hasattr(problem, "epsilon"):
        terminal.say(f"svmqp: note: {problem.label} has no tube, so --epsilon has no effect.")
    return problem
