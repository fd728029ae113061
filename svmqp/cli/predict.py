"""``svmqp predict``."""

from __future__ import annotations

from typing import Annotated

from typer import Argument, Option

from svmqp.cli import destinations, flags, terminal
from svmqp.cli.file_flags import File, PredictionFlags
from svmqp.core import atomic
from svmqp.display.summary import printable

ModelFile = Annotated[
    str, Argument(metavar="MODEL", help="A file from svmqp train -o, or from LIBSVM.")
]
Output = Annotated[
    str | None,
    Option("--output", "-o", metavar="<path>", help="Write a CSV file, in place of the lines."),
]
DecisionValues = Annotated[
    bool, Option("--decision-values", help="Add f(x), or a score for each of many classes.")
]
Probability = Annotated[
    bool,
    Option("--probability", help="Add each class's probability, and predict the most probable."),
]


def predict(
    model_file: ModelFile,
    file: File,
    output: Output = None,
    decision_values: DecisionValues = False,
    probability: Probability = False,
    *,
    reading: PredictionFlags,
    json: flags.Json = False,
) -> int:
    """Print a label for each row of a file, and the score if the file has labels."""
    from svmqp.cli.prediction_output import PredictionOutput
    from svmqp.models import scores
    from svmqp.models.model import Model, recipe_of, require_probabilities

    destinations.require_free({"-o": output}, {"the model": model_file, "the data": file})
    model = Model.load(model_file)
    if probability:
        require_probabilities(model)
    status = model.training.get("status", "optimal")  # LIBSVM's files give none
    if status != "optimal":
        terminal.note(printable(f"this model's fit was not optimal but {status!r:.40}."))
    table = reading.read(file, recipe_of(model))
    found = PredictionOutput.of(
        model, table, with_values=decision_values, with_probabilities=probability
    )
    if output:
        atomic.write_text(output, found.csv())
    if json:
        terminal.write_json(found.to_dict())
    elif not output:
        terminal.write(found.lines())
        if probability:
            terminal.say(printable(f"svmqp: the probabilities are of {', '.join(found.classes)}"))
    if found.score:
        terminal.say(f"svmqp: {scores.in_words(found.score)}")
    return 0
