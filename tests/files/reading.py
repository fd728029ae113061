"""A file's table together with the notices that reading it gave."""

import re
import warnings
from types import SimpleNamespace

from svmqp.cli.terminal import with_flags
from svmqp.core.errors import InputError
from svmqp.files.read import read_like, read_training


def as_on_the_command_line(message):
    """The library's message, which itself names no flag, with its arguments shown as flags."""
    assert not re.search(r"\s--[a-z]{4}", str(message))
    return with_flags(str(message))


def read_table(path, recipe=None, **options):
    """Read a training file or, given a recipe, another file like it."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            if recipe is None:
                table, recipe = read_training(path, **options)
            else:
                table = read_like(path, recipe, **options)
        except InputError as error:
            raise InputError(as_on_the_command_line(error)) from None
    notices = tuple(as_on_the_command_line(warning.message) for warning in caught)
    assert {warning.category.__name__ for warning in caught} <= {"Notice"}, notices
    return SimpleNamespace(
        **vars(table), feature_names=recipe.feature_names, notices=notices, recipe=recipe
    )
