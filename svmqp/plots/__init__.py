"""Pictures of results, on matplotlib. Each function takes `ax`, returns it, and never solves."""

from svmqp.plots._atlas import atlas
from svmqp.plots._boundary import boundary
from svmqp.plots._distance import distance
from svmqp.plots._errors import errors
from svmqp.plots._fit import fit, panels
from svmqp.plots._margins import margins
from svmqp.plots._matches import matches
from svmqp.plots._path import path
from svmqp.plots._regions import regions
from svmqp.plots._stability import stability
from svmqp.plots.accuracy import accuracy

__all__ = [
    "accuracy",
    "atlas",
    "boundary",
    "distance",
    "errors",
    "fit",
    "margins",
    "matches",
    "panels",
    "path",
    "regions",
    "stability",
]
