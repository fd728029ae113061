"""Support vector machines as convex programs, with every answer checked."""

from importlib import import_module as _import_module
from importlib.metadata import version as _version
from types import ModuleType as _ModuleType

from svmqp import backends, formulations
from svmqp.comparator.comparison import Comparison, compare
from svmqp.comparator.threshold import NuThreshold, Threshold, threshold
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError, Notice
from svmqp.core.formulation import Formulation
from svmqp.core.kernels import RBF, Linear, Polynomial, Precomputed
from svmqp.core.loss import Loss
from svmqp.core.program import Program
from svmqp.core.solution import Solution
from svmqp.core.terms import Terms
from svmqp.files.load import load
from svmqp.paths import CostPath, EpsilonPath, cost_path, epsilon_path
from svmqp.proofs import Audit, Certificate, ExactSolution, audit, certify, solve_exact
from svmqp.runner.solve import solve
from svmqp.studies.result import Study
from svmqp.studies.run import study
from svmqp.sweeps.run import sweep

__version__ = _version("svmqp")

__all__ = [
    "RBF",
    "Audit",
    "Certificate",
    "Comparison",
    "CostPath",
    "Dataset",
    "EpsilonPath",
    "ExactSolution",
    "Formulation",
    "InputError",
    "Linear",
    "Loss",
    "Notice",
    "NuThreshold",
    "Polynomial",
    "Precomputed",
    "Program",
    "Solution",
    "Study",
    "Terms",
    "Threshold",
    "audit",
    "backends",
    "certify",
    "compare",
    "cost_path",
    "epsilon_path",
    "formulations",
    "load",
    "solve",
    "solve_exact",
    "study",
    "sweep",
    "threshold",
]


def __getattr__(name: str) -> _ModuleType:
    """Import the heavy subpackages only when they are used."""
    if name in {"estimators", "models", "plots", "scorecard", "testing"}:
        return _import_module(f"svmqp.{name}")
    raise AttributeError(f"module 'svmqp' has no attribute {name!r}")
