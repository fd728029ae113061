"""``svmqp scorecard``."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Context, Option

import svmqp
from svmqp.cli import destinations, flags, invocation, terminal
from svmqp.cli.file_flags import FileFlags, require_file
from svmqp.cli.flags import flag
from svmqp.cli.formulation_flags import NAME_HELP, ParameterFlags, flag_for, plain_value
from svmqp.core import atomic
from svmqp.scorecard import BaselineCheck, Scorecard, run
from svmqp.scorecard.baseline import MARGIN, checked_margin
from svmqp.scorecard.baseline_file import Baseline, require_replaceable

_RUN, _BASELINE = "Scorecard", "Baseline"

Files = Annotated[
    list[str] | None,
    Argument(metavar="FILE", help="Data files or built-in names. By default, the suite."),
]
Suite = Annotated[
    Literal["quick", "full"], flag(_RUN, "full has more problems, formulations and tolerances.")
]
Backends = Annotated[
    list[str] | None,
    flag(
        _RUN, f"Any of {flags.BACKENDS}, with commas. By default, all installed.", metavar="<names>"
    ),
]
Tols = Annotated[
    list[str] | None,
    flag(_RUN, "Values for the solvers' own tolerances, with commas.", metavar="<floats>"),
]
Options = Annotated[
    list[str] | None,
    flag(_RUN, "A raw option for the solver; may be repeated.", metavar="NAME=VALUE"),
]
Accuracy = Annotated[
    float, flag(_RUN, "The error in the objective, w and a that counts as solved.")
]
TimeLimit = Annotated[float, flag(_RUN, "Seconds for each solve.")]
Jobs = Annotated[int, flag(_RUN, "How many cores to use; -1 is all.")]
Formulations = Annotated[
    list[str] | None,
    flag(
        "Problem",
        f"{NAME_HELP} May be repeated. By default, the paper's, where --epsilon is 0.9 "
        "for two classes.",
        metavar="<name>",
    ),
]
Save = Annotated[str | None, flag(_BASELINE, "Store the error levels here.", metavar="FILE")]
Against = Annotated[
    str | None, flag(_BASELINE, "Exit with 1 if a case is worse than here.", metavar="FILE")
]
Margin = Annotated[float, flag(_BASELINE, "How many times its stored level an error may reach.")]
Html = Annotated[str | None, Option(help="Also write a page, with a plot.", metavar="FILE")]


def scorecard(
    context: Context,
    files: Files = None,
    suite: Suite = "quick",
    backend: Backends = None,
    tol: Tols = None,
    option: Options = None,
    accuracy: Accuracy = 1e-3,
    time_limit: TimeLimit = 60,
    n_jobs: Jobs = 1,
    save: Save = None,
    baseline: Against = None,
    margin: Margin = MARGIN,
    formulation: Formulations = None,
    *,
    parameters: ParameterFlags,
    kernel: flags.KernelFlags,
    reading: FileFlags,
    json: flags.Json = False,
    html: Html = None,
) -> int:
    """Measure each backend's true errors at each tolerance, and catch regressions."""
    _check_before_running(files or [], save, baseline, html, margin)
    if not files:
        require_file(context)
    with terminal.progress("solving the references") as progress:
        problems = _problems(flags.split(formulation), parameters)
        data = {name: reading.load(file, kernel) for name, file in _named(files or []).items()}
        card = run(
            data or None,
            **problems,
            suite=suite,
            backends=flags.split(backend),
            tols=flags.numbers("--tol", tol),
            accuracy=accuracy,
            options=dict(map(_option, option or ())),
            time_limit=time_limit,
            n_jobs=n_jobs,
            progress=progress,
        )
        check = None if baseline is None else card.against(baseline, margin)
        worse = check is not None and bool(check.regressions)
        if save is not None and baseline and worse and destinations.same_file(save, baseline):
            terminal.note(f"{save} is kept; to replace it, leave out --baseline.")
        elif save is not None:
            card.save(save)
    if html is not None:
        from svmqp.report.scorecard import page

        command = invocation.command_line(context, files or [])
        atomic.write_text(html, page(card, check, command, terminal.with_flags))
    _write(card, check, json=json)
    return int(worse)


def _problems(names: list[str] | None, parameters: ParameterFlags) -> dict[str, Any]:
    """The arguments of `run` that choose the formulations."""
    if names:
        return {"formulations": parameters.formulations(names)}
    values = parameters.values()
    for name in values:
        if name not in ("C", "epsilon", "slack"):
            raise svmqp.InputError(f"{flag_for(name)} needs a formulation; add --formulation NAME.")
    if values.get("slack") == "linear":  # the default, which suits the built-in problems too
        del values["slack"]
    return values


def _write(card: Scorecard, check: BaselineCheck | None, *, json: bool) -> None:
    if json:
        terminal.write_json(card.to_dict() | ({"baseline": check.to_dict()} if check else {}))
        return
    terminal.write(terminal.with_flags(str(card)))
    if check:
        terminal.write("")
        terminal.write_summary(check.summary())


def _check_before_running(
    files: list[str], save: str | None, baseline: str | None, html: str | None, margin: float
) -> None:
    checked_margin(margin)
    if baseline is not None:
        Baseline.read(baseline)
    if save is not None:
        require_replaceable(save)
    taken = {"the baseline": save or baseline, "the other baseline": baseline}
    inputs = {f"the data in {file}": file for file in files}
    destinations.require_free({"--html": html}, inputs | {k: v for k, v in taken.items() if v})


def _named(files: list[str]) -> dict[str, str]:
    """By file name where that tells them apart, so that a baseline holds from any folder."""
    short = {Path(file).name: file for file in files}
    return short if len(short) == len(set(files)) else {file: file for file in files}


def _option(text: str) -> tuple[str, Any]:
    name, value = flags.name_and_value("--option", text, "max_iter=100")
    return name, plain_value(value)
