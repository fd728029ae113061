"""Pictures of results, on matplotlib. Each function takes `ax`, returns it, and never solves."""

from svmqp.plots._epsilon import distance, stability
from svmqp.plots._grid import errors
from svmqp.plots._line import fit, panels
from svmqp.plots._margins import margins
from svmqp.plots._path import path
from svmqp.plots._plane import boundary
from svmqp.plots._regions import regions
from svmqp.plots.accuracy import accuracy

__all__ = [
    "accuracy",
    "boundary",
    "distance",
    "errors",
    "fit",
    "margins",
    "panels",
    "path",
    "regions",
    "stability",
]
