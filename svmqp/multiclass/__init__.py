"""From a data set with any number of classes to something that predicts. Internal.

`split` makes two-class subproblems, `solve_each` solves them, and `assemble` gathers their
solutions into a `Predictor`. A regression passes through as a single subproblem.

One sign convention holds throughout: positive means the later class of a pair, or the one class
that stands against the rest.
"""

from svmqp.multiclass.assembly import assemble, assemble_with_unit_margin, require_models
from svmqp.multiclass.fitting import chosen_backend, is_thread_safe, solve_each
from svmqp.multiclass.predictor import Predictor
from svmqp.multiclass.solutions import results_of
from svmqp.multiclass.subproblems import SCHEMES, Scheme, Split, Subproblem, naming, split

__all__ = [
    "SCHEMES",
    "Predictor",
    "Scheme",
    "Split",
    "Subproblem",
    "assemble",
    "assemble_with_unit_margin",
    "chosen_backend",
    "is_thread_safe",
    "naming",
    "require_models",
    "results_of",
    "solve_each",
    "split",
]
