"""A file's table together with the notices that reading it gave."""

import warnings
from types import SimpleNamespace

from svmqp.files.read import read_like, read_training


def read_table(path, recipe=None, **options):
    """Read a training file or, given a recipe, another file like it."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        if recipe is None:
            table, recipe = read_training(path, **options)
        else:
            table = read_like(path, recipe, **options)
    notices = tuple(str(warning.message) for warning in caught)
    assert {warning.category.__name__ for warning in caught} <= {"Notice"}, notices
    return SimpleNamespace(
        **vars(table), feature_names=recipe.feature_names, notices=notices, recipe=recipe
    )
