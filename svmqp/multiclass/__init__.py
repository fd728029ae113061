"""From a data set with any number of classes to something that predicts. Internal.

One sign convention holds throughout: positive means the later class of a pair, or the one class
that stands against the rest.
"""

from svmqp.multiclass.fitting import (
    assemble,
    is_native,
    naming,
    predictor,
    require_models,
    solve_each,
)
from svmqp.multiclass.predictor import Predictor
from svmqp.multiclass.subproblems import SCHEMES, Scheme, Split, Subproblem, split

__all__ = [
    "SCHEMES",
    "Predictor",
    "Scheme",
    "Split",
    "Subproblem",
    "assemble",
    "is_native",
    "naming",
    "predictor",
    "require_models",
    "solve_each",
    "split",
]
