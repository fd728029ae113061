"""``svmqp compare``."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any

from typer import Argument, Context, Option

import svmqp
from svmqp.cli import destinations, flags, invocation, terminal
from svmqp.cli.file_flags import FILE_HELP, FileFlags
from svmqp.comparator.comparison import worst
from svmqp.core import atomic
from svmqp.files.recipe import Scale

_RECONSTRUCTED = "data reconstructed from its description"
#: What `compare` runs with no file: a title, the data, its scaling and C.
_EXAMPLES: tuple[tuple[str, str, Scale, float], ...] = (
    (f"the paper's separable example ({_RECONSTRUCTED})", "paper-separable", "none", 5),
    (f"the paper's non-separable example ({_RECONSTRUCTED})", "paper-nonseparable", "none", 5),
    ("scikit-learn's breast cancer set, standardised", "breast-cancer", "standard", 1),
)

Costs = Annotated[
    list[str] | None,
    flags.flag(
        "Problem",
        "The classifier's cost: 1 by default, inf for hard. With --nu, the regressor's costs, "
        "repeated or with commas: by default below, at and above C*.",
        "--C",
        "-C",
        metavar="<float>",
    ),
]
Nu = Annotated[float | None, flags.flag("Problem", "Check the ν theorem instead, for this ν.")]
Tol = Annotated[
    float | None,
    flags.flag(
        "Solver",
        "The relative duality gap that counts as optimal: 1e-8, or 1e-6 for a slack power other "
        "than 1 and 2.",
    ),
]
Prove = Annotated[
    bool, Option("--prove", help="Also prove the threshold, in exact and ball arithmetic.")
]
Html = Annotated[
    str | None, Option("--html", metavar="<path>", help="Also write a report, as one HTML file.")
]


def compare(
    context: Context,
    file: Annotated[str | None, Argument(help=FILE_HELP, show_default=False)] = None,
    C: Costs = None,
    epsilon: flags.Epsilons = None,
    slack: flags.AnySlack = "linear",
    nu: Nu = None,
    multiclass: flags.Multiclass = None,
    *,
    kernel: flags.KernelFlags,
    backend: flags.Backends = None,
    tol: Tol = None,
    time_limit: flags.TimeLimit = None,
    reading: FileFlags,
    prove: Prove = False,
    json: flags.Json = False,
    html: Html = None,
) -> int:
    """Check the paper's claims on a labelled file, or with no file on three examples."""
    kernel.chosen()  # a bad flag is no fault of an example
    costs, epsilons = flags.numbers("--C", C), flags.numbers("--epsilon", epsilon)

    def run(source: str, usual_scale: Scale, usual_C: float) -> svmqp.Study:
        scaled = replace(reading, scale=usual_scale) if reading.scale == "none" else reading
        with terminal.progress(f"{source}: solving the classifier") as progress:
            return svmqp.study(
                scaled.load(source, kernel),
                costs or (usual_C if nu is None else None),
                slack=slack,
                epsilon=epsilons,
                nu=nu,
                multiclass=multiclass,
                prove=prove,
                backends=flags.split(backend),
                tol=tol,
                time_limit=time_limit,
                progress=progress,
            )

    with warnings.catch_warnings():
        notices = [] if html is None else _prepare_report(html, file)
        studies = _examples(run) if file is None else {file: run(file, "none", 1)}
    _write_studies(studies, json=json, examples=file is None)
    if html is not None:
        _write_report(html, studies, context, notices)
    return flags.EXIT_CODES[worst(study.verdict for study in studies.values())]


def _examples(run: Callable[[str, Scale, float], svmqp.Study]) -> dict[str, svmqp.Study]:
    studies = {}
    for title, name, scaling, cost in _EXAMPLES:
        try:
            studies[title] = run(name, scaling, cost)
        except svmqp.InputError as error:  # the user named no file, so say which one refused
            raise svmqp.InputError(f"on the example {name}, {error}") from None
    return studies


def _write_studies(studies: dict[str, svmqp.Study], *, json: bool, examples: bool) -> None:
    verdict = worst(study.verdict for study in studies.values())
    if not examples:
        (study,) = studies.values()
        terminal.write_result(study, as_json=json)
    elif json:
        named = [{"name": title, **study.to_dict()} for title, study in studies.items()]
        terminal.write_json({"verdict": verdict, "studies": named})
    else:
        terminal.write(f"{verdict}: three examples; svmqp compare FILE shows every check in full")
        for title, study in studies.items():
            terminal.write("")
            terminal.write_summary(study.digest(title))


def _prepare_report(path: str, file: str | None) -> list[str]:
    """Refuse a bad path before the work starts. The list fills with the notices that are shown."""
    destinations.require_free({"--html": path}, {"the data": file} if file else {})
    notices: list[str] = []
    show = warnings.showwarning

    def show_and_keep(message: Warning | str, *details: Any, **more: Any) -> None:
        show(message, *details, **more)
        if isinstance(message, svmqp.Notice):
            notices.append(str(message))

    warnings.showwarning = show_and_keep
    return notices


def _write_report(
    path: str, studies: dict[str, svmqp.Study], context: Context, notices: list[str]
) -> None:
    from svmqp.report import comparison

    file = context.params["file"]
    command = invocation.command_line(context, [] if file is None else [file])
    run = comparison.Invocation(command, invocation.options(context), notices, terminal.with_flags)
    with terminal.progress("solving for the report's curves") as progress:
        atomic.write_text(path, comparison.render(studies, run, progress))
    terminal.say(f"svmqp: wrote {path}")
