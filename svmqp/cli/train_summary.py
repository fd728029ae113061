"""What ``svmqp train`` says of the model that it has just made."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from svmqp.cli.formulation_flags import flag_for
from svmqp.cli.terminal import with_flags
from svmqp.display.summary import Summary, figure
from svmqp.display.words import column_title, listed, plural
from svmqp.models import scores
from svmqp.models.model import Model, class_names, recipe_of


def as_values(model: Model) -> dict[str, Any]:
    recipe = recipe_of(model)
    return {
        "task": model.task,
        "classes": class_names(model),
        "features": recipe.width,
        "scale": recipe.scaling.method if recipe.scaling else "none",
        **model.training,
    }


def as_summary(model: Model, written: Mapping[str, str], formulation: str | None) -> Summary:
    """`written` names the files, and `formulation` is the value of that flag."""
    values = as_values(model)
    data = f"{plural(values['rows'], 'row')}, {plural(values['features'], 'feature')}"
    if values["scale"] != "none":
        data += f", {values['scale']} scaling"
    facts = {"Data": data}
    for j, field in enumerate(recipe_of(model).fields):
        if field.role == "label":
            facts["Label"] = column_title(j, field.name)
    if values["classes"]:
        facts["Classes"] = listed(values["classes"], 12)
    facts["Parameters"] = " ".join(_flags(formulation, values["parameters"]))
    objective = f"{values['objective']:.12g}"
    if values["subproblems"] > 1:
        objective += f", summed over {values['subproblems']} subproblems"
    facts["Objective"] = f"{objective} (gap {figure(values['gap'])})"
    facts["Support"] = f"{values['n_support']:,} of {values['rows']:,} rows"
    if "cv" in values:
        facts[f"{values['cv']['folds']} folds"] = scores.in_words(values["cv"])
    notes = [] if values["status"] == "optimal" else [with_flags(values["reason"])]
    table = []
    if "search" in values:
        trials = values["search"]
        table = _table(trials, values["parameters"])
        notes += _values_to_try_next(trials, values["parameters"])
    return Summary(values["status"], model.task, facts | dict(written), table, notes)


def _flags(formulation: str | None, parameters: Mapping[str, Any]) -> Iterator[str]:
    """The flags that would repeat this fit. The kernel's parameters come last, from its name on."""
    if formulation is not None:
        yield f"--formulation {shlex.quote(formulation)}"
    of_kernel = False
    for name, value in parameters.items():
        of_kernel = of_kernel or name == "kernel"
        if of_kernel:
            yield f"--{name} {_typed(value)}"
        elif (name, value) != ("slack", "linear"):
            yield flag_for(name.rpartition(".")[2], shlex.quote(_typed(value)))


def _table(trials: list[dict[str, Any]], best: Mapping[str, Any]) -> list[list[str]]:
    """A column for each γ, and a row for each choice of the other parameters."""
    name = scores.criterion(trials[0])
    varied = [key for key in best if len({trial["parameters"][key] for trial in trials}) > 1]
    rows: dict[str, dict[str, str]] = {}
    for trial in trials:
        given = trial["parameters"]
        row = ", ".join(f"{key} {_typed(given[key])}" for key in varied if key != "gamma")
        column = f"γ {given['gamma']:.4g} " if "gamma" in given else ""
        cell = f"{trial[name]:.5g}" if name == "rmse" else f"{trial[name]:.2%}"
        rows.setdefault(row, {})[column] = cell + ("*" if given == best else " ")
    columns = [*dict.fromkeys(column for cells in rows.values() for column in cells)]
    body = [[row, *(cells.get(column, "- ") for column in columns)] for row, cells in rows.items()]
    return [["RMSE" if name == "rmse" else name.replace("_", " "), *columns], *body]


def _values_to_try_next(trials: list[dict[str, Any]], best: Mapping[str, Any]) -> Iterator[str]:
    """Advice, where the score was still improving at the end of the values that were tried."""
    for name in ("C", "gamma"):
        if not best.get(name):
            continue
        # The trials that differ from the best in this parameter alone, in rising order of it.
        line = [trial for trial in trials if {**trial["parameters"], name: best[name]} == best]
        if len(line) < 3:
            continue
        for word, end, neighbour in (("least", line[0], line[1]), ("largest", line[-1], line[-2])):
            value, near = end["parameters"][name], neighbour["parameters"][name]
            if value == best[name] and near and scores.loss(end) < scores.loss(neighbour):
                further = ",".join(f"{value * (value / near) ** k:.15g}" for k in range(3))
                yield f"The best {name} is the {word} that was tried; try --{name} {further}."


def _typed(value: Any) -> str:
    """As it would be given to a flag, with every digit."""
    return "inf" if value is None else str(value).removesuffix(".0")
