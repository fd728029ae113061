"""A file's table together with the notices that reading it gave."""

import warnings
from types import SimpleNamespace

from svmqp.files.read import read_training


def read_table(path, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        table, recipe = read_training(path, **options)
    notices = tuple(str(warning.message) for warning in caught)
    names = recipe.feature_names
    return SimpleNamespace(
        X=table.X, y=table.y, feature_names=names, notices=notices, recipe=recipe
    )
