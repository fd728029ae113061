"""The names that `import svmqp` offers."""

from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from svmqp import backends, formulations
from svmqp.comparator.comparison import Comparison, compare
from svmqp.comparator.match import Match, match
from svmqp.comparator.match_along import MatchAlong, match_along
from svmqp.comparator.threshold import NuThreshold, Threshold, threshold
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError, Notice
from svmqp.core.formulation import Formulation
from svmqp.core.kernels import RBF, Linear, Polynomial, Precomputed
from svmqp.core.loss import Loss
from svmqp.core.program import Program
from svmqp.core.solution import Solution
from svmqp.core.terms import Terms
from svmqp.equivalences.result import Atlas
from svmqp.equivalences.run import atlas
from svmqp.files.read import load
from svmqp.paths import CostPath, EpsilonPath, cost_path, epsilon_path
from svmqp.proofs import Audit, Certificate, ExactSolution, audit, certify, solve_exact
from svmqp.runner.solve import solve
from svmqp.studies.result import Study
from svmqp.studies.run import study
from svmqp.sweeps.run import sweep

if TYPE_CHECKING:
    from svmqp.native_solver import NativeSolver

__version__ = version("svmqp")

__all__ = [
    "RBF",
    "Atlas",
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
    "Match",
    "MatchAlong",
    "NativeSolver",
    "Notice",
    "NuThreshold",
    "Polynomial",
    "Precomputed",
    "Program",
    "Solution",
    "Study",
    "Terms",
    "Threshold",
    "atlas",
    "audit",
    "backends",
    "certify",
    "compare",
    "cost_path",
    "epsilon_path",
    "formulations",
    "load",
    "match",
    "match_along",
    "solve",
    "solve_exact",
    "study",
    "sweep",
    "threshold",
]


def __getattr__(name: str) -> Any:
    """`NativeSolver` is a class of CVXPY's, which is slow to import."""
    if name != "NativeSolver":
        raise AttributeError(f"module 'svmqp' has no attribute {name!r}")
    from svmqp.native_solver import NativeSolver

    return NativeSolver
