"""``svmqp train``."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Context, Option

import svmqp
from svmqp.cli import destinations, flags, formulation_flags, terminal
from svmqp.cli.file_flags import File, FileFlags
from svmqp.cli.flags import flag
from svmqp.core.kernels import Kernel

if TYPE_CHECKING:
    from svmqp.models import Model

_PROBLEM, _TUNING = "Problem", "Cross-validation"
_NUMBERS = "C", "epsilon", "nu"

Output = Annotated[
    str | None, Option("--output", "-o", metavar="<path>", help="Where to write the model.")
]
Export = Annotated[
    str | None, Option(metavar="<path>", help="Where to write the model in LIBSVM's format.")
]
Folds = Annotated[int | None, flag(_TUNING, "Score on this many folds: 5 with --search.")]
Search = Annotated[
    bool,
    flag(
        _TUNING,
        "Choose C, γ and ε, with the rbf kernel unless another is named. "
        "Give --gamma or a parameter one value to fix it, or several with commas to try.",
        "--search",
    ),
]
Seed = Annotated[int, flag(_TUNING, "Shuffles the rows into folds.")]
Jobs = Annotated[int | None, flag("Solver", "Threads, or -1 for one on each core.")]


def _values(text: str, *names: str) -> object:
    return flag(_PROBLEM, text, *names, metavar="<float>")


@dataclass(frozen=True)
class ProblemFlags:
    formulation: Annotated[
        str | None,
        flag(_PROBLEM, f"{formulation_flags.NAME_HELP} By default, C or R.", metavar="<name>"),
    ] = None
    task: Annotated[
        Literal["classification", "regression"] | None,
        flag(_PROBLEM, "classification or regression: inferred where plain.", metavar="<name>"),
    ] = None
    C: Annotated[
        list[str] | None, _values("The cost of slack: 1 by default, inf for hard.", "--C", "-C")
    ] = None
    epsilon: Annotated[list[str] | None, _values("The tube's half-width: 0.1 by default.")] = None
    nu: Annotated[
        list[str] | None, _values("Use the ν form: the least share of support vectors.")
    ] = None
    slack: flags.AnySlack = None
    assignments: formulation_flags.Assignments = None
    multiclass: flags.Multiclass = None
    class_weight: Annotated[
        list[str] | None,
        flag(_PROBLEM, "balanced, or LABEL=WEIGHT, which may be repeated.", metavar="<weight>"),
    ] = None

    probability: Annotated[
        bool, flag(_PROBLEM, "Also fit class probabilities, on five folds.", "--probability")
    ] = False

    def settings(self) -> dict[str, Any]:
        """The arguments of `Settings` that say what to train."""
        given = {name: flags.numbers(f"--{name}", getattr(self, name)) for name in _NUMBERS}
        if self.slack is not None:
            given["slack"] = [self.slack]
        flagged = {name: values for name, values in given.items() if values}
        parameters = formulation_flags.with_assignments(flagged, self.assignments)
        formulation = None
        if self.formulation is not None:
            formulation = formulation_flags.find(self.formulation)
            first_values = {name: values[0] for name, values in parameters.items()}
            formulation_flags.check_use([formulation], first_values)
            parameters = formulation_flags.used_by(formulation, parameters)
        return {
            "formulation": formulation,
            "parameters": parameters,
            "task": self.task,
            "multiclass": self.multiclass,
            "class_weight": self._weights(),
            "probability": self.probability,
        }

    def _weights(self) -> Literal["balanced"] | dict[str, float] | None:
        if self.class_weight == ["balanced"]:
            return "balanced"
        weights = {}
        for item in self.class_weight or []:
            label, _, weight = item.rpartition("=")
            if not label:
                raise svmqp.InputError(
                    f"--class-weight is {item!r}; give balanced alone, or LABEL=WEIGHT."
                )
            weights[label] = flags.number(f"the weight of {label}", weight)
        return weights or None


def train(
    context: Context,
    file: File,
    output: Output = None,
    export_libsvm: Export = None,
    *,
    problem: ProblemFlags,
    kernel: flags.KernelFlags,
    cv: Folds = None,
    search: Search = False,
    seed: Seed = 0,
    backend: flags.Backend = "auto",
    tol: flags.Tol = 1e-8,
    time_limit: flags.TimeLimit = None,
    n_jobs: Jobs = None,
    reading: FileFlags,
    json: flags.Json = False,
) -> int:
    """Train a classifier or a regressor on a file, and save it for svmqp predict."""
    from svmqp.cli import train_summary
    from svmqp.models import training
    from svmqp.models.settings import Settings

    if output is None and export_libsvm is None and cv is None and not search:
        raise svmqp.InputError("there is nowhere to write the model; add -o MODEL, or --cv 5.")
    destinations.require_free({"-o": output, "--export-libsvm": export_libsvm}, {"the data": file})
    if search and not _was_given(context, "kernel"):
        kernel = replace(kernel, kernel="rbf")
    with terminal.progress("training") as progress:
        settings = Settings(
            **problem.settings(),
            kernels=_kernels(kernel),
            cv=cv,
            search=search,
            seed=seed,
            backend=backend,
            tol=tol,
            time_limit=time_limit,
            n_jobs=n_jobs,
        )
        table, recipe = reading.read(file, settings.kernels[0])
        settings = replace(settings, kernels=_kernels(kernel, recipe.width))
        model = training.train_on(table, recipe, settings, progress, for_libsvm=bool(export_libsvm))
    written = _write_files(model, output, export_libsvm)
    if json:
        terminal.write_json(train_summary.as_values(model))
    else:
        terminal.write(train_summary.as_summary(model, written, problem.formulation).text())
    return 0 if model.training["status"] == "optimal" else 3


def _write_files(model: Model, output: str | None, export_libsvm: str | None) -> dict[str, str]:
    """Gives their paths, under the headings that the summary shows."""
    written = {}
    if export_libsvm:  # first, so that no file is written if it is refused
        model.export_libsvm(export_libsvm)
        written["For LIBSVM"] = export_libsvm
    if output:
        model.save(output)
        written["Model"] = output
    return written


def _was_given(context: Context, name: str) -> bool:
    source = context.get_parameter_source(name)
    return source is not None and source.name != "DEFAULT"


def _kernels(given: flags.KernelFlags, features: int = 1) -> list[Kernel]:
    """One for each value of --gamma."""
    if given.gamma is None:
        return [given.chosen()]
    gammas = [gamma.strip() for gamma in given.gamma.split(",")]
    return [replace(given, gamma=gamma).chosen(features) for gamma in gammas]
